"""The hierarchical softmax, over a Huffman tree (Mikolov et al. 2013).

A word is a leaf, and each inner node n has an output u. From the root down, a word's path turns
one way (y = 1) or the other (y = -1) at each node:

    loss = -Σ over the nodes n above the true word of log σ(y x·u_n)

The root is row 0 and busier nodes come first, so hot-row copies serve the top of the tree.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Floats, Ids, Longs
from w2v_kernels.word2vec.loss import Loss, Targets, TrueWords, new_targets
from w2v_kernels.word2vec.rows import Outputs


class Paths(NamedTuple):
    """Word w's path has the nodes `nodes[first[w] : first[w + 1]]`, from the leaf up."""

    nodes: Ids
    signs: Floats
    first: Ids  # (V + 1,)


@dataclass(frozen=True)
class HierarchicalSoftmax(Loss):
    paths: Paths
    depth: float  # of the average true word

    @property
    def untrained(self) -> float:
        return self.depth * math.log(2)

    def scores(self, true_words: int) -> int:
        return math.ceil(self.depth * true_words)

    def output_uses(self, uses: Floats) -> Floats:
        each = np.repeat(uses, np.diff(self.paths.first))
        return np.bincount(self.paths.nodes, each, len(uses)).astype(np.float32)

    def step(self, outputs: Outputs, true: TrueWords, place: int) -> Targets:
        depths = self.paths.first[true.words + 1] - self.paths.first[true.words]
        ends = np.concatenate([[0], depths.cumsum()], dtype=np.int32)
        joined = Paths(np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float32), ends)
        _join_paths(self.paths, true.words, joined)
        return new_targets(outputs, TrueWords(joined.nodes, ends[true.first]), joined.signs)


def hierarchical_softmax(counts: Longs, uses: Floats) -> HierarchicalSoftmax:
    """The tree follows `counts` (V,). `uses` (V,) is how often each word is met in training."""
    words = len(counts)
    # Leaves are numbered from `words - 1` on, after the inner nodes.
    parents, signs = np.zeros(2 * words - 1, np.int32), np.zeros(2 * words - 1, np.float32)
    weights = np.concatenate([np.zeros(words - 1, np.int64), counts])
    _merge_lightest(weights, words - 1 + np.argsort(-counts, kind="stable"), parents, signs)
    levels = [np.arange(words - 1, 2 * words - 1, dtype=np.int32)]
    while (above := parents[levels[-1]]).any():
        levels.append(above)
    below = np.stack(levels, axis=1)  # each word and its ancestors, then zeros from the root on
    depths, below = np.count_nonzero(below, axis=1), below[below > 0]
    first = np.concatenate([[0], depths.cumsum()], dtype=np.int32)
    paths = Paths(parents[below], signs[below], first)
    return HierarchicalSoftmax(paths, float(np.average(depths, weights=uses)))


@kernel
def _merge_lightest(weights: Longs, descending: Longs, parents: Ids, signs: Floats) -> None:
    """Huffman's method. Nodes are made in order of weight, so no heap is needed."""
    leaf, node = len(descending) - 1, len(descending) - 2
    for parent in range(len(descending) - 2, -1, -1):
        for sign in -1, 1:
            if leaf >= 0 and (node == parent or weights[descending[leaf]] <= weights[node]):
                child, leaf = descending[leaf], leaf - 1
            else:
                child, node = node, node - 1
            parents[child], signs[child] = parent, sign
            weights[parent] += weights[child]


@kernel
def _join_paths(paths: Paths, words: Ids, joined: Paths) -> None:
    for k in range(len(words)):
        source, start = np.uint64(paths.first[words[k]]), np.uint64(joined.first[k])
        for n in range(np.uint64(joined.first[k + 1]) - start):
            joined.nodes[start + n] = paths.nodes[source + n]
            joined.signs[start + n] = paths.signs[source + n]
