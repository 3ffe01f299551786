"""How well cosines rank word pairs as people did, with a result for each pair."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from w2vcli.evaluate.pairs import Pair
from w2vcli.vectors.lookup import find_term
from w2vcli.vectors.query import cosine
from w2vcli.vectors.vectors import Vectors

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class SimilarityResult:
    """Each array has an entry for each pair, in order."""

    pairs: Sequence[Pair]
    ratings: Doubles
    cosines: Doubles  # NaN where a pair is neither answered nor composed
    answered: NDArray[np.bool_]  # both words are in the vocabulary
    composed: NDArray[np.bool_]  # not answered, but subwords gave a vector

    @property
    def spearman(self) -> float | None:
        """The headline: composed words have no part in it."""
        return spearman(self.ratings[self.answered], self.cosines[self.answered])

    @property
    def spearman_with_composed(self) -> float | None:
        tried = self.answered | self.composed
        return spearman(self.ratings[tried], self.cosines[tried])


def evaluate_pairs(vectors: Vectors, pairs: Sequence[Pair]) -> SimilarityResult:
    words = dict.fromkeys(word for pair in pairs for word in (pair.first, pair.second))
    terms = {word: find_term(vectors, word) for word in words}
    cosines, answered = np.full(len(pairs), np.nan), np.zeros(len(pairs), bool)
    for at, pair in enumerate(pairs):
        if (first := terms[pair.first]) and (second := terms[pair.second]):
            # Exactly 1 for a word with itself: rounding must not rank such pairs.
            cosines[at] = 1 if first.word == second.word else cosine(first, second)
            answered[at] = first.row is not None and second.row is not None
    ratings = np.array([pair.rating for pair in pairs])
    return SimilarityResult(pairs, ratings, cosines, answered, ~answered & ~np.isnan(cosines))


def spearman(first: Doubles, second: Doubles) -> float | None:
    """The correlation of ranks; None if either side has no two values that differ."""
    if len(first) < 2 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])


def _ranks(values: Doubles) -> Doubles:
    """Ties share their mean rank. Importing SciPy for this would triple the command's time."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]
