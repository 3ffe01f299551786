"""Exact t-SNE (van der Maaten and Hinton 2008).

A map has at most a thousand words. For so few, whole matrices are faster than scikit-learn's tree.
"""

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.report import progress

PERPLEXITY = 30
EXAGGERATION = 4
PHASES = ((100, EXAGGERATION, 0.5), (600, 1, 0.8))  # steps, the factor on P, and the momentum
_BISECTIONS = 24


def tsne(units: Floats, start: Floats) -> Floats:
    """Move the points (N, 2) down the gradient of KL(P ‖ Q), with a gain for each coordinate."""
    from threadpoolctl import threadpool_limits

    wanted = affinities(units, min(PERPLEXITY, len(units) / 2))
    points, rate = start.copy(), max(len(units) / EXAGGERATION / 4, 50)
    total = sum(steps for steps, _, _ in PHASES)
    with threadpool_limits(1), progress("Laying out", total, "steps") as advance:
        for steps, factor, momentum in PHASES:
            target, update, gains = factor * wanted, np.zeros_like(points), np.ones_like(points)
            for _ in range(steps):
                gradient = kl_gradient(target, points)
                gains = np.maximum(np.where(update * gradient < 0, gains + 0.2, gains * 0.8), 0.01)
                update = momentum * update - rate * gains * gradient
                points += update
                advance(1)
    return points


def affinities(units: Floats, perplexity: float) -> Floats:
    """P (N, N): the symmetric mean of p(j|i) ∝ exp(β_i cos(i, j)), each β_i set by bisection."""
    cosines = units @ units.T
    np.fill_diagonal(cosines, -1)
    gaps = cosines - cosines.max(axis=1, keepdims=True)
    log_beta = np.zeros((len(units), 1), np.float32)
    for step in range(_BISECTIONS):
        logits = np.maximum(np.exp(log_beta) * gaps, -40)  # denormal numbers are slow
        np.fill_diagonal(weights := np.exp(logits), 0)
        sums = weights.sum(axis=1, keepdims=True)
        entropy = np.log(sums) - np.vecdot(weights, logits)[:, None] / sums
        log_beta += np.sign(entropy - np.log(perplexity)) * 8 / 2**step
    given = weights / sums
    return np.asarray((given + given.T) / (2 * len(units)))


def kl_gradient(target: Floats, points: Floats) -> Floats:
    """4 Σ_j (P_ij − Q_ij) W_ij (y_i − y_j), where W = 1 / (1 + |y_i − y_j|²) and Q = W / ΣW."""
    squares, ones = np.vecdot(points, points), np.ones(len(points), points.dtype)
    left, right = np.c_[points, ones, squares], np.c_[-2 * points, squares + 1, ones]
    kernel = left @ right.T
    np.reciprocal(kernel, out=kernel)
    np.fill_diagonal(kernel, 0)
    forces = kernel / -(ones @ kernel).sum()
    forces += target
    forces *= kernel
    sums = forces @ left  # Σ_j F_ij y_j, and then Σ_j F_ij
    return np.asarray(4 * (sums[:, 2:3] * points - sums[:, :2]))
