"""From labelled texts to a scored classifier: split, fit, decide on fine-tuning, test."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from w2vcli.classify.data.examples import Dataset
from w2vcli.classify.data.labels import relabel, two_sides
from w2vcli.classify.data.memory import Labelled, load_dataset
from w2vcli.classify.data.reading import files_in
from w2vcli.classify.data.seen import trained_hashes
from w2vcli.classify.data.splitting import split_dataset
from w2vcli.classify.settings import DEFAULT_NGRAMS, ClassifierSettings
from w2vcli.classify.text.classifier import Classifier, Origin
from w2vcli.classify.text.encoded import EncodedSplit
from w2vcli.classify.text.linear import fit_frozen, fit_tuned
from w2vcli.classify.text.report import ClassifierReport
from w2vcli.classify.text.scoring import score
from w2vcli.classify.text.sweep import Sweep
from w2vcli.errors import UsageError
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.atomic import check_output
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.io.options import FileFormat, NaMeaning, ReadOptions
from w2vcli.plots.figure import check_picture
from w2vcli.plots.sweep import draw_sweep
from w2vcli.report import note
from w2vcli.settings import DEFAULT_VECTORS, entry_point
from w2vcli.vectors.vectors import Vectors


@entry_point
def train_classifier(
    *paths: Source,
    texts: Iterable[str] | None = None,
    labels: Iterable[Any] | None = None,
    vectors: VectorsSource = DEFAULT_VECTORS,
    dev: Labelled | Source | None = None,
    test: Labelled | Source | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    na: NaMeaning = "auto",
    format: FileFormat = "auto",
    encoding: str | None = None,
    output: Source | None = None,
    plot: Source | None = None,
    progress: bool = False,
    **options: Any,
) -> Classifier:
    """Train on labelled files, or on `texts` and `labels`. The result's `report` has its scores.

    `dev` and `test` are paths or `(texts, labels)`; a missing one is drawn from the data. `output`
    saves the classifier and `plot` draws the sweep. `options` are those of `ClassifierSettings`.
    """
    settings = ClassifierSettings.of(options)
    _check_outputs(output, plot, files_in([*paths, dev, test, vectors]))
    reading = ReadOptions(
        text_column=text_column, label_column=label_column, encoding=encoding, format=format, na=na
    )
    data = load_dataset(paths, texts, labels, reading, dev=dev, test=test)
    classifier, origin, report = _train(data, as_vectors(vectors), settings)
    origin = replace(origin, text_column=text_column, label_column=label_column)
    classifier = replace(classifier, origin=origin, report=report)
    if output:
        classifier.save(output)
        note(f"Saved the classifier as {output}.")
    if plot:
        points = [(t.variant, t.value, t.dev_accuracy, t.dev_loss) for t in report.sweep]
        draw_sweep(report.chosen.setting, points, report.sweep.index(report.chosen), plot)
    return classifier


def _check_outputs(output: Source | None, plot: Source | None, inputs: list[Path]) -> None:
    if any(path and is_standard_stream(path) for path in (output, plot)):
        raise UsageError("Standard output is for the scores. Give `output` and `plot` a file name.")
    if output and plot and Path(output).resolve() == Path(plot).resolve():
        raise UsageError("`output` and `plot` name the same file. Change one.")
    if output:
        check_output(output, inputs)
    if plot:
        check_picture(plot, inputs)


def _train(
    data: Dataset, vectors: Vectors, settings: ClassifierSettings
) -> tuple[Classifier, Origin, ClassifierReport]:
    """Every choice is made on the dev rows. The test rows are scored once, at the end."""
    relabelling = dict(two_sides(data)) if settings.binary else {}
    split = split_dataset(relabel(data, relabelling), settings.seed)
    encoded = EncodedSplit(split, vectors)
    sweeps = _fit(encoded, settings)
    winner = min(sweeps, key=lambda sweep: sweep.best.dev_loss)
    reason = _reason(sweeps, winner, settings)
    if settings.fine_tune == "auto":
        note(reason)
    classifier = winner.finish()
    confusion, coverage = score(classifier, split.test)
    coverage += encoded.lookup.coverage
    coverage.report()
    if confusion.accuracy <= confusion.majority_baseline < 1:
        note("This is no better than always giving the commonest label. More rows may help.")
    trained = trained_hashes(split)
    report = ClassifierReport(
        settings,
        classifier.labels,
        [trial for sweep in sweeps for trial in sweep.trials],
        winner.best,
        reason,
        confusion,
        coverage.unknown_rate,
        len(data),
        len(split.train),
        len(split.dev),
    )
    return classifier, Origin(asdict(settings), relabelling=relabelling, trained=trained), report


def _fit(data: EncodedSplit, settings: ClassifierSettings) -> list[Sweep]:
    """The frozen sweep, the fine-tuned one, or both."""
    frozen = fit_frozen(data)
    sweeps = [] if settings.fine_tune == "always" else [frozen]
    if settings.fine_tune != "never":
        sweeps.append(
            fit_tuned(data, frozen.best.value, settings.ngrams or DEFAULT_NGRAMS["linear"])
        )
    if settings.classifier == "linear":
        return sweeps
    from w2vcli.classify.text.deep import fit_deep, with_phrases  # only this needs Numba

    data = with_phrases(data)
    return [fit_deep(data, linear, settings) for linear in sweeps]


def _reason(sweeps: list[Sweep], winner: Sweep, settings: ClassifierSettings) -> str:
    if settings.fine_tune != "auto":
        return f"Fine-tuning was set to {settings.fine_tune}."
    frozen, tuned = (sweep.best for sweep in sweeps)
    verdict = (
        "Fine-tuned: it lowers" if winner.best is tuned else "Frozen: fine-tuning does not lower"
    )
    return (
        f"{verdict} the loss on the dev rows ({frozen.dev_loss:.4f} frozen, {tuned.dev_loss:.4f} "
        f"fine-tuned; accuracy {frozen.dev_accuracy:.1%} and {tuned.dev_accuracy:.1%})."
    )
