"""A network that scores a word x in a context c, as Huang's model has two of:

    h = tanh(c A + x B + bias)      score = h·v

Example i of a batch is scored with its own word and with those of the next examples, which serve
as its noise. So c A and x B are computed once, however many negatives there are.
"""

from typing import Any, NamedTuple

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.dense import add_product, add_row, clear, scale_row, transpose
from w2v_kernels.simd.logistic import logistic
from w2v_kernels.simd.matrices import Floats, zero_matrix
from w2v_kernels.simd.operations import LANES, add_to, load, store, total, zeros

BIAS, OUTPUT = 0, 1  # the rows of `Scorer.top`


class Layer(NamedTuple):
    """A weight matrix, and one thread's batch on its way through it."""

    weights: Floats
    inputs: Floats
    sums: Floats  # inputs @ weights; on the way back, their moves
    moves: Floats  # of the inputs
    transposed: Floats


class Scorer(NamedTuple):
    context: Layer
    word: Layer
    top: Floats
    top_moves: Floats
    hidden: Floats  # a row for each score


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
    """scores[i, k] += the score of example (i + k)'s word in example i's context."""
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
def learn_scores(scorer: Scorer, count: int, pulls: Floats, rate: float) -> None:
    """With pulls = -d loss / d scores, update the weights and leave -d loss / d inputs in `moves`.

    d score / d v = h, and d score / d (c A + x B + bias) = v (1 - h²).
    """
    context, word, top, top_moves, hidden = scorer
    for matrix in (context.sums, word.sums, top_moves):
        clear(matrix)
    for i in range(count):
        for k in range(pulls.shape[1]):
            other, pull = (i + k) % count, pulls[i, k]
            if pull == 0:
                continue
            for u in range(0, top.shape[1], LANES):
                h = load(hidden, i * pulls.shape[1] + k, u)
                move = load(top, OUTPUT, u) * (1.0 - h * h) * pull
                add_to(context.sums, i, u, move)
                add_to(word.sums, other, u, move)
                add_to(top_moves, BIAS, u, move)
                add_to(top_moves, OUTPUT, u, h * pull)
    for layer in (context, word):
        _learn_layer(layer, rate)
    for row in (BIAS, OUTPUT):
        add_row(top, row, top_moves, row, rate)


@inlined
def _learn_layer(layer: Layer, rate: float) -> None:
    """With the moves of the sums in S:  moves = S @ weights.T;  weights += rate inputs.T @ S"""
    weights, inputs, sums, moves, transposed = layer
    transpose(weights, transposed)
    clear(moves)
    add_product(moves, sums, transposed)
    for i in range(len(sums)):
        scale_row(sums, i, rate)
    add_product(weights, inputs, sums, transposed=True)


@inlined
def _tanh(z: Any) -> Any:
    """tanh z = 1 - 2 σ(-2z)"""
    return 1.0 - 2.0 * logistic(2.0 * z)[0]
