"""A classifier's answers: for one text, for a batch, and for a stream of batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats
from w2vcli.vectors.embedding import Coverage


@dataclass(frozen=True, repr=False)
class Prediction:
    """A text's likeliest labels, the best first."""

    labels: list[str]
    probabilities: list[float]

    @property
    def label(self) -> str:
        return self.labels[0]

    @property
    def probability(self) -> float:
        return self.probabilities[0]

    def __repr__(self) -> str:
        pairs = zip(self.labels, self.probabilities, strict=True)
        return f"<Prediction: {', '.join(f'{label!r} {p:.3f}' for label, p in pairs)}>"


@dataclass(frozen=True, repr=False, eq=False)
class Predictions(Sequence[Prediction]):
    """A `Prediction` of `k` labels for each text, and every class's probability as an array."""

    texts: list[str]
    classes: list[str]
    probabilities: Floats  # (texts, classes)
    blank: NDArray[np.bool_]  # texts with no known word or term, which get the class priors
    coverage: Coverage
    k: int

    @cached_property
    def labels(self) -> list[str]:
        """The likeliest label of each text."""
        return [self.classes[at] for at in self.probabilities.argmax(axis=1).tolist()]

    @cached_property
    def confidences(self) -> list[float]:
        """The probability of each of `labels`."""
        return list(self.probabilities.max(axis=1).tolist())

    @cached_property
    def _rows(self) -> list[Prediction]:
        top = np.argsort(-self.probabilities, axis=1, kind="stable")[:, : self.k]
        labels = np.array(self.classes, object)[top].tolist()
        return list(
            map(Prediction, labels, np.take_along_axis(self.probabilities, top, 1).tolist())
        )

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    def to_json(self) -> list[dict[str, Any]]:
        rows = (dict(zip(self.classes, row, strict=True)) for row in self.probabilities.tolist())
        items: list[dict[str, Any]] = [
            {"label": label, "probability": row[label], "probabilities": row}
            for label, row in zip(self.labels, rows, strict=True)
        ]
        if self.k == 1:
            return items
        return [item | {"labels": top.labels} for item, top in zip(items, self, strict=True)]

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self[:5]))}{f', … {len(self):,} in all' * (len(self) > 5)}]"


@dataclass(frozen=True, repr=False)
class PredictionStream:
    """Iterate once, for a `Prediction` of each text, or over `batches`, which is faster."""

    batches: Iterator[Predictions]

    def __iter__(self) -> Iterator[Prediction]:
        return (prediction for batch in self.batches for prediction in batch)

    def to_json(self) -> Iterator[dict[str, Any]]:
        return (item for batch in self.batches for item in batch.to_json())

    def __repr__(self) -> str:
        return "<PredictionStream: iterate for a Prediction of each text>"
