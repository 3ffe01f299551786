"""Latent semantic analysis: the truncated SVD of weighted word-context or term-document counts.

The matrix is held as strips of rows. With SciPy's `eigsh` or scikit-learn's `randomized_svd` in
place of the block method here, training on 20M words takes 1.7 or 2 times as long.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from w2v_kernels.counts.cooccurrence import Cells, DistanceWeights, add_sparse_product
from w2v_kernels.simd.matrices import fixed, zero_matrix
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.corpus.corpus import Corpus, spans
from w2vcli.errors import W2vError
from w2vcli.machine import require_memory
from w2vcli.report import busy, note, progress
from w2vcli.threads import Pool, map_threads, one_blas_thread
from w2vcli.train.counts.counting import count_strips
from w2vcli.train.settings import LsaSettings, Weighting, combined_model
from w2vcli.vectors.vectors import Model, Vectors

CONTEXT_POWER = 0.75  # smooths PPMI, which otherwise favours rare contexts
VALUE_POWER = 0.5  # of the singular values
_INDEX_BYTES = 1 << 26  # for each part that is being counted
_ROUNDING = 1e-6  # of a float32 logarithm
_SMALLER = "Lower `window`, `dim` or `max_vocab`, or raise `min_count`."
_BLOCK = 16  # vectors that are multiplied together
_TOLERANCE = 3e-3  # of a residual, against its eigenvalue, whose error is about the square of that
_NOISE = 3e-7  # of a product: a little more than its rounding
_MOST_STEPS = 100  # in fillings of the basis; two are usual
_PARTS = 8  # of the work: as many for any number of threads, so that the sums are the same


class Strip(NamedTuple):
    """Some rows of a sparse matrix, compressed."""

    rows: slice
    starts: Ids
    columns: Ids
    values: Floats


def fit(corpus: Corpus, settings: LsaSettings, checkpointer: object = None) -> Model:
    """It has no epochs, and so leaves no checkpoints."""
    # word2vec's window, on average: the count falls in even steps from 1 to 1 / window.
    steps, words = np.arange(settings.window, 0, -1) / settings.window, len(corpus.vocabulary)
    window = DistanceWeights(steps, steps[:0] if settings.context == "left" else steps, steps[:0])
    if settings.matrix == "term-document":
        window = DistanceWeights(steps[:0], steps[:0], steps[:0], _documents(corpus, settings.dim))
    shape = words, len(window.documents) or words
    strips = weighted(_counted(corpus, window, settings.threads), shape[1], settings.weighting)
    if not any(len(strip.values) for strip in strips):
        raise W2vError(
            "No words occur together more than by chance. Add text, or `weighting='log'`."
        )
    rank = min(settings.dim, *shape)
    require_memory(32 * rank * sum(shape), f"An SVD of {rank:,} dimensions", _SMALLER)
    if rank < settings.dim:
        note(f"The matrix is only {words:,} × {shape[1]:,}, so dimensions past {rank} are zero.")
    left, values, right = truncated_svd(strips, shape, rank, settings.threads, settings.seed)
    scale, padding = values**VALUE_POWER, ((0, 0), (0, settings.dim - rank))
    inputs = np.pad(left * scale, padding)
    if settings.matrix == "term-document":
        return Model(Vectors(corpus.vocabulary, inputs, corpus.tokenizer))
    return combined_model(corpus, inputs, np.pad(right * scale, padding), settings.combine, [])


def _documents(corpus: Corpus, dim: int) -> Longs:
    """Where each document that has any words starts."""

    def with_words(offsets: Longs) -> Longs:
        return offsets[:-1][np.maximum.reduceat(corpus.ids, offsets[:-1]) >= 0]

    starts = with_words(corpus.document_offsets())
    if len(starts) < min(dim, corpus.lines):
        note("Blank lines and files mark too few documents for `dim`, so each line is one.")
        ends = [at + 1 + np.flatnonzero(ids < 0) for at, ids in spans(corpus.ids)]
        starts = with_words(np.concatenate([[0], *ends]))
    if len(starts) < 2:
        raise W2vError(
            "The corpus is one document, so the term-document matrix says nothing. Put each "
            "document on its own line, or use `matrix='word-context'`."
        )
    return starts


def _counted(corpus: Corpus, window: DistanceWeights, threads: int) -> list[Strip]:
    cuts = np.searchsorted(corpus.counts.cumsum(), np.arange(_PARTS) * corpus.kept_tokens / _PARTS)

    def strip_of(cells: Cells) -> Strip:
        require_memory(4 * cells.nbytes, "The next part of the matrix", _SMALLER)
        first, stop = int(cells["word"][0]), int(cells["word"][-1]) + 1
        starts = np.r_[0, np.bincount(cells["word"] - first).cumsum()].astype(np.int32)
        return Strip(slice(first, stop), starts, cells["context"].copy(), cells["count"].copy())

    def count(words: Longs) -> list[Strip]:
        return list(map(strip_of, count_strips(corpus, window, words, _INDEX_BYTES)))

    with busy("Counting"):
        parts = map_threads(count, np.split(np.arange(len(corpus.counts)), cuts[1:]), threads)
        return [strip for part in parts for strip in part]


def weighted(strips: list[Strip], width: int, weighting: Weighting) -> list[Strip]:
    """Replace each count by its weight."""
    sums = sum((np.bincount(s.columns, s.values, width) for s in strips), np.zeros(width))
    chances = (sums**CONTEXT_POWER / max((sums**CONTEXT_POWER).sum(), 1e-9)).astype(np.float32)
    for at, (rows, starts, columns, values) in enumerate(strips):
        sizes = np.diff(starts)
        match weighting:
            case "sqrt":
                np.sqrt(values, out=values)
            case "log":
                np.log1p(values, out=values)
            case "tfidf":  # log(1 + count) × log((1 + columns) / those in which the word occurs)
                values[:] = np.log1p(values) * np.log((1 + width) / sizes.clip(1)).repeat(sizes)
            case "ppmi":  # max(0, log(P(column | word) / P(column)))
                totals = np.add.reduceat(values, starts[:-1]).repeat(sizes)
                values = np.log(values / (totals * chances[columns]))
                kept = np.flatnonzero(values >= _ROUNDING)
                starts = kept.searchsorted(starts).astype(np.int32)
                strips[at] = Strip(rows, starts, columns[kept], values[kept])
    return strips


def truncated_svd(
    strips: list[Strip], shape: tuple[int, int], dim: int, threads: int, seed: int
) -> tuple[Floats, Floats, Floats]:
    """U, σ and V of the largest singular values, largest first."""
    # The basis has a number for each column, so a wide matrix is taken transposed.
    size, is_wide, room = min(shape), shape[1] > shape[0], 3 * dim + 8 * _BLOCK
    with one_blas_thread(), Pool(threads) as pool:  # idle BLAS threads would spin on these cores
        forth, back = (partial(_product, pool, strips, shape, t) for t in (is_wide, not is_wide))

        def times(x: Floats) -> Floats:
            return np.hstack([forth(x[:, at : at + _BLOCK]) for at in range(0, len(x.T), _BLOCK)])

        if size <= room + _BLOCK:  # Lanczos would build a basis of the whole space
            right = np.linalg.svd(times(np.eye(size, dtype=np.float32)), False).Vh[:dim].T
        else:
            right = _eigenvectors(lambda x: back(forth(x)), size, dim, room, seed)
        left = times(right)
    # V diagonalises A.T @ A within the basis, so the columns of A @ V = U σ are orthogonal.
    values = np.sqrt(np.einsum("ij,ij->j", left, left, dtype=float)).astype(np.float32)
    order = np.argsort(-values, kind="stable")
    left /= np.where(values > 0, values, 1)
    factors = left[:, order], values[order], right[:, order]
    return factors[::-1] if is_wide else factors


def _product(
    pool: Pool, strips: list[Strip], shape: tuple[int, int], transposed: bool, x: Floats
) -> Floats:
    """A @ x or A.T @ x, for at most a block of vectors."""
    given, shared = zero_matrix(len(x), _BLOCK), zero_matrix(shape[0], _BLOCK)
    given[:, : x.shape[1]] = x

    def work(first: int) -> Floats:
        sums = zero_matrix(shape[1], _BLOCK) if transposed else shared
        for rows, starts, columns, values in strips[first::_PARTS]:
            source, out = (given[rows], sums) if transposed else (given, sums[rows])
            add_sparse_product(starts, columns, values, fixed(source), fixed(out), transposed)
        return sums

    parts = list(pool.map(work, range(_PARTS)))
    return (reduce(np.ndarray.__iadd__, parts) if transposed else shared)[:, : x.shape[1]]


def _eigenvectors(
    times: Callable[[Floats], Floats], size: int, count: int, room: int, seed: int
) -> Floats:
    """The top eigenvectors (size, count) of a symmetric M, by block Lanczos with thick restarts.

    Each step multiplies the newest block of an orthonormal basis Q by M, and extends Q with that.
    The eigenvectors of Q M Q.T approach M's. When Q fills its `room`, only the best are kept.
    """
    random = np.random.default_rng(seed)
    basis, projected = np.empty((room, size), np.float32), np.zeros((room, room))
    block, _ = _qr(random.standard_normal((size, _BLOCK), np.float32))
    scale = 0.0  # of the largest product so far
    used = recent = 0  # rows of Q; the next product is orthogonal to those before `recent`
    with progress("Factorising", None, "products") as advance:
        for step in range(_MOST_STEPS * room // _BLOCK):
            new, used = slice(used, used + _BLOCK), used + _BLOCK
            basis[new], x = block.T, times(block)
            # Where M's rank is used up, this noise gives the next block its directions.
            scale = max(scale, float(np.linalg.norm(x)) / size**0.5)
            x += (random.random(x.shape, np.float32) - 0.5) * (_NOISE * scale)
            projected[:used, new], block, remainder = _orthogonalise(x, basis[:used], recent)
            recent = new.start
            advance(_BLOCK)
            if step < room // _BLOCK - 1:
                continue
            values, vectors = np.linalg.eigh(projected[:used, :used], "U")
            values, vectors = values[::-1], vectors[:, ::-1].astype(np.float32)
            residuals = np.linalg.norm(remainder @ vectors[new, :count], axis=0)
            if (residuals <= _TOLERANCE * values[:count] + _NOISE * values[0]).all():
                return basis[:used].T @ vectors[:, :count]
            if used + _BLOCK > room:
                kept = 3 * count // 2 + _BLOCK
                basis[:kept] = vectors[:, :kept].T @ basis[:used]
                projected[:kept, :kept], used, recent = np.diag(values[:kept]), kept, 0
    raise W2vError("The SVD did not converge. Try another `dim` or `weighting`.")


def _orthogonalise(x: Floats, basis: Floats, recent: int) -> tuple[Floats, Floats, Floats]:
    """C, Q and R of x = basis.T @ C + Q @ R. The second round removes what rounding left."""
    large = basis[recent:] @ x
    q, first = _qr(x - basis[recent:].T @ large)
    small = basis @ q
    q, second = _qr(q - basis.T @ small)
    shares = small @ first
    shares[recent:] += large
    return shares, q, second @ first


def _qr(x: Floats) -> tuple[Floats, Floats]:
    """By Cholesky's method, which for a tall x is several times as fast as `np.linalg.qr`."""
    tall = x.astype(np.float64)
    r = np.linalg.cholesky(tall.T @ tall).T
    return (tall @ np.linalg.inv(r)).astype(np.float32), r.astype(np.float32)
