"""Taking the updates that a copy of a matrix has made, and merging those of several copies."""

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Floats, Ids
from w2v_kernels.simd.operations import LANES, absolute, add_to, load, store, total, zeros


@kernel
def take_updates(copy: Floats, base: Floats, rows: Ids, updates: Floats) -> int:
    """List the rows in which `copy` differs from `base`, with the differences, and undo them.

    copy, base and updates (V, D); rows (V,). Returns how many rows were listed.
    """
    count = 0
    for row in range(len(base)):
        size = zeros(1)
        for d in range(0, base.shape[1], LANES):
            update = load(copy, row, d) - load(base, row, d)
            store(updates, count, d, update)
            size += absolute(update)
        if total(size) != 0:
            for d in range(0, base.shape[1], LANES):
                store(copy, row, d, load(base, row, d))
            rows[count] = row
            count += 1
    return count


@kernel
def add_updates(rows: Ids, updates: Floats, sums: Floats, squares: Floats) -> None:
    """sums[rows] += Δ and squares[rows] += |Δ|², for rows (n,) and their updates Δ (n, D)."""
    for k in range(len(rows)):
        square = zeros(1)
        for d in range(0, sums.shape[1], LANES):
            update = load(updates, k, d)
            add_to(sums, rows[k], d, update)
            square += update * update
        squares[rows[k]] += total(square)


@kernel
def apply_sums(sums: Floats, squares: Floats, gain: float, matrix: Floats, rows: Ids) -> int:
    """row += min(1, gain × Σ|Δ|² / |ΣΔ|²) × ΣΔ. Clears the sums, and lists the rows updated.

    sums ΣΔ and matrix (V, D); squares Σ|Δ|² and rows (V,).

    Copies that saw different things make orthogonal updates, which should add up. Copies that each
    went all the way to the same optimum make equal updates, which should be averaged.
    """
    count = 0
    for row in range(len(matrix)):
        if squares[row] != 0:
            square = zeros(1)
            for d in range(0, matrix.shape[1], LANES):
                square += load(sums, row, d) * load(sums, row, d)
            scale = min(1.0, gain * squares[row] / total(square))
            for d in range(0, matrix.shape[1], LANES):
                add_to(matrix, row, d, load(sums, row, d) * scale)
                store(sums, row, d, zeros(1))
            squares[row] = 0
            rows[count] = row
            count += 1
    return count
