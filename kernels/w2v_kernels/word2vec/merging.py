"""Taking the updates that a copy of a matrix has made, and merging those of several copies.

D is the dimension without padding, and a matrix may be wider.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Floats, Ids, prefetch_rows

_LARGEST_STEP = np.float32(127)
_TINY = np.float32(1e-30)
_AHEAD = 4  # rows


class Updates(NamedTuple):
    """The updates Δ = norm × steps / 127 of n rows, in a byte for each number.

    Rounding changes Δ by √(D / 12) / 127 of its length: 3% at D = 128, far less than SGD's noise.
    """

    steps: NDArray[np.int8]  # (n, D)
    norms: Floats  # (n,)


class Sums(NamedTuple):
    """Over the copies. Each Δ is p q + r, for its row's unit vector q and r orthogonal to that."""

    updates: Floats  # (n, D): ΣΔ
    squares: Floats  # (n,): Σ|r|²


@kernel
def take_updates(copy: Floats, base: Floats, rows: Ids, out: Updates) -> None:
    """out = copy[rows] - base[rows], for rows (n,). That leaves the difference in `copy`."""
    for k in range(len(rows)):
        prefetch_rows(copy, rows[min(k + _AHEAD, len(rows) - 1)])
        prefetch_rows(base, rows[min(k + _AHEAD, len(rows) - 1)])
        update, start = copy[rows[k]], base[rows[k]]
        for d in range(len(update)):
            update[d] -= start[d]
        _round_into(update, out, k)


@kernel
def add_updates(updates: Updates, axes: Floats, axis_of: Ids, sums: Sums) -> None:
    """Add one copy's updates to the sums. Row k has q = axes[axis_of[k]]."""
    for k in range(len(axis_of)):
        norm, steps, q = updates.norms[k], updates.steps[k], axes[axis_of[k]]
        if norm != 0:
            scale, total, p = norm / _LARGEST_STEP, sums.updates[k], np.float32(0)
            for d in range(len(steps)):
                update = scale * np.float32(steps[d])
                total[d] += update
                p += update * q[d]
            sums.squares[k] += max(norm * norm - p * p, 0)


@kernel
def merge_sums(
    sums: Sums, axes: Floats, axis_of: Ids, copies: int, gain: float, out: Updates
) -> None:
    """out = mean(p) q + b Σr, where b = min(1, gain Σ|r|² / |Σr|²).

    Copies that saw different things make orthogonal updates, which should add up. Copies that each
    went all the way to the same optimum make equal updates, which should be averaged. Along q
    the loss is steepest, and each copy mends the same error with whatever rows it meets. A sum
    would overshoot there, though no one row shows it.
    """
    for k in range(len(axis_of)):
        total, q = sums.updates[k], axes[axis_of[k]]
        p = _dot(total, q)
        rest = max(_dot(total, total) - p * p, _TINY)
        b = np.float32(min(1.0, gain * sums.squares[k] / rest))
        for d in range(len(total)):
            total[d] = b * total[d] + (np.float32(1 / copies) - b) * p * q[d]
        _round_into(total, out, k)


@kernel
def apply_updates(updates: Updates, rows: Ids, matrix: Floats) -> None:
    """matrix[rows] += updates."""
    for k in range(len(rows)):
        row, steps, scale = matrix[rows[k]], updates.steps[k], updates.norms[k] / _LARGEST_STEP
        for d in range(len(steps)):
            row[d] += scale * np.float32(steps[d])


@kernel
def copy_rows(source: Floats, rows: Ids, target: Floats) -> None:
    """target[rows] = source[rows], without NumPy's temporary."""
    for k in range(len(rows)):
        prefetch_rows(source, rows[min(k + _AHEAD, len(rows) - 1)])
        prefetch_rows(target, rows[min(k + _AHEAD, len(rows) - 1)])
        values, row = source[rows[k]], target[rows[k]]
        for d in range(len(row)):
            row[d] = values[d]


@inlined
def _dot(a: Floats, b: Floats) -> np.float32:
    total = np.float32(0)
    for d in range(len(a)):
        total += a[d] * b[d]
    return total


@inlined
def _round_into(update: Floats, out: Updates, k: int) -> None:
    norm, steps = np.sqrt(_dot(update, update)), out.steps[k]
    out.norms[k], scale = norm, _LARGEST_STEP / max(norm, _TINY)
    for d in range(len(steps)):
        steps[d] = np.int32(np.rint(update[d] * scale))
