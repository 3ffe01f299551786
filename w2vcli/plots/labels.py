"""Placing labels beside their points so that none covers another."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from w2vcli.errors import W2vError

Points = NDArray[np.float64]  # a row of x and y for each, in typographic points

GAP = 3.0  # between a point and its label, and the half-width that labels leave free around it
_STEP = 4.0


def place_labels(points: Points, sizes: Points, canvas: Points, avoid: Points) -> Points:
    """The centre of each label: the nearest free place. Earlier labels have first choice."""
    dots = np.concatenate([points, avoid])
    centres = np.concatenate([dots, np.empty_like(points)])
    halves = np.concatenate([np.full_like(dots, GAP), sizes / 2])
    for at, point in enumerate(points, len(dots)):
        centres[at] = _nearest_free(point, halves[at], canvas, centres[:at], halves[:at])
    return centres[len(dots) :]


def _nearest_free(
    point: Points, half: Points, canvas: Points, centres: Points, halves: Points
) -> Points:
    reaches = halves + half
    gaps = (np.abs(centres - point) - reaches - half).max(axis=1)
    for distance, spots in _rings(point, half, float(np.hypot(*canvas))):
        near = gaps <= distance  # no other box can touch this ring
        (x, y), (reach_x, reach_y) = centres[near].T, reaches[near].T
        hits = (np.abs(spots[:, :1] - x) < reach_x) & (np.abs(spots[:, 1:] - y) < reach_y)
        free = ((spots >= half) & (spots <= canvas - half)).all(axis=1) & ~hits.any(axis=1)
        if free.any():
            return spots[free.argmax()]
    raise W2vError("There is no room for so many labels. Plot fewer words.")


def _rings(point: Points, half: Points, farthest: float) -> Iterator[tuple[float, Points]]:
    """Centres for a label at growing distances, each ring starting on the right."""
    for ring, distance in enumerate(np.arange(GAP + 0.5, farthest, _STEP)):
        angles = np.linspace(0, 2 * np.pi, min(16 + 4 * ring, 48), endpoint=False)
        angles = angles[np.argsort(np.arange(len(angles)) % (len(angles) // 4), kind="stable")]
        outward = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        on_square = outward / np.abs(outward).max(axis=1, keepdims=True)
        yield distance, point + on_square * (half + GAP) + outward * (distance - GAP)
