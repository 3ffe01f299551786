"""`gradcheck`: finite differences of each loss's formula, against what the training code does.

A new loss needs a function that builds its `Problem`, named in `LOSSES`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.counts.cooccurrence import CELL
from w2v_kernels.counts.glove import BIAS, GloveRows, learn_cells
from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.simd.operations import PACKED
from w2v_kernels.word2vec import sampling
from w2v_kernels.word2vec.cbow import cbow, centres
from w2v_kernels.word2vec.hierarchical import hierarchical_softmax
from w2v_kernels.word2vec.loss import Loss, TrueWords
from w2v_kernels.word2vec.negative_sampling import NegativeSampling
from w2v_kernels.word2vec.rows import Inputs, Outputs
from w2v_kernels.word2vec.skipgram import contexts, skipgram
from w2v_kernels.word2vec.softmax import Softmax
from w2vcli.arrays import Floats, Ids
from w2vcli.classify.network.layers import Layer, backpropagate
from w2vcli.classify.network.training import EmbeddingBag
from w2vcli.errors import UsageError
from w2vcli.settings import Seed, entry_point
from w2vcli.train.counts.glove import logs_and_weights
from w2vcli.train.huang import DECAY, HuangText, learn_windows, new_parameters
from w2vcli.train.settings import HuangSettings
from w2vcli.vectors.embedding import Bags

Doubles: TypeAlias = NDArray[np.float64]
Parameters: TypeAlias = dict[str, Floats]
Point: TypeAlias = dict[str, Doubles]  # the parameters, as a formula takes them

# Updates in float32 leave an error of about 2e-4, and products in bfloat16 one of about 3e-3.
TOLERANCE = 2e-3 if PACKED == 1 else 7e-3
_H = 1e-6  # of the finite differences
_RATE = 2e-3
# The sizes of the problems: of word2vec and GloVe, of Huang's model, and of the classifiers.
WORDS, NGRAMS, DIM, REACH, NEGATIVES, GROUPS, CELLS, X_MAX = 9, 4, 19, 3, 5, 2, 30, 3.0
HUANG, UNITS = HuangSettings(dim=5, window=3, negative=2), 11
TERM_DIM, HIDDEN, CLASSES, EXAMPLES = 5, 6, 3, 8
_HISTORY = 1e12  # so large that AdaGrad's steps are plain ones, at its rate / √history


@dataclass(frozen=True)
class Problem:
    """Every number in `parameters` is perturbed in turn, so keep them to a few thousand."""

    parameters: Parameters
    loss: Callable[[Point], float]  # the formula in plain NumPy, sharing no code with training
    gradient: Mapping[str, np.ndarray]  # by the training code, at `parameters`


def errors(problem: Problem) -> dict[str, float]:
    """For each parameter, |found - expected| / the larger of the two gradients' lengths."""
    point, relative = as_point(problem.parameters), {}
    for name, values in point.items():
        expected, found = np.empty_like(values), problem.gradient[name]
        for at, centre in np.ndenumerate(values.copy()):
            values[at] = centre + _H
            above = problem.loss(point)
            values[at] = centre - _H
            expected[at], values[at] = (above - problem.loss(point)) / (2 * _H), centre
        length = max(np.linalg.norm(expected), np.linalg.norm(found))
        # Two zero gradients prove nothing, so they fail, as NaN does.
        usable = length > 0 and np.isfinite(found).all()
        relative[name] = float(np.linalg.norm(found - expected) / length) if usable else 1.0
    return relative


def gradient_of_step(parameters: Parameters, step: Callable[[Parameters, float], object]) -> Point:
    """The gradient that `step(parameters, rate)` descends as it updates them in place.

    A kernel's later examples see its earlier updates, which adds a term in rate². Steps at two
    rates cancel it: gradient = (4 decrease(rate) - decrease(2 rate)) / (2 rate).
    """
    start = as_point(parameters)

    def decrease(rate: float) -> Point:
        updated = {name: values.copy() for name, values in parameters.items()}
        step(updated, rate)
        return {name: start[name] - updated[name] for name in start}

    short, long = decrease(_RATE), decrease(2 * _RATE)
    return {name: (4 * short[name] - long[name]) / (2 * _RATE) for name in start}


def as_point(parameters: Parameters) -> Point:
    return {name: values.astype(np.float64) for name, values in parameters.items()}


def random_matrix(random: np.random.Generator, rows: int, dim: int) -> Floats:
    """Padded as the kernels need it, and large enough to reach the curved part of a loss."""
    matrix = zero_matrix(rows, dim)
    matrix[:, :dim] = random.normal(0, dim**-0.5, (rows, dim))
    return matrix


