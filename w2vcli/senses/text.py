"""A corpus as the words that it shares with the vectors: their contexts, and example passages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from w2v_kernels.senses.clusters import Text, gather_contexts
from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.text.intern import DROPPED, renumber
from w2vcli.arrays import Floats, Ids, Longs, unit_rows
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.corpus import Corpus, spans
from w2vcli.corpus.reading import read_corpus
from w2vcli.corpus.text import Texts
from w2vcli.errors import W2vError
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.opening import Source
from w2vcli.io.options import ReadOptions
from w2vcli.report import note
from w2vcli.senses.choosing import inventory_of
from w2vcli.settings import entry_point
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.train.counts.counting import sorted_positions
from w2vcli.vectors.inventory import ContextSpace
from w2vcli.vectors.vectors import Vectors, find_term

SAMPLE = 2_000  # contexts of a word, at most
_WORDS_AT_ONCE = 10_000  # whose positions are found in one pass
_REACH = 7  # words on each side, in a passage
LEAST_COVERAGE = 0.5  # of the corpus's running words
_MAX_SCALE = 2.5  # of an axis in whitening; more would amplify noise where topics are few


@dataclass(frozen=True)
class SharedText:
    corpus: Corpus  # word k of its vocabulary is row `rows[k]` of the vectors
    rows: Ids  # ascending
    space: ContextSpace
    for_kernels: Text  # its table holds the corpus's words in that space

    def samples(self, wanted: np.ndarray) -> Iterator[tuple[int, Longs]]:
        """Each wanted word with evenly spaced positions of it."""
        words = np.flatnonzero(wanted)
        for start in range(0, len(words), _WORDS_AT_ONCE):
            some = words[start : start + _WORDS_AT_ONCE]
            sizes = np.minimum(self.corpus.counts[some], SAMPLE)
            (positions,) = sorted_positions(self.corpus, some, sizes, sizes.sum())
            yield from zip(some.tolist(), np.split(positions, sizes.cumsum()[:-1]), strict=True)

    def contexts(self, positions: Longs) -> tuple[Floats, Longs]:
        """The contexts of those positions that have one, and those positions."""
        contexts = np.empty((len(positions), self.for_kernels.table.shape[1]), np.float32)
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
    coverage = read.counts[found >= 0].sum() / read.tokens
    if coverage < LEAST_COVERAGE:
        missing = ", ".join(repr(read.vocabulary[k][:20]) for k in np.flatnonzero(found < 0)[:3])
        raise W2vError(
            f"The vectors know only {coverage:.0%} of the corpus's {read.tokens:,} words "
            f"(not {missing}), which is too few to read contexts. Give vectors for this language "
            "and tokenisation, or train some on this corpus with `w2v train`."
        )
    note(f"Read {read.tokens:,} words; the vectors know {coverage:.1%} of them.")
    # Several spellings, such as `The` and `the`, may have found the same row.
    rows, size = np.unique(found[found >= 0]).astype(np.int32), 0
    new_ids = np.where(found >= 0, np.searchsorted(rows, found), DROPPED).astype(np.int32)
    for at, span in spans(read.ids):
        size, _ = renumber(read.ids, at, at + len(span), new_ids, size)
    counts = np.bincount(new_ids[found >= 0], read.counts[found >= 0]).astype(np.int64)
    vocabulary = Vocabulary((vectors.vocabulary[row] for row in rows.tolist()), counts)
    corpus = replace(read, ids=read.ids[:size], vocabulary=vocabulary, counts=counts)
    if isinstance(space, int):
        space = context_space(vectors.matrix, rows, corpus.counts, space)
    table = zero_matrix(len(rows), vectors.dim)
    table[:, : vectors.dim] = space.project(vectors.matrix, rows)
    word_of = np.arange(len(rows), dtype=np.int32)
    return SharedText(corpus, rows, space, Text(corpus.ids, word_of, table, space.window))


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


@entry_point
def with_examples(
    vectors: VectorsSource,
    corpus: Source | Sequence[Source],
    *,
    words: Sequence[str] | None = None,
    **reading: Any,
) -> Vectors:
    """The vectors with examples from this corpus only: for the senses of `words`, or for all."""
    vectors = as_vectors(vectors)
    inventory = inventory_of(vectors)
    rows = [t.row for word in words or () if (t := find_term(vectors, word)) and t.row is not None]
    owners = np.where(words is None or np.isin(inventory.owners, rows), inventory.owners, -1)
    text = read_shared_text(corpus, vectors, inventory.space, ReadOptions.of(reading))
    examples = find_examples(text, owners, inventory.centres)
    return replace(vectors, senses=replace(inventory, examples=examples))


def find_examples(text: SharedText, owners: Ids, centres: Floats) -> Vocabulary:
    """`owners` are rows of the vectors. A sense that the text never uses gets an empty passage."""
    examples = [""] * len(owners)
    for word, sample in text.samples(np.isin(text.rows, owners)):
        senses = np.flatnonzero(owners == text.rows[word])
        contexts, positions = text.contexts(sample)
        cosines = contexts[:, : centres.shape[1]] @ centres[senses].T
        labels = cosines.argmax(axis=1)
        for label in np.unique(labels):
            best = np.where(labels == label, cosines[:, label], -np.inf).argmax()
            examples[senses[label]] = _passage(text, positions[best])
    return Vocabulary(examples)


def _passage(text: SharedText, position: int) -> str:
    start = max(0, position - _REACH)
    ids = text.corpus.ids[start : position + _REACH + 1]
    lines = np.cumsum(ids < 0)
    own_line = ids[(lines == lines[position - start]) & (ids >= 0)]
    return " ".join(text.corpus.vocabulary[word] for word in own_line.tolist())
