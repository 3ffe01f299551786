"""Adam (Kingma and Ba 2015) with its usual constants. For the gradient g at step t, from 1:

    mean += 0.1 (g - mean)      square += 0.001 (g² - square)
    value -= rate √(1 - 0.999^t) / (1 - 0.9^t) × mean / (√square + 1e-8)

The factor after the rate makes up for both averages starting at zero.
"""

import numpy as np

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Floats

# Keeps the averages of an idle weight from decaying into denormal numbers, which are slow.
_FLOOR = np.float32(1e-16)


@kernel
def adam_step(
    values: Floats, gradient: Floats, mean: Floats, square: Floats, step: int, rate: float
) -> None:
    """One update in place, by the formulas above. All four arrays are (N,)."""
    size = np.float32(rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step))
    for at in range(len(values)):
        g = gradient[at]
        mean[at] += np.float32(0.1) * (g + _FLOOR - mean[at])
        square[at] += np.float32(0.001) * (g * g + _FLOOR - square[at])
        values[at] -= size * mean[at] / (np.sqrt(square[at]) + np.float32(1e-8))
