"""CBOW: the mean of the context predicts the centre word.

This file slides the window. The usual update is `update_cbow` in negative_sampling.py.
"""

from typing import Any

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Floats, zero_matrix
from w2v_kernels.simd.operations import LANES, load, store
from w2v_kernels.word2vec.adjacent import Adjacent, add_adjacent, update_adjacent
from w2v_kernels.word2vec.loss import Ring, Step, ring_size
from w2v_kernels.word2vec.rows import (
    Inputs,
    prefetch_input,
    read_input,
    rows_of,
    update_ngrams,
    update_own_row,
)
from w2v_kernels.word2vec.sampling import Windows

_REBASE_EVERY = 1024  # positions; sums of many more would lose float32's last digits


def cbow(
    inputs: Inputs,
    step: Step,
    windows: Windows,
    reach: int,
    rate: float,
    adjacent: Adjacent | None = None,
) -> tuple[float, int]:
    """Learn N windows of at most `reach` words a side. Returns the summed loss, and the windows.

        x_i = mean of inputs[word j] over j in context(i)     loss = Σ_i loss(x_i predicts word i)

    Each context word takes the whole update of x_i, as in the word2vec tool. A window costs the
    same at any width, because the ring holds running sums:

        vectors[j] = Σ of the inputs before position j       differences give x_i
        updates[i] = Σ of the updates of x before window i   differences give a word's update

    Windows never step back, so those that hold a word are consecutive.
    `adjacent` adds four more rows to each x_i.
    """
    size, dim = ring_size(reach), inputs.matrix.shape[1]
    sums = Ring(zero_matrix(size, dim), zero_matrix(size, dim))
    return _slide(inputs, step, windows, reach, rate, adjacent, sums, zero_matrix(1, dim))


@kernel
def _slide(
    inputs: Inputs,
    step: Step,
    windows: Windows,
    reach: int,
    rate: float,
    adjacent: Adjacent | None,
    sums: Ring,
    row: Floats,
) -> tuple[float, int]:
    (words, starts, stops), (vectors, updates) = windows, sums
    wrap, dim = len(vectors) - 1, vectors.shape[1]
    loss, examples, first, last = 0.0, 0, 0, 0
    for i in range(-reach, len(words) + reach):
        if i % _REBASE_EVERY == 0:
            _rebase(vectors)
            _rebase(updates)
        if i + reach < len(words):
            prefetch_input(inputs, words, i + reach, 0)
            entering, j = rows_of(inputs, words[i + reach]), i + reach
            for d in range(0, dim, LANES):
                total = load(vectors, j & wrap, d) + read_input(inputs, entering, d)
                store(vectors, (j + 1) & wrap, d, total)

        if 0 <= i < len(words):
            start, stop = starts[i], stops[i]
            share = np.float32(1) / np.float32(max(stop - start - 1, 1))
            for d in range(0, dim, LANES):
                store(row, 0, d, _sum_around(vectors, start, i, stop, d) * share)
            has_context = stop - start > 1  # with none, x is 0 and no row changes
            if has_context:
                add_adjacent(adjacent, i, row)
            loss += step.update_cbow(row, updates, windows, i, rate) * has_context
            if has_context:
                update_adjacent(adjacent, i, updates)
            examples += has_context

        if i >= reach:
            prefetch_input(inputs, words, i + reach, 1)
            leaving, j = rows_of(inputs, words[i - reach]), i - reach
            while stops[first] <= j:  # windows `first` up to `last` hold the word
                first += 1
            while last < len(words) and starts[last] <= j:
                last += 1
            for d in range(0, dim, LANES):
                update_own_row(inputs, leaving, d, _sum_around(updates, first, j, last, d), row)
            update_ngrams(inputs, leaving, row)
    return loss, examples


@inlined
def _sum_around(sums: Floats, start: int, centre: int, stop: int, d: int) -> Any:
    """The sum over positions `start` up to `stop` without the centre, from running sums."""
    wrap = len(sums) - 1
    left = load(sums, centre & wrap, d) - load(sums, start & wrap, d)
    return left + (load(sums, stop & wrap, d) - load(sums, (centre + 1) & wrap, d))


@inlined
def _rebase(sums: Floats) -> None:
    """Only the differences between rows matter, so subtract one row from all."""
    for d in range(0, sums.shape[1], LANES):
        base = load(sums, 0, d)
        for row in range(len(sums)):
            store(sums, row, d, load(sums, row, d) - base)
