"""A word's senses for a reader."""

from dataclasses import replace
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.senses.choosing import inventory_of
from w2vcli.vectors import query
from w2vcli.vectors.lookup import look_up, senses_of
from w2vcli.vectors.vectors import Vectors

DEFAULT_NEIGHBOURS = 6
FAMILIAR = 20_000  # neighbours come from the commonest words, by which a reader can name a sense


class Sense(NamedTuple):
    label: str
    share: float
    neighbours: list[query.Match]
    example: str | None


def describe(vectors: Vectors, word: str, n: int = DEFAULT_NEIGHBOURS) -> list[Sense]:
    """All senses of a word, or the one that a label such as `bank#2` names."""
    inventory, asked = inventory_of(vectors), look_up(vectors, word)
    if asked.row is None:
        raise W2vError(f"{word[:60]!r} has no senses: only words of the vocabulary have.")
    terms, first = senses_of(vectors, asked.row), inventory.of(asked.row).start
    familiar = replace(vectors, matrix=vectors.matrix[: max(FAMILIAR, asked.row + 1)])
    neighbours = query.search(familiar, [query.Query([term]) for term in terms or [asked]], n)
    if not terms:
        return [Sense(asked.word, 1.0, next(neighbours), None)]
    senses = [
        Sense(term.word, float(inventory.shares[at]), near, inventory.examples[at] or None)
        for at, (term, near) in enumerate(zip(terms, neighbours, strict=True), first)
    ]
    return [sense for sense in senses if sense.label == asked.word] or senses
