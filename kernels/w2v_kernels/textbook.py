"""Skip-gram and CBOW as a textbook has them: a window at a time, by the softmax or by sampling.

A hidden vector h (the centre word's, or the mean of its context's) scores word w as s_w = h·u_w.
For each word t that it should predict (each context word, or the centre word):

    softmax:    loss = log Σ_w exp(s_w) - s_t                      -d loss / d s_w = [w = t] - p_w
    negatives:  loss = log(1 + exp(-s_t)) + Σ_n log(1 + exp(s_n))  -d loss / d s = y σ(-y s)

Moves are added to `moves`. That is the model itself for SGD, and a sum for batch descent.
"""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.matrices import Floats, Ids, zero_matrix
from w2v_kernels.sampling import Windows
from w2v_kernels.simd import LANES, add_to, add_up, load, spread, store, total, totals, zeros

Span = tuple[Any, Any, int]  # positions from the first up to the second, less the third
_HIDDEN, _MOVE = range(2)
_NEGLIGIBLE = np.float32(-50)  # exp of less soon gives denormal numbers, which are very slow


class Matrices(NamedTuple):
    inputs: Floats
    outputs: Floats


class Scratch(NamedTuple):
    hidden: Floats  # h, and its move
    scores: Floats  # one row, with a vector's room past the last word


def new_scratch(words: int, dim: int) -> Scratch:
    return Scratch(zero_matrix(2, dim), zero_matrix(1, words + LANES))


@kernel
def learn_windows(
    model: Matrices,
    moves: Matrices,
    windows: Windows,
    noise: Ids,
    cbow: bool,
    rate: np.float32,
    scratch: Scratch,
) -> tuple[float, int]:
    """Returns the summed loss and the predictions made.

    Row j of `noise` holds the negatives of the word at position j. No columns means the softmax.
    """
    words, starts, stops = windows
    hidden = scratch.hidden
    loss, examples = 0.0, 0
    for i in range(len(words)):
        if stops[i] - starts[i] < 2:
            continue
        centre, context = (i, i + 1, -1), (np.intp(starts[i]), np.intp(stops[i]), i)
        sources, answers = (context, centre) if cbow else (centre, context)
        _average(model.inputs, words, sources, hidden)
        if noise.shape[1]:
            loss += _sampled(model, moves, words, answers, noise, rate, hidden)
        else:
            loss += _softmax(model, moves, words, answers, rate, scratch)
        examples += _size(answers)
        for j in range(sources[0], sources[1]):
            if j != sources[2]:  # each takes the mean's whole move, as in the word2vec tool
                for d in range(0, hidden.shape[1], LANES):
                    add_to(moves.inputs, words[j], d, load(hidden, _MOVE, d))
    return loss, examples


@inlined
def _size(span: Span) -> int:
    return span[1] - span[0] - (span[2] >= 0)


@inlined
def _average(inputs: Floats, words: Ids, span: Span, hidden: Floats) -> None:
    for d in range(0, hidden.shape[1], LANES):
        parts = zeros(1)
        for j in range(span[0], span[1]):
            if j != span[2]:
                parts += load(inputs, words[j], d)
        store(hidden, _HIDDEN, d, parts / _size(span))
        store(hidden, _MOVE, d, zeros(1))


@inlined
def _softmax(
    model: Matrices, moves: Matrices, words: Ids, answers: Span, rate: np.float32, scratch: Scratch
) -> float:
    """All the answers share one softmax."""
    scores = scratch.scores[0, : len(model.outputs)]
    _score_all(model.outputs, scratch)
    highest = scores[0]
    for score in scores:
        highest = max(highest, score)
    loss = partition = 0.0
    for j in range(answers[0], answers[1]):
        if j != answers[2]:
            loss += highest - scores[words[j]]
    for w in range(len(scores)):
        scores[w] = np.exp(max(scores[w] - highest, _NEGLIGIBLE))
        partition += scores[w]
    scale = np.float32(-rate * _size(answers) / partition)
    for w in range(len(scores)):
        scores[w] *= scale
    for j in range(answers[0], answers[1]):
        scores[words[j]] += rate * (j != answers[2])
    _pull_all(model, moves, scratch)
    return loss + _size(answers) * np.log(partition)


@inlined
def _four_rows(first: int, matrix: Floats) -> tuple[int, int, int, int]:
    last = len(matrix) - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)


@inlined
def _score_all(outputs: Floats, scratch: Scratch) -> None:
    hidden, scores = scratch
    for first in range(0, len(outputs), 4):
        rows = _four_rows(first, outputs)
        products = zeros(rows)
        for d in range(0, hidden.shape[1], LANES):
            products += load(outputs, rows, d) * load(hidden, _HIDDEN, d)
        store(scores, 0, first, totals(products))
    store(scores, 0, len(outputs), zeros(1))  # so the rows that only fill a four never move


@inlined
def _pull_all(model: Matrices, moves: Matrices, scratch: Scratch) -> None:
    """`_pull` for every word, with the strengths in `scores`."""
    hidden, scores = scratch
    for first in range(0, len(model.outputs), 4):
        rows = _four_rows(first, model.outputs)
        strengths = spread(scores, 0, first, rows)
        for d in range(0, hidden.shape[1], LANES):
            move = add_up(load(hidden, _MOVE, d), strengths * load(model.outputs, rows, d))
            store(hidden, _MOVE, d, move)
            add_to(moves.outputs, rows, d, strengths * load(hidden, _HIDDEN, d))


@inlined
def _sampled(
    model: Matrices,
    moves: Matrices,
    words: Ids,
    answers: Span,
    noise: Ids,
    rate: np.float32,
    hidden: Floats,
) -> float:
    loss = 0.0
    for j in range(answers[0], answers[1]):
        if j != answers[2]:
            for k in range(-1, noise.shape[1]):
                w, y = (words[j], 1.0) if k < 0 else (noise[j, k], -1.0)
                margin = y * _score(model.outputs, w, hidden)
                small = np.exp(-abs(margin))
                loss += np.log(1 + small) - min(margin, 0.0)
                _pull(
                    model, moves, w, rate * y * (small if margin > 0 else 1) / (1 + small), hidden
                )
    return loss


@inlined
def _score(outputs: Floats, word: int, hidden: Floats) -> np.float32:
    products = zeros(1)
    for d in range(0, hidden.shape[1], LANES):
        products += load(outputs, word, d) * load(hidden, _HIDDEN, d)
    return total(products)


@inlined
def _pull(model: Matrices, moves: Matrices, word: int, strength: float, hidden: Floats) -> None:
    """Move h and the word's output vector towards each other."""
    for d in range(0, hidden.shape[1], LANES):
        add_to(hidden, _MOVE, d, load(model.outputs, word, d) * strength)
        add_to(moves.outputs, word, d, load(hidden, _HIDDEN, d) * strength)
