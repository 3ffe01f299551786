"""The exact softmax over the whole vocabulary, which suits only a small one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import inlined
from w2v_kernels.simd.matrices import Floats, Ids, zero_matrix
from w2v_kernels.simd.operations import (
    LANES,
    add_to,
    add_up,
    load,
    spread,
    store,
    totals,
    width,
    zeros,
)
from w2v_kernels.word2vec.loss import Block, TrueWords
from w2v_kernels.word2vec.rows import Outputs, destination

_NEGLIGIBLE = np.float32(-50)  # exp of less soon gives denormal numbers, which are very slow


class SoftmaxStep(NamedTuple):
    """An input x (D,) predicts C true words t, with the outputs U (V, D):

    S = U @ x                                 loss = Σ_t log Σ exp(S) - S[t]
    G = rate * Σ_t (onehot(t) - softmax(S))   x += G @ U;  U += outer(G, x)
    """

    outputs: Outputs
    true: TrueWords
    g: Floats  # (1, V + LANES): S, then exp(S), then G
    block_size: int = 1

    def learn(self, block: Block, start: int, stop: int, rate: float) -> float:
        true = self.true.words[self.true.first[start] : self.true.first[stop]]
        loss = _gradient(self, block.x, true, rate)
        _update(self, block.x, block.updates)
        return loss


@dataclass(frozen=True)
class Softmax:
    words: int

    @property
    def untrained(self) -> float:
        return math.log(self.words)

    def scores(self, true_words: int) -> int:
        return self.words

    def output_uses(self, uses: Floats) -> Floats:
        return uses

    def step(self, outputs: Outputs, true: TrueWords, place: int) -> SoftmaxStep:
        return SoftmaxStep(outputs, true, zero_matrix(1, self.words + LANES))


@inlined
def _gradient(step: SoftmaxStep, x: Floats, true: Ids, rate: float) -> float:
    """Leave G in `step.g`, and return the loss."""
    _score(step.outputs.matrix, x, step.g)
    g, count = step.g[0, : len(step.outputs.matrix)], len(true)
    highest = g[0]  # is subtracted from every score, so that exp cannot overflow
    for score in g:
        highest = max(highest, score)
    loss = partition = 0.0
    for word in true:
        loss += highest - g[word]
    for w in range(len(g)):
        g[w] = np.exp(max(g[w] - highest, _NEGLIGIBLE))
        partition += g[w]
    scale = np.float32(-rate * count / partition)
    for w in range(len(g)):
        g[w] *= scale
    for word in true:
        g[word] += rate
    return loss + count * np.log(partition)


@inlined
def _score(outputs: Floats, x: Floats, scores: Floats) -> None:
    """scores = U @ x"""
    for first in range(0, len(outputs), 4):
        rows = _four_rows(first, outputs)
        products = zeros(rows)
        for d in range(0, width(x), LANES):
            products += load(outputs, rows, d) * load(x, 0, d)
        store(scores, 0, first, totals(products))
    store(scores, 0, len(outputs), zeros(1))  # G is 0 for the repeats that fill the last four


@inlined
def _update(step: SoftmaxStep, x: Floats, updates: Floats) -> None:
    """updates += G @ U;  U += outer(G, x)"""
    outputs = step.outputs.matrix
    for first in range(0, len(outputs), 4):
        rows = _four_rows(first, outputs)
        g = spread(step.g, 0, first, rows)
        for d in range(0, width(x), LANES):
            store(updates, 0, d, add_up(load(updates, 0, d), g * load(outputs, rows, d)))
            add_to(destination(outputs, step.outputs.sums), rows, d, g * load(x, 0, d))


@inlined
def _four_rows(first: int, matrix: Floats) -> tuple[int, int, int, int]:
    last = len(matrix) - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