def prediction(name: str, random: np.random.Generator) -> Problem:
    """The summed loss of skip-gram or CBOW, with the parts that a name in `LOSSES` gives.

    Where an input is the mean of several rows (CBOW's context, a word's n-grams), each row takes
    the mean's whole update, as in the word2vec tool and fastText. So the formula evaluates the
    mean, but lets a nudge to one of its rows through undivided. `adjacent` adds four rows to it.
    """
    is_cbow, adjacent = "cbow" in name, "adjacent" in name
    subwords, windows = adjacent or "subwords" in name, _random_windows(random)
    first = np.cumsum([0, *random.permutation(WORDS) % 3 * subwords], dtype=np.int32)
    ngrams = (WORDS + random.permutation(first[-1]) % NGRAMS).astype(np.int32)
    rows = np.eye(WORDS, WORDS + NGRAMS * subwords)  # how often each word has each input row
    np.add.at(rows, (np.repeat(range(WORDS), np.diff(first)), ngrams), 1)
    # An example has a position, a true word and input words. CBOW makes one of a whole window.
    examples: list[tuple[int, int, Any]] = []
    for i, ends in enumerate(zip(windows.starts, windows.stops, strict=True)):
        word, context = windows.words[i], windows.words[[j for j in range(*ends) if j != i]]
        examples += [(i, word, context)] if is_cbow else [(i, near, [word]) for near in context]
    positions, targets = np.array([example[:2] for example in examples]).T
    uses = np.array([rows[own].sum(axis=0) for *_, own in examples])
    shares = np.array([(rows / rows.sum(1)[:, None])[own].mean(axis=0) for *_, own in examples])

    table = sampling.rows_for(WORDS)
    beside = random.integers(table, size=(len(windows.words), len(sampling.OFFSETS)), dtype="i4")
    sizes = {"inputs": rows.shape[1], "outputs": WORDS, "adjacent": table * adjacent}
    start = {matrix: random_matrix(random, size, DIM) for matrix, size in sizes.items() if size}
    true = centres(windows) if is_cbow else contexts(windows)
    learner, formula = _output_loss(name, positions, targets, true)

    def loss(point: Point) -> float:
        x = shares @ start["inputs"] + uses @ (point["inputs"] - start["inputs"])
        if adjacent:
            x += point["adjacent"][beside[positions]].sum(axis=1)
        return formula(x @ point["outputs"].T)

    def descend(updated: Parameters, rate: float) -> None:
        model, sums = (start, updated) if "batch" in name else (updated, {})
        rates, limits = (np.ones(len(each), np.float32) for each in (model["inputs"], beside))
        shared = ngrams if subwords else None
        inputs = Inputs(model["inputs"], first, shared, rates, sums=sums.get("inputs"))
        is_rated = isinstance(learner, NegativeSampling) and not sums  # as in training
        factors = np.ones((WORDS, 1), np.float32) if is_rated else None
        outputs = Outputs(model["outputs"], sums=sums.get("outputs"), rates=factors)
        step = learner.step(outputs, true, 0)
        if not is_cbow:
            skipgram(inputs, step, windows.words, rate, limits)
        else:
            added = sampling.Adjacent(model["adjacent"], beside, 1.0) if adjacent else None
            cbow(inputs, step, windows, REACH, rate, limits, added)

    return Problem(start, loss, gradient_of_step(start, descend))


def _output_loss(
    name: str, positions: Ids, targets: Ids, true: TrueWords
) -> tuple[Loss, Callable[[Doubles], float]]:
    """The kernels' loss, and its formula over each example's scores s for all the outputs."""
    examples = np.arange(len(targets))
    if "softmax" in name:  # log Σ_w exp(s_w) - s_true
        return Softmax(WORDS), lambda s: (np.log(np.exp(s).sum(1)) - s[examples, targets]).sum()
    if "hierarchical" in name:  # -Σ log σ(y s_n), over the nodes n above the word and its turns y
        tree = hierarchical_softmax(np.arange(WORDS, 0, -1) ** 2, np.ones(WORDS, np.float32))
        turns, paths = np.zeros((WORDS, WORDS)), tree.paths
        turns[np.repeat(range(WORDS), np.diff(paths.first)), paths.nodes] = paths.signs
        return tree, lambda s: np.logaddexp(0, -turns[targets] * s)[turns[targets] != 0].sum()
    sampler = NegativeSampling(sampling.alias_table(np.ones(WORDS)), NEGATIVES, 16, GROUPS)
    drawn = sampler.step(Outputs(np.zeros((WORDS, 16), np.float32)), true, 0).noise

    def negative_sampling(s: Doubles) -> float:
        """-log σ(s_true) - negatives × the mean over its group's noise of log σ(-s_noise)"""
        noise = s[examples[:, None], drawn[positions % GROUPS]]  # all positions are in one block
        wrong = NEGATIVES * np.logaddexp(0, noise).mean(axis=1)
        return float((np.logaddexp(0, -s[examples, targets]) + wrong).sum())

    return sampler, negative_sampling


