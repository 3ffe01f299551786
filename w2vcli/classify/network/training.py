"""Minibatch training of dense layers over embedding bags, with early stopping."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from w2v_kernels.classify.network import adam_step
from w2v_kernels.classify.sparse import table_of, update_rows
from w2vcli.arrays import Floats, Longs
from w2vcli.classify.network.layers import Layer, backpropagate, class_scores
from w2vcli.classify.ngrams.features import padded, pooled
from w2vcli.errors import W2vError
from w2vcli.report import progress
from w2vcli.threads import one_blas_thread
from w2vcli.vectors.embedding import Bags

MAX_BATCH, MIN_BATCH, MIN_STEPS = 128, 4, 64  # with few examples, batches shrink to keep the steps
MAX_EPOCHS = 40
PATIENCE = 3  # epochs without a lower dev cost, at three decimals, before training stops
AVERAGING_RATE = 0.25  # the weight of the newest epoch in the moving average
ADAGRAD_START = 1, 1e-3  # a row's factor, and the sum of squares that bounds its first step
SCORING_BATCH = 4096


@dataclass(frozen=True)
class EmbeddingBag:
    """One part of the network's input: for each example, some pooled bags side by side."""

    table: Floats
    bags: Bags
    slots: Longs  # (examples, bags of an example)
    power: float = 1.0  # a bag's sum is divided by its size to this power
    dropout: float = 0.0
    learning_rate: float = 0.0  # 0 freezes the table
    whole: Bags | None = None  # the bags before dropout, if it has been applied

    def with_table(self, values: Floats) -> Self:
        """With a copy of these values that the kernels can use."""
        return replace(self, table=table_of(values))

    def after_dropout(self, rng: np.random.Generator) -> Self:
        """A bag that would lose all its rows keeps all."""
        dropped = rng.random(len(self.bags.rows), np.float32) < self.dropout
        dropped &= np.repeat(self.bags.without(dropped).sizes > 0, self.bags.sizes)
        return replace(self, bags=self.bags.without(dropped), whole=self.bags)

    @cached_property
    def _scales(self) -> Floats:
        """Of each bag's sum. They make up for the rows that dropout took."""
        whole, left = (np.maximum(bags.sizes, 1) for bags in (self.whole or self.bags, self.bags))
        return np.asarray(whole ** (1.0 - self.power) / left, np.float32)[:, None]

    def forward(self, batch: Longs) -> Floats:
        chosen = self.slots[batch].ravel()
        sums = pooled(self.table, self.bags, chosen=chosen)[:, : self.table.shape[1]]
        return (sums * self._scales[chosen]).reshape(len(batch), -1)

    def update(self, batch: Longs, gradient: Floats, state: Floats) -> None:
        """`state` is that of `update_rows`."""
        chosen, bags = self.slots[batch].ravel(), self.bags
        scaled = padded(gradient.reshape(len(chosen), -1) * self._scales[chosen])
        update_rows(self.table, state, bags.starts, bags.rows, chosen, scaled, self.learning_rate)


class Weights(NamedTuple):
    tables: list[Floats]  # one for each embedding bag
    layers: list[Layer]


class NetworkTrainer:
    """Adam on the layers, and AdaGrad on just those table rows that a batch uses."""

    def __init__(
        self,
        embeddings: Sequence[EmbeddingBag],
        targets: Longs,
        sizes: Sequence[int],  # of each hidden layer, and then the number of classes
        learning_rate: float,
        rng: np.random.Generator,
    ) -> None:
        self._embeddings = [embedding.with_table(embedding.table) for embedding in embeddings]
        self._targets, self._rng, self._learning_rate, self._steps = targets, rng, learning_rate, 0
        self._bounds = np.cumsum([0, *(e.slots.shape[1] * e.table.shape[1] for e in embeddings)])
        ends = zip(embeddings, self._bounds[1:], strict=True)
        self._learned = max((end for e, end in ends if e.learning_rate), default=0)
        self._sizes = [self._bounds[-1], *sizes]
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(self._sizes))
        self._values, self._gradient, *self._moments = np.zeros((4, count), np.float32)
        self._layers, self._gradients = self._split(self._values), self._split(self._gradient)
        for layer in self._layers:
            layer.weights[:] = rng.normal(0, len(layer.weights) ** -0.5, layer.weights.shape)
        self._states = [np.full((len(e.table), 2), ADAGRAD_START, np.float32) for e in embeddings]

    def train(
        self, sample: Callable[[], Longs], cost: Callable[[Weights], float], title: str
    ) -> Weights:
        """Train on the examples that `sample` gives for each epoch, until `cost` stops falling.

        A moving average of the weights is scored and returned, as it is less noisy than they are.
        """
        costs: list[float] = []
        current = average = [self._values, *(e.table for e in self._embeddings)]
        # The products are too small to share among threads, and one thread is reproducible.
        with one_blas_thread(), progress(title, None, "examples") as advance:
            for epoch in range(MAX_EPOCHS):
                self._run_epoch(sample(), advance)
                rate = np.float32(max(1 / (epoch + 1), AVERAGING_RATE))
                average = [a + rate * (now - a) for a, now in zip(average, current, strict=True)]
                costs.append(cost(weights := Weights(average[1:], self._split(average[0]))))
                if np.argmin(costs) == epoch:
                    best = weights
                if epoch - np.argmin(np.round(costs, 3)) >= PATIENCE:
                    break
        return best

    def scores(self, weights: Weights, examples: Longs) -> Floats:
        """The logits, without dropout."""
        embeddings = list(map(EmbeddingBag.with_table, self._embeddings, weights.tables))
        batches = np.array_split(examples, len(examples) // SCORING_BATCH + 1)
        inputs = (np.hstack([e.forward(batch) for e in embeddings]) for batch in batches)
        return np.concatenate([class_scores(weights.layers, batch) for batch in inputs])

    def _run_epoch(self, examples: Longs, advance: Callable[[float], None]) -> None:
        embeddings = [embedding.after_dropout(self._rng) for embedding in self._embeddings]
        order = self._rng.permutation(examples)
        size = max(MIN_BATCH, min(MAX_BATCH, len(examples) // MIN_STEPS))
        for batch in np.split(order, range(size, len(order), size)):
            self._step(embeddings, batch)
            advance(len(batch))
        if not np.isfinite(self._values).all():
            raise W2vError("Training diverged. Check the vectors for huge values.")

    def _step(self, embeddings: list[EmbeddingBag], batch: Longs) -> None:
        inputs, targets = np.hstack([e.forward(batch) for e in embeddings]), self._targets[batch]
        gradient = backpropagate(self._layers, inputs, targets, self._gradients, self._learned)
        for at, (start, stop) in enumerate(pairwise(self._bounds)):
            if embeddings[at].learning_rate:
                embeddings[at].update(batch, gradient[:, start:stop], self._states[at])
        self._steps += 1
        mean, square = self._moments
        adam_step(self._values, self._gradient, mean, square, self._steps, self._learning_rate)

    def _split(self, values: Floats) -> list[Layer]:
        """The layers as views of one array, so that one call of Adam updates them all."""
        layers = []
        for inputs, outputs in pairwise(self._sizes):
            block, values = np.split(values, [(inputs + 1) * outputs])
            layers.append(Layer(block[outputs:].reshape(inputs, outputs), block[:outputs]))
        return layers
