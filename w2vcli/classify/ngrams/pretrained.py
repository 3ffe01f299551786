"""Pretrained vectors for a classifier's words, and the linear model that reads them.

hidden = Σ vectors of the text's words / √(its distinct words) @ weights
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from w2v_kernels.classify.sparse import zero_table
from w2vcli.arrays import Floats, Ids, Longs, unit_rows
from w2vcli.classify.ngrams.features import Features, Window, pooled
from w2vcli.classify.ngrams.learners import Output
from w2vcli.corpus.encoder import WordTable
from w2vcli.text.subwords import WordPieces
from w2vcli.vectors.embedding import Bags, Coverage, word_summands
from w2vcli.vectors.vectors import Vectors

MOST_WORDS, MOST_WEIGHTS = 100_000, 1 << 23  # of the vectors' commonest words
MOST_OWN_WORDS = 10_000  # of the data's commonest, which the vectors may have to compose


@dataclass(frozen=True)
class Pretrained:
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
        words, rows = words[rows.any(axis=1)], rows[rows.any(axis=1)]
        row_of, centred = np.zeros(len(table), np.int32), zero_table(len(rows) + 1, vectors.dim)
        row_of[words] = np.arange(1, len(words) + 1)
        uses = np.pad(counts, (0, len(table) - len(counts)))[words].astype(np.float32)
        lengths = np.linalg.norm(rows, axis=1)
        centred[1:] = rows - np.outer(lengths, uses @ rows / (uses @ lengths or 1))
        own = [(w, n) for w, n in zip(spellings, counts.tolist(), strict=False) if w[0].isalnum()]
        missing = sum(count for word, count in own if vectors.find(word) is None)
        return cls(words, centred, row_of, Coverage(sum(n for _, n in own), missing=missing))

    def pooled(self, window: Window) -> Floats:
        words = Bags(window.words.starts, self.row_of[window.words.rows])
        sums = pooled(self.table, words, chosen=window.places)
        return sums[:, : self.table.shape[1]] * window.scales[window.places]


BATCH = 1024
FIRST_STEPS, STEP_GROWTH = 0.25, 1.5  # the steps up to an epoch's end, in units of √rows
MOST_STEPS = 100  # in an epoch
_POWER_STEPS = 6


@dataclass(frozen=True, eq=False)
class VectorLearner:
    """Nesterov's descent, in which stopping early takes a penalty's place.

    It learns from inputs X of length 1, at the rate 1 / (curvature · |Xᵀ X|₂).
    """

    features: Features
    labels: Bags
    output: Output
    vectors: Pretrained
    seed: int

    def hidden(self, weights: Floats, window: Window) -> Floats:
        return self.vectors.pooled(window) @ weights

    def epochs(self, rows: Longs, threads: int) -> Iterator[Floats]:
        """As `FeatureLearner.epochs`. Each is longer than the last, and gives its steps' mean."""
        output, rng, done = self.output, np.random.default_rng(self.seed), 0
        window = next(self.features.windows(rows, rng))  # is enough to teach so few weights
        inputs, labels = self.vectors.pooled(window), self.labels.take(window.rows)
        length, inputs = np.linalg.norm(inputs, axis=1).mean() or 1, unit_rows(inputs)
        top, size = rng.standard_normal(inputs.shape[1], np.float32), min(len(inputs), BATCH)
        for _ in range(_POWER_STEPS):
            top = inputs @ unit_rows(top) @ inputs * (size / len(inputs))
        curvature = 0.25 if output.multi_label else np.clip(output.priors.max(), 0.25, 0.5)
        rate = np.float32(1 / (curvature * (np.linalg.norm(top) or 1)))
        weights = ahead = np.zeros((inputs.shape[1], output.width), np.float32)
        for epoch in count():
            last = int(FIRST_STEPS * STEP_GROWTH**epoch * max(len(inputs), 100) ** 0.5)
            steps, total = range(done, done := min(last, done + MOST_STEPS)), np.zeros_like(weights)
            for step in steps:
                batch = rng.choice(len(inputs), size, replace=False)
                gradient = output.gradient(
                    (own := inputs[batch]) @ ahead, labels.take(batch), 0, rng
                )
                moved = ahead - rate * (own.T @ gradient)
                weights, ahead = moved, moved + (step + 1) / (step + 4) * (moved - weights)
                total += weights
            yield total / (len(steps) * length)
