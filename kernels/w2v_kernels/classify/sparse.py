"""Products of sparse 0/1 matrices with a table of weights, and sparse AdaGrad.

Bag b is `rows[starts[b] : starts[b + 1]]`, and X has a row of 0s and 1s for each of `bags`.

A table's rows are not padded, so that two classes take 8 bytes and stay in the cache. A vector may
therefore run on into the next rows, and spare floats follow the last. Such lanes are harmless:
sums ignore them, and gradients, which are padded with zeros, add nothing to them.
"""

import numpy as np

from w2v_kernels.jit import kernel
from w2v_kernels.simd.dense import dot
from w2v_kernels.simd.matrices import Floats, Ids, Longs, prefetch_rows
from w2v_kernels.simd.operations import LANES, add_to, load, prefetch, zeros
from w2v_kernels.simd.rng import fraction, random_bits


def zero_table(rows: int, width: int) -> Floats:
    return np.zeros(rows * width + LANES, np.float32)[: rows * width].reshape(rows, width)


@kernel
def sample_bags(
    starts: Longs, rows: Ids, chosen: Longs, dropout: float, seed: int, ends: Longs, kept: Ids
) -> None:
    """Copy the chosen bags to `ends` and `kept`, less each entry with probability `dropout`."""
    size, share = np.uint64(0), np.float32(dropout)
    for place, bag in enumerate(chosen):
        for entry in range(np.uint64(starts[bag]), np.uint64(starts[bag + 1])):
            kept[size] = rows[entry]
            size += np.uint64(fraction(random_bits(seed, entry)) >= share)
        ends[place + 1] = size


@kernel
def number_distinct(rows: Ids, places: Ids, distinct: Longs) -> int:
    """List the distinct rows, replace each entry by its place in that list, and count them.

    places (R,) is scratch, which need not be cleared between calls.
    """
    size = 0
    for at, row in enumerate(rows):
        if places[row] >= size or distinct[places[row]] != row:
            places[row], distinct[size] = size, row
            size += 1
        rows[at] = places[row]
    return size


@kernel
def sum_rows(table: Floats, starts: Longs, rows: Ids, bags: Longs, sums: Floats) -> None:
    """sums += X @ table, for table (R, C) and sums (B, padded C)."""
    for place, bag in enumerate(bags):
        entries = rows[starts[bag] : starts[bag + 1]]
        for column in range(0, table.shape[1], LANES):
            total = zeros(1)
            for row in entries:
                total += load(table, row, column)
            add_to(sums, place, column, total)


@kernel
def add_rows(table: Floats, starts: Longs, rows: Ids, bags: Longs, values: Floats) -> None:
    """table += X.T @ values, for table (R, C) and values (B, padded C)."""
    for place, bag in enumerate(bags):
        entries = rows[starts[bag] : starts[bag + 1]]
        for column in range(0, table.shape[1], LANES):
            value = load(values, place, column)
            for row in entries:
                add_to(table, row, column, value)


@kernel
def update_rows(
    table: Floats,
    starts: Longs,
    rows: Ids,
    bags: Longs,
    gradients: Floats,
    state: Floats,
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
            for column in range(0, table.shape[1], LANES):
                add_to(table, row, column, load(gradients, place, column) * step)


@kernel
def class_divergences(counts: Floats, priors: Floats, smoothing: float, out: Floats) -> None:
    """How far each feature's classes are from the priors, for counts (R, C) and priors (C,).

    q = (counts + smoothing · priors) / (Σ counts + smoothing)        out = Σ q log(q / priors)
    """
    for row in range(len(counts)):
        total, weighted = np.float32(smoothing), np.float32(0)
        for label, prior in enumerate(priors):
            count = counts[row, label]
            if count > 0:  # the other classes need no logarithm
                prior_count = np.float32(smoothing) * prior
                total += count
                weighted += (count + prior_count) * np.log(np.float32(1) + count / prior_count)
        out[row] = max(weighted / total + np.log(np.float32(smoothing) / total), 0)
