"""Scoring every word or item against a query, and picking the few highest of very many scores."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import MAX_VALUE, Floats, Longs, unit_rows
from w2vcli.errors import UsageError, W2vError
from w2vcli.report import progress
from w2vcli.settings import Range, check
from w2vcli.vectors.vectors import Model, Term, Vectors, check_values

Method = Literal["add", "mul"]
Ranking = Literal["cosine", "next"]
_Weight = Annotated[float, Range(0, 100)]
DEFAULT_METHOD: Method = "add"
DEFAULT_COUNT = 10
MUL_EPSILON = 1e-6  # gensim's, so that scores can be compared

_BLOCK_SCORES = 1 << 21  # they stay in cache
_LEAST_BLOCK_ROWS = 64  # with fewer, a product spends its time reading the candidates
_BLOCK_VALUES = 1 << 17  # a block of rows stays in cache between its lengths and its products
_BATCH_SCORES = 1 << 26  # bounds the memory of queries that share a pass over the matrix
_BATCH_QUERIES = 128
_MATCH_SIZE = 32  # a match takes the memory of this many scores


class Match(NamedTuple):
    word: str
    score: float


class Matches(list[Match]):
    counts: list[int] | None = None  # how often the corpus had each word, if the vectors say


@dataclass(frozen=True)
class Query:
    """Wanted: words like the `positive` terms and unlike the `negative` ones."""

    positive: Sequence[Term]
    negative: Sequence[Term] = ()
    method: Method = DEFAULT_METHOD

    @classmethod
    def analogy(cls, terms: Sequence[Term], method: Method = DEFAULT_METHOD) -> Self:
        a, b, c = terms
        return cls([a, c], [b], method)

    @property
    def terms(self) -> list[Term]:
        return [*self.positive, *self.negative]

    @cached_property
    def directions(self) -> Floats:
        """The unit vectors whose cosines with a word make up its score. 3CosAdd has a − b + c."""
        units = np.array([term.unit for term in self.terms])
        if self.method == "mul" or len(self.positive) == len(units) == 1:
            return units
        split = len(self.positive)
        return unit_rows(units[:split].sum(axis=0) - units[split:].sum(axis=0))[None]

    def searchable(self) -> Self:
        if not self.directions.any():
            words = ", ".join(repr(term.word) for term in self.terms)
            raise W2vError(f"The vector for {words} is zero, so no word is nearer than another.")
        return self


@dataclass(frozen=True)
class NextItems:
    """What the ranking `next` adds to the cosine of an item a and a candidate b:

        affinity * (input_a · output_b + output_a · input_b) / 2 + popularity * log count_b

    Negative sampling fits each product to how much oftener than chance the two are neighbours.
    Trained on left contexts alone, output_a · input_b says so of a before b, and replaces the mean.
    """

    inputs: Floats
    outputs: Floats
    counts: Longs
    affinity: float
    popularity: float
    is_directed: bool = False

    @classmethod
    def of(cls, model: Model) -> Self:
        vocabulary, settings = model.vectors.vocabulary, model.settings
        inputs, outputs, counts = model.inputs, model.outputs, vocabulary.counts
        if inputs is None or outputs is None or counts is None or "affinity" not in settings:
            raise UsageError(
                "`ranking='next'` needs the whole model that `w2v train --items` made, or its .w2v "
                "file. Vectors alone have only `ranking='cosine'`."
            )
        for matrix in inputs, outputs:
            check_values(matrix, vocabulary, "The model")
        affinity, popularity = (
            check(name, settings.get(name), _Weight) for name in ("affinity", "popularity")
        )
        return cls(inputs, outputs, counts, affinity, popularity, settings.get("context") == "left")

    @cached_property
    def prior(self) -> Floats:
        return (self.popularity * np.log(np.maximum(self.counts, 1))).astype(np.float32)

    def factors(self, rows: Longs | Sequence[int]) -> list[tuple[Floats, Floats]]:
        """The products of these items with all candidates are the sum of left @ right.T."""
        sides = [(self.outputs, self.inputs), (self.inputs, self.outputs)][: 2 - self.is_directed]
        return [(np.float32(self.affinity / len(sides)) * a[rows], b) for a, b in sides]

    def bonus(self, queries: Sequence[Query]) -> Floats:
        """(queries, candidates). Several items give their mean, in which negative ones subtract."""
        rows = [term.row for query in queries for term in query.terms if term.row is not None]
        sizes = [len(query.terms) for query in queries]
        if len(rows) < sum(sizes):
            raise UsageError("`ranking='next'` takes items of the model, not other vectors.")
        shares = [
            sign / len(query.positive)
            for query in queries
            for sign in [1] * len(query.positive) + [-1] * len(query.negative)
        ]
        weights, starts = np.array(shares, np.float32)[:, None], np.cumsum([0, *sizes[:-1]])
        products = (np.add.reduceat(weights * a, starts) @ b.T for a, b in self.factors(rows))
        return sum(products, self.prior)


def log_factor(cosines: Floats, divisor: bool = False) -> Floats:
    """log s, or log(s + ε) for a divisor: with these 3CosMul is a sum, as 3CosAdd is."""
    return np.log(np.clip((1 + cosines) / 2, 0, 1) + (MUL_EPSILON if divisor else 1e-30))


def cosine(first: Term, second: Term) -> float:
    return min(max(float(first.unit @ second.unit), -1.0), 1.0)


def search(
    vectors: Vectors,
    queries: Sequence[Query],
    n: int,
    bonus: Callable[[Sequence[Query]], Floats] | None = None,
) -> Iterator[Matches]:
    """Each query's best words, its own left out. Queries of one method share a pass over all."""
    n = min(n, len(vectors))
    size = min(_BATCH_QUERIES, max(1, _BATCH_SCORES // (len(vectors) + _MATCH_SIZE * n)))
    for start in range(0, len(queries), size):
        batch = queries[start : start + size]
        scores = _cosines_with_all(vectors, np.concatenate([query.directions for query in batch]))
        if batch[0].method == "mul":  # 3CosMul: s(a) s(c) / (s(b) + ε), where s = (1 + cos) / 2
            triples = np.split(scores, len(batch))
            logs = [log_factor(a) + log_factor(c) - log_factor(b, True) for a, c, b in triples]
            scores = np.exp(logs)
        if bonus:
            scores += bonus(batch)
        yield from _best(vectors, batch, scores, n)


def _cosines_with_all(vectors: Vectors, directions: Floats) -> Floats:
    """(directions, words). The matrix is read once."""
    cosines = np.empty((len(directions), len(vectors.matrix)), np.float32)
    squares = np.empty(len(vectors.matrix), np.float32)
    step = max(1, _BLOCK_VALUES // vectors.dim) * min(len(directions), 8)

    def score(rows: slice, block: Floats) -> None:
        with np.errstate(all="ignore"):
            np.vecdot(block, block, out=squares[rows])
            np.matmul(directions, block.T, out=cosines[:, rows])

    if isinstance(matrix := vectors.matrix, np.ndarray):
        for start in range(0, len(matrix), step):
            score(slice(start, start + step), matrix[start : start + step])
    else:  # fastText's is composed as it is read
        matrix.visit(score)
    if not (squares <= MAX_VALUE**2).all():
        check_values(vectors.matrix, vectors.vocabulary, "The vector file")
    squares[squares == 0] = 1
    cosines /= np.sqrt(squares)
    return cosines


def _best(vectors: Vectors, batch: Sequence[Query], scores: Floats, n: int) -> Iterator[Matches]:
    own = [{term.row for term in query.terms if term.row is not None} for query in batch]
    for at, rows in enumerate(own):
        scores[at, list(rows)] = -np.inf
    best, values = best_in_rows(scores, n)
    for excluded, found, own_values in zip(own, best.tolist(), values.tolist(), strict=True):
        found, words = found[: len(vectors) - len(excluded)], vectors.vocabulary
        matches = Matches(map(Match, map(words.__getitem__, found), own_values))
        matches.counts = None if words.counts is None else words.counts[found].tolist()
        yield matches


def best_in_rows(scores: Floats, n: int) -> tuple[Longs, Floats]:
    """The columns (Q, n) and values of the highest of `scores` (Q, V), the best first.

    Ties go to the earlier column. Of the maxima of groups of columns, the nth best is a floor that
    few scores reach, so only those few are sorted.
    """
    height, width = scores.shape
    groups = min(width, max(4 * math.isqrt(width), 8 * n))
    maxima = scores[:, : width - width % groups].reshape(height, -1, groups).max(axis=1)
    floors = np.partition(maxima, -n)[:, -n, None]
    rows, columns = np.divmod(np.flatnonzero(scores >= floors), width)
    reached = scores[rows, columns]
    order = np.lexsort((-reached, rows))
    best = order[rows.searchsorted(np.arange(height))[:, None] + np.arange(n)]
    return columns[best], reached[best]


def nearest_others(
    queries: Floats, candidates: Floats, own: Longs, n: int
) -> Iterator[tuple[Longs, Floats]]:
    """`best_in_rows` of queries (Q, D) @ candidates (V, D).T, for a block of queries at a time.

    Query q is never answered with the candidate `own[q]`.
    """
    step = max(_LEAST_BLOCK_ROWS, _BLOCK_SCORES // len(candidates))
    scratch = np.empty((min(step, len(queries)), len(candidates)), np.float32)
    with progress("Ranking", len(queries), "queries") as advance:
        for start in range(0, len(queries), step):
            block = queries[start : start + step]
            scores = np.matmul(block, candidates.T, out=scratch[: len(block)])
            scores[np.arange(len(block)), own[start : start + step]] = -np.inf
            yield best_in_rows(scores, min(n, len(candidates) - 1))
            advance(len(block))


def hits(units: Floats, pairs: Longs, k: int, likely: NextItems | None = None) -> NDArray[np.bool_]:
    """For each pair of rows (P, 2), whether the second is among the k best for the first.

    The score is the cosine, plus what `likely` adds. As in `similar`, an item is never its own
    neighbour, and ties go to the earlier, commoner item.
    """
    firsts, places = np.unique(pairs[:, 0], return_inverse=True)
    factors = [(units[firsts], units)]
    if likely:
        factors += likely.factors(firsts) if likely.affinity else []
        factors.append((np.ones((len(firsts), 1), np.float32), likely.prior[:, None]))
    # Side by side, the factors give the whole score in one product.
    queries, candidates = map(np.hstack, zip(*factors, strict=True))
    size = len(units)
    keys, of_pairs = np.unique(places * size + pairs[:, 1], return_inverse=True)
    found, done = np.zeros(len(keys), bool), 0
    for best, _ in nearest_others(queries, candidates, firsts, k):
        offered = np.arange(done, done + len(best))[:, None] * size + best
        part = slice(*keys.searchsorted([done * size, (done + len(best)) * size]))
        found[part] = np.isin(keys[part], offered)
        done += len(best)
    return found[of_pairs]
