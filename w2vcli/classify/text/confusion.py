"""The confusion matrix and its figures, and `confusion_matrix`, which scores a classifier."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Longs
from w2vcli.classify.predictions import Labels, Verdict
from w2vcli.classify.settings import DEFAULT_MISTAKES, MOST_CLASSES, Threshold
from w2vcli.classify.text.classifier import TRAINED_ON, Origin, Predictor, as_classifier
from w2vcli.errors import UsageError, W2vError
from w2vcli.io.atomic import check_output
from w2vcli.io.labelled.examples import Dataset, Examples
from w2vcli.io.labelled.labels import in_order, label_key, na_spellings, relabel
from w2vcli.io.labelled.outcomes import read_outcomes
from w2vcli.io.labelled.reading import files_in, load_dataset
from w2vcli.io.opening import Source
from w2vcli.io.options import LabelOptions, ReadOptions
from w2vcli.io.tables.writing import check_table_name, save_rows
from w2vcli.plots.charts import check_picture, draw_confusion
from w2vcli.report import counted, listing, note, warn
from w2vcli.settings import Range, entry_point
from w2vcli.text.copies import is_among
from w2vcli.text.entities import precision_recall_f1

MIN_UNSEEN_SHARE = 0.02  # with fewer unseen rows, the data is taken for the training data
NO_LABEL = "(none)"  # in the matrix, for a row that has no label or gets none
CONFUSED_PAIRS = 20
MOST_IN_MATRIX = 5_000  # labels; their matrix takes 200 MB
_FIGURES = "accuracy", "micro_f1", "macro_f1", "majority_baseline", "total", "coverage"


class ClassScores(NamedTuple):
    precision: float
    recall: float
    f1: float
    support: int


class Mistake(NamedTuple):
    truth: str
    prediction: str
    probability: float
    text: str


class Confusion(NamedTuple):
    truth: str
    prediction: str
    rows: int
    share: float  # of the true class's rows


def cell_of(truth: Labels, given: Labels) -> tuple[str, str]:
    """Where a row is counted. Its likeliest label is right if it is any of the true ones."""
    prediction = given[0] if given else NO_LABEL
    return prediction if prediction in truth else truth[0] if truth else NO_LABEL, prediction


@dataclass(frozen=True, repr=False, eq=False)
class ConfusionMatrix:
    """Rows are the truth and columns the prediction. 0 / 0 is 0, as in sklearn.

    The matrix and the accuracy judge a row by its likeliest label. Precision, recall and F1 count
    every label that is true or given.
    """

    outcomes: Counter[tuple[Labels, Labels]]  # the rows that have these true and given labels
    unanswered: int = 0  # further rows, which no figure but `coverage` counts
    mistakes: Sequence[Mistake] = ()  # the most confident first
    normalize: bool = False  # whether `matrix` holds shares of each row

    @classmethod
    def of(cls, truth: Iterable[Labels], given: Iterable[Labels]) -> Self:
        """From each row's true labels, and those that it was given, the likeliest first."""
        return cls(Counter(zip(truth, given, strict=True)))

    @cached_property
    def cells(self) -> Counter[tuple[str, str]]:
        cells = Counter[tuple[str, str]]()
        for outcome, rows in self.outcomes.items():
            cells[cell_of(*outcome)] += rows
        return cells

    @cached_property
    def _tallies(self) -> tuple[Counter[str], Counter[str], Counter[str]]:
        """How often each label is rightly given, is given, and is true."""
        right, said, true = Counter[str](), Counter[str](), Counter[str]()
        for (truth, given), rows in self.outcomes.items():
            for label in truth:
                true[label] += rows
            for label in given:
                said[label] += rows
                right[label] += rows * (label in truth)
        return right, said, true

    @cached_property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self.per_class, *chain(*self.cells)]))  # NO_LABEL is last

    @property
    def total(self) -> int:
        return self.outcomes.total()

    @property
    def coverage(self) -> float:
        return self.total / max(self.total + self.unanswered, 1)

    @property
    def accuracy(self) -> float:
        return sum(self.cells[label, label] for label in self.labels) / max(self.total, 1)

    @property
    def majority_baseline(self) -> float:
        """The accuracy of the best constant answer, which may be no label."""
        unlabelled = sum(rows for (truth, _), rows in self.outcomes.items() if not truth)
        return max([unlabelled, *self._tallies[2].values()]) / max(self.total, 1)

    @property
    def counts(self) -> Longs:
        """The whole matrix, which alone takes memory in the square of the labels."""
        if len(self.labels) > MOST_IN_MATRIX:
            raise W2vError(
                f"{len(self.labels):,} labels are too many to show as a matrix; the limit is "
                f"{MOST_IN_MATRIX:,}. The JSON has each class's scores and the most confused pairs."
            )
        at = {label: place for place, label in enumerate(self.labels)}
        counts = np.zeros((len(at), len(at)), np.int64)
        for (truth, prediction), rows in self.cells.items():
            counts[at[truth], at[prediction]] = rows
        return counts

    @property
    def row_shares(self) -> NDArray[np.float64]:
        counts = self.counts
        return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))

    @cached_property
    def per_class(self) -> dict[str, ClassScores]:
        right, said, true = self._tallies
        return {
            x: ClassScores(*precision_recall_f1(right[x], said[x], true[x]), true[x])
            for x in in_order([*true, *said])
        }

    @property
    def most_confused(self) -> list[Confusion]:
        """The fullest cells off the diagonal. Among equals, that of the smaller class is first."""
        true, at = Counter[str](), {label: place for place, label in enumerate(self.labels)}
        for (truth, _), rows in self.cells.items():
            true[truth] += rows
        cells = (Confusion(t, p, n, n / true[t]) for (t, p), n in self.cells.items() if t != p)
        return heapq.nsmallest(
            CONFUSED_PAIRS, cells, lambda c: (-c.rows, -c.share, at[c.truth], at[c.prediction])
        )

    @property
    def macro_f1(self) -> float:
        return sum(scores.f1 for scores in self.per_class.values()) / max(len(self.per_class), 1)

    @property
    def micro_f1(self) -> float:
        return precision_recall_f1(*(tally.total() for tally in self._tallies))[2]

    @property
    def summary(self) -> str:
        share = f" answered ({self.coverage:.1%} of all)" if self.unanswered else ""
        return (
            f"Accuracy {self.accuracy:.1%} on {self.total} rows{share}; "
            f"macro F1 {self.macro_f1:.1%}; majority baseline {self.majority_baseline:.1%}"
        )

    @property
    def matrix(self) -> list[list[float]]:
        return list((self.row_shares if self.normalize else self.counts).tolist())

    def to_json(self) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "matrix": self.matrix if len(self.labels) <= MOST_IN_MATRIX else None,
            **{name: getattr(self, name) for name in _FIGURES},
            "per_class": {label: scores._asdict() for label, scores in self.per_class.items()},
            "most_confused": [pair._asdict() for pair in self.most_confused],
            "mistakes": [mistake._asdict() for mistake in self.mistakes],
        }

    def __repr__(self) -> str:
        return f"<ConfusionMatrix of {len(self.labels):,} labels. {self.summary}>"