def _random_windows(random: np.random.Generator) -> sampling.Windows:
    """Two lines in which words repeat, with windows of every radius."""
    ids = random.integers(WORDS, size=20).astype(np.int32)
    ids[8] = -1
    windows = sampling.Windows(*np.zeros((3, len(ids)), np.int32))
    blocks, keep = np.array([[0, len(ids)]]), np.ones(WORDS, np.float32)
    seed = int(random.integers(2**63))
    count = sampling.draw_windows(ids, blocks, keep, sampling.Reach(REACH, REACH), seed, windows)
    return sampling.Windows(*(column[:count] for column in windows))


def least_squares(random: np.random.Generator) -> Problem:
    """loss = Σ min(1, (X / x_max)^0.75) (w·c + b_w + b_c - log X)² / 2"""
    cells = np.zeros(CELLS, CELL)
    i, j = cells["word"], cells["context"] = random.integers(WORDS, size=(2, CELLS))
    cells["count"] = random.uniform(0.1, 2 * X_MAX, CELLS)
    start = {side: random_matrix(random, WORDS, DIM) for side in ("words", "contexts")}
    start["biases"] = random.normal(0, 0.5, (2, WORDS)).astype(np.float32)

    def loss(point: Point) -> float:
        counts, biases = cells["count"].astype(float), point["biases"]
        fitted = (point["words"][i] * point["contexts"][j]).sum(1) + biases[0, i] + biases[1, j]
        return np.minimum(1, (counts / X_MAX) ** 0.75) @ (fitted - np.log(counts)) ** 2 / 2

    def step(updated: Parameters, rate: float) -> None:
        # AdaGrad's sums are set so large that its steps are plain ones, at this rate.
        scalars = np.full((2, WORDS, 3), rate**-2, np.float32)
        scalars[:, :, BIAS] = updated["biases"]
        words, contexts = map(GloveRows, (updated["words"], updated["contexts"]), scalars)
        logs, weights = logs_and_weights(cells, X_MAX)
        learn_cells(words, contexts, cells, logs, weights, np.float32(1), DIM)
        updated["biases"][:] = scalars[:, :, BIAS]

    return Problem(start, loss, gradient_of_step(start, step))


def huang_ranking(with_global: bool, random: np.random.Generator) -> Problem:
    """Σ over examples of the mean of max(0, 1 - score(its word) + score(a next example's word))

    It is one batch, whose gradients are all taken before any update: a step at rate 1 shows them.
    """
    # Scores differ by about the margin, so that some hinges are active and some are not.
    start = new_parameters(WORDS, HUANG.dim, HUANG.window, UNITS, random)
    start["vectors"] = 3 * random_matrix(random, WORDS, HUANG.dim)
    for network in "local", "global":
        start[f"{network}.top"] = 2 * random_matrix(random, 2, UNITS)
    # Two documents, the first of two lines. Some windows are cut short by a line's start.
    ids = random.integers(WORDS, size=20).astype(np.int32)
    ids[[5, 11, 19]] = -1
    positions = random.permutation(1 + np.flatnonzero((ids[1:] >= 0) & (ids[:-1] >= 0)))
    bounds, documents = np.array([0, 12, 20])[: 3 * with_global], positions // 12
    idf = random.uniform(0.2, 3, WORDS).astype(np.float32)
    before = ids[positions[:, None] - 1 - np.arange(HUANG.window)]  # the last mark ends a window
    candidates = np.stack([np.roll(ids[positions], -k) for k in range(1 + HUANG.negative)], axis=1)

    def loss(point: Point) -> float:
        vectors, texts = point["vectors"], [ids[a:b][ids[a:b] >= 0] for a, b in pairwise(bounds)]
        windows = vectors[before] * np.cumprod(before >= 0, axis=1)[:, :, None]
        inputs, scores = {"local": windows.reshape(len(positions), -1)}, np.zeros(candidates.shape)
        if with_global:
            means = [np.average(vectors[text], axis=0, weights=idf[text]) for text in texts]
            inputs["global"] = np.array(means)[documents]
        for name, context in inputs.items():
            bias, output = point[f"{name}.top"]
            sums = (context @ point[f"{name}.context"])[:, None] + bias
            scores += np.tanh(sums + vectors[candidates] @ point[f"{name}.word"]) @ output
        hinges = np.maximum(0, 1 - scores[:, :1] + scores[:, 1:]).mean(axis=1)
        return float(hinges.sum() + DECAY / 2 * (vectors[ids[positions]] ** 2).sum())

    updated = {name: values.copy() for name, values in start.items()}
    learn_windows(updated, HuangText(ids, bounds, idf), positions, HUANG, np.ones_like(idf), 1.0)
    used = {name: start[name] for name in start if with_global or "global" not in name}
    return Problem(used, loss, {name: used[name].astype(float) - updated[name] for name in used})


