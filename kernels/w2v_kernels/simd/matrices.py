"""Matrices laid out as the vector instructions need them."""

from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.jit import inlined
from w2v_kernels.simd.operations import LANES, prefetch, width

Floats: TypeAlias = NDArray[np.float32]
Ids: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Bytes: TypeAlias = NDArray[np.uint8]

AHEAD = 24  # how many positions early a word's rows are prefetched
_FLOATS_PER_LINE = 16  # of the cache


def padded(dim: int) -> int:
    return -(-dim // LANES) * LANES


def zero_matrix(rows: int, dim: int) -> Floats:
    """Zeros that start on a cache line, with rows padded to whole vectors. Padding stays zero."""
    size = rows * padded(dim)
    spare = np.zeros(size + 2 * _FLOATS_PER_LINE, np.float32)
    start = -(spare.ctypes.data // 4) % _FLOATS_PER_LINE
    return spare[start : start + size].reshape(rows, padded(dim))


def fixed(matrix: Floats) -> Floats:
    """A view whose type holds the width, so that a kernel is compiled for that width.

    Loops along its rows are then unrolled. Only `len`, slices of rows and `operations` apply to it.
    """
    return matrix.view(_row_type(matrix.shape[1]))[:, 0]


@cache  # Numba knows a type that it has seen much faster than an equal one
def _row_type(width: int) -> np.dtype:
    return np.dtype([("row", np.float32, (width,))])


def fixed_zeros(rows: int, dim: int) -> Floats:
    return fixed(zero_matrix(rows, dim))


@inlined
def prefetch_rows(matrix: Floats, rows: int | tuple[int, ...]) -> None:
    for column in range(0, width(matrix), _FLOATS_PER_LINE):
        prefetch(matrix, rows, column)
