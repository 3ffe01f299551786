"""The sparse kernels, against dense float64 arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from w2v_kernels.classify import sparse
from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.classify.ngrams.features import products
from w2vcli.classify.ngrams.learners import relevance
from w2vcli.classify.ngrams.model import quantised
from w2vcli.vectors.embedding import Bags

BAGS = Bags.of([[4, 0], [], [5], [1, 2, 5, 1]])  # row 5 is the last, which vectors overrun
CHOSEN = np.array([3, 1, 0, 2, 3])
X = np.array([np.bincount(BAGS.take(CHOSEN[[n]]).rows, minlength=6) for n in range(5)], float)
widths = pytest.mark.parametrize("width", [2, 3, 4, 16, 21])


def filled(matrix, width, seed):
    matrix[:, :width] = np.random.default_rng(seed).normal(size=(len(matrix), width))
    return matrix, matrix[:, :width].astype(float)


@widths
def test_sums_and_their_transpose(width):
    table, dense = filled(sparse.zero_table(6, width), width, 0)
    sums, before = filled(zero_matrix(5, width), width, 1)
    sparse.add_rows(table, BAGS.starts, BAGS.rows, CHOSEN, sums)
    assert_allclose(table, dense + X.T @ before, atol=1e-5)
    sparse.sum_rows(table, BAGS.starts, BAGS.rows, CHOSEN, sums)
    assert_allclose(sums[:, :width], before + X @ table, atol=1e-5)


@widths
def test_each_entrys_product(width):
    table, dense = filled(zero_matrix(6, width), width, 0)
    values, own = filled(np.zeros((4, width), np.float32), width, 1)
    found = products(table, BAGS, values)
    assert_allclose(found, (dense[BAGS.rows] * own[BAGS.owners]).sum(axis=1), atol=1e-5)


@widths
def test_adagrad(width):
    table, expected = filled(sparse.zero_table(6, width), width, 0)
    gradients, dense = filled(zero_matrix(5, width), width, 1)
    state = np.random.default_rng(2).uniform(0.5, 2, (6, 2)).astype(np.float32)
    factors, squares = state.T.astype(float)
    sparse.update_rows(table, state, BAGS.starts, BAGS.rows, CHOSEN, gradients, 0.3)
    for bag, gradient in zip(CHOSEN, dense, strict=True):
        for row in BAGS.rows[BAGS.starts[bag] : BAGS.starts[bag + 1]]:
            squares[row] += gradient @ gradient
            expected[row] -= 0.3 * factors[row] * gradient / np.sqrt(squares[row])
    assert_allclose(table, expected, atol=1e-5)
    assert_allclose(state, np.c_[factors, squares], rtol=1e-5)


def test_sampling_copies_bags_and_drops_its_share():
    bags, order = Bags.of([range(3), [], range(5000)]), np.array([2, 0, 1])

    def sampled(dropout, seed, bounds=(0, 5000)):
        starts, rows = np.zeros(4, np.int64), np.empty_like(bags.rows)
        sparse.sample_bags(bags.starts, bags.rows, order, bounds, dropout, seed, starts, rows)
        return starts.tolist(), rows[: starts[-1]].tolist()

    assert sampled(0.0, 1) == ([0, 5000, 5003, 5003], bags.take(order).rows.tolist())
    assert 3900 < sampled(0.2, 1)[0][1] < 4100 and sampled(0.2, 1) != sampled(0.2, 2**40)
    assert sampled(0.0, 1, (1, 4)) == ([0, 3, 5, 5], [1, 2, 3, 1, 2])


def test_distinct_rows_are_numbered_in_rising_order():
    for given in ([7, 0, 7, 3, 0, 9], [3, 1], [], list(range(10))):
        distinct, numbers = np.zeros(10, np.int64), np.int32(given)
        size = sparse.number_distinct(numbers, np.zeros(10, np.int32), distinct)
        assert distinct[:size].tolist() == sorted(set(given))
        assert distinct[numbers].tolist() == given


def test_class_divergences():
    counts, priors = np.float32([[0, 0, 0], [5, 3, 2], [0, 9, 0], [1, 0, 4]]), np.float32([5, 3, 2])
    found, priors = (relevance(counts, priors, 2.0) - 0.02) ** 2, priors / 10
    shares = (counts.astype(float) + 2 * priors) / (counts.sum(axis=1, keepdims=True) + 2)
    assert_allclose(found, (shares * np.log(shares / priors)).sum(axis=1), atol=1e-6)


def test_quantised_rows_are_within_half_a_step():
    table = filled(np.zeros((5, 7), np.float32), 7, 0)[0] * np.float32(
        [[0], [1e-9], [1], [9], [1e9]]
    )
    levels, steps = quantised(table)
    assert_allclose(steps, np.abs(table.astype(float)).max(axis=1) / 127, rtol=1e-6)
    assert (np.abs(levels * steps[:, None] - table) <= 0.501 * steps[:, None]).all()
