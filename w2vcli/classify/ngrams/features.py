"""Which features of the training rows get a row of weights, and texts as bags of those rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2v_kernels.classify.features import BUCKETS, MOST_COUNT, Counts, count_bags, count_buckets
from w2v_kernels.classify.sparse import sample_bags, sum_rows
from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.classify.ngrams.store import RowStore
from w2vcli.classify.ngrams.words import known_rows, ngram_bags, row_index, word_bags
from w2vcli.threads import map_ahead
from w2vcli.vectors.bags import Bags

# By kind: words, character n-grams, runs and pairs.
MIN_COUNTS = (1, 1, 1, 2)
WORD_FAVOUR = 50  # where not all fit, a word needs this many times fewer texts than the others
MOST_ROWS, MOST_WEIGHTS = 1 << 20, 1 << 25


class Texts(NamedTuple):
    words: Bags  # of word ids
    ngrams: Bags  # of rows
    scales: Floats  # see `length_scales`
    labels: Bags

    def shuffled(self, dropout: float, rng: np.random.Generator) -> "Texts":
        """In random order, and each text without a random share of its words and its n-grams."""
        order = rng.permutation(len(self.labels))

        def sampled(bags: Bags) -> Bags:
            starts, rows = np.zeros_like(bags.starts), np.empty_like(bags.rows)
            seed = int(rng.integers(2**63))
            sample_bags(bags.starts, bags.rows, order, dropout, seed, starts, rows)
            return Bags(starts, rows[: starts[-1]])

        scales = self.scales[order] / np.float32(1 - dropout)
        return Texts(sampled(self.words), sampled(self.ngrams), scales, self.labels.take(order))

    def part(self, start: int, stop: int) -> "Texts":
        def cut(bags: Bags) -> Bags:
            starts = bags.starts[start : stop + 1]
            return Bags(starts - starts[0], bags.rows[starts[0] : starts[-1]])

        return Texts(cut(self.words), cut(self.ngrams), self.scales[start:stop], cut(self.labels))


def length_scales(words: Bags) -> Floats:
    """What a text's sum of rows is multiplied by: 1 / √(its distinct words), as a column."""
    return np.maximum(words.sizes, 1).astype(np.float32)[:, None] ** np.float32(-0.5)


def pooled(table: Floats, bags: Bags, sums: Floats | None = None) -> Floats:
    """Each bag's sum of rows, padded, and added to `sums` if that is given."""
    sums = zero_matrix(len(bags), table.shape[1]) if sums is None else sums
    sum_rows(table, bags.starts, bags.rows, np.arange(len(bags)), sums)
    return sums


class Features:
    """The commonest features of some rows of a store, as many as a table of that width may have."""

    def __init__(self, store: RowStore, rows: range, longest: int, width: int) -> None:
        self.store, self.rows, self.longest = store, rows, longest
        self._hashes, of_words = store.words.features()
        self.groups = store.deal(rows, np.random.default_rng(0))
        counts, word_counts = np.zeros(BUCKETS, np.uint16), np.zeros(len(of_words), np.uint16)
        for texts in map_ahead(self._hashed, self.groups):
            count_buckets(texts.words.rows, word_counts)
            count_buckets(texts.ngrams.rows, counts)
        count_bags(of_words.starts, of_words.rows, word_counts, counts)
        self.buckets, self.counts = _commonest(counts, min(MOST_ROWS, MOST_WEIGHTS // width))
        self._index = row_index(self.buckets)
        self.of_words = known_rows(of_words, self._index)
        self._only = self._known(texts) if len(self.groups) == 1 else None

    def windows(self) -> Iterator[Texts]:
        """One pass over the rows. The next window is made ready while the caller has this one."""
        return map_ahead(self.window, self.groups)

    def window(self, group: Longs) -> Texts:
        """One of the groups that the store deals from `rows`. If it is the only one, it is kept."""
        return self._only or self.read(group)

    def read(self, rows: Longs) -> Texts:
        return self._known(self._hashed(rows))

    def _hashed(self, rows: Longs) -> Texts:
        ids, labels = self.store.read(rows)
        words, ngrams = (
            word_bags(ids, len(self._hashes)),
            ngram_bags(ids, self._hashes, self.longest),
        )
        return Texts(words, ngrams, length_scales(words), labels)

    def _known(self, texts: Texts) -> Texts:
        return texts._replace(ngrams=known_rows(texts.ngrams, self._index))


def _commonest(counts: Counts, most: int) -> tuple[Ids, Counts]:
    """At most that many buckets, in rising order, and their counts."""
    by_kind, kept = counts.reshape(len(MIN_COUNTS), -1), np.empty(len(counts), bool)

    def choose(least: int) -> int:
        floors = np.maximum(MIN_COUNTS, [least // WORD_FAVOUR, least, least, least])
        floors = floors.astype(np.uint16)[:, None]
        return int(np.count_nonzero(np.greater_equal(by_kind, floors, kept.reshape(by_kind.shape))))

    least = 1
    while choose(least) > most and least < MOST_COUNT // 2:
        least += 1 + least // 4
    buckets = np.flatnonzero(kept)[:most].astype(np.int32)
    return buckets, counts[buckets]
