"""`classify`, `audit` and `ner`: train on labelled data, and score the result or the labels."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

from w2vcli import api
from w2vcli.classify import settings
from w2vcli.classify.settings import ClassifierSettings, TaggerSettings
from w2vcli.cli.options import (
    LABELLED,
    of_data,
    of_model,
    of_output,
    optional_vectors,
    output_path,
    takes,
    top_count,
)
from w2vcli.cli.output import on_terminal, print_figures, print_rows, printed_json, show, wants_json
from w2vcli.report import note

app = typer.Typer()

_DATA_HELP = (
    "CSV, TSV, JSON Lines, __label__ lines or trees; a file or a folder for each class; or a "
    "folder with train, dev and test."
)
_CONLL_HELP = "A CoNLL file: a word and its tag a line, a blank line a sentence."
Data = Annotated[list[Path], Argument(help=_DATA_HELP)]
_PARTS = {
    "dev": of_data(Path, "Data on which to choose settings.", show_default="a tenth of the data"),
    "test": of_data(Path, "Data on which to score the result.", show_default="a tenth of the data"),
}
_PRETRAINED = optional_vectors("Pretrained vectors, which add to what the labels teach.")
_FOLDS = f"5 or 10, up to {settings.FEW_ROWS:,} rows"
_NGRAMS = ", ".join(f"{longest} if {kind}" for kind, longest in settings.DEFAULT_NGRAMS.items())


@app.command("classify", epilog="Example: w2v classify tickets.csv -o model.w2v")
@app.command(epilog="Example: w2v sentiment reviews.csv --vectors vectors.w2v -o model.w2v")
@takes(
    "group_column binary threads seed json",
    *LABELLED,
    **_PRETRAINED,
    **_PARTS,
    folds=of_data(int, "Cross-validate in N folds.", min=2, show_default=_FOLDS),
    classifier=of_model(
        settings.ClassifierKind,
        "A linear model, or that blended with a deep averaging network.",
        ClassifierSettings.classifier,
    ),
    fine_tune=of_model(
        settings.FineTune,
        "Learn words and n-grams from the labels; auto asks the dev rows.",
        ClassifierSettings.fine_tune,
    ),
    ngrams=of_model(int, "The longest word n-gram.", min=1, max=4, show_default=_NGRAMS),
    balance=of_model(bool, "Let every class weigh the same, however small."),
    output=output_path("Save the classifier.", metavar="MODEL"),
    max_size=of_output(str, "Drop features until the file fits this, such as 2M.", metavar="SIZE"),
    plot=of_output(Path, "Draw the sweep: .png, .svg or .pdf."),
)
def sentiment(data: Data, vectors: Path | None, no_vectors: bool, **options: Any) -> None:
    """Train a classifier of texts, for sentiment or any other labels, and score it."""
    given = None if no_vectors else vectors or "auto"
    report = api.train_classifier(*data, vectors=given, **options).report
    assert report is not None
    if not printed_json(report):
        _show_sweep(report)
        print_figures(report.figures)


def _show_sweep(report: "api.ClassifierReport") -> None:
    """In a pipe the sweep goes with the notes, so that standard output is one table."""
    headers = ["vectors", report.chosen.setting, "dev accuracy", "dev loss", ""]
    rows = [
        (t.variant, f"{t.value:g}", t.dev_accuracy, t.dev_loss, "chosen" * (t is report.chosen))
        for t in report.sweep
    ]
    if on_terminal():
        print_rows(headers, rows, "Sweep")
        print()
        return
    note("{:<12}{:>10}{:>14}{:>10}".format(*headers))
    for row in rows:
        note("{:<12}{:>10}{:>14.4f}{:>10.4f}  {}".format(*row).rstrip())


@app.command(epilog="Example: w2v audit tickets.csv -o doubtful.csv")
@takes(
    "group_column threads seed json",
    *LABELLED,
    **_PRETRAINED,
    n=top_count("List the N most doubtful rows instead."),
    output=output_path("Save the rows with all their columns."),
)
def audit(data: Data, vectors: Path | None, no_vectors: bool, **options: Any) -> None:
    """List the rows whose label is probably wrong, the worst first."""
    found = api.audit(*data, vectors=None if no_vectors else vectors or "auto", **options)
    if wants_json() or not options["output"]:
        rows = ((f"{r.file}:{r.row}" if r.file else r.row, *r[1:-1]) for r in found.rows)
        show(found, ["row", "label", "suggested", "probability", "text"], rows)


@app.command(epilog="Example: w2v ner train.conll --dev dev.conll --test test.conll")
@takes(
    "vectors tag_column encoding seed json",
    **_PARTS,
    window=of_model(int, "Words seen on each side.", TaggerSettings.window, min=0, max=10),
    output=output_path("Save the tagger, for `w2v predict`.", metavar="MODEL"),
)
def ner(train: Annotated[Path, Argument(help=_CONLL_HELP)], **options: Any) -> None:
    """Train a tagger of named entities with the vectors and without, and score both."""
    report = api.train_tagger(train, **options).report
    assert report is not None
    if printed_json(report):
        return
    if on_terminal():
        rows = [(kind, *scores) for kind, scores in report.per_type.items()]
        print_rows(["type", "precision", "recall", "F1", "F1 without vectors", "entities"], rows)
        print()
    print_figures(report.figures)
