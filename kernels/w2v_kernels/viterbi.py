"""The best sequence of tags for each sentence."""

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.jit import kernel


@kernel
def best_paths(
    scores: NDArray[np.float32],
    starts: NDArray[np.int64],
    may_follow: NDArray[np.bool_],
    path: NDArray[np.int64],
) -> None:
    """Fill `path` with the tags of the highest total score in which each may follow the last.

    Sentence s has the rows starts[s] to starts[s + 1], and opens as if after tag 0. Each row of
    `scores` is overwritten with the totals of the best paths that end there.
    """
    tags = scores.shape[1]
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        for at in range(first, end):
            for tag in range(tags):
                best = np.float32(0 if at == first and may_follow[0, tag] else -np.inf)
                for last in range(tags if at > first else 0):
                    if may_follow[last, tag]:
                        best = max(best, scores[at - 1, last])
                scores[at, tag] += best
        for at in range(end - 1, first - 1, -1):
            best = np.float32(-np.inf)
            for tag in range(tags):
                if scores[at, tag] > best and (at == end - 1 or may_follow[tag, path[at + 1]]):
                    best, path[at] = scores[at, tag], tag
