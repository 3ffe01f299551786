"""The confusion matrix, and the figures that follow from it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Longs
from w2vcli.classify.data.labels import in_order
from w2vcli.classify.data.splitting import MOST_CLASSES
from w2vcli.errors import W2vError

CONFUSED_PAIRS = 20


@dataclass(frozen=True)
class ClassScores:
    precision: float
    recall: float
    f1: float
    support: int

    @classmethod
    def of(cls, right: int, predicted: int, true: int) -> Self:
        return cls(
            right / max(predicted, 1), right / max(true, 1), 2 * right / (predicted + true), true
        )


@dataclass(frozen=True)
class Mistake:
    truth: str
    prediction: str
    probability: float
    text: str


@dataclass(frozen=True)
class Confusion:
    truth: str
    prediction: str
    rows: int
    share: float  # of the true class's rows


@dataclass(frozen=True, repr=False, eq=False)
class ConfusionMatrix:
    """Rows are the truth and columns the prediction. 0 / 0 is 0, as in sklearn."""

    labels: list[str]
    counts: Longs
    mistakes: Sequence[Mistake] = ()  # the most confident first
    normalize: bool = False  # whether `matrix` holds shares of each row

    @classmethod
    def of(cls, truth: Sequence[str], predicted: Sequence[str]) -> Self:
        labels = in_order([*truth, *predicted])
        if len(labels) > MOST_CLASSES:
            raise W2vError(
                f"There are {len(labels)} different labels, and the limit is {MOST_CLASSES}. "
                "Check that the right columns are read as labels."
            )
        index = {label: at for at, label in enumerate(labels)}
        counts = np.zeros((len(labels), len(labels)), np.int64)
        np.add.at(counts, ([index[x] for x in truth], [index[x] for x in predicted]), 1)
        return cls(labels, counts)

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def accuracy(self) -> float:
        return int(self.counts.trace()) / self.total

    @property
    def majority_baseline(self) -> float:
        """The accuracy of the best constant answer."""
        return int(self.counts.sum(axis=1).max()) / self.total

    @property
    def row_shares(self) -> NDArray[np.float64]:
        return np.asarray(self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1))

    @property
    def per_class(self) -> dict[str, ClassScores]:
        sums = self.counts.diagonal(), self.counts.sum(axis=0), self.counts.sum(axis=1)
        return dict(zip(self.labels, map(ClassScores.of, *np.array(sums).tolist()), strict=True))

    @property
    def most_confused(self) -> list[Confusion]:
        """The fullest cells off the diagonal. Among equals, that of the smaller class is first."""
        sizes = self.counts.sum(axis=1).tolist()
        cells = [
            Confusion(self.labels[t], self.labels[p], n := int(self.counts[t, p]), n / sizes[t])
            for t, p in np.argwhere(self.counts).tolist()
            if t != p
        ]
        return sorted(cells, key=lambda cell: (-cell.rows, -cell.share))[:CONFUSED_PAIRS]

    @property
    def macro_f1(self) -> float:
        return sum(scores.f1 for scores in self.per_class.values()) / len(self.labels)

    @property
    def summary(self) -> str:
        return (
            f"Accuracy {self.accuracy:.1%} on {self.total} rows; "
            f"macro F1 {self.macro_f1:.1%}; majority baseline {self.majority_baseline:.1%}"
        )

    @property
    def matrix(self) -> list[list[float]]:
        return list((self.row_shares if self.normalize else self.counts).tolist())

    def to_json(self) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "matrix": self.matrix,
            "accuracy": self.accuracy,
            "macro_f1": self.macro_f1,
            "majority_baseline": self.majority_baseline,
            "total": self.total,
            "per_class": {label: asdict(scores) for label, scores in self.per_class.items()},
            "most_confused": [asdict(pair) for pair in self.most_confused],
            "mistakes": [asdict(mistake) for mistake in self.mistakes],
        }

    def __repr__(self) -> str:
        return f"<ConfusionMatrix of {len(self.labels):,} labels. {self.summary}>"
