"""Huang, Socher, Manning and Ng (2012): a window should outscore itself with another last word.

    net(c, x) = v·tanh(c A + x B + bias)
    score(x) = local(the words before, x) + global(the document's idf-weighted mean, x)
    loss = the mean over the noise words x' of max(0, 1 - score(x) + score(x'))

An example's noise is the words of the next examples in its batch, so c A and x B are computed once,
however many negatives there are. Each example also pays decay/2 |x|², left out of the reported
loss, or the vectors would grow until every tanh unit is saturated.

A batch has N examples with K candidate words each, and a network has H hidden units.
An update is a negative gradient: -d loss / d value.
"""

from typing import NamedTuple

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import (
    Floats,
    Ids,
    add_product,
    add_row,
    clear,
    prefetch_rows,
    scale_row,
)
from w2v_kernels.simd.operations import LANES, add_to, load, logistic, store, total, zeros
from w2v_kernels.simd.packing import transpose_lanes

BIAS, OUTPUT = 0, 1  # the rows of `Scorer.top`


class ScorerLayer(NamedTuple):
    """An example's input is S rows of `table` side by side. Row -1 stands for zeros."""

    rows: Ids  # (examples, S)
    table: Floats  # (V, D)
    target: Floats  # (V, D), which takes the rows' updates
    rates: Floats  # (V,)
    decay: float
    weights: Floats  # (S D, H)
    inputs: Floats  # (N, S D); this and the rest are scratch
    sums: Floats  # (N, H) inputs @ weights; in the backward pass, their updates
    updates: Floats  # (N, S D) of the inputs
    transposed: Floats  # (H, S D)


class Scorer(NamedTuple):
    context: ScorerLayer
    word: ScorerLayer
    top: Floats  # (2, H) the bias and v
    top_updates: Floats  # (2, H), scratch
    hidden: Floats  # (N K, H), scratch


@kernel
def learn(scorers: tuple[Scorer, ...], used: int, rate: float, scores: Floats) -> float:
    """Minibatch SGD of the first `used` networks, whose weights learn at `rate`. Returns the loss.

    scores (N, K), scratch: of each true word, and then of its noise words.
    """
    loss, examples = 0.0, len(scorers[0].word.rows)
    for first in range(0, examples, len(scores)):
        count = min(len(scores), examples - first)
        clear(scores)
        for network in range(used):
            _add_scores(scorers[network], first, scores[:count])
        loss += _hinge(scores[:count])
        for network in range(used):
            _learn_scores(scorers[network], first, scores[:count], rate)
    return loss


@kernel
def _add_scores(scorer: Scorer, first: int, scores: Floats) -> None:
    """scores[i, k] += tanh(c[i] A + x[(i + k) % N] B + bias)·v, where tanh z = 1 - 2 σ(-2z)."""
    (context, word, top, _, hidden), (count, candidates) = scorer, scores.shape
    for layer in (context, word):
        _forward(layer, layer.rows[first : first + count])
    for i in range(count):
        for k in range(candidates):
            other, score = (i + k) % count, zeros(1)
            for u in range(0, top.shape[1], LANES):
                z = load(context.sums, i, u) + load(word.sums, other, u) + load(top, BIAS, u)
                h = 1.0 - 2.0 * logistic(2.0 * z)[0]
                store(hidden, i * candidates + k, u, h)
                score += h * load(top, OUTPUT, u)
            scores[i, k] += total(score)


@inlined
def _forward(layer: ScorerLayer, rows: Ids) -> None:
    dim = layer.table.shape[1]
    for i in range(len(rows)):
        for slot, row in enumerate(rows[i]):
            prefetch_rows(layer.table, rows[(i + 4) % len(rows), slot])
            for d in range(0, dim, LANES):
                value = load(layer.table, row, d) if row >= 0 else zeros(1)
                store(layer.inputs, i, slot * dim + d, value)
    clear(layer.sums)
    add_product(layer.sums, layer.inputs, layer.weights)


@inlined
def _hinge(scores: Floats) -> float:
    """Replace each score with -d loss / d score, and return the loss."""
    loss, share = 0.0, 1 / (scores.shape[1] - 1)
    for row in scores:
        true_score, row[0] = row[0], 0
        for k in range(1, len(row)):
            violation = 1 - true_score + row[k]
            row[k] = 0 if violation <= 0 else -share
            row[0] -= row[k]
            loss -= row[k] * violation  # NaN gets through, so that divergence is seen
    return loss


@kernel
def _learn_scores(scorer: Scorer, first: int, score_updates: Floats, rate: float) -> None:
    """d score / d v = h      d score / d (c A + x B + bias) = v (1 - h²)"""
    (context, word, top, top_updates, hidden), (count, candidates) = scorer, score_updates.shape
    for matrix in (context.sums, word.sums, top_updates):
        clear(matrix)
    for i in range(count):
        for k, score_update in enumerate(score_updates[i]):
            if score_update == 0:
                continue
            for u in range(0, top.shape[1], LANES):
                h = load(hidden, i * candidates + k, u)
                update = load(top, OUTPUT, u) * (1.0 - h * h) * score_update
                add_to(context.sums, i, u, update)
                add_to(word.sums, (i + k) % count, u, update)
                add_to(top_updates, BIAS, u, update)
                add_to(top_updates, OUTPUT, u, h * score_update)
    for layer in (context, word):
        _backward(layer, layer.rows[first : first + count], rate)
    for row in (BIAS, OUTPUT):
        add_row(top, row, top_updates, row, rate)


@inlined
def _backward(layer: ScorerLayer, rows: Ids, rate: float) -> None:
    """updates = sums @ weights.T - decay inputs      weights += rate inputs.T @ sums"""
    _, _, target, rates, decay, weights, inputs, sums, updates, transposed = layer
    transpose_lanes(weights, transposed)
    clear(updates)
    add_product(updates, sums, transposed)
    for i in range(len(rows)):
        scale_row(sums, i, rate)
        if decay:
            add_row(updates, i, inputs, i, -decay)
        for slot, row in enumerate(rows[i]):
            if row >= 0:
                add_row(target, row, updates, i, rates[row], slot * target.shape[1])
    add_product(weights, inputs, sums, transposed=True)
