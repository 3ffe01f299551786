"""`evaluate-similarity`: how well cosines rank word pairs as people did, in context too."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from statistics import fmean
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.errors import W2vError
from w2vcli.evaluate.analogy import files_given
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.benchmarks import Context, Pair, read_pairs
from w2vcli.io.opening import Source, name_of
from w2vcli.report import warn
from w2vcli.senses.choosing import contexts_at, inventory_of, known_rows
from w2vcli.settings import Count, entry_point
from w2vcli.vectors.query import cosine
from w2vcli.vectors.vectors import Vectors, find_term

Doubles = NDArray[np.float64]
TEMPERATURE = 0.2  # of the senses' probabilities
MEASURES = {"avg_sim": "AvgSim", "avg_sim_c": "AvgSimC", "max_sim_c": "MaxSimC"}


@dataclass(frozen=True)
class SimilarityResult:
    """Each array has an entry for each pair, in order."""

    pairs: Sequence[Pair]
    ratings: Doubles
    cosines: Doubles  # NaN where a pair is neither answered nor composed
    answered: NDArray[np.bool_]  # both words are in the vocabulary
    composed: NDArray[np.bool_]  # not answered, but subwords gave a vector
    file: str = ""
    in_context: dict[str, float | None] = field(default_factory=dict)  # the measures of SCWS
    parts: Sequence["SimilarityResult"] = ()  # of a mean over several files

    rules: ClassVar = (
        "Spearman's correlation of ratings and cosines; pairs with an unknown word skipped."
    )

    def __repr__(self) -> str:
        score = None if self.spearman is None else round(self.spearman, 4)
        answered, total = self.answered.sum(), len(self.pairs)
        return f"SimilarityResult(spearman {score}, {answered:,} answered of {total:,} pairs)"

    @property
    def files(self) -> Sequence["SimilarityResult"]:
        return self.parts or [self]

    @property
    def spearman(self) -> float | None:
        """Over the pairs whose words are both in the vocabulary."""
        if self.parts:  # files rate on scales of their own, so their pairs cannot be pooled
            return fmean(score for part in self.parts if (score := part.spearman) is not None)
        return spearman(self.ratings[self.answered], self.cosines[self.answered])

    def figures(self) -> dict[str, Any]:
        tried = self.answered | self.composed
        score = None if self.parts else spearman(self.ratings[tried], self.cosines[tried])
        composed = {"pairs": int(self.composed.sum()), "spearman": score}
        return {
            "file": self.file,
            "spearman": self.spearman,
            "answered": int(self.answered.sum()),
            "total": len(self.pairs),
            "composed": composed if self.composed.any() else None,
        } | self.in_context

    def to_json(self) -> dict[str, Any]:
        files = [result.figures() for result in self.files]
        return self.figures() | {"files": files, "rules": self.rules}


@entry_point
def evaluate_pairs(
    vectors: VectorsSource,
    pairs: Source | Sequence[Source] | Sequence[Pair],
    *,
    limit: Count | None = None,
    encoding: str | None = None,
) -> SimilarityResult:
    """Spearman's correlation of ratings and cosines. Several files are scored apart."""
    files = files_given("pairs", pairs, vectors)
    sets: Any = [(name_of(file), read_pairs(file, encoding)) for file in files]
    loaded, results = as_vectors(vectors, limit), []
    for name, rated in sets or [("the list", pairs)]:
        result = score_pairs(loaded, rated)
        results.append(replace(result, file=name, in_context=contextual_scores(loaded, result)))
    problems = [
        f"{result.file} has no score: the vectors know both words of {result.answered.sum():,} of "
        f"its {len(result.pairs):,} pairs, and ranking needs two that differ. Check the language."
        for result in results
        if result.spearman is None
    ]
    if len(problems) == len(results):
        raise W2vError(problems[0])
    for problem in problems:
        warn(problem)
    if len(results) == 1:
        return results[0]
    pooled = [pair for result in results for pair in result.pairs]
    names = ("ratings", "cosines", "answered", "composed")
    arrays: Any = {name: np.concatenate([vars(one)[name] for one in results]) for name in names}
    return SimilarityResult(pooled, **arrays, file="mean", parts=results)


def score_pairs(vectors: Vectors, pairs: Sequence[Pair]) -> SimilarityResult:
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
    """The correlation of ranks; None if either side has no two values that differ.

    Importing SciPy for this would triple the command's time.
    """
    return rank_correlation(levels(first), levels(second))


def levels(values: Doubles) -> Longs:
    """Each value's place among the distinct values."""
    return np.unique(values, return_inverse=True)[1]


def rank_correlation(first: Longs, second: Longs) -> float | None:
    """`spearman` of any sample of two `levels`, which needs no sorting."""
    sides = [(places, np.bincount(places)) for places in (first, second)]
    # Ties share their mean rank, and the mean of all ranks is subtracted.
    x, y = ((np.cumsum(ties) - (ties + len(places)) / 2)[places] for places, ties in sides)
    spread = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / spread) if spread else None


def contextual_scores(vectors: Vectors, result: SimilarityResult) -> dict[str, float | None]:
    """Spearman's correlation for each measure of SCWS (Huang et al. 2012), on the answered pairs.

    Over the senses a and b of a pair's words, so that without senses all equal the plain score:

    AvgSim = mean cos(a, b)    AvgSimC = Σ p(a) p(b) cos(a, b)    MaxSimC = cos(likeliest a and b)
    """
    if not result.pairs[0].contexts:
        return {}
    if vectors.senses is None:
        return dict.fromkeys(MEASURES, result.spearman)
    ratings = result.ratings[result.answered]
    values = np.empty((len(ratings), len(MEASURES)))
    for own, pair in zip(values, compress(result.pairs, result.answered), strict=True):
        assert pair.contexts
        first, p = _senses_in(vectors, pair.first, pair.contexts[0])
        second, q = _senses_in(vectors, pair.second, pair.contexts[1])
        # Rounded, so that a vector with itself gives exactly 1 and such pairs tie.
        cosines = (unit_rows(first) @ unit_rows(second).T).round(5)
        own[:] = cosines.mean(), p @ cosines @ q, cosines[p.argmax(), q.argmax()]
    return {name: spearman(ratings, values[:, k]) for k, name in enumerate(MEASURES)}


def _senses_in(vectors: Vectors, word: str, context: Context) -> tuple[Floats, Floats]:
    """A word's sense vectors, and their probabilities: softmax(cos(context, centre) / T).

    With no known context those are the senses' shares. A label such as `bank#2` names just one.
    """
    row, inventory = vectors.find(word), inventory_of(vectors)
    if row is None or not len(senses := inventory.vectors[own := inventory.of(row)]):
        return vectors[word][None], np.ones(1, np.float32)
    before, after = known_rows(vectors, context.before), known_rows(vectors, context.after)
    (around,) = contexts_at(vectors, np.array([*before, row, *after]), np.array([len(before)]))
    weights = np.exp((inventory.centres[own] @ around - 1) / TEMPERATURE)
    return senses, weights / weights.sum() if around.any() else inventory.shares[own]
