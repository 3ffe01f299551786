"""CBOW: the mean of the context predicts the centre word.

As in the word2vec tool, each context word takes the whole move of the mean. A window costs the same
however wide it is, thanks to two running sums in rings, where position j has row `j & wrap`:

    sums[j]  = the inputs before position j          a window's mean comes from differences of these
    moves[i] = the means' moves before window i      and so does a word's change

The second works because windows never move back, so those that hold a word are a run.
"""

from typing import Any

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Floats, zero_matrix
from w2v_kernels.simd.operations import LANES, load, store, total
from w2v_kernels.word2vec.inputs import (
    Inputs,
    fetch_ahead,
    move,
    move_ngrams,
    parts_of,
    read,
    ring_size,
)
from w2v_kernels.word2vec.negative_sampling import step_one
from w2v_kernels.word2vec.sampling import Windows
from w2v_kernels.word2vec.targets import Targets, tile_of

_REBASE_EVERY = 1024  # positions; sums of many more would lose float32's last digits


def cbow(
    inputs: Inputs, outputs: Floats, windows: Windows, targets: Targets, reach: int, rate: float
) -> tuple[float, int]:
    """Returns the summed loss and the windows seen."""
    size, dim = ring_size(reach), outputs.shape[1]
    scratch = zero_matrix(size, dim), zero_matrix(size, dim), zero_matrix(1, dim), zero_matrix(1, 1)
    return _slide(inputs, outputs, windows, targets, reach, rate, *scratch)


@kernel
def _slide(
    inputs: Inputs,
    outputs: Floats,
    windows: Windows,
    targets: Targets,
    reach: int,
    rate: float,
    sums: Floats,
    moves: Floats,
    row: Floats,
    g: Floats,
) -> tuple[float, int]:
    words, starts, stops = windows
    wrap, dim = len(sums) - 1, outputs.shape[1]
    loss, examples, first, last = 0.0, 0, 0, 0
    for i in range(-reach, len(words) + reach):
        if i % _REBASE_EVERY == 0:
            _rebase(sums)
            _rebase(moves)
        if i + reach < len(words):
            fetch_ahead(inputs, words, i + reach, 0)
            entering, j = parts_of(inputs, words[i + reach]), i + reach
            for d in range(0, dim, LANES):
                store(sums, (j + 1) & wrap, d, load(sums, j & wrap, d) + read(inputs, entering, d))

        if 0 <= i < len(words):
            start, stop = starts[i], stops[i]
            share = np.float32(1) / np.float32(max(stop - start - 1, 1))
            for d in range(0, dim, LANES):
                store(row, 0, d, _sum_around(sums, start, i, stop, d) * share)
            has_context = stop - start > 1  # with none, the mean is 0 and nothing moves
            for t in range(len(targets.signs)):
                tile = tile_of(targets, i, t)
                so_far = (i + (t > 0)) & wrap, (i + 1) & wrap  # later tiles add to the first's
                losses = step_one(row, outputs, tile, rate, g, moves, so_far)
                loss += total(losses) * has_context
            examples += has_context

        if i >= reach:
            fetch_ahead(inputs, words, i + reach, 1)
            leaving, j = parts_of(inputs, words[i - reach]), i - reach
            while stops[first] <= j:  # windows `first` up to `last` hold the word
                first += 1
            while last < len(words) and starts[last] <= j:
                last += 1
            for d in range(0, dim, LANES):
                move(inputs, leaving, d, _sum_around(moves, first, j, last, d), row)
            move_ngrams(inputs, leaving, row)
    return loss, examples


@inlined
def _sum_around(sums: Floats, start: int, centre: int, stop: int, d: int) -> Any:
    """Of positions `start` up to `stop`, less the centre. Row j of the ring sums all before j."""
    wrap = len(sums) - 1
    left = load(sums, centre & wrap, d) - load(sums, start & wrap, d)
    return left + (load(sums, stop & wrap, d) - load(sums, (centre + 1) & wrap, d))


@inlined
def _rebase(sums: Floats) -> None:
    """Only the differences between rows matter, so take one row from all."""
    for d in range(0, sums.shape[1], LANES):
        base = load(sums, 0, d)
        for row in range(len(sums)):
            store(sums, row, d, load(sums, row, d) - base)
