"""From labelled texts to a scored classifier, or to the rows whose label is probably wrong."""

import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.classify.ngrams.features import separate
from w2vcli.classify.settings import FEW_ROWS, ClassifierSettings, FineTune
from w2vcli.classify.splitting import Split, cross_validate, split_dataset, trained_hashes
from w2vcli.classify.text.classifier import Classifier, Origin, check_model_output
from w2vcli.classify.text.fitting import FewRowsFit, LinearData, ManyRowsFit, has_few_rows
from w2vcli.classify.text.report import Answers, ClassifierReport, Scores, Sweep, answers_of
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.atomic import check_output, note_saved
from w2vcli.io.labelled.examples import Dataset, texts_of
from w2vcli.io.labelled.labels import relabel, two_sides
from w2vcli.io.labelled.reading import Labelled, files_in, load_dataset
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.io.options import LabelOptions
from w2vcli.io.tables.writing import check_table_name, save_rows
from w2vcli.plots.charts import check_picture, draw_sweep
from w2vcli.report import note, quietly, warn
from w2vcli.settings import DEFAULT_VECTORS, Count, entry_point
from w2vcli.threads import one_blas_thread
from w2vcli.vectors.embedding import Coverage
from w2vcli.vectors.vectors import Vectors

LEAST_ODDS = 20  # against a label that is probably wrong, for two classes
MOST_ROWS_TO_REPEAT = 30_000  # the mean over two draws of folds is steadier
FEWEST_UNLABELLED, MOST_UNLABELLED_CHARACTERS = 500, 20_000_000
# A class shows in a whole text, and in rare words too.
OWN_VECTORS = {"dim": 64, "window": 25, "min_count": 2}


class Fit(NamedTuple):
    split: Split
    sweeps: list[Sweep]  # any frozen one comes first
    coverage: Coverage  # by the vectors; without them, of new text by the training rows
    linear: FewRowsFit | ManyRowsFit | None = None  # of the default classifier

    @property
    def winner(self) -> Sweep:
        return min(self.sweeps, key=lambda sweep: sweep.best.dev_loss)

    def build(self, origin: Origin) -> Classifier:
        whole = replace(self.winner.build(self.split.dev_is_drawn), origin=origin)
        if not (self.linear and (max_size := self.linear.data.settings.max_bytes)):
            return whole
        with quietly():
            twin = self.winner.build(False)
        return self.linear.pruned(whole, twin, max_size)

    def reason(self, fine_tune: FineTune) -> str:
        if fine_tune != "auto":
            return f"Fine-tuning was set to {fine_tune}."
        if len(self.sweeps) == 1:
            return "With no vectors, all is learned from the labels."
        frozen, tuned = (sweep.best for sweep in self.sweeps)
        lowers = self.winner.best is tuned
        return (
            f"{'Fine-tuned: it lowers' if lowers else 'Frozen: fine-tuning does not lower'} the "
            f"held-out loss ({frozen.dev_loss:.4f} frozen, {tuned.dev_loss:.4f} fine-tuned; "
            f"accuracy {frozen.dev_accuracy:.1%} and {tuned.dev_accuracy:.1%})."
        )


def fit(split: Split, vectors: Vectors | None, settings: ClassifierSettings) -> Fit:
    """Fit the kind that the settings ask for. Its choices are made on folds, or on dev rows."""
    if not (split.dev or has_few_rows(split, settings)):
        drawn = split.with_drawn(["dev"], settings.seed)
        split = drawn if drawn.dev else replace(split, dev=split.train)  # too few rows to split

    def fit_linear() -> Fit:
        data = LinearData(split, vectors, settings)
        found = ManyRowsFit(data, data.dev) if split.dev else FewRowsFit(data, settings)
        return Fit(split, found.sweeps(), data.coverage, found)

    with one_blas_thread():
        if vectors is None or not settings.needs_vectors:
            return fit_linear()
        from w2vcli.classify.text import pooled  # only this needs scikit-learn

        data = pooled.EncodedSplit(split, vectors)
        sweeps = [] if settings.fine_tune == "always" else [pooled.fit_frozen(data)]
        sweeps += [] if settings.fine_tune == "never" else fit_linear().sweeps[-1:]
        if settings.classifier == "deep":
            deepen = partial(pooled.fit_deep, pooled.with_phrases(data), settings=settings)
            sweeps = list(map(deepen, sweeps))
        return Fit(split, sweeps, data.lookup.coverage)


def chosen_vectors(
    vectors: VectorsSource | None, settings: ClassifierSettings
) -> VectorsSource | None:
    if vectors is None and settings.needs_vectors:
        raise UsageError("`classifier='deep'` and `fine_tune='never'` need `vectors`.")
    if vectors != "auto":
        return vectors
    return DEFAULT_VECTORS if settings.needs_vectors or Path(DEFAULT_VECTORS).exists() else None


