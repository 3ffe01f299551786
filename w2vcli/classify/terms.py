"""Terms: the words, runs of words and marks for which fine-tuning learns a row."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.vectors.bags import ABSENT, Bags, Words

# What tokenizers drop although it carries feeling: ! and ?, smileys and emoji.
# Opening with one set, not with alternatives, lets the search skip ahead.
_MARK = re.compile(r"[!?！？\u2600-\u27bf\U0001f300-\U0001faff:;](?:(?<![:;])|-?[()])")


def terms_of(text: str, words: Sequence[str], ngrams: int) -> list[str]:
    """Each term once, in lower case. The words of a run have a space between them."""
    singles = runs = [word.lower() for word in words]
    terms = singles + _MARK.findall(text)
    for length in range(1, ngrams):
        runs = [f"{run} {word}" for run, word in zip(runs, singles[length:], strict=False)]
        terms += runs
    return list(dict.fromkeys(terms))


def index_terms(
    texts: Iterable[Sequence[str]], least_count: int, most: int | None = None
) -> dict[str, int]:
    """A row number for each term that is worth one. A run never comes before its parts."""
    counts = Counter(chain.from_iterable(texts)).most_common(most)
    kept = (term for term, count in counts if count >= least_count)
    return {term: row for row, term in enumerate(kept)}


class Terms:
    """Finds the known terms of many texts at once: what `terms_of` gives, without its strings."""

    def __init__(self, rows: dict[str, int]) -> None:
        self.rows = rows
        self._keys, self._run_rows = _steps(rows)

    def bags(self, texts: Sequence[str], words: Words) -> Bags:
        owners, width = words.bags.owners, len(self.rows)
        marks = ((at, mark) for at, text in enumerate(texts) for mark in _MARK.findall(text))
        pairs = [at * width + self.rows[mark] for at, mark in marks if mark in self.rows]
        found = [np.array(pairs, np.int64)]
        rows = np.array([self.rows.get(word.lower(), ABSENT) for word in words.distinct], np.int64)
        singles = rows[words.bags.rows]
        ends = np.flatnonzero(singles != ABSENT)  # where each run of the current length ends
        runs = singles[ends]
        while len(runs):
            found.append(owners[ends] * width + runs)
            goes_on = ends + 1 < words.bags.starts[owners[ends] + 1]
            ends = ends[goes_on] + 1
            runs = self._extended(runs[goes_on], singles[ends])
            ends, runs = ends[runs != ABSENT], runs[runs != ABSENT]
        entries = np.sort(np.concatenate(found))  # each is its text's number * width + its row
        entries = entries[np.diff(entries, prepend=-1) != 0]
        return Bags.owned_by(entries // width, entries % width, len(texts))

    def _extended(self, runs: Longs, words: Longs) -> Longs:
        """The row of each run with one more word after it."""
        keys, rows = self._keys, self._run_rows
        wanted = runs * len(self.rows) + words
        at = np.searchsorted(keys, wanted)
        return np.where((keys[at] == wanted) & (words != ABSENT), rows[at], ABSENT)


def _steps(rows: dict[str, int]) -> tuple[Longs, Longs]:
    """The runs' keys in order, each made of the rows of its start and last word; and their rows."""
    steps = [(np.iinfo(np.int64).max, ABSENT)]  # so that every search ends in bounds
    for term, row in rows.items():
        start, space, last = term.rpartition(" ")
        if space:
            steps.append((rows[start] * len(rows) + rows[last], row))
    keys, found = np.array(steps, np.int64).T
    order = np.argsort(keys)
    return keys[order], found[order]
