"""The losses of skip-gram and CBOW.

Where an input is the mean of several rows (CBOW's context, a word's n-grams), each row takes the
mean's whole update, as in the word2vec tool and fastText. So the formulas here evaluate the mean,
but let a nudge to one of its rows through undivided.

Skip-gram is checked with every output updated. Its sparse updates equal that only on average.
"""

from typing import NamedTuple

import numpy as np

from w2v_kernels.word2vec.adjacent import OFFSETS, Adjacent, rows_for
from w2v_kernels.word2vec.cbow import cbow
from w2v_kernels.word2vec.negative_sampling import NegativeSampling
from w2v_kernels.word2vec.rows import Inputs, Outputs
from w2v_kernels.word2vec.sampling import Reach, Windows, alias_table, draw_windows
from w2v_kernels.word2vec.skipgram import skipgram
from w2v_kernels.word2vec.softmax import Softmax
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


def prediction(
    architecture: str,
    random: np.random.Generator,
    subwords: bool = False,
    softmax: bool = False,
    batch: bool = False,
    adjacent: bool = False,
) -> Problem:
    """loss = -Σ log σ(x·u_true) - Σ log σ(-x·u_noise), or Σ log Σ_w exp(x·u_w) - x·u_true

    With `adjacent`, CBOW's x also has four rows of that table added.
    """
    windows = random_windows(random)
    sizes = random.permutation(WORDS) % 3 * subwords
    first = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    ngrams = (WORDS + random.permutation(first[-1]) % NGRAMS).astype(np.int32)
    rows_of = [[word, *ngrams[first[word] : first[word + 1]]] for word in range(WORDS)]
    examples = examples_of(architecture, windows, rows_of, softmax)
    start = {
        "inputs": random_matrix(random, examples.uses.shape[1], DIM),
        "outputs": random_matrix(random, WORDS, DIM),
    }
    beside = np.zeros((0, len(OFFSETS)), np.int32)
    if adjacent:
        start["adjacent"] = random_matrix(random, rows_for(WORDS), DIM)
        start["adjacent"] /= len(OFFSETS)
        beside = random.integers(
            rows_for(WORDS), size=(len(windows.words), len(OFFSETS)), dtype=np.int32
        )
    sampling, job = (
        NegativeSampling(alias_table(np.ones(WORDS)), NEGATIVES),
        (windows.words, REACH, 1),
    )
    drawn = sampling.step(Outputs(start["outputs"]), *job).targets.rows
    targets = drawn[examples.positions, : 1 + NEGATIVES]

    def loss(point: Point) -> float:
        x = examples.hidden(point["inputs"], start["inputs"])
        if adjacent:
            x += point["adjacent"][beside[examples.positions]].sum(axis=1)
        scores = x @ point["outputs"].T
        true, noise = np.split(np.take_along_axis(scores, targets, axis=1), [1], axis=1)
        if softmax:
            return np.log(np.exp(scores).sum(axis=1)).sum() - true.sum()
        return np.logaddexp(0, -true).sum() + np.logaddexp(0, noise).sum()

    def step(updated: Parameters, rate: float) -> None:
        model, sums = (start, updated) if batch else (updated, {})
        rates = np.ones(len(model["inputs"]), np.float32)
        inputs = Inputs(model["inputs"], first, ngrams, rates, sums=sums.get("inputs"))
        outputs = Outputs(model["outputs"], sums=sums.get("outputs"))
        learner = (Softmax(WORDS) if softmax else sampling).step(outputs, *job)
        if adjacent:
            cbow(inputs, learner, windows, REACH, rate, Adjacent(model["adjacent"], beside, 1.0))
        else:
            (skipgram if architecture == "skipgram" else cbow)(
                inputs, learner, windows, REACH, rate
            )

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


def examples_of(
    architecture: str, windows: Windows, rows_of: list[list[int]], softmax: bool
) -> Examples:
    """Skip-gram has an example for each context word, and CBOW one for each window."""
    rows = 1 + max(map(max, rows_of))
    uses = np.array([np.bincount(own, minlength=rows) for own in rows_of], float)
    shares = uses / uses.sum(axis=1, keepdims=True)
    groups = []
    for i, (start, stop) in enumerate(zip(windows.starts, windows.stops, strict=True)):
        context = [j for j in range(start, stop) if j != i]
        pairs = [(j, [i]) if softmax else (i, [j]) for j in context]
        groups += [(i, context)] if architecture == "cbow" else pairs
    return Examples(
        np.array([i for i, _ in groups], np.int32),
        np.array([shares[windows.words[at]].mean(axis=0) for _, at in groups]),
        np.array([uses[windows.words[at]].sum(axis=0) for _, at in groups]),
    )
