"""Random numbers without state: number n of a stream is a hash of the stream's seed and n."""

from typing import Any

import numpy as np

from w2v_kernels.jit import inlined

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 divided by the golden ratio


@inlined
def random_bits(seed: int, n: int) -> np.uint64:
    """64 bits, by the SplitMix64 finaliser. Streams need seeds that are far apart."""
    bits = np.uint64(seed) + np.uint64(n) * GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def below(bits: np.uint64, limit: int) -> Any:
    """A whole number in 0..limit-1, from the high half of the bits."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@inlined
def fraction(bits: np.uint64) -> np.float32:
    """A number in [0, 1), from the low bits: independent of `below` on the same bits."""
    return np.float32(np.int32(bits & np.uint64(0xFFFFFF))) * np.float32(2.0**-24)
