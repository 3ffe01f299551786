"""Small matrix products for a thread of its own: BLAS would start more threads under ours."""

from typing import Any

from llvmlite import ir

from w2v_kernels.jit import inlined
from w2v_kernels.lanes import Code, instruction, one_for_each
from w2v_kernels.matrices import Floats
from w2v_kernels.simd import LANES, load, spread, store

ROWS = 4  # of a product are summed at a time, so it must have a multiple of them


@instruction(lambda matrix, rows, column: one_for_each(rows))
def _spread_down(code: Code) -> list[Any]:
    """_spread_down(matrix, rows, column): vector k is filled with `matrix[rows[k], column]`."""
    number = ir.FloatType()
    return [code.splat(code.load(address, number)) for address in code.addresses(number)]


@inlined
def add_product(out: Floats, a: Floats, b: Floats, transposed: bool) -> None:
    """out += a @ b, or a.T @ b."""
    for first in range(0, out.shape[1], 2 * LANES):
        second = min(first + LANES, out.shape[1] - LANES)  # an odd last vector is done twice
        for row in range(0, len(out), ROWS):
            rows = row, row + 1, row + 2, row + 3
            left, right = load(out, rows, first), load(out, rows, second)
            for k in range(len(b)):
                factors = spread(a, k, row, rows) if transposed else _spread_down(a, rows, k)
                left += factors * load(b, k, first)
                right += factors * load(b, k, second)
            store(out, rows, first, left)
            store(out, rows, second, right)


@inlined
def transpose(matrix: Floats, out: Floats) -> None:
    for row in range(0, len(matrix), ROWS):
        for column in range(matrix.shape[1]):
            for k in range(ROWS):
                out[column, row + k] = matrix[row + k, column]


@inlined
def clear(matrix: Floats) -> None:
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            matrix[row, column] = 0
