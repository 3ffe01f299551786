"""From texts to vectors, by pooling those of their words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from w2vcli.arrays import Floats, unit_rows
from w2vcli.errors import W2vError
from w2vcli.report import note
from w2vcli.vectors.bags import ABSENT, Bags, Words
from w2vcli.vectors.vectors import Vectors

Pooling = Literal["best", "mean"]
DEFAULT_POOLING: Pooling = "best"
BATCH_TEXTS = 12_000
_BATCH_WORDS = 2048  # composed at once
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
            composed = f"{self.composed:,} composed from their character n-grams, "
            note(
                f"{self.unknown_rate:.1%} of {self.words:,} words are unknown: "
                f"{composed if self.composed else ''}{self.missing:,} without a vector."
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

    table: Floats  # zeros for a word without a vector, which no bag holds
    ranks: Floats  # by frequency, from 1; a word outside the vocabulary comes after all
    bags: Bags
    coverage: Coverage

    @classmethod
    def of(cls, words: Words, vectors: Vectors) -> Self:
        found = map(vectors.find, words.distinct)
        rows = np.array([ABSENT if row is None else row for row in found], int)
        known = rows != ABSENT
        table, usable = vectors.matrix[rows], known.copy()
        unknown = np.flatnonzero(~known).tolist()
        for start in range(0, len(unknown), _BATCH_WORDS):
            batch = unknown[start : start + _BATCH_WORDS]
            table[batch], usable[batch] = vectors.compose_all([words.distinct[at] for at in batch])
        running = words.bags.rows
        bags = words.bags.without(~usable[running])
        composed = int((~known[bags.rows]).sum())
        ranks = np.where(known, rows, len(vectors.matrix)).astype(np.float32) + 1
        coverage = Coverage(len(running), composed, len(running) - len(bags.rows))
        return cls(table, ranks, bags, coverage)

    @property
    def weights(self) -> Floats:
        """Of each row in a classifier's mean: less for the very commonest words."""
        return np.asarray(self.ranks / (self.ranks + HALF_WEIGHT_RANK), np.float32)

    def centred(self, centre: Floats) -> Floats:
        return (self.table - centre) * self.weights[:, None]

    def means(self, centre: Floats) -> Floats:
        return self.bags.pooled(self.centred(centre), power=1)


def rarity(ranks: Floats) -> Floats:
    """A word's weight in a text. By Zipf's law, the log of its rank stands in for its idf."""
    return np.asarray(np.log1p(ranks) ** 1.5, np.float32)


def embed_texts(
    texts: Sequence[str], vectors: Vectors, normalize: bool, pooling: Pooling
) -> tuple[Floats, Coverage]:
    """Each text pooled over its words that have a vector or can be given one; else zeros."""
    rows, coverage = np.empty((len(texts), vectors.dim), np.float32), Coverage()
    for start in range(0, len(texts), BATCH_TEXTS):
        batch = slice(start, start + BATCH_TEXTS)
        lookup = Lookup.of(Words.cut(texts[batch], vectors.text_tokenizer), vectors)
        if pooling == "mean":
            rows[batch] = lookup.bags.pooled(lookup.table, power=1)
        else:
            rows[batch] = _weighted_means(lookup, vectors)
        coverage += lookup.coverage
    return unit_rows(rows) if normalize else rows, coverage


def _weighted_means(lookup: Lookup, vectors: Vectors) -> Floats:
    """Of whitened vectors, scaled so that a word's numbers have a variance of 1."""
    vectors.whitening.apply(lookup.table)
    weights = rarity(lookup.ranks)[:, None]
    sums = lookup.bags.pooled(lookup.table * weights * vectors.dim**0.5, power=0)
    totals = lookup.bags.pooled(weights, power=0)
    return np.asarray(sums / np.where(totals == 0, 1, totals), np.float32)
