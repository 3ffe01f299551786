"""The logistic function and its loss, a vector at a time and without a table."""

from typing import Any

from w2v_kernels.jit import inlined
from w2v_kernels.simd.operations import absolute, where_less


@inlined
def logistic(z: Any) -> tuple[Any, Any]:
    """σ(-z) and log(1 + exp(-z)) for each lane, to about 1e-5, whatever the size of z."""
    # exp(-|z|) is the 16th power of a polynomial. Both polynomials are least-squares fits.
    t = where_less(absolute(z), 16.0, absolute(z), 16.0)
    e = 1.0 + t * (-0.062499801 + t * (0.001952623 + t * (-4.033157e-05 + t * 5.43219e-07)))
    e *= e
    e *= e
    e *= e
    e *= e
    log_one_plus_e = e * (
        0.999397 + e * (-0.491216 + e * (0.2879318 + e * (-0.1347412 + e * 0.03179518)))
    )
    return where_less(z, 0.0, 1.0, e) / (1.0 + e), log_one_plus_e - where_less(z, 0.0, z, 0.0)
