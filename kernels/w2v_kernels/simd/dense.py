"""Linear algebra on padded matrices: a row at a time, and small products.

It runs on the caller's thread, where BLAS would start more threads under ours.
"""

from typing import Any

import numpy as np

from w2v_kernels.jit import inlined
from w2v_kernels.simd.matrices import Floats
from w2v_kernels.simd.operations import LANES, add_to, load, spread, store, total, width, zeros

ROWS = 4  # `add_product` needs a multiple of this many rows


@inlined
def dot(a: Floats, i: int, b: Floats, j: int) -> np.float32:
    """a[i] · b[j]"""
    products = zeros(1)
    for d in range(0, width(a), LANES):
        products += load(a, i, d) * load(b, j, d)
    return total(products)


@inlined
def add_row(out: Floats, i: int, source: Floats, j: int, scale: Any, column: int = 0) -> None:
    """out[i] += scale * source[j], which is read from `column` on."""
    for d in range(0, width(out), LANES):
        add_to(out, i, d, load(source, j, column + d) * scale)


@inlined
def scale_row(matrix: Floats, i: int, scale: Any) -> None:
    for d in range(0, width(matrix), LANES):
        store(matrix, i, d, load(matrix, i, d) * scale)


@inlined
def clear_row(matrix: Floats, i: int) -> None:
    for d in range(0, width(matrix), LANES):
        store(matrix, i, d, zeros(1))


@inlined
def normalise(matrix: Floats, i: int) -> bool:
    """Scale a row to length 1, and return False if it is zero."""
    length = np.sqrt(dot(matrix, i, matrix, i))
    if length > 0:
        scale_row(matrix, i, np.float32(1) / length)
    return length > 0


@inlined
def add_product(out: Floats, a: Floats, b: Floats, transposed: bool = False) -> None:
    """out (M, N) += a (M, K) @ b (K, N), or a.T @ b for a (K, M).

    Four rows by two vectors of `out` stay in registers.
    """
    for first in range(0, out.shape[1], 2 * LANES):
        second = min(first + LANES, out.shape[1] - LANES)  # an odd last vector is done twice
        for row in range(0, len(out), ROWS):
            rows = row, row + 1, row + 2, row + 3
            left, right = load(out, rows, first), load(out, rows, second)
            for k in range(len(b)):
                factors = spread(a, k, row, rows) if transposed else spread(a, rows, k, 1)
                left += factors * load(b, k, first)
                right += factors * load(b, k, second)
            store(out, rows, first, left)
            store(out, rows, second, right)


@inlined
def clear(matrix: Floats) -> None:
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            matrix[row, column] = 0
