"""Factors of the learning rate that keep an input's step safe, whatever the text and the window.

The m occurrences of a word in a block all compute their updates from the same vector, so they act
like one step at m times the rate. In a run of one word, or with a very wide window and many
negatives, that would overshoot. In ordinary text at ordinary settings nearly every factor is 1.

Below, `step` is the learning rate times the dot products that one occurrence takes part in.
"""

import numpy as np

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Floats, Ids

_SAFE_STEP = 6.0  # for one word; the usual skip-gram's is 0.9 an occurrence
_SAFE_SHARED_STEP = 20.0  # for a CBOW context of different words; the usual one's is 1.8
_LEAST_SHARE = 1 / 16  # where one word repeats, others do too
_SLOTS = 1 << 13  # words that share a slot are counted together, which is rare and harmless


def skipgram_limits(words: Ids, span: int, step: float) -> Floats:
    """1 / max(1, step m / 6), for a word that comes m times in the `span` positions around it."""
    return 1 / np.maximum(np.float32(step / _SAFE_STEP) * _repeats(words, span), 1)


def cbow_limits(words: Ids, span: int, step: float) -> Floats:
    """1 / max(1, step / 20, step m s / 6), where s is the share of a mean that repeats."""
    repeats = _repeats(words, span)
    loads = np.float32(step / _SAFE_STEP) * repeats * np.maximum(repeats / span, _LEAST_SHARE)
    return 1 / np.maximum(loads, max(1, step / _SAFE_SHARED_STEP))


def _repeats(words: Ids, span: int) -> Floats:
    repeats = np.empty(len(words), np.float32)
    _count_around(words, span // 2, np.zeros(_SLOTS, np.int32), repeats)
    return repeats


@kernel
def _count_around(words: Ids, reach: int, counts: Ids, repeats: Floats) -> None:
    for i in range(-reach, len(words)):
        if i + reach < len(words):
            counts[words[np.uint64(i + reach)] & (_SLOTS - 1)] += 1  # unsigned: no test for < 0
        if i >= 0:
            repeats[i] = counts[words[i] & (_SLOTS - 1)]
        if i >= reach:
            counts[words[np.uint64(i - reach)] & (_SLOTS - 1)] -= 1
