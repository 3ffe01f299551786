"""Scoring every word against a query, and picking the best."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple, Self

import numpy as np

from w2vcli.arrays import MAX_VALUE, Floats, Longs, unit_rows
from w2vcli.errors import W2vError
from w2vcli.vectors.composed import visit_blocks
from w2vcli.vectors.lookup import Term
from w2vcli.vectors.vectors import Vectors, check_values

Method = Literal["add", "mul"]
DEFAULT_METHOD: Method = "add"
DEFAULT_COUNT = 10
MUL_EPSILON = 1e-6  # gensim's, so that scores can be compared

_BLOCK_VALUES = 1 << 17  # a block of rows stays in cache between its lengths and its products
_BATCH_SCORES = 1 << 26  # bounds the memory of queries that share a pass over the matrix
_BATCH_QUERIES = 256
_GROUPS = 512


class Match(NamedTuple):
    word: str
    score: float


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
        """The unit vectors whose cosines with a word make up its score."""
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

    def scores(self, cosines: Floats) -> Floats:
        """3CosAdd: cos(x, a − b + c). 3CosMul: s(x, a) s(x, c) / (s(x, b) + ε), s = (1 + cos)/2."""
        if self.method == "add":
            return cosines[0]
        split = len(self.positive)
        above, below = log_factor(cosines[:split]), log_factor(cosines[split:], divisor=True)
        return np.exp(above.sum(axis=0) - below.sum(axis=0))


def log_factor(cosines: Floats, divisor: bool = False) -> Floats:
    """log s, or log(s + ε) for a divisor: with these 3CosMul is a sum, as 3CosAdd is."""
    return np.log(np.clip((1 + cosines) / 2, 0, 1) + (MUL_EPSILON if divisor else 1e-30))


def cosine(first: Term, second: Term) -> float:
    return float(np.clip(first.unit @ second.unit, -1, 1))


def search(
    vectors: Vectors,
    queries: Sequence[Query],
    n: int,
    bonus: Callable[[Query], Floats] | None = None,
) -> Iterator[list[Match]]:
    """Each query's best words, its own left out. Many queries share one pass over the matrix."""
    size = min(_BATCH_QUERIES, max(1, _BATCH_SCORES // max(1, len(vectors.matrix))))
    waiting = iter(queries)
    while batch := list(islice(waiting, size)):
        for query, scores in _scored(vectors, batch):
            yield _best(vectors, query, scores + bonus(query) if bonus else scores, n)


def _scored(vectors: Vectors, batch: list[Query]) -> Iterator[tuple[Query, Floats]]:
    directions = [query.directions for query in batch]
    products, lengths = _products_with_all(vectors, np.concatenate(directions))
    ends = np.cumsum([len(part) for part in directions])
    for query, part in zip(batch, np.split(products, ends[:-1]), strict=True):
        yield query, query.scores(part / lengths)


def _products_with_all(vectors: Vectors, directions: Floats) -> tuple[Floats, Floats]:
    """Dot products (directions, words), and the words' lengths. The matrix is read once."""
    products = np.empty((len(directions), len(vectors.matrix)), np.float32)
    squares = np.empty(len(vectors.matrix), np.float32)
    step = max(1, _BLOCK_VALUES // vectors.dim) * min(len(directions), 8)

    def score(rows: slice, block: Floats) -> None:
        with np.errstate(all="ignore"):
            np.vecdot(block, block, out=squares[rows])
            np.matmul(directions, block.T, out=products[:, rows])

    visit_blocks(vectors.matrix, step, score)
    if not (squares <= MAX_VALUE**2).all():
        check_values(vectors.matrix, vectors.vocabulary, "The vector file")
    squares[squares == 0] = 1
    return products, np.sqrt(squares)


def _best(vectors: Vectors, query: Query, scores: Floats, n: int) -> list[Match]:
    own = list({term.row for term in query.terms if term.row is not None})
    scores[own] = -np.inf
    if (n := min(n, len(scores) - len(own))) == 0:
        return []
    rows = best_rows(scores, n)
    words = map(vectors.vocabulary.__getitem__, rows.tolist())
    return list(map(Match, words, scores[rows].tolist()))


def best_rows(scores: Floats, n: int) -> Longs:
    """The places of the `n` highest scores, the best first. Ties go to the earlier, commoner word.

    Of the maxima of groups of scores, the nth best is a floor that few scores reach.
    """
    groups = min(len(scores), max(_GROUPS, 4 * n))
    maxima = scores[: len(scores) - len(scores) % groups].reshape(-1, groups).max(axis=0)
    rows = np.flatnonzero(scores >= np.partition(maxima, -n)[-n])
    return rows[np.argsort(-scores[rows], kind="stable")[:n]]
