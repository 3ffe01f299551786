"""Minibatch AdaGrad on a row of weights for each feature, for any number of texts.

    hidden = Σ rows of the text's features / √(its distinct words)

The rate starts low and grows with each epoch, so that one run passes from strongly regularised
weights to freely fitted ones. Held-out rows choose the epoch.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import count, pairwise
from operator import iadd
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.classify import sparse
from w2v_kernels.classify.features import KIND_BITS, RUN
from w2v_kernels.classify.sparse import add_rows, update_rows
from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.classify.calibration import indicators
from w2vcli.classify.network.layers import activate
from w2vcli.classify.ngrams.features import Features, Window, pooled
from w2vcli.classify.ngrams.model import codes_of
from w2vcli.report import progress
from w2vcli.threads import Pool
from w2vcli.vectors.embedding import Bags

MOST_COLUMNS = 256
NEGATIVES = 1024


@dataclass(frozen=True)
class Output:
    """scores = hidden + bias, with a column of `hidden` for each class.

    Past MOST_COLUMNS classes that table would be too large. Each class then has a fixed random
    code of ±1 / √columns, and scores = hidden @ codes.T + bias.
    """

    priors: Floats  # each label's share of the training rows
    multi_label: bool
    signs: NDArray[np.uint8]  # what `codes_of` takes; without codes, it has no columns

    @classmethod
    def of(cls, labels: Bags, classes: int, multi_label: bool, rng: np.random.Generator) -> Self:
        priors = (np.bincount(labels.rows, minlength=classes) / len(labels)).astype(np.float32)
        size = classes, MOST_COLUMNS // 8 if classes > MOST_COLUMNS else 0
        return cls(priors, multi_label, rng.integers(256, size=size).astype(np.uint8))

    @cached_property
    def codes(self) -> Floats | None:
        return codes_of(self.signs) if self.signs.size else None

    @property
    def width(self) -> int:
        return min(len(self.priors), MOST_COLUMNS)

    @cached_property
    def bias(self) -> Floats:
        shares = np.clip(self.priors, 1e-7, 1 - 1e-4)
        return np.asarray(np.log(shares / (1 - shares) if self.multi_label else shares))

    def expand(self, hidden: Floats) -> Floats:
        return hidden if self.codes is None else hidden @ self.codes.T

    def gradient(
        self, hidden: Floats, labels: Bags, margin: float, rng: np.random.Generator
    ) -> Floats:
        """Of the cross-entropy, with respect to `hidden`: (probabilities − truth) @ codes.

        A text's one true class has `margin` taken from its score, so it must win by that much. With
        codes, only the batch's own classes and a sample of the others are scored.
        """
        if self.codes is None:
            scores, places = hidden + self.bias, labels.rows
        else:
            codes, bias, places = self._sample(self.codes, labels.rows, rng)
            scores = hidden @ codes.T + bias
        true = labels.owners, places
        scores[true] -= 0 if self.multi_label else margin
        errors = activate(scores, self.multi_label)
        errors[true] -= 1
        return errors if self.codes is None else errors @ codes

    def _sample(
        self, codes: Floats, true: Ids, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Ids]:
        """Some classes' codes and bias, and the places of the true ones among them.

        Each sampled class stands for several, so the log of that number is added to its bias.
        """
        own, places = np.unique(true, return_inverse=True)
        others = np.delete(np.arange(len(codes)), own)
        chosen = np.append(own, rng.choice(others, min(NEGATIVES, len(others)), replace=False))
        bias = self.bias[chosen]
        bias[len(own) :] += np.log(max(len(others) / NEGATIVES, 1))
        return codes[chosen], bias, places.astype(np.int32)


class Recipe(NamedTuple):
    steps: int  # in an epoch
    least_batch: int
    first_rate: float
    first_squares: float  # a factor on where AdaGrad's sums start. A large one damps its effect
    dropout: float
    margin: float  # keeps it learning from texts that it can tell by heart; see `Output.gradient`
    smoothing: float  # of a feature's class counts, in rows
    relevance_power: float  # to which a feature's rate follows its `relevance`
    centred: bool  # if so, no feature learns the classes' sizes, and the scores need an offset
    bayes: float  # the size of naive Bayes's weights, which are added, beside the learned ones


FOR_MANY_ROWS = Recipe(40, 1, 0.36, 1, 0.2, 2.0, 2.0, 1, False, 0)
FOR_FEW_ROWS = Recipe(12, 50, 0.7, 100, 0, 0, 0.3, 2, True, 0.25)
RATE_GROWTH, HIGHEST_RATE = 1.4, 6.0
# More rows need less regularising. From these on, the first rate rises with their square root.
MANY_ROWS, HIGHEST_FIRST_RATE = 25_000, 1.5
LEAST_SQUARES, SQUARES_PER_COLUMN = 0.3, 0.04  # where AdaGrad's sums start
# By kind: words, character n-grams, runs and pairs.
KIND_RATES = np.array([0.5, 0.16, 0.5, 0.15], np.float32)
KIND_RATES_WITH_CODES = np.array([2, 0.1, 0.5, 0.16], np.float32)
KIND_BAYES = np.array([1, 0.4, 0.5, 0.3], np.float32)
# Of a step, as words × (columns + 64). Threads would gain nothing on less, and shards do some work
# twice, so there are four only for several times as much.
WORK_FOR_THREADS, WORK_FOR_FOUR_SHARDS = 600_000, 3_000_000


@dataclass(frozen=True, eq=False)
class FeatureLearner:
    features: Features
    labels: Bags  # of each of the features' texts
    output: Output
    recipe: Recipe
    seed: int

    def hidden(self, weights: Floats, window: Window) -> Floats:
        sums = pooled(pooled(weights, self.features.of_words), window.words, chosen=window.places)
        sums = pooled(weights, window.ngrams, sums, window.places)
        return sums[:, : self.output.width] * window.scales[window.places]

    def epochs(self, rows: Longs, threads: int) -> Iterator[Floats]:
        """Learn from these rows, and give the padded weights after each epoch."""
        recipe, rng = self.recipe, np.random.default_rng(self.seed)
        table = sparse.padded_table(len(self.features.buckets) + 1, self.output.width)
        state, bayes = self._start(rows, table, rng)
        # In a large batch more words repeat. With codes, though, more classes are scored.
        most = 4096 if self.output.codes is None else 256
        size = min(max(len(rows) // recipe.steps, recipe.least_batch), most)
        # The work sets the shards, so the threads cannot change the order of any sum.
        work = size * self.features.mean_length * (self.output.width + 64)
        shards = self._shards(table, state, parts=1 + (work >= WORK_FOR_FOUR_SHARDS))
        rate = min(recipe.first_rate * max(len(rows) / MANY_ROWS, 1) ** 0.5, HIGHEST_FIRST_RATE)
        with Pool(threads if work >= WORK_FOR_THREADS else 1) as pool:
            for epoch in count(1):
                with progress(f"Epoch {epoch}", len(rows), "rows") as advance:
                    for window in self.features.windows(rows, rng):
                        for batch in window.batches(size, rng):
                            self._step(batch, shards, rate, pool, rng)
                            advance(len(batch.rows))
                pool.run(Shard.update, shards)
                rate = min(rate * RATE_GROWTH, HIGHEST_RATE)
                yield table if bayes is None else table + np.linalg.norm(table) * bayes

    def _step(
        self,
        batch: Window,
        shards: list["Shard"],
        rate: float,
        pool: Pool,
        rng: np.random.Generator,
    ) -> None:
        """The shards keep the gradient until their next sum, so that threads meet once a step."""
        recipe, width, seed = self.recipe, self.output.width, int(rng.integers(2**63))
        sums = pool.map(partial(Shard.step, batch=batch, dropout=recipe.dropout, seed=seed), shards)
        labels, padded = self.labels.take(batch.rows), zero_matrix(len(batch.rows), width)
        scales = batch.scales[batch.places] / np.float32(1 - recipe.dropout)
        hidden = reduce(iadd, sums)[:, :width] * scales
        hidden -= hidden.mean(axis=0) if recipe.centred else 0
        gradient = self.output.gradient(hidden, labels, recipe.margin, rng)
        gradient -= gradient.mean(axis=0) if recipe.centred else 0
        np.multiply(gradient, scales, out=padded[:, :width])
        for shard in shards:
            shard.pending = padded, rate

    def _shards(self, table: Floats, state: Floats, parts: int) -> list["Shard"]:
        """That many of words with their character n-grams, and as many of runs and pairs."""
        first_run = 1 + np.searchsorted(self.features.buckets, RUN << KIND_BITS)
        words, ngrams = (
            pairwise(np.linspace(*bounds, parts + 1).astype(int).tolist())
            for bounds in ((1, first_run), (first_run, len(table)))
        )
        shards: list[Shard] = [
            WordShard(table, state, own, self.features.of_words) for own in words
        ]
        return shards + [Shard(table, state, own) for own in ngrams]

    def _start(
        self, rows: Longs, counts: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats | None]:
        """The state of `update_rows`, and any of naive Bayes's weights. `counts` is lent zeros."""
        features, output, recipe, bayes = self.features, self.output, self.recipe, None
        kinds, squares = features.buckets >> KIND_BITS, LEAST_SQUARES
        if output.codes is None:
            self._count_classes(rows, counts, rng)
            telling = relevance(counts[1:], output.priors, recipe.smoothing)
            if recipe.bayes:
                bayes, priors = np.zeros_like(counts), output.priors / output.priors.mean()
                logs = np.log1p(counts[1:, : output.width] / (recipe.smoothing * priors))
                logs -= logs.mean(axis=1, keepdims=True)
                bayes[1:, : output.width] = logs * (telling * KIND_BAYES[kinds])[:, None]
                bayes *= recipe.bayes / (np.linalg.norm(bayes) or 1)
            counts[:], telling = 0, telling**recipe.relevance_power
            usual = np.average(telling, weights=np.sqrt(features.counts, dtype=np.float32))
            rates = KIND_RATES[kinds] * telling / usual
            squares = recipe.first_squares * max(squares, SQUARES_PER_COLUMN * output.width)
        else:  # there is no room to count each feature's classes, so idf stands in for that
            rarity = np.maximum(len(self.labels) / features.counts, 2)
            rates = KIND_RATES_WITH_CODES[kinds] * np.log(rarity)
        state = np.full((len(counts), 2), squares, np.float32)
        state[1:, 0] = rates * squares**0.5
        return state, bayes

    def _count_classes(self, rows: Longs, counts: Floats, rng: np.random.Generator) -> None:
        """Add to each feature's row how many of the texts that have it are in each class."""
        of_words = self.features.of_words
        by_word = zero_matrix(len(of_words), counts.shape[1])
        for own, places, words, ngrams, _ in self.features.windows(rows, rng):
            truth = indicators(self.labels.take(own), by_word.shape[1])
            add_rows(by_word, words.starts, words.rows, places, truth)
            add_rows(counts, ngrams.starts, ngrams.rows, places, truth)
        add_rows(counts, of_words.starts, of_words.rows, np.arange(len(of_words)), by_word)


