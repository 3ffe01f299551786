"""Ranking rows for a query: BM25 over character n-grams, plus meaning, plus feedback.

A cheap estimate of the first two picks candidates from all rows. Only those are scored in full.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse
from typing import Self
from zlib import crc32

import numpy as np

from w2v_kernels.search.postings import add_postings, list_texts
from w2vcli.arrays import Floats, Longs, row_blocks, unit_rows
from w2vcli.errors import W2vError
from w2vcli.machine import usable_cores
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

K1, B = 1.2, 0.75  # BM25's usual settings
CANDIDATES = 50
LEAST_WEIGHT = 0.03  # the share of a query's weight that a word needs to pick candidates
FEEDBACK = 2.0  # the weight of a row's likeness to the best rows, beside its own score
FEEDBACK_POWER = 12  # a row with 0.9 of the best score has 0.28 of the best row's say
FIT_POWER = 8  # vectors that know 95% of the texts count 0.66, and at 75% they count 0.1
LEAST_FIT = 0.1  # too little to harm, and enough to order rows that spelling cannot tell apart
BLOCK = 4096  # rows that a thread takes at once
_BATCH_SCORES = 1 << 24  # of queries that share a pass over the rows
_BATCH_QUERIES = 64


@dataclass(frozen=True)
class Postings(Bags):
    """Bags turned inside out: for each word, the texts that hold it, in rising order."""

    tf: Floats  # how often each holds it

    @classmethod
    def invert(cls, bags: Bags, words: int) -> Self:
        def fill(places: Longs, size: int) -> Self:
            last, texts = np.full(words, -1, np.int32), np.empty(size, np.int32)
            list_texts(bags.starts, bags.rows, places, last, texts, tf := np.zeros(size, "f4"))
            return cls(np.append(0, places), texts, tf)

        starts = fill(np.zeros(words, np.int64), 0).starts.cumsum()
        return fill(starts[:-1], starts[-1])

    def add_to(self, sums: Floats, weights: Floats) -> Floats:
        """sums (T,) += weights (V,) @ tf (V, T)"""
        add_postings(self.starts, self.rows, self.tf, weights.astype(np.float32), sums)
        return sums


def tokenizer_for(texts: Sequence[str]) -> Tokenizer:
    """The segmenter takes 0.1 s to load, which a few Chinese names in English text do not repay."""
    wide = sum(
        len(text.encode(errors="replace")) - len(text) for text in filterfalse(str.isascii, texts)
    )
    return Tokenizer(segment_chinese=100 * wide > sum(map(len, texts)))


def ngrams(words: Sequence[str]) -> tuple[Longs, Hashes]:
    """Each n-gram's word and hash. N-grams do a stemmer's work in any language.

    `card` has `<car`, `card` and `ard>`. Chinese and Japanese have characters and pairs.
    """
    text = "\0".join(["", *words, "", "", ""])
    # A Korean syllable is two or three letters.
    text = re.sub("[\uac00-\ud7a3]+", lambda run: unicodedata.normalize("NFD", run[0]), text)
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    a, b, c, d = codes[:-3], codes[1:-2], codes[2:-1], codes[3:]
    is_han, is_next_han = ((letter >= 0x2E80) & (letter < 0xA000) for letter in (a, b))
    is_four = (b > 0) & ((c > 0) | (a == 0)) & ~is_han & ~is_next_han  # `<a>` counts too
    pair = (a + 1) * FACTOR + b
    hashes = np.stack([a, pair, (pair * FACTOR + c) * FACTOR + d * (c > 0)])
    places, kinds = np.nonzero(np.column_stack([is_han, is_han & (b > 0), is_four]))
    return np.cumsum(a == 0)[places] - 1, hashes[kinds, places]


def totals(bags: Bags, values: np.ndarray) -> Floats:
    """For each bag, the sum of its rows' values."""
    return bags.pooled(values.astype(np.float32)[:, None], power=0)[:, 0]


def directions(bags: Bags, summands: Floats, mean: Floats | None = None) -> tuple[Floats, Floats]:
    """A centred unit vector for each text, and the mean that was taken off. Zeros stay zeros.

    Queries pass the rows' `mean`. It counts ten rows of zeros too, or a lone row would vanish.
    """
    rows = np.empty((len(bags), summands.shape[1]), np.float32)

    def add_up(at: slice) -> None:
        rows[at] = unit_rows(bag_sums(summands, bags.starts[at.start : at.stop + 1], bags.rows))

    def centre(at: slice) -> None:
        rows[at] = unit_rows(rows[at] - shared * rows[at].any(axis=1, keepdims=True))

    in_blocks(add_up, len(rows), BLOCK)
    shared = rows.sum(axis=0) / (len(rows) + 10) if mean is None else mean
    in_blocks(centre, len(rows), BLOCK)
    return rows, shared


