"""Latent semantic analysis: the truncated SVD of weighted word-context or term-document counts."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from w2v_kernels.counts.cooccurrence import Window
from w2vcli.arrays import Floats, Longs
from w2vcli.corpus.corpus import Corpus, spans
from w2vcli.errors import W2vError
from w2vcli.machine import require_memory
from w2vcli.report import note, progress
from w2vcli.train.combine import combined_model
from w2vcli.train.counts.counting import count_strips, linear_window
from w2vcli.train.counts.settings import LsaSettings, Weighting
from w2vcli.train.counts.svd import Sparse, in_strips, truncated_svd
from w2vcli.train.pool import in_threads
from w2vcli.vectors.vectors import Model, Vectors

CONTEXT_POWER = 0.75  # smooths PPMI, which otherwise favours rare contexts
VALUE_POWER = 0.5  # of the singular values
_PARTS = 8  # of the vocabulary, which are counted side by side
_INDEX_BYTES = 1 << 26  # for each
_ROUNDING = 1e-6  # of a float32 logarithm
_SMALLER = "Lower `window`, `dim` or `max_vocab`, or raise `min_count`."


def fit(corpus: Corpus, settings: LsaSettings) -> Model:
    if settings.matrix == "term-document":
        return _fit_documents(corpus, settings)
    inputs, outputs = _factorise(context_counts(corpus, settings), settings)
    return combined_model(corpus, inputs, outputs, settings.combine, losses=[])


def _fit_documents(corpus: Corpus, settings: LsaSettings) -> Model:
    counts = document_counts(corpus, corpus.document_offsets())
    if counts.shape[1] < min(settings.dim, corpus.lines):
        note("Blank lines and files mark too few documents for `dim`, so each line is one.")
        ends = [at + 1 + np.flatnonzero(ids < 0) for at, ids in spans(corpus.ids)]
        counts = document_counts(corpus, np.concatenate([[0], *ends]))
    if counts.shape[1] < 2:
        raise W2vError(
            "The corpus is one document, so the term-document matrix says nothing. Put each "
            "document on its own line, or use `matrix='word-context'`."
        )
    vectors, _ = _factorise(in_strips(counts), settings)
    return Model(Vectors(corpus.vocabulary, vectors, corpus.tokenizer))


def context_counts(corpus: Corpus, settings: LsaSettings) -> list[Sparse]:
    """Strips of rows, which together have a row for each word."""
    window, strips = linear_window(settings.window, settings.context), []
    cuts = np.searchsorted(corpus.counts.cumsum(), np.arange(_PARTS) * corpus.kept_tokens / _PARTS)
    parts = [range(*ends) for ends in pairwise([*np.unique(cuts), len(corpus.vocabulary)])]
    with progress("Counting", len(parts), "parts") as advance:
        for some in in_threads(
            lambda part: [*_rows(corpus, window, part)], parts, settings.threads
        ):
            strips += some
            advance(1)
    return strips


def _rows(corpus: Corpus, window: Window, words: range) -> Iterator[Sparse]:
    from scipy.sparse import csr_array

    columns, done = len(corpus.vocabulary), words.start
    for cells in count_strips(corpus, window, np.array(words), _INDEX_BYTES):
        require_memory(4 * cells.nbytes, "The next part of the word-context matrix", _SMALLER)
        starts = np.concatenate([[0], np.bincount(cells["word"] - done).cumsum()], dtype=np.int32)
        data = cells["count"].copy(), cells["context"].copy(), starts
        yield csr_array(data, (len(starts) - 1, columns))
        done += len(starts) - 1
    if done < words.stop:
        yield csr_array((words.stop - done, columns), dtype=np.float32)


def document_counts(corpus: Corpus, offsets: Longs) -> Sparse:
    """A row for each word, and a column for each document that has any."""
    from scipy.sparse import csr_array

    shape = len(corpus.vocabulary), len(offsets)
    sums: list[Sparse] = []  # merged while of like size, so that the time stays near linear
    for at, ids in spans(corpus.ids):
        places = np.flatnonzero(ids >= 0)
        documents = (np.searchsorted(offsets, at + places, "right") - 1).astype(np.int32)
        sums.append(csr_array((np.ones(len(places), np.float32), (ids[places], documents)), shape))
        while len(sums) > 1 and sums[-2].nnz <= 2 * sums[-1].nnz:
            require_memory(24 * sums[-1].nnz, "The term-document matrix", "Lower `max_vocab`.")
            sums.append(sums.pop() + sums.pop())
    counts: Sparse = sum(sums)
    return counts[:, np.flatnonzero(counts.sum(axis=0))]


def weigh(strips: list[Sparse], weighting: Weighting) -> None:
    """Replace each count by its weight."""
    columns = sum(strip.sum(axis=0).astype(float) for strip in strips) ** CONTEXT_POWER
    chances = (columns / columns.sum()).astype(np.float32)
    for strip in strips:
        sizes = np.diff(strip.indptr)
        match weighting:
            case "sqrt":
                strip.data = np.sqrt(strip.data)
            case "log":
                strip.data = np.log1p(strip.data)
            case "tfidf":  # log(1 + count) × log((1 + columns) / those in which the word occurs)
                rarity = np.log((1 + len(columns)) / np.maximum(sizes, 1)).astype(np.float32)
                strip.data = np.log1p(strip.data) * np.repeat(rarity, sizes)
            case "ppmi":  # max(0, log(P(column | word) / P(column)))
                expected = np.repeat(strip.sum(axis=1), sizes) * chances[strip.indices]
                strip.data = np.log(strip.data / expected)
                strip.data[strip.data < _ROUNDING] = 0
                strip.eliminate_zeros()


def _factorise(strips: list[Sparse], settings: LsaSettings) -> tuple[Floats, Floats]:
    """U √σ and V √σ."""
    weigh(strips, settings.weighting)
    if not any(strip.nnz for strip in strips):
        raise W2vError(
            "No words occur together more than by chance. Add text, or `weighting='log'`."
        )
    rows, columns = sum(strip.shape[0] for strip in strips), strips[0].shape[1]
    rank = min(settings.dim, rows, columns)
    require_memory(32 * rank * (rows + columns), f"An SVD of {rank:,} dimensions", _SMALLER)
    if rank < settings.dim:
        note(f"The matrix is only {rows:,} × {columns:,}, so dimensions past {rank} are zero.")
    left, values, right = truncated_svd(strips, rank, settings.threads, settings.seed)
    scale, padding = values**VALUE_POWER, ((0, 0), (0, settings.dim - rank))
    return np.pad(left * scale, padding), np.pad(right * scale, padding)
