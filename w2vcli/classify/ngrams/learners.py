"""The two linear models that are trained apart and then blended: over features, and over vectors.

Each gives hidden = (Σ rows of the text) / √(its distinct words), and takes AdaGrad steps.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from w2v_kernels.classify.features import KIND_BITS
from w2v_kernels.classify.sparse import (
    add_rows,
    class_divergences,
    number_distinct,
    sum_rows,
    update_rows,
    zero_table,
)
from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.arrays import Floats
from w2vcli.classify.ngrams.features import Features, Texts, pooled
from w2vcli.classify.ngrams.output import Output
from w2vcli.classify.ngrams.pretrained import Pretrained
from w2vcli.classify.text.calibration import indicators
from w2vcli.vectors.bags import Bags

Backward = Callable[[Floats, float], None]  # takes the gradient of `hidden`, and a rate

# By kind: words, character n-grams, runs and pairs.
KIND_RATES = np.array([0.5, 0.16, 0.5, 0.15], np.float32)
KIND_RATES_WITH_CODES = np.array([2, 0.1, 0.5, 0.16], np.float32)
SMOOTHING = 2.0  # of a feature's class counts, in rows
LEAST_SQUARES, SQUARES_PER_COLUMN = 0.3, 0.04  # where AdaGrad's sums start


class Learner(Protocol):
    weights: Floats
    margin: float  # see `Output.gradient`

    def forward(self, texts: Texts) -> tuple[Floats, Backward]:
        """`hidden` (texts, width), and the step that goes with it."""


class FeatureLearner:
    """A row for each feature. A word's own row and its n-grams' are summed once for each batch."""

    margin = 2.0  # keeps it learning from texts that it can already tell by heart

    def __init__(self, features: Features, output: Output) -> None:
        self._features, self._width = features, output.width
        self.weights = zero_table(len(features.buckets) + 1, output.width)
        kinds, squares = features.buckets >> KIND_BITS, LEAST_SQUARES
        if output.codes is None:
            squares = max(squares, SQUARES_PER_COLUMN * output.width)
            rates = KIND_RATES[kinds] * self._relevance(output.priors)
        else:  # there is no room to count each feature's classes, so idf stands in for that
            rarity = np.maximum(len(features.rows) / features.counts, 2)
            rates = KIND_RATES_WITH_CODES[kinds] * np.log(rarity)
        self._state = np.full((len(self.weights), 2), squares, np.float32)
        self._state[1:, 0] = rates * squares**0.5
        self._places = np.zeros(len(features.of_words), np.int32)

    def _relevance(self, priors: Floats) -> Floats:
        """A factor on each feature's rate: larger if its classes differ from the priors.

        As in Wang and Manning (2012), naive Bayes says which features to regularise less.
        """
        features, counts = self._features, self.weights
        by_word = zero_matrix(len(features.of_words), self._width)
        for texts in features.windows():
            truth = indicators(texts.labels, by_word.shape[1])
            _spread(truth, texts.words, by_word)
            _spread(truth, texts.ngrams, counts)
        _spread(by_word, features.of_words, counts)
        divergences = np.empty(len(counts), np.float32)
        class_divergences(counts, priors / priors.sum(), SMOOTHING, divergences)
        counts[:] = 0
        relevance = np.sqrt(divergences[1:]) + 0.02
        return np.asarray(
            relevance / np.average(relevance, weights=np.sqrt(features.counts, dtype=np.float32))
        )

    def forward(self, texts: Texts) -> tuple[Floats, Backward]:
        words, ngrams = Bags(texts.words.starts, np.empty_like(texts.words.rows)), texts.ngrams
        distinct, of_words = np.empty(len(words.rows) + 1, np.int64), self._features.of_words
        distinct = distinct[: number_distinct(texts.words.rows, self._places, distinct, words.rows)]
        by_word = zero_matrix(len(distinct), self._width)
        sum_rows(self.weights, of_words.starts, of_words.rows, distinct, by_word)
        sums = pooled(self.weights, ngrams, pooled(by_word, words))

        def backward(gradient: Floats, rate: float) -> None:
            sums[:], by_word[:] = 0, 0  # their memory now takes their gradients
            sums[:, : self._width] = gradient * texts.scales
            _spread(sums, words, by_word)
            table, state, every = self.weights, self._state, np.arange(len(sums))
            update_rows(table, of_words.starts, of_words.rows, distinct, by_word, state, rate)
            update_rows(table, ngrams.starts, ngrams.rows, every, sums, state, rate)

        return sums[:, : self._width] * texts.scales, backward


def _spread(values: Floats, bags: Bags, table: Floats) -> None:
    """Add each bag's value to each of its rows."""
    add_rows(table, bags.starts, bags.rows, np.arange(len(bags)), values)


class VectorLearner:
    """A word's row is its fixed vector times `weights`."""

    margin = 0.0

    def __init__(self, vectors: Pretrained, sample: Texts, output: Output) -> None:
        self._vectors, self._squares = vectors, LEAST_SQUARES
        self.weights = np.zeros((vectors.table.shape[1], output.width), np.float32)
        # Steps are those of inputs with a mean square length of 1.
        self._scale = float(np.square(self._inputs(sample)).sum(axis=1).mean() or 1) ** -0.5

    def _inputs(self, texts: Texts) -> Floats:
        table, words = self._vectors.table, texts.words
        sums = pooled(table, Bags(words.starts, self._vectors.row_of[words.rows]))
        return sums[:, : table.shape[1]] * texts.scales

    def forward(self, texts: Texts) -> tuple[Floats, Backward]:
        inputs = self._inputs(texts)

        def backward(gradient: Floats, rate: float) -> None:
            change = inputs.T @ (gradient * self._scale)
            self._squares += float(np.square(change).mean())
            self.weights -= rate * self._scale * (LEAST_SQUARES / self._squares) ** 0.5 * change

        return inputs @ self.weights, backward
