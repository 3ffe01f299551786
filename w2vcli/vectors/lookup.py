"""From a word as a user typed it to its unit vector."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from w2vcli.arrays import MAX_VALUE, Floats, unit_rows
from w2vcli.errors import UnknownWordError, UsageError
from w2vcli.report import note
from w2vcli.text.vocabulary import fold
from w2vcli.vectors.inventory import sense_label
from w2vcli.vectors.vectors import Vectors, check_values

RAW = "<vector>"  # stands for a vector that was given in place of a word


class Term(NamedTuple):
    word: str  # as the vocabulary spells it
    row: int | None  # None if it was composed from character n-grams, or is RAW
    unit: Floats


def find_term(vectors: Vectors, word: str) -> Term | None:
    """A word's unit vector, stored or else composed, without a remark."""
    if (row := vectors.find(word)) is not None:
        return term_at(vectors, row)
    if vectors.senses and (label := vectors.find_label(word)):
        owner, index = label
        senses = senses_of(vectors, owner) or [term_at(vectors, owner)]
        return senses[index] if 0 <= index < len(senses) else None
    composed = vectors.compose(word)
    return None if composed is None else _checked_term(word, None, composed)


def term_at(vectors: Vectors, row: int) -> Term:
    return _checked_term(vectors.vocabulary[row], row, vectors.matrix[row])


def raw_term(vectors: Vectors, values: ArrayLike) -> Term:
    vector = np.asarray(values)
    if vector.shape != (vectors.dim,) or vector.dtype.kind not in "fiu":
        raise UsageError(
            f"A raw vector must be {vectors.dim} numbers, not {vector.dtype} of the shape "
            f"{vector.shape}."
        )
    if not (np.abs(vector.astype(float)) <= MAX_VALUE).all():
        raise UsageError(f"A raw vector holds NaN, infinity or a number beyond {MAX_VALUE:g}.")
    return Term(RAW, None, unit_rows(vector.astype(np.float32)))


def _checked_term(word: str, row: int | None, vector: Floats) -> Term:
    """A query opens a file without scanning it, so each vector is checked as it is used."""
    length = float(np.einsum("i,i", vector, vector)) ** 0.5
    if not length <= MAX_VALUE:
        check_values(vector[None], [word], "The vector file", first_row=row or 0)
    return Term(word, row, vector / (length or 1))


def senses_of(vectors: Vectors, row: int) -> list[Term]:
    """`bank#1`, `bank#2` and so on, each with the row of `bank`. A word with one sense has none."""
    if vectors.senses is None:
        return []
    word, units = vectors.vocabulary[row], unit_rows(vectors.senses.vectors[vectors.senses.of(row)])
    return [Term(sense_label(word, index), row, unit) for index, unit in enumerate(units)]


def unknown_word(vectors: Vectors, word: str) -> UnknownWordError:
    return UnknownWordError(vectors.explain_unknown(word))


def look_up(vectors: Vectors, word: str) -> Term:
    """As `find_term`, but it says when the vector is not simply the word's own, or is missing."""
    if (term := find_term(vectors, word)) is None:
        raise unknown_word(vectors, word)
    if term.row is None:
        note(vectors.explain_unknown(word, ", so its vector was composed from subwords"))
    elif term.word != word and fold(term.word) != fold(word):
        note(f"Reading {word[:60]!r} as {term.word!r}.")
    if not term.unit.any():
        note(f"The vector of {term.word!r} is zero, so its cosines count as 0.")
    return term
