"""The two linear models that are blended: one over features, and one over pretrained vectors.

    hidden = Σ rows of the text / √(its distinct words)

Each passes in one run from strongly regularised weights to freely fitted ones, and gives its
weights after every epoch. Held-out rows choose among them.
"""

from collections.abc import Callable, Iterator, Sequence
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
from w2vcli.arrays import Floats, Ids, Longs, row_blocks, unit_rows
from w2vcli.classify.calibration import indicators
from w2vcli.classify.ngrams.features import Features, Window, padded, pooled
from w2vcli.classify.ngrams.model import codes_of
from w2vcli.classify.predictions import activate
from w2vcli.corpus.encoder import WordTable
from w2vcli.report import progress
from w2vcli.text.subwords import WordPieces
from w2vcli.threads import Pool
from w2vcli.vectors.embedding import Bags, Coverage, word_summands
from w2vcli.vectors.vectors import Vectors

Rng = np.random.Generator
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
    def of(cls, labels: Bags, classes: int, multi_label: bool, rng: Rng) -> Self:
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

    def gradient(self, hidden: Floats, labels: Bags, margin: float, rng: Rng) -> Floats:
        """Of the cross-entropy, with respect to `hidden`: (probabilities − truth) @ codes.

        A text's one true class has `margin` taken from its score, so it must win by that much. With
        codes, only the batch's own classes and a sample of the others are scored.
        """
        if self.codes is None:
            scores, places = hidden + self.bias, labels.rows
        else:
            codes, bias, places = self._sample(self.codes, labels.rows, rng)
            scores = hidden @ codes.T + bias
        true = labels.owners * scores.shape[1] + places  # one index is faster than two
        if margin and not self.multi_label:
            scores.ravel()[true] -= margin
        errors = activate(scores, self.multi_label)
        errors.ravel()[true] -= 1
        return errors if self.codes is None else errors @ codes

    def _sample(self, codes: Floats, true: Ids, rng: Rng) -> tuple[Floats, Floats, Ids]:
        """Some classes' codes and bias, and the places of the true ones among them.

        Each sampled class stands for several, so the log of that number is added to its bias.
        """
        own, places = np.unique(true, return_inverse=True)
        others = np.delete(np.arange(len(codes)), own)
        chosen = np.append(own, rng.choice(others, min(NEGATIVES, len(others)), replace=False))
        bias = self.bias[chosen]
        bias[len(own) :] += np.log(max(len(others) / NEGATIVES, 1))
        return codes[chosen], bias, places.astype(np.int32)


RATE_GROWTH, HIGHEST_RATE = 1.4, 6.0
# More rows need less regularising. From these on, the first rate rises with their square root.
MANY_ROWS, HIGHEST_FIRST_RATE = 25_000, 1.5
LEAST_SQUARES, SQUARES_PER_COLUMN = 0.3, 0.04  # where AdaGrad's sums start
# By kind: words, character n-grams, runs and pairs.
KIND_RATES_WITH_CODES = np.array([2, 0.1, 0.5, 0.16], np.float32)
KIND_BAYES = np.array([1, 0.5, 0.3, 0.15], np.float32)
WORK_FOR_THREADS = 600_000  # of a step, as words × (columns + 64); on less they gain nothing


# A shard is a range of the table's rows that no other reads, so threads need no lock. For a batch
# and a seed it gives each text's sum of its rows, and a step that takes their gradient and a rate.
Step = Callable[[Floats, float], None]
Summed = tuple[Floats, Step]
Shard = Callable[[Window, int], Summed]


@dataclass(frozen=True, eq=False)
class Learner:
    features: Features
    labels: Bags  # of each of the features' texts
    output: Output
    seed: int


