"""The exact softmax over the whole vocabulary, which suits only a small one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import inlined
from w2v_kernels.simd.matrices import Floats, Ids, zero_matrix
from w2v_kernels.simd.operations import LANES, add_to, add_up, load, spread, store, totals, zeros
from w2v_kernels.word2vec.loss import Ring
from w2v_kernels.word2vec.rows import Outputs, destination
from w2v_kernels.word2vec.sampling import Windows

_NEGLIGIBLE = np.float32(-50)  # exp of less soon gives denormal numbers, which are very slow


class SoftmaxStep(NamedTuple):
    """An input x (D,) predicts C true words t, with the outputs U (V, D):

    S = U @ x                                 loss = Σ_t log Σ exp(S) - S[t]
    G = rate * Σ_t (onehot(t) - softmax(S))   x += G @ U;  U += outer(G, x)
    """

    outputs: Outputs
    g: Floats  # (1, V + LANES): S, then exp(S), then G

    def update_skipgram(self, ring: Ring, windows: Windows, i: int, rate: float) -> float:
        """The centre predicts its context, so that all the pairs share one softmax."""
        slot, words = i & (len(ring.vectors) - 1), windows.words
        x, before, after = ring.vectors[slot : slot + 1], windows.starts[i], windows.stops[i]
        loss = _gradient(self, x, words[before:i], words[i + 1 : after], rate)
        _update(self, x, ring.updates, slot)
        return loss

    def update_cbow(self, x: Floats, sums: Floats, windows: Windows, i: int, rate: float) -> float:
        wrap = len(sums) - 1
        for d in range(0, x.shape[1], LANES):
            store(sums, (i + 1) & wrap, d, load(sums, i & wrap, d))
        loss = _gradient(self, x, windows.words[i : i + 1], windows.words[:0], rate)
        _update(self, x, sums, (i + 1) & wrap)
        return loss


@dataclass(frozen=True)
class Softmax:
    words: int

    @property
    def untrained(self) -> float:
        return math.log(self.words)

    def scores(self, inputs: int) -> int:
        return self.words

    def step(self, outputs: Outputs, words: Ids, reach: int, seed: int) -> SoftmaxStep:
        return SoftmaxStep(outputs, zero_matrix(1, self.words + LANES))


@inlined
def _gradient(step: SoftmaxStep, x: Floats, true: Ids, more_true: Ids, rate: float) -> float:
    """Leave G in `step.g`, and return the loss. The true words come in two parts."""
    _score(step.outputs.matrix, x, step.g)
    g, count = step.g[0, : len(step.outputs.matrix)], len(true) + len(more_true)
    highest = g[0]  # is subtracted from every score, so that exp cannot overflow
    for score in g:
        highest = max(highest, score)
    loss = partition = 0.0
    for part in true, more_true:
        for word in part:
            loss += highest - g[word]
    for w in range(len(g)):
        g[w] = np.exp(max(g[w] - highest, _NEGLIGIBLE))
        partition += g[w]
    scale = np.float32(-rate * count / partition)
    for w in range(len(g)):
        g[w] *= scale
    for part in true, more_true:
        for word in part:
            g[word] += rate
    return loss + count * np.log(partition)


@inlined
def _score(outputs: Floats, x: Floats, scores: Floats) -> None:
    """scores = U @ x"""
    for first in range(0, len(outputs), 4):
        rows = _four_rows(first, outputs)
        products = zeros(rows)
        for d in range(0, x.shape[1], LANES):
            products += load(outputs, rows, d) * load(x, 0, d)
        store(scores, 0, first, totals(products))
    store(scores, 0, len(outputs), zeros(1))  # G is 0 for the repeats that fill the last four


@inlined
def _update(step: SoftmaxStep, x: Floats, updates: Floats, row: int) -> None:
    """updates[row] += G @ U;  U += outer(G, x)"""
    outputs = step.outputs.matrix
    for first in range(0, len(outputs), 4):
        rows = _four_rows(first, outputs)
        g = spread(step.g, 0, first, rows)
        for d in range(0, x.shape[1], LANES):
            store(updates, row, d, add_up(load(updates, row, d), g * load(outputs, rows, d)))
            add_to(destination(outputs, step.outputs.sums), rows, d, g * load(x, 0, d))


@inlined
def _four_rows(first: int, matrix: Floats) -> tuple[int, int, int, int]:
    last = len(matrix) - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
