"""From the two learned matrices to one vector for each word."""

from typing import Literal

import numpy as np

from w2vcli.arrays import Floats, unit_rows

Combine = Literal["input", "sum", "concat", "blend"]


def combine(inputs: Floats, outputs: Floats, how: Combine) -> Floats:
    match how:
        case "input":
            return inputs
        case "sum":
            return inputs + outputs
        case "concat":
            return np.hstack([inputs, outputs])
        case "blend":
            return _centred_unit(inputs) + _centred_unit(outputs)


def _centred_unit(matrix: Floats) -> Floats:
    return unit_rows(matrix - matrix.mean(axis=0))
