"""The parts from which a word that the corpus never had gets a vector: n-grams, or word pieces."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

import numpy as np

from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.text.vocabulary import Vocabulary, lower

CONTINUES = "##"  # marks a piece that does not start its word
LONGEST_WORD = 50  # longer strings are addresses, hashes and the like: they get no n-grams
_FEW_WORDS = 200  # Python looks up their n-grams before a kernel could be loaded
_SHORTEST_STEM, _LONGEST_PIECE = 4, 20  # characters


def ngrams_of(word: str, lengths: tuple[int, ...]) -> list[str]:
    """The distinct n-grams of `<word>`; the brackets tell prefixes and suffixes from the rest."""
    if not 0 < len(word) <= LONGEST_WORD:
        return []
    return list(dict.fromkeys(map(f"<{word}>".__getitem__, _places(len(word) + 2, lengths))))


@cache
def _places(size: int, lengths: tuple[int, ...]) -> list[slice]:
    return [slice(at, at + n) for n in lengths for at in range(size - n + 1)]


@dataclass(frozen=True)
class Subwords:
    """A row for each n-gram, in the same space as the finished word vectors."""

    lengths: tuple[int, ...]
    ngrams: Vocabulary
    matrix: Floats

    def rows_of(self, words: Sequence[str]) -> tuple[Longs, Ids]:
        """How many known n-grams each word has, and their rows."""
        if len(words) <= _FEW_WORDS:
            grams = (map(self.ngrams.row, ngrams_of(word, self.lengths)) for word in words)
            return _joined([[row for row in own if row is not None] for own in grams])
        marked = [f"<{word}>\n" if 0 < len(word) <= LONGEST_WORD else "\n" for word in words]
        return self.ngrams.strings.ngrams_in("".join(marked), self.lengths)


def _joined(rows: list[list[int]]) -> tuple[Longs, Ids]:
    return np.fromiter(map(len, rows), np.int64), np.fromiter(chain.from_iterable(rows), np.int32)


@dataclass(frozen=True)
class WordPieces:
    """A row for each piece of a teacher, such as `play` and `##ing`. A word is a weighted sum."""

    pieces: Vocabulary
    matrix: Floats

    def rows_of(self, words: Sequence[str]) -> tuple[Longs, Ids]:
        """How many pieces each word has, and their rows."""
        return _joined([self._cut(self._spelt(word)) for word in words])

    def weights(self, sizes: Longs, rows: Ids) -> Floats:
        """For the result of `rows_of`: each piece's length, over that of its word's longest."""
        lengths, longest = self._lengths[rows], np.ones(len(sizes))
        np.maximum.at(longest, np.repeat(np.arange(len(sizes)), sizes), lengths)
        return np.asarray(lengths / np.repeat(longest, sizes), np.float32)

    def _spelt(self, word: str) -> str:
        if len(word) > LONGEST_WORD:
            return ""
        return "".join([letter if letter in self._letters else _plain(letter) for letter in word])

    def _cut(self, text: str, is_start: bool = True) -> list[int]:
        """The longest piece wherever it lies, and then each side: `im polite`, not `imp oli te`."""
        inner = self._inner.get
        first = self._rows.get if is_start else inner
        for size in range(min(len(text), _LONGEST_PIECE), 0, -1):
            for at in range(len(text) - size + 1):
                if (row := (inner if at else first)(text[at : at + size])) is not None:
                    before, after = text[:at], text[at + size :]
                    return [*self._cut(before, is_start), row, *self._cut(after, is_start=False)]
        return []

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {piece: row for row, piece in enumerate(self.pieces)}

    @cached_property
    def _inner(self) -> dict[str, int]:
        """What may stand inside a word: a `##` piece, else a whole word or a Chinese letter."""
        rows = self._rows.items()
        whole = {piece: row for piece, row in rows if not 1 < len(piece) < _SHORTEST_STEM}
        return whole | {p[len(CONTINUES) :]: row for p, row in rows if p.startswith(CONTINUES)}

    @cached_property
    def _lengths(self) -> Floats:
        return np.array([len(piece.removeprefix(CONTINUES)) for piece in self.pieces], float)

    @cached_property
    def _letters(self) -> frozenset[str]:
        return frozenset("".join(self.pieces))


def _plain(letter: str) -> str:
    """As a teacher without letter case or accents has it."""
    parts = unicodedata.normalize("NFD", lower(letter))
    return "".join(part for part in parts if unicodedata.category(part) != "Mn")
