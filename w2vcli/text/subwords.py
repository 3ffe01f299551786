"""The parts from which a word that the corpus never had gets a vector: n-grams, or word pieces."""

import re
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
END_OF_LINE = "</s>"  # fastText's word for a line end, and the one word without n-grams
MAX_NGRAM = 100  # characters or words, in a model that is read
_FNV_START, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
_ONE_WORD = re.compile(r"[^ \t\n\r\f\v\0]+")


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


def ngram_buckets(lines: bytes, lengths: tuple[int, ...], buckets: int) -> tuple[Longs, Ids]:
    """How many n-grams each `<word>` has, and their buckets: by word, then start, then length.

    `lines` has a line feed after each word. An n-gram that comes twice counts twice.
    """
    if not lengths or not lines:
        return np.zeros(lines.count(b"\n"), np.int64), np.zeros(0, np.int32)
    marked = (b"<" + lines.replace(b"\n", b">\n<"))[:-1]
    marked = re.sub(b"(?m)^<%s>$" % END_OF_LINE.encode(), b"", marked)
    data = np.frombuffer(marked + b"\n" * max(lengths), np.int8)
    starts = np.flatnonzero(data >= -64)  # of characters: UTF-8 goes on with -128 to -65
    size = len(starts) - max(lengths)
    in_word = data[starts] != ord("\n")
    octets, widths = data.astype(np.uint32), np.diff(starts, append=len(data))  # sign-extended
    hashes, whole = np.full(size, _FNV_START), np.ones(size, bool)
    table, exists = (np.empty((size, len(lengths)), kind) for kind in (np.uint32, bool))
    for length in range(1, max(lengths) + 1):
        # FNV-1a: each byte of one more character makes a hash (hash xor byte) * prime.
        at, width = starts[length - 1 :][:size], widths[length - 1 :][:size]
        hashes = (hashes ^ octets[at]) * _FNV_PRIME
        for byte in range(1, width.max(initial=0)):
            longer = np.flatnonzero(width > byte)
            hashes[longer] = (hashes[longer] ^ octets[at[longer] + byte]) * _FNV_PRIME
        whole &= in_word[length - 1 :][:size]
        if length in lengths:
            column = lengths.index(length)
            table[:, column], exists[:, column] = hashes % np.uint32(buckets), whole
            if length == 1:  # a bracket alone is no n-gram
                exists[:, column] &= np.roll(in_word, 1)[:size] & in_word[1 : size + 1]
    chosen = np.flatnonzero(exists)
    ends = np.searchsorted(chosen, np.flatnonzero(~in_word[:size]) * len(lengths))
    return np.diff(ends, prepend=0), table.ravel()[chosen].view(np.int32)


@dataclass(frozen=True)
class HashedSubwords:
    """N-grams as fastText has them: hashed into buckets, which have a row each, and not listed."""

    lengths: tuple[int, ...]
    matrix: Floats

    def rows_of(self, words: Sequence[str]) -> tuple[Longs, Ids]:
        """How many n-grams each word has, and their rows. As in fastText, it is taken as spelt."""
        whole = (word if _ONE_WORD.fullmatch(word) else END_OF_LINE for word in words)
        lines = "\n".join([*whole, ""]).encode(errors="replace")
        return ngram_buckets(lines, self.lengths, len(self.matrix))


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
        first = self.pieces.row if is_start else inner
        for size in range(min(len(text), _LONGEST_PIECE), 0, -1):
            for at in range(len(text) - size + 1):
                if (row := (inner if at else first)(text[at : at + size])) is not None:
                    before, after = text[:at], text[at + size :]
                    return [*self._cut(before, is_start), row, *self._cut(after, is_start=False)]
        return []

    @cached_property
    def _inner(self) -> dict[str, int]:
        """What may stand inside a word: a `##` piece, else a whole word or a Chinese letter."""
        rows = list(enumerate(self.pieces))
        whole = {piece: row for row, piece in rows if not 1 < len(piece) < _SHORTEST_STEM}
        return whole | {p[len(CONTINUES) :]: row for row, p in rows if p.startswith(CONTINUES)}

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