class FeatureLearner(Learner):
    """Minibatch AdaGrad on a row for each feature, at a rate that grows with each epoch."""

    steps, least_batch, first_rate, dropout = 40, 1, 0.36, 0.2  # the steps of an epoch
    kind_rates = np.array([0.5, 0.16, 0.5, 0.15], np.float32)
    margin = 2.0  # keeps it learning from texts that it can tell by heart; see `Output.gradient`
    smoothing, power = 2.0, 1.0  # of a feature's class counts, in rows; of its `relevance`
    damping = 1  # a factor on where AdaGrad's sums start
    is_centred = False  # if so, no feature learns the classes' sizes, and the scores need an offset
    bayes = 0.0  # a factor on naive Bayes's weights, which are added to the learned ones

    def hidden(self, weights: Floats, window: Window) -> Floats:
        sums = pooled(pooled(weights, self.features.of_words), window.words, chosen=window.places)
        sums = pooled(weights, window.ngrams, sums, window.places)
        return sums[:, : self.output.width] * window.scales[window.places]

    def epochs(self, rows: Longs, threads: int) -> Iterator[Floats]:
        """Learn from these rows, and give the padded weights after each epoch."""
        rng, width = np.random.default_rng(self.seed), self.output.width
        # Padding keeps a vector from running on into the next row, which may be another thread's.
        zeros = sparse.zero_table if width <= sparse.FEW_COLUMNS else zero_matrix
        table = zeros(len(self.features.buckets) + 1, width)
        state, bayes = self._start(rows, table, rng)
        # In a large batch more words repeat. With codes, though, more classes are scored.
        most = 4096 if self.output.codes is None else 256
        size = min(max(len(rows) // self.steps, self.least_batch), most)
        # The work sets the shards, so the threads cannot change the order of any sum.
        is_large = size * self.features.mean_length * (width + 64) >= WORK_FOR_THREADS
        shards = list(self._shards(table, state, parts=2 if is_large else 1))
        rate = min(self.first_rate * max(len(rows) / MANY_ROWS, 1) ** 0.5, HIGHEST_FIRST_RATE)
        with Pool(threads if is_large else 1) as pool:
            for epoch in count(1):
                windows = self.features.windows(rows, rng)
                batches = (batch for window in windows for batch in window.batches(size, rng))
                with progress(f"Epoch {epoch}", len(rows), "rows") as advance:
                    for learned in self._learn(batches, shards, rate, pool, rng):
                        advance(learned)
                rate = min(rate * RATE_GROWTH, HIGHEST_RATE)
                yield table if bayes is None else table + np.linalg.norm(table) * bayes

    def _learn(
        self, batches: Iterator[Window], shards: list[Shard], rate: float, pool: Pool, rng: Rng
    ) -> Iterator[int]:
        """A shard's step waits for its next sum, so that the threads meet only once a batch."""

        def step_and_sum(place: int) -> Summed:
            if steps:
                steps[place](errors, rate)
            return shards[place](batch, seed)

        steps: Sequence[Step] = ()
        for batch in batches:
            seed, labels = int(rng.integers(2**63)), self.labels.take(batch.rows)
            sums, steps = zip(*pool.map(step_and_sum, range(len(shards))), strict=True)
            scales = batch.scales[batch.places] / np.float32(1 - self.dropout)
            hidden = self._centred(reduce(iadd, sums)[:, : self.output.width] * scales)
            gradient = self._centred(self.output.gradient(hidden, labels, self.margin, rng))
            errors = padded(gradient * scales)
            yield len(batch.rows)
        pool.run(lambda step: step(errors, rate), steps)

    def _centred(self, values: Floats) -> Floats:
        return values - values.mean(axis=0) if self.is_centred else values

    def _shards(self, table: Floats, state: Floats, parts: int) -> Iterator[Shard]:
        """That many of words with their character n-grams, and as many of runs and pairs."""
        words, dropout = self.features.of_words, self.dropout

        def of_ngrams(bounds: tuple[int, int], batch: Window, seed: int) -> Summed:
            bags = _sampled(batch.ngrams, batch.places, bounds, dropout, seed)
            every = bags.starts, bags.rows, np.arange(len(bags))
            return pooled(table, bags), partial(update_rows, table, state, *every)

        def of_words(own: Bags, batch: Window, seed: int) -> Summed:
            """A word's rows are summed and updated once for each batch."""
            bags = _sampled(batch.words, batch.places, (0, len(words)), dropout, seed // 2)
            places, distinct = np.zeros(len(words), np.int32), np.empty(len(words), np.int64)
            distinct = distinct[: sparse.number_distinct(bags.rows, places, distinct)]
            by_word = pooled(table, own, chosen=distinct)

            def step(gradient: Floats, rate: float) -> None:
                by_word[:] = 0  # its memory now takes its gradient
                add_rows(by_word, bags.starts, bags.rows, np.arange(len(bags)), gradient)
                update_rows(table, state, own.starts, own.rows, distinct, by_word, rate)

            return pooled(by_word, bags), step

        first_run = 1 + np.searchsorted(self.features.buckets, RUN << KIND_BITS)
        for bounds in pairwise(np.linspace(1, first_run, parts + 1, dtype=int).tolist()):
            yield partial(of_words, _sampled(words, np.arange(len(words)), bounds, 0.0, 0))
        for bounds in pairwise(np.linspace(first_run, len(table), parts + 1, dtype=int).tolist()):
            yield partial(of_ngrams, bounds)

    def _start(self, rows: Longs, counts: Floats, rng: Rng) -> tuple[Floats, Floats | None]:
        """The state of `update_rows`, and any of naive Bayes's weights. `counts` is lent zeros."""
        features, output, bayes = self.features, self.output, None
        kinds, squares, width = features.buckets >> KIND_BITS, LEAST_SQUARES, output.width
        if output.codes is None:
            self._count_classes(rows, counts, rng)
            # Shares of the features, not of the rows: a class of long texts has more of them all.
            shares = np.einsum("rc->c", counts[1:, :width]) + 1
            telling = relevance(counts[1:], shares, self.smoothing)
            if self.bayes:
                bayes = np.zeros_like(counts)
                logs = np.log1p(counts[1:, :width] / (self.smoothing * shares / shares.mean()))
                logs -= np.einsum("rc->r", logs)[:, None] / width
                bayes[1:, :width] = logs * (telling * KIND_BAYES[kinds])[:, None]
                # Naive Bayes does best with few rows for each class.
                bayes *= self.bayes / (np.linalg.norm(bayes) * (len(rows) / width) ** 0.5 or 1)
            counts[:], telling = 0, telling**self.power
            usual = np.average(telling, weights=np.sqrt(features.counts, dtype=np.float32))
            rates = self.kind_rates[kinds] * telling / usual
            squares = self.damping * max(squares, SQUARES_PER_COLUMN * width)
        else:  # there is no room to count each feature's classes, so idf stands in for that
            rarity = np.maximum(len(self.labels) / features.counts, 2)
            rates = KIND_RATES_WITH_CODES[kinds] * np.log(rarity)
        state = np.full((len(counts), 2), squares, np.float32)
        state[1:, 0] = rates * squares**0.5
        return state, bayes

    def _count_classes(self, rows: Longs, counts: Floats, rng: Rng) -> None:
        """Add to each feature's row how many of the texts that have it are in each class."""
        of_words = self.features.of_words
        by_word = zero_matrix(len(of_words), counts.shape[1])
        for own, places, words, ngrams, _ in self.features.windows(rows, rng):
            truth = indicators(self.labels.take(own), by_word.shape[1])
            add_rows(by_word, words.starts, words.rows, places, truth)
            add_rows(counts, ngrams.starts, ngrams.rows, places, truth)
        add_rows(counts, of_words.starts, of_words.rows, np.arange(len(of_words)), by_word)


class FewRowsLearner(FeatureLearner):
    """It leans more on each feature's own evidence, and less on the classes' sizes."""

    steps, least_batch, first_rate, dropout, margin = 12, 50, 0.7, 0.0, 0.0
    smoothing, power, damping, is_centred, bayes = 0.15, 1.5, 100, True, 1.2
    kind_rates = np.array([0.5, 0.16, 0.25, 0.06], np.float32)


def relevance(counts: Floats, priors: Floats, smoothing: float) -> Floats:
    """For counts (features, classes): larger where a feature's classes differ from the priors.

    As in Wang and Manning (2012), naive Bayes says which features to regularise less:

        q = (counts + smoothing · priors) / their sum        √(Σ q log(q / priors)) + 0.02
    """
    divergences, priors = np.empty(len(counts), np.float32), priors / priors.sum()
    for block in row_blocks(counts):
        smoothed = counts[block, : len(priors)] + smoothing * priors
        sums, logs = np.einsum("rc->r", smoothed), np.log(smoothed / priors)
        divergences[block] = np.einsum("rc,rc->r", smoothed, logs) / sums - np.log(sums)
    return np.asarray(np.sqrt(np.maximum(divergences, 0)) + 0.02)


def _sampled(bags: Bags, chosen: Longs, bounds: tuple[int, int], dropout: float, seed: int) -> Bags:
    starts = np.zeros(len(chosen) + 1, np.int64)
    rows = np.empty((bags.starts[chosen + 1] - bags.starts[chosen]).sum(), np.int32)
    sparse.sample_bags(bags.starts, bags.rows, chosen, bounds, dropout, seed, starts, rows)
    return Bags(starts, rows[: starts[-1]])


MOST_WORDS, MOST_WEIGHTS = 100_000, 1 << 23  # of the vectors' commonest words
MOST_OWN_WORDS = 10_000  # of the data's commonest, which the vectors may have to compose


class Pretrained(NamedTuple):
    """Vectors for the data's words, and for words that only later texts will have.

    Row r of `table` is what word `words[r - 1]` adds to a text's vector. Row 0 stands for none.
    """

    words: Longs  # the commonest first
    table: Floats  # centred on the training text
    row_of: Ids  # for each word id
    coverage: Coverage

    @classmethod
    def of(cls, vectors: Vectors, table: WordTable, width: int) -> Self:
        """The vectors' words join `table`."""
        counts, names = table.counts.copy(), vectors.vocabulary.words
        if isinstance(vectors.subwords, WordPieces):  # most of which are whole words
            names = [*names, *vectors.subwords.pieces.words]
        ids = table.encode(names[: min(MOST_WORDS, MOST_WEIGHTS // width)])
        ids = np.r_[np.argsort(-counts, kind="stable")[:MOST_OWN_WORDS], ids[ids >= 0]]
        words = ids[np.sort(np.unique(ids, return_index=True)[1])]
        spellings = table.words.lines_from(0).split("\n")
        rows = word_summands([spellings[word] for word in words.tolist()], vectors)
        words, rows = words[has_vector := rows.any(axis=1)], rows[has_vector]
        row_of = np.zeros(len(table), np.int32)
        row_of[words] = np.arange(1, len(words) + 1)
        uses = np.pad(counts, (0, len(table) - len(counts)))[words].astype(np.float32)
        lengths = np.linalg.norm(rows, axis=1)
        rows -= np.outer(lengths, uses @ rows / (uses @ lengths or 1))
        centred = sparse.table_of(np.pad(rows, [(1, 0), (0, 0)]))
        own = [(w, n) for w, n in zip(spellings, counts.tolist(), strict=False) if w[0].isalnum()]
        missing = sum(count for word, count in own if vectors.find(word) is None)
        return cls(words, centred, row_of, Coverage(sum(n for _, n in own), missing=missing))

    def pooled(self, window: Window) -> Floats:
        words = Bags(window.words.starts, self.row_of[window.words.rows])
        sums = pooled(self.table, words, chosen=window.places)
        return sums[:, : self.table.shape[1]] * window.scales[window.places]


VECTOR_BATCH = 1024
FIRST_STEPS, STEP_GROWTH = 0.25, 1.6  # the steps up to an epoch's end, in units of √rows
MOST_STEPS = 100  # in an epoch
_POWER_STEPS = 6


@dataclass(frozen=True, eq=False)
class VectorLearner(Learner):
    """Nesterov's descent, in which stopping early takes a penalty's place.

    It learns from inputs X of length 1, at the rate 1 / (curvature · |Xᵀ X|₂).
    """

    vectors: Pretrained

    def hidden(self, weights: Floats, window: Window) -> Floats:
        return self.vectors.pooled(window) @ weights

    def epochs(self, rows: Longs, threads: int) -> Iterator[Floats]:
        """As `FeatureLearner.epochs`. Each is longer than the last, and gives its steps' mean."""
        output, rng, done = self.output, np.random.default_rng(self.seed), 0
        window = next(self.features.windows(rows, rng))  # is enough to teach so few weights
        inputs, labels = self.vectors.pooled(window), self.labels.take(window.rows)
        length, inputs = np.linalg.norm(inputs, axis=1).mean() or 1, unit_rows(inputs)
        top, size = rng.random(inputs.shape[1:], np.float32), min(len(inputs), VECTOR_BATCH)
        for _ in range(_POWER_STEPS):
            top = inputs @ unit_rows(top) @ inputs * np.float32(size / len(inputs))
        curvature = 0.25 if output.multi_label else np.clip(output.priors.max(), 0.25, 0.5)
        rate = np.float32(1 / (curvature * (np.linalg.norm(top) or 1)))
        weights = ahead = np.zeros((inputs.shape[1], output.width), np.float32)
        for epoch in count():
            last = int(FIRST_STEPS * STEP_GROWTH**epoch * max(len(inputs), 100) ** 0.5)
            steps, total = range(done, done := min(last, done + MOST_STEPS)), np.zeros_like(weights)
            for step in steps:
                if step == 0 or size < len(inputs):
                    batch = rng.choice(len(inputs), size, replace=False)
                    own, truth = inputs[batch], labels.take(batch)
                moved = ahead - rate * (own.T @ output.gradient(own @ ahead, truth, 0, rng))
                weights, ahead = moved, moved + (step + 1) / (step + 4) * (moved - weights)
                total += weights
            yield total / np.float32(len(steps) * length)
