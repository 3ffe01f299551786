import pytest

from w2vcli.train.word2vec.settings import SkipGramSettings


def test_the_usual_skipgram_updates_sparsely():
    assert SkipGramSettings().sparse_updates


@pytest.mark.parametrize("change", [{"lr": 0.05}, {"window": 10}, {"combine": "sum"}])
def test_large_steps_and_outputs_in_the_vectors_keep_every_update(change):
    assert not SkipGramSettings(**change).sparse_updates
