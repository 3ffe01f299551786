"""Skip-gram and CBOW: each chooses the inputs for a step of `negative_sampling`.

A word's input vector is read once, as it enters the sliding window, and the changes to it are added
once, as it leaves. In between both sit in small rings that belong to the thread. So character
n-grams cost one gather and one scatter a word, and threads seldom fight over a frequent word's row.
"""

from typing import NamedTuple

import numpy as np

from w2v_kernels.inputs import Inputs, gather, prefetch_input, scatter
from w2v_kernels.jit import inlined, kernel
from w2v_kernels.matrices import Floats, Ids, prefetch_rows, zero_matrix
from w2v_kernels.negative_sampling import WIDEST_TILE, Tile, step_many, step_one
from w2v_kernels.sampling import Windows
from w2v_kernels.simd import LANES, add_to, load, store, take, total, zeros

_AHEAD = 2  # how many positions early a row is prefetched


class Targets(NamedTuple):
    """For each position, the true word and its negatives, in tiles as wide as the tuple `tile`."""

    rows: Ids
    signs: Floats
    tile: Tile


class Scratch(NamedTuple):
    """One thread's working memory. The rings must be zero before each call."""

    ring: Floats
    ring_changes: Floats
    hidden: Floats
    slots: Ids
    scores: Floats


def new_targets(positions: int, negatives: int) -> Targets:
    tiles = -(-(1 + negatives) // WIDEST_TILE)
    width = -(-(1 + negatives) // tiles)
    signs = zero_matrix(tiles, LANES)
    filler = tiles * width - 1 - negatives
    signs[:, :width] = np.reshape([1] + [-1] * negatives + [0] * filler, (tiles, width))
    return Targets(np.zeros((positions, tiles * width), np.int32), signs, (0,) * width)


def new_scratch(dim: int, reach: int) -> Scratch:
    size = 1 << (2 * reach + 1).bit_length()  # a power of two, so that `&` wraps a position
    rings = zero_matrix(size, dim), zero_matrix(size, dim)
    return Scratch(*rings, zero_matrix(2, dim), np.zeros(size, np.int32), zero_matrix(size, LANES))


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
    ring, changes, zero, slots, scores = scratch
    wrap = len(ring) - 1
    loss, pairs = 0.0, 0
    for i in range(-reach, len(words) + reach):
        _prefetch(inputs, outputs, words, targets, i, reach)
        if i + reach < len(words):
            gather(inputs, words[i + reach], zero, 0, ring, (i + reach) & wrap)
        if 0 <= i < len(words):
            count = 0
            for j in range(starts[i], stops[i]):
                slots[count] = j & wrap
                count += j != i
            for t in range(len(targets.signs)):
                rows, y = _tile_of(targets, i, t), load(targets.signs, t, 0)
                loss += total(
                    step_many(ring, changes, slots, count, outputs, rows, y, rate, scores)
                )
            pairs += count
        if i >= reach:
            slot = (i - reach) & wrap
            scatter(inputs, words[i - reach], changes, slot)
            for d in range(0, ring.shape[1], LANES):
                store(changes, slot, d, zeros(1))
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

    As in the word2vec tool, each context word takes the whole change of the mean. A window costs
    the same however wide it is: `sums[j]` is the sum of the inputs before position j, and
    `steps[j]` is how much more position j changes than position j - 1.
    """
    words, starts, stops = windows
    sums, steps, hidden, _, scores = scratch
    wrap = len(sums) - 1
    loss, examples = 0.0, 0
    for i in range(-reach, len(words) + reach):
        _prefetch(inputs, outputs, words, targets, i, reach)
        if i + reach < len(words):
            gather(inputs, words[i + reach], sums, (i + reach) & wrap, sums, (i + reach + 1) & wrap)
        if 0 <= i < len(words) and stops[i] - starts[i] > 1:
            start, centre, after, stop = starts[i] & wrap, i & wrap, (i + 1) & wrap, stops[i] & wrap
            share = np.float32(1) / np.float32(stops[i] - starts[i] - 1)
            for d in range(0, sums.shape[1], LANES):
                left = load(sums, centre, d) - load(sums, start, d)
                right = load(sums, stop, d) - load(sums, after, d)
                store(hidden, 0, d, (left + right) * share)
                store(hidden, 1, d, zeros(1))
            for t in range(len(targets.signs)):
                rows, y = _tile_of(targets, i, t), load(targets.signs, t, 0)
                loss += total(step_one(hidden, outputs, rows, y, rate, scores))
            for d in range(0, sums.shape[1], LANES):
                move = load(hidden, 1, d)
                add_to(steps, start, d, move)
                add_to(steps, centre, d, 0.0 - move)
                add_to(steps, after, d, move)
                add_to(steps, stop, d, 0.0 - move)
            examples += 1
        if i >= reach:
            slot = (i - reach) & wrap
            scatter(inputs, words[i - reach], steps, slot)
            for d in range(0, sums.shape[1], LANES):
                add_to(steps, (slot + 1) & wrap, d, load(steps, slot, d))
                store(steps, slot, d, zeros(1))
    return loss, examples


@inlined
def _tile_of(targets: Targets, position: int, tile: int) -> Tile:
    return take(targets.rows, position, tile * len(targets.tile), targets.tile)


@inlined
def _prefetch(
    inputs: Inputs, outputs: Floats, words: Ids, targets: Targets, i: int, reach: int
) -> None:
    if i + reach + _AHEAD < len(words):
        prefetch_input(inputs, words[i + reach + _AHEAD])
    if 0 <= i + _AHEAD < len(words):
        for t in range(len(targets.signs)):
            prefetch_rows(outputs, _tile_of(targets, i + _AHEAD, t))
