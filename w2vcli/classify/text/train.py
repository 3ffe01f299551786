"""From labelled texts to a scored classifier: split, fit, decide on fine-tuning, test."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats
from w2vcli.classify.data.examples import Dataset, Examples
from w2vcli.classify.data.labels import relabel, two_sides
from w2vcli.classify.data.memory import Labelled, load_dataset
from w2vcli.classify.data.reading import files_in
from w2vcli.classify.data.seen import trained_hashes
from w2vcli.classify.data.splitting import split_dataset
from w2vcli.classify.settings import ClassifierSettings
from w2vcli.classify.text.classifier import Classifier, Origin
from w2vcli.classify.text.fitting import fit
from w2vcli.classify.text.report import ClassifierReport
from w2vcli.classify.text.shrinking import shrunk
from w2vcli.classify.text.testing import Scores
from w2vcli.errors import UsageError
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.atomic import check_output
from w2vcli.io.choices import FileFormat, NaMeaning
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.io.options import LabelOptions
from w2vcli.plots.figure import check_picture
from w2vcli.plots.sweep import draw_sweep
from w2vcli.report import note
from w2vcli.settings import DEFAULT_VECTORS, entry_point
from w2vcli.vectors.embedding import Coverage
from w2vcli.vectors.vectors import Vectors


@entry_point
def train_classifier(
    *paths: Source,
    texts: Iterable[str] | None = None,
    labels: Iterable[Any] | None = None,
    vectors: VectorsSource | None = "auto",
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

    `vectors='auto'` uses vectors.w2v if it exists, and None uses no pretrained vectors.
    `dev` and `test` are paths or `(texts, labels)`; a missing one is drawn from the data. `output`
    saves the classifier and `plot` draws the sweep. `options` are those of `ClassifierSettings`.
    """
    settings = ClassifierSettings.of(options)
    settings.check_vectors(vectors)
    if vectors == "auto":
        wanted = settings.needs_vectors or Path(DEFAULT_VECTORS).exists()
        vectors = DEFAULT_VECTORS if wanted else None
    _check_outputs(output, plot, files_in([*paths, dev, test, vectors]))
    reading = LabelOptions(
        text_column=text_column, label_column=label_column, encoding=encoding, format=format, na=na
    )
    data = load_dataset(paths, texts, labels, reading, dev=dev, test=test)
    origin = Origin(asdict(settings), text_column, label_column)
    classifier = _train(data, None if vectors is None else as_vectors(vectors), settings, origin)
    if output:
        classifier.save(output)
        note(f"Saved the classifier as {output}.")
    if plot and (report := classifier.report):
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
    data: Dataset, vectors: Vectors | None, settings: ClassifierSettings, origin: Origin
) -> Classifier:
    """Every choice is made on the dev rows. The test rows are scored once, at the end."""
    relabelling = dict(two_sides(data)) if settings.binary else {}
    split = split_dataset(relabel(data, relabelling), settings.seed)
    found = fit(split, vectors, settings)
    reason, trials = found.reason(settings), [t for sweep in found.sweeps for t in sweep.trials]
    if settings.fine_tune == "auto":
        note(reason)
    origin = replace(origin, relabelling=relabelling, trained=trained_hashes(split))
    classifier = replace(found.winner.build(split.dev_is_drawn), origin=origin)
    chosen, coverage = found.winner.best, found.coverage
    del found  # its tables are several times the size of the classifier's
    if settings.max_bytes:
        classifier = shrunk(classifier, settings.max_bytes)
    test, covered = _test(classifier, split.test)
    coverage += covered
    if vectors:
        coverage.report()
    if test.accuracy <= test.majority_baseline < 1:
        note("This is no better than always giving the commonest label. More rows may help.")
    outcome = trials, chosen, reason, split.is_multi_label, test, coverage.unknown_rate
    sizes = len(data), len(split.train), len(split.dev)
    return replace(classifier, report=ClassifierReport(settings, split.labels, *outcome, *sizes))


def _test(classifier: Classifier, examples: Examples) -> tuple[Scores, Coverage]:
    coverages = []

    def answers() -> Iterator[tuple[Floats, NDArray[np.bool_]]]:
        for texts in examples.text_batches():
            for probabilities, _, coverage in classifier.probabilities(texts):
                coverages.append(coverage)
                yield probabilities, classifier.given(probabilities)

    scores = Scores.of(examples, classifier.labels, answers(), classifier.multi_label)
    return scores, sum(coverages, Coverage())
