"""Matrices in fewer bits. Each row is stored over a scale of its own, so that none overflows."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Precision = Literal["float32", "float16", "int8"]
Arrays = dict[str, NDArray[Any]]

_MATRICES = ("vectors", "subwords.vectors", "senses.vectors", "senses.centres")


def quantize(arrays: Arrays, precision: Precision) -> Arrays:
    """A row's largest magnitude becomes 127 in int8, and 1 in float16."""
    if precision == "float32":
        return arrays
    stored = dict(arrays)
    for name in filter(arrays.__contains__, _MATRICES):
        scales = np.abs(arrays[name]).max(axis=1) / (127 if precision == "int8" else 1)
        scales = np.maximum(scales, np.finfo(np.float32).tiny)
        scaled = arrays[name] / scales[:, None]
        stored[name] = (np.rint(scaled) if precision == "int8" else scaled).astype(precision)
        stored[f"{name}.scales"] = scales
    return stored


def dequantize(stored: Arrays) -> Arrays:
    arrays = dict(stored)
    for name in _MATRICES:
        if (scales := arrays.pop(f"{name}.scales", None)) is not None:
            if stored[name].ndim != 2:
                raise ValueError(f"{name} is no matrix")
            with np.errstate(all="ignore"):  # its readers refuse NaN and infinity
                arrays[name] = stored[name] * scales.reshape(len(stored[name]), 1)
    return arrays
