"""Taking out of word vectors the directions that all words share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, unit_rows

FITTED_WORDS = 20_000  # the commonest
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Whitening:
    """x → unit((unit(x) − centre) @ covariance^(−1/4)): half whitening, as full amplifies noise."""

    centre: NDArray[np.float64]
    transform: NDArray[np.float64]

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        units, dim = unit_rows(matrix[:FITTED_WORDS]), matrix.shape[1]
        # A prior of `dim` evenly spread words keeps a tiny vocabulary from collapsing.
        centre = units.sum(axis=0, dtype=float) / (len(units) + dim)
        units -= centre.astype(np.float32)
        variances, axes = np.linalg.eigh(units.T @ units + np.eye(dim))
        # Turning back by `axes.T` undoes the arbitrary signs and order of the eigenvectors.
        return cls(centre, (axes * variances**-0.25) @ axes.T)

    def apply(self, table: Floats) -> None:
        """In place. Zeros stay zeros. In float64, so that other rows do not sway the rounding."""
        for start in range(0, len(table), _BLOCK_ROWS):
            block = table[start : start + _BLOCK_ROWS]
            centred = (unit_rows(block) - self.centre) * block.any(axis=1, keepdims=True)
            block[:] = unit_rows((centred @ self.transform).astype(np.float32))
