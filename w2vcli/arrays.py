"""Names for the array types that pass between modules."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Ids: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]

MAX_VALUE = 1e15  # beyond it, a squared length can overflow float32


def unit_rows(matrix: Floats) -> Floats:
    """Scale each row (or a lone vector) to length 1. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...i,...i->...", matrix, matrix))[..., None]
    lengths[lengths == 0] = 1
    return matrix / lengths


def row_blocks(matrix: Floats) -> list[slice]:
    """Cuts a matrix's rows into parts of about 1 MB, to spare temporaries of its full size."""
    step = max(1, 2**18 // matrix.shape[1])
    return [slice(start, start + step) for start in range(0, len(matrix), step)]
