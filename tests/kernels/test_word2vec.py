"""The word2vec kernels against a naive float64 version of the same steps."""

import numpy as np
import pytest

from w2v_kernels import word2vec
from w2v_kernels.inputs import Inputs
from w2v_kernels.matrices import zero_matrix
from w2v_kernels.sampling import Windows

WORDS, NGRAMS, POSITIONS = 7, 5, 60  # so few that words repeat in windows and among negatives
RATE = 0.05
ROW_RATES = np.linspace(0.5, 1.5, WORDS + NGRAMS, dtype=np.float32)


def oracle(model, inputs, outputs, ngrams, windows, targets, tile, reach):
    """A word is read as it enters the window, and its changes are added as it leaves."""
    words, starts, stops = windows
    vectors, changes = {}, np.zeros((len(words), inputs.shape[1]))
    loss = examples = 0
    for i in range(-reach, len(words) + reach):
        if i + reach < len(words):
            word = words[i + reach]
            vectors[i + reach] = inputs[[word, *ngrams[word]]].mean(axis=0)
        context = [j for j in range(starts[i], stops[i]) if j != i] if 0 <= i < len(words) else []
        if context:
            groups = [[j] for j in context] if model == "skipgram" else [context]
            examples += len(groups)
            for first in range(0, targets.shape[1], tile):
                before = outputs.copy()
                for group in groups:
                    x = np.mean([vectors[j] for j in group], axis=0)
                    for k, target in list(enumerate(targets[i]))[first : first + tile]:
                        y = 1 if k == 0 else -1
                        loss += np.log1p(np.exp(-y * x @ before[target]))
                        g = y / (1 + np.exp(y * x @ before[target]))
                        changes[group] += RATE * g * before[target]
                        outputs[target] += RATE * g * x
        if i >= reach:
            word = words[i - reach]
            for row in word, *ngrams[word]:
                inputs[row] += ROW_RATES[row] * changes[i - reach]
    return loss, examples


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize(
    ("dim", "before", "after", "negatives", "most_ngrams"),
    [
        pytest.param(100, 5, 5, 5, 0, id="standard"),
        pytest.param(33, 7, 7, 11, 3, id="subwords"),
        pytest.param(1, 1, 1, 5, 0, id="smallest"),
        pytest.param(17, 3, 0, 15, 2, id="left"),
        pytest.param(8, 0, 4, 1, 0, id="right-one-negative"),
    ],
)
def test_kernel_agrees_with_the_oracle(model, dim, before, after, negatives, most_ngrams):
    random = np.random.default_rng(dim)
    inputs, outputs = zero_matrix(WORDS + NGRAMS, dim), zero_matrix(WORDS, dim)
    for matrix in inputs, outputs:
        matrix[:, :dim] = random.normal(size=(len(matrix), dim)) / dim**0.25
    sizes = random.integers(most_ngrams + 1, size=WORDS)
    ngrams = [WORDS + random.choice(NGRAMS, size, replace=False) for size in sizes]
    at = np.arange(POSITIONS)
    columns = (
        random.integers(WORDS, size=POSITIONS),
        np.maximum(at - random.integers(before + 1, size=POSITIONS), 0),
        np.minimum(at + random.integers(after + 1, size=POSITIONS) + 1, POSITIONS),
    )
    windows = Windows(*(column.astype(np.int32) for column in columns))
    targets = word2vec.new_targets(POSITIONS, negatives)
    drawn = targets.rows[:, : 1 + negatives]
    drawn[:] = random.integers(WORDS, size=drawn.shape)
    drawn[:, 0] = windows.words
    reach = max(before, after)

    expected = inputs.astype(float), outputs.astype(float)
    want = oracle(model, *expected, ngrams, windows, drawn, len(targets.tile), reach)
    first, members = np.cumsum([0, *sizes]), np.concatenate(ngrams)
    table = Inputs(inputs, first.astype(np.int32), members.astype(np.int32), ROW_RATES)
    scratch = word2vec.new_scratch(dim, reach)
    got = getattr(word2vec, model)(table, outputs, windows, targets, reach, RATE, scratch)

    assert got == pytest.approx(want, rel=1e-4)
    np.testing.assert_allclose(inputs, expected[0], atol=1e-4)
    np.testing.assert_allclose(outputs, expected[1], atol=1e-4)
    assert not inputs[:, dim:].any()
