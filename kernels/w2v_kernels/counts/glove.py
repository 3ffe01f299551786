"""GloVe's update. For word i and context j, which occur together X times:

    error = w_i·c_j + b_i + b_j - log X      loss = f(X) error² / 2      g = f(X) error
    w_i -= rate g c_j / √S_i                 S_i += mean((rate g c_j)²)
    T_i += g²                                b_i -= g / √T_i

and the same for the context. S and T are AdaGrad's sums, and start at 1. As in the authors' C tool,
the rate is inside S and the biases have none. Unlike it, a vector has one S and not one for each
dimension, which spares D square roots and divisions, and `_damping` guards high learning rates.
"""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.counts.cooccurrence import Cells
from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Floats, Longs, prefetch_rows
from w2v_kernels.simd.operations import LANES, load, prefetch, store, total, width, zeros
from w2v_kernels.simd.rng import below, random_bits

WORD_CLASSES, CONTEXT_CLASSES = 4, 128
PATCHES = WORD_CLASSES * CONTEXT_CLASSES
BIAS, BIAS_SQUARES, VECTOR_SQUARES = range(3)  # the columns of `scalars`: b, T and S
_MAX_GAIN, _MIN_DAMPING = np.float32(1.5), np.float32(0.25)
_AHEAD = 8  # how many cells early their rows are prefetched


@kernel
def deal_patches(cells: Cells, seed: int, ends: Longs, dealt: Cells) -> None:
    """A counting sort of `cells` (N,) by patch into `dealt`, and a shuffle of each patch back.

    A patch holds few words and few contexts, so that their vectors stay in the cache.
    `ends` (PATCHES,) starts as zeros, and gets where each patch ends.
    """
    for cell in cells:
        ends[_patch_of(cell)] += 1
    start = 0
    for patch in range(len(ends)):
        start, ends[patch] = start + ends[patch], start
    for cell in cells:
        dealt[ends[_patch_of(cell)]] = cell
        ends[_patch_of(cell)] += 1
    start = 0
    for end in ends:  # Fisher and Yates's shuffle, inside out
        for k in range(start, end):
            other = start + below(random_bits(seed, k), k - start + 1)
            cells[k] = cells[other]
            cells[other] = dealt[k]
        start = end


@inlined
def _patch_of(cell: Any) -> int:
    word_class, context_class = cell["word"] % WORD_CLASSES, cell["context"] % CONTEXT_CLASSES
    return int(context_class * WORD_CLASSES + word_class)


class GloveRows(NamedTuple):
    """The parameters of the words, or of the contexts."""

    vectors: Floats  # (V, D), best `fixed`
    scalars: Floats  # (V, 3)


@kernel
def learn_cells(
    words: GloveRows,
    contexts: GloveRows,
    cells: Cells,
    logs: Floats,
    weights: Floats,
    rate: np.float32,
    dim: int,
) -> float:
    """One AdaGrad update for each cell, by the formulas above. Returns the summed loss.

    cells (N,), logs (N,): log X, weights (N,): f(X). `dim` is D without its padding.
    """
    loss, per_number = 0.0, np.float32(1 / dim)
    for k in range(len(cells)):
        if k + _AHEAD < len(cells):
            _prefetch(words, cells[k + _AHEAD]["word"])
            _prefetch(contexts, cells[k + _AHEAD]["context"])
        i, j = np.uint32(cells[k]["word"]), np.uint32(cells[k]["context"])  # no wraparound check
        dot, w_square, c_square = _products(words.vectors, i, contexts.vectors, j)
        error = dot + words.scalars[i, BIAS] + contexts.scalars[j, BIAS] - logs[k]
        g = weights[k] * error
        loss += g * error
        w_rate = _adagrad(words.scalars, i, g, rate, c_square * per_number)
        c_rate = _adagrad(contexts.scalars, j, g, rate, w_square * per_number)
        g *= _damping(gain=weights[k] * (w_rate * c_square + c_rate * w_square))
        w_step, c_step = w_rate * g, c_rate * g
        for d in range(0, width(words.vectors), LANES):
            w, c = load(words.vectors, i, d), load(contexts.vectors, j, d)
            store(words.vectors, i, d, w - c * w_step)
            store(contexts.vectors, j, d, c - w * c_step)
    return loss / 2


@inlined
def _products(
    words: Floats, i: np.uint32, contexts: Floats, j: np.uint32
) -> tuple[np.float32, np.float32, np.float32]:
    """w·c, |w|² and |c|², in one sweep."""
    dot = w_square = c_square = zeros(1)
    for d in range(0, width(words), LANES):
        w, c = load(words, i, d), load(contexts, j, d)
        dot, w_square, c_square = dot + w * c, w_square + w * w, c_square + c * c
    return total(dot), total(w_square), total(c_square)


@inlined
def _adagrad(
    scalars: Floats, row: np.uint32, g: np.float32, rate: np.float32, mean_square: np.float32
) -> np.float32:
    """Update the bias and both sums, and return the vector's learning rate."""
    own_rate = rate / np.sqrt(scalars[row, VECTOR_SQUARES])
    scalars[row, VECTOR_SQUARES] += rate * g * rate * g * mean_square
    scalars[row, BIAS_SQUARES] += g * g  # first, so that no step of a bias is longer than 1
    scalars[row, BIAS] -= g / np.sqrt(scalars[row, BIAS_SQUARES])
    return own_rate


@inlined
def _damping(gain: np.float32) -> np.float32:
    """An update turns the error into (1 - gain) × error, which diverges for a gain above 2.

    The factor that caps the gain has a floor, so that an absurd rate still fails visibly.
    """
    if gain <= _MAX_GAIN:
        return np.float32(1)
    return max(_MAX_GAIN / gain, _MIN_DAMPING)


@inlined
def _prefetch(side: GloveRows, row: int) -> None:
    prefetch_rows(side.vectors, row)
    prefetch(side.scalars, row, 0)
