"""The exact softmax over the whole vocabulary, which suits only a small one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import inlined
from w2v_kernels.simd.matrices import Floats, Ids, add_row, dot
from w2v_kernels.word2vec.loss import Block, Loss, TrueWords
from w2v_kernels.word2vec.rows import Outputs, destination, with_fixed_width

_NEGLIGIBLE = np.float32(-50)  # exp of less soon gives denormal numbers, which are very slow


class SoftmaxStep(NamedTuple):
    """An input x (D,) predicts C true words t, with the outputs U (V, D):

    S = U @ x                                 loss = Σ_t log Σ exp(S) - S[t]
    G = rate * Σ_t (onehot(t) - softmax(S))   x += G @ U;  U += outer(G, x)
    """

    outputs: Outputs
    true: TrueWords
    g: Floats  # (V,): S, then exp(S), then G
    block_size: int = 1

    def learn(self, block: Block, start: int, stop: int, rate: float) -> float:
        outputs, first, g = self.outputs.matrix, self.true.first, self.g
        for w in range(len(g)):
            g[w] = dot(outputs, w, block.x, 0)
        loss = _gradient(g, self.true.words[first[start] : first[stop]], rate)
        for w in range(len(g)):
            add_row(block.updates, 0, outputs, w, g[w])
            add_row(destination(outputs, self.outputs.sums), w, block.x, 0, g[w])
        return loss


@dataclass(frozen=True)
class Softmax(Loss):
    words: int

    @property
    def untrained(self) -> float:
        return math.log(self.words)

    def scores(self, true_words: int) -> int:
        return self.words

    def step(self, outputs: Outputs, true: TrueWords, place: int) -> SoftmaxStep:
        return SoftmaxStep(with_fixed_width(outputs), true, np.zeros(self.words, np.float32))


@inlined
def _gradient(g: Floats, true: Ids, rate: float) -> float:
    """Turn S into G, and return the loss."""
    highest = g[0]  # is subtracted from every score, so that exp cannot overflow
    for score in g:
        highest = max(highest, score)
    loss = partition = 0.0
    for word in true:
        loss += highest - g[word]
    for w in range(len(g)):
        g[w] = np.exp(max(g[w] - highest, _NEGLIGIBLE))
        partition += g[w]
    scale = np.float32(-rate * len(true) / partition)
    for w in range(len(g)):
        g[w] *= scale
    for word in true:
        g[word] += rate
    return loss + len(true) * np.log(partition)
