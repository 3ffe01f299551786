"""The softmax and batch forms of skip-gram and CBOW."""

import numpy as np

from w2v_kernels.word2vec.textbook import Matrices, learn_windows, new_scratch
from w2vcli.gradcheck.check import Parameters, Point, Problem, gradient_of_step, random_matrix
from w2vcli.gradcheck.word2vec import DIM, NEGATIVES, WORDS, random_windows


def prediction(random: np.random.Generator, cbow: bool, softmax: bool, batch: bool) -> Problem:
    """loss = Σ log Σ_w exp(h·u_w) - h·u_true, or that of negative sampling."""
    windows = random_windows(random)
    negatives = 0 if softmax else NEGATIVES
    noise = random.integers(WORDS, size=(len(windows.words), negatives), dtype=np.int32)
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
