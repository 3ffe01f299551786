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
from w2v_kernels.simd.logistic import logistic
from w2v_kernels.simd.matrices import Floats, Ids, prefetch_rows, zero_matrix
from w2v_kernels.simd.operations import (
    LANES,
    absolute,
    add_to,
    add_up,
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
from w2v_kernels.word2vec.targets import Rows, Tile

_TWO, _SIX = (0,) * 2, (0,) * 6  # a tuple's length is part of its type, so it sets a tile's
_TINY = np.float32(1e-20)


class Group(NamedTuple):
    """Inputs that share their targets: rows `slots[0]` of `vectors`; moves go to `changes`.

    The slot after the last input names some other row, to pair an odd one with.
    """

    vectors: Floats
    changes: Floats
    slots: Ids
    g: Floats  # scratch: a row for each input
    columns: Floats  # scratch: two columns of g, as rows


def new_group(size: int, dim: int) -> Group:
    spare = size + LANES  # inputs are taken two or six at a time, so past the last
    vectors, changes = zero_matrix(size, dim), zero_matrix(size, dim)
    scratch = zero_matrix(size + 1, LANES), zero_matrix(2, spare)
    return Group(vectors, changes, np.zeros((1, spare), np.int32), *scratch)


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
    prefetch_rows(outputs, tile.upcoming)
    factors = spread(g, 0, 0, tile.rows)
    for d in range(0, x.shape[1], LANES):
        move = exchange(outputs, tile.rows, d, factors, load(x, 0, d))
        store(moves, rows[1], d, load(moves, rows[0], d) + move)
    return losses


@inlined
def step_many(
    group: Group, count: int, outputs: Floats, tile: Tile, rate: float, thin: bool, chance: float
) -> Any:
    """Learn from the group's first `count` inputs, and return the losses.

    With the inputs as the rows of X and the targets as those of U, that is three small matrix
    products: G follows from X Uᵀ, and then X += G U and U += Gᵀ X.

    With `thin`, the last product costs a third, and is right on average. The first target moves as
    it should. Of the others only one does, by 1 / share times as much; `chance`, uniform on 0..1,
    draws it by its share of their |g|.
    """
    _score(group, count, outputs, tile)
    losses, sizes = _weigh(group.g, count, tile, rate)
    prefetch_rows(outputs, tile.upcoming)
    drawn, share = _draw_target(sizes, len(tile.rows), chance, group.columns)
    _move_inputs(group, count, outputs, tile)
    if thin:
        _move_two_targets(group, count, outputs, tile, 0, drawn, np.float32(1) / share)
    else:
        for k in range(0, len(tile.rows), 2):
            _move_two_targets(group, count, outputs, tile, k, k + 1, np.float32(1))
    return losses


@inlined
def _score(group: Group, count: int, outputs: Floats, tile: Tile) -> None:
    """g = X Uᵀ. Taking two inputs at a time, here and below, halves the loads."""
    vectors, _, slots, g, _ = group
    for c in range(0, count, 2):
        pair, products = take(slots, 0, c, _TWO), zeros(tile.rows + tile.rows)
        for d in range(0, vectors.shape[1], LANES):
            products += outer(load(vectors, pair, d), load(outputs, tile.rows, d))
        first, second = unzip(products)
        store(g, c, 0, totals(first))
        store(g, c + 1, 0, totals(second))


@inlined
def _weigh(g: Floats, count: int, tile: Tile, rate: float) -> tuple[Any, Any]:
    """Turn scores into G. Returns each target's summed loss, and its summed |g| / rate."""
    losses, sizes = zeros(1), zeros(1)
    store(g, count, 0, tile.signs * 100.0)  # an odd input's partner is right, and learns nothing
    for c in range(0, count, 2):
        slopes, pair_losses = _slopes_and_losses(load(g, (c, c + 1), 0), tile)
        store(g, (c, c + 1), 0, slopes * rate)
        losses, sizes = add_up(losses, pair_losses), add_up(sizes, absolute(slopes))
    return losses, sizes


@inlined
def _slopes_and_losses(dots: Any, tile: Tile) -> tuple[Any, Any]:
    errors, losses = logistic(dots * tile.signs)
    return errors * tile.signs, losses * absolute(tile.signs)


@inlined
def _draw_target(sizes: Any, width: int, chance: float, scratch: Floats) -> tuple[int, Any]:
    """A lane after the first, drawn by its share of their sizes; and that share."""
    store(scratch, 0, 0, sizes)
    whole = _TINY
    for k in range(1, width):
        whole += scratch[0, k]
    drawn, rest = 1, whole * np.float32(chance)
    for k in range(1, width - 1):
        rest -= scratch[0, k]
        drawn += rest > 0
    return drawn, max(scratch[0, drawn], _TINY) / whole


@inlined
def _move_inputs(group: Group, count: int, outputs: Floats, tile: Tile) -> None:
    """changes += G U"""
    _, changes, slots, g, _ = group
    for c in range(0, count, 2):
        pair, factors = take(slots, 0, c, _TWO), spread(g, (c, c + 1), 0, tile.rows)
        for d in range(0, changes.shape[1], LANES):
            moves = product(factors, load(outputs, tile.rows, d))
            store(changes, pair, d, load(changes, pair, d) + moves)


@inlined
def _move_two_targets(
    group: Group, count: int, outputs: Floats, tile: Tile, a: int, b: int, b_scale: Any
) -> None:
    """Rows a and b of U += Gᵀ X. A column past the tile's end holds zeros, and moves nothing."""
    vectors, _, slots, g, columns = group
    for c in range(count):
        columns[0, c], columns[1, c] = g[c, a], g[c, b] * b_scale
    store(columns, (0, 1), count, zeros(_TWO))
    rows = _item(tile.rows, a), _item(tile.rows, b)
    for c in range(0, count, len(_SIX)):
        six, factors = take(slots, 0, c, _SIX), spread(columns, (0, 1), c, _SIX)
        for d in range(0, vectors.shape[1], LANES):
            add_to(outputs, rows, d, product(factors, load(vectors, six, d)))


@inlined
def _item(rows: Rows, k: int) -> int:
    """rows[k], without the branch that Numba would make of it and the CPU would mispredict."""
    item = rows[0]
    for n in range(1, len(rows)):
        item = rows[n] if n == k else item
    return item
