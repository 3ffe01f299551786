"""The learning step of word2vec: inputs against one true word and its negatives.

For input x and target u, with sign y = +1 for the true word and -1 for a negative:

    loss = log(1 + exp(-y x·u))      g = -rate d loss / d(x·u) = rate y σ(-y x·u)
    x += g u                         u += g x

Targets come a tile at a time, so that their part of each product stays in registers. A vector of
x·u, of g or of losses has a lane for each target in the tile.
"""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.jit import inlined
from w2v_kernels.logistic import logistic
from w2v_kernels.matrices import Floats, Ids, zero_matrix
from w2v_kernels.simd import (
    LANES,
    absolute,
    add_to,
    exchange,
    load,
    outer,
    product,
    spread,
    store,
    take,
    totals,
    unzip,
    zeros,
)

_WIDEST_TILE = 6  # two rows against six, and their operands, fill AVX2's 16 registers
Rows = tuple[int, ...]
_TWO, _SIX = (0,) * 2, (0,) * 6  # a tuple's length is part of its type, so it sets a tile's
_TINY = np.float32(1e-20)


class Targets(NamedTuple):
    """Row i of `rows` is position i's true word and negatives, in tiles as long as `like`.

    `signs` has a row of y for each tile. A sign of 0 turns off a target that only fills the last.
    """

    rows: Ids
    signs: Floats
    like: Rows
    sampled: bool  # see step_many


class Tile(NamedTuple):
    rows: Rows
    signs: Any


class Group(NamedTuple):
    """Inputs that share their targets: rows `slots[0]` of `vectors`; moves go to `changes`."""

    vectors: Floats
    changes: Floats
    slots: Ids
    g: Floats  # scratch: a row for each input
    columns: Floats  # scratch: two columns of g, as rows


def new_targets(positions: int, negatives: int, sampled: bool = False) -> Targets:
    tiles = -(-(1 + negatives) // _WIDEST_TILE)
    width = -(-(1 + negatives) // tiles)
    signs = zero_matrix(tiles, LANES)
    filler = tiles * width - 1 - negatives
    signs[:, :width] = np.reshape([1] + [-1] * negatives + [0] * filler, (tiles, width))
    return Targets(np.zeros((positions, tiles * width), np.int32), signs, (0,) * width, sampled)


def new_group(size: int, dim: int) -> Group:
    spare = size + LANES  # inputs are taken two or six at a time, so past the last
    vectors, changes = zero_matrix(size, dim), zero_matrix(size, dim)
    scratch = zero_matrix(size + 1, LANES), zero_matrix(2, spare)
    return Group(vectors, changes, np.zeros((1, spare), np.int32), *scratch)


@inlined
def tile_of(targets: Targets, position: int, number: int) -> Tile:
    rows = take(targets.rows, position, number * len(targets.like), targets.like)
    return Tile(rows, load(targets.signs, number, 0))


@inlined
def step_one(
    x: Floats, outputs: Floats, tile: Tile, rate: float, g: Floats, moves: Floats, rows: Rows
) -> Any:
    """Learn from the one row of `x`, and return the losses.

    Its move is added to the first of two `rows` of `moves`, and the sum is left in the second.
    """
    products = zeros(tile.rows)
    for d in range(0, x.shape[1], LANES):
        products += load(x, 0, d) * load(outputs, tile.rows, d)
    slopes, losses = _slopes_and_losses(totals(products), tile)
    store(g, 0, 0, slopes * rate)
    factors = spread(g, 0, 0, tile.rows)
    for d in range(0, x.shape[1], LANES):
        move = exchange(outputs, tile.rows, d, factors, load(x, 0, d))
        store(moves, rows[1], d, load(moves, rows[0], d) + move)
    return losses


@inlined
def step_many(
    group: Group, count: int, outputs: Floats, tile: Tile, rate: float, sampled: bool, chance: float
) -> Any:
    """Learn from the group's first `count` inputs, and return the losses.

    With the inputs as the rows of X and the targets as those of U, that is three small matrix
    products: G follows from X Uᵀ, and then X += G U and U += Gᵀ X.

    If `sampled`, the last product costs a third, and is right on average. The first target moves as
    it should. Of the others only one does, by 1 / share times as much; `chance`, uniform on 0..1,
    draws it by its share of their |g|.
    """
    vectors, changes, slots, g, columns = group
    for c in range(0, count, 2):
        pair, products = take(slots, 0, c, _TWO), zeros(tile.rows + tile.rows)
        for d in range(0, vectors.shape[1], LANES):
            products += outer(load(vectors, pair, d), load(outputs, tile.rows, d))
        first, second = unzip(products)
        store(g, c, 0, totals(first))
        store(g, c + 1, 0, totals(second))

    losses, sizes = zeros(1), zeros(1)
    for c in range(count):
        slopes, own_losses = _slopes_and_losses(load(g, c, 0), tile)
        store(g, c, 0, slopes * rate)
        losses, sizes = losses + own_losses, sizes + absolute(slopes)
    store(g, count, 0, zeros(1))  # an odd input's partner learns nothing
    store(columns, 0, 0, sizes)
    drawn, share = _draw_target(columns, len(tile.rows), chance)

    for c in range(0, count, 2):
        factors = spread(g, (c, c + 1), 0, tile.rows)
        _add_product(changes, take(slots, 0, c, _TWO), factors, outputs, tile.rows)
    if sampled:
        _move_two_targets(group, count, outputs, tile, 0, drawn, np.float32(1) / share)
    else:
        for k in range(0, len(tile.rows), 2):
            _move_two_targets(group, count, outputs, tile, k, k + 1, np.float32(1))
    return losses


@inlined
def _slopes_and_losses(dots: Any, tile: Tile) -> tuple[Any, Any]:
    errors, losses = logistic(dots * tile.signs)
    return errors * tile.signs, losses * absolute(tile.signs)


@inlined
def _draw_target(sizes: Floats, width: int, chance: float) -> tuple[int, Any]:
    """A column after the first, drawn by its share of their sizes in row 0; and that share."""
    whole = _TINY
    for k in range(1, width):
        whole += sizes[0, k]
    drawn, rest = 1, whole * np.float32(chance)
    for k in range(1, width - 1):
        rest -= sizes[0, k]
        drawn += rest > 0
    return drawn, max(sizes[0, drawn], _TINY) / whole


@inlined
def _move_two_targets(
    group: Group, count: int, outputs: Floats, tile: Tile, a: int, b: int, b_scale: float
) -> None:
    """Rows a and b of U += Gᵀ X. A column past the tile's end holds zeros, and moves nothing."""
    vectors, _, slots, g, columns = group
    for c in range(count):
        columns[0, c], columns[1, c] = g[c, a], g[c, b] * b_scale
    store(columns, (0, 1), count, zeros(_TWO))
    rows = _item(tile.rows, a), _item(tile.rows, b)
    for c in range(0, count, len(_SIX)):
        factors = spread(columns, (0, 1), c, _SIX)
        _add_product(outputs, rows, factors, vectors, take(slots, 0, c, _SIX))


@inlined
def _item(rows: Rows, k: int) -> int:
    """rows[k], without the branch that Numba would make of it and the CPU would mispredict."""
    item = rows[0]
    for n in range(1, len(rows)):
        item = rows[n] if n == k else item
    return item


@inlined
def _add_product(out: Floats, rows: Rows, factors: Any, source: Floats, source_rows: Rows) -> None:
    """out[rows] += factors @ source[source_rows]"""
    for d in range(0, out.shape[1], LANES):
        add_to(out, rows, d, product(factors, load(source, source_rows, d)))
