"""Ranking rows for a query: BM25 over character n-grams, plus meaning, plus feedback.

A cheap estimate of the first two picks candidates from all rows. Only those are scored in full.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Self
from zlib import crc32

import numpy as np

from w2v_kernels.search.postings import K1, Index, add_postings, list_texts, score_texts
from w2vcli.arrays import Floats, Ids, Longs, row_blocks, unit_rows
from w2vcli.errors import W2vError
from w2vcli.machine import trim_heap, usable_cores
from w2vcli.report import note
from w2vcli.text.subwords import WordPieces
from w2vcli.text.terms import FACTOR, Hashes
from w2vcli.text.tokenizer import Tokenizer
from w2vcli.threads import Pool, map_threads, one_blas_thread
from w2vcli.vectors.embedding import Bags, Words, word_summands
from w2vcli.vectors.pooling import bag_sums, in_blocks
from w2vcli.vectors.query import best_in_rows
from w2vcli.vectors.vectors import Vectors

Ranked = tuple[Longs, Floats]  # rows from 0, and their scores, the best first

B = 0.75  # BM25's usual setting
CANDIDATES = 50
LEAST_WEIGHT = 0.03  # the share of a query's weight that a word needs to pick candidates
FIT_POWER = 8  # vectors that know 95% of the texts count 0.66, and at 75% they count 0.1
LEAST_FIT = 0.1  # too little to harm, and enough to order rows that spelling cannot tell apart
_BLOCK = 4096  # rows that a thread takes at once
_BATCH_SCORES = 1 << 24  # of queries that share a pass over the rows
_BATCH_QUERIES = 64
_ONE, _SHORT = np.float32(1), np.int16(32_000)  # the rows' meanings take half the memory in 16 bits


@dataclass(frozen=True)
class Postings(Bags):
    """Bags turned inside out: for each word, the texts that hold it, in rising order."""

    tf: Floats  # how often each holds it

    @classmethod
    def invert(cls, bags: Bags, words: int) -> Self:
        def fill(places: Longs, size: int) -> tuple[Longs, Ids, Floats]:
            texts, tf = np.empty(size, np.int32), np.zeros(size, np.float32)
            list_texts(bags.starts, bags.rows, places, np.full(words, -1, np.int32), texts, tf)
            return np.append(0, places), texts, tf

        starts = fill(np.zeros(words, np.int64), 0)[0].cumsum()
        return cls(*fill(starts[:-1], starts[-1]))

    def add_to(self, sums: Floats, weights: Floats) -> Floats:
        """sums (T,) += weights (V,) @ tf (V, T)"""
        add_postings(self.starts, self.rows, self.tf, np.asarray(weights, np.float32), sums)
        return sums


def tokenizer_for(texts: Sequence[str]) -> Tokenizer:
    """The segmenter takes 0.1 s to load, which a few Chinese names in English text do not repay."""
    others = filterfalse(str.isascii, texts)
    extra_bytes = sum(len(text.encode(errors="replace")) - len(text) for text in others)
    return Tokenizer(segment_chinese=100 * extra_bytes > sum(map(len, texts)))


def ngrams(words: Sequence[str]) -> tuple[Longs, Hashes]:
    """Each n-gram's word and hash. N-grams do a stemmer's work in any language.

    `card` has `<car`, `card` and `ard>`. Chinese and Japanese have characters and pairs.
    """
    text = "\0".join(["", *words, "", "", ""])  # 0 stands for both `<` and `>`
    # A Korean syllable is two or three letters.
    text = re.sub("[\uac00-\ud7a3]+", lambda run: unicodedata.normalize("NFD", run[0]), text)
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    a, b, c, d = codes[:-3], codes[1:-2], codes[2:-1], codes[3:]  # four letters from each place
    is_han, is_next_han = ((letter >= 0x2E80) & (letter < 0xA000) for letter in (a, b))
    is_four = (b > 0) & ((c > 0) | (a == 0)) & ~is_han & ~is_next_han  # `<a>` counts too
    pair = (a + 1) * FACTOR + b
    hashes = np.stack([a, pair, (pair * FACTOR + c) * FACTOR + d * (c > 0)])
    places, kinds = np.nonzero(np.column_stack([is_han, is_han & (b > 0), is_four]))
    return np.cumsum(a == 0)[places] - 1, hashes[kinds, places]


def totals(bags: Bags, values: np.ndarray) -> Floats:
    """For each bag, the sum of its rows' values."""
    return bags.pooled(values.astype(np.float32)[:, None], power=0)[:, 0]


