"""How differently two models use their shared words. No measure here needs them aligned."""

from collections.abc import Iterator

import numpy as np

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.geometry.shared import SharedWords
from w2vcli.report import progress
from w2vcli.vectors.best import nearest_others
from w2vcli.vectors.vectors import Model

LANDMARKS = 2_000  # the commonest shared words
HALF_TRUSTED_COUNT = 20
NEIGHBOURS = 10
_BLOCK_WORDS = 500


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
            lengths = np.sqrt(np.vecdot(ours, ours)) * np.sqrt(np.vecdot(theirs, theirs))
            cosines = np.vecdot(ours, theirs) / np.where(lengths > 0, lengths, 1)
            parts.append(np.clip(1 - cosines, 0, 1) * (lengths > 0))
            advance(len(ours))
    trust = shared.counts / (shared.counts + HALF_TRUSTED_COUNT)
    return np.asarray(np.concatenate(parts) * trust, np.float32)


def _has_word_outputs(model: Model) -> bool:
    """An output row knows only the word's contexts, whereas subwords tie a vector to its spelling.

    Those of a hierarchical softmax belong to the nodes of its tree.
    """
    return model.outputs is not None and model.settings.get("loss") != "hierarchical"


def _profiles(model: Model, rows: Longs, use_outputs: bool) -> Iterator[Floats]:
    """Blocks of (words, landmarks)."""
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
        yield np.square(cosines.clip(0, 1, out=cosines), out=cosines)


def _centred(matrix: Floats, centre: Floats) -> Floats:
    return unit_rows((unit_rows(matrix) - centre) * matrix.any(axis=1, keepdims=True))


def neighbour_overlap(a: Floats, b: Floats) -> float:
    """The share of a landmark's ten nearest words that are the same on both sides, on average.

    `a` and `b` are the unit vectors of the shared words.
    """
    own = np.arange(min(LANDMARKS, len(a)))
    ours, theirs = (
        np.vstack([best for best, _ in nearest_others(units[own], units, own, NEIGHBOURS)])
        for units in (a, b)
    )
    return float((ours[:, :, None] == theirs[:, None, :]).any(axis=2).mean())
