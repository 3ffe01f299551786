"""Minibatch training that finds its own amount of regularisation in one run.

The rate starts low and grows with each epoch, so that the run passes from strongly regularised
weights to freely fitted ones. An epoch joins the running mean of the weights only if that lowers
the dev loss, and training stops when epochs no longer do.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.classify.ngrams.features import Features, Texts
from w2vcli.classify.ngrams.learners import Learner
from w2vcli.classify.ngrams.output import Output
from w2vcli.classify.text.calibration import Blend
from w2vcli.errors import W2vError
from w2vcli.report import progress
from w2vcli.threads import map_ahead

DROPOUT = 0.2
FIRST_RATE, RATE_GROWTH, HIGHEST_RATE = 0.36, 1.4, 6.0
# More rows need less regularising. From these on, the first rate rises with their square root.
MANY_ROWS, HIGHEST_FIRST_RATE = 25_000, 1.5
NEWEST_SHARE = 0.5  # of the running mean
MOST_EPOCHS, LEAST_STEPS = 20, 100  # steps in an epoch
LEAST_GAIN = 0.12  # the share of the dev loss that an epoch must save for each million rows
NO_LOSS = 1e-3  # dev rows that are all right with this certainty have no more to tell
FEW_DEV_ROWS = 2000  # with fewer, one epoch without a gain may be chance


@dataclass(frozen=True)
class Outcome:
    weights: Floats  # the running mean
    hidden: Floats  # of the dev rows, under those weights
    blends: list[Blend]  # what each epoch would have made of the mean
    joined: list[bool]  # whether it did

    @property
    def best(self) -> Blend:
        return min(self.blends, key=lambda blend: blend.loss)


@dataclass(frozen=True)
class Descent:
    learner: Learner
    features: Features
    output: Output
    seed: int
    one_window: bool = False  # is enough to teach a learner of few weights

    def run(self, dev: Texts, judge: Callable[[Floats], Blend]) -> Outcome:
        """`judge` takes the dev rows' hidden values."""
        mean = np.zeros(self.learner.weights.shape, np.float32)
        hidden = np.zeros((len(dev.labels), self.output.width), np.float32)
        blends, joined = list[Blend](), list[bool]()
        lowest, patience = np.inf, 1 + (len(dev.labels) < FEW_DEV_ROWS)
        with closing(self._epochs(MOST_EPOCHS)) as epochs:
            for _ in epochs:
                share = NEWEST_SHARE if joined else 1
                # Scores are linear in the weights, so the new mean is judged before it is made.
                candidate = hidden + share * (self.learner.forward(dev)[0] - hidden)
                if not np.isfinite(candidate).all():
                    raise W2vError("Training diverged. Check the vectors for huge values.")
                blends.append(judge(candidate))
                gain = lowest - blends[-1].loss
                joined.append(gain > 0)
                if gain > 0:
                    self._move(mean, share)
                    hidden, lowest = candidate, blends[-1].loss
                too_slow = 0 < gain < LEAST_GAIN * self._rows / 1e6 * lowest
                if too_slow or lowest < NO_LOSS or not any(joined[-patience:]):
                    break
        return Outcome(mean, hidden, blends, joined)

    def repeat(self, earlier: Outcome) -> Floats:
        """The mean of the weights after the same epochs as in a run on other rows."""
        mean = np.zeros(self.learner.weights.shape, np.float32)
        for epoch in self._epochs(int(np.flatnonzero(earlier.joined)[-1]) + 1):
            if earlier.joined[epoch]:
                self._move(mean, NEWEST_SHARE if epoch else 1)
        return mean

    def _move(self, mean: Floats, share: float) -> None:
        """mean += share · (weights − mean), without a third table."""
        mean *= (1 - share) / share
        mean += self.learner.weights
        mean *= share

    @property
    def _rows(self) -> int:
        return len(self.features.groups[0] if self.one_window else self.features.rows)

    def _epochs(self, count: int) -> Generator[int, None, None]:
        """Train, and after each epoch give its number."""
        rng, rows = np.random.default_rng(self.seed), self._rows
        size = min(max(rows // LEAST_STEPS, 1), self.output.largest_batch)
        first_rate = min(FIRST_RATE * max(rows / MANY_ROWS, 1) ** 0.5, HIGHEST_FIRST_RATE)
        each = 1 if self.one_window else len(self.features.groups)
        with closing(map_ahead(self._shuffled, self._groups(count, rng.spawn(1)[0]))) as windows:
            for epoch in range(count):
                rate = min(first_rate * RATE_GROWTH**epoch, HIGHEST_RATE)
                with progress(f"Epoch {epoch + 1}", rows, "rows") as advance:
                    for texts in islice(windows, each):
                        for start in range(0, len(texts.labels), size):
                            batch = texts.part(start, start + size)
                            hidden, backward = self.learner.forward(batch)
                            gradient = self.output.gradient(
                                hidden, batch.labels, self.learner.margin, rng
                            )
                            backward(gradient, rate)
                            advance(len(hidden))
                yield epoch

    def _groups(
        self, epochs: int, rng: np.random.Generator
    ) -> Iterator[tuple[Longs, np.random.Generator]]:
        """Each window's rows, with random numbers of its own, as another thread reads it."""
        features = self.features
        for _ in range(epochs):
            groups = (
                features.groups[:1] if self.one_window else features.store.deal(features.rows, rng)
            )
            yield from zip(groups, rng.spawn(len(groups)), strict=True)

    def _shuffled(self, group: tuple[Longs, np.random.Generator]) -> Texts:
        rows, rng = group
        return self.features.window(rows).shuffled(DROPOUT, rng)
