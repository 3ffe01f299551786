"""`train-senses`, `senses` and `disambiguate`."""

import sys
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from w2vcli import api
from w2vcli.cli import output
from w2vcli.cli.options import TEXTS, CorpusPaths, of_model, option, output_path, takes, top_count
from w2vcli.queries.senses import DEFAULT_NEIGHBOURS
from w2vcli.report import counted, note, printable
from w2vcli.senses.choosing import DEFAULT_WINDOW, inventory_of

app = Typer()
Words = Annotated[list[str] | None, Argument(help="If none, each line of standard input is one.")]
Text = Annotated[Path, Argument(help="Text; contexts do not cross its lines.")]


@app.command(epilog="Example: w2v train-senses wiki.txt --vectors wiki.w2v -o senses.w2v")
@takes(
    "vectors threads seed force json label_column",
    *TEXTS,
    output=output_path("The vectors with their senses.", ...),
    senses=of_model(int, "A fixed number for every frequent word.", show_default="by its contexts"),
    window=of_model(int, "Context words on each side.", DEFAULT_WINDOW),
    examples=of_model(bool, "Store a passage of the corpus for each sense."),
)
def train_senses(corpus: CorpusPaths, **options: Any) -> None:
    """Give each ambiguous word a vector for each of its meanings."""
    start, model = time.perf_counter(), api.train_senses(corpus, **options)
    summary = inventory_of(model.vectors).figures() | {"seconds": time.perf_counter() - start}
    if not output.printed_json(summary):
        output.print_figures(summary)


@app.command(epilog="Example: w2v senses bank --vectors senses.w2v")
@takes(
    "vectors json",
    *TEXTS,
    n=top_count("Neighbours.", DEFAULT_NEIGHBOURS),
    corpus=option(list[Path], "Take the examples from this text."),
)
def senses(words: Words = None, **options: Any) -> None:
    """Show each sense of a word, with its share of the uses and its neighbours."""
    if not words or words == ["-"]:
        found = api.senses_many(words="-", **options)
        output.print_answers(found, lambda one: [(one.word, *s.row()) for s in one.senses])
        return
    documents, rows = [], []
    for answer in api.senses_many(words=words, **options):
        if isinstance(answer, api.Unanswered):
            raise answer.error
        documents.append(answer.to_json())
        rows += [sense.row() for sense in answer.senses]
    if not output.printed_json(documents[0] if len(words) == 1 else documents):
        output.print_rows(["Sense", "Share", "Neighbours", "Example"], rows)
        if output.on_terminal() and not options["corpus"] and not any(row[-1] for row in rows):
            note("For examples, name a text with `corpus`.")


@app.command(epilog="Example: echo 'We sat on the bank of the river.' | w2v disambiguate")
@takes("vectors encoding json")
def disambiguate(file: Text = Path("-"), **options: Any) -> None:
    """Copy a text with a label such as bank#2 on each ambiguous word."""
    labelled = api.disambiguate_batches(texts=file, **options)
    batches = counted(labelled, "Labelling", "lines", output.streams_to_file(file))
    if output.wants_json():
        output.printed_json([line.to_json() for batch in batches for line in batch])
        return
    escape = printable if output.on_terminal() else str
    for batch in batches:
        sys.stdout.writelines(f"{escape(line.text)}\n" for line in batch)
        sys.stdout.flush()
