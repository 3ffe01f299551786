"""The truncated SVD of a sparse matrix that is held as strips of rows."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.report import progress
from w2vcli.train.pool import map_workers

Sparse = Any  # scipy.sparse.csr_array
_TOLERANCE = 1e-2  # SciPy squares it for the eigenvalues


def truncated_svd(
    strips: list[Sparse], dim: int, threads: int, seed: int
) -> tuple[Floats, Floats, Floats]:
    """U, σ and V of the largest singular values, largest first; fewer if the matrix is small."""
    from scipy.sparse import vstack

    shape = sum(strip.shape[0] for strip in strips), strips[0].shape[1]
    if min(shape) <= 2 * dim + 1:  # Lanczos would build a basis of the whole space
        left, values, right = np.linalg.svd(vstack(strips).toarray(), full_matrices=False)
    else:
        left, values, right = _lanczos(strips, shape, dim, threads, seed)
    largest = np.argsort(-values, kind="stable")[:dim]
    return left[:, largest], values[largest], right.T[:, largest]


def _lanczos(
    strips: list[Sparse], shape: tuple[int, int], dim: int, threads: int, seed: int
) -> tuple[Floats, Floats, Floats]:
    """SciPy's solver, with its products shared out among threads."""
    from scipy.sparse.linalg import LinearOperator, svds
    from threadpoolctl import threadpool_limits

    cuts = np.cumsum([strip.shape[0] for strip in strips[:-1]], dtype=int)
    transposed = [strip.T for strip in strips]
    with (
        progress("Factorising", None, "products") as advance,
        threadpool_limits(1),  # idle BLAS threads spin, on the cores that the products need
    ):

        def each(work: Callable[[int], Floats]) -> Iterator[Floats]:
            workers = [work] * min(threads, len(strips))
            return map_workers(workers, range(len(strips)))

        def times(x: Floats) -> Floats:
            advance(1)
            return np.concatenate(list(each(lambda k: strips[k] @ x)))

        def transposed_times(y: Floats) -> Floats:
            parts = np.split(y, cuts)
            return reduce(np.add, each(lambda k: transposed[k] @ parts[k]))

        matrix = LinearOperator(shape, times, transposed_times, times, np.float32, transposed_times)
        start = np.random.default_rng(seed).standard_normal(min(shape), np.float32)
        return svds(matrix, dim, tol=_TOLERANCE, v0=start)
