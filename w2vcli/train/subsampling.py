"""Subsampling of frequent words, and the defaults that a small corpus needs."""

from typing import Any

import numpy as np

from w2vcli.arrays import Floats, Longs

MOST_EPOCHS = 200  # by default
_LEAST_KEPT_SHARE, _LEAST_KEPT_TOKENS = 0.3, 1000


def keep_probabilities(counts: Longs, sample: float) -> Floats:
    """√(t/f) + t/f for a word of frequency f and the threshold t; all words stay when t is 0."""
    ratio = sample * counts.sum() / np.maximum(counts, 1) if sample else np.ones(len(counts))
    return np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32)


def sample_for(counts: Longs, sample: float) -> float:
    """Double the threshold until enough is kept: in a small vocabulary every word is frequent."""
    least = max(_LEAST_KEPT_SHARE * counts.sum(), _LEAST_KEPT_TOKENS)
    while sample < 0.5 and (keep_probabilities(counts, sample) * counts).sum() < least:
        sample *= 2
    return sample


def schedule_for(counts: Longs, epochs: int, sample: float, least_tokens: int) -> dict[str, Any]:
    """The usual epochs and subsampling, with epochs added until `least_tokens` are seen."""
    return {
        "epochs": min(max(epochs, least_tokens // int(counts.sum())), MOST_EPOCHS),
        "sample": sample_for(counts, sample),
    }
