import numpy as np

from w2vcli.train.word2vec.rates import sharded_rates


def test_shards_slow_only_the_busy_rows_and_more_text_slows_no_more_of_them():
    uses, rates = np.array([1e6, 6_000, 6_000, 1_500, 0]), np.float32([1, 1, 0.25, 1, 2])
    for times in 1, 50:
        slowed = sharded_rates(rates, times * uses, times * 20_000_000)
        np.testing.assert_allclose(slowed, [0.35, 0.5, 0.25, 1, 2], rtol=1e-6)
    assert (sharded_rates(1.0, uses / 1_000, 20_000) == 1).all()