@entry_point
def confusion_matrix(
    classifier: Predictor | Source | None = None,
    *paths: Source,
    texts: Iterable[str] | None = None,
    labels: Iterable[Any] | None = None,
    pairs: Iterable[tuple[Any, Any]] | Source | None = None,
    all_rows: bool = False,
    threshold: Threshold = None,
    normalize: bool = False,
    mistakes: Annotated[int, Range(0)] = DEFAULT_MISTAKES,
    output: Source | None = None,
    errors: Source | None = None,
    progress: bool = False,
    **reading: Any,
) -> ConfusionMatrix:
    """Score a classifier on labelled data, or count `pairs` of true and predicted labels.

    `pairs` may be a file of truth<TAB>prediction lines. `output` is a picture of the matrix, and
    `errors` a table of all the misjudged rows, whole, the most confident first. Rows whose answer
    is less likely than `threshold` are left unanswered.
    """
    options, has_data = LabelOptions.of(reading), bool(paths) or texts is not None
    if has_data == (classifier is None) or has_data == (pairs is not None):
        raise UsageError("Give a classifier and labelled data, or `pairs` alone.")
    if output:
        check_picture(output, files_in([classifier, pairs, *paths]))
    if classifier is None and (errors or threshold is not None):
        raise UsageError("`errors` or `threshold` needs a classifier and labelled data.")
    if errors:
        check_table_name(errors)
        check_output(errors, files_in([classifier, *paths]))
        if output and Path(output).resolve() == Path(errors).resolve():
            raise UsageError("`errors` and `output` are the same file. Change one.")
    if classifier is None:
        found = _count_pairs(pairs, options)
    else:
        model = as_classifier(classifier)
        if model.finds_entities:
            raise W2vError(f"{classifier} is a tagger of entities, which `w2v ner --test` scores.")
        options = replace(options, na="class" if na_spellings(model.labels) else "missing")
        origin = model.origin  # a table that has the columns of training is read in the same way
        likely = ReadOptions(text_column=origin.text_column, label_column=origin.label_column)
        data = load_dataset(paths, texts, labels, options, bool(errors), likely)
        rows, held_out = _rows_to_score(_with_known_labels(data, model), origin, all_rows)
        found = _score(model, rows, held_out, threshold or 0, errors)
    found = replace(found, mistakes=found.mistakes[:mistakes], normalize=normalize)
    if output and not found.total:
        raise W2vError("No row was answered, so there is nothing to draw. Lower the threshold.")
    if output:
        draw_confusion(found.labels, found.counts, found.summary, normalize, output)
    return found


