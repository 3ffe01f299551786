"""A network that scores a word x in a context c, as Huang's model has two of:

    h = tanh(c A + x B + bias)      score = h·v

Example i of a batch is scored with its own word and with those of the next examples, which serve
as its noise. So c A and x B are computed once, however many negatives there are.

A batch has N examples with K candidate words each, and the network has H hidden units.
An update is a negative gradient: -d loss / d value.
"""

from typing import Any, NamedTuple

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.dense import add_product, add_row, clear, scale_row
from w2v_kernels.simd.logistic import logistic
from w2v_kernels.simd.matrices import Floats, zero_matrix
from w2v_kernels.simd.operations import LANES, add_to, load, store, total, zeros
from w2v_kernels.simd.packing import transpose_lanes

BIAS, OUTPUT = 0, 1  # the rows of `Scorer.top`


class Layer(NamedTuple):
    """A weight matrix, with one thread's buffers for a batch."""

    weights: Floats  # (I, H)
    inputs: Floats  # (N, I)
    sums: Floats  # (N, H) inputs @ weights; in the backward pass, their updates
    updates: Floats  # (N, I) of the inputs
    transposed: Floats  # (H, I) scratch


class Scorer(NamedTuple):
    context: Layer
    word: Layer
    top: Floats  # (2, H) the bias and v
    top_updates: Floats  # (2, H)
    hidden: Floats  # (N K, H)


def new_scorer(context: Floats, word: Floats, top: Floats, batch: int, candidates: int) -> Scorer:
    units = top.shape[1]

    def layer(weights: Floats) -> Layer:
        width = len(weights)
        shapes = (batch, width), (batch, units), (batch, width), (units, width)
        return Layer(weights, *(zero_matrix(*shape) for shape in shapes))

    hidden = zero_matrix(batch * candidates, units)
    return Scorer(layer(context), layer(word), top, zero_matrix(2, units), hidden)


@kernel
def add_scores(scorer: Scorer, count: int, scores: Floats) -> None:
    """The forward pass for the first `count` examples. scores (N, K).

    scores[i, k] += tanh(c[i] A + x[(i + k) % count] B + bias)·v
    """
    context, word, top, _, hidden = scorer
    for layer in (context, word):
        clear(layer.sums)
        add_product(layer.sums, layer.inputs, layer.weights)
    for i in range(count):
        for k in range(scores.shape[1]):
            other, score = (i + k) % count, zeros(1)
            for u in range(0, top.shape[1], LANES):
                h = _tanh(load(context.sums, i, u) + load(word.sums, other, u) + load(top, BIAS, u))
                store(hidden, i * scores.shape[1] + k, u, h)
                score += h * load(top, OUTPUT, u)
            scores[i, k] += total(score)


@kernel
def learn_scores(scorer: Scorer, count: int, score_updates: Floats, rate: float) -> None:
    """The backward pass: one SGD step on the weights. Each layer keeps its inputs' updates.

    score_updates (N, K): -d loss / d scores.

        d score / d v = h      d score / d (c A + x B + bias) = v (1 - h²)
    """
    context, word, top, top_updates, hidden = scorer
    for matrix in (context.sums, word.sums, top_updates):
        clear(matrix)
    for i in range(count):
        for k in range(score_updates.shape[1]):
            other, score_update = (i + k) % count, score_updates[i, k]
            if score_update == 0:
                continue
            for u in range(0, top.shape[1], LANES):
                h = load(hidden, i * score_updates.shape[1] + k, u)
                update = load(top, OUTPUT, u) * (1.0 - h * h) * score_update
                add_to(context.sums, i, u, update)
                add_to(word.sums, other, u, update)
                add_to(top_updates, BIAS, u, update)
                add_to(top_updates, OUTPUT, u, h * score_update)
    for layer in (context, word):
        _learn_layer(layer, rate)
    for row in (BIAS, OUTPUT):
        add_row(top, row, top_updates, row, rate)


@inlined
def _learn_layer(layer: Layer, rate: float) -> None:
    """With S the sums' updates:  updates = S @ weights.T;  weights += rate inputs.T @ S"""
    weights, inputs, sums, updates, transposed = layer
    transpose_lanes(weights, transposed)
    clear(updates)
    add_product(updates, sums, transposed)
    for i in range(len(sums)):
        scale_row(sums, i, rate)
    add_product(weights, inputs, sums, transposed=True)


@inlined
def _tanh(z: Any) -> Any:
    """tanh z = 1 - 2 σ(-2z)"""
    return 1.0 - 2.0 * logistic(2.0 * z)[0]
