"""Softmax regression on the mean word vector, with its regularisation swept on the dev rows.

    loss = Σ −log softmax(x W + t U + b)[label] + |W|² / 2C + |U|² / 2C'

x is the text's mean vector. Retraining a word's vector could only change what the word adds to
each class's score, so fine-tuning learns that change directly, as the word's row of U; t marks
the text's terms. The loss stays convex, and the penalty keeps those changes small.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.classify.network.layers import Layer, class_scores
from w2vcli.classify.text.classifier import Classifier
from w2vcli.classify.text.encoded import EncodedSplit
from w2vcli.classify.text.heads import Head, TermEmbedding
from w2vcli.classify.text.report import Trial
from w2vcli.classify.text.sweep import Sweep, best_of
from w2vcli.report import progress

VECTOR_CS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)
TERM_CS = (0.1, 0.3, 1, 3, 10, 30, 100, 300)
TERM_POWER = 0.5  # gives each text's term features a length of 1


def fit_frozen(data: EncodedSplit) -> Sweep:
    means = _means(data)

    def try_on_dev(c: float) -> Floats:
        return class_scores([solve(means, data.targets, data.train, c)], means[data.dev])

    trials, dev_scores = _try_each(data, False, VECTOR_CS, try_on_dev)

    def finish() -> Classifier:
        layer = solve(means, data.targets, _final_rows(data), best_of(trials).value)
        return _classifier(data, layer)

    return Sweep(trials, dev_scores, finish)


def fit_tuned(data: EncodedSplit, vector_c: float, ngrams: int) -> Sweep:
    """Sweep the terms' C. The mean vector keeps `vector_c`, the best C of the frozen sweep."""
    on_train = _TermFeatures(data, data.train, vector_c, ngrams)
    trials, dev_scores = _try_each(data, True, TERM_CS, on_train.try_on_dev)

    def finish() -> Classifier:
        final = _TermFeatures(data, _final_rows(data), vector_c, ngrams)
        return final.classifier(best_of(trials).value)

    return Sweep(trials, dev_scores, finish)


class _TermFeatures:
    """The features [x; t] of every row, for a fit on `rows`. Only those rows' terms are known."""

    def __init__(self, data: EncodedSplit, rows: Longs, vector_c: float, ngrams: int) -> None:
        self._data, self._rows = data, rows
        self._terms, bags = data.term_bags(rows, ngrams, min_count=1, width=len(data.labels))
        indicators = bags.matrix(len(self._terms.rows), TERM_POWER)
        self._features = sparse.hstack([sparse.csr_array(_means(data)), indicators], format="csr")
        self._vector_cs = np.full(data.vectors.dim, vector_c)
        self._factors = _c_factors(indicators[rows], data.targets[rows])

    def try_on_dev(self, term_c: float) -> Floats:
        return class_scores([self._solve(term_c)], self._features[self._data.dev])

    def classifier(self, term_c: float) -> Classifier:
        """U becomes the table of terms, whose pooled rows go straight into the scores."""
        data, layer = self._data, self._solve(term_c)
        of_means, of_terms = np.split(layer.weights, [data.vectors.dim])
        weights = np.vstack([of_means, np.eye(len(data.labels), dtype=np.float32)])
        tuning = TermEmbedding(self._terms, of_terms, TERM_POWER)
        return _classifier(data, Layer(weights, layer.bias), tuning)

    def _solve(self, term_c: float) -> Layer:
        cs = np.concatenate([self._vector_cs, term_c * self._factors])
        return solve(self._features, self._data.targets, self._rows, cs)


def solve(features: Any, targets: Longs, rows: Longs, c: Any) -> Layer:
    """Sweep on some rows. `c` may differ by feature: scaling one by √c gives it that C."""
    scales = np.broadcast_to(np.sqrt(c), features.shape[1]).astype(np.float32)
    model = LogisticRegression(solver="newton-cg", tol=min(1e-4, 1 / len(rows)), max_iter=200)
    with threadpool_limits(1):  # the products are too small to share, and one is reproducible
        model.fit(features[rows] @ sparse.diags_array(scales), targets[rows])
    weights, bias = model.coef_.T * scales[:, None], model.intercept_
    if len(bias) == 1:  # for two classes scikit-learn keeps the difference of their scores
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    return Layer(weights.astype(np.float32), bias.astype(np.float32))


def _means(data: EncodedSplit) -> Floats:
    return unit_rows(data.lookup.means(data.centre))


def _c_factors(indicators: Any, targets: Longs) -> Floats:
    """A factor on each term's C: larger if it is rare, and if its rate differs among the classes.

    That is idf times the spread of naive Bayes's log rates (Wang and Manning 2012).
    """
    uses = (indicators > 0).astype(np.float32)
    by_class = np.array([uses[targets == label].sum(axis=0) for label in np.unique(targets)])
    rates = np.log(by_class + 1) - np.log((by_class + 1).sum(axis=1, keepdims=True))
    factors = (np.log(len(targets) / by_class.sum(axis=0)) + 1) * rates.std(axis=0)
    mean = np.average(factors, weights=by_class.sum(axis=0))
    return np.asarray(factors / (mean or 1), np.float32)


def _try_each(
    data: EncodedSplit,
    fine_tuned: bool,
    cs: tuple[float, ...],
    try_on_dev: Callable[[float], Floats],
) -> tuple[list[Trial], Floats]:
    """The trials, and the dev scores of the best."""
    trials: list[Trial] = []
    with progress("Fine-tuning" if fine_tuned else "Sweeping C", len(cs), "fits") as advance:
        for c in cs:
            scores = try_on_dev(c)
            trials.append(Trial(fine_tuned, "C", c, *data.evaluate(scores)))
            advance(1)
            if trials[-1] is best_of(trials):
                best_scores = scores
            elif fine_tuned:
                break  # the dev loss is rising, and fits with a larger C are the slowest
    return trials, best_scores


def _final_rows(data: EncodedSplit) -> Longs:
    """Dev rows that were taken from the training data go back to it once C is chosen."""
    return np.concatenate([data.train, data.dev]) if data.split.dev_is_drawn else data.train


def _classifier(
    data: EncodedSplit, layer: Layer, tuning: TermEmbedding | None = None
) -> Classifier:
    head = Head(unit_length=True, layers=[layer], tuning=tuning)
    return Classifier(data.vectors, data.labels, data.priors, data.centre, [head])
