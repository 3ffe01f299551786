"""Softmax regression on the mean word vector, with its regularisation swept on the dev rows.

    loss = Σ −log softmax(x W + t U + b)[label] + |W|² / 2C + |U|² / 2C'

x is the text's mean vector. Retraining a word's vector could only change what the word adds to
each class's score, so fine-tuning learns that change directly, as the word's row of U; t marks
the text's terms. The loss stays convex, and the penalty holds each word near its vector.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.classify.network import Layer, class_scores
from w2vcli.classify.text.model import Classifier, Head, Tuning
from w2vcli.classify.text.task import Fit, TextTask, Trial, best_of
from w2vcli.report import progress

VECTOR_CS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)
TERM_CS = (0.1, 0.3, 1, 3, 10, 30, 100, 300)
TERM_POWER = 0.5  # gives every text's term features about the same length


def fit_frozen(task: TextTask) -> Fit:
    means = _means(task)

    def try_on_dev(c: float) -> Floats:
        return class_scores([solve(means, task.targets, task.train, c)], means[task.dev])

    sweep, dev_scores = _sweep(task, False, VECTOR_CS, try_on_dev)

    def finish() -> Classifier:
        layer = solve(means, task.targets, _final_rows(task), best_of(sweep).value)
        return _classifier(task, layer)

    return Fit(sweep, dev_scores, finish)


def fit_tuned(task: TextTask, vector_c: float, ngrams: int) -> Fit:
    """The vectors keep the C that suited them alone, and that of the terms is swept."""
    on_train = _WithTerms(task, task.train, vector_c, ngrams)
    sweep, dev_scores = _sweep(task, True, TERM_CS, on_train.try_on_dev)

    def finish() -> Classifier:
        final = _WithTerms(task, _final_rows(task), vector_c, ngrams)
        return final.classifier(best_of(sweep).value)

    return Fit(sweep, dev_scores, finish)


class _WithTerms:
    """The features [x; t] of every row, for a fit on `rows`. Only those rows' terms are known."""

    def __init__(self, task: TextTask, rows: Longs, vector_c: float, ngrams: int) -> None:
        self._task, self._rows = task, rows
        self._terms, bags = task.term_bags(rows, ngrams, least_count=1, width=len(task.labels))
        marks = bags.matrix(len(self._terms.rows), TERM_POWER)
        self._features = sparse.hstack([sparse.csr_array(_means(task)), marks], format="csr")
        self._vector_cs = np.full(task.vectors.dim, vector_c)
        self._freedom = _term_freedom(marks[rows], task.targets[rows])

    def try_on_dev(self, term_c: float) -> Floats:
        return class_scores([self._solve(term_c)], self._features[self._task.dev])

    def classifier(self, term_c: float) -> Classifier:
        """U becomes the table of terms, whose pooled rows go straight into the scores."""
        task, layer = self._task, self._solve(term_c)
        of_means, of_terms = np.split(layer.weights, [task.vectors.dim])
        weights = np.vstack([of_means, np.eye(len(task.labels), dtype=np.float32)])
        tuning = Tuning(self._terms, of_terms, TERM_POWER)
        return _classifier(task, Layer(weights, layer.bias), tuning)

    def _solve(self, term_c: float) -> Layer:
        cs = np.concatenate([self._vector_cs, term_c * self._freedom])
        return solve(self._features, self._task.targets, self._rows, cs)


def solve(features: Any, targets: Longs, rows: Longs, c: Any) -> Layer:
    """Fit on some rows. `c` may differ by feature: scaling one by √c gives it that C."""
    scales = np.broadcast_to(np.sqrt(c), features.shape[1]).astype(np.float32)
    model = LogisticRegression(solver="newton-cg", tol=min(1e-4, 1 / len(rows)), max_iter=200)
    with threadpool_limits(1):  # the products are too small to share, and results stay the same
        model.fit(features[rows] @ sparse.diags_array(scales), targets[rows])
    weights, bias = model.coef_.T * scales[:, None], model.intercept_
    if len(bias) == 1:  # for two classes scikit-learn keeps the difference of their scores
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    return Layer(weights.astype(np.float32), bias.astype(np.float32))


def _means(task: TextTask) -> Floats:
    return unit_rows(task.lookup.means(task.centre))


def _term_freedom(marks: Any, targets: Longs) -> Floats:
    """A factor on each term's C: larger if it is rare, and if its rate differs among the classes.

    That is idf times the spread of naive Bayes's log rates (Wang and Manning 2012).
    """
    uses = (marks > 0).astype(np.float32)
    by_class = np.array([uses[targets == label].sum(axis=0) for label in np.unique(targets)])
    rates = np.log(by_class + 1) - np.log((by_class + 1).sum(axis=1, keepdims=True))
    freedom = (np.log(len(targets) / by_class.sum(axis=0)) + 1) * rates.std(axis=0)
    mean = np.average(freedom, weights=by_class.sum(axis=0))
    return np.asarray(freedom / (mean or 1), np.float32)


def _sweep(
    task: TextTask, fine_tuned: bool, cs: tuple[float, ...], try_on_dev: Callable[[float], Floats]
) -> tuple[list[Trial], Floats]:
    """The trials, and the dev scores of the best."""
    sweep: list[Trial] = []
    with progress("Fine-tuning" if fine_tuned else "Sweeping C", len(cs), "fits") as advance:
        for c in cs:
            scores = try_on_dev(c)
            sweep.append(Trial(fine_tuned, "C", c, *task.judge(scores)))
            advance(1)
            if sweep[-1] is best_of(sweep):
                best_scores = scores
            elif fine_tuned:
                break  # dev loss has turned, and the fits beyond are the slowest
    return sweep, best_scores


def _final_rows(task: TextTask) -> Longs:
    """Dev rows that were taken from the training data go back to it once C is chosen."""
    return np.concatenate([task.train, task.dev]) if task.split.dev_is_ours else task.train


def _classifier(task: TextTask, layer: Layer, tuning: Tuning | None = None) -> Classifier:
    head = Head(unit_length=True, layers=[layer], tuning=tuning)
    return Classifier(task.vectors, task.labels, task.shares, task.centre, [head])
