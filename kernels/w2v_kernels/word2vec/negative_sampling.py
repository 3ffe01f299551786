"""Negative sampling, the usual loss of skip-gram and CBOW, and their updates."""

import math
from dataclasses import dataclass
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
    total,
    totals,
    unzip,
    zeros,
)
from w2v_kernels.word2vec.loss import Ring, ring_size
from w2v_kernels.word2vec.rows import Outputs, destination, redirect
from w2v_kernels.word2vec.sampling import AliasTable, Windows, draw_targets
from w2v_kernels.word2vec.targets import Rows, Targets, Tile, new_targets, tile_of

_TWO, _SIX = (0,) * 2, (0,) * 6  # a tuple's length is part of its type, so it sets a tile's
_TINY = np.float32(1e-20)


class NegativeStep(NamedTuple):
    """One step of negative sampling, with the negatives shared across a window.

    Inputs X (C, D), targets' outputs U (K, D), signs y (K,): 1 for the true word, -1 for noise.

        S = X @ U.T                  loss = -Σ log σ(y S)
        G = rate * y * σ(-y S)       X += G @ U;  U += G.T @ X

    Targets come a tile of up to eight at a time, so that their products stay in registers.
    """

    outputs: Outputs
    targets: Targets
    sparse: bool  # skip-gram updates only two rows of each tile of U
    slots: Ids  # (1, C + spare): the rows of the ring that make up X
    g: Floats  # (C + 1, LANES): S and then G, with a lane for each target in the tile
    columns: Floats  # (2, C + spare): two columns of G

    def update_skipgram(self, ring: Ring, windows: Windows, i: int, rate: float) -> float:
        """X holds the context words, each of which predicts the centre."""
        count, loss = _gather_context(self.slots, windows, i, len(ring.vectors) - 1), 0.0
        chance = (i * 40503 & 0xFFFF) / 0x10000  # steps of the golden ratio fill 0..1 evenly
        for t in range(len(self.targets.signs)):
            tile = tile_of(self.targets, i, t)
            _score(self, ring, count, tile)  # S = X @ U.T
            losses, sizes = _gradient(self.g, count, tile, rate)  # G
            prefetch_rows(self.outputs.matrix, tile.upcoming)
            drawn, share = _draw_target(sizes, len(tile.rows), chance, self.columns)
            _update_inputs(self, ring, count, tile)  # X += G @ U
            if self.sparse:  # the first row and a drawn one, scaled to be right on average
                _update_two_outputs(self, ring, count, tile, 0, drawn, np.float32(1) / share)
            else:  # U += G.T @ X
                for k in range(0, len(tile.rows), 2):
                    _update_two_outputs(self, ring, count, tile, k, k + 1, np.float32(1))
            loss += total(losses)
        return loss

    def update_cbow(self, x: Floats, sums: Floats, windows: Windows, i: int, rate: float) -> float:
        """X is the one row x, the mean of the context. A row of U learns at its own rate."""
        outputs, wrap, loss = self.outputs.matrix, len(sums) - 1, 0.0
        for t in range(len(self.targets.signs)):
            tile = tile_of(self.targets, i, t)
            products = zeros(tile.rows)
            for d in range(0, x.shape[1], LANES):
                products += load(x, 0, d) * load(outputs, tile.rows, d)
            errors, losses = _errors_and_losses(totals(products), tile)
            store(self.g, 0, 0, errors * rate)
            prefetch_rows(outputs, tile.upcoming)
            g = spread(self.g, 0, 0, tile.rows)
            gains = _times_rates(g, self.outputs.rates, tile.rows)
            so_far = (i + (t > 0)) & wrap  # later tiles add to what the first stored
            for d in range(0, x.shape[1], LANES):
                part = load(x, 0, d)
                update = _exchange(outputs, self.outputs.sums, tile.rows, d, g, gains, part)
                store(sums, (i + 1) & wrap, d, load(sums, so_far, d) + update)
            loss += total(losses)
        return loss


@dataclass(frozen=True)
class NegativeSampling:
    noise: AliasTable
    negatives: int
    reuse: int = 1  # see `draw_targets`
    sparse: bool = False

    @property
    def untrained(self) -> float:
        return (1 + self.negatives) * math.log(2)

    def scores(self, inputs: int) -> int:
        return (1 + self.negatives) * inputs

    def step(self, outputs: Outputs, words: Ids, reach: int, seed: int) -> NegativeStep:
        targets, size = new_targets(len(words), self.negatives), ring_size(reach)
        draw_targets(words, self.noise, self.reuse, seed, targets.rows)
        redirect(targets.rows.ravel(), outputs.copies)
        room = size + LANES  # inputs are taken two or six at a time, so past the last
        scratch = np.zeros((1, room), np.int32), zero_matrix(size + 1, LANES), zero_matrix(2, room)
        return NegativeStep(outputs, targets, self.sparse, *scratch)


