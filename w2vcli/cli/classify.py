"""`sentiment` and `ner`: train on labelled data, and score the result."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from w2vcli.classify.config import NGRAMS, ClassifierKind, FineTune, NerConfig, SentimentConfig
from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    Binary,
    Encoding,
    Json,
    LabelColumn,
    Quiet,
    Seed,
    TextColumn,
    VectorsFile,
    data_option,
    model_option,
    output_file,
    output_option,
)
from w2vcli.cli.output import on_terminal, print_figures, print_json, print_rows
from w2vcli.errors import UsageError
from w2vcli.report import note

if TYPE_CHECKING:
    from w2vcli.classify.text.task import Trial

app = typer.Typer()


def _part(help: str) -> Any:
    """A list, as Typer would otherwise keep the last of several and drop the others unseen."""
    return data_option(metavar="FILE", help=help, show_default="a tenth of the data")


Dev = Annotated[list[Path] | None, _part("Data on which to choose settings.")]
Test = Annotated[list[Path] | None, _part("Data on which to score the result.")]


@app.command(epilog="Example: w2v sentiment reviews.csv --vectors vectors.w2v -o model.w2v")
def sentiment(
    data: Annotated[
        list[Path],
        Argument(
            help="CSV, TSV, JSON Lines, __label__ lines or trees; a file or a folder for each "
            "class; or a folder with train, dev and test.",
        ),
    ],
    vectors: VectorsFile = DEFAULT_VECTORS,
    dev: Dev = None,
    test: Test = None,
    binary: Binary = SentimentConfig.binary,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    encoding: Encoding = None,
    classifier: Annotated[
        ClassifierKind,
        model_option(help="Softmax on the mean vector, or a deep averaging network."),
    ] = SentimentConfig.classifier,
    fine_tune: Annotated[
        FineTune,
        model_option(
            help="Also learn from the labels what each word means; auto asks the dev rows."
        ),
    ] = SentimentConfig.fine_tune,
    ngrams: Annotated[
        int | None,
        model_option(
            min=1,
            max=4,
            show_default=", ".join(f"{length} if {kind}" for kind, length in NGRAMS.items()),
            help="Fine-tuning also learns runs of up to this many words.",
        ),
    ] = SentimentConfig.ngrams,
    seed: Seed = SentimentConfig.seed,
    output: Annotated[
        Path | None, output_file("Save the classifier, with its vectors.", "MODEL")
    ] = None,
    plot: Annotated[
        Path | None, output_option(metavar="FILE", help="Draw the sweep: .png or .svg.")
    ] = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Train a classifier of texts, for sentiment or any other labels, and score it."""
    from w2vcli.classify.data.examples import ReadOptions
    from w2vcli.classify.data.reading import files_in, read_dataset
    from w2vcli.classify.text.sentiment import train_sentiment
    from w2vcli.classify.text.storage import save_classifier
    from w2vcli.formats.loading import load_vectors
    from w2vcli.plots.sweep import draw_sweep

    parts = _one_each(dev, test, "Put the files in a folder, and give that.")
    _check_outputs(output, plot, files_in([*data, *parts, vectors]))
    config = SentimentConfig(classifier, fine_tune, binary, ngrams, seed)
    options = ReadOptions(text_column, label_column, encoding)
    dataset = read_dataset(data, options, *parts)
    result = train_sentiment(dataset, load_vectors(vectors), config)
    if output:
        save_classifier(result.classifier, result.origin.read_with(options), output)
        note(f"Saved the classifier as {output}.")
    if plot:
        draw_sweep(result.sweep, result.chosen, plot)
    if as_json:
        print_json(result.to_json())
    else:
        _show_sweep(result.sweep, result.chosen)
        print_figures(result.figures)


def _one_each(
    dev: list[Path] | None, test: list[Path] | None, mend: str
) -> tuple[Path | None, Path | None]:
    for flag, paths in ("--dev", dev), ("--test", test):
        if paths and len(paths) > 1:
            raise UsageError(f"{flag} takes one path, but was given {len(paths)} times. {mend}")
    return dev[0] if dev else None, test[0] if test else None


def _check_outputs(model: Path | None, plot: Path | None, inputs: list[Path]) -> None:
    from w2vcli.io.atomic import check_output
    from w2vcli.plots.figure import check_picture

    if "-" in (str(model), str(plot)):
        raise UsageError("Standard output is for the scores. Give -o and --plot a file's name.")
    if model and plot and model.resolve() == plot.resolve():
        raise UsageError("-o and --plot name the same file. Change one.")
    if model:
        check_output(model, inputs)
    if plot:
        check_picture(plot, inputs)


def _show_sweep(sweep: list["Trial"], chosen: "Trial") -> None:
    """In a pipe the sweep goes with the notes, so that standard output is one table."""
    headers = ["vectors", chosen.setting, "dev accuracy", "dev loss", ""]
    rows = [
        (t.variant, f"{t.value:g}", t.dev_accuracy, t.dev_loss, "chosen" * (t is chosen))
        for t in sweep
    ]
    if on_terminal():
        print_rows(headers, rows, "Sweep")
        print()
        return
    note("{:<12}{:>10}{:>14}{:>10}".format(*headers))
    for row in rows:
        note("{:<12}{:>10}{:>14.4f}{:>10.4f}  {}".format(*row).rstrip())


@app.command(epilog="Example: w2v ner train.conll --dev dev.conll --test test.conll")
def ner(
    train: Annotated[
        Path, Argument(help="A CoNLL file: a word and its tag a line, a blank line a sentence.")
    ],
    vectors: VectorsFile = DEFAULT_VECTORS,
    dev: Dev = None,
    test: Test = None,
    encoding: Encoding = None,
    window: Annotated[
        int, model_option(min=0, max=10, help="Words seen on each side of a word.")
    ] = NerConfig.window,
    seed: Seed = NerConfig.seed,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Train a tagger of named entities with the vectors and without, and score both."""
    from w2vcli.classify.data.conll import read_tagged
    from w2vcli.classify.ner.tagger import evaluate_ner
    from w2vcli.formats.loading import load_vectors

    split = read_tagged(train, *_one_each(dev, test, "Join the files."), seed, encoding)
    result = evaluate_ner(split, load_vectors(vectors), NerConfig(window, seed))
    if as_json:
        print_json(result.figures | {"per_type": result.per_type})
        return
    if on_terminal():
        rows = [[kind, *scores.values()] for kind, scores in result.per_type.items()]
        print_rows(["type", "precision", "recall", "F1", "F1 without vectors", "entities"], rows)
        print()
    print_figures(result.figures)
