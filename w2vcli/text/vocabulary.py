"""The words of a model in row order, and which of them a user may have meant."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Ids, Longs

if TYPE_CHECKING:
    from w2vcli.text.strings import Strings

# An index of all words costs about as much as this many searches through their bytes.
SEARCHES_BEFORE_INDEX = 100
SUGGESTIONS = 3
# What files put around a word: /c/en/cat, ENTITY/Cat, en:cat, ▁cat; cat_NOUN, cat|NOUN, cat.n.01.
_PREFIX = r"(?:\S*[/:]|[▁Ġ#@])?"
_SUFFIX = r"(?:[_|/#][A-Z]+\$?|[-_./#][nvarsj](?:[.#]\d+)?|</w>)?"


def lower(text: str) -> str:
    """`str.lower` makes the Turkish İ an i with a second dot."""
    return text.lower().replace("i\u0307", "i")


def fold(word: str) -> str:
    """Without letter case, or the selector that asks for an emoji's coloured form."""
    return lower(unicodedata.normalize("NFC", word)).replace("\ufe0f", "")


class Vocabulary:
    """Distinct words without line ends, most frequent first. Foreign files have no counts.

    Words from a file stay bytes until many are asked for: a query needs three of millions.
    """

    _lines: bytes
    _searches_left = 0  # through them

    def __init__(self, words: Iterable[str], counts: Longs | None = None) -> None:
        self.words, self.counts = list(words), counts

    @classmethod
    def from_bytes(cls, data: NDArray[np.uint8], counts: Longs | None = None) -> Self:
        stored = cls.__new__(cls)
        stored._lines, stored.counts = b"\n" + data.tobytes(), counts
        stored._lines.decode()  # damage must show as the file is opened
        stored._searches_left = SEARCHES_BEFORE_INDEX
        return stored

    def to_bytes(self) -> NDArray[np.uint8]:
        """UTF-8, with a line feed after each word."""
        return np.frombuffer("\n".join([*self.words, ""]).encode(), np.uint8)

    def __len__(self) -> int:
        return len(self._gaps) - 1 if self._searches_left else len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __getitem__(self, row: int) -> str:
        if not self._searches_left:
            return self.words[row]
        row = range(len(self))[row]
        return self._lines[self._gaps[row] + 1 : self._gaps[row + 1]].decode()

    def __contains__(self, word: str) -> bool:
        return self.row(word) is not None

    def row(self, word: str) -> int | None:
        """The row of exactly this spelling."""
        return self._search(self._lines, word) if self._searches_left else self._rows.get(word)

    def rows(self, words: list[str]) -> Ids:
        """`row` of each word, or -1."""
        if len(words) <= self._searches_left:
            return np.array([-1 if row is None else row for row in map(self.row, words)], np.int32)
        self._searches_left = 0
        return np.fromiter(map(self._rows.get, words, repeat(-1)), np.int32, len(words))

    def folded_row(self, word: str) -> int | None:
        """The first row that is this word in any letter case."""
        if self._searches_left:
            return self._search(self._folded_lines, fold(word))
        return self._folded_rows.get(fold(word))

    def row_in_any_case(self, word: str) -> int | None:
        return self.folded_row(word) if (row := self.row(word)) is None else row

    def has_in_any_case(self, word: str) -> bool:
        return self.row_in_any_case(word) is not None

    def first(self, size: int) -> "Vocabulary":
        counts = None if self.counts is None else self.counts[:size]
        return Vocabulary(map(self.__getitem__, range(min(size, len(self)))), counts)

    @cached_property
    def words(self) -> list[str]:
        return self._lines.decode().split("\n")[1:-1]

    @cached_property
    def has_other_cases(self) -> bool:
        """Whether `fold` changes any word."""
        return fold(lines := "\n".join(self.words)) != lines

    @cached_property
    def strings(self) -> "Strings":
        """The words for kernels, numbered as here."""
        from w2vcli.text.strings import Strings  # it loads them

        (strings := Strings()).add(self.without_gaps())
        return strings

    def without_gaps(self) -> str:
        """A word a line. A foreign one may hold white space; no token does, so NUL can stand in."""
        return re.sub(r"[ \t\r\f\v]", "\0", "\n".join([word or "\0" for word in self.words]))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self)), strict=True))

    @cached_property
    def _folded_rows(self) -> dict[str, int]:
        if not self.has_other_cases:
            return self._rows
        return {fold(self.words[row]): row for row in reversed(range(len(self)))}

    @cached_property
    def _gaps(self) -> Longs:
        """Every word of `_lines` lies between two line feeds."""
        return np.flatnonzero(np.frombuffer(self._lines, np.uint8) == ord("\n"))

    @cached_property
    def _folded_lines(self) -> bytes:
        return fold(self._lines.decode()).encode()

    def _search(self, lines: bytes, word: str) -> int | None:
        self._searches_left = max(self._searches_left - 1, 0)
        at = lines.find(f"\n{word}\n".encode(errors="surrogatepass"))
        return None if at < 0 or "\n" in word else lines.count(b"\n", 0, at)


def suggest(vocabulary: Vocabulary, word: str) -> list[str]:
    """Words a typing slip or two away: the nearest first, and among those the commonest."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    slips = min(2, (len(word) + 1) // 3)
    found = {
        (distance, row)
        for spelling in {word, fold(word)}
        for _, distance, row in process.extract(
            spelling, vocabulary.words, scorer=OSA.distance, score_cutoff=slips, limit=SUGGESTIONS
        )
    }
    return list(dict.fromkeys(vocabulary[row] for _, row in sorted(found)))[:SUGGESTIONS]


def decorated(vocabulary: Vocabulary, word: str) -> list[str]:
    """The word as a file with its own convention spells it, such as `/c/en/cat` or `cat_NOUN`."""
    wanted = word.lower().replace(" ", "_")
    # The Nordic repository's files join a name with two colons: New::York_PROPN.
    bare = re.escape(wanted).replace("_", "(?:_|::)")
    pattern, start = re.compile(f"{_PREFIX}(?i:{bare}){_SUFFIX}"), wanted.partition("_")[0]
    found = [w for w in vocabulary if wanted and start in w.lower() and pattern.fullmatch(w)]
    # ConceptNet lists its languages alphabetically, and English is the one most asked for.
    return sorted(found, key=lambda w: "/en/" not in w)[:SUGGESTIONS]