def cross_entropy(slots: int, power: float, depth: int, random: np.random.Generator) -> Problem:
    """Each example takes `slots` bags, pooled by `power`, through `depth` hidden layers."""
    sizes = [slots * TERM_DIM, *[HIDDEN] * depth, CLASSES]
    shapes: dict[str, tuple[int, ...]] = {"term rows": (WORDS, TERM_DIM)}
    for at, shape in enumerate(pairwise(sizes)):
        shapes |= {f"weights {at}": shape, f"bias {at}": shape[1:]}
    parameters = {k: random.normal(0, 0.5, shape).astype(np.float32) for k, shape in shapes.items()}
    members = [random.choice(WORDS, random.integers(1, 4), replace=False) for _ in range(EXAMPLES)]
    taken = random.integers(EXAMPLES, size=(EXAMPLES, slots))
    targets = random.integers(CLASSES, size=EXAMPLES)

    def loss(point: Point) -> float:
        pooled = np.array([point["term rows"][bag].sum(0) / len(bag) ** power for bag in members])
        values = pooled[taken].reshape(EXAMPLES, -1)
        for at in range(depth + 1):
            values = np.maximum(values, 0) if at else values
            values = values @ point[f"weights {at}"] + point[f"bias {at}"]
        return float(np.log(np.exp(values).sum(1)).sum() - values[range(EXAMPLES), targets].sum())

    bags = Bags.of(bag.tolist() for bag in members)
    table, batch = parameters["term rows"], np.arange(EXAMPLES)
    inputs = EmbeddingBag(table, bags, taken, power).with_table(table).forward(batch)
    gradient = {name: np.zeros_like(values) for name, values in parameters.items()}
    layers, gradients = (
        [Layer(arrays[f"weights {at}"], arrays[f"bias {at}"]) for at in range(depth + 1)]
        for arrays in (parameters, gradient)
    )
    delta = backpropagate(layers, inputs, targets, gradients)

    def step(updated: Parameters, rate: float) -> None:
        embedding = EmbeddingBag(table, bags, taken, power, 0, rate * _HISTORY**0.5)
        embedding = embedding.with_table(updated["term rows"])
        embedding.update(batch, delta, np.full((WORDS, 2), (1, _HISTORY), np.float32))
        updated["term rows"][:] = embedding.table

    return Problem(parameters, loss, {**gradient, **gradient_of_step({"term rows": table}, step)})


_WORD2VEC = (
    *("skipgram", "skipgram-subwords", "cbow", "cbow-subwords", "cbow-adjacent"),
    *("skipgram-hierarchical", "cbow-hierarchical", "skipgram-softmax", "cbow-softmax"),
    *("skipgram-batch", "cbow-batch", "skipgram-softmax-batch", "cbow-softmax-batch"),
)
LOSSES: dict[str, Callable[[np.random.Generator], Problem]] = {
    **{name: partial(prediction, name) for name in _WORD2VEC},
    "glove": least_squares,
    "huang": partial(huang_ranking, True),
    "huang-local": partial(huang_ranking, False),
    "sentiment-deep": partial(cross_entropy, 1, 1, 2),
    "ner": partial(cross_entropy, 3, 0, 1),
}


class GradientCheck(NamedTuple):
    loss: str
    parameter: str
    values: int
    error: float
    passed: bool


@dataclass(frozen=True)
class GradientReport:
    checks: list[GradientCheck]
    passed: bool

    def __repr__(self) -> str:
        if failures := [f"{c.loss} ({c.parameter})" for c in self.checks if not c.passed]:
            return (
                f"The gradient is wrong for {', '.join(failures)}: the relative error is above "
                f"{TOLERANCE:g}. Do not trust models trained that way here; please report it."
            )
        return f"All {len(self.checks)} gradients are within {TOLERANCE:g} of finite differences."

    def to_json(self) -> dict[str, Any]:
        checks = [check._asdict() for check in self.checks]
        return {"passed": self.passed, "tolerance": TOLERANCE, "checks": checks}


@entry_point
def gradcheck(*losses: str, seed: Seed = 1) -> GradientReport:
    """Compare the named losses' gradients, or all, with finite differences on random problems."""
    if unknown := [name for name in losses if name not in LOSSES]:
        raise UsageError(f"There is no loss {unknown[0]!r}. Choose from {', '.join(LOSSES)}.")
    checks = []
    for loss in dict.fromkeys(losses or LOSSES):
        problem = LOSSES[loss](np.random.default_rng(seed))
        for name, error in errors(problem).items():
            size = problem.parameters[name].size
            checks.append(GradientCheck(loss, name, size, error, error <= TOLERANCE))
    return GradientReport(checks, all(check.passed for check in checks))