class Ranker:
    """T rows over V distinct words, which have G distinct n-grams.

        own   = Σ weight(n-gram) · tf (K1 + 1) / (tf + damping(row))  +  fit · cos(query, row)
        score = tanh((own + FEEDBACK · best own · likeness to the best rows) / (1 + FEEDBACK))

    Only candidates get their n-grams listed. For all rows, that would take four times the memory
    and most of the time of indexing.
    """

    def __init__(self, texts: Sequence[str], vectors: Vectors | None) -> None:
        self._tokenizer = tokenizer_for(texts)
        words = Words.cut(texts, self._tokenizer)
        if not words.distinct:
            raise W2vError("There is nothing to search: not one word was found in the texts.")
        self._vectors, self._fit, self._words = vectors, 0.0, words
        with one_blas_thread(), Pool() as pool:
            pool.start(self._index_spellings)
            self._meanings, self._mean = directions(words.bags, self._summands(words))  # (T, D)
            pool.wait()
        self._hashes = _hashes(words.distinct)
        # Without vectors, most rows would tie at 0, and `best_in_rows` would have to sort them.
        self._slope = np.arange(len(texts), dtype=np.float32) * -1e-20
        if vectors is not None:
            # A teacher's pieces hold many whole words that its corpus lacked.
            taught = vectors.subwords.pieces if isinstance(vectors.subwords, WordPieces) else ()
            is_known = [word in taught or vectors.find(word) is not None for word in words.distinct]
            known = float(np.average(is_known, weights=self._content))
            self._fit = max(known**FIT_POWER, LEAST_FIT)
            if self._fit == LEAST_FIT:
                note(f"The vectors count little: they know {known:.0%} of the texts' content.")

    def _index_spellings(self) -> None:
        words, bags = self._words.distinct, self._words.bags
        owners, hashes = ngrams(words)
        self._grams, columns = np.unique(hashes, return_inverse=True)
        self._spellings = Bags.owned_by(owners, columns, len(words))
        # The last stands for a query's n-grams that no row has.
        self._gram_words = Postings.invert(self._spellings, len(self._grams) + 1)
        lengths = totals(bags, self._spellings.sizes)
        self._damping = K1 * (1 - B + B * lengths / lengths.mean())

        self._postings = postings = Postings.invert(bags, len(words))
        size, occurrences = len(bags) + 1, np.add.reduceat(postings.tf, postings.starts[:-1])
        shares = postings.sizes / size
        self._content = occurrences * -np.log(shares)  # each word's part in the texts
        for at in row_blocks(postings.tf[:, None]):
            postings.tf[at] = self._saturated(postings.tf[at], postings.rows[at])

        def by_gram(values: np.ndarray) -> np.ndarray:
            return np.bincount(columns, values[owners], len(self._gram_words))

        # The rows that have an n-gram, if the words that hold it fall independently.
        rows_with = size * -np.expm1(by_gram(np.log1p(-shares)))
        # A word that says what a row is about comes again within it, and `what` does not.
        repeats = (by_gram(occurrences) + 1) / (rows_with + 1)
        self._gram_weights = np.log((size + 1) / (rows_with + 0.5)) * np.sqrt(repeats)

    def _saturated(self, tf: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.asarray(tf * (K1 + 1) / (tf + self._damping[rows]))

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
        spellings = Bags.owned_by(owners, columns, len(words.distinct))
        meanings = self._fit * directions(words.bags, self._summands(words), self._mean)[0]
        asked, hashed = np.split(words.bags.rows, words.bags.starts[1:-1]), _hashes(words.distinct)
        size = min(_BATCH_QUERIES, max(1, _BATCH_SCORES // len(self._slope)))

        def rank_one(query: int, estimates: Floats) -> Ranked:
            grams, weights = spellings.take(asked[query]), np.zeros(len(self._gram_words), "f4")
            # Without the power, a long word would count many times.
            shares = grams.weights(power=0.5) * self._gram_weights[grams.rows]
            np.add.at(weights, grams.rows, np.float32(shares / shares.sum()))
            rows = self._candidates(weights, estimates, max(n, CANDIDATES))
            scores = self._scores(weights, meanings[query], rows, hashed[asked[query]].sum())
            order = np.lexsort((rows, -scores))[: min(n, np.count_nonzero(scores > -np.inf))]
            return rows[order], scores[order]

        def rank_batch(start: int) -> list[Ranked]:
            batch = meanings[start : start + size]
            estimates = batch @ self._meanings.T if self._fit else (+self._slope for _ in batch)
            return [rank_one(*each) for each in enumerate(estimates, start)]

        starts = range(0, len(queries), size)
        return chain(*map_threads(rank_batch, starts, min(len(starts), usable_cores())))

    def _candidates(self, weights: Floats, estimates: Floats, count: int) -> Longs:
        """Each word is damped alone, and light words, the commonest, are skipped."""
        words = self._gram_words.add_to(np.zeros(len(self._postings), np.float32), weights)
        self._postings.add_to(estimates, words * (words >= min(LEAST_WEIGHT, words.max() / 4)))
        return np.asarray(best_in_rows(estimates[None], min(count, len(estimates)))[0][0])

    def _scores(self, weights: Floats, meaning: Floats, rows: Longs, signature: float) -> Floats:
        """1 for a row with the query's words, and -inf for one with nothing in common with it."""
        words, size = self._words.bags.take(rows), len(rows)
        listed = self._spellings.take(words.rows)
        owners = np.repeat(words.owners, listed.sizes)
        cells, tf = np.unique(owners << 32 | listed.rows, return_counts=True)
        owners, grams = cells >> 32, cells & 0xFFFFFFFF
        terms = self._saturated(tf, rows[owners])
        own = np.bincount(owners, terms * weights[grams], size) + self._meanings[rows] @ meaning

        best = max(own.max(), 1e-9)
        says = (own.clip(0) / best) ** FEEDBACK_POWER
        terms *= self._gram_weights[grams]
        terms /= np.sqrt(np.bincount(owners, terms**2))[owners]
        feedback = np.bincount(grams, terms * says[owners]) / max(says.sum(), 1)
        likeness = np.bincount(owners, terms * feedback[grams], size)
        scores = np.tanh((own + FEEDBACK * best * likeness) / (1 + FEEDBACK))
        scores[np.bincount(words.owners, self._hashes[words.rows], size) == signature] = 1
        return np.where(own != 0, scores, -np.inf)


def _hashes(words: list[str]) -> np.ndarray:
    """Their sum is a signature, which texts with the same words in any order share."""
    return np.array([crc32(word.encode(errors="replace")) for word in words], float)