def vectors_for(
    data: Dataset, given: VectorsSource | None, settings: ClassifierSettings
) -> Vectors | None:
    """Those that are given, or where labels are few, new ones from the rows that have none."""
    if given is not None:
        vectors = as_vectors(given)
        if vectors is not given and isinstance(given, str | Path):
            note(f"Using the vectors in {given}; `no_vectors` leaves them out.")
        return vectors
    if len(data.train) > FEW_ROWS or len(data.unlabelled) < FEWEST_UNLABELLED:
        return None
    from w2vcli.train.training import train

    texts, characters = list[str](), 0
    for batch in data.unlabelled.text_batches():
        texts += map(separate, batch)
        if (characters := characters + sum(map(len, batch))) > MOST_UNLABELLED_CHARACTERS:
            break
    note(f"Learning vectors from {len(texts):,} rows without a label, to use if they help.")
    random.Random(settings.seed).shuffle(texts)
    options: dict[str, Any] = OWN_VECTORS | {"seed": settings.seed, "threads": settings.workers}
    with quietly(), suppress(W2vError):  # such as texts in which no word repeats
        return train(texts=texts, **options).vectors
    return None


@entry_point
def train_classifier(
    *paths: Source,
    texts: Iterable[str] | None = None,
    labels: Iterable[Any] | None = None,
    vectors: VectorsSource | None = "auto",
    dev: Labelled | Source | None = None,
    test: Labelled | Source | None = None,
    output: Source | None = None,
    plot: Source | None = None,
    progress: bool = False,
    **options: Any,
) -> Classifier:
    """Train on labelled files, or on `texts` and `labels`. The result's `report` has its scores.

    `vectors='auto'` uses vectors.w2v if it exists, and None uses no pretrained vectors.
    `dev` and `test` are paths or `(texts, labels)`. A missing one is drawn from the data, or with
    few rows, cross-validation takes its place. `output` saves the classifier and `plot` draws the
    sweep. `options` are those of `w2v classify`.
    """
    reading = LabelOptions.take(options)
    settings = ClassifierSettings.of(options)
    vectors = chosen_vectors(vectors, settings)
    inputs = files_in([*paths, dev, test, vectors])
    if any(path and is_standard_stream(path) for path in (output, plot)):
        raise UsageError("Standard output is for the scores. Give `output` and `plot` a file name.")
    if output and plot and Path(output).resolve() == Path(plot).resolve():
        raise UsageError("`output` and `plot` name the same file. Change one.")
    if output:
        check_model_output(output, inputs)
    if plot:
        check_picture(plot, inputs)
    data = load_dataset(paths, texts, labels, reading, dev=dev, test=test)
    classifier = _train(data, vectors, settings, reading)
    if output:
        classifier.save(output)
        note(f"Saved the classifier as {output}.")
    if plot and (report := classifier.report):
        points = [(t.variant, t.value, t.dev_accuracy, t.dev_loss) for t in report.sweep]
        draw_sweep(report.chosen.setting, points, report.sweep.index(report.chosen), plot)
    return classifier


def _train(
    data: Dataset, given: VectorsSource | None, settings: ClassifierSettings, reading: LabelOptions
) -> Classifier:
    """No row that is scored takes part in a choice."""
    relabelling, examples = dict(two_sides(data)) if settings.binary else {}, len(data)
    data = relabel(data, relabelling)
    keeps_all = bool(settings.folds) or len(data.train) <= FEW_ROWS
    split = split_dataset(data, settings.seed, reading.group_column, draw=not keeps_all)
    parts = [] if split.test else split.folds(settings)
    if folds := len(parts):
        note(f"Scoring all {len(split.train)} rows by cross-validation in {folds} folds.")
    elif keeps_all:
        note(f"Scoring the {len(split.test)} rows of the data's own test part.")
    vectors = vectors_for(data, given, settings)
    found = fit(split, vectors, settings)
    reason = found.reason(settings.fine_tune)
    if settings.fine_tune == "auto" and (given is not None or vectors is None):
        note(reason)
    trials = [trial for sweep in found.sweeps for trial in sweep.trials]
    made_with = {name: value for name, value in asdict(settings).items() if name != "threads"}
    columns = reading.text_column or list(data.text_columns) or None, reading.label_column
    origin = Origin(made_with, *columns, relabelling, trained_hashes(split))
    classifier, chosen, coverage = found.build(origin), found.winner.best, found.coverage
    sizes = examples, len(found.split.train), len(found.split.dev)

    def answer(held: Longs) -> Iterator[Answers]:
        """For a fold's rows, by a classifier that is fitted on the others."""
        others = split.train.take(np.delete(np.arange(len(split.train)), held))
        fitted = fit(replace(split, train=others), vectors, replace(settings, threads=1))
        return answers_of(fitted.build(origin), split.train.take(held))

    if not folds:
        answers = answers_of(classifier, split.test)
    elif isinstance(found.linear, FewRowsFit):
        answers = found.linear.answers()
    else:
        answers = chain.from_iterable(cross_validate(answer, parts, settings.workers))
    del found  # its tables are several times the size of the classifier's
    with one_blas_thread():
        test = Scores(answers, split.groups, split.is_multi_label, bool(folds))
    if not folds:
        coverage += test.coverage
    elif len(split.train) <= FEW_ROWS and not settings.max_size:
        classifier = replace(classifier, origin=replace(origin, held_out=test.verdicts))
    if given is not None:
        coverage.report()
    if test.matrix.accuracy <= test.matrix.majority_baseline < 1:
        warn("This is no more accurate than always giving the commonest label. More rows may help.")
    outcome = trials, chosen, reason, split.is_multi_label, test, coverage.unknown_rate
    report = ClassifierReport(settings, split.labels, *outcome, *sizes, folds)
    return replace(classifier, report=report)


