"""Skip-gram and CBOW as a textbook has them: a window at a time, by the softmax or by sampling.

A hidden vector h (the centre word's, or the mean of its context's) scores word w as s_w = h·u_w.
For each word t that it should predict (each context word, or the centre word):

    softmax:    loss = log Σ_w exp(s_w) - s_t                      -d loss / d s_w = [w = t] - p_w
    negatives:  loss = log(1 + exp(-s_t)) + Σ_n log(1 + exp(s_n))  -d loss / d s = y σ(-y s)

where y is 1 for t and -1 for a negative n. A word's pull is the rate times its -d loss / d s.
Moves are added to `moves`. That is the model itself for SGD, and a sum for batch descent.
"""

from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.dense import add_row, clear_row, dot
from w2v_kernels.simd.matrices import Floats, Ids, zero_matrix
from w2v_kernels.simd.operations import LANES, add_to, add_up, load, spread, store, totals, zeros
from w2v_kernels.word2vec.sampling import Windows

_HIDDEN, _MOVE = range(2)  # the rows of `Scratch.hidden`
_NEGLIGIBLE = np.float32(-50)  # exp of less soon gives denormal numbers, which are very slow


class Matrices(NamedTuple):
    inputs: Floats
    outputs: Floats


class Scratch(NamedTuple):
    positions: Ids  # of a window: its centre, then its context
    hidden: Floats  # h, and its move
    scores: Floats  # one row, with a vector's room past the last word


def new_scratch(words: int, dim: int, reach: int) -> Scratch:
    positions = np.zeros(1 + 2 * reach, np.int32)
    return Scratch(positions, zero_matrix(2, dim), zero_matrix(1, words + LANES))


@kernel
def learn_windows(
    model: Matrices,
    moves: Matrices,
    windows: Windows,
    targets: Ids,
    cbow: bool,
    rate: np.float32,
    scratch: Scratch,
) -> tuple[float, int]:
    """Returns the summed loss and the predictions made.

    Row j of `targets` is the word at position j, then its negatives: none for the softmax.
    """
    words, hidden = windows.words, scratch.hidden
    loss, examples = 0.0, 0
    for i in range(len(words)):
        centre, context = _centre_and_context(windows, i, scratch.positions)
        if len(context) == 0:
            continue
        sources, answers = (context, centre) if cbow else (centre, context)
        _average(model.inputs, words, sources, hidden)
        clear_row(hidden, _MOVE)
        if targets.shape[1] > 1:
            for j in answers:
                loss += _sampled(model, moves, targets[j], rate, hidden)
        else:
            loss += _softmax(model, moves, words, answers, rate, scratch)
        for j in sources:  # each takes the mean's whole move, as in the word2vec tool
            add_row(moves.inputs, words[j], hidden, _MOVE, 1)
        examples += len(answers)
    return loss, examples


@inlined
def _centre_and_context(windows: Windows, i: int, positions: Ids) -> tuple[Ids, Ids]:
    positions[0], count = i, 1
    for j in range(windows.starts[i], windows.stops[i]):
        if j != i:
            positions[count] = j
            count += 1
    return positions[:1], positions[1:count]


@inlined
def _average(inputs: Floats, words: Ids, sources: Ids, hidden: Floats) -> None:
    for d in range(0, hidden.shape[1], LANES):
        parts = zeros(1)
        for j in sources:
            parts += load(inputs, words[j], d)
        store(hidden, _HIDDEN, d, parts / len(sources))


@inlined
def _sampled(
    model: Matrices, moves: Matrices, targets: Ids, rate: np.float32, hidden: Floats
) -> float:
    loss = _pull(model, moves, targets[0], 1.0, rate, hidden)
    for k in range(1, len(targets)):
        loss += _pull(model, moves, targets[k], -1.0, rate, hidden)
    return loss


@inlined
def _pull(
    model: Matrices, moves: Matrices, word: int, y: float, rate: np.float32, hidden: Floats
) -> float:
    """Move h and the word's output vector together, or apart if y is -1. Returns the loss."""
    margin = y * dot(hidden, _HIDDEN, model.outputs, word)
    small = np.exp(-abs(margin))  # so that neither the loss nor σ(-margin) overflows
    pull = rate * y * (small if margin > 0 else 1) / (1 + small)
    for d in range(0, hidden.shape[1], LANES):
        add_to(hidden, _MOVE, d, load(model.outputs, word, d) * pull)
        add_to(moves.outputs, word, d, load(hidden, _HIDDEN, d) * pull)
    return np.log(1 + small) - min(margin, 0.0)


@inlined
def _softmax(
    model: Matrices, moves: Matrices, words: Ids, answers: Ids, rate: np.float32, scratch: Scratch
) -> float:
    """All the answers share one softmax. `scores` holds s_w, then exp(s_w), then each pull."""
    scores = scratch.scores[0, : len(model.outputs)]
    _score_all(model.outputs, scratch.hidden, scratch.scores)
    highest = scores[0]  # is taken from every score, so that exp cannot overflow
    for score in scores:
        highest = max(highest, score)
    loss = partition = 0.0
    for j in answers:
        loss += highest - scores[words[j]]
    for w in range(len(scores)):
        scores[w] = np.exp(max(scores[w] - highest, _NEGLIGIBLE))
        partition += scores[w]
    scale = np.float32(-rate * len(answers) / partition)
    for w in range(len(scores)):
        scores[w] *= scale
    for j in answers:
        scores[words[j]] += rate
    _pull_all(model, moves, scratch.hidden, scratch.scores)
    return loss + len(answers) * np.log(partition)


@inlined
def _score_all(outputs: Floats, hidden: Floats, scores: Floats) -> None:
    """scores = outputs @ h"""
    for first in range(0, len(outputs), 4):
        rows = _four_rows(first, outputs)
        products = zeros(rows)
        for d in range(0, hidden.shape[1], LANES):
            products += load(outputs, rows, d) * load(hidden, _HIDDEN, d)
        store(scores, 0, first, totals(products))
    store(scores, 0, len(outputs), zeros(1))  # so the rows that only fill a four never move


@inlined
def _pull_all(model: Matrices, moves: Matrices, hidden: Floats, pulls: Floats) -> None:
    """h moves by Σ_w pull_w u_w, and each u_w by pull_w h."""
    for first in range(0, len(model.outputs), 4):
        rows = _four_rows(first, model.outputs)
        pull = spread(pulls, 0, first, rows)
        for d in range(0, hidden.shape[1], LANES):
            move = add_up(load(hidden, _MOVE, d), pull * load(model.outputs, rows, d))
            store(hidden, _MOVE, d, move)
            add_to(moves.outputs, rows, d, pull * load(hidden, _HIDDEN, d))


@inlined
def _four_rows(first: int, matrix: Floats) -> tuple[int, int, int, int]:
    last = len(matrix) - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
