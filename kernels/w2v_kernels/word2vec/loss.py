"""What a loss must offer, and the logistic regression that two of the losses are built on.

To add a loss, write a file like softmax.py and name it in `new_loss`.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from w2v_kernels.jit import allow_method, inlined
from w2v_kernels.simd.matrices import Floats, Ids, fixed_zeros, prefetch_rows
from w2v_kernels.simd.operations import (
    LANES,
    absolute,
    add_to,
    add_up,
    exchange,
    lane_numbers,
    load,
    logistic,
    spread,
    store,
    take,
    total,
    totals,
    where_less,
    width,
    zeros,
)
from w2v_kernels.word2vec.rows import Outputs, redirect, with_fixed_width

Tile = tuple[int, ...]
_WIDTH = 6  # of a tile, unless each input has one target
_AHEAD = 24  # how many targets early their rows are prefetched
_Y, _G = 0, 1  # the rows of the scratch


class TrueWords(NamedTuple):
    """The input at position i predicts `words[first[i] : first[i + 1]]`."""

    words: Ids  # (P,)
    first: Ids  # (N + 1,)


class Block(NamedTuple):
    """The inputs of consecutive positions, which are all read before any of them is updated.

    So their rows can be fetched well ahead, and n-grams cost one read and one write a word.
    """

    x: Floats  # (B, D)
    updates: Floats  # (B, D)


class Step(Protocol):
    """A NamedTuple of one job's arrays. Its method is compiled into the window kernels."""

    @property
    def block_size(self) -> int: ...

    def learn(self, block: Block, start: int, stop: int, rate: float) -> float:
        """Learn positions `start` up to `stop`, a multiple of `block_size` into the job.

        It updates the outputs, adds to `block.updates`, and returns the summed loss.
        """


class Loss(Protocol):
    """Made once for a run, and shared by its threads. It is pickled for a cluster."""

    @property
    def untrained(self) -> float:
        """The loss of one prediction while the outputs are zero."""

    def scores(self, true_words: int) -> int:
        """The dot products for an input with so many true words, by which jobs are sized."""

    def output_uses(self, uses: Floats) -> Floats:
        """How often each output row is a true target, given how often each word is."""
        return uses

    def step(self, outputs: Outputs, true: TrueWords, place: int) -> Step:
        """Make the choices and the scratch for a job that starts `place` windows into a run."""


allow_method(Step.learn)


def new_block(size: int, dim: int) -> Block:
    return Block(fixed_zeros(size, dim), fixed_zeros(size, dim))


class Targets(NamedTuple):
    """Each input against its own output rows: its true words, or the tree's nodes above them.

    An input x (D,) has the targets U (K, D), with signs y (K,):

        s = U @ x                    loss = -Σ log σ(y s)
        g = rate * y * σ(-y s)       x += g @ U;  U += outer(g, x)

    Targets are taken in tiles of `len(like)`, which fit the registers. An input's last tile runs
    into the next one's targets, which a sign of 0 turns off. Several tiles are scored
    before any is updated, so that σ works on whole vectors.
    """

    outputs: Outputs
    rows: Ids  # (1, P + spare): position i has those from first[i] up to first[i + 1]
    signs: Floats  # (1, P + spare), or only the spare if all are 1
    first: Ids  # (N + 1,)
    like: Tile  # a tuple, so that the width is known when the kernel compiles
    tiles: Ids  # (tiles at once, 2): each one's row of the block, and its place in `rows`
    scratch: Floats  # (2, tiles at once * width + spare): y, and s and then g
    block_size: int = 8

    def learn(self, block: Block, start: int, stop: int, rate: float) -> float:
        losses, i, at = zeros(1), start, self.first[start]
        while at < self.first[stop]:
            count = 0
            while count < len(self.tiles) and at < self.first[stop]:
                while at == self.first[i + 1]:
                    i += 1
                size = min(len(self.like), self.first[i + 1] - at)
                _score(self, block.x, i - start, at, size, count)
                at, count = at + size, count + 1
            losses += _gradient(self.scratch, count * len(self.like), rate)
            for tile in range(count):
                _update(self, block, tile)
        return total(losses)


def new_targets(outputs: Outputs, lists: TrueWords, signs: Floats | None = None) -> Targets:
    """`lists` has each position's output rows. Without `signs`, all are 1."""
    tile, at_once = (_WIDTH, 8) if len(lists.words) >= len(lists.first) else (1, 16)
    rows = np.concatenate([lists.words, np.zeros(_AHEAD + _WIDTH, np.int32)])
    redirect(rows, outputs.copies)
    spare = np.ones(LANES, np.float32)
    signs = spare if signs is None else np.concatenate([signs, spare])
    tiles, scratch = np.zeros((at_once, 2), np.int32), fixed_zeros(2, at_once * tile + LANES)
    outputs = with_fixed_width(outputs)
    return Targets(outputs, rows[None], signs[None], lists.first, (0,) * tile, tiles, scratch)


@inlined
def _score(targets: Targets, x: Floats, row: int, at: int, size: int, tile: int) -> None:
    """s = U @ x[row] for the `size` targets from `at` on, while later ones' rows are fetched."""
    outputs, like = targets.outputs.matrix, targets.like
    targets.tiles[np.uint64(tile), 0], targets.tiles[np.uint64(tile), 1] = row, at
    prefetch_rows(outputs, take(targets.rows, 0, at + _AHEAD, like))
    rows, products = take(targets.rows, 0, at, like), zeros(like)
    for d in range(0, width(x), LANES):
        products += load(x, row, d) * load(outputs, rows, d)
    signs = load(targets.signs, 0, min(at, width(targets.signs) - LANES))
    store(targets.scratch, _Y, tile * len(like), where_less(lane_numbers(), size, signs, 0.0))
    store(targets.scratch, _G, tile * len(like), totals(products))


@inlined
def _gradient(scratch: Floats, count: int, rate: float) -> Any:
    """Turn `count` scores into g, and return a vector of summed losses."""
    losses = zeros(1)
    store(scratch, _Y, count, zeros(1))
    for k in range(0, count, LANES):
        y = load(scratch, _Y, k)
        errors, more = logistic(load(scratch, _G, k) * y)
        store(scratch, _G, k, errors * y * rate)
        losses += more * absolute(y)
    return losses


@inlined
def _update(targets: Targets, block: Block, tile: int) -> None:
    """block.updates += g @ U;  U += outer(g, x)"""
    outputs, like = targets.outputs, targets.like
    row, at = take(targets.tiles, tile, 0, (0, 1))
    rows, g = take(targets.rows, 0, at, like), spread(targets.scratch, _G, tile * len(like), like)
    gains = _times_rates(g, outputs.rates, rows)
    for d in range(0, width(block.x), LANES):
        x = load(block.x, row, d)
        add_to(block.updates, row, d, _exchange(outputs.matrix, outputs.sums, rows, d, g, gains, x))


@inlined
def _times_rates(g: Any, rates: Floats | None, rows: Tile) -> Any:
    return g if rates is None else g * spread(rates, rows, 0, 1)


@inlined
def _exchange(
    outputs: Floats, sums: Floats | None, rows: Tile, d: int, g: Any, gains: Any, x: Any
) -> Any:
    """U += outer(gains, x) from column d. Returns g @ U, for which SGD loads no row twice."""
    if sums is None:
        return exchange(outputs, rows, d, g, gains, x)
    add_to(sums, rows, d, gains * x)
    return add_up(zeros(1), g * load(outputs, rows, d))
