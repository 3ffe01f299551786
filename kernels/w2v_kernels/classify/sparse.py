"""Products of sparse 0/1 matrices with a table of weights, and sparse AdaGrad.

Bag b is `rows[starts[b] : starts[b + 1]]`, and X has a row of 0s and 1s for each of `bags`.

A table's rows are not padded, so that two classes take 8 bytes and stay in the cache. A vector may
therefore run on into the next rows, and spare floats follow the last. Such lanes are harmless:
sums ignore them, and gradients, which are padded with zeros, add nothing to them. Rows of
a few numbers are worked on one by one, as a vector would touch a second line of the cache.
"""

from typing import Any

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Floats, Ids, Longs, dot, prefetch_rows
from w2v_kernels.simd.operations import LANES, add_to, load, prefetch, zeros
from w2v_kernels.simd.rng import random_bits

FEW_COLUMNS = 3
_AHEAD, _LINES_OF_BAG = 4, 4  # how many bags early, and how many cache lines of one, are fetched


def zero_table(rows: int, width: int) -> Floats:
    return np.zeros(rows * width + LANES, np.float32)[: rows * width].reshape(rows, width)


def table_of(values: Floats) -> Floats:
    table = zero_table(*values.shape)
    table[:] = values
    return table


@kernel
def sample_bags(
    starts: Longs,
    rows: Ids,
    chosen: Longs,
    bounds: tuple[int, int],
    dropout: float,
    seed: int,
    ends: Longs,
    kept: Ids,
) -> None:
    """Copy the chosen bags' rows in `range(*bounds)` to `ends` and `kept`, less a random share.

    A row is dropped by a multiply-add hash of it, whose two numbers each bag draws for itself.
    """
    size, share = np.uint64(0), np.uint64(dropout * 2.0**64)
    first, count = bounds[0], np.uint64(bounds[1] - bounds[0])
    for place, bag in enumerate(chosen):
        factor, term = random_bits(seed, 2 * bag), random_bits(seed, 2 * bag + 1)
        coming = starts[chosen[min(place + _AHEAD, len(chosen) - 1)]]
        for line in range(_LINES_OF_BAG):
            prefetch(rows, 0, coming + 16 * line)
        for row in rows[starts[bag] : starts[bag + 1]]:
            kept[size], is_inside = row, np.uint64(row - first) < count
            size += np.uint64(is_inside & (factor * np.uint64(row) + term >= share))
        ends[place + 1] = size


@kernel
def number_distinct(rows: Ids, places: Ids, distinct: Longs) -> int:
    """List and count the distinct rows, rising, and number the entries. places (R,) has zeros."""
    for row in rows:
        places[np.uint32(row)] = 1
    size = 0
    for row, is_used in enumerate(places):
        distinct[size], places[row] = row, size
        size += is_used
    for at, row in enumerate(rows):
        rows[at] = places[np.uint32(row)]
    return size


@kernel
def sum_rows(table: Floats, starts: Longs, rows: Ids, bags: Longs, sums: Floats) -> None:
    """sums += X @ table, for table (R, C) and sums (B, padded C)."""
    for place, bag in enumerate(bags):
        entries = rows[starts[bag] : starts[bag + 1]]
        if table.shape[1] <= FEW_COLUMNS:
            for column in range(table.shape[1]):
                number = np.float32(0)
                for row in entries:
                    number += table[np.uint32(row), column]
                sums[place, column] += number
            continue
        for column in range(0, table.shape[1], LANES):
            total = zeros(1)
            for row in entries:
                total += load(table, row, column)
            add_to(sums, place, column, total)


@kernel
def add_rows(table: Floats, starts: Longs, rows: Ids, bags: Longs, values: Floats) -> None:
    """table += X.T @ values, for table (R, C) and values (B, padded C)."""
    for place, bag in enumerate(bags):
        for row in rows[starts[bag] : starts[bag + 1]]:
            _add_row(table, np.uint32(row), values, place, np.float32(1))


@inlined
def _add_row(table: Floats, row: Any, values: Floats, place: int, scale: Any) -> None:
    """table[row] += scale · values[place]"""
    if table.shape[1] <= FEW_COLUMNS:
        for column in range(FEW_COLUMNS):
            if column < table.shape[1]:
                table[row, column] += scale * values[place, column]
    else:
        for column in range(0, table.shape[1], LANES):
            add_to(table, row, column, load(values, place, column) * scale)


@kernel
def update_rows(
    table: Floats,
    state: Floats,
    starts: Longs,
    rows: Ids,
    bags: Longs,
    gradients: Floats,
    rate: float,
) -> None:
    """AdaGrad on each row of each bag, for table (R, C) and gradients (B, padded C).

    state (R, 2) has a row's own factor s and its sum of squares h. With g the bag's gradient:

        h += |g|²        row -= rate · s · g / √h
    """
    for place, bag in enumerate(bags):
        coming = bags[min(place + 1, len(bags) - 1)]
        for row in rows[starts[coming] : starts[coming + 1]]:
            prefetch_rows(table, row)
            prefetch(state, row, 0)
        square = dot(gradients, place, gradients, place)
        for signed in rows[starts[bag] : starts[bag + 1]]:
            row = np.uint32(signed)  # spares the test for a negative index
            state[row, 1] += square
            step = np.float32(-rate) * state[row, 0] / np.sqrt(state[row, 1])
            _add_row(table, row, gradients, place, step)
