"""From many dimensions to two."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from w2vcli.arrays import Floats, unit_rows
from w2vcli.errors import UsageError
from w2vcli.plots.labels import Points
from w2vcli.plots.tsne import tsne

Projection = Literal["pca", "tsne"]
FEWEST_FOR_TSNE = 4


def project(units: Floats, method: Projection, seed: int) -> tuple[Points, str]:
    """A point for each vector, and a caption that says how far to trust the picture."""
    points, kept = _principal_components(units)
    if method == "pca" or not points.any():
        return points, f"PCA of the unit vectors; it keeps {kept:.0%} of their variance"
    if len(units) < FEWEST_FOR_TSNE:
        raise UsageError(f"t-SNE needs {FEWEST_FOR_TSNE} words or more. Use `method='pca'`.")
    # Starting from PCA keeps the large-scale layout; t-SNE wants that start small.
    # Given a start it makes no random choice, so the seed acts only here.
    start = points / points.std() + np.random.default_rng(seed).normal(0, 0.3, points.shape)
    points = tsne(units, (1e-4 * start).astype(np.float32)).astype(float)
    caption = "t-SNE: near words are alike, but long distances mean little"
    return _principal_components(points)[0], caption  # turned to lie wide


def project_along(units: Floats, arrows: Sequence[tuple[int, int]]) -> tuple[Points, str]:
    """Plain PCA shows how pairs differ from each other, and hides the relation that they share."""
    along = unit_rows(np.mean([units[head] - units[tail] for tail, head in arrows], axis=0))
    across, _ = _principal_components(units - np.outer(units @ along, along))
    caption = "Across: the arrows' mean direction, which favours them. Up: PCA of what remains"
    return np.stack([units @ along, across[:, 0]], axis=1), caption


def _principal_components(units: Floats | Points) -> tuple[Points, float]:
    centred = units.astype(float) - units.mean(axis=0, dtype=float)
    left, spread, _ = np.linalg.svd(centred, full_matrices=False)
    points = np.zeros((len(units), 2))
    points[:, : len(spread[:2])] = left[:, :2] * spread[:2]
    total = float((spread**2).sum())
    return points, float((points**2).sum()) / total if total else 1.0
