"""The word2vec kernels against a naive float64 version of the same steps."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, log_softmax

from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.simd.operations import PACKED
from w2v_kernels.word2vec.cbow import cbow, centres
from w2v_kernels.word2vec.hierarchical import HierarchicalSoftmax, hierarchical_softmax
from w2v_kernels.word2vec.negative_sampling import PANEL, NegativeSampling
from w2v_kernels.word2vec.rows import HotRows, Inputs, Outputs
from w2v_kernels.word2vec.sampling import (
    Adjacent,
    Reach,
    Windows,
    alias_table,
    draw_windows,
    rows_for,
)
from w2v_kernels.word2vec.skipgram import contexts, skipgram
from w2v_kernels.word2vec.softmax import Softmax

WORDS, NGRAMS = 7, 5  # so few that words repeat in windows and among negatives
ROW_RATES = np.linspace(0.5, 1.5, WORDS + NGRAMS, dtype=np.float32)
ADJACENT_RATE = 0.4
MODELS = ["skipgram", "cbow"]


def sampling(negatives, group_size=16, groups=2):
    return NegativeSampling(alias_table(np.ones(WORDS)), negatives, group_size, groups)


def tree():
    return hierarchical_softmax(3 ** np.arange(WORDS), np.ones(WORDS))


class Oracle:
    """Learns a block of inputs x, each with its `true` words, and returns their updates."""

    def __init__(self, problem, step, rate):
        self.loss_type, self.step, self.rate = problem.loss, step, rate
        self.outputs, self.loss = problem.outputs.astype(float), 0.0
        self.rates = np.ones((WORDS, 1)) if problem.output_rates is None else problem.output_rates

    def learn(self, x, true, start):
        if isinstance(self.loss_type, Softmax):
            return self.softmax(x[0], true[0])[None]
        if isinstance(self.loss_type, HierarchicalSoftmax):
            nodes, signs, first = self.loss_type.paths
            paths = [[k for w in words for k in range(first[w], first[w + 1])] for words in true]
            return self.targets(x, [[(nodes[k], signs[k]) for k in ks] for ks in paths], self.step)
        updates = self.targets(x, [[(word, 1) for word in words] for words in true], self.step.true)
        return updates + self.noise(x, np.array([len(words) for words in true]), start)

    def targets(self, x, lists, shape):
        width, at_once, updates = len(shape.like), len(shape.tiles), np.zeros_like(x)
        tiles = [
            (i, own[k:][:width]) for i, own in enumerate(lists) for k in range(0, len(own), width)
        ]
        for first in range(0, len(tiles), at_once):
            pairs = [(i, row, y) for i, tile in tiles[first:][:at_once] for row, y in tile]
            margins = [y * (x[i] @ self.outputs[row]) for i, row, y in pairs]
            for (i, row, y), z in zip(pairs, margins, strict=True):
                self.loss += np.logaddexp(0, -z)
                g = self.rate * y * expit(-z)
                updates[i] += g * self.outputs[row]
                self.outputs[row] += self.rates[row] * g * x[i]
        return updates

    def noise(self, x, counts, start):
        groups, updates = self.loss_type.groups, np.zeros_like(x)
        for group in range(groups):
            drawn = self.step.noise[start // self.loss_type.group_size + group]
            own = slice(group, None, groups)
            weights = counts[own] * self.loss_type.negatives / len(drawn)
            for rows in np.split(drawn, range(PANEL, len(drawn), PANEL)):
                scores = self.outputs[rows] @ x[own].T
                self.loss += (weights * np.logaddexp(0, scores)).sum()
                g = -self.rate * weights * expit(scores)
                updates[own] += g.T @ self.outputs[rows]
                np.add.at(self.outputs, rows, self.rates[rows] * (g @ x[own]))
        return updates

    def softmax(self, x, true):
        logs = log_softmax(self.outputs @ x)
        g = self.rate * (np.bincount(true, minlength=WORDS) - len(true) * np.exp(logs))
        update, self.loss = g @ self.outputs, self.loss - logs[true].sum()
        self.outputs += np.outer(g, x)
        return update


class Problem:
    def __init__(self, dim, reach, loss, most_ngrams=0, positions=90, recipe=False):
        random = np.random.default_rng(dim)
        self.dim, self.reach, self.loss = dim, max(reach[:2]), loss
        self.inputs, self.outputs = zero_matrix(WORDS + NGRAMS, dim), zero_matrix(WORDS, dim)
        self.table = zero_matrix(rows_for(2), dim)
        for matrix in self.inputs, self.outputs, *[self.table] * recipe:
            matrix[:, :dim] = random.normal(size=(len(matrix), dim)) / dim**0.25
        sizes = random.integers(most_ngrams + 1, size=WORDS)
        self.ngrams = [WORDS + random.choice(NGRAMS, size, replace=False) for size in sizes]

        ids = random.integers(WORDS, size=positions).astype(np.int32)
        ids[[20, 23]] = -1
        buffer, keep = Windows(*np.zeros((3, positions), np.int32)), np.ones(WORDS, np.float32)
        count = draw_windows(ids, np.array([[0, positions]]), keep, reach, 1, buffer)
        self.windows = Windows(*(column[:count] for column in buffer))
        self.limits = random.uniform(0.5, 1, count).astype(np.float32)
        self.beside = random.integers(len(self.table), size=(count, 4), dtype=np.int32)
        self.adjacent = Adjacent(self.table, self.beside, ADJACENT_RATE) if recipe else None
        has_rates = isinstance(loss, NegativeSampling) and dim < 100  # as in a small vocabulary
        self.output_rates = ROW_RATES[-WORDS:, None].copy() if has_rates else None

    def step(self, model, copied=0):
        outputs = Outputs(self.outputs, HotRows(copied, WORDS), rates=self.output_rates)
        return self.loss.step(outputs, (centres if model == "cbow" else contexts)(self.windows), 1)

    def run(self, model, rate, copied=0):
        first, members = np.cumsum([0, *map(len, self.ngrams)]), np.concatenate(self.ngrams)
        tables = first.astype(np.int32), members.astype(np.int32) if first[-1] else None, ROW_RATES
        inputs = Inputs(self.inputs, *tables, HotRows(copied, WORDS + NGRAMS))
        step = self.step(model, copied)
        if model == "cbow":
            return cbow(inputs, step, self.windows, self.reach, rate, self.limits, self.adjacent)
        return skipgram(inputs, step, self.windows.words, rate, self.limits)

    def expected(self, model, rate):
        """A word is read before its first window's block, and updated after its last one's."""
        (words, starts, stops), step = self.windows, self.step(model)
        oracle, lag = Oracle(self, step, rate), self.reach * (model == "cbow")
        inputs, table = self.inputs.astype(float), self.table.astype(float)
        vectors, changes, done = [], np.zeros((len(words), inputs.shape[1])), 0
        for start in range(0, len(words), step.block_size):
            block = range(start, min(start + step.block_size, len(words)))
            for word in words[len(vectors) : block.stop + lag]:
                vectors.append(inputs[[word, *self.ngrams[word]]].mean(axis=0))
            around = [[j for j in range(starts[i], stops[i]) if j != i] for i in block]
            selves = [[i] if context else [] for i, context in zip(block, around, strict=True)]
            sources, true = (around, selves) if model == "cbow" else (selves, around)
            x = table[self.beside[block]].sum(axis=1)
            for k, js in enumerate(sources):
                x[k] += sum(vectors[j] for j in js) / max(len(js), 1)
            updates = oracle.learn(x, [words[js] for js in true], start)
            for i, js, update in zip(block, sources, updates, strict=True):
                changes[js] += update
                np.add.at(table, self.beside[i], ADJACENT_RATE * bool(self.adjacent) * update)
            while done < (block.stop - lag if block.stop < len(words) else len(words)):
                for row in words[done], *self.ngrams[words[done]]:
                    inputs[row] += ROW_RATES[row] * self.limits[done] * changes[done]
                done += 1
        return oracle.loss, inputs, oracle.outputs, table

    def check(self, model, rate):
        rounded = PACKED == 2 and isinstance(self.loss, NegativeSampling)  # to bfloat16
        loss, *matrices = self.expected(model, rate)
        assert self.run(model, rate) == pytest.approx(loss, rel=2e-3 if rounded else 1e-4)
        for found, expected in zip((self.inputs, self.outputs, self.table), matrices, strict=True):
            np.testing.assert_allclose(found, expected, atol=4e-3 if rounded else 1e-4)
        assert not self.inputs[:, self.dim :].any()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "shape",
    [
        pytest.param((100, Reach(5, 5), sampling(5)), id="standard"),
        pytest.param((17, Reach(7, 7, even_width=True), sampling(11), 3), id="subwords"),
        pytest.param((1, Reach(1, 1), sampling(5)), id="smallest"),
        pytest.param((17, Reach(3, 0), sampling(15, groups=8), 2), id="left"),
        pytest.param((8, Reach(0, 4), sampling(1)), id="right-one-negative"),
        pytest.param((9, Reach(6, 6), sampling(4, 32, 1)), id="large-groups"),
        pytest.param((17, Reach(15, 15), sampling(31)), id="last-panel-nearly-empty"),
        pytest.param((19, Reach(4, 4), tree(), 2), id="hierarchical"),
        pytest.param((19, Reach(3, 0), tree()), id="hierarchical-left"),
    ],
)
def test_kernel_agrees_with_the_oracle(model, shape):
    problem = Problem(*shape)
    problem.check(model, rate=0.2 / problem.loss.scores(1 + problem.reach))


@pytest.mark.parametrize("reach", [Reach(4, 4), Reach(3, 0)])
def test_cbow_with_adjacent_words_and_output_rates_agrees_with_its_oracle(reach):
    Problem(19, reach, sampling(15), recipe=True).check("cbow", rate=0.002)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("scale", [1, 12])  # at 12, exp of a score overflows float32
def test_the_softmax_agrees_with_its_oracle(model, scale):
    problem = Problem(19, Reach(3, 3), Softmax(WORDS))
    problem.inputs *= scale
    problem.outputs *= scale
    problem.check(model, rate=0.05 / scale**2)


def test_cbows_running_sums_stay_exact_over_a_long_job():
    problem = Problem(19, Reach(1, 1), Softmax(WORDS), positions=300_000)
    problem.inputs[:, :19] += 20
    words, starts, stops = problem.windows
    sums = np.cumsum([problem.inputs[0] * 0, *problem.inputs[words]], axis=0, dtype=float)
    means = (sums[stops] - sums[starts] - problem.inputs[words]) / (stops - starts - 1)[:, None]
    logs = log_softmax(means @ problem.outputs.T, axis=1)[range(len(words)), words]
    assert problem.run("cbow", rate=0.0) == pytest.approx(-logs.sum(), rel=1e-5)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("loss", [sampling(5), tree()], ids=["negative", "hierarchical"])
def test_copies_learn_in_place_of_their_rows(model, loss):
    plain, copied = (Problem(19, Reach(3, 3), loss, 2) for _ in range(2))
    before = plain.inputs[:3].copy(), plain.outputs[:3].copy()
    copied.inputs = np.vstack([copied.inputs, before[0]])
    copied.outputs = np.vstack([copied.outputs, before[1]])
    if plain.output_rates is not None:
        copied.output_rates = np.vstack([plain.output_rates, plain.output_rates[:3]])
    assert copied.run(model, 0.01, copied=3) == plain.run(model, 0.01)
    pairs = (copied.inputs, plain.inputs), (copied.outputs, plain.outputs)
    for (got, want), untouched in zip(pairs, before, strict=True):
        assert (got[:3] == untouched).all()
        assert (np.vstack([got[-3:], got[3:-3]]) == want).all()


def negatives_drawn(true_words, oversampling=1.0):
    problem = Problem(19, Reach(1, 1), replace(sampling(5), oversampling=oversampling))
    first = np.arange(41, dtype=np.int32) * true_words
    true = centres(problem.windows)._replace(words=np.zeros(first[-1], np.int32), first=first)
    step = problem.loss.step(Outputs(problem.outputs), true, 0)
    assert step.weight * step.noise.shape[1] == pytest.approx(5)
    return step.noise.shape[1]


@pytest.mark.parametrize("true_words", [1, 6, 7])
def test_a_group_draws_no_fewer_negatives_than_each_of_its_inputs_is_due(true_words):
    assert 5 * true_words <= negatives_drawn(true_words) < 5 * true_words + 6


@pytest.mark.parametrize(("true_words", "drawn"), [(2, 12), (4, 18), (12, 30)])
def test_a_group_draws_fewer_negatives_only_where_many_are_due(true_words, drawn):
    assert negatives_drawn(true_words, oversampling=0.5) == drawn