def relevance(counts: Floats, priors: Floats, smoothing: float) -> Floats:
    """For counts (features, classes): larger where a feature's classes differ from the priors.

    As in Wang and Manning (2012), naive Bayes says which features to regularise less.
    """
    divergences = np.empty(len(counts), np.float32)
    sparse.class_divergences(counts, priors / priors.sum(), smoothing, divergences)
    return np.asarray(np.sqrt(divergences) + 0.02)


class Shard:
    """A range of the rows of runs and pairs. No other shard reads them, so it needs no lock."""

    def __init__(self, table: Floats, state: Floats, bounds: tuple[int, int]) -> None:
        self._table, self._state, self._bounds = table, state, bounds
        self.pending: tuple[Floats, float] | None = None  # the last sums' gradient, and a rate

    def step(self, batch: Window, dropout: float, seed: int) -> Floats:
        """Make the pending update, and then give each text's sum of these rows."""
        self.update()
        return self._forward(batch, dropout, seed)

    def update(self) -> None:
        if self.pending:
            self._backward(*self.pending)
        self.pending = None

    def _forward(self, batch: Window, dropout: float, seed: int) -> Floats:
        self._bags = _sampled(batch.ngrams, batch.places, self._bounds, dropout, seed)
        return pooled(self._table, self._bags)

    def _backward(self, gradient: Floats, rate: float) -> None:
        bags, every = self._bags, np.arange(len(gradient))
        update_rows(self._table, bags.starts, bags.rows, every, gradient, self._state, rate)


