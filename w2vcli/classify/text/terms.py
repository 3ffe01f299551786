"""Terms: the words, word n-grams and marks (!, ?, emoji) for which fine-tuning learns a row."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.vectors.bags import ABSENT, Bags, Words

# What tokenizers drop although it carries sentiment: ! and ?, smileys and emoji.
# Opening with one set, not with alternatives, lets the search skip ahead.
_MARK = re.compile(r"[!?！？\u2600-\u27bf\U0001f300-\U0001faff:;](?:(?<![:;])|-?[()])")


def terms_of(text: str, words: Sequence[str], ngrams: int) -> list[str]:
    """Each term once, in lower case. The words of an n-gram have a space between them."""
    singles = grams = [word.lower() for word in words]
    terms = singles + _MARK.findall(text)
    for length in range(1, ngrams):
        grams = [f"{gram} {word}" for gram, word in zip(grams, singles[length:], strict=False)]
        terms += grams
    return list(dict.fromkeys(terms))


def index_terms(
    texts: Iterable[Sequence[str]], min_count: int, limit: int | None = None
) -> dict[str, int]:
    """Rows for the commonest terms. An n-gram never comes before its prefix or its words."""
    counts = Counter(chain.from_iterable(texts)).most_common(limit)
    kept = (term for term, count in counts if count >= min_count)
    return {term: row for row, term in enumerate(kept)}


class Terms:
    """Finds the known terms of many texts at once: what `terms_of` gives, without its strings."""

    def __init__(self, rows: dict[str, int]) -> None:
        self.rows = rows
        self._keys, self._gram_rows = _ngram_index(rows)

    def bags(self, texts: Sequence[str], words: Words) -> Bags:
        owners, width = words.bags.owners, len(self.rows)
        marks = ((at, mark) for at, text in enumerate(texts) for mark in _MARK.findall(text))
        pairs = [at * width + self.rows[mark] for at, mark in marks if mark in self.rows]
        found = [np.array(pairs, np.int64)]
        rows = np.array([self.rows.get(word.lower(), ABSENT) for word in words.distinct], np.int64)
        singles = rows[words.bags.rows]
        ends = np.flatnonzero(singles != ABSENT)  # where each n-gram of the current length ends
        grams = singles[ends]
        while len(grams):
            found.append(owners[ends] * width + grams)
            goes_on = ends + 1 < words.bags.starts[owners[ends] + 1]
            ends = ends[goes_on] + 1
            grams = self._extended(grams[goes_on], singles[ends])
            ends, grams = ends[grams != ABSENT], grams[grams != ABSENT]
        entries = np.sort(np.concatenate(found))  # each is its text's number * width + its row
        entries = entries[np.diff(entries, prepend=-1) != 0]
        return Bags.owned_by(entries // width, entries % width, len(texts))

    def _extended(self, grams: Longs, words: Longs) -> Longs:
        """The row of each n-gram with one more word after it."""
        keys, rows = self._keys, self._gram_rows
        wanted = grams * len(self.rows) + words
        at = np.searchsorted(keys, wanted)
        return np.where((keys[at] == wanted) & (words != ABSENT), rows[at], ABSENT)


def _ngram_index(rows: dict[str, int]) -> tuple[Longs, Longs]:
    """Sorted keys, (row of the prefix) * len(rows) + (row of the last word), and their rows."""
    pairs = [(np.iinfo(np.int64).max, ABSENT)]  # so that every search ends in bounds
    for term, row in rows.items():
        start, space, last = term.rpartition(" ")
        if space:
            pairs.append((rows[start] * len(rows) + rows[last], row))
    keys, found = np.array(pairs, np.int64).T
    order = np.argsort(keys)
    return keys[order], found[order]
