"""Taking out of word vectors the directions that all words share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, unit_rows
from w2vcli.errors import W2vError

FITTED_WORDS = 20_000  # the commonest
MAX_WHITENED_DIM = 8192  # the covariance grows with its square
_BLOCK_ROWS = 512


@dataclass(frozen=True)
class Whitening:
    """x → unit((unit(x) − centre) @ covariance^(−1/4)): half whitening, as full amplifies noise."""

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
        variances, axes = np.linalg.eigh(units.T @ units + np.eye(dim))
        # Turning back by `axes.T` undoes the arbitrary signs and order of the eigenvectors.
        return cls(centre, (axes * variances**-0.25) @ axes.T)

    def apply(self, table: Floats) -> None:
        """In place. Zeros stay zeros. In float64, so that other rows do not sway the rounding."""
        used = np.flatnonzero(table.any(axis=1))
        for start in range(0, len(used), _BLOCK_ROWS):
            rows = used[start : start + _BLOCK_ROWS]
            centred = unit_rows(table[rows]) - self.centre
            table[rows] = unit_rows((centred @ self.transform).astype(np.float32))
