"""Bags of table rows, the input layer of the classifiers.

Bag b is the sum of weights[e] * table[rows[e]] over the entries e from starts[b] to starts[b + 1].
"""

import numpy as np

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Floats, Ids, Longs


@kernel
def sum_bags(
    table: Floats, starts: Longs, rows: Ids, weights: Floats, bags: Longs, sums: Floats
) -> None:
    """table (V, D), rows (E,), weights (E,), bags (B,), sums (B, D):  sums[k] += bag bags[k]"""
    for place, bag in enumerate(bags):
        total = sums[place]
        for entry in range(starts[bag], starts[bag + 1]):
            weight, row = weights[entry], table[rows[entry]]
            if weight != 0:
                for d in range(len(total)):
                    total[d] += weight * row[d]


@kernel
def update_bags(
    table: Floats,
    starts: Longs,
    rows: Ids,
    weights: Floats,
    bags: Longs,
    gradients: Floats,
    history: Floats,
    rate: float,
) -> None:
    """AdaGrad on the rows in the chosen bags, with one sum of squares for each row.

    table (V, D), rows (E,), weights (E,), bags (B,), gradients (B, D), history (V,).

        g = weight * (the bag's gradient)      history += |g|²      row -= rate * g / √history
    """
    for place, bag in enumerate(bags):
        gradient = gradients[place]
        square = np.float32(0)
        for d in range(len(gradient)):
            square += gradient[d] * gradient[d]
        for entry in range(starts[bag], starts[bag + 1]):
            weight, at = weights[entry], rows[entry]
            if weight != 0:
                history[at] += weight * weight * square
                step, row = np.float32(rate * weight / np.sqrt(history[at])), table[at]
                for d in range(len(gradient)):
                    row[d] -= step * gradient[d]
