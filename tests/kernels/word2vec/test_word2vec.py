"""The word2vec kernels against a naive float64 version of the same steps."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import log_softmax

from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.word2vec.adjacent import Adjacent, rows_for
from w2v_kernels.word2vec.cbow import cbow
from w2v_kernels.word2vec.negative_sampling import NegativeSampling
from w2v_kernels.word2vec.rows import Copies, Inputs, Outputs
from w2v_kernels.word2vec.sampling import Reach, Windows, alias_table, draw_windows
from w2v_kernels.word2vec.skipgram import skipgram
from w2v_kernels.word2vec.softmax import Softmax

WORDS, NGRAMS = 7, 5  # so few that words repeat in windows and among negatives
ROW_RATES = np.linspace(0.5, 1.5, WORDS + NGRAMS, dtype=np.float32)


def skipgram_step(vectors, outputs, rows, signs, rate, position, sparse):
    """Returns the loss and the inputs' updates."""
    z = signs * (vectors @ outputs[rows].T)
    g = rate * signs / (1 + np.exp(z))
    updates, scales = g @ outputs[rows], np.ones(len(rows))
    if sparse and len(rows) > 1:  # only the first target and a drawn one update
        shares = abs(g[:, 1:]).sum(axis=0) / abs(g[:, 1:]).sum()
        drawn = np.searchsorted(shares.cumsum(), position * 40503 % 65536 / 65536)
        scales[1:] = (np.arange(len(shares)) == drawn) / shares
    np.add.at(outputs, rows, (g * scales).T @ vectors)
    return np.logaddexp(0, -z).sum(), updates


def cbow_step(vectors, outputs, rows, signs, rate, position):
    x, update = vectors.mean(axis=0), 0
    z = signs * (outputs[rows] @ x)
    for row, g in zip(rows, rate * signs / (1 + np.exp(z)), strict=True):
        update += g * outputs[row]
        outputs[row] += g * x
    return np.logaddexp(0, -z).sum(), update


STEPS = {
    "skipgram": partial(skipgram_step, sparse=False),
    "sparse": partial(skipgram_step, sparse=True),
    "cbow": cbow_step,
}


def oracle(model, inputs, outputs, ngrams, windows, targets, tile, reach, rate):
    """A word is read as it enters the window, and its changes are added as it leaves."""
    words, starts, stops = windows
    step = STEPS[model]
    signs = np.array([1] + [-1] * (targets.shape[1] - 1))
    vectors, changes = np.zeros((2, len(words), inputs.shape[1]))
    loss = examples = 0
    for i in range(-reach, len(words) + reach):
        if i + reach < len(words):
            word = words[i + reach]
            vectors[i + reach] = inputs[[word, *ngrams[word]]].mean(axis=0)
        context = [j for j in range(starts[i], stops[i]) if j != i] if 0 <= i < len(words) else []
        if context:
            examples += 1 if model == "cbow" else len(context)
            for first in range(0, len(signs), tile):
                part = slice(first, first + tile)
                more, updates = step(
                    vectors[context], outputs, targets[i, part], signs[part], rate, i
                )
                loss += more
                changes[context] += updates
        if i >= reach:
            word = words[i - reach]
            for row in word, *ngrams[word]:
                inputs[row] += ROW_RATES[row] * changes[i - reach]
    return loss, examples


