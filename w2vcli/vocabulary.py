"""The words of a model, in row order."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Longs


def fold(word: str) -> str:
    return unicodedata.normalize("NFC", word).lower()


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

    def folded_row(self, word: str) -> int | None:
        """The first row that is this word in any letter case."""
        return self._folded_rows.get(fold(word))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self)), strict=True))

    @cached_property
    def _folded_rows(self) -> dict[str, int]:
        return {fold(self.words[row]): row for row in reversed(range(len(self)))}

    def to_bytes(self) -> NDArray[np.uint8]:
        """UTF-8, with a line feed after each word."""
        return np.frombuffer("\n".join([*self.words, ""]).encode(), np.uint8)

    @classmethod
    def from_bytes(cls, data: NDArray[np.uint8], counts: Longs | None = None) -> Self:
        return cls(data.tobytes().decode().split("\n")[:-1], counts)
