"""Matrices laid out as the vector instructions need them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.jit import inlined
from w2v_kernels.simd.operations import LANES, prefetch

Floats: TypeAlias = NDArray[np.float32]
Ids: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Bytes: TypeAlias = NDArray[np.uint8]

AHEAD = 2  # how many positions early a word's rows are prefetched
_FLOATS_PER_LINE = 16  # of the cache


def padded(dim: int) -> int:
    return -(-dim // LANES) * LANES


def zero_matrix(rows: int, dim: int) -> Floats:
    """Zeros that start on a cache line, with rows padded to whole vectors. Padding stays zero."""
    size = rows * padded(dim)
    spare = np.zeros(size + 2 * _FLOATS_PER_LINE, np.float32)
    start = -(spare.ctypes.data // 4) % _FLOATS_PER_LINE
    return spare[start : start + size].reshape(rows, padded(dim))


@inlined
def prefetch_rows(matrix: Floats, rows: int | tuple[int, ...]) -> None:
    for column in range(0, matrix.shape[1], _FLOATS_PER_LINE):
        prefetch(matrix, rows, column)
