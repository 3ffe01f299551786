"""The words that stand right beside a CBOW window's centre, before subsampling.

A mean of the context knows neither word order nor the function words that subsampling drops. So
each of the commonest words has a further input row for each offset from the centre:

    x_i += Σ over offsets k of matrix[word at i + k, k]       each such row += rate * x_i's update

The rows are no part of the vectors. They make the outputs learn where a word can stand.
"""

from typing import NamedTuple

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.dense import add_row
from w2v_kernels.simd.matrices import AHEAD, Floats, Ids, prefetch_rows
from w2v_kernels.simd.operations import LANES, add_up, load, store, take, width
from w2v_kernels.word2vec.rows import Copies, row_in_use

OFFSETS = (-2, -1, 1, 2)
NO_WORD = -1


class Adjacent(NamedTuple):
    """Word w has the rows from 4 (w + 1) on. The first four stand for any other word, or none."""

    matrix: Floats  # (4 (words + 1) + copies, D)
    rows: Ids  # (N, 4): those of each position
    rate: float  # as a factor of the learning rate


def rows_for(words: int) -> int:
    """The rows that a table needs for so many words."""
    return len(OFFSETS) * (words + 1) if words else 0


@kernel
def words_to_rows(beside: Ids, words: int, copies: Copies) -> None:
    """Replace each word of `beside` (N, 4) by its row in a table for the first `words` words."""
    for i in range(len(beside)):
        for k in range(len(OFFSETS)):
            word = beside[i, k] if beside[i, k] < words else NO_WORD
            beside[i, k] = row_in_use(copies, len(OFFSETS) * (word + 1) + k)


@inlined
def add_adjacent(adjacent: Adjacent | None, i: int, x: Floats, row: int) -> None:
    """x[row] += the rows of position i."""
    if adjacent is not None:
        matrix, rows, _ = adjacent
        prefetch_rows(matrix, take(rows, min(i + AHEAD, len(rows) - 1), 0, OFFSETS))
        four = take(rows, i, 0, OFFSETS)
        for d in range(0, width(x), LANES):
            store(x, row, d, add_up(load(x, row, d), load(matrix, four, d)))


@inlined
def update_adjacent(adjacent: Adjacent | None, i: int, updates: Floats, row: int) -> None:
    """The rows of position i += rate * updates[row]."""
    if adjacent is not None:
        matrix, rows, rate = adjacent
        for each in take(rows, i, 0, OFFSETS):
            add_row(matrix, each, updates, row, rate)
