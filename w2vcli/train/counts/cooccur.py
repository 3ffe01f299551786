"""The table that GloVe is derived from: how much likelier a word is near one word than another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.corpus import Corpus
from w2vcli.errors import UnknownWordError, W2vError
from w2vcli.train.counts.counting import count_strips, harmonic_window
from w2vcli.train.counts.glove import GloveConfig
from w2vcli.vectors.lookup import suggest
from w2vcli.vectors.vectors import find_word

_PRIOR_COUNT = 2.0  # added when choosing probes, or one chance meeting would top the list


class Probe(NamedTuple):
    """P(k|i) = X_ik / Σ X_i for both words i, and the first over the second."""

    word: str
    first: float
    second: float
    ratio: float | None  # None where the second is 0


def compare_contexts(
    corpus: Corpus, words: Sequence[str], probes: Sequence[str], config: GloveConfig, count: int
) -> list[Probe]:
    """Without `probes`, the `count` words that lean most to each of the two `words`."""
    rows = [_row(corpus, word) for word in [*words, *probes]]
    counts = np.array([_context_counts(corpus, row, config) for row in rows[:2]])
    first, second = (counts / counts.sum(axis=1, keepdims=True)).tolist()
    return [
        Probe(
            corpus.vocabulary[k], first[k], second[k], first[k] / second[k] if second[k] else None
        )
        for k in rows[2:] or _telling(counts, rows, count)
    ]


def _row(corpus: Corpus, word: str) -> int:
    row = find_word(word, corpus.vocabulary, corpus.tokenizer)
    if row is None:
        rare = f", or occurs under {corpus.min_count} times" if corpus.min_count > 1 else ""
        close = ", ".join(suggest(corpus.vocabulary, word))
        advice = f"Did you mean {close}?" if close else "Choose another word."
        raise UnknownWordError(f"{word[:60]!r} is not in the corpus{rare}. {advice}")
    return row


def _context_counts(corpus: Corpus, row: int, config: GloveConfig) -> np.ndarray:
    counts = np.zeros(len(corpus.vocabulary))
    window = harmonic_window(config.window, config.context)
    for cells in count_strips(corpus, window, np.array([row]), index_bytes=0):
        counts[cells["context"]] = cells["count"]
    if not counts.any():
        raise W2vError(f"{corpus.vocabulary[row]!r} has no word in its window. Choose another.")
    return counts


def _telling(counts: np.ndarray, own_rows: list[int], count: int) -> list[int]:
    totals = counts.sum(axis=1, keepdims=True)
    first, second = counts / totals + _PRIOR_COUNT / totals.min()
    met = np.setdiff1d(np.flatnonzero(counts.any(axis=0)), own_rows)
    order = met[np.argsort(second[met] / first[met], kind="stable")].tolist()
    return list(dict.fromkeys(order[:count] + order[-count:]))
