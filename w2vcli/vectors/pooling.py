"""The rules by which a text gets a vector from its words. A model may store its own.

A text's vector is Σ summands / Σ weights, over its words. A rule's `weigh` turns words' vectors
(N, D) into their summands, in place, and returns their weights (N,). It is given their `rows` in
the vocabulary, or its size for a composed word.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, Ids, Longs, row_blocks, unit_rows
from w2vcli.errors import W2vError
from w2vcli.machine import usable_cores
from w2vcli.threads import map_threads, one_blas_thread

FITTED_WORDS = 20_000  # the commonest
MAX_WHITENED_DIM = 8192  # the covariance grows with its square
_FEW_BAGS, _FEW_VALUES = 200, 1 << 22  # NumPy adds these up before a kernel could be loaded


def in_blocks(work: Callable[[slice], object], size: int, step: int) -> None:
    """Call `work` with each slice of `step` among `size` items; several run on threads."""
    blocks = [slice(start, start + step) for start in range(0, size, step)]
    list(map_threads(work, blocks, usable_cores()) if len(blocks) > 1 else map(work, blocks))


def bag_sums(
    table: Floats,
    starts: Longs,
    rows: Ids,
    weights: Floats | None = None,
    out: Floats | None = None,
) -> Floats:
    """Row b is the sum of `table[rows[starts[b] : starts[b + 1]]]`, over that of their weights."""
    sums = np.empty((len(starts) - 1, table.shape[1]), np.float32) if out is None else out
    if len(sums) > _FEW_BAGS or (starts[-1] - starts[0]) * table.shape[1] > _FEW_VALUES:
        from w2v_kernels.text.bags import sum_bags

        sum_bags(np.ascontiguousarray(table, np.float32), starts, rows, weights, sums)
        return sums
    with np.errstate(all="ignore"):  # the caller reports a damaged row
        for bag, (start, stop) in enumerate(pairwise(starts.tolist())):
            sums[bag] = table[own := rows[start:stop]].sum(axis=0)
            if weights is not None:  # in the kernel's order, which NumPy's own sum is not
                sums[bag] /= sum(weights[own]) or 1
    return sums


@dataclass(frozen=True)
class Mean:
    """The plain mean. With `normalize`, which a static model may ask for, it gets length 1."""

    normalize: bool = False

    def weigh(self, table: Floats, rows: Ids) -> Floats:
        return np.ones(len(table), np.float32)


@dataclass(frozen=True)
class FittedRows:
    """The mean of a second row for each word, which was fitted to a teacher's texts."""

    matrix: Floats

    def weigh(self, table: Floats, rows: Ids) -> Floats:
        is_known = rows < len(self.matrix)
        table[is_known] = self.matrix[rows[is_known]]
        return np.ones(len(table), np.float32)


@dataclass(frozen=True)
class Whitening:
    """Takes out what all words share, and weighs each by its rarity. Any vectors can be pooled so.

    x → unit((unit(x) − centre) @ covariance^(−1/4)): half whitening, as full amplifies noise.
    """

    centre: NDArray[np.float64]
    transform: NDArray[np.float64]

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        if matrix.shape[1] > MAX_WHITENED_DIM:
            raise W2vError(
                f"The vectors have {matrix.shape[1]:,} dimensions, and texts are pooled from at "
                f"most {MAX_WHITENED_DIM:,}. Is this the right file?"
            )
        units, dim = unit_rows(matrix[:FITTED_WORDS]), matrix.shape[1]
        # A prior of `dim` evenly spread words keeps a tiny vocabulary from collapsing.
        centre = units.sum(axis=0, dtype=float) / (len(units) + dim)
        units -= centre.astype(np.float32)
        with one_blas_thread():
            variances, axes = np.linalg.eigh(units.T @ units + np.eye(dim))
        # Turning back by `axes.T` undoes the arbitrary signs and order of the eigenvectors.
        return cls(centre, (axes * variances**-0.25) @ axes.T)

    def weigh(self, table: Floats, rows: Ids) -> Floats:
        """By Zipf's law, the log of a word's rank stands in for its idf."""
        weights = np.log1p(rows.astype(np.float32) + 1) ** 1.5
        self.apply(table)
        table *= (weights * table.shape[1] ** 0.5)[:, None]  # its numbers have a variance of 1
        return np.asarray(weights, np.float32)

    def apply(self, table: Floats) -> None:
        """In place. Zeros stay zeros. In float64, so that other rows do not sway the rounding."""
        for block in row_blocks(table):
            rows = table[block]  # x − |x| centre has the direction of unit(x) − centre
            centred = rows - np.outer(np.sqrt(np.vecdot(rows, rows)), self.centre)
            rows[:] = unit_rows((centred @ self.transform).astype(np.float32))


PoolingRule = Mean | FittedRows | Whitening
