"""Softmax regression on the mean word vector, with its regularisation swept on the dev rows.

    loss = Σ −log softmax(x W + b)[label] + |W|² / 2C

x is the text's mean vector, scaled to length 1. Only the vectors carry information here, so this
is also how vectors are compared.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.classify.network.layers import Layer, class_scores
from w2vcli.classify.text.classifier import Classifier
from w2vcli.classify.text.encoded import EncodedSplit
from w2vcli.classify.text.heads import Head, PooledModel
from w2vcli.classify.text.report import Trial
from w2vcli.classify.text.sweep import Sweep, best_of
from w2vcli.report import progress

CS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


def fit_frozen(data: EncodedSplit) -> Sweep:
    means, trials = unit_rows(data.lookup.means(data.centre)), []
    with progress("Sweeping C", len(CS), "fits") as advance:
        for c in CS:
            layer = solve(means[data.train], data.targets[data.train], c)
            judged = data.dev_rows.evaluate(class_scores([layer], means[data.dev]))
            trials.append(Trial(False, "C", c, *judged))
            advance(1)

    def build(with_dev: bool) -> Classifier:
        rows = np.concatenate([data.train, data.dev]) if with_dev else data.train
        head = Head(True, [solve(means[rows], data.targets[rows], best_of(trials).value)])
        return Classifier(data.labels, data.priors, PooledModel(data.vectors, data.centre, [head]))

    return Sweep(trials, build)


def solve(means: Floats, targets: Longs, c: float) -> Layer:
    model = LogisticRegression(solver="newton-cg", tol=min(1e-4, 1 / len(means)), max_iter=200)
    scale = np.float32(np.sqrt(c))  # on the inputs it has the effect of that C
    with threadpool_limits(1):  # the products are too small to share, and one is reproducible
        model.fit(means * scale, targets)
    weights, bias = model.coef_.T * scale, model.intercept_
    if len(bias) == 1:  # for two classes scikit-learn keeps the difference of their scores
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    return Layer(weights.astype(np.float32), bias.astype(np.float32))