def _count_pairs(pairs: Any, options: LabelOptions) -> ConfusionMatrix:
    """Among rows of one label each, a row without a prediction was left unanswered."""
    found = ConfusionMatrix.of(*read_outcomes(pairs, options))
    if all(len(truth) == 1 for truth, _ in found.outcomes):
        answered = Counter({pair: rows for pair, rows in found.outcomes.items() if pair[1]})
        found = ConfusionMatrix(answered, found.total - answered.total())
    if len(found.labels) > MOST_CLASSES:
        raise W2vError(
            f"There are {len(found.labels)} different labels, and the limit is {MOST_CLASSES}. "
            "Check that the right columns are read as labels."
        )
    return found


def _score(
    model: Predictor,
    examples: Examples,
    held_out: dict[int, Verdict],
    threshold: float,
    errors: Source | None,
) -> ConfusionMatrix:
    if examples.is_multi_label:
        note("Rows have several labels. The likeliest label counts as right if it is one of them.")
    keys = examples.fingerprints["whole"].tolist()
    rows = enumerate(zip(map(examples.label_sets.__getitem__, examples.codes), keys, strict=True))
    outcomes, wrong = Counter[tuple[Labels, Labels]](), dict[int, Mistake]()
    for texts in counted(examples.text_batches(), "Predicting", "texts"):
        verdicts = model.predict(texts).verdicts
        for text, verdict, (place, (truth, key)) in zip(texts, verdicts, rows, strict=False):
            given, probability = held_out.get(key, verdict)
            if probability >= threshold:
                outcomes[truth, given] += 1
                if len(set(cell := cell_of(truth, given))) > 1:
                    wrong[place] = Mistake(*cell, probability, text)
    places = sorted(wrong, key=lambda place: -wrong[place].probability)
    mistakes = [wrong[place] for place in places]
    if errors:
        save_rows(
            errors,
            *examples.take(np.array(places, int)).whole_rows(),
            truth=[mistake.truth for mistake in mistakes],
            prediction=[mistake.prediction for mistake in mistakes],
            probability=[round(mistake.probability, 4) for mistake in mistakes],
        )
    return ConfusionMatrix(outcomes, len(examples) - outcomes.total(), mistakes)


def _rows_to_score(
    data: Dataset, origin: Origin, all_rows: bool
) -> tuple[Examples, dict[int, Verdict]]:
    """Training rows would inflate the scores, unless their answers are those of `held_out`."""
    if not all_rows and data.test:
        note(f"Scoring the {len(data.test)} rows of the test split; `all_rows=True` scores all.")
        return data.test, {}
    rows, held_out = data.examples, {} if all_rows else origin.held_out or {}
    if origin.settings.get("max_size") and not len(origin.trained):
        warn("This classifier had no room to remember its training rows, so all rows are scored.")
    seen = origin.were_trained_on(rows.fingerprints, chain.from_iterable(rows.text_batches()))
    if (in_folds := is_among(rows.fingerprints["whole"], np.fromiter(held_out, int))).any():
        note(f"{in_folds.sum()} training rows count with the answers of their cross-validation.")
    fair = rows.take(in_folds | ~seen)
    if len(fair) < len(rows) and (all_rows or len(fair) < MIN_UNSEEN_SHARE * len(rows)):
        warn(f"{len(rows) - len(fair)} of these {len(rows)} rows {TRAINED_ON}")
        return rows, held_out
    if len(fair) < len(rows):
        note(
            f"Scoring the {len(fair)} of {len(rows)} rows that were not training or dev rows; "
            "`all_rows=True` scores every row."
        )
    return fair, held_out


def _with_known_labels(data: Dataset, model: Predictor) -> Dataset:
    """Spell the labels as the classifier does, and merge them as its training did."""
    known = {label: label for label in model.labels} | model.origin.relabelling
    meaning = {label_key(label): name for label, name in known.items()}
    sizes = data.class_sizes
    unknown = in_order(label for label in sizes if label_key(label) not in meaning)
    data = relabel(data, {label: meaning.get(label_key(label), label) for label in sizes})
    if len(unknown) == len(sizes) or not data:
        raise W2vError(
            f"The data's labels ({listing(in_order(sizes))}) are none of the classifier's "
            f"({listing(model.labels)}). Name the classes as in its training data."
        )
    if unknown:
        note(f"The classifier has no label {listing(unknown)}; those rows count as errors.")
    return data
