"""The senses of a model's ambiguous words, and how they are named: `bank#2`."""

import re
from dataclasses import dataclass, replace

import numpy as np

from w2vcli.arrays import Floats, Ids, unit_rows
from w2vcli.text.vocabulary import Vocabulary

_LABEL = re.compile(r"(.+)#([0-9]{1,9})", re.DOTALL)


def sense_label(word: str, index: int) -> str:
    """Users count a word's senses from 1, the commonest first."""
    return f"{word}#{index + 1}"


def split_label(text: str) -> tuple[str, int] | None:
    """The reverse of `sense_label`, for a text that has its form."""
    found = _LABEL.fullmatch(text)
    return (found[1], int(found[2]) - 1) if found else None


@dataclass(frozen=True)
class ContextSpace:
    """What a word adds to the context of a neighbour at distance 1."""

    window: int
    idf: Floats  # for each word of the vocabulary
    mean: Floats
    whitening: Floats

    def project(self, vectors: Floats, rows: np.ndarray) -> Floats:
        units = unit_rows(vectors[rows])
        weights = self.idf[rows] * units.any(axis=1)
        return unit_rows((units - self.mean) @ self.whitening) * weights[:, None]


@dataclass(frozen=True)
class Inventory:
    """Each array has an entry for each sense. A word with only one has none here."""

    owners: Ids  # the word's row in the vocabulary, ascending
    vectors: Floats  # in the space of the word vectors
    centres: Floats  # unit vectors in the context space
    shares: Floats  # of the word's occurrences
    examples: Vocabulary  # a passage of the corpus for each, or an empty string
    space: ContextSpace

    def of(self, row: int) -> slice:
        """Where a word's senses are."""
        return slice(*np.searchsorted(self.owners, np.array([row, row + 1], np.int32)).tolist())

    def figures(self) -> dict[str, int]:
        words = len(np.unique(self.owners))
        return {"words": words, "senses": len(self.owners), "window": self.space.window}

    def __repr__(self) -> str:
        return "Inventory({senses:,} senses of {words:,} words)".format(**self.figures())

    def first(self, words: int) -> "Inventory":
        size = self.of(words).start
        return Inventory(
            self.owners[:size],
            self.vectors[:size],
            self.centres[:size],
            self.shares[:size],
            self.examples.first(size),
            replace(self.space, idf=self.space.idf[:words]),
        )
