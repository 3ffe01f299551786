"""Viterbi's algorithm: the allowed sequence of tags with the highest total score.

    total[at, tag] = score[at, tag] + max of total[at - 1, last], where `tag` may follow `last`

A sentence opens as if after tag 0.
"""

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Floats, Longs

_IMPOSSIBLE = np.float32(-np.inf)


@kernel
def best_paths(scores: Floats, starts: Longs, may_follow: NDArray[np.bool_], path: Longs) -> None:
    """Write each token's tag to `path`. The totals overwrite the scores.

    scores (N, T), may_follow (T, T), path (N,). Sentence s has the rows starts[s] to starts[s + 1].
    """
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        _forward(scores[first:end], may_follow)
        _trace_back(scores[first:end], may_follow, path[first:end])


@inlined
def _forward(totals: Floats, may_follow: NDArray[np.bool_]) -> None:
    tags = totals.shape[1]
    for at in range(len(totals)):
        for tag in range(tags):
            best = _IMPOSSIBLE
            if at > 0:
                for last in range(tags):
                    if may_follow[last, tag]:
                        best = max(best, totals[at - 1, last])
            elif may_follow[0, tag]:
                best = np.float32(0)
            totals[at, tag] += best


@inlined
def _trace_back(totals: Floats, may_follow: NDArray[np.bool_], path: Longs) -> None:
    """From the end, take the tag with the highest total that the next one may follow."""
    end = len(totals) - 1
    for at in range(end, -1, -1):
        best = _IMPOSSIBLE
        for tag in range(totals.shape[1]):
            if totals[at, tag] > best and (at == end or may_follow[tag, path[at + 1]]):
                best, path[at] = totals[at, tag], tag
