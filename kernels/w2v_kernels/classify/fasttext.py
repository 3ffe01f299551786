"""A fastText classifier: hashes of words, sums of quantised rows, and each text's best labels.

Bag b is `rows[starts[b] : starts[b + 1]]`. The `best_` kernels fill best (N, K + 1) and scores
from the left, the best first; the last column is scratch. A label's score is log(p + 1e-5).

fastText's sigmoid is a table. It makes scores tie, and the order of tied labels is whatever
fastText's binary heap leaves. The heap here therefore makes the same moves.
"""

import math

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.jit import exact_kernel, inlined, kernel
from w2v_kernels.simd.matrices import Bytes, Floats, Ids, Longs, prefetch_rows

_FNV_START, _FNV_PRIME = 2166136261, 16777619
_AHEAD = 8  # how many entries early a row is prefetched


@kernel
def hash_words(lines: NDArray[np.int8], hashes: Ids) -> None:
    """32-bit FNV-1a of each word, over signed bytes. lines (N,) has a line feed after each."""
    count, value = 0, _FNV_START
    for byte in lines:
        if byte == 10:
            hashes[count] = value
            count, value = count + 1, _FNV_START
        else:
            value = (value ^ byte) * _FNV_PRIME


@exact_kernel
def add_quantised_rows(
    codes: Bytes, centroids: Floats, norms: Floats, starts: Longs, rows: Ids, sums: Floats
) -> None:
    """sums[b] += the rows of bag b, where part m of row r is norms[r] centroids[m, codes[r, m]].

    codes (R, M), centroids (M, 256, W), norms (R,), sums (B, D), with (M - 1) W < D <= M W.
    """
    width = centroids.shape[2]
    for bag in range(len(sums)):
        total = sums[bag]
        for entry in range(starts[bag], starts[bag + 1]):
            prefetch_rows(codes, rows[min(entry + _AHEAD, len(rows) - 1)])  # type: ignore[arg-type]
            row, norm = codes[rows[entry]], norms[rows[entry]]
            for k in range(width):  # outermost, as a part is usually just two wide
                for part in range((len(total) - k + width - 1) // width):
                    total[np.uint64(part * width + k)] += norm * centroids[part, row[part], k]


@exact_kernel
def best_of_all(probabilities: Floats, threshold: np.float32, best: Ids, scores: Floats) -> None:
    """From probabilities (N, L)."""
    for text in range(len(probabilities)):
        size = 0
        for label, p in enumerate(probabilities[text]):
            if p >= threshold:
                size = _offer(best[text], scores[text], size, label, _score(p))
        _sort(best[text], scores[text], size)


@exact_kernel
def best_in_tree(
    hidden: Floats,
    weights: Floats,
    children: Ids,
    threshold: np.float32,
    stack: Ids,
    stack_scores: Floats,
    best: Ids,
    scores: Floats,
) -> None:
    """Hierarchical softmax, searched depth first. A branch that scores too low is left.

    hidden (N, D), weights (L, D), children (L - 1, 2); the stacks (L,) are scratch.
    Nodes below L are labels, and the root is the last. From node L + i, the second child has

        p = σ(hidden · weights[i])      and a path's score is the sum of its steps'
    """
    labels, floor = len(children) + 1, _score(threshold)
    for text in range(len(hidden)):
        stack[0], stack_scores[0], depth, size = 2 * labels - 2, 0, 1, 0
        while depth > 0:
            depth -= 1
            node, score = stack[depth], stack_scores[depth]
            if score < floor or (size == best.shape[1] - 1 and score < scores[text, 0]):
                continue
            if node < labels:
                size = _offer(best[text], scores[text], size, node, score)
                continue
            inner, x = node - labels, np.float32(0)
            for d in range(hidden.shape[1]):
                x += hidden[text, d] * weights[inner, d]
            p = np.float32(1 / np.float64(np.float32(1) + np.exp(-x)))
            stack[depth], stack_scores[depth] = children[inner, 1], score + _score(p)
            stack[depth + 1] = children[inner, 0]
            stack_scores[depth + 1] = score + _score(np.float32(1 - np.float64(p)))
            depth += 2
        _sort(best[text], scores[text], size)


@inlined
def _score(p: np.float32) -> np.float32:
    return np.float32(math.log(np.float64(p) + 1e-5))


@inlined
def _offer(labels: Ids, scores: Floats, size: int, label: int, score: np.float32) -> int:
    """Put a label into a heap with its worst on top, and return the heap's new size."""
    is_full = size == len(labels) - 1
    if not is_full or score >= scores[0]:
        _sift_up(labels, scores, size, label, score)
        if is_full:
            _pop(labels, scores, size)
    return size if is_full else size + 1


@inlined
def _sort(labels: Ids, scores: Floats, size: int) -> None:
    for last in range(size - 1, 0, -1):
        _pop(labels, scores, last)


@inlined
def _pop(labels: Ids, scores: Floats, last: int) -> None:
    """Move the top to the last place. Its hole sinks to a leaf, by the second child on a tie, and
    the item that was last rises from there."""
    hole, label, score = 0, labels[last], scores[last]
    labels[last], scores[last] = labels[0], scores[0]
    while 2 * hole + 1 < last:
        child = 2 * hole + 2
        if child == last or scores[child] > scores[child - 1]:
            child -= 1
        labels[hole], scores[hole], hole = labels[child], scores[child], child
    _sift_up(labels, scores, hole, label, score)


@inlined
def _sift_up(labels: Ids, scores: Floats, hole: int, label: int, score: np.float32) -> None:
    while hole > 0 and scores[(hole - 1) // 2] > score:
        parent = (hole - 1) // 2
        labels[hole], scores[hole], hole = labels[parent], scores[parent], parent
    labels[hole], scores[hole] = label, score
