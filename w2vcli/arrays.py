"""Names for the array types that pass between modules."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Ids: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]


def unit_rows(matrix: Floats) -> Floats:
    """Scale each row (or a lone vector) to length 1. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...i,...i->...", matrix, matrix))[..., None]
    lengths[lengths == 0] = 1
    return matrix / lengths
