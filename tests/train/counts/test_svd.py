"""Block Lanczos, and its sparse products, against a dense float64 SVD."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from w2vcli.train.counts import lsa


def in_strips(matrix):
    parts = {at: csr_array(matrix[at : at + 25].astype("f4")) for at in range(0, len(matrix), 25)}
    return [lsa.Strip(slice(at, at + 25), a.indptr, a.indices, a.data) for at, a in parts.items()]


def noise(rows, columns):
    random = np.random.default_rng(rows)
    return random.random((rows, columns)) * (random.random((rows, columns)) < 0.05)


MATRICES = {
    "tall": noise(500, 300),
    "wide": noise(300, 500),
    "steep": noise(400, 400) * 1e3 / np.arange(1, 401),
    "rank-three": np.kron(np.diag([3, 2, 1]), np.ones((100, 100))),
    "empty-rows": noise(400, 400) * (np.arange(400) % 200 > 50)[:, None],
}


@pytest.mark.parametrize("name", MATRICES)
@pytest.mark.parametrize("dim", [6, 20])
def test_the_factors_match_a_dense_svd(name, dim):
    matrix = MATRICES[name]
    left, values, right = lsa.truncated_svd(in_strips(matrix), matrix.shape, dim, 2, 1)
    u, expected, v = np.linalg.svd(matrix)
    np.testing.assert_allclose(values, expected[:dim], rtol=1e-4, atol=1e-5 * expected[0])
    best = u[:, :dim] * expected[:dim] @ v[:dim]
    np.testing.assert_allclose(left * values @ right.T, best, atol=1e-3 * expected[0])


def test_the_number_of_threads_changes_nothing():
    strips = in_strips(MATRICES["tall"])
    one, two = (lsa.truncated_svd(strips, (500, 300), 6, threads, 1)[0] for threads in (1, 2))
    assert one.tobytes() == two.tobytes()
