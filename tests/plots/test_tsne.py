"""t-SNE against its formulas and against scikit-learn's."""

import numpy as np
from sklearn.manifold import TSNE, trustworthiness

from w2vcli.arrays import unit_rows
from w2vcli.plots.word_map import affinities, kl_gradient, tsne

UNITS = unit_rows(np.random.default_rng(0).normal(size=(40, 5)).astype(np.float32))
START = np.random.default_rng(1).normal(size=(40, 2))


def divergence(target, points):
    kernel = 1 / (1 + ((points[:, None] - points) ** 2).sum(axis=2))
    others = ~np.eye(len(points), dtype=bool)
    return target[others] @ np.log(target[others] * kernel[others].sum() / kernel[others])


def test_the_gradient_is_that_of_the_divergence():
    target, steps = affinities(UNITS, 10), 1e-5 * np.eye(START.size).reshape(-1, *START.shape)
    rises = [divergence(target, START + step) - divergence(target, START - step) for step in steps]
    np.testing.assert_allclose(
        kl_gradient(target, START).ravel(), np.divide(rises, 2e-5), atol=1e-6
    )


def test_affinities_have_the_perplexity_that_was_asked_for():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)  # on a circle p(j|i) is symmetric
    given = 40 * affinities(np.c_[np.cos(angles), np.sin(angles)].astype(np.float32), 7)[0, 1:]
    np.testing.assert_allclose(np.exp(-given @ np.log(given)), 7, rtol=1e-3)


def test_neighbours_are_kept_as_well_as_scikit_learn_keeps_them():
    start = (1e-4 * START).astype(np.float32)
    theirs = TSNE(perplexity=20, init=start.copy(), method="exact").fit_transform(UNITS)
    assert trustworthiness(UNITS, tsne(UNITS, start)) > trustworthiness(UNITS, theirs) - 0.03
