"""Skip-gram: a word and each word of its context make a pair, in which one predicts the other.

This file slides the window. The usual update is `update_skipgram` in negative_sampling.py.
"""

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Floats, zero_matrix
from w2v_kernels.simd.operations import LANES, load, store, zeros
from w2v_kernels.word2vec.loss import Ring, Step, ring_size
from w2v_kernels.word2vec.rows import (
    Inputs,
    prefetch_input,
    read_input,
    rows_of,
    update_ngrams,
    update_own_row,
)
from w2v_kernels.word2vec.sampling import Windows


def skipgram(
    inputs: Inputs, step: Step, windows: Windows, reach: int, rate: float
) -> tuple[float, int]:
    """Learn N windows of at most `reach` words a side. Returns the summed loss, and the pairs.

        loss = Σ_i Σ_{j in context(i)} loss(inputs[word j] predicts word i)

    An input is read once, as it enters the window, and updated once, as it leaves.
    """
    size, dim = ring_size(reach), inputs.matrix.shape[1]
    ring = Ring(zero_matrix(size, dim), zero_matrix(size, dim))
    return _slide(inputs, step, windows, reach, rate, ring, zero_matrix(1, dim))


@kernel
def _slide(
    inputs: Inputs, step: Step, windows: Windows, reach: int, rate: float, ring: Ring, kept: Floats
) -> tuple[float, int]:
    words, starts, stops = windows
    wrap, dim = len(ring.vectors) - 1, ring.vectors.shape[1]
    loss, pairs = 0.0, 0
    for i in range(-reach, len(words) + reach):
        if i + reach < len(words):
            prefetch_input(inputs, words, i + reach, 0)
            entering = rows_of(inputs, words[i + reach])
            for d in range(0, dim, LANES):
                store(ring.vectors, (i + reach) & wrap, d, read_input(inputs, entering, d))

        if 0 <= i < len(words):
            loss += step.update_skipgram(ring, windows, i, rate)
            pairs += stops[i] - starts[i] - 1

        if i >= reach:
            prefetch_input(inputs, words, i + reach, 1)
            leaving, slot = rows_of(inputs, words[i - reach]), (i - reach) & wrap
            for d in range(0, dim, LANES):
                update_own_row(inputs, leaving, d, load(ring.updates, slot, d), kept)
                store(ring.updates, slot, d, zeros(1))
            update_ngrams(inputs, leaving, kept)
    return loss, pairs
