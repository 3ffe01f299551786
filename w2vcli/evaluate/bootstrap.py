"""Scores of several models on the same items, with paired bootstrap intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2vcli.report import progress

RESAMPLES = 1000
CONFIDENCE = 0.95

Results = NDArray[Any]  # an entry or a row for each item
Metric = Callable[[Results], float | None]
Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    score: float
    interval: Interval
    difference: float  # from the first model
    difference_interval: Interval

    @property
    def differs(self) -> bool:
        return not self.difference_interval[0] <= 0 <= self.difference_interval[1]


def estimate(metric: Metric, results: Sequence[Results], seed: int) -> list[Estimate] | None:
    """An estimate for each model's results; None if one of them has no score."""

    def scores_on(items: NDArray[Any]) -> NDArray[np.float64]:
        """NaN where a sample has no score, as when all its pairs have one rating."""
        return np.array([metric(result.take(items, axis=0)) for result in results], np.float64)

    size = len(results[0])
    if not size or np.isnan(scores := scores_on(np.arange(size))).any():
        return None
    # Every model gets the same resamples, so that sampling noise cancels in a difference.
    rng, draws = np.random.default_rng(seed), np.empty((RESAMPLES, len(results)))
    with progress("Resampling", RESAMPLES, "samples") as advance:
        for draw in draws:
            draw[:] = scores_on(rng.choice(size, size))
            advance(1)
    own = scores.tolist(), _intervals(draws)
    differences = (scores - scores[0]).tolist(), _intervals(draws - draws[:, :1])
    return [Estimate(*fields) for fields in zip(*own, *differences, strict=True)]


def _intervals(draws: NDArray[np.float64]) -> list[Interval]:
    tail = (1 - CONFIDENCE) / 2
    return [(low, high) for low, high in np.nanquantile(draws, [tail, 1 - tail], axis=0).T.tolist()]
