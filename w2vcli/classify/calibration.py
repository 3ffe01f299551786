"""Scores to answers: a blend, a temperature and thresholds, fitted on rows that were held out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.classify.predictions import activate
from w2vcli.classify.settings import FEW_ROWS
from w2vcli.io.labelled.examples import Examples
from w2vcli.vectors.embedding import Bags

MIN_PROBABILITY = 1e-7
RIDGE = 1.0  # keeps a few dev rows, all judged right, from making every answer certain
LABEL_RIDGE = 10.0
FEWEST_ROWS_TILT, BALANCING_TILTS = 0.75, (0.5, 0.75, 1.0)  # see `DevRows.decide`
THRESHOLDS = np.linspace(0.02, 0.9, 45, dtype=np.float32)
_MOST_STEPS, _LEAST_GAIN, _PLATT_STEPS = 12, 1e-4, 4


def label_bags(examples: Examples, classes: list[str]) -> Bags:
    """Each row's labels as places in `classes`, less those that are not there."""
    places = {label: at for at, label in enumerate(classes)}
    sets = Bags.of([places[x] for x in labels if x in places] for labels in examples.label_sets)
    return sets.take(examples.codes)


def indicators(labels: Bags, classes: int) -> Floats:
    truth = np.zeros((len(labels), classes), np.float32)
    truth[labels.owners, labels.rows] = 1
    return truth


class Blend(NamedTuple):
    weights: Floats
    scores: Floats
    accuracy: float
    loss: float


class Decision(NamedTuple):
    """probabilities = activate(gains · scores + offsets)"""

    gains: Floats  # (classes,)
    offsets: Floats
    thresholds: Floats | None  # if a text may have several labels
    lost_f1: float = 0  # the macro F1 that balancing would add


