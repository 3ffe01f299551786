"""What training a classifier found: the sweep on the dev rows, and the scores on held-out rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.classify.calibration import indicators, label_bags
from w2vcli.classify.predictions import Flags, Predictions, Verdict
from w2vcli.classify.settings import ClassifierSettings
from w2vcli.classify.text.classifier import Classifier
from w2vcli.classify.text.confusion import ConfusionMatrix, cell_of
from w2vcli.io.labelled.examples import Examples
from w2vcli.vectors.embedding import Coverage

Z = 1.96  # for an interval of 95%
# Rows of folds also train each other's models, so their errors are not independent.
FOLD_ROW_WORTH = 0.85
BINS = 15  # of probability, for the calibration error
LEAST_CALIBRATED = 0.1  # with several labels a row, the mass of near zeros would hide any error


class Answers(NamedTuple):
    """Of a classifier, for labelled rows that it was not fitted on."""

    examples: Examples
    found: Predictions

    @property
    def is_true(self) -> Flags:
        classes = self.found.classes
        return indicators(label_bags(self.examples, classes), len(classes)) > 0


def answers_of(classifier: Classifier, examples: Examples) -> Iterator[Answers]:
    done = 0
    for texts in examples.text_batches():
        for start in range(0, len(texts), classifier.batch_size):
            found = classifier.predict(texts[start : start + classifier.batch_size])
            yield Answers(examples.take(np.arange(done, done := done + len(found))), found)


class Scores:
    """Of answers for held-out rows. `groups` is that of a `Split`."""

    def __init__(
        self, batches: Iterable[Answers], groups: Longs, multi_label: bool, of_folds: bool
    ) -> None:
        self.coverage, self.verdicts = Coverage(), dict[int, Verdict]()  # by each text's hash
        truth, given, rows, gaps, judged = [], [], [], np.zeros(BINS), 0
        for batch in batches:
            examples, found = batch
            truth += [examples.label_sets[code] for code in examples.codes.tolist()]
            given += found.given
            rows.append(examples.rows)
            self.coverage += found.coverage
            if of_folds:
                hashes = examples.fingerprints["whole"].tolist()
                self.verdicts.update(zip(hashes, found.verdicts, strict=True))
            best = np.arange(len(found)), found.best[:, 0]
            stated = found.probabilities >= LEAST_CALIBRATED if multi_label else best
            chances = found.probabilities[stated]
            bins = np.minimum(chances * BINS, BINS - 1).astype(int)
            gaps += np.bincount(bins, chances - batch.is_true[stated], BINS)
            judged += len(chances)
        self.matrix = ConfusionMatrix.of(truth, given)
        right = np.array([true == said for true, said in map(cell_of, truth, given)])
        self.interval = _interval(right, groups[np.concatenate(rows)], of_folds)
        # The mean gap between the stated probability and the share of right answers.
        self.calibration_error = float(np.abs(gaps).sum() / max(judged, 1))


def _interval(right: Flags, groups: Longs, of_folds: bool) -> tuple[float, float]:
    """Wilson's interval for the share that is right.

    Rows of one group tend to be right together, so n is the number of independent rows that would
    give the variance between groups. If all are right or all wrong, each group counts once.
    """
    share, sizes = right.mean(), np.bincount(groups)
    variance = np.square(np.bincount(groups, right - share)).sum() / len(right) ** 2
    n = min(share * (1 - share) / variance, len(right)) if variance else np.count_nonzero(sizes)
    n *= FOLD_ROW_WORTH if of_folds else 1
    middle = (n * share + Z**2 / 2) / (n + Z**2)
    half = Z * np.sqrt(n * share * (1 - share) + Z**2 / 4) / (n + Z**2)
    return max(float(middle - half), 0), min(float(middle + half), 1)


class Trial(NamedTuple):
    """One value of the swept setting, and how it did on the dev rows."""

    fine_tuned: bool
    setting: str
    value: float
    dev_accuracy: float
    dev_loss: float

    @property
    def variant(self) -> str:
        return "fine-tuned" if self.fine_tuned else "frozen"


class Sweep(NamedTuple):
    trials: list[Trial]
    # The classifier of the best trial. Given True, it may be fitted again with the dev rows.
    build: Callable[[bool], Classifier]

    @property
    def best(self) -> Trial:
        """By loss: on a dev set of the usual size, accuracy is too noisy to rank close trials."""
        return min(self.trials, key=lambda trial: trial.dev_loss)


@dataclass(frozen=True, repr=False)
class ClassifierReport:
    settings: ClassifierSettings
    labels: list[str]
    sweep: list[Trial]
    chosen: Trial
    fine_tune_reason: str
    multi_label: bool
    test: Scores
    unknown_rate: float
    examples: int  # before `binary` left any out
    train_rows: int
    dev_rows: int
    folds: int  # of the cross-validation that gave the scores; 0 if test rows did

    @property
    def test_accuracy(self) -> float:
        return self.test.matrix.accuracy

    @property
    def figures(self) -> dict[str, Any]:
        return {
            "test_accuracy": self.test_accuracy,
            "interval_low": self.test.interval[0],
            "interval_high": self.test.interval[1],
            "dev_accuracy": self.chosen.dev_accuracy,
            **({"micro_f1": self.test.matrix.micro_f1} if self.multi_label else {}),
            "macro_f1": self.test.matrix.macro_f1,
            "majority_baseline": self.test.matrix.majority_baseline,
            "calibration_error": self.test.calibration_error,
            "fine_tuned": self.chosen.fine_tuned,
            **{x: getattr(self, x) for x in ("unknown_rate", "examples", "train_rows", "dev_rows")},
            "test_rows": self.test.matrix.total,
            "folds": self.folds,
        }

    def to_json(self) -> dict[str, Any]:
        return self.figures | {
            "interval": list(self.test.interval),
            "multi_label": self.multi_label,
            "labels": self.labels,
            "settings": asdict(self.settings),
            "fine_tune_reason": self.fine_tune_reason,
            "sweep": [trial._asdict() | {"chosen": trial is self.chosen} for trial in self.sweep],
        }

    def __repr__(self) -> str:
        return f"<ClassifierReport: {self.chosen.variant}. {self.test.matrix.summary}>"
