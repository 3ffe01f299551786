"""How differently two models use their shared words. No measure here needs them aligned."""

from collections.abc import Iterator

import numpy as np

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.geometry.shared import SharedWords
from w2vcli.report import progress
from w2vcli.vectors.query import best_rows
from w2vcli.vectors.vectors import Model

LANDMARKS = 2_000  # the commonest shared words
HALF_TRUSTED_COUNT = 20
NEIGHBOURS = 10
_BLOCK_WORDS = 500
_BLOCK_SCORES = 1 << 23


def distances(a: Model, b: Model, shared: SharedWords) -> Floats:
    """For each shared word, (1 − cos(p_a, p_b)) · count / (count + 20), from 0 to 1.

    A word's profile p holds max(0, cos(word, landmark))² for each landmark. The weak cosines that
    this drops are mostly the noise of training, as is much of the vector of a rare word.
    """
    use_outputs = _has_word_outputs(a) and _has_word_outputs(b)
    sides = _profiles(a, shared.rows_a, use_outputs), _profiles(b, shared.rows_b, use_outputs)
    parts = []
    with progress("Comparing", len(shared), "words") as advance:
        for ours, theirs in zip(*sides, strict=True):
            comparable = ours.any(axis=1) & theirs.any(axis=1)
            parts.append(np.clip(1 - np.vecdot(ours, theirs), 0, 1) * comparable)
            advance(len(ours))
    trust = shared.counts / (shared.counts + HALF_TRUSTED_COUNT)
    return np.asarray(np.concatenate(parts) * trust, np.float32)


def _has_word_outputs(model: Model) -> bool:
    """An output row knows only the word's contexts, whereas subwords tie a vector to its spelling.

    Those of a hierarchical softmax belong to the nodes of its tree.
    """
    return model.outputs is not None and model.settings.get("loss") != "hierarchical"


def _profiles(model: Model, rows: Longs, use_outputs: bool) -> Iterator[Floats]:
    """Blocks of (words, landmarks), each row of length 1 or 0."""
    words = contexts = model.vectors.matrix
    if use_outputs and model.outputs is not None and model.inputs is not None:
        # The finished vectors make the better landmarks, unless they are concatenated.
        words = model.outputs
        contexts = contexts if contexts.shape == words.shape else model.inputs
    common = rows[:LANDMARKS]
    landmarks = _centred(contexts[common], unit_rows(contexts[common]).mean(axis=0))
    centre = unit_rows(words[common]).mean(axis=0)
    for start in range(0, len(rows), _BLOCK_WORDS):
        cosines = _centred(words[rows[start : start + _BLOCK_WORDS]], centre) @ landmarks.T
        np.fill_diagonal(cosines[:, start:], 0)  # a landmark says nothing of itself
        yield unit_rows(np.square(np.maximum(cosines, 0, out=cosines), out=cosines))


def _centred(matrix: Floats, centre: Floats) -> Floats:
    return unit_rows((unit_rows(matrix) - centre) * matrix.any(axis=1, keepdims=True))


def neighbour_overlap(a: Floats, b: Floats) -> float:
    """The share of a landmark's ten nearest words that are the same on both sides, on average.

    `a` and `b` are the unit vectors of the shared words.
    """
    ours, theirs = _nearest(a), _nearest(b)
    return float((ours[:, :, None] == theirs[:, None, :]).any(axis=2).mean())


def _nearest(units: Floats) -> Longs:
    asked, count = units[:LANDMARKS], min(NEIGHBOURS, len(units) - 1)
    step, nearest = max(1, _BLOCK_SCORES // len(units)), []
    for start in range(0, len(asked), step):
        cosines = asked[start : start + step] @ units.T
        np.fill_diagonal(cosines[:, start:], -np.inf)
        nearest += [best_rows(row, count) for row in cosines]
    return np.array(nearest)
