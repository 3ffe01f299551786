"""Texts as weighted sums of their words' features, which are a meaning and a spelling."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from w2vcli.arrays import Floats, Ids
from w2vcli.text.subwords import ngrams_of
from w2vcli.vectors.bags import Words
from w2vcli.vectors.embedding import Coverage, Lookup, rarity
from w2vcli.vectors.vectors import Vectors

Sparse = Any  # a csr_array of float32

REPEAT_POWER = 0.75  # a word that comes k times counts k to this power
_BLOCK_WORDS = 1 << 17  # running words whose features are summed at once


@dataclass(frozen=True)
class PooledTexts:
    """T texts over V distinct words with G distinct character trigrams.

    Word w has the features [meanings[w], spellings[w]], each half of length 1 or 0. Text t is
    `weights[t] @ features`, of length 1 or 0. It is never stored, so memory follows the number of
    words and not texts × dimensions.
    """

    words: list[str]
    trigrams: list[str]
    meanings: Floats  # (V, D)
    spellings: Sparse  # (V, G)
    weights: Sparse  # (T, V)
    coverage: Coverage

    @classmethod
    def of(cls, words: Words, vectors: Vectors) -> Self:
        lookup = Lookup.of(words, vectors)
        meanings, ranks, coverage = lookup.table, lookup.ranks, lookup.coverage
        del lookup  # its bags are as large as the file
        vectors.whitening.apply(meanings)
        # A string that is too long for n-grams, such as a hash, must still match itself.
        spelt = Words.of(ngrams_of(word, (3,)) or [word] for word in words.distinct)
        spellings = _counts(spelt, power=0.5)
        weights = _counts(words, power=0)
        weights.data **= REPEAT_POWER
        weights.data *= rarity(ranks)[weights.indices]  # idf within the file ranked no better
        weights.data /= np.repeat(_lengths(weights, meanings, spellings), np.diff(weights.indptr))
        return cls(words.distinct, spelt.distinct, meanings, spellings, weights, coverage)

    def __len__(self) -> int:
        return int(self.weights.shape[0])

    def words_of(self, text: int) -> tuple[Ids, Floats]:
        """A text's distinct words, and their weights."""
        entries = slice(*self.weights.indptr[text : text + 2])
        return self.weights.indices[entries], self.weights.data[entries]


def _counts(words: Words, power: float) -> Sparse:
    """How often each bag has each word, over its size to that power. Indices take 32 bits."""
    bags = words.bags
    starts = bags.starts.astype(np.int32) if len(bags.rows) < 2**31 else bags.starts
    matrix = csr_array((bags.weights(power), bags.rows, starts), (len(bags), len(words.distinct)))
    matrix.sum_duplicates()
    return matrix


def _lengths(weights: Sparse, meanings: Floats, spellings: Sparse) -> Floats:
    squares = np.zeros(weights.shape[0], np.float32)
    step = max(1, _BLOCK_WORDS * len(squares) // max(1, weights.nnz))
    for start in range(0, len(squares), step):
        block = weights[start : start + step]
        meaning, spelling = block @ meanings, block @ spellings
        spelling.data **= 2
        squares[start : start + step] = np.vecdot(meaning, meaning) + spelling.sum(axis=1)
    return np.sqrt(squares)
