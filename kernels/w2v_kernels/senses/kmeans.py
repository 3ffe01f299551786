"""Spherical k-means: points and centres are unit vectors, and a point joins the nearest centre."""

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.dense import add_product, clear, dot, normalise
from w2v_kernels.simd.matrices import Floats, Ids
from w2v_kernels.simd.operations import LANES, add_to, load, store


@kernel
def seed_centres(points: Floats, draws: Floats, centres: Floats, distances: Floats) -> None:
    """k-means++. points (N, D), draws (K,) in [0, 1), centres (K, D), distances (N,): scratch.

        P(x is the next centre) ∝ min over the centres c so far of (1 - x·c)^8

    The high power gives a rare sense a good chance of a centre.
    """
    for i in range(len(points)):
        distances[i] = 2**8
    for k in range(len(centres)):
        left, chosen = draws[k] * distances.sum(), 0
        while chosen < len(points) - 1 and left >= distances[chosen]:
            left -= distances[chosen]
            chosen += 1
        for d in range(0, points.shape[1], LANES):
            store(centres, k, d, load(points, chosen, d))
        for i in range(len(points)):
            distances[i] = min(distances[i], (1 - dot(points, i, centres, k)) ** 8)


@kernel
def refine(
    points: Floats, centres: Floats, labels: Ids, rounds: int, columns: Floats, cosines: Floats
) -> None:
    """Lloyd's algorithm on the first `len(labels)` points, until no label changes.

    points (N, D), centres (K, D), labels: -1 at first. Scratch: columns (D, K), cosines (N, K).

        labels = argmax(points @ centres.T)      centres[k] = unit(Σ points[labels == k]), or zero
    """
    for _ in range(rounds):
        for k in range(len(centres)):
            for d in range(centres.shape[1]):
                columns[d, k] = centres[k, d]
        clear(cosines)
        add_product(cosines, points, columns, False)
        if _label(cosines, len(centres), labels) == 0:
            return
        clear(centres)
        for i, label in enumerate(labels):
            for d in range(0, points.shape[1], LANES):
                add_to(centres, label, d, load(points, i, d))
        for k in range(len(centres)):
            normalise(centres, k)


@inlined
def _label(cosines: Floats, centres: int, labels: Ids) -> int:
    changes = 0
    for i in range(len(labels)):
        best, best_cosine = 0, cosines[i, 0]
        for k in range(1, centres):
            best = k if cosines[i, k] > best_cosine else best
            best_cosine = max(best_cosine, cosines[i, k])
        changes += labels[i] != best
        labels[i] = best
    return changes
