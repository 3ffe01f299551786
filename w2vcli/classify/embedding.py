"""From texts to the mean of their words' vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from w2vcli.arrays import Floats, unit_rows
from w2vcli.classify.bags import Bags
from w2vcli.errors import W2vError
from w2vcli.report import note
from w2vcli.vectors import Vectors

BATCH_TEXTS = 4096
# Smooth inverse frequency (Arora et al. 2017) by Zipf's law, as foreign files have no counts.
HALF_WEIGHT_RANK = 10
LEAST_COVERAGE = 0.1  # even text of another trade shares over half its words with a corpus


@dataclass(frozen=True)
class Coverage:
    """Running words, and how many of them are outside the vocabulary."""

    words: int = 0
    composed: int = 0  # given a vector from their character n-grams
    missing: int = 0  # given none

    def __add__(self, other: "Coverage") -> "Coverage":
        return Coverage(
            self.words + other.words, self.composed + other.composed, self.missing + other.missing
        )

    @property
    def unknown_rate(self) -> float:
        return (self.composed + self.missing) / self.words if self.words else 1.0

    def report(self) -> None:
        if self.composed or self.missing:
            composed = f"{self.composed:,} composed from their character n-grams, " * (
                self.composed > 0
            )
            note(
                f"{self.unknown_rate:.1%} of {self.words:,} words are unknown: "
                f"{composed}{self.missing:,} without a vector."
            )

    def require_enough(self) -> None:
        if 1 - self.unknown_rate < LEAST_COVERAGE:
            raise W2vError(
                f"The vectors cover almost none of the text: {1 - self.unknown_rate:.1%} of its "
                f"{self.words:,} words are in their vocabulary. Use vectors trained on text in "
                "this language, and check that the right column is read as the text."
            )


@dataclass(frozen=True)
class Lookup:
    """The vectors of some texts' distinct words, and each text as a bag of them."""

    table: Floats
    weights: Floats  # of each row in a classifier's mean: less for the very commonest words
    bags: Bags
    coverage: Coverage

    @classmethod
    def of(cls, texts: Sequence[Sequence[str]], vectors: Vectors) -> Self:
        words = list(dict.fromkeys(chain.from_iterable(texts)))
        rows = [vectors.find(word) for word in words]
        known = {word: row for word, row in zip(words, rows, strict=True) if row is not None}
        guesses = ((word, vectors.compose(word)) for word in words if word not in known)
        composed = {word: vector for word, vector in guesses if vector is not None}
        table = np.vstack([vectors.matrix[list(known.values())], *composed.values()])
        bags = Bags.of(texts, {word: at for at, word in enumerate(chain(known, composed))})
        total, guessed = sum(map(len, texts)), int((bags.rows >= len(known)).sum())
        ranks = np.array([*known.values(), *[len(vectors.matrix)] * len(composed)], np.float32) + 1
        coverage = Coverage(total, guessed, total - len(bags.rows))
        return cls(table, ranks / (ranks + HALF_WEIGHT_RANK), bags, coverage)

    def centred(self, centre: Floats) -> Floats:
        return (self.table - centre) * self.weights[:, None]

    def means(self, centre: Floats) -> Floats:
        return self.bags.pooled(self.centred(centre), power=1)


def embed_texts(
    texts: Sequence[str], vectors: Vectors, normalize: bool = False
) -> tuple[Floats, Coverage]:
    """For each text, the mean over its words that have a vector or can be given one; else zeros."""
    rows, coverage = np.empty((len(texts), vectors.dim), np.float32), Coverage()
    for start in range(0, len(texts), BATCH_TEXTS):
        batch = slice(start, start + BATCH_TEXTS)
        lookup = Lookup.of([vectors.tokenize(text) for text in texts[batch]], vectors)
        rows[batch] = lookup.bags.pooled(lookup.table, power=1)
        coverage += lookup.coverage
    return unit_rows(rows) if normalize else rows, coverage