class DoubtfulRow(NamedTuple):
    """Several labels are joined by a bar."""

    row: int  # in its file, from 1
    label: str
    suggested: str
    probability: float  # of `label`; with several labels a row, of the least likely yes or no
    text: str
    file: str  # empty unless the data has several


@dataclass(frozen=True)
class Audit:
    rows: list[DoubtfulRow]  # the worst first
    total: int  # of the rows that were judged
    probably_wrong: int

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"rows": [row._asdict() for row in self.rows]}


@entry_point
def audit(
    *paths: Source,
    texts: Iterable[str] | None = None,
    labels: Iterable[Any] | None = None,
    vectors: VectorsSource | None = "auto",
    n: Count | None = None,
    output: Source | None = None,
    progress: bool = False,
    **options: Any,
) -> Audit:
    """The rows whose label is probably wrong, or the `n` most doubtful, from all parts.

    `output` saves them with all their columns. `options` are those of `w2v audit`.
    """
    of_fit = {name: options.pop(name) for name in options.keys() & {"threads", "seed"}}
    settings, reading = ClassifierSettings.of(of_fit), LabelOptions.of(options)
    vectors = chosen_vectors(vectors, settings)
    if output:
        check_table_name(output)
        check_output(output, files_in([*paths, vectors]))
    data = load_dataset(paths, texts, labels, reading, whole_rows=bool(output))
    examples = data.examples.take(np.argsort(data.examples.rows))
    data = Dataset(examples, unlabelled=data.unlabelled)
    split = split_dataset(data, settings.seed, reading.group_column, draw=False)
    own, rival, suggested = _judge(split, vectors_for(data, vectors, settings), settings)
    order = np.lexsort([rival, own])
    odds = LEAST_ODDS * (len(split.labels) - 1) ** 0.5  # among many, right labels are unlikely too
    wrong = order[(rival >= odds * own)[order]]
    note(
        f"{len(wrong):,} of {len(own):,} labels are probably wrong, by classifiers that agree "
        f"with {np.mean(rival <= own):.0%} of the labels."
    )
    chosen = examples.take(shown := order[:n] if n else wrong)
    given = ["|".join(chosen.label_sets[code]) for code in chosen.codes]
    cells = chosen.numbers.tolist(), given, suggested[shown], own[shown].tolist(), texts_of(chosen)
    if output:
        chances = own[shown].round(4).tolist()
        save_rows(output, *chosen.whole_rows(), suggested=suggested[shown], probability=chances)
        note_saved(output)
    return Audit(list(map(DoubtfulRow, *cells, chosen.files)), len(own), len(wrong))


def _judge(split: Split, vectors: Vectors | None, settings: ClassifierSettings) -> tuple[Any, ...]:
    """For each row: the chance of its label and of the likeliest other answer, and the answer."""
    rows, draws = split.train.rows, 1 + (len(split.train) <= MOST_ROWS_TO_REPEAT)
    seeded = [replace(settings, seed=settings.seed + draw) for draw in range(draws)]
    data = LinearData(split, vectors, settings)

    def answer(held: Longs) -> Iterator[Answers]:
        """Among many rows, a fold's own rows may choose its epoch."""
        found = Fit(split, ManyRowsFit(data, held, threads=1).sweeps(), data.coverage)
        return answers_of(found.winner.build(False), split.train.take(held))

    if has_few_rows(split, settings):
        answers: Iterator[Iterator[Answers]] = (FewRowsFit(data, each).answers() for each in seeded)
    else:
        folds = [fold for each in seeded for fold in split.folds(each)]
        answers = cross_validate(answer, folds, settings.workers)
    own, rival = np.zeros((2, draws, len(rows)))
    suggested, done = np.empty(own.shape, object), 0
    for batch in chain.from_iterable(answers):
        at = done // len(rows), np.searchsorted(rows, batch.examples.rows)
        found, is_true = batch.found.probabilities, batch.is_true
        if split.is_multi_label:
            own[at] = np.where(is_true, found, 1 - found).min(axis=1)
            rival[at] = 1 - own[at]
        else:
            own[at], rival[at] = (found * is_true).max(axis=1), (found * ~is_true).max(axis=1)
        suggested[at], done = list(map("|".join, batch.found.given)), done + len(found)
    return own.mean(axis=0), rival.mean(axis=0), suggested[own.argmin(axis=0), np.arange(len(rows))]