class Problem:
    def __init__(self, dim, reach, negatives, most_ngrams=0, positions=60):
        random = np.random.default_rng(dim)
        self.dim, self.reach = dim, max(reach[:2])
        self.inputs, self.outputs = zero_matrix(WORDS + NGRAMS, dim), zero_matrix(WORDS, dim)
        for matrix in self.inputs, self.outputs:
            matrix[:, :dim] = random.normal(size=(len(matrix), dim)) / dim**0.25
        sizes = random.integers(most_ngrams + 1, size=WORDS)
        self.ngrams = [WORDS + random.choice(NGRAMS, size, replace=False) for size in sizes]

        ids = random.integers(WORDS, size=positions).astype(np.int32)
        ids[[20, 23]] = -1
        buffer, keep = Windows(*np.zeros((3, positions), np.int32)), np.ones(WORDS, np.float32)
        count = draw_windows(ids, np.array([[0, positions]]), keep, reach, 1, buffer)
        self.windows = Windows(*(column[:count] for column in buffer))
        self.loss = NegativeSampling(alias_table(np.ones(WORDS)), negatives)
        self.targets = self.loss.step(Outputs(self.outputs), self.windows.words, 1, seed=1).targets
        self.drawn = self.targets.rows[:, : 1 + negatives]

    def run(self, model, rate, copied=0):
        first, members = np.cumsum([0, *map(len, self.ngrams)]), np.concatenate(self.ngrams)
        tables = first.astype(np.int32), members.astype(np.int32), ROW_RATES
        inputs = Inputs(self.inputs, *tables, Copies(copied, WORDS + NGRAMS))
        loss = replace(self.loss, sparse=True) if model == "sparse" else self.loss
        step = loss.step(
            Outputs(self.outputs, Copies(copied, WORDS)), self.windows.words, self.reach, 1
        )
        return (cbow if model == "cbow" else skipgram)(inputs, step, self.windows, self.reach, rate)

    def expected(self, model, rate):
        matrices = self.inputs.astype(float), self.outputs.astype(float)
        plan = self.ngrams, self.windows, self.drawn, len(self.targets.like), self.reach
        return oracle(model, *matrices, *plan, rate), *matrices


@pytest.mark.parametrize("model", STEPS)
@pytest.mark.parametrize(
    "shape",
    [
        pytest.param((100, Reach(5, 5), 5), id="standard"),
        pytest.param((33, Reach(7, 7, even_width=True), 11, 3), id="subwords"),
        pytest.param((1, Reach(1, 1), 5), id="smallest"),
        pytest.param((17, Reach(3, 0), 15, 2), id="left"),
        pytest.param((8, Reach(0, 4), 1), id="right-one-negative"),
        pytest.param((8, Reach(6, 6), 4), id="odd-tile"),
        pytest.param((9, Reach(15, 15), 56), id="last-tile-nearly-empty"),
    ],
)
def test_kernel_agrees_with_the_oracle(model, shape):
    problem, rate = Problem(*shape), 0.025
    want, inputs, outputs = problem.expected(model, rate)
    assert problem.run(model, rate) == pytest.approx(want, rel=1e-4)
    np.testing.assert_allclose(problem.inputs, inputs, atol=1e-4)
    np.testing.assert_allclose(problem.outputs, outputs, atol=1e-4)
    assert not problem.inputs[:, problem.dim :].any()


@pytest.mark.parametrize("reach", [Reach(4, 4), Reach(3, 0)])
def test_cbow_with_adjacent_words_and_output_rates_agrees_with_its_oracle(reach):
    problem, random, rate = Problem(33, reach, 15), np.random.default_rng(0), 0.025
    words, starts, stops = problem.windows
    table, output_rates = zero_matrix(rows_for(2), 33), ROW_RATES[-WORDS:, None].copy()
    table[:, :33] = random.normal(size=(len(table), 33)) / 5
    rows = random.integers(len(table), size=(len(words), 4)).astype(np.int32)

    inputs, outputs, adjacent = (m.astype(float) for m in (problem.inputs, problem.outputs, table))
    vectors, updates = np.zeros((2, len(words), inputs.shape[1]))
    loss, signs = 0, np.array([1] + [-1] * 15)
    for i in range(-problem.reach, len(words) + problem.reach):
        if i + problem.reach < len(words):
            vectors[i + problem.reach] = inputs[words[i + problem.reach]]
        if 0 <= i < len(words) and (context := [j for j in range(starts[i], stops[i]) if j != i]):
            x, update = vectors[context].mean(axis=0) + adjacent[rows[i]].sum(axis=0), 0
            for targets, y in zip(np.split(problem.drawn[i], 2), np.split(signs, 2), strict=True):
                z = y * (outputs[targets] @ x)
                loss += np.logaddexp(0, -z).sum()
                for row, g in zip(targets, rate * y / (1 + np.exp(z)), strict=True):
                    update += g * outputs[row]
                    outputs[row] += output_rates[row] * g * x
            updates[context] += update
            np.add.at(adjacent, rows[i], 0.4 * update)
        if (j := i - problem.reach) >= 0:
            inputs[words[j]] += ROW_RATES[words[j]] * updates[j]

    no_ngrams = np.zeros(WORDS + 1, np.int32), np.zeros(0, np.int32)
    step = problem.loss.step(Outputs(problem.outputs, rates=output_rates), words, problem.reach, 1)
    job = step, problem.windows, problem.reach, rate, Adjacent(table, rows, 0.4)
    assert cbow(Inputs(problem.inputs, *no_ngrams, ROW_RATES), *job)[0] == pytest.approx(loss, 1e-4)
    for got, want in (problem.inputs, inputs), (problem.outputs, outputs), (table, adjacent):
        np.testing.assert_allclose(got, want, atol=1e-4)


