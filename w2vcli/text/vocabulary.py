"""The words of a model in row order, and which of them a user may have meant."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING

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
    """Distinct words without line ends, most frequent first. Foreign files have no counts."""

    def __init__(self, words: Iterable[str], counts: Longs | None = None) -> None:
        self.words = list(words)
        self.counts = counts

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __getitem__(self, row: int) -> str:
        return self.words[row]

    def __contains__(self, word: str) -> bool:
        return self.row(word) is not None

    def row(self, word: str) -> int | None:
        """The row of exactly this spelling."""
        return self._rows.get(word)

    def rows(self, words: list[str]) -> Ids:
        """`row` of each word, or -1."""
        return np.fromiter(map(self._rows.get, words, repeat(-1)), np.int32, len(words))

    def folded_row(self, word: str) -> int | None:
        """The first row that is this word in any letter case."""
        return self._folded_rows.get(fold(word))

    def row_in_any_case(self, word: str) -> int | None:
        return self.folded_row(word) if (row := self.row(word)) is None else row

    def has_in_any_case(self, word: str) -> bool:
        return self.row_in_any_case(word) is not None

    def first(self, size: int) -> "Vocabulary":
        counts = None if self.counts is None else self.counts[:size]
        return Vocabulary(map(self.__getitem__, range(min(size, len(self)))), counts)

    @cached_property
    def strings(self) -> "Strings":
        """The words, numbered as here."""
        from w2vcli.text.strings import Strings  # it loads kernels

        # A foreign word may hold white space. No token does, so any unlikely stand-in serves.
        (strings := Strings()).add(re.sub(r"[ \t\r\f\v]", "\0", self._text()))
        return strings

    def _text(self) -> str:
        return "\n".join([*self.words, ""])

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self)), strict=True))

    @cached_property
    def _folded_rows(self) -> dict[str, int]:
        if not self.has_other_cases:
            return self._rows
        return {fold(self.words[row]): row for row in reversed(range(len(self)))}

    @cached_property
    def has_other_cases(self) -> bool:
        """Whether `fold` changes any word."""
        return fold(lines := self._text()) != lines

    def to_bytes(self) -> NDArray[np.uint8]:
        """UTF-8, with a line feed after each word."""
        return np.frombuffer(self._text().encode(), np.uint8)

    @staticmethod
    def from_bytes(data: NDArray[np.uint8], counts: Longs | None = None) -> "Vocabulary":
        return _StoredVocabulary(data, counts)


class _StoredVocabulary(Vocabulary):
    """Words that stay bytes until many are asked for: a query needs three of millions."""

    def __init__(self, data: NDArray[np.uint8], counts: Longs | None) -> None:
        self.counts = counts
        self._lines = b"\n" + data.tobytes()  # every word lies between two line feeds
        self._lines.decode()  # damage must show as the file is opened
        self._gaps = np.flatnonzero(np.frombuffer(self._lines, np.uint8) == ord("\n"))
        self._searches = 0

    @cached_property
    def words(self) -> list[str]:  # type: ignore[override]
        return self._text().split("\n")[:-1]

    def _text(self) -> str:
        return self._lines[1 : self._gaps[-1] + 1].decode()

    def __len__(self) -> int:
        return len(self._gaps) - 1

    def __getitem__(self, row: int) -> str:
        if self._searches >= SEARCHES_BEFORE_INDEX:
            return self.words[row]
        row = range(len(self))[row]
        return self._lines[self._gaps[row] + 1 : self._gaps[row + 1]].decode()

    def row(self, word: str) -> int | None:
        if self._searches >= SEARCHES_BEFORE_INDEX:
            return self._rows.get(word)
        return self._search(self._lines, word)

    def rows(self, words: list[str]) -> Ids:
        if self._searches + len(words) < SEARCHES_BEFORE_INDEX:
            return np.array([-1 if row is None else row for row in map(self.row, words)], np.int32)
        self._searches = SEARCHES_BEFORE_INDEX
        return super().rows(words)

    def folded_row(self, word: str) -> int | None:
        if self._searches >= SEARCHES_BEFORE_INDEX:
            return self._folded_rows.get(fold(word))
        return self._search(self._folded_lines, fold(word))

    @cached_property
    def _folded_lines(self) -> bytes:
        return fold(self._lines.decode()).encode()

    def _search(self, lines: bytes, word: str) -> int | None:
        self._searches += 1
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