def directions(
    bags: Bags, summands: Floats, mean: Floats | None = None, length: np.number = _ONE
) -> tuple[Floats, Floats]:
    """A centred vector for each text, and the mean that was taken off. Zeros stay zeros.

    They have this `length`, and its type. Queries pass the rows' `mean`. It counts ten rows of
    zeros too, or a lone row would vanish.
    """
    rows = np.empty((len(bags), summands.shape[1]), length.dtype)

    def add_up(at: slice) -> None:
        sums = bag_sums(summands, bags.starts[at.start : at.stop + 1], bags.rows)
        rows[at] = unit_rows(sums) * length

    def centre(at: slice) -> None:
        shifts = shared * length * rows[at].any(axis=1, keepdims=True)
        rows[at] = unit_rows(rows[at] - shifts) * length

    in_blocks(add_up, len(rows), _BLOCK)
    shared = rows.sum(0, np.float32) / length / (len(rows) + 10) if mean is None else mean
    in_blocks(centre, len(rows), _BLOCK)
    return rows, shared


class Ranker:
    """T rows over V distinct words, which have G distinct n-grams.

    A row scores tanh(BM25 + fit · cos(query, row)), with the feedback of `score_texts` inside.
    Only candidates get their n-grams listed. For all rows, that would take four times the memory
    and most of the time of indexing.
    """

    def __init__(self, texts: Sequence[str], vectors: Vectors | None) -> None:
        self._vectors, self._fit, self._tokenizer = vectors, 0.0, tokenizer_for(texts)
        words = Words.cut(texts, self._tokenizer)
        if not words.distinct:
            raise W2vError("There is nothing to search: not one word was found in the texts.")
        with one_blas_thread(), Pool() as pool:
            pool.start(self._index_spellings, words)
            summands = self._summands(words)
            trim_heap()  # before the peak
            self._meanings, self._mean = directions(words.bags, summands, None, _SHORT)
            pool.wait()
        if vectors is not None:
            # A teacher's pieces hold many whole words that its corpus lacked.
            taught = vectors.subwords.pieces if isinstance(vectors.subwords, WordPieces) else ()
            is_known = vectors.find_all(words.distinct) >= 0
            is_known |= [word in taught for word in words.distinct]
            known = float(np.average(is_known, weights=self._content))
            self._fit = max(known**FIT_POWER, LEAST_FIT)
            if self._fit == LEAST_FIT:
                note(f"The vectors count little: they know {known:.0%} of the texts' content.")

    def _index_spellings(self, words: Words) -> None:
        bags, (owners, hashes) = words.bags, ngrams(words.distinct)
        self._grams, columns = np.unique(hashes, return_inverse=True)
        spelt = Bags.owned_by(owners, columns, len(words.distinct))
        # The last stands for a query's n-grams that no row has.
        self._gram_words = Postings.invert(spelt, len(self._grams) + 1)
        self._bags, self._sizes, self._signatures = bags, spelt.sizes, _signatures(words)
        lengths = totals(bags, self._sizes)
        damping = K1 * (1 - B + B * lengths / lengths.mean())

        self._postings = postings = Postings.invert(bags, len(spelt))
        size, occurrences = len(bags) + 1, np.add.reduceat(postings.tf, postings.starts[:-1])
        shares = postings.sizes / size
        self._content = occurrences * -np.log(shares)  # each word's part in the texts
        for at in row_blocks(postings.tf[:, None]):
            postings.tf[at] *= (K1 + 1) / (postings.tf[at] + damping[postings.rows[at]])

        def by_gram(values: np.ndarray) -> np.ndarray:
            return np.bincount(columns, values[owners], len(self._gram_words))

        # The rows that have an n-gram, if the words that hold it fall independently.
        rows_with = size * -np.expm1(by_gram(np.log1p(-shares)))
        # A word that says what a row is about comes again within it, and `what` does not.
        repeats = (by_gram(occurrences) + 1) / (rows_with + 1)
        weights = np.asarray(np.log((size + 1) / (rows_with + 0.5)) * np.sqrt(repeats), np.float32)
        self._index = Index(bags.starts, bags.rows, spelt.starts, spelt.rows, damping, weights)

    def _summands(self, words: Words) -> Floats:
        if self._vectors is None:
            return np.zeros((len(words.distinct), 1), np.float32)
        return word_summands(words.distinct, self._vectors)

    def rank(self, queries: Sequence[str], n: int) -> Iterator[Ranked]:
        """For each query, the best `n` of the rows that are like it in spelling or meaning."""
        words = Words.cut(queries, self._tokenizer)
        owners, hashes = ngrams(words.distinct)
        columns = np.searchsorted(self._grams[:-1], hashes)
        columns[self._grams[columns] != hashes] = len(self._grams)
        grams = Bags.owned_by(owners, columns, len(words.distinct)).take(words.bags.rows)
        # Without the power, a long word would count many times.
        shares = grams.weights(power=0.5) * self._index.weights[grams.rows]
        starts, signatures = grams.starts[words.bags.starts], _signatures(words)
        meanings, _ = directions(words.bags, self._summands(words), self._mean)
        meanings *= self._fit / float(_SHORT)
        size = min(_BATCH_QUERIES, max(1, _BATCH_SCORES // len(self._bags)))

        def rank_one(query: int, estimates: Floats) -> Ranked:
            own, weights = slice(*starts[query : query + 2]), np.zeros_like(self._index.weights)
            np.add.at(weights, grams.rows[own], shares[own] / shares[own].sum())
            rows = self._candidates(weights, estimates, min(max(n, CANDIDATES), len(estimates)))
            scores = self._scores(rows, weights, meanings[query])
            rows, scores = rows[scores != 0], np.tanh(scores[scores != 0])
            scores[self._signatures[rows] == signatures[query]] = 1
            order = np.lexsort((rows, -scores))[:n]
            return rows[order], scores[order]

        def rank_batch(start: int) -> list[Ranked]:
            estimates = self._cosines(meanings[start : start + size])
            return [rank_one(*each) for each in enumerate(estimates, start)]

        batches = range(0, len(queries), size)
        for ranked in map_threads(rank_batch, batches, min(len(batches), usable_cores())):
            yield from ranked

    def _cosines(self, meanings: Floats) -> Floats:
        if not self._fit:  # a faint slope, or the many rows at 0 would tie and be sorted
            slope = np.arange(len(self._bags), dtype=np.float32) * -1e-20
            return np.tile(slope, (len(meanings), 1))
        cosines = np.empty((len(meanings), len(self._bags)), np.float32)
        for at in row_blocks(self._meanings):
            np.matmul(meanings, self._meanings[at].astype(np.float32).T, out=cosines[:, at])
        return cosines

    def _candidates(self, weights: Floats, estimates: Floats, count: int) -> Longs:
        """Each word is damped alone, and light words, the commonest, are skipped."""
        words = self._gram_words.add_to(np.zeros(len(self._postings), np.float32), weights)
        self._postings.add_to(estimates, words * (words >= min(LEAST_WEIGHT, words.max() / 4)))
        return np.asarray(best_in_rows(estimates[None], count)[0][0])

    def _scores(self, rows: Longs, weights: Floats, meaning: Floats) -> Floats:
        scores, room = self._meanings[rows] @ meaning, self._sizes[self._bags.take(rows).rows].sum()
        units = np.zeros(len(rows) + 1, np.int64), np.empty(room, "u4"), np.empty(room, "f4")
        score_texts(self._index, rows, weights, scores, (np.zeros_like(weights), *units))
        return np.asarray(scores)


def _signatures(words: Words) -> Longs:
    """A number for each text, which those with the same words in any order share."""
    hashes = np.array([crc32(word.encode(errors="replace")) for word in words.distinct])
    # Sums in float32 are exact for pieces of 8 bits.
    pieces = hashes.astype(np.uint32).view(np.uint8).reshape(-1, 4).astype(np.float32)
    return words.bags.pooled(pieces, power=0).astype(np.int64) @ 2 ** np.arange(0, 64, 16)