class WordShard(Shard):
    """Of words and character n-grams. A word's rows are summed and updated once for each batch."""

    def __init__(self, table: Floats, state: Floats, bounds: tuple[int, int], of_words: Bags):
        super().__init__(table, state, bounds)
        self._of_words = _sampled(of_words, np.arange(len(of_words)), bounds, 0, 0)
        self._places = np.zeros(len(of_words), np.int32)

    def _forward(self, batch: Window, dropout: float, seed: int) -> Floats:
        self._bags = _sampled(batch.words, batch.places, (0, len(self._places)), dropout, seed // 2)
        distinct = np.empty(len(self._bags.rows) + 1, np.int64)
        self._words = distinct[: sparse.number_distinct(self._bags.rows, self._places, distinct)]
        return pooled(pooled(self._table, self._of_words, chosen=self._words), self._bags)

    def _backward(self, gradient: Floats, rate: float) -> None:
        by_word, own = zero_matrix(len(self._words), gradient.shape[1]), self._of_words
        add_rows(by_word, self._bags.starts, self._bags.rows, np.arange(len(gradient)), gradient)
        update_rows(self._table, own.starts, own.rows, self._words, by_word, self._state, rate)


def _sampled(bags: Bags, chosen: Longs, bounds: tuple[int, int], dropout: float, seed: int) -> Bags:
    starts = np.zeros(len(chosen) + 1, np.int64)
    rows = np.empty((bags.starts[chosen + 1] - bags.starts[chosen]).sum(), np.int32)
    sparse.sample_bags(bags.starts, bags.rows, chosen, bounds, float(dropout), seed, starts, rows)
    return Bags(starts, rows[: starts[-1]])
