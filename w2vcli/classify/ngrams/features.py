"""Texts as bags of hashed features, and the choice of the features that get a row of weights.

Saved classifiers depend on `separate` to cut text, so its rule must never change. It differs from
the corpus's tokenizer because punctuation and symbols tell classes apart.
"""

import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from w2v_kernels.classify import features
from w2v_kernels.classify.features import BUCKETS, MOST_COUNT, Counts, count_buckets
from w2v_kernels.classify.sparse import sum_rows
from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.corpus.encoder import WordTable
from w2vcli.errors import W2vError
from w2vcli.io.opening import needing_room
from w2vcli.report import progress
from w2vcli.threads import map_ahead
from w2vcli.vectors.embedding import Bags

# Kana and Chinese characters
_UNSPACED = (0x3040, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)
_QUOTATION_MARK = re.compile(r"'(?:(?<!\w')|(?!\w))")  # an apostrophe inside a word stays there
_VARIANT_SELECTORS = range(0xFE00, 0xFE10)


class _Spellings(dict[int, str]):
    """For `str.translate`: what is not part of a word gets a space on each side."""

    def __missing__(self, code: int) -> str:
        character, category = chr(code), unicodedata.category(chr(code))
        if category == "Cf" or code in _VARIANT_SELECTORS:
            self[code] = ""
        elif category[0] == "Z" or category == "Cc":
            self[code] = " "
        elif category[0] in "LMN" and not any(low <= code <= high for low, high in _UNSPACED):
            self[code] = character
        else:
            self[code] = f" {character} "
        return self[code]


_SPELLINGS = _Spellings({ord("\n"): "\n", ord("'"): "'", ord("’"): "'"})


def separate(text: str) -> str:
    """In lower case, with spaces around each mark, symbol, Chinese character and kana."""
    text = unicodedata.normalize("NFKC", text).lower().translate(_SPELLINGS)
    return _QUOTATION_MARK.sub(" ' ", text)


def word_features(words: str) -> tuple[Longs, Bags]:
    """For words that have a line each: a word's hash, and its own bucket and then its n-grams'."""
    text, count = np.frombuffer(f"\n{words}".encode(), np.uint8), words.count("\n")
    hashes, starts = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    buckets = np.empty((features.LONGEST - features.SHORTEST + 1) * len(text), np.int32)
    features.word_features(text, hashes, starts, buckets)
    return hashes, Bags(starts, buckets[: starts[-1]])


def word_bags(ids: Ids, words: int) -> Bags:
    """Each text's distinct words."""
    starts, rows = np.zeros(np.count_nonzero(ids < 0) + 1, np.int64), np.empty_like(ids)
    features.distinct_words(ids, np.zeros(words, np.int32), starts, rows)
    return Bags(starts, rows[: starts[-1]])


def ngram_bags(ids: Ids, hashes: Longs, longest: int, spans: Ids | None = None) -> Bags:
    """Each text's distinct runs of up to `longest` words, and near pairs, as buckets."""
    lengths = np.diff(np.flatnonzero(ids < 0), prepend=-1)
    each = longest - 1 + features.PAIR_DISTANCE
    slots = min(2 * each * int(lengths.max(initial=0)), BUCKETS)
    seen = np.zeros(max(1 << slots.bit_length(), 1 << 12), np.int64)
    starts, buckets = np.zeros(len(lengths) + 1, np.int64), np.empty(each * len(ids), np.int32)
    features.ngram_features(ids, hashes, longest, seen, starts, buckets, spans)
    return Bags(starts, buckets[: starts[-1]])


