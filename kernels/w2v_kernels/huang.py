"""Huang, Socher, Manning and Ng (2012): a window should outscore itself with another last word.

    score(x) = local([the words before; x]) + global([the document's idf-weighted mean; x])
    loss = the mean over the noise words x' of max(0, 1 - score(x) + score(x'))

Each example also pays decay/2 |x|², left out of the reported loss, or the vectors would grow until
every tanh unit is saturated.
A word's change is multiplied by its `pace`, which keeps frequent words from being thrown about.
"""

from typing import NamedTuple

from w2v_kernels.dense import clear
from w2v_kernels.jit import inlined, kernel
from w2v_kernels.matrices import Floats, Ids, Longs, prefetch_rows
from w2v_kernels.scorer import Scorer, add_scores, learn_scores
from w2v_kernels.simd import LANES, add_to, load, store, zeros


class Words(NamedTuple):
    vectors: Floats
    idf: Floats
    pace: Floats
    decay: float


class Examples(NamedTuple):
    """Example i ends at `ids[positions[i]]`, in the document `ids[start:stop]` that row
    `documents[i]` of `bounds` gives. `bounds` is empty if there is no global network.
    """

    ids: Ids
    positions: Longs
    documents: Longs
    bounds: Longs


class Scratch(NamedTuple):
    means: Floats  # a row for each document; these two must be zero before each call
    mean_moves: Floats
    windows: Ids  # for each example of a batch, its last word and then those before it
    scores: Floats


@kernel
def learn(
    words: Words,
    local: Scorer,
    whole: Scorer,
    examples: Examples,
    word_rate: float,
    network_rate: float,
    scratch: Scratch,
) -> tuple[float, int]:
    """Learn from the examples a batch at a time. Returns the summed loss and their number."""
    ids, positions, documents, bounds = examples
    means, mean_moves, windows, scores = scratch
    for row in range(len(bounds)):
        _take_mean(words, ids[bounds[row, 0] : bounds[row, 1]], means, row)
    loss = 0.0
    for first in range(0, len(positions), len(windows)):
        count = min(len(windows), len(positions) - first)
        for i in range(count):
            _read_window(words, ids, positions[first + i], windows[i])
        for i in range(count):
            _fill_local(words, windows[i], local, i)
            if len(bounds):
                _copy(words.vectors, windows[i, 0], whole.word.inputs, i, 0)
                _copy(means, documents[first + i], whole.context.inputs, i, 0)
        scorers = local, whole
        clear(scores)
        for which in range(2 if len(bounds) else 1):
            add_scores(scorers[which], count, scores)
        loss += _hinge(scores[:count])
        for which in range(2 if len(bounds) else 1):
            learn_scores(scorers[which], count, scores, network_rate)
        for i in range(count):
            _move_local(words, windows[i], local, i, word_rate)
            if len(bounds):
                _move(words, windows[i, 0], whole.word.moves, i, 0, word_rate)
                _add(mean_moves, documents[first + i], whole.context.moves, i, 0, 1.0)
    for row in range(len(bounds)):
        _move_mean(words, ids[bounds[row, 0] : bounds[row, 1]], mean_moves, row, word_rate)
    return loss, len(positions)


@inlined
def _hinge(scores: Floats) -> float:
    """Replace each score with -d loss / d score, and return the loss."""
    loss, share = 0.0, 1 / (scores.shape[1] - 1)
    for row in scores:
        true_score, row[0] = row[0], 0
        for k in range(1, len(row)):
            shortfall = 1 - true_score + row[k]
            row[k] = 0 if shortfall <= 0 else -share
            row[0] -= row[k]
            loss -= row[k] * shortfall  # NaN gets through, so that divergence is seen
    return loss


@inlined
def _read_window(words: Words, ids: Ids, position: int, window: Ids) -> None:
    """Places before the start of the line get -1, and count as a zero vector."""
    inside = True
    for back in range(len(window)):
        inside = inside and back <= position and ids[position - back] >= 0
        window[back] = ids[position - back] if inside else -1
        if inside:
            prefetch_rows(words.vectors, window[back])


@inlined
def _fill_local(words: Words, window: Ids, local: Scorer, i: int) -> None:
    _copy(words.vectors, window[0], local.word.inputs, i, 0)
    for slot, word in enumerate(window[1:]):
        _copy(words.vectors, word, local.context.inputs, i, slot * words.vectors.shape[1])


@inlined
def _move_local(words: Words, window: Ids, local: Scorer, i: int, rate: float) -> None:
    _move(words, window[0], local.word.moves, i, 0, rate)
    _move(words, window[0], local.word.inputs, i, 0, -rate * words.decay)
    for slot, word in enumerate(window[1:]):
        if word >= 0:
            _move(words, word, local.context.moves, i, slot * words.vectors.shape[1], rate)


@inlined
def _take_mean(words: Words, document: Ids, means: Floats, row: int) -> None:
    share = 1 / _total_idf(words, document)
    for word in document:
        if word >= 0:
            _add(means, row, words.vectors, word, 0, share * words.idf[word])


@inlined
def _move_mean(words: Words, document: Ids, moves: Floats, row: int, rate: float) -> None:
    share = 1 / _total_idf(words, document)
    for word in document:
        if word >= 0:
            _move(words, word, moves, row, 0, rate * share * words.idf[word])


@inlined
def _total_idf(words: Words, document: Ids) -> float:
    total = 0.0
    for word in document:
        total += words.idf[word] if word >= 0 else 0.0
    return total


@inlined
def _move(words: Words, word: int, moves: Floats, row: int, column: int, rate: float) -> None:
    _add(words.vectors, word, moves, row, column, rate * words.pace[word])


@inlined
def _add(out: Floats, row: int, source: Floats, source_row: int, column: int, scale: float) -> None:
    for d in range(0, out.shape[1], LANES):
        add_to(out, row, d, load(source, source_row, column + d) * scale)


@inlined
def _copy(source: Floats, source_row: int, out: Floats, row: int, column: int) -> None:
    for d in range(0, source.shape[1], LANES):
        store(out, row, column + d, load(source, source_row, d) if source_row >= 0 else zeros(1))
