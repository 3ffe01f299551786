"""Skip-gram and CBOW: each chooses the inputs for a step of `negative_sampling`.

A word's input vector is read once, as it enters the sliding window, and its changes are added once,
as it leaves. In between both sit in rings, a `Group` that belongs to the thread, where position j
has row `j & wrap`. So character n-grams cost one read and one write a word, whatever the window.
"""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.inputs import Inputs, move, move_ngrams, parts_of, prefetch_half, read
from w2v_kernels.jit import inlined, kernel
from w2v_kernels.matrices import AHEAD, Floats, Ids, zero_matrix
from w2v_kernels.negative_sampling import Group, new_group, step_many, step_one
from w2v_kernels.sampling import Windows
from w2v_kernels.simd import LANES, load, store, total, zeros
from w2v_kernels.targets import Targets, tile_of

_REBASE_EVERY = 1024  # positions; sums of many more would lose float32's last digits


class Scratch(NamedTuple):
    """One thread's working memory. It must be zero before each call."""

    rings: Group
    row: Floats


def new_scratch(dim: int, reach: int) -> Scratch:
    size = 1 << (2 * reach + 1).bit_length()  # a power of two, so that `&` wraps a position
    return Scratch(new_group(size, dim), zero_matrix(1, dim))


@kernel
def skipgram(
    inputs: Inputs,
    outputs: Floats,
    windows: Windows,
    targets: Targets,
    reach: int,
    rate: float,
    scratch: Scratch,
) -> tuple[float, int]:
    """Each context word predicts the centre word. Returns the summed loss and the pairs seen."""
    words, starts, stops = windows
    rings, row = scratch
    wrap, dim = len(rings.vectors) - 1, outputs.shape[1]
    loss, pairs = 0.0, 0
    for i in range(-reach, len(words) + reach):
        if i + reach < len(words):
            _fetch_ahead(inputs, words, i + reach, 0)
            entering = parts_of(inputs, words[i + reach])
            for d in range(0, dim, LANES):
                store(rings.vectors, (i + reach) & wrap, d, read(inputs, entering, d))

        if 0 <= i < len(words):
            count = 0
            for j in range(starts[i], stops[i]):
                rings.slots[0, count] = j & wrap
                count += j != i
            rings.slots[0, count] = i & wrap  # a partner for an odd input
            chance = (i * 40503 & 0xFFFF) / 0x10000  # steps of the golden ratio fill 0..1 evenly
            for t in range(len(targets.signs)):
                tile = tile_of(targets, i, t)
                loss += total(step_many(rings, count, outputs, tile, rate, targets.sampled, chance))
            pairs += count

        if i >= reach:
            _fetch_ahead(inputs, words, i + reach, 1)
            leaving, slot = parts_of(inputs, words[i - reach]), (i - reach) & wrap
            for d in range(0, dim, LANES):
                move(inputs, leaving, d, load(rings.changes, slot, d), row)
                store(rings.changes, slot, d, zeros(1))
            move_ngrams(inputs, leaving, row)
    return loss, pairs


@kernel
def cbow(
    inputs: Inputs,
    outputs: Floats,
    windows: Windows,
    targets: Targets,
    reach: int,
    rate: float,
    scratch: Scratch,
) -> tuple[float, int]:
    """The mean of the context predicts the centre word. Returns the summed loss and the windows.

    As in the word2vec tool, each context word takes the whole move of the mean. The rings hold
    running sums, of the inputs and of the means' moves, so a window costs the same however wide it
    is. As windows never move back, those that hold a word are a run, from `first` up to `last`.
    """
    words, starts, stops = windows
    (sums, moves, _, g, _), row = scratch
    wrap, dim = len(sums) - 1, outputs.shape[1]
    loss, examples, first, last = 0.0, 0, 0, 0
    for i in range(-reach, len(words) + reach):
        if i % _REBASE_EVERY == 0:
            _rebase(sums)
        if i + reach < len(words):
            _fetch_ahead(inputs, words, i + reach, 0)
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
            _fetch_ahead(inputs, words, i + reach, 1)
            leaving, j = parts_of(inputs, words[i - reach]), i - reach
            while stops[first] <= j:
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


@inlined
def _fetch_ahead(inputs: Inputs, words: Ids, position: int, half: int) -> None:
    prefetch_half(inputs, words[min(position + AHEAD, len(words) - 1)], half)
