"""The words that two sets of vectors have in common, by spelling or by a list of translations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Self

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.errors import UsageError, W2vError
from w2vcli.evaluate.table import read_table
from w2vcli.io.opening import Source
from w2vcli.report import note
from w2vcli.vectors.vectors import Vectors

Pairs = Iterable[Sequence[str]] | Source
_RAREST_COUNT = 5  # the usual least count of a vocabulary


@dataclass(frozen=True)
class SharedWords:
    """Row `rows_a[k]` of A and row `rows_b[k]` of B are one word. The commonest come first."""

    rows_a: Longs
    rows_b: Longs
    counts: Floats  # the harmonic mean of both sides', as the rarer side brings most of the noise

    @classmethod
    def of(cls, a: Vectors, b: Vectors, pairs: Pairs | None, encoding: str | None) -> Self:
        rows = _same_words(a, b) if pairs is None else _translations(a, b, _read(pairs, encoding))
        # With fewer words than dimensions, much of the rotation would be arbitrary.
        needed = max(2, min(a.dim, b.dim, len(a) // 2, len(b) // 2))
        if len(rows) < needed:
            found = "words are shared" if pairs is None else "of `pairs` have both their words"
            raise W2vError(
                f"Only {len(rows):,} {found}, and aligning these vectors takes at least {needed}. "
                "Give `pairs` a word of the first and its translation in the second on each line."
            )
        rows_a, rows_b = np.array(rows).T
        counts = 2 / (1 / _counts(a)[rows_a] + 1 / _counts(b)[rows_b])
        order = np.argsort(-counts, kind="stable")
        return cls(rows_a[order], rows_b[order], counts[order].astype(np.float32))

    def __len__(self) -> int:
        return len(self.counts)


def _counts(vectors: Vectors) -> np.ndarray:
    """Where a file has none, Zipf's law gives them from the order of its words."""
    if (counts := vectors.vocabulary.counts) is not None:
        return np.maximum(counts, 1)
    return _RAREST_COUNT * len(vectors) / np.arange(1, len(vectors) + 1)


def _same_words(a: Vectors, b: Vectors) -> list[tuple[int, int]]:
    """Spelt alike or, of the words that are left over on both sides, alike but for letter case."""
    exact = [b.vocabulary.row(word) for word in a]
    partners = {row_b: row_a for row_a, row_b in enumerate(exact) if row_b is not None}
    for row_a, word in enumerate(a):
        if exact[row_a] is None and (row_b := b.vocabulary.folded_row(word)) is not None:
            partners.setdefault(row_b, row_a)
    return [(row_a, row_b) for row_b, row_a in partners.items()]


def _read(pairs: Pairs, encoding: str | None) -> list[Sequence[str]]:
    if isinstance(pairs, str | PathLike):
        return [row.fields[:2] for row in read_table(pairs, encoding, 2) if len(row.fields) > 1]
    listed = list(pairs)
    for pair in listed:
        if isinstance(pair, str) or len(pair) != 2 or not all(isinstance(w, str) for w in pair):
            raise UsageError(f"Each of `pairs` must be two words, not {pair!r:.60}.")
    return listed


def _translations(a: Vectors, b: Vectors, pairs: list[Sequence[str]]) -> list[tuple[int, int]]:
    def rows_of(words: Iterable[Sequence[str]]) -> list[tuple[int, int]]:
        found = dict.fromkeys((a.find(first), b.find(second)) for first, second in words)
        return [(row_a, row_b) for row_a, row_b in found if row_a is not None and row_b is not None]

    rows, swapped = rows_of(pairs), rows_of(pair[::-1] for pair in pairs)
    if len(swapped) > 2 * len(rows):
        note("The first column of `pairs` fits the second vectors, so the two are swapped.")
        rows = swapped
    note(f"Using {len(rows):,} of {len(pairs):,} pairs: those whose words both have a vector.")
    return rows