def test_cbows_running_sums_stay_exact_over_a_long_job():
    problem = Problem(3, Reach(1, 1), 5, positions=300_000)
    problem.inputs[:, :3] += 20
    words, starts, stops = problem.windows
    sums = np.cumsum([problem.inputs[0] * 0, *problem.inputs[words]], axis=0, dtype=float)
    means = (sums[stops] - sums[starts] - problem.inputs[words]) / (stops - starts - 1)[:, None]
    z = np.einsum("id,itd->it", means, problem.outputs[problem.drawn]) * [1, -1, -1, -1, -1, -1]
    loss, _ = problem.run("cbow", rate=0.0)
    assert loss == pytest.approx(np.logaddexp(0, -z).sum(), rel=1e-5)


def test_skipgrams_drawn_targets_follow_the_gradient_on_average():
    problem, rate = Problem(8, Reach(2, 2), 5, positions=20_000), 1e-6
    inputs, outputs = problem.inputs.astype(float), problem.outputs.astype(float)
    exact, signs = np.zeros_like(outputs), np.array([1, -1, -1, -1, -1, -1])
    words, starts, stops = problem.windows
    for i, rows in enumerate(problem.drawn):
        x = inputs[[words[j] for j in range(starts[i], stops[i]) if j != i]]
        np.add.at(exact, rows, rate * (signs / (1 + np.exp(signs * (x @ outputs[rows].T)))).T @ x)
    problem.run("sparse", rate)
    assert np.linalg.norm(problem.outputs - outputs - exact) < 0.05 * np.linalg.norm(exact)


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_copies_learn_in_place_of_their_rows(model):
    plain, copied = (Problem(33, Reach(3, 3), 5, 2) for _ in range(2))
    before = plain.inputs[:3].copy(), plain.outputs[:3].copy()
    copied.inputs = np.vstack([copied.inputs, before[0]])
    copied.outputs = np.vstack([copied.outputs, before[1]])
    assert copied.run(model, 0.05, copied=3) == plain.run(model, 0.05)
    pairs = (copied.inputs, plain.inputs), (copied.outputs, plain.outputs)
    for (got, want), untouched in zip(pairs, before, strict=True):
        assert (got[:3] == untouched).all()
        assert (np.vstack([got[-3:], got[3:-3]]) == want).all()


def softmax_oracle(model, inputs, outputs, windows, reach, rate):
    words, starts, stops = windows
    vectors, updates = np.zeros((2, len(words), inputs.shape[1]))
    loss = examples = 0
    for i in range(-reach, len(words) + reach):
        if i + reach < len(words):
            vectors[i + reach] = inputs[words[i + reach]]
        if 0 <= i < len(words):
            context = [j for j in range(starts[i], stops[i]) if j != i]
            sources, true = (context, words[[i]]) if model == "cbow" else ([i], words[context])
            x = vectors[sources].mean(axis=0)
            logs = log_softmax(outputs @ x)
            g = rate * (np.bincount(true, minlength=WORDS) - len(true) * np.exp(logs))
            updates[sources] += g @ outputs
            outputs += np.outer(g, x)
            loss, examples = loss - logs[true].sum(), examples + len(true)
        if i >= reach:
            inputs[words[i - reach]] += ROW_RATES[words[i - reach]] * updates[i - reach]
    return loss, examples


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize("scale", [1, 12])  # at 12, exp of a score overflows float32
def test_the_softmax_agrees_with_its_oracle(model, scale):
    problem, rate = Problem(19, Reach(3, 3), 1), 0.05 / scale**2
    problem.loss = Softmax(WORDS)
    problem.inputs *= scale
    problem.outputs *= scale
    inputs, outputs = problem.inputs.astype(float), problem.outputs.astype(float)
    want = softmax_oracle(model, inputs, outputs, problem.windows, problem.reach, rate)
    assert problem.run(model, rate) == pytest.approx(want, rel=1e-4)
    np.testing.assert_allclose(problem.inputs, inputs, atol=1e-4)
    np.testing.assert_allclose(problem.outputs, outputs, atol=1e-4)
