"""From a fastText classifier's hidden layer to its best labels, under each of its losses."""

import numpy as np

from w2v_kernels.classify.fasttext_labels import best_in_tree, best_of_all
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.formats.fasttext import FastTextFile, Quantised, check_numbers
from w2vcli.vectors.bags import ABSENT


class OutputLayer:
    def __init__(self, file: FastTextFile) -> None:
        self._loss, matrix = file.loss, file.outputs
        if isinstance(matrix, Quantised):
            weights, self._norms = matrix.directions()[:, : file.dim], matrix.norms
        else:
            weights, self._norms = matrix, np.ones(len(matrix), np.float32)
        with np.errstate(all="ignore"):
            check_numbers(weights, file.name)
            check_numbers(weights * self._norms[:, None], file.name)
        self._weights = np.array(weights if self._loss == "hs" else weights.T, order="C")
        self._children = huffman_tree(file.labels.counts) if self._loss == "hs" else None

    def best(self, hidden: Floats, k: int, threshold: float) -> tuple[Ids, Floats]:
        """Up to `k` labels for each row and then ABSENT, and their probabilities or else 0."""
        labels, floor = len(self._norms), np.float32(threshold)
        best = np.full((len(hidden), min(k, labels)), ABSENT, np.int32)
        scores, scratch = np.full(best.shape, -np.inf, np.float32), np.empty(labels, np.float32)
        layer = hidden, self._weights, self._norms
        if self._children is None:
            best_of_all(*layer, self._loss == "softmax", floor, scratch, best, scores)
        else:
            stack = np.empty(labels, np.int32)
            best_in_tree(*layer, self._children, floor, stack, scratch, best, scores)
        return best, np.exp(scores)


def huffman_tree(counts: Longs) -> Ids:
    """The two children of each inner node, the rarer first. `counts` fall from label to label.

    Inner node i has the number len(counts) + i. On a tie it is taken before a label.
    """
    weights, children = counts.tolist(), []
    leaf, inner = len(counts) - 1, len(counts)
    for _ in range(2 * len(counts) - 2):
        if leaf >= 0 and (inner == len(weights) or weights[leaf] < weights[inner]):
            children.append(leaf)
            leaf -= 1
        else:
            children.append(inner)
            inner += 1
        if len(children) % 2 == 0:
            weights.append(weights[children[-2]] + weights[children[-1]])
    return np.array(children, np.int32).reshape(-1, 2)
