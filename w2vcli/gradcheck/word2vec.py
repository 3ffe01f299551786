"""The losses of skip-gram and CBOW.

Where an input is the mean of several rows (CBOW's context, a word's n-grams), each row takes the
mean's whole change, as in the word2vec tool and fastText. So the formulas here evaluate the mean,
but let a nudge to one of its rows through undivided.

Skip-gram is checked with every negative moving. With `thin_moves` it equals that only on average.
"""

from typing import NamedTuple

import numpy as np

from w2v_kernels.word2vec.cbow import cbow
from w2v_kernels.word2vec.inputs import Inputs
from w2v_kernels.word2vec.sampling import Reach, Windows, draw_windows
from w2v_kernels.word2vec.skipgram import skipgram
from w2v_kernels.word2vec.targets import new_targets
from w2vcli.arrays import Floats, Ids
from w2vcli.gradcheck.check import (
    Doubles,
    Parameters,
    Point,
    Problem,
    gradient_of_step,
    random_matrix,
)

WORDS, NGRAMS, DIM, REACH, NEGATIVES = 9, 4, 19, 3, 6


class Examples(NamedTuple):
    """Example k predicts the word at `positions[k]` from the rows that `shares[k]` weighs."""

    positions: Ids
    shares: Doubles
    uses: Doubles  # how often each row takes part

    def hidden(self, inputs: Doubles, start: Floats) -> Doubles:
        return self.shares @ start + self.uses @ (inputs - start)


def negative_sampling(architecture: str, subwords: bool, random: np.random.Generator) -> Problem:
    """loss = Σ log(1 + exp(-h·u_true)) + Σ log(1 + exp(h·u_noise))"""
    windows = random_windows(random)
    sizes = random.permutation(WORDS) % 3 * subwords
    first = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    ngrams = (WORDS + random.permutation(first[-1]) % NGRAMS).astype(np.int32)
    rows_of = [[word, *ngrams[first[word] : first[word + 1]]] for word in range(WORDS)]
    examples = examples_of(architecture, windows, rows_of)
    targets = new_targets(len(windows.words), NEGATIVES)
    targets.rows[:, 0] = windows.words
    targets.rows[:, 1 : 1 + NEGATIVES] = random.integers(WORDS, size=(len(targets.rows), NEGATIVES))
    start = {
        "inputs": random_matrix(random, examples.uses.shape[1], DIM),
        "outputs": random_matrix(random, WORDS, DIM),
    }

    def loss(point: Point) -> float:
        outputs = point["outputs"][targets.rows[examples.positions, : 1 + NEGATIVES]]
        scores = np.einsum("kd,ktd->kt", examples.hidden(point["inputs"], start["inputs"]), outputs)
        return np.logaddexp(0, -scores[:, 0]).sum() + np.logaddexp(0, scores[:, 1:]).sum()

    def step(moved: Parameters, rate: float) -> None:
        kernel = skipgram if architecture == "skipgram" else cbow
        inputs = Inputs(moved["inputs"], first, ngrams, np.ones(len(moved["inputs"]), np.float32))
        kernel(inputs, moved["outputs"], windows, targets, REACH, rate)

    return Problem(start, loss, gradient_of_step(start, step))


def random_windows(random: np.random.Generator) -> Windows:
    """Two lines in which words repeat, with windows of every radius."""
    ids = random.integers(WORDS, size=20).astype(np.int32)
    ids[8] = -1
    windows = Windows(*np.zeros((3, len(ids)), np.int32))
    blocks, keep = np.array([[0, len(ids)]]), np.ones(WORDS, np.float32)
    seed = int(random.integers(2**63))
    count = draw_windows(ids, blocks, keep, Reach(REACH, REACH), seed, windows)
    return Windows(*(column[:count] for column in windows))


def examples_of(architecture: str, windows: Windows, rows_of: list[list[int]]) -> Examples:
    """Skip-gram has an example for each context word, and CBOW one for each window."""
    rows = 1 + max(map(max, rows_of))
    uses = np.array([np.bincount(own, minlength=rows) for own in rows_of], float)
    shares = uses / uses.sum(axis=1, keepdims=True)
    groups = []
    for i, (start, stop) in enumerate(zip(windows.starts, windows.stops, strict=True)):
        context = [windows.words[j] for j in range(start, stop) if j != i]
        groups += [(i, context)] if architecture == "cbow" else [(i, [word]) for word in context]
    return Examples(
        np.array([i for i, _ in groups], np.int32),
        np.array([shares[words].mean(axis=0) for _, words in groups]),
        np.array([uses[words].sum(axis=0) for _, words in groups]),
    )
