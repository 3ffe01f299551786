"""A corpus as the words that it shares with the vectors, and the space of its contexts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from w2v_kernels.senses.contexts import Text
from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.text.intern import DROPPED, renumber
from w2vcli.arrays import Floats, Ids, Longs, unit_rows
from w2vcli.corpus import Corpus, CorpusConfig, Texts, read_corpus
from w2vcli.corpus.corpus import spans
from w2vcli.errors import W2vError
from w2vcli.io.opening import Source
from w2vcli.report import note
from w2vcli.text.tokenizer import Tokenizer
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.inventory import ContextSpace
from w2vcli.vectors.vectors import Vectors

LEAST_COVERAGE = 0.5  # of the corpus's running words
_MOST_STRETCH = 2.5  # in whitening; more would drown a corpus with a few topics in its noise


@dataclass(frozen=True)
class SharedText:
    corpus: Corpus  # word k of its vocabulary is row `rows[k]` of the vectors
    rows: Ids  # ascending
    space: ContextSpace
    table: Floats  # the corpus's words in that space, padded for kernels

    def for_kernels(self, owners: Ids | None = None) -> Text:
        """After relabelling, the id `len(rows) + k` stands for the word `owners[k]`."""
        words = np.arange(len(self.rows), dtype=np.int32)
        word_of = words if owners is None else np.concatenate([words, owners])
        return Text(self.corpus.ids, word_of, self.table, self.space.window)


def read_shared_text(
    source: Sequence[Source] | Texts, vectors: Vectors, window: int, encoding: str | None
) -> SharedText:
    tokenizer = vectors.tokenizer or Tokenizer(keep_case=True)
    read = read_corpus(source, CorpusConfig(encoding=encoding, min_count=1), tokenizer)
    found = np.array([-1 if (row := vectors.find(w)) is None else row for w in read.vocabulary])
    _check_coverage(read, found >= 0)
    corpus, rows = _keep_shared(read, found, vectors)
    space = context_space(vectors.matrix, rows, corpus.counts, window)
    table = zero_matrix(len(rows), vectors.dim)
    table[:, : vectors.dim] = space.project(vectors.matrix, rows)
    return SharedText(corpus, rows, space, table)


def _check_coverage(corpus: Corpus, known: np.ndarray) -> None:
    coverage = corpus.counts[known].sum() / corpus.tokens
    if coverage < LEAST_COVERAGE:
        missing = ", ".join(repr(corpus.vocabulary[k][:20]) for k in np.flatnonzero(~known)[:3])
        raise W2vError(
            f"The vectors know only {coverage:.0%} of the corpus's {corpus.tokens:,} words "
            f"(not {missing}), which is too few to read contexts. Give vectors for this language "
            "and tokenisation, or train some on this corpus with `w2v train`."
        )
    note(f"Read {corpus.tokens:,} words; the vectors know {coverage:.1%} of them.")


def _keep_shared(read: Corpus, found: Longs, vectors: Vectors) -> tuple[Corpus, Ids]:
    """Several spellings, such as `The` and `the`, may have found the same row."""
    rows = np.unique(found[found >= 0]).astype(np.int32)
    new_ids = np.where(found >= 0, np.searchsorted(rows, found), DROPPED).astype(np.int32)
    size = 0
    for at, span in spans(read.ids):
        size, _ = renumber(read.ids, at, at + len(span), new_ids, size)
    counts = np.bincount(new_ids[found >= 0], read.counts[found >= 0]).astype(np.int64)
    vocabulary = Vocabulary((vectors.vocabulary[row] for row in rows.tolist()), counts)
    return Corpus(read.ids[:size], vocabulary, counts, read.tokenizer, read.tokens, 1), rows


def context_space(matrix: Floats, rows: Ids, counts: Longs, window: int) -> ContextSpace:
    """Weigh words by idf, and take out what all contexts share: their mean, and the long axes."""
    # With each token as a document, idf needs no document boundaries. It also separated
    # pseudo-words better than idf over articles.
    idf = np.full(len(matrix), np.log(counts.sum() + 1), np.float32)
    idf[rows] -= np.log(counts)
    mass = counts * idf[rows]
    mass = (mass / mass.sum()).astype(np.float32)
    units = unit_rows(matrix[rows])
    mean = mass @ units
    units -= mean
    units *= np.sqrt(mass)[:, None]
    variances, axes = np.linalg.eigh(units.T @ units)
    spreads = np.sqrt(np.maximum(variances, 0) / max(variances.mean(), 1e-12))
    whitening = axes / np.clip(spreads, 1 / _MOST_STRETCH, _MOST_STRETCH)
    return ContextSpace(window, idf, mean, whitening.astype(np.float32))
