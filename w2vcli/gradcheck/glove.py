"""GloVe's loss."""

import numpy as np

from w2v_kernels.counts.cooccurrence import CELL
from w2v_kernels.counts.glove import BIAS, Side, learn_cells
from w2vcli.gradcheck.check import Parameters, Point, Problem, gradient_of_step, random_matrix
from w2vcli.gradcheck.word2vec import DIM, WORDS
from w2vcli.train.counts.glove import logs_and_weights

_CELLS, _X_MAX = 30, 3.0


def least_squares(random: np.random.Generator) -> Problem:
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

    def step(updated: Parameters, rate: float) -> None:
        # AdaGrad's sums are set so large that its steps are plain ones, at this rate.
        scalars = np.full((2, WORDS, 3), rate**-2, np.float32)
        scalars[:, :, BIAS] = updated["biases"]
        words, contexts = map(Side, (updated["words"], updated["contexts"]), scalars)
        logs, weights = logs_and_weights(cells, _X_MAX)
        learn_cells(words, contexts, cells, logs, weights, np.float32(1), DIM)
        updated["biases"][:] = scalars[:, :, BIAS]

    return Problem(start, loss, gradient_of_step(start, step))
