"""Pretrained vectors for the classifier's words, and for words that only later texts will have."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from w2v_kernels.classify.sparse import zero_table
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.classify.ngrams.words import WordTable
from w2vcli.vectors.bags import ABSENT
from w2vcli.vectors.embedding import HALF_WEIGHT_RANK, Coverage
from w2vcli.vectors.vectors import Vectors

MOST_WORDS, MOST_WEIGHTS = 100_000, 1 << 23  # of the vectors' commonest words
MOST_SEARCHES = 2000  # of the data's commonest words that are not among those


@dataclass(frozen=True)
class Pretrained:
    """Row r of `table` is the vector of word `words[r - 1]`, and row 0 stands for none."""

    words: Longs
    ranks: Longs  # their rows in the vectors
    table: Floats  # centred on the training text, with the very commonest words weighed down
    row_of: Ids  # for each word id
    coverage: Coverage

    @classmethod
    def of(cls, vectors: Vectors, table: WordTable, width: int) -> Self:
        """The vectors' words join `table`."""
        counts, spellings = table.counts.copy(), table.words.lines_from(0).split("\n")[:-1]
        ranks = _ranks(vectors, table, min(MOST_WORDS, MOST_WEIGHTS // width))
        is_word = np.array([word[0].isalnum() for word in spellings], bool)
        missed = np.flatnonzero(is_word & (ranks[: len(counts)] == ABSENT))
        for word in missed[np.argsort(-counts[missed], kind="stable")[:MOST_SEARCHES]].tolist():
            # The vectors may cut a word further: of `didn't`, it is the last part that tells.
            parts = [spellings[word], *vectors.tokenize(spellings[word])[-1:]]
            ranks[word] = next((r for p in parts if (r := vectors.find(p)) is not None), ABSENT)
        words = np.flatnonzero(ranks != ABSENT)
        uses = np.pad(counts, (0, len(ranks) - len(counts)))[words]
        row_of = np.zeros(len(ranks), np.int32)
        row_of[words] = np.arange(1, len(words) + 1)
        missing = counts[is_word & (row_of[: len(counts)] == 0)].sum()
        coverage = Coverage(int(counts[is_word].sum()), missing=int(missing))
        return cls(words, ranks[words], _centred(vectors, ranks[words], uses), row_of, coverage)


def _ranks(vectors: Vectors, table: WordTable, most: int) -> Longs:
    """For each word id, the first of the vectors' words that the classifier reads as that word."""
    ids = table.encode(vectors.vocabulary.words[:most])
    ends = np.flatnonzero(ids < 0)
    whole = np.flatnonzero(np.diff(ends, prepend=-1) == 2)
    ranks = np.full(len(table), ABSENT)
    words, firsts = np.unique(ids[ends[whole] - 1], return_index=True)
    ranks[words] = whole[firsts]
    return ranks


def _centred(vectors: Vectors, ranks: Longs, uses: Longs) -> Floats:
    table = zero_table(len(ranks) + 1, vectors.dim)
    rows, weights = table[1:], ((ranks + 1) / (ranks + 1 + HALF_WEIGHT_RANK)).astype(np.float32)
    np.take(vectors.matrix, ranks, axis=0, out=rows, mode="clip")
    rows -= (uses * weights / ((uses * weights).sum() or 1)).astype(np.float32) @ rows
    rows *= weights[:, None]
    return table
