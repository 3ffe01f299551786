"""The few highest of very many scores, for many queries at once."""

import math
from collections.abc import Iterator

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.report import progress

_BLOCK_SCORES = 1 << 21  # they stay in cache
_LEAST_BLOCK_ROWS = 64  # with fewer, a product spends its time reading the candidates


def best_in_rows(scores: Floats, n: int) -> tuple[Longs, Floats]:
    """The columns (Q, n) and values of the highest of `scores` (Q, V), the best first.

    Ties go to the earlier column. Of the maxima of groups of columns, the nth best is a floor that
    few scores reach, so only those few are sorted.
    """
    height, width = scores.shape
    groups = min(width, max(4 * math.isqrt(width), 8 * n))
    maxima = scores[:, : width - width % groups].reshape(height, -1, groups).max(axis=1)
    floors = np.partition(maxima, -n)[:, -n, None]
    rows, columns = np.divmod(np.flatnonzero(scores >= floors), width)
    reached = scores[rows, columns]
    order = np.lexsort((-reached, rows))
    best = order[rows.searchsorted(np.arange(height))[:, None] + np.arange(n)]
    return columns[best], reached[best]


def nearest_others(
    queries: Floats, candidates: Floats, own: Longs, n: int
) -> Iterator[tuple[Longs, Floats]]:
    """`best_in_rows` of queries (Q, D) @ candidates (V, D).T, for a block of queries at a time.

    Query q is never answered with the candidate `own[q]`.
    """
    step = max(_LEAST_BLOCK_ROWS, _BLOCK_SCORES // len(candidates))
    scratch = np.empty((min(step, len(queries)), len(candidates)), np.float32)
    with progress("Ranking", len(queries), "queries") as advance:
        for start in range(0, len(queries), step):
            block = queries[start : start + step]
            scores = np.matmul(block, candidates.T, out=scratch[: len(block)])
            scores[np.arange(len(block)), own[start : start + step]] = -np.inf
            yield best_in_rows(scores, min(n, len(candidates) - 1))
            advance(len(block))
