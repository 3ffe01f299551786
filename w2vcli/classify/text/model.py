"""A trained text classifier. Linear or deep, frozen or fine-tuned, it has this one form."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, unit_rows
from w2vcli.classify.network import Layer, class_scores, softmax
from w2vcli.classify.terms import Terms
from w2vcli.vectors.bags import Words
from w2vcli.vectors.embedding import BATCH_TEXTS, Coverage, Lookup
from w2vcli.vectors.vectors import Vectors


@dataclass(frozen=True)
class Tuning:
    """What fine-tuning learned: a row for each term of the training texts."""

    terms: Terms
    table: Floats
    power: float  # a text's rows are summed and divided by their number to this power


@dataclass(frozen=True)
class Head:
    """Scores a text's classes as layers([mean of the word vectors; pooled rows of the terms])."""

    unit_length: bool  # whether the mean is scaled to length 1
    layers: list[Layer]
    tuning: Tuning | None = None


@dataclass(frozen=True)
class Predictions:
    classes: list[str]
    probabilities: Floats  # texts × classes
    blank: NDArray[np.bool_]  # texts with nothing to go by, which get the training shares
    coverage: Coverage

    @cached_property
    def labels(self) -> list[str]:
        return [self.classes[at] for at in self.probabilities.argmax(axis=1).tolist()]

    @cached_property
    def confidences(self) -> list[float]:
        return list(self.probabilities.max(axis=1).tolist())

    def to_json(self) -> list[dict[str, Any]]:
        shares = (dict(zip(self.classes, row, strict=True)) for row in self.probabilities.tolist())
        return [
            {"label": label, "probability": every[label], "probabilities": every}
            for label, every in zip(self.labels, shares, strict=True)
        ]


@dataclass(frozen=True)
class Classifier:
    """The softmax of the mean of its heads' scores."""

    vectors: Vectors
    labels: list[str]
    shares: Floats  # of each label in the training rows
    centre: Floats  # is taken from each word's vector
    heads: list[Head]

    def predict(self, texts: Sequence[str]) -> Predictions:
        starts = range(0, max(len(texts), 1), BATCH_TEXTS)
        parts = [self._predict(texts[at : at + BATCH_TEXTS]) for at in starts]
        return Predictions(
            self.labels,
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.blank for part in parts]),
            sum((part.coverage for part in parts), Coverage()),
        )

    def _predict(self, texts: Sequence[str]) -> Predictions:
        words = Words.of(map(self.vectors.tokenize, texts))
        lookup = Lookup.of(words, self.vectors)
        means, blank = lookup.means(self.centre), lookup.bags.sizes == 0
        scores = []
        for head in self.heads:
            inputs = unit_rows(means) if head.unit_length else means
            if tuning := head.tuning:
                bags = tuning.terms.bags(texts, words)
                inputs = np.hstack([inputs, bags.pooled(tuning.table, tuning.power)])
                blank &= bags.sizes == 0
            scores.append(class_scores(head.layers, inputs))
        probabilities = softmax(np.mean(scores, axis=0))
        probabilities[blank] = self.shares
        return Predictions(self.labels, probabilities, blank, lookup.coverage)
