"""`train-senses`, `senses` and `disambiguate`."""

import sys
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from w2vcli import api
from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    STANDARD_INPUT,
    CorpusPaths,
    Encoding,
    Force,
    InputFormat,
    Json,
    LabelColumn,
    Quiet,
    TextColumns,
    VectorsFile,
    learning_option,
    output_file,
    top,
)
from w2vcli.cli.output import counted_if_saved, on_terminal, print_figures, print_json, print_rows
from w2vcli.cli.standard_input import Answer, answer_lines, print_answers
from w2vcli.errors import UsageError
from w2vcli.formats.loading import load_model
from w2vcli.io.opening import check_one_stream, is_standard_stream
from w2vcli.report import note, printable
from w2vcli.senses.choosing import inventory_of
from w2vcli.senses.listing import DEFAULT_NEIGHBOURS
from w2vcli.senses.settings import SenseSettings

app = typer.Typer()
_setting = partial(learning_option, metavar="N")


@app.command(epilog="Example: w2v train-senses wiki.txt --vectors wiki.w2v -o senses.w2v")
def train_senses(
    corpus: CorpusPaths,
    output: Annotated[Path, output_file("The vectors with their senses.")],
    vectors: VectorsFile = DEFAULT_VECTORS,
    senses: Annotated[
        int | None,
        _setting(
            help="A fixed number for every frequent word.", show_default="as contexts support"
        ),
    ] = None,
    window: Annotated[int, _setting(help="Context words on each side.")] = SenseSettings.window,
    threads: Annotated[
        int | None, _setting(help="Threads to use.", show_default="every core")
    ] = None,
    seed: Annotated[
        int, _setting(help="With one thread, it fixes the result.")
    ] = SenseSettings.seed,
    examples: Annotated[
        bool, Option("--examples", help="Store a passage of the corpus for each sense.")
    ] = False,
    encoding: Encoding = None,
    text_column: TextColumns = None,
    label_column: LabelColumn = None,
    format: InputFormat = "auto",
    force: Force = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Give each ambiguous word a vector for each of its meanings."""
    start = time.perf_counter()
    if is_standard_stream(output) and as_json:
        raise UsageError("-o - needs standard output to itself. Leave out --json.")
    model = api.train_senses(
        corpus,
        vectors=vectors,
        output=output,
        senses=senses,
        window=window,
        examples=examples,
        threads=threads,
        seed=seed,
        encoding=encoding,
        text_column=text_column,
        label_column=label_column,
        format=format,
        force=force,
    )
    summary = inventory_of(model.vectors).figures() | {"seconds": time.perf_counter() - start}
    if as_json:
        print_json(summary)
    elif not is_standard_stream(output):
        print_figures(summary)


@app.command(epilog="Example: w2v senses bank --vectors senses.w2v")
def senses(
    words: Annotated[
        list[str] | None,
        Argument(metavar="[WORD]...", help="Without words, each line of standard input is one."),
    ] = None,
    vectors: VectorsFile = DEFAULT_VECTORS,
    n: Annotated[int, top("Neighbours.")] = DEFAULT_NEIGHBOURS,
    corpus: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Take the examples from this text.")
    ] = None,
    encoding: Encoding = None,
    text_column: TextColumns = None,
    format: InputFormat = "auto",
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show each sense of a word, with its share of the uses and its neighbours."""
    words = None if words == ["-"] else words
    check_one_stream(vectors, *corpus or [], *([] if words else ["-"]))
    loaded = load_model(vectors, scan=False).vectors
    inventory_of(loaded)  # vectors without senses are refused before anything is typed
    if corpus:
        loaded = api.with_examples(
            loaded,
            corpus,
            words=words or None,
            encoding=encoding,
            text_column=text_column,
            format=format,
        )

    def ask(word: str) -> Answer:
        found = api.senses(loaded, word, n=n)
        return Answer(word, [sense.row() for sense in found.senses], found.to_json())

    if not words:
        print_answers(answer_lines(ask, "bank", encoding), as_json)
    elif as_json:
        documents = [ask(word).document for word in words]
        print_json(documents[0] if len(words) == 1 else documents)
    else:
        rows = [row for word in words for row in ask(word).rows]
        print_rows(["Sense", "Share", "Neighbours", "Example"], rows)
        if on_terminal() and not corpus and not any(row[-1] for row in rows):
            note("For examples, name a text with `corpus`.")


@app.command(epilog="Example: echo 'We sat on the bank of the river.' | w2v disambiguate")
def disambiguate(
    file: Annotated[Path, Argument(help="Text; contexts do not cross its lines.")] = STANDARD_INPUT,
    vectors: VectorsFile = DEFAULT_VECTORS,
    encoding: Encoding = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Copy a text with a label such as bank#2 on each ambiguous word."""
    check_one_stream(file, vectors)
    loaded = load_model(vectors, scan=False)
    labelled = api.disambiguate_batches(loaded, file, encoding=encoding)
    batches = counted_if_saved(labelled, file, "Labelling", "lines")
    if as_json:
        print_json([line.to_json() for batch in batches for line in batch])
        return
    escape = printable if on_terminal() else str
    for batch in batches:
        sys.stdout.writelines(f"{escape(line.text)}\n" for line in batch)
        sys.stdout.flush()
