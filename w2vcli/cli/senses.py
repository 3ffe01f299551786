"""`train-senses`, `senses` and `disambiguate`."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    STANDARD_INPUT,
    CorpusPaths,
    Encoding,
    Force,
    Json,
    Quiet,
    VectorsFile,
    learning_option,
    output_file,
    top,
)
from w2vcli.cli.output import on_terminal, print_figures, print_json, print_rows
from w2vcli.cli.standard_input import Answer, answer_lines
from w2vcli.formats.loading import load_model
from w2vcli.io.lines import arriving_lines
from w2vcli.io.opening import check_one_stream, is_standard_stream
from w2vcli.report import note, printable
from w2vcli.senses.choosing import inventory_of
from w2vcli.senses.labelling import Labeller, Use, labelled
from w2vcli.senses.listing import DEFAULT_NEIGHBOURS, Sense, describe
from w2vcli.vectors.vectors import Vectors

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
    window: Annotated[int | None, _setting(help="Context words on each side.")] = None,
    threads: Annotated[
        int | None, _setting(help="Threads to use.", show_default="every core")
    ] = None,
    seed: Annotated[int | None, _setting(help="With one thread, it fixes the result.")] = None,
    examples: Annotated[
        bool, Option("--examples", help="Store a passage of the corpus for each sense.")
    ] = False,
    encoding: Encoding = None,
    force: Force = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Give each ambiguous word a vector for each of its meanings."""
    start = time.perf_counter()
    from w2vcli.cli.saving import check_destination, save
    from w2vcli.corpus import corpus_files
    from w2vcli.senses import training

    given = {"senses": senses, "window": window, "threads": threads, "seed": seed}
    chosen = {name: v for name, v in given.items() if v is not None}
    config = training.SenseConfig(**chosen, examples=examples)
    files = corpus_files(corpus)
    check_one_stream(*files, vectors)
    file_format = check_destination(output, [*files, vectors], force, as_json)
    model = training.train_senses(files, load_model(vectors), config, encoding)
    save(model, output, file_format)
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
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show each sense of a word, with its share of the uses, its neighbours and an example."""
    words = None if words == ["-"] else words
    check_one_stream(vectors, *corpus or [], *([] if words else ["-"]))
    loaded = load_model(vectors, scan=False).vectors
    inventory_of(loaded)  # vectors without senses are refused before anything is typed
    if corpus:
        from w2vcli.senses.examples import with_examples

        loaded = with_examples(loaded, corpus, encoding)
    ask = partial(_answer, loaded, n)
    if not words:
        answer_lines(ask, iter, "bank", encoding, as_json)
    elif as_json:
        documents = [ask(word).document for word in words]
        print_json(documents[0] if len(words) == 1 else documents)
    else:
        rows = [row for word in words for row in ask(word).rows]
        print_rows(["Sense", "Share", "Neighbours", "Example"], rows)


def _answer(vectors: Vectors, n: int, word: str) -> Answer:
    found = describe(vectors, word, n)
    document = {"word": word, "senses": list(map(_document, found))}
    return Answer(word, list(map(_row, found)), document)


def _row(sense: Sense) -> tuple[str, float, str, str]:
    neighbours = ", ".join(match.word for match in sense.neighbours)
    return sense.label, sense.share, neighbours, sense.example or ""


def _document(sense: Sense) -> dict[str, Any]:
    return {
        "sense": sense.label,
        "share": sense.share,
        "neighbours": [{"word": near, "cosine": score} for near, score in sense.neighbours],
        "example": sense.example,
    }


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
    batches = _batches(Labeller(load_model(vectors, scan=False).vectors), file, encoding)
    if as_json:
        print_json([_line_document(line, uses) for batch in batches for line, uses in batch])
        return
    for batch in batches:
        lines = (labelled(line, uses) for line, uses in batch)
        sys.stdout.writelines(f"{printable(line) if on_terminal() else line}\n" for line in lines)
        sys.stdout.flush()


def _batches(
    labeller: Labeller, file: Path, encoding: str | None
) -> Iterator[list[tuple[str, list[Use]]]]:
    undecided = 0
    for lines in arriving_lines(file, encoding):
        uses = labeller.uses(lines)
        undecided += sum(use.sense is None for found in uses for use in found)
        yield list(zip(lines, uses, strict=True))
    if undecided:
        note(f"Ambiguous words left bare, as their lines have no known context: {undecided:,}.")


def _line_document(line: str, uses: list[Use]) -> dict[str, Any]:
    words = [token._asdict() | {"sense": None if k is None else k + 1} for token, k in uses]
    return {"text": labelled(line, uses), "words": words}
