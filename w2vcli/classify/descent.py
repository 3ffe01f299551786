"""Minibatch training of dense layers over bags of table rows. Taggers and classifiers share it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from w2v_kernels.classify.adam import adam_step
from w2v_kernels.classify.bags import sum_bags, update_bags
from w2vcli.arrays import Floats, Longs
from w2vcli.classify.config import DescentConfig
from w2vcli.classify.network import Layer, backpropagate, class_scores
from w2vcli.errors import W2vError
from w2vcli.report import progress
from w2vcli.vectors.bags import Bags

_FIRST_HISTORY = 1e-3  # AdaGrad's starting sum, which keeps a row's first step in bounds
_SCORED_AT_ONCE = 4096


@dataclass(frozen=True)
class Channel:
    """One part of the network's input: for each example, some bags of a table side by side."""

    table: Floats
    bags: Bags
    slots: Longs  # examples × the bags that each takes
    power: float = 1.0
    dropout: float = 0.0
    rate: float = 0.0  # at 0 the table stays as it is

    @property
    def width(self) -> int:
        return int(self.slots.shape[1] * self.table.shape[1])

    def inputs(self, table: Floats, entries: Floats, batch: Longs) -> Floats:
        chosen = self.slots[batch].ravel()
        sums = np.zeros((len(chosen), table.shape[1]), np.float32)
        sum_bags(table, self.bags.starts, self.bags.rows, entries, chosen, sums)
        return sums.reshape(len(batch), self.width)

    def learn(self, entries: Floats, batch: Longs, slope: Floats, history: Floats) -> None:
        chosen, bags = self.slots[batch].ravel(), self.bags
        slopes = np.ascontiguousarray(slope).reshape(len(chosen), -1)
        update_bags(self.table, bags.starts, bags.rows, entries, chosen, slopes, history, self.rate)


@dataclass(frozen=True)
class Weights:
    tables: list[Floats]  # one for each channel
    layers: list[Layer]


class Descent:
    """Adam on the layers, and AdaGrad on just those table rows that a batch uses."""

    def __init__(
        self,
        channels: Sequence[Channel],
        targets: Longs,
        classes: int,
        config: DescentConfig,
        rng: np.random.Generator,
    ) -> None:
        self._channels, self._targets, self._config, self._rng = channels, targets, config, rng
        self._bounds = np.cumsum([0, *(channel.width for channel in channels)]).tolist()
        self._sizes = [self._bounds[-1], *[config.hidden] * config.layers, classes]
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(self._sizes))
        self._values, self._gradient, self._mean, self._square = np.zeros((4, count), np.float32)
        self._layers, self._gradients = self._split(self._values), self._split(self._gradient)
        for layer in self._layers:
            layer.weights[:] = rng.normal(0, len(layer.weights) ** -0.5, layer.weights.shape)
        self._histories = [np.full(len(c.table), _FIRST_HISTORY, np.float32) for c in channels]
        self._steps = 0

    def train(
        self, draw: Callable[[], Longs], cost: Callable[[Weights], float], title: str
    ) -> Weights:
        """Train on the examples that `draw` gives for each round, until `cost` stops falling.

        What is judged and returned is a running mean of the weights over the rounds, which is
        steadier than the weights themselves and scores better.
        """
        config, costs = self._config, list[float]()
        best = mean = Weights([channel.table for channel in self._channels], self._layers)
        # The products are too small to share among threads, and results stay the same.
        with threadpool_limits(1), progress(title, None, "examples") as advance:
            for done in range(config.most_rounds):
                self._run_round(draw(), advance)
                mean = self._blend(mean, max(1 / (done + 1), config.newest_share))
                costs.append(cost(mean))
                if np.argmin(costs) == done:
                    best = mean
                elif done - np.argmin(costs) >= config.patience:
                    break
        return best

    def scores(self, weights: Weights, examples: Longs) -> Floats:
        """What goes into the softmax, with no dropout."""
        entries = [channel.bags.weights(channel.power) for channel in self._channels]
        batches = np.array_split(examples, len(examples) // _SCORED_AT_ONCE + 1)
        inputs = (self._inputs(weights.tables, entries, batch) for batch in batches)
        return np.concatenate([class_scores(weights.layers, batch) for batch in inputs])

    def _run_round(self, examples: Longs, advance: Callable[[float], None]) -> None:
        rng, tables = self._rng, [channel.table for channel in self._channels]
        entries = [c.bags.weights_after_dropout(c.power, c.dropout, rng) for c in self._channels]
        order, size = rng.permutation(examples), self._config.batch_for(len(examples))
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            inputs = self._inputs(tables, entries, batch)
            slope = backpropagate(self._layers, inputs, self._targets[batch], self._gradients)
            self._update(entries, batch, slope)
            advance(len(batch))
        if not np.isfinite(self._values).all():
            raise W2vError("Training diverged. Check the vectors for huge values.")

    def _inputs(self, tables: list[Floats], entries: list[Floats], batch: Longs) -> Floats:
        parts = zip(self._channels, tables, entries, strict=True)
        return np.hstack([channel.inputs(table, own, batch) for channel, table, own in parts])

    def _update(self, entries: list[Floats], batch: Longs, slope: Floats) -> None:
        for at, channel in enumerate(self._channels):
            if channel.rate:
                own = slope[:, self._bounds[at] : self._bounds[at + 1]]
                channel.learn(entries[at], batch, own, self._histories[at])
        self._steps += 1
        moments = self._mean, self._square
        adam_step(self._values, self._gradient, *moments, self._steps, self._config.rate)

    def _blend(self, mean: Weights, share: float) -> Weights:
        def towards(old: Floats, new: Floats) -> Floats:
            return old + np.float32(share) * (new - old)

        tables = zip(mean.tables, self._channels, strict=True)
        return Weights(
            [towards(old, channel.table) if channel.rate else old for old, channel in tables],
            [Layer(*map(towards, *pair)) for pair in zip(mean.layers, self._layers, strict=True)],
        )

    def _split(self, values: Floats) -> list[Layer]:
        """The layers as views of one array, so that one call of Adam updates them all."""
        layers = []
        for inputs, outputs in pairwise(self._sizes):
            block, values = np.split(values, [(inputs + 1) * outputs])
            layers.append(Layer(block[outputs:].reshape(inputs, outputs), block[:outputs]))
        return layers
