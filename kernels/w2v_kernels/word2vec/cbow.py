"""CBOW: the mean of the context predicts the centre word."""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import AHEAD, Floats, Ids, add_row, fixed_zeros, prefetch_rows
from w2v_kernels.simd.operations import LANES, add_to, load, store, width, zeros
from w2v_kernels.word2vec.loss import Block, Step, TrueWords, new_block
from w2v_kernels.word2vec.rows import (
    Inputs,
    destination,
    prefetch_input,
    read_input,
    row_in_use,
    update_input,
    with_fixed_width,
)
from w2v_kernels.word2vec.sampling import Adjacent, Windows, add_adjacent, update_adjacent

_REBASE_EVERY = 1024  # positions; sums of many more would lose float32's last digits


class Sums(NamedTuple):
    """Running sums, by which a window costs the same at any width. Position j has row j & wrap."""

    vectors: Floats  # (wrap + 1, D): of the inputs before position j. Differences give x
    updates: Floats  # (wrap + 1, D): of the updates of x before j. Differences give a word's
    row: Floats  # (1, D), scratch


def centres(windows: Windows) -> TrueWords:
    """A window without context has nothing to predict from, as at a line's start for a left one."""
    has_context = windows.stops - windows.starts > 1
    first = np.zeros(len(has_context) + 1, np.int32)
    np.cumsum(has_context, out=first[1:])
    return TrueWords(windows.words[has_context], first)


def cbow(
    inputs: Inputs,
    step: Step,
    windows: Windows,
    reach: int,
    rate: float,
    limits: Floats,
    adjacent: Adjacent | None = None,
) -> float:
    """Learn N windows of at most `reach` words a side, and return the summed loss.

        x_i = mean of inputs[word j] over j in context(i)     loss = Σ_i loss(x_i predicts word i)

    Each context word takes the whole update of x_i, as in the word2vec tool, times its own factor
    in `limits` (N,). `adjacent` adds four more rows to each x_i.
    """
    dim, ring = inputs.matrix.shape[1], 1 << (2 * reach + 1).bit_length()
    sums = Sums(fixed_zeros(ring, dim), fixed_zeros(ring, dim), fixed_zeros(1, dim))
    inputs, block = with_fixed_width(inputs), new_block(step.block_size, dim)
    return _learn_blocks(inputs, step, windows, reach, rate, limits, adjacent, block, sums)


@kernel
def _learn_blocks(
    inputs: Inputs,
    step: Step,
    windows: Windows,
    reach: int,
    rate: float,
    limits: Floats,
    adjacent: Adjacent | None,
    block: Block,
    sums: Sums,
) -> float:
    words, size = windows.words, len(block.x)
    loss, entered, left, first, last = 0.0, 0, 0, 0, 0
    for start in range(0, len(words), size):
        stop = min(start + size, len(words))
        if start % _REBASE_EVERY < size:
            _rebase(sums.vectors)
            _rebase(sums.updates)
        for i in range(start, stop):
            while entered < min(i + reach + 1, len(words)):
                _enter(inputs, inputs.ngrams, words, entered, sums)
                entered += 1
            _mean_of_context(sums.vectors, windows, i, block.x, i - start)
            add_adjacent(adjacent, i, block.x, i - start)

        loss += step.learn(block, start, stop, rate)

        for i in range(start, stop):
            update_adjacent(adjacent, i, block.updates, i - start)
            _add_update(block.updates, i - start, sums.updates, i)
            while left <= (i - reach if i + 1 < len(words) else i):
                later = words[min(left + AHEAD // 2, len(words) - 1)]  # has left the cache by now
                prefetch_rows(inputs.matrix, row_in_use(inputs.copies, later))
                # Windows never step back, so those that hold a word are `first` up to `last`.
                first, last = _holders(windows, left, first, last)
                _leave(inputs, inputs.ngrams, words[left], limits[left], sums, first, left, last)
                left += 1
    return loss


@inlined
def _enter(inputs: Inputs, ngrams: Ids | None, words: Ids, j: int, sums: Sums) -> None:
    """Read the input at position j, once for all the windows that hold it."""
    prefetch_input(inputs, ngrams, words, j)
    source, row = inputs.matrix, row_in_use(inputs.copies, words[j])
    if ngrams is not None:  # else the word's own row is its vector, and needs no copy
        read_input(inputs, ngrams, words[j], sums.row, 0)
        source, row = sums.row, 0
    vectors, wrap = sums.vectors, len(sums.vectors) - 1
    for d in range(0, width(vectors), LANES):
        store(vectors, (j + 1) & wrap, d, load(vectors, j & wrap, d) + load(source, row, d))


@inlined
def _mean_of_context(sums: Floats, windows: Windows, i: int, x: Floats, row: int) -> None:
    start, stop = windows.starts[i], windows.stops[i]
    share = np.float32(1) / np.float32(max(stop - start - 1, 1))
    for d in range(0, width(x), LANES):
        store(x, row, d, _sum_around(sums, start, i, stop, d) * share)


@inlined
def _add_update(updates: Floats, row: int, sums: Floats, i: int) -> None:
    """Move window i's update from the block into the running sums."""
    wrap = len(sums) - 1
    for d in range(0, width(sums), LANES):
        store(sums, (i + 1) & wrap, d, load(sums, i & wrap, d) + load(updates, row, d))
        store(updates, row, d, zeros(1))


@inlined
def _holders(windows: Windows, j: int, first: int, last: int) -> tuple[int, int]:
    while windows.stops[first] <= j:
        first += 1
    while last < len(windows.words) and windows.starts[last] <= j:
        last += 1
    return first, last


@inlined
def _leave(
    inputs: Inputs, ngrams: Any, word: int, limit: Any, sums: Sums, first: int, j: int, last: int
) -> None:
    """Update the input at position j, once for all the windows that held it."""
    if ngrams is None:  # one row takes the update, which then needs no copy
        matrix, own = destination(inputs.matrix, inputs.sums), row_in_use(inputs.copies, word)
        rate = limit * inputs.rates[np.uint32(word)]
        for d in range(0, width(matrix), LANES):
            add_to(matrix, own, d, _sum_around(sums.updates, first, j, last, d) * rate)
    else:
        for d in range(0, width(sums.updates), LANES):
            store(sums.row, 0, d, _sum_around(sums.updates, first, j, last, d))
        update_input(inputs, ngrams, word, sums.row, 0, limit)


@inlined
def _sum_around(sums: Floats, start: int, centre: int, stop: int, d: int) -> Any:
    """The sum over positions `start` up to `stop` without the centre, from running sums."""
    wrap = len(sums) - 1
    left = load(sums, centre & wrap, d) - load(sums, start & wrap, d)
    return left + (load(sums, stop & wrap, d) - load(sums, (centre + 1) & wrap, d))


@inlined
def _rebase(sums: Floats) -> None:
    """Only the differences between rows matter, so subtract one row from all."""
    for row in range(len(sums) - 1, -1, -1):
        add_row(sums, row, sums, 0, -1)
