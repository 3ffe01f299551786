"""From a word as a user typed it to its vector, or to what they may have meant."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from w2vcli.arrays import MAX_VALUE, Floats, unit_rows
from w2vcli.errors import UnknownWordError, UsageError
from w2vcli.report import note
from w2vcli.text.vocabulary import Vocabulary, fold
from w2vcli.vectors.inventory import sense_label
from w2vcli.vectors.vectors import Vectors, check_values

RAW = "<vector>"  # stands for a vector that was given in place of a word
SUGGESTIONS = 3
_LONGEST_QUOTED = 60
# What files put around a word: /c/en/cat, ENTITY/Cat, en:cat, ▁cat; cat_NOUN, cat|NOUN, cat.n.01.
_PREFIX = r"(?:\S*[/:]|[▁Ġ#@])?"
_SUFFIX = r"(?:[_|/#][A-Z]+\$?|[-_./#][nvarsj](?:[.#]\d+)?|</w>)?"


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
    return UnknownWordError(f"{_not_stored(word)}.{_advice(vectors, word)}")


def _not_stored(word: str) -> str:
    return f"{word[:_LONGEST_QUOTED]!r} is not in the vocabulary"


def look_up(vectors: Vectors, word: str) -> Term:
    """As `find_term`, but it says when the vector is not simply the word's own, or is missing."""
    if (term := find_term(vectors, word)) is None:
        raise unknown_word(vectors, word)
    if term.row is None:
        advice = _advice(vectors, word)
        note(f"{_not_stored(word)}, so its vector was composed from subwords.{advice}")
    elif fold(term.word) != fold(word):
        note(f"Reading {word[:_LONGEST_QUOTED]!r} as {term.word!r}.")
    if not term.unit.any():
        note(f"The vector of {term.word!r} is zero, so its cosines count as 0.")
    return term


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


def _decorated(vocabulary: Vocabulary, word: str) -> list[str]:
    """The word as a file with its own convention spells it, such as `/c/en/cat` or `cat_NOUN`."""
    wanted = word.lower().replace(" ", "_")
    # The Nordic repository's files join a name with two colons: New::York_PROPN.
    bare = re.escape(wanted).replace("_", "(?:_|::)")
    pattern, start = re.compile(f"{_PREFIX}(?i:{bare}){_SUFFIX}"), wanted.partition("_")[0]
    found = [w for w in vocabulary if wanted and start in w.lower() and pattern.fullmatch(w)]
    # ConceptNet lists its languages alphabetically, and English is the one most asked for.
    return sorted(found, key=lambda w: "/en/" not in w)[:SUGGESTIONS]


def _sense_advice(vectors: Vectors, row: int) -> str:
    word, senses = vectors.vocabulary[row], senses_of(vectors, row)
    if senses:
        return f" {word!r} has {len(senses)} senses, {senses[0].word} to {senses[-1].word}."
    if vectors.senses:
        return f" {word!r} has only one sense."
    if (first := sense_label(word, 0)) in vectors.vocabulary:
        return f" The senses of {word!r} start at {first}, and end before this one."
    return " These vectors have no senses; `w2v train-senses` adds them."


def _advice(vectors: Vectors, word: str) -> str:
    if label := vectors.find_label(word):
        return _sense_advice(vectors, label[0])
    advice = ""
    if vectors.tokenizer and 1 < len(tokens := vectors.tokenize(word)) < 10:
        advice = f" The model reads it as {len(tokens)} words: {' '.join(tokens)}."
    if close := _decorated(vectors.vocabulary, word) or suggest(vectors.vocabulary, word):
        advice += f" Did you mean {', '.join(close)}?"
    return advice
