"""Joining collocations such as `new_york`, in place in the stream of ids."""

import numpy as np

from w2v_kernels.text.intern import DROPPED
from w2vcli.arrays import Ids, Longs
from w2vcli.corpus.corpus import SPAN
from w2vcli.corpus.encoder import Encoded
from w2vcli.text.tokenizer import PHRASE_JOINER

ROUNDS = 2  # the second makes new_york_times
_LEAST_COUNT = 5
_LEAST_NPMI = 0.5
_FUNCTION_WORD_SHARE = 0.003  # of all tokens: keeps out `such_as` and `had_been`
_FUNCTION_WORD_COUNT = 200  # and spares the subject of a short text
_MOST_PAIRS = 20_000_000  # past this, the rarer half is forgotten


def find_phrases(encoded: Encoded) -> frozenset[str]:
    """The pairs of neighbours, such as "new york", whose normalised mutual information is high.

    NPMI = log(p(a, b) / (p(a) p(b))) / -log p(a, b), which is 1 for words that never occur apart.
    """
    counts, total = encoded.counts, encoded.counts.sum()
    too_common = max(_FUNCTION_WORD_SHARE * total, _FUNCTION_WORD_COUNT)
    eligible = (counts >= _LEAST_COUNT) & (counts < too_common)
    keys, together = _count_pairs(encoded.ids, eligible)
    keys, together = keys[together >= _LEAST_COUNT], together[together >= _LEAST_COUNT]
    firsts, seconds = keys >> 32, keys & 0xFFFFFFFF
    pmi = np.log(together / counts[firsts] * total / counts[seconds])
    chosen = (pmi > -_LEAST_NPMI * np.log(together / total)) & (firsts != seconds)
    words = encoded.words.lines_where(eligible).split("\n")[:-1]
    names = dict(zip(np.flatnonzero(eligible).tolist(), words, strict=True))
    pairs = zip(firsts[chosen].tolist(), seconds[chosen].tolist(), strict=True)
    return frozenset(f"{names[first]} {names[second]}" for first, second in pairs)


def join_phrases(encoded: Encoded, pairs: frozenset[str]) -> None:
    """Put the phrase in place of each pair's first word, and DROPPED in place of its second.

    Left to right, as the tokenizer does: of overlapping pairs, every other one is joined.
    """
    if not pairs:
        return
    listed = " ".join(f"{pair} {pair.replace(' ', PHRASE_JOINER)}" for pair in sorted(pairs))
    firsts, seconds, phrase_ids = encoded.ids_of(listed).reshape(-1, 3).T
    keys, order = np.unique(firsts.astype(np.int64) << 32 | seconds, return_index=True)
    ids, counts, phrase_ids = encoded.ids, encoded.counts, phrase_ids[order]
    for at in range(0, len(ids), SPAN):
        here = _pair_keys(ids, at)
        places = np.minimum(np.searchsorted(keys, here), len(keys) - 1)
        found = np.flatnonzero(keys[places] == here)
        run_starts = np.maximum.accumulate(np.where(np.diff(found, prepend=-2) > 1, found, 0))
        found = found[(found - run_starts) % 2 == 0]
        np.subtract.at(counts, ids[at + np.concatenate([found, found + 1])], 1)
        np.add.at(counts, phrase_ids[places[found]], 1)
        ids[at + found], ids[at + found + 1] = phrase_ids[places[found]], DROPPED


def _pair_keys(ids: Ids, at: int) -> Longs:
    """A key for each position of a span and the one after it; negative where a mark is in it."""
    span = ids[at : at + SPAN + 1].astype(np.int64)
    return span[:-1] << 32 | span[1:]


def _count_pairs(ids: Ids, eligible: np.ndarray) -> tuple[Longs, Longs]:
    keys, counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
    for at in range(0, len(ids), SPAN):
        new = _pair_keys(ids, at)
        new = new[new >= 0]
        new, new_counts = np.unique(
            new[eligible[new >> 32] & eligible[new & 0xFFFFFFFF]], return_counts=True
        )
        places = np.searchsorted(keys, new)
        seen = np.append(keys, -1)[places] == new
        counts[places[seen]] += new_counts[seen]
        keys = np.insert(keys, places[~seen], new[~seen])
        counts = np.insert(counts, places[~seen], new_counts[~seen])
        if len(keys) > _MOST_PAIRS:
            kept = counts > np.median(counts)
            keys, counts = keys[kept], counts[kept]
    return keys, counts