def row_index(buckets: Ids) -> Longs:
    """For `known_rows`: these rising buckets have the rows from 1 on."""
    index, bits = np.zeros(BUCKETS // 32, np.int64), np.int64(1) << (buckets & 31)
    firsts = np.flatnonzero(np.diff(buckets >> 5, prepend=-1))
    index[buckets[firsts] >> 5] = (firsts + 1) << 32 | np.add.reduceat(bits, firsts)
    return index


def known_rows(buckets: Bags, index: Longs) -> Bags:
    """The rows of those buckets that have one. It uses up the bags that it is given."""
    features.keep_known(buckets.starts, buckets.rows, index)
    return Bags(buckets.starts, buckets.rows[: buckets.starts[-1]])


WINDOW_IDS = 1_000_000  # a window has up to twice as many
MOST_READERS = 4  # threads that prepare windows. Each holds one, and more would outrun the updates
PAGE_ROWS = 32  # neighbours that are read together; a window mixes pages from the whole file
# By kind: words, character n-grams, runs and pairs.
MIN_COUNTS = (1, 1, 1, 2)
WORD_FAVOUR = 50  # where not all fit, a word needs this many times fewer texts than the others
MOST_ROWS, MOST_WEIGHTS = 1 << 20, 1 << 25


def length_scales(words: Bags) -> Floats:
    """What a text's sum of rows is multiplied by: 1 / √(its distinct words), as a column."""
    return np.maximum(words.sizes, 1).astype(np.float32)[:, None] ** np.float32(-0.5)


def pooled(
    table: Floats, bags: Bags, sums: Floats | None = None, chosen: Longs | None = None
) -> Floats:
    """The sum of rows of each bag, or each chosen one, padded, and added to any `sums`."""
    chosen = np.arange(len(bags)) if chosen is None else chosen
    sums = zero_matrix(len(chosen), table.shape[1]) if sums is None else sums
    sum_rows(table, bags.starts, bags.rows, chosen, sums)
    return sums


def products(table: Floats, bags: Bags, values: Floats) -> Floats:
    """For each entry: its row of `table`, which may be padded, times its bag's row of `values`."""
    count = 1 + len(bags.rows) * table.shape[1] // 2**17  # of blocks, which stay in the cache
    blocks = zip(np.array_split(bags.rows, count), np.array_split(bags.owners, count), strict=True)
    pairs = ((table.take(rows, 0)[:, : values.shape[1]], values.take(at, 0)) for rows, at in blocks)
    return np.concatenate([np.einsum("ec,ec->e", *pair) for pair in pairs])


def padded(values: Floats) -> Floats:
    matrix = zero_matrix(*values.shape)
    matrix[:, : values.shape[1]] = values
    return matrix


class Window(NamedTuple):
    """Some rows in memory. The bags may hold other rows too."""

    rows: Longs
    places: Longs  # of those rows' bags
    words: Bags  # of word ids
    ngrams: Bags  # of rows of weights
    scales: Floats  # of each bag: see `length_scales`

    def batches(self, size: int, rng: "np.random.Generator") -> Iterator["Window"]:
        """Random parts of at least that size, if there are as many rows."""
        for own in np.array_split(rng.permutation(len(self.rows)), max(len(self.rows) // size, 1)):
            yield self._replace(rows=self.rows[own], places=self.places[own])


class Features:
    """Texts, and their commonest features: as many as a table of that width may have.

    The texts are word ids in a temporary file, which is hashed a window at a time. If they are all
    one window, that is kept.
    """

    def __init__(
        self, batches: Iterable[list[str]], longest: int, width: int, threads: int = 1
    ) -> None:
        self.words, self.longest = WordTable(separate), longest
        self._readers = min(max(threads - 1, 1), MOST_READERS)
        self._ids = self._spooled(batches)
        self.mean_length = len(self._ids.rows) / len(self._ids)
        if not len(self.words):
            raise W2vError("The training texts hold nothing visible. Check `text_column`.")
        self._hashes, of_words = word_features(self.words.words.lines_from(0))
        counts, uses = np.zeros(BUCKETS, np.uint16), np.zeros(len(of_words), int)
        groups = self._deal(np.arange(len(self._ids)), np.random.default_rng(0))
        for window in map_ahead(self._hashed, groups, self._readers):
            uses += np.bincount(window.words.rows, minlength=len(uses))
            ngrams = window.ngrams
            count_buckets(ngrams.starts, ngrams.rows, np.ones(len(ngrams), int), counts)
        count_buckets(of_words.starts, of_words.rows, uses, counts)
        self.buckets, self.counts = _commonest(counts, min(MOST_ROWS, MOST_WEIGHTS // width))
        self._index = row_index(self.buckets)
        self.of_words = known_rows(of_words, self._index)
        self.kept = self._known(window) if len(groups) == 1 else None

    def _spooled(self, batches: Iterable[list[str]]) -> Bags:
        """Each text's word ids, and a negative mark."""
        lengths = [np.zeros(1, np.int64)]
        with (
            needing_room("keep the encoded rows in"),
            tempfile.TemporaryFile(prefix="w2v-") as file,
            progress("Encoding", None, "rows") as advance,
        ):
            for ids in map_ahead(self.words.encode, batches):
                file.write(ids.data)
                lengths.append(np.diff(np.flatnonzero(ids < 0), prepend=-1))
                advance(len(lengths[-1]))
            file.flush()
            ids = np.asarray(np.memmap(file, np.int32, "r"))
        return Bags(np.concatenate(lengths).cumsum(), ids)

    def _deal(self, rows: Longs, rng: "np.random.Generator") -> list[Longs]:
        """The rows in random groups, each rising and small enough to be a window."""
        pages = rng.permutation(np.arange(0, len(rows), PAGE_ROWS))
        count = np.clip(self._ids.sizes[rows].sum() // WINDOW_IDS, 1, len(pages))
        places = (pages[:, None] + np.arange(PAGE_ROWS)).ravel()
        return list(map(np.sort, np.array_split(rows[places[places < len(rows)]], count)))

    def windows(self, rows: Longs, rng: "np.random.Generator") -> Iterator[Window]:
        """These rows, dealt at random. Other threads prepare the coming windows."""
        if self.kept:
            return iter([self.window(rows)])
        return map_ahead(self.window, self._deal(rows, rng), self._readers)

    def window(self, rows: Longs) -> Window:
        if self.kept:
            return self.kept._replace(rows=rows, places=rows)
        return self._known(self._hashed(rows))

    def _hashed(self, rows: Longs) -> Window:
        ids = self._ids.take(rows).rows
        words = word_bags(ids, len(self._hashes))
        ngrams = ngram_bags(ids, self._hashes, self.longest)
        return Window(rows, np.arange(len(rows)), words, ngrams, length_scales(words))

    def _known(self, window: Window) -> Window:
        return window._replace(ngrams=known_rows(window.ngrams, self._index))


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
