"""Sums of the rows in bags."""

import numpy as np

from w2v_kernels.jit import exact_kernel
from w2v_kernels.simd.matrices import Floats, Ids, Longs
from w2v_kernels.simd.operations import LANES, load, store, zeros


@exact_kernel
def sum_bags(table: Floats, starts: Longs, rows: Ids, weights: Floats | None, sums: Floats) -> None:
    """sums[b] = Σ table[r] / (Σ weights[r] or 1), over r in rows[starts[b] : starts[b + 1]].

    table (V, D), starts (B + 1,), rows (E,), weights (V,), sums (B, D).
    """
    last = table.shape[1] - LANES  # a vector that would run past a row's end starts here instead
    for bag in range(len(sums)):
        entries = rows[starts[bag] : starts[bag + 1]]
        if last < 0:
            for column in range(table.shape[1]):
                sums[bag, column] = 0
                for row in entries:
                    sums[bag, column] += table[row, column]
        else:
            for first in range(0, table.shape[1], 4 * LANES):  # four vectors stay in registers
                at = min(first, last), min(first + LANES, last)
                on = min(first + 2 * LANES, last), min(first + 3 * LANES, last)
                a = b = c = d = zeros(1)
                for row in entries:
                    a, b = a + load(table, row, at[0]), b + load(table, row, at[1])
                    c, d = c + load(table, row, on[0]), d + load(table, row, on[1])
                for column, total in (at[0], a), (at[1], b), (on[0], c), (on[1], d):
                    store(sums, bag, column, total)
        if weights is not None:
            weight = np.float32(0)
            for row in entries:
                weight += weights[np.uint32(row)]
            for column in range(table.shape[1] if weight else 0):
                sums[bag, column] /= weight