class DevRows:
    """Judges scores (rows, classes). A row whose label training lacks is an error without loss."""

    def __init__(self, labels: Bags, classes: int, multi_label: bool) -> None:
        self.truth, self.multi_label = indicators(labels, classes), multi_label
        self._true = np.flatnonzero(self.truth)
        self._counted = ((labels.sizes > 0) | multi_label)[:, None]

    def evaluate(self, scores: Floats) -> tuple[float, float]:
        """The share of rows whose likeliest label or lack of one is right, and the mean loss."""
        right = self.truth[np.arange(len(scores)), scores.argmax(axis=1)]
        if self.multi_label:
            right += ~self.truth.any(axis=1) & (scores.max(axis=1) < 0)
        loss = self._loss(activate(scores, self.multi_label)) / max(self._counted.sum(), 1)
        return float(right.mean(dtype=float)), float(loss)

    def _loss(self, probabilities: Floats) -> float:
        if self.multi_label:
            of_truth = np.abs(1 - self.truth - probabilities)
        else:
            of_truth = probabilities.take(self._true)
        return abs(float(np.log(np.maximum(of_truth, MIN_PROBABILITY)).sum(dtype=float)))

    def blend(
        self, parts: Sequence[Floats], usual: Sequence[float], least: Sequence[float]
    ) -> Blend:
        """The weights w ≥ `least` of some scores (rows, classes), by Newton's method:

        minimise  cross-entropy(Σ w · part) + RIDGE / 2 · |w − usual|²
        """
        stack = np.stack([np.broadcast_to(part, self.truth.shape) for part in parts])
        best, floor = np.array([usual, least], np.float32)
        lowest, step = np.inf, np.zeros_like(best)
        for _ in range(_MOST_STEPS):
            weights = np.maximum(best - step, floor).astype(np.float32)
            probabilities = activate(np.einsum("k,knc->nc", weights, stack), self.multi_label)
            cost = self._loss(probabilities) + RIDGE / 2 * np.square(weights - usual).sum()
            if cost > lowest:
                step /= 2
                continue
            best, gain, lowest = weights, lowest - cost, cost
            if gain < _LEAST_GAIN * cost:
                break
            gradient, hessian = self._derivatives(stack, probabilities)
            gradient += RIDGE * (best - usual)
            free = (best > floor) | (gradient < 0)
            among_free = hessian * np.outer(free, free) + RIDGE * np.eye(len(parts))
            step = np.linalg.solve(among_free, gradient * free)
        scores = np.einsum("k,knc->nc", best, stack)
        return Blend(best, scores, *self.evaluate(scores))

    def _derivatives(self, stack: Floats, probabilities: Floats) -> tuple[Floats, Floats]:
        probabilities, flat = probabilities * self._counted, stack.reshape(len(stack), -1)
        gradient = flat @ (probabilities - self.truth).ravel()
        if self.multi_label:
            return gradient, flat * (probabilities * (1 - probabilities)).ravel() @ flat.T
        means = np.einsum("knc,nc->kn", stack, probabilities)
        return gradient, flat * probabilities.ravel() @ flat.T - means @ means.T

    def decide(self, scores: Floats, sizes: Floats, balance: bool) -> Decision:
        """From blended scores, and the number of training rows in each class.

        With one label a row, tilt · log(sizes) is taken from the scores (Menon et al. 2021). A tilt
        of 1 treats the classes as equally common, and `balance` takes the one of best macro F1.
        """
        if self.multi_label:
            gains, offsets = self.label_lines(scores)
            return Decision(gains, offsets, self.thresholds(scores * gains + offsets, balance))
        logs, least = np.log(sizes / sizes.mean()), _least_tilt(sizes)
        tilts = [least, *(tilt for tilt in BALANCING_TILTS if tilt > least)]
        f1s = [self._macro_f1(scores - tilt * logs) for tilt in tilts]
        best = max(range(1, len(tilts)), key=f1s.__getitem__, default=0)
        chosen = best if balance else 0
        shift = tilts[chosen] * logs
        before, after = (self.blend([s], [1], [0.1]).weights[0] for s in (scores, scores - shift))
        gain = after / before  # the temperature makes up for the tilt
        return Decision(np.full_like(logs, gain), -gain * shift, None, f1s[best] - f1s[chosen])

    def _macro_f1(self, scores: Floats) -> float:
        given, classes = scores.argmax(axis=1), scores.shape[1]
        right = np.bincount(given, self.truth[np.arange(len(given)), given], classes)
        both = np.bincount(given, minlength=classes) + self.truth.sum(axis=0)
        return float(np.mean(2 * right / np.maximum(both, 1)))

    def label_lines(self, scores: Floats) -> tuple[Floats, Floats]:
        """Platt scaling: the gain and the offset of each label's scores, held near 1 and 0."""
        mean = scores.mean(axis=0)
        inputs = np.stack([scores - mean, np.ones_like(scores)])
        changes = np.zeros((len(mean), 2))
        for _ in range(_PLATT_STEPS):
            found = activate(scores + np.einsum("knc,ck->nc", inputs, changes), multi_label=True)
            gradient = np.einsum("knc,nc->ck", inputs, found - self.truth) + LABEL_RIDGE * changes
            hessian = np.einsum("knc,jnc->ckj", inputs * (found * (1 - found)), inputs)
            steps = np.linalg.solve(hessian + LABEL_RIDGE * np.eye(2), gradient[..., None])
            changes -= steps[..., 0].clip(-0.5, 0.5)
        slopes, shifts = changes.T.astype(np.float32)
        return 1 + slopes, shifts - slopes * mean

    def thresholds(self, scores: Floats, balance: bool = False) -> Floats:
        """For each label, midway between the one threshold of best micro F1 and the label's own.

        Its own is half its best F1, which is optimal for calibrated probabilities (Lipton et al.
        2014) and steadier than where that F1 was found. With `balance`, it is used alone.
        """
        probabilities, truth = activate(scores, multi_label=True), self.truth > 0
        given = (probabilities >= threshold for threshold in THRESHOLDS)
        counts = [((flags & truth).sum(axis=0), flags.sum(axis=0)) for flags in given]
        right, said = np.swapaxes(counts, 0, 1)
        both = np.maximum(said + truth.sum(axis=0), 1)
        micro = right.sum(axis=1) / both.sum(axis=1)
        shared = np.median(THRESHOLDS[micro == micro.max()])
        own = np.where(right.any(axis=0), (right / both).max(axis=0), shared)
        return np.asarray(own if balance else (shared + own) / 2, np.float32)


def _least_tilt(sizes: Floats) -> float:
    """Few rows give weak evidence, which the priors would drown: small classes would never win.

    And sizes whose differences may be chance, by χ² for each degree of freedom, count as equal.
    """
    chi_square = np.square(sizes - sizes.mean()).sum() / sizes.mean() / (len(sizes) - 1)
    few = FEWEST_ROWS_TILT * max(1 - sizes.sum() / FEW_ROWS, 0)
    return float(min(few + 1 / max(chi_square, 1), 1))
