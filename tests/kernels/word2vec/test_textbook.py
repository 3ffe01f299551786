import numpy as np
import pytest
from scipy.special import expit, softmax

from w2v_kernels.word2vec.textbook import Matrices, learn_windows, new_scratch
from w2vcli.gradcheck.check import random_matrix
from w2vcli.gradcheck.word2vec import DIM, WORDS, random_windows


def oracle(inputs, outputs, windows, noise, cbow, rate):
    loss = examples = 0
    for i, (start, stop) in enumerate(zip(windows.starts, windows.stops, strict=True)):
        context = [j for j in range(start, stop) if j != i]
        sources, answers = (context, [i]) if cbow else ([i], context)
        hidden, move = inputs[windows.words[sources]].mean(axis=0), 0
        if noise.size:
            for j in answers:
                for word, sign in [(windows.words[j], 1), *((n, -1) for n in noise[j])]:
                    chance = expit(sign * hidden @ outputs[word])
                    loss -= np.log(chance)
                    move += rate * sign * (1 - chance) * outputs[word]
                    outputs[word] += rate * sign * (1 - chance) * hidden
        else:
            chances, true = softmax(outputs @ hidden), windows.words[answers]
            loss -= np.log(chances[true]).sum()
            pulls = rate * (np.bincount(true, minlength=WORDS) - len(true) * chances)
            move = pulls @ outputs
            outputs += np.outer(pulls, hidden)
        np.add.at(inputs, windows.words[sources], move)
        examples += len(answers)
    return loss, examples


@pytest.mark.parametrize("negatives", [0, 3])
@pytest.mark.parametrize("cbow", [False, True])
@pytest.mark.parametrize("scale", [1, 12])  # at 12, exp of a score overflows float32
def test_sgd_matches_the_oracle(cbow, negatives, scale):
    random = np.random.default_rng(negatives)
    windows = random_windows(random)
    noise = random.integers(WORDS, size=(len(windows.words), negatives), dtype=np.int32)
    model = Matrices(*(scale * random_matrix(random, WORDS, DIM) for _ in range(2)))
    expected, rate = [matrix.astype(float) for matrix in model], np.float32(0.2 / scale**2)
    targets, scratch = np.column_stack([windows.words, noise]), new_scratch(WORDS, DIM, len(noise))
    outcome = learn_windows(model, model, windows, targets, cbow, rate, scratch)
    assert outcome == pytest.approx(oracle(*expected, windows, noise, cbow, rate), rel=1e-4)
    np.testing.assert_allclose(model, expected, atol=1e-4)
