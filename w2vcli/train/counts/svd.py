"""The truncated SVD of a sparse matrix that is held as strips of rows."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from w2v_kernels.counts.sparse import SparseRows, add_gram_product, multiply
from w2v_kernels.simd.matrices import fixed, zero_matrix
from w2vcli.arrays import Floats
from w2vcli.errors import W2vError
from w2vcli.report import progress
from w2vcli.train.counts.counting import STRIP
from w2vcli.train.pool import in_threads

Sparse = Any  # scipy.sparse.csr_array
_BLOCK = 16  # vectors that are multiplied together
_TOLERANCE = 3e-3  # of a residual, against its eigenvalue, whose error is about the square of that
_NOISE = 3e-7  # of a product: a little more than its rounding
_MOST_STEPS = 100  # in fillings of the basis; two are usual
_PARTS = 8  # of a product: as many for any number of threads, so that the sums are the same


def in_strips(matrix: Sparse) -> list[Sparse]:
    cuts = np.unique(np.searchsorted(matrix.indptr, range(0, matrix.nnz, STRIP))).tolist()
    return [matrix[a:b] for a, b in pairwise([0, *cuts[1:], matrix.shape[0]])]


def truncated_svd(
    strips: list[Sparse], dim: int, threads: int, seed: int
) -> tuple[Floats, Floats, Floats]:
    """U, σ and V of the largest singular values, largest first; fewer if the matrix is small."""
    from scipy.sparse import vstack
    from threadpoolctl import threadpool_limits

    rows, columns = sum(strip.shape[0] for strip in strips), strips[0].shape[1]
    room = 3 * dim + 8 * _BLOCK
    if min(rows, columns) <= room + _BLOCK:  # Lanczos would build a basis of the whole space
        left, values, right = np.linalg.svd(vstack(strips).toarray(), full_matrices=False)
        return left[:, :dim], values[:dim], right.T[:, :dim]
    if columns > rows:  # the basis has a number for each column
        return truncated_svd(in_strips(vstack(strips).T.tocsr()), dim, threads, seed)[::-1]

    parts = [SparseRows(strip.indptr, strip.indices, strip.data) for strip in strips]
    with threadpool_limits(1):  # idle BLAS threads spin, on the cores that the products need
        right = _eigenvectors(lambda x: _gram_product(parts, x, threads), columns, dim, room, seed)
        left = _product(parts, right, threads)
    # V diagonalises A.T @ A within the basis, so the columns of A @ V = U σ are orthogonal.
    values = np.sqrt(np.einsum("ij,ij->j", left, left, dtype=float)).astype(np.float32)
    order = np.argsort(-values, kind="stable")
    left /= np.where(values > 0, values, 1)
    return left[:, order], values[order], right[:, order]


def _eigenvectors(
    times: Callable[[Floats], Floats], size: int, count: int, room: int, seed: int
) -> Floats:
    """The first `count` (size, count) of a symmetric M, by block Lanczos with thick restarts.

    Each step adds a block to an orthonormal basis Q, and makes the next of what M adds to that one.
    The eigenvectors of Q M Q.T approach M's. When Q fills its `room`, only the best are kept.
    """
    random = np.random.default_rng(seed)
    basis, projected = np.empty((room, size), np.float32), np.zeros((room, room))
    block, _ = _qr(random.standard_normal((size, _BLOCK), np.float32))
    scale = 0.0  # of the largest product so far
    used = recent = 0  # but for rounding, M times a block has no share of the rows before `recent`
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


def _gram_product(parts: list[SparseRows], x: Floats, threads: int) -> Floats:
    """A.T @ A @ x"""
    factor = _for_kernels(x)

    def work(first: int) -> Floats:
        sums = zero_matrix(*x.shape)
        for part in parts[first::_PARTS]:
            add_gram_product(part, factor, fixed(sums))
        return sums

    return reduce(np.ndarray.__iadd__, in_threads(work, range(min(_PARTS, len(parts))), threads))


def _product(parts: list[SparseRows], x: Floats, threads: int) -> Floats:
    """A @ x"""

    def times(columns: Floats) -> Floats:
        factor, results = _for_kernels(columns), []
        for part in parts:
            results.append(zero_matrix(len(part.starts) - 1, _BLOCK))
            multiply(part, factor, fixed(results[-1]))
        return np.concatenate(results)[:, : columns.shape[1]]

    blocks = np.split(x, range(_BLOCK, x.shape[1], _BLOCK), axis=1)
    return np.hstack(list(in_threads(times, blocks, threads)))


def _for_kernels(x: Floats) -> Floats:
    aligned = zero_matrix(len(x), _BLOCK)
    aligned[:, : x.shape[1]] = x
    return fixed(aligned)
