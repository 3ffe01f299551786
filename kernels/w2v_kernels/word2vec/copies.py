"""Sends a thread to its own copies of the commonest words' rows. `train/hot_rows.py` says why."""

from typing import NamedTuple

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Ids


class Copies(NamedTuple):
    """The first `rows` rows of a matrix have copies in it, from row `first` on."""

    rows: int = 0
    first: int = 0


@inlined
def row_in_use(copies: Copies, row: int) -> int:
    return row + copies.first * (row < copies.rows)


@kernel
def redirect(rows: Ids, copies: Copies) -> None:
    for k in range(len(rows)):
        rows[k] = row_in_use(copies, rows[k])
