"""GloVe's loss, and the softmax and batch forms of skip-gram and CBOW."""

import numpy as np

from w2v_kernels import glove as glove_kernel
from w2v_kernels.cooccurrence import CELL
from w2v_kernels.textbook import Matrices, learn_windows, new_scratch
from w2vcli.gradcheck.check import Parameters, Point, Problem, gradient_of_step, random_matrix
from w2vcli.gradcheck.word2vec import DIM, NEGATIVES, WORDS, random_windows
from w2vcli.train.glove import logs_and_weights

_CELLS, _X_MAX = 30, 3.0


def glove(random: np.random.Generator) -> Problem:
    """loss = Σ min(1, (X / x_max)^0.75) (w·c + b_w + b_c - log X)² / 2"""
    cells = np.zeros(_CELLS, CELL)
    i, j = cells["word"], cells["context"] = random.integers(WORDS, size=(2, _CELLS))
    cells["count"] = random.uniform(0.1, 2 * _X_MAX, _CELLS)
    start = {side: random_matrix(random, WORDS, DIM) for side in ("words", "contexts")}
    start["biases"] = random.normal(0, 0.5, (2, WORDS)).astype(np.float32)

    def loss(point: Point) -> float:
        counts, biases = cells["count"].astype(float), point["biases"]
        fitted = (point["words"][i] * point["contexts"][j]).sum(1) + biases[0, i] + biases[1, j]
        return np.minimum(1, (counts / _X_MAX) ** 0.75) @ (fitted - np.log(counts)) ** 2 / 2

    def step(moved: Parameters, rate: float) -> None:
        # AdaGrad's sums are set so large that its steps are plain ones, at this rate.
        scalars = np.full((2, WORDS, 3), rate**-2, np.float32)
        scalars[:, :, glove_kernel.BIAS] = moved["biases"]
        words, contexts = map(glove_kernel.Side, (moved["words"], moved["contexts"]), scalars)
        logs, weights = logs_and_weights(cells, _X_MAX)
        glove_kernel.learn_cells(words, contexts, cells, logs, weights, np.float32(1), DIM)
        moved["biases"][:] = scalars[:, :, glove_kernel.BIAS]

    return Problem(start, loss, gradient_of_step(start, step))


def textbook(random: np.random.Generator, cbow: bool, softmax: bool, batch: bool) -> Problem:
    """loss = Σ log Σ_w exp(h·u_w) - h·u_true, or that of negative sampling."""
    windows = random_windows(random)
    noise = random.integers(
        WORDS, size=(len(windows.words), 0 if softmax else NEGATIVES), dtype="i4"
    )
    start = {name: random_matrix(random, WORDS, DIM) for name in Matrices._fields}
    examples = []  # the positions that predict, and the one that they predict
    for i, (first, stop) in enumerate(zip(windows.starts, windows.stops, strict=True)):
        context = [j for j in range(first, stop) if j != i]
        examples += [(context, i)] if cbow else [([i], j) for j in context]
    uses = np.array([np.bincount(windows.words[at], minlength=WORDS) for at, _ in examples])
    answers = [j for _, j in examples]
    mean = uses / uses.sum(axis=1, keepdims=True) @ start["inputs"]

    def loss(point: Point) -> float:
        hidden = mean + uses @ (point["inputs"] - start["inputs"])  # undivided: see word2vec.py
        scores = hidden @ point["outputs"].T
        true = scores[range(len(answers)), windows.words[answers]]
        if softmax:
            return np.log(np.exp(scores).sum(axis=1)).sum() - true.sum()
        false = np.take_along_axis(scores, noise[answers], axis=1)
        return np.logaddexp(0, -true).sum() + np.logaddexp(0, false).sum()

    def step(moved: Parameters, rate: float) -> None:
        model, moves = Matrices(**(start if batch else moved)), Matrices(**moved)
        targets = np.column_stack([windows.words, noise])
        scratch = new_scratch(WORDS, DIM, reach=len(targets))
        learn_windows(model, moves, windows, targets, cbow, np.float32(rate), scratch)

    return Problem(start, loss, gradient_of_step(start, step))
