"""A sparse matrix A (M, N), stored by rows, times a few dense columns.

Sixteen columns fill one cache line, so a product with all of them costs little more than with one.
"""

from typing import Any, NamedTuple

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Floats, Ids
from w2v_kernels.simd.operations import LANES, add_to, load, store, width, zeros


class SparseRows(NamedTuple):
    """Row i has `values[starts[i] : starts[i + 1]]`, in those `columns`."""

    starts: Ids
    columns: Ids
    values: Floats


@kernel
def multiply(a: SparseRows, x: Floats, out: Floats) -> None:
    """out (M, K) = A @ x (N, K)"""
    for i in range(len(a.starts) - 1):
        for d in range(0, width(x), LANES):
            store(out, i, d, _row_times(a, i, x, d))


@kernel
def add_gram_product(a: SparseRows, x: Floats, out: Floats) -> None:
    """out (N, K) += A.T @ (A @ x), in one pass over A."""
    for i in range(len(a.starts) - 1):
        row = slice(a.starts[i], a.starts[i + 1])
        columns, values = a.columns[row], a.values[row]
        for d in range(0, width(x), LANES):
            y = _row_times(a, i, x, d)
            for k in range(len(columns)):
                add_to(out, columns[k], d, y * values[k])


@inlined
def _row_times(a: SparseRows, i: int, x: Floats, d: int) -> Any:
    row = slice(a.starts[i], a.starts[i + 1])
    columns, values, y = a.columns[row], a.values[row], zeros(1)
    for k in range(len(columns)):
        y += load(x, columns[k], d) * values[k]
    return y
