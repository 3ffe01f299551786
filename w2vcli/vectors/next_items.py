"""Ranking the items that may come next, and counting how often the true one is among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, Longs
from w2vcli.errors import UsageError
from w2vcli.vectors.query import Query
from w2vcli.vectors.vectors import Model, check_values

Ranking = Literal["cosine", "next"]
_BLOCK_SCORES = 1 << 22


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
        weights = settings["affinity"], settings["popularity"]
        return cls(inputs, outputs, counts, *weights, settings.get("context") == "left")

    @cached_property
    def _prior(self) -> Floats:
        return (self.popularity * np.log(np.maximum(self.counts, 1))).astype(np.float32)

    def products(self, rows: Longs | Sequence[int]) -> Floats:
        """A row for each of `rows`, and a column for each candidate."""
        weight = np.float32(self.affinity if self.is_directed else self.affinity / 2)
        products = (weight * self.outputs[rows]) @ self.inputs.T
        if not self.is_directed:
            products += (weight * self.inputs[rows]) @ self.outputs.T
        return products

    def bonus(self, rows: Longs) -> Floats:
        return self.products(rows) + self._prior

    def query_bonus(self, query: Query) -> Floats:
        """With several items, the products' mean, in which a negative term counts against."""
        rows = [term.row for term in query.terms if term.row is not None]
        if len(rows) < len(query.terms):
            raise UsageError("`ranking='next'` takes items of the model, not other vectors.")
        signs = np.repeat(np.array([1, -1], np.float32), [len(query.positive), len(query.negative)])
        return signs @ self.products(rows) / len(query.positive) + self._prior


def hits(
    units: Floats, pairs: Longs, k: int, bonus: Callable[[Longs], Floats] | None = None
) -> NDArray[np.bool_]:
    """For each pair of rows (P, 2), whether the second is among the k best for the first.

    The score is the cosine plus `bonus`. As in `similar`, an item is never its own neighbour.
    """
    firsts, places = np.unique(pairs[:, 0], return_inverse=True)
    order, found = np.argsort(places), np.zeros(len(pairs), bool)
    step, k = max(16, _BLOCK_SCORES // len(units)), min(k, len(units) - 1)
    starts = range(0, len(firsts), step)
    parts = np.split(order, np.searchsorted(places[order], starts[1:]))
    for start, part in zip(starts, parts, strict=False):
        rows = firsts[start : start + step]
        scores = units[rows] @ units.T
        if bonus:
            scores += bonus(rows)
        scores[np.arange(len(rows)), rows] = -np.inf
        found[part] = _best(scores, k)[places[part] - start, pairs[part, 1]]
    return found


def _best(scores: Floats, k: int) -> NDArray[np.bool_]:
    """Marks the k highest of each row. Ties go to the earlier, commoner item."""
    least = np.partition(scores, -k, axis=1)[:, -k, None]
    best = scores >= least
    for row in np.flatnonzero(np.count_nonzero(best, axis=1) > k):
        above = np.count_nonzero(scores[row] > least[row])
        best[row, np.flatnonzero(scores[row] == least[row])[k - above :]] = False
    return best
