import numpy as np
import pytest

from w2v_kernels.word2vec.rows import cbow_limits, skipgram_limits

WORDS = np.concatenate([np.arange(300), [7] * 200, np.arange(300) % 9]).astype(np.int32)


@pytest.mark.parametrize("step", [0.0, 0.9, 50.0])
@pytest.mark.parametrize("overlap", [0.0, 0.05])
def test_the_limits_follow_their_formulas(step, overlap):
    m = np.array([(WORDS[max(i - 16, 0) : i + 17] == word).sum() for i, word in enumerate(WORDS)])
    loads = np.maximum(1, step * np.maximum(m, 32 * overlap) / 6)
    assert skipgram_limits(WORDS, 32, step, overlap) == pytest.approx(1 / loads)
    shared = step * (1 + 32 * overlap) / 20
    loads = np.maximum(max(1, shared), step * m * np.maximum(m / 32, 1 / 16) / 6)
    assert cbow_limits(WORDS, 32, step, overlap) == pytest.approx(1 / loads)