@inlined
def _gather_context(slots: Ids, windows: Windows, i: int, wrap: int) -> int:
    """List the ring's rows of position i's context, and count them."""
    count = 0
    for j in range(windows.starts[i], windows.stops[i]):
        slots[0, count] = j & wrap
        count += j != i
    slots[0, count] = i & wrap  # fills the last pair if the count is odd
    return count


@inlined
def _score(step: NegativeStep, ring: Ring, count: int, tile: Tile) -> None:
    """g = X @ U.T. Taking two inputs at a time, here and below, halves the loads."""
    for c in range(0, count, 2):
        pair, products = take(step.slots, 0, c, _TWO), zeros(tile.rows + tile.rows)
        for d in range(0, ring.vectors.shape[1], LANES):
            products += outer(load(ring.vectors, pair, d), load(step.outputs.matrix, tile.rows, d))
        first, second = unzip(products)
        store(step.g, c, 0, totals(first))
        store(step.g, c + 1, 0, totals(second))


@inlined
def _gradient(g: Floats, count: int, tile: Tile, rate: float) -> tuple[Any, Any]:
    """Turn S into G. Returns each target's summed loss, and its summed |G| / rate."""
    losses, sizes = zeros(1), zeros(1)
    store(g, count, 0, tile.signs * 100.0)  # a perfect score, so the filler's gradient is 0
    for c in range(0, count, 2):
        errors, pair_losses = _errors_and_losses(load(g, (c, c + 1), 0), tile)
        store(g, (c, c + 1), 0, errors * rate)
        losses, sizes = add_up(losses, pair_losses), add_up(sizes, absolute(errors))
    return losses, sizes


@inlined
def _errors_and_losses(scores: Any, tile: Tile) -> tuple[Any, Any]:
    """y σ(-y S), and -log σ(y S)."""
    errors, losses = logistic(scores * tile.signs)
    return errors * tile.signs, losses * absolute(tile.signs)


@inlined
def _draw_target(sizes: Any, width: int, chance: float, scratch: Floats) -> tuple[int, Any]:
    """Draw a lane after the first in proportion to its size. Returns it, and its probability."""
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
def _update_inputs(step: NegativeStep, ring: Ring, count: int, tile: Tile) -> None:
    """ring.updates += G @ U"""
    for c in range(0, count, 2):
        pair, g = take(step.slots, 0, c, _TWO), spread(step.g, (c, c + 1), 0, tile.rows)
        for d in range(0, ring.updates.shape[1], LANES):
            updates = product(g, load(step.outputs.matrix, tile.rows, d))
            store(ring.updates, pair, d, load(ring.updates, pair, d) + updates)


@inlined
def _update_two_outputs(
    step: NegativeStep, ring: Ring, count: int, tile: Tile, a: int, b: int, b_scale: Any
) -> None:
    """Rows a and b of U += G.T @ X. A column of G past the tile's end holds zeros."""
    outputs, columns = destination(step.outputs.matrix, step.outputs.sums), step.columns
    for c in range(count):
        columns[0, c], columns[1, c] = step.g[c, a], step.g[c, b] * b_scale
    store(columns, (0, 1), count, zeros(_TWO))
    rows = _item(tile.rows, a), _item(tile.rows, b)
    for c in range(0, count, len(_SIX)):
        six, g = take(step.slots, 0, c, _SIX), spread(columns, (0, 1), c, _SIX)
        for d in range(0, ring.vectors.shape[1], LANES):
            add_to(outputs, rows, d, product(g, load(ring.vectors, six, d)))


@inlined
def _times_rates(g: Any, rates: Floats | None, rows: Rows) -> Any:
    if rates is None:
        return g
    return g * spread(rates, rows, 0, 1)


@inlined
def _exchange(
    outputs: Floats, sums: Floats | None, rows: Rows, d: int, g: Any, gains: Any, x: Any
) -> Any:
    """U += outer(gains, x) from column d. Returns G @ U, for which SGD loads no row twice."""
    if sums is None:
        return exchange(outputs, rows, d, g, gains, x)
    add_to(sums, rows, d, gains * x)
    return product(g, load(outputs, rows, d))


@inlined
def _item(rows: Rows, k: int) -> int:
    """rows[k], without the branch that Numba would make of it and the CPU would mispredict."""
    item = rows[0]
    for n in range(1, len(rows)):
        item = rows[n] if n == k else item
    return item
