"""How the n-gram classifier cuts text, and its gradients."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from w2v_kernels.classify.sparse import zero_table
from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.arrays import unit_rows
from w2vcli.classify.ngrams import learners
from w2vcli.classify.ngrams.features import Features, separate
from w2vcli.classify.ngrams.learners import Pretrained, VectorLearner
from w2vcli.vectors.embedding import Bags, Coverage


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t say 'NO', ok?!", "don't say ' no ' , ok ? !"),
        ("#Sun_set@5pm😀❤️", "# sun _ set @ 5pm 😀 ❤"),
        ("ＡＢ\u00a0cafe\u0301 so\u00adft", "ab café soft"),
        ("很好吃abcです", "很 好 吃 abc で す"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
    ],
)
def test_the_rule_for_words(text, words):
    assert separate(text).split() == words.split()


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("classes", [5, 12])
def test_the_gradient_is_that_of_the_loss(monkeypatch, classes, multi_label):
    monkeypatch.setattr(learners, "MOST_COLUMNS", 8)
    rng = np.random.default_rng(0)
    labels = Bags.of([[0, 3], [], [4]] if multi_label else [[3], [0], [3]])
    layer = learners.Output.of(Bags.of([n] for n in range(classes)), classes, multi_label, rng)
    hidden, truth = rng.normal(size=(3, layer.width)), np.zeros((3, classes))
    truth[labels.owners, labels.rows] = 1

    def loss(values):
        scores = (values if layer.codes is None else values @ layer.codes.T) + layer.bias
        if multi_label:
            return np.logaddexp(0, scores * (1 - 2 * truth)).sum()
        scores -= 2 * truth
        return np.log(np.exp(scores).sum(axis=1)).sum() - (scores * truth).sum()

    steps = 1e-5 * np.eye(hidden.size).reshape(-1, *hidden.shape)
    expected = [(loss(hidden + step) - loss(hidden - step)) / 2e-5 for step in steps]
    found = layer.gradient(np.float32(hidden), labels, 2.0, rng)
    assert_allclose(found.ravel(), expected, atol=1e-5)


@pytest.mark.parametrize("parts", [1, 2])
def test_the_shards_give_the_plain_sums_and_step_against_the_gradient(parts):
    rng, labels = np.random.default_rng(0), Bags.of([[0], [1], [0], [1]])
    features = Features([["the cat sat", "the cats the mat", "mat", "sat the cat"]], 2, width=2)
    output = learners.Output.of(labels, 2, False, rng)
    learner = learners.FewRowsLearner(features, labels, output, seed=0)
    batch, size = features.window(np.arange(4)), len(features.buckets) + 1
    by_word = batch.words.matrix(len(features.words), 0) @ features.of_words.matrix(size, 0)
    design = (by_word + batch.ngrams.matrix(size, 0)).toarray()
    table, state = np.float32(rng.normal(size=(size, 2))), np.ones((size, 2), np.float32)
    before, shards = table.copy(), learner._shards(table, state, parts)
    sums, steps = zip(*(shard(batch, 0) for shard in shards), strict=True)
    sums = sum(sums)[:, :2]
    assert_allclose(sums, design @ before, atol=1e-5)
    assert_allclose(learner.hidden(table, batch), sums / np.sqrt([[3], [3], [1], [3]]), atol=1e-5)
    gradient = zero_matrix(4, 2)
    gradient[:, :2] = 1, -2
    for step in steps:
        step(gradient, 0.5)
    assert (np.sign(table - before) == -np.sign(design.T @ gradient[:, :2])).all()


def test_the_vectors_descent_reaches_the_least_loss_on_its_own_rows_alone():
    rng, labels = np.random.default_rng(0), Bags.of([n % 3] for n in range(80))
    features, table = Features([[f"w{n}" for n in range(80)]], 1, width=3), zero_table(81, 3)
    table[1:] = inputs = unit_rows(rng.normal(size=(80, 3)))
    vectors = Pretrained(np.arange(80), table, np.arange(1, 81, dtype=np.int32), Coverage())
    learner = VectorLearner(features, labels, learners.Output.of(labels, 3, False, rng), 0, vectors)
    *_, weights = islice(learner.epochs(np.arange(60), 1), 12)
    errors = (
        softmax(inputs[:60] @ weights + learner.output.bias, axis=1) - np.eye(3)[labels.rows[:60]]
    )
    assert_allclose(inputs[:60].T @ errors, 0, atol=0.05)
