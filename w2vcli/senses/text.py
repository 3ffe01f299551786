"""A corpus as the words that it shares with the vectors, and the space of its contexts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike

import numpy as np

from w2v_kernels.senses.contexts import Text, gather_contexts, sample_positions
from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.text.intern import DROPPED, renumber
from w2vcli.arrays import Floats, Ids, Longs, unit_rows
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.corpus import Corpus, spans
from w2vcli.corpus.reading import read_corpus
from w2vcli.corpus.text import Texts
from w2vcli.errors import W2vError
from w2vcli.io.opening import Source
from w2vcli.io.options import ReadOptions
from w2vcli.report import note
from w2vcli.senses.settings import SAMPLE
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.inventory import ContextSpace
from w2vcli.vectors.vectors import Vectors

_POSITIONS_AT_ONCE = 20_000_000
LEAST_COVERAGE = 0.5  # of the corpus's running words
_MAX_SCALE = 2.5  # of an axis in whitening; more would amplify noise where topics are few


@dataclass(frozen=True)
class SharedText:
    corpus: Corpus  # word k of its vocabulary is row `rows[k]` of the vectors
    rows: Ids  # ascending
    space: ContextSpace
    table: Floats  # the corpus's words in that space, padded for kernels

    @cached_property
    def for_kernels(self) -> Text:
        word_of = np.arange(len(self.rows), dtype=np.int32)
        return Text(self.corpus.ids, word_of, self.table, self.space.window)

    def samples(self, wanted: np.ndarray) -> Iterator[list[tuple[int, Longs]]]:
        """Each wanted word with evenly spaced positions of it, in batches that bound memory."""
        ids, counts = self.corpus.ids, self.corpus.counts
        sizes = np.minimum(counts, SAMPLE) * wanted
        batches = np.cumsum(sizes) // _POSITIONS_AT_ONCE
        for batch in np.unique(batches):
            first = np.concatenate([[0], np.cumsum(sizes * (batches == batch))])
            positions, seen = np.zeros(first[-1], np.int64), np.zeros_like(sizes)
            for at, span in spans(ids):
                sample_positions(ids, at, at + len(span), counts, first, seen, positions)
            words = np.flatnonzero(np.diff(first)).tolist()
            yield [(word, positions[first[word] : first[word + 1]]) for word in words]

    def contexts(self, positions: Longs) -> tuple[Floats, Longs]:
        """The contexts of those positions that have one, and those positions."""
        contexts = np.empty((len(positions), self.table.shape[1]), np.float32)
        count = gather_contexts(self.for_kernels, positions, contexts)
        return contexts[:count], positions[:count]


def read_shared_text(
    source: Source | Sequence[Source] | Texts,
    vectors: Vectors,
    space: ContextSpace | int,
    reading: ReadOptions,
) -> SharedText:
    """`space` is a context space, or the window of one to fit to this text."""
    tokenizer = vectors.text_tokenizer
    source = [source] if isinstance(source, str | PathLike) else source
    read = read_corpus(source, CorpusConfig(**vars(reading), min_count=1), tokenizer)
    found = np.array([-1 if (row := vectors.find(w)) is None else row for w in read.vocabulary])
    _check_coverage(read, found >= 0)
    corpus, rows = _keep_shared(read, found, vectors)
    if isinstance(space, int):
        space = context_space(vectors.matrix, rows, corpus.counts, space)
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
    """Weight words by idf, subtract their weighted mean, and whiten them."""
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
    whitening = axes / np.clip(spreads, 1 / _MAX_SCALE, _MAX_SCALE)
    return ContextSpace(window, idf, mean, whitening.astype(np.float32))
