"""The learning step of word2vec: inputs against one true word and its negatives.

For input x and target u, with sign y = +1 for the true word and -1 for a negative:

    loss = log(1 + exp(-y x·u))      g = -d loss / d(x·u) = y σ(-y x·u)
    x += rate g u                    u += rate g x

Targets come a tile at a time, so that their part of each product stays in registers. `signs` has a
lane for each; a sign of 0 turns off a lane that only fills the tile. `scores` is scratch.
"""

from typing import Any

from w2v_kernels.jit import inlined
from w2v_kernels.matrices import Floats, Ids
from w2v_kernels.simd import (
    LANES,
    absolute,
    add_to,
    add_up,
    load,
    outer,
    spread,
    store,
    totals,
    unzip,
    where_less,
    zeros,
)

WIDEST_TILE = 6  # two inputs' sums and their operands then fill AVX2's 16 registers
Tile = tuple[int, ...]


@inlined
def step_many(
    inputs: Floats,
    changes: Floats,
    slots: Ids,
    count: int,
    outputs: Floats,
    targets: Tile,
    signs: Any,
    rate: float,
    scores: Floats,
) -> Any:
    """Learn from the first `count` rows named in `slots`; as they share the targets, that is three
    small matrix products. The inputs' moves go to `changes`. Returns a loss for each target.
    """
    for c in range(0, count - 1, 2):  # two inputs at a time halves the loads
        pair = slots[c], slots[c + 1]
        products = zeros(targets + targets)
        for d in range(0, inputs.shape[1], LANES):
            products += outer(load(inputs, pair, d), load(outputs, targets, d))
        first, second = unzip(products)
        store(scores, c, 0, totals(first))
        store(scores, c + 1, 0, totals(second))
    if count % 2:
        store(scores, count - 1, 0, _dots(inputs, slots[count - 1], outputs, targets))

    loss = zeros(1)
    for c in range(count):
        loss += _weigh(load(scores, c, 0), signs, rate, scores, c)

    for d in range(0, inputs.shape[1], LANES):
        u = load(outputs, targets, d)
        moves = zeros(targets)
        for c in range(count):
            g, slot = spread(scores, c, 0, targets), slots[c]
            moves += g * load(inputs, slot, d)
            store(changes, slot, d, add_up(load(changes, slot, d), g * u))
        add_to(outputs, targets, d, moves)
    return loss


@inlined
def step_one(
    hidden: Floats, outputs: Floats, targets: Tile, signs: Any, rate: float, scores: Floats
) -> Any:
    """Learn from row 0 of `hidden`, and add its move to row 1. Returns a loss for each target."""
    loss = _weigh(_dots(hidden, 0, outputs, targets), signs, rate, scores, 0)
    g = spread(scores, 0, 0, targets)
    for d in range(0, hidden.shape[1], LANES):
        move = add_up(load(hidden, 1, d), g * load(outputs, targets, d))
        add_to(outputs, targets, d, g * load(hidden, 0, d))
        store(hidden, 1, d, move)
    return loss


@inlined
def _dots(inputs: Floats, row: int, outputs: Floats, targets: Tile) -> Any:
    products = zeros(targets)
    for d in range(0, inputs.shape[1], LANES):
        products += load(inputs, row, d) * load(outputs, targets, d)
    return totals(products)


@inlined
def _weigh(dots: Any, signs: Any, rate: float, scores: Floats, row: int) -> Any:
    """Put rate × g in that row of `scores`, and return the loss."""
    error, loss = logistic(dots * signs)
    store(scores, row, 0, error * (signs * rate))
    return loss * (signs * signs)


@inlined
def logistic(z: Any) -> tuple[Any, Any]:
    """σ(-z) and log(1 + exp(-z)) for each lane, to about 1e-5, whatever the size of z."""
    # exp(-|z|) is the 16th power of a polynomial. Both polynomials are least-squares fits.
    t = where_less(absolute(z), 16.0, absolute(z), 16.0)
    e = 1.0 + t * (-0.062499801 + t * (0.001952623 + t * (-4.033157e-05 + t * 5.43219e-07)))
    e *= e
    e *= e
    e *= e
    e *= e
    log_one_plus_e = e * (
        0.999397 + e * (-0.491216 + e * (0.2879318 + e * (-0.1347412 + e * 0.03179518)))
    )
    return where_less(z, 0.0, 1.0, e) / (1.0 + e), log_one_plus_e - where_less(z, 0.0, z, 0.0)
