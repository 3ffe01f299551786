import pytest

from w2vcli.train.word2vec.settings import SkipGramConfig


def test_the_usual_skipgram_thins_its_moves():
    assert SkipGramConfig().thin_moves


@pytest.mark.parametrize("change", [{"lr": 0.05}, {"window": 10}, {"combine": "sum"}])
def test_large_steps_and_outputs_in_the_vectors_keep_every_move(change):
    assert not SkipGramConfig(**change).thin_moves
