import numpy as np
import pytest

from w2vcli.train.word2vec.updates import SharedMatrix, hot_row_count


def test_only_a_leading_run_of_well_used_words_is_copied():
    uses = np.array([2_000_000, 90_000, 32_000, 9_000, 800_000])
    assert hot_row_count(uses, jobs=100, threads=2) == 3
    assert hot_row_count(uses, jobs=100, threads=64) == 1
    assert hot_row_count(uses, jobs=5000, threads=2) == 2
    assert hot_row_count(uses, jobs=100, threads=1) == 0


def test_a_row_without_copies_overlaps_once_for_each_thread():
    matrix = SharedMatrix(np.ones((3 + 2 * 1, 4), np.float32), rows=3, threads=2)
    shares, rates = np.array([1, 0.6, 0.4]), np.array([1, 1, 0.5], np.float32)
    assert matrix.overlap(shares, rates) == pytest.approx((1 + 2 * (0.36 + 0.08)) / 2)


def test_threads_get_their_own_copies_and_the_changes_are_averaged():
    matrix = SharedMatrix(np.ones((5 + 2 * 3, 4), np.float32), rows=5, threads=2)
    matrix.rows[:] = np.arange(5)[:, None]
    with matrix.lend_copies() as one, matrix.lend_copies() as other:
        for copies, change in (one, 10), (other, 30):
            own = matrix.whole[copies.first : copies.first + copies.rows]
            assert own[:, 0].tolist() == [0, 1, 2]
            own += change
    assert matrix.rows[:, 0] == pytest.approx([20, 21, 22, 3, 4])
