"""What a tagger sees of a word: its spelling, its vector, and those of its neighbours."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

import numpy as np

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.vectors.bags import Bags, Words
from w2vcli.vectors.embedding import Lookup
from w2vcli.vectors.vectors import Vectors

EDGE = "edge"  # the one feature of the padding beyond a sentence's ends
VECTOR_SCALE = 0.25  # the root mean square of a pretrained vector's numbers
_REPEATS = re.compile(r"(.)\1+")


def whole_word(word: str) -> str:
    return f"={word.lower()}"


def features_of(word: str) -> list[str]:
    shape, lower = _without_repeats("".join(map(_mark, word))), word.lower()
    return [whole_word(word), f"#{shape}", f"#{shape[0]}…", f"<{lower[:3]}", f">{lower[-3:]}"]


@cache
def _mark(c: str) -> str:
    return "X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c


@lru_cache(1024)
def _without_repeats(marks: str) -> str:
    return _REPEATS.sub(r"\1", marks)


def spelling_bags(words: Sequence[str], index: Mapping[str, int]) -> Bags:
    """The known features of each word, and last of the padding."""
    rows = {word: [index[f] for f in features_of(word) if f in index] for word in set(words)}
    return Bags.of([*map(rows.__getitem__, words), [index[EDGE]]])


def look_up(words: Sequence[str], vectors: Vectors) -> Lookup:
    """A bag for each word, and an empty one for the padding.

    A word without a row of its own, such as `U.S.`, gets the mean of its pieces.
    """
    pieces = {w: vectors.tokenize(w) if vectors.find(w) is None else [w] for w in set(words)}
    return Lookup.of(Words.of([*map(pieces.__getitem__, words), []]), vectors)


def standardised(table: Floats, centre: Floats) -> Floats:
    """Centred and of one length, so that the vectors of any tool suit the same learning rate."""
    return np.asarray(unit_rows(table - centre) * (VECTOR_SCALE * table.shape[1] ** 0.5))


def windows_of(starts: Longs, radius: int) -> Longs:
    """The indices of each word's neighbours. One past the last word stands for padding."""
    first, end = (np.repeat(bound, np.diff(starts))[:, None] for bound in (starts[:-1], starts[1:]))
    places = np.arange(starts[-1])[:, None] + np.arange(-radius, radius + 1)
    return np.where((first <= places) & (places < end), places, starts[-1])
