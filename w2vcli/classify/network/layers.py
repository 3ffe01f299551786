"""A stack of dense layers with ReLU between them and a softmax on top."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.formats.container import Container


class Layer(NamedTuple):
    weights: Floats  # inputs × outputs
    bias: Floats

    @classmethod
    def unpack(cls, container: Container, weights: str, bias: str) -> Self:
        """From the arrays of those names."""
        matrix = container.array(weights, None, None)
        return cls(matrix, container.array(bias, matrix.shape[1]))


def activations(layers: Sequence[Layer], inputs: Floats) -> list[Floats]:
    """What goes into each layer, and then the scores that come out of the last."""
    values = [inputs]
    for layer in layers:
        output = values[-1] @ layer.weights
        output += layer.bias
        values.append(output if layer is layers[-1] else np.maximum(output, 0, out=output))
    return values


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def class_scores(layers: Sequence[Layer], inputs: Floats) -> Floats:
    return activations(layers, inputs)[-1]


def backpropagate(
    layers: Sequence[Layer],
    inputs: Floats,
    targets: Longs,
    gradients: Sequence[Layer],
    learned: int | None = None,
) -> Floats:
    """Fill `gradients` for the loss Σ −log softmax(scores)[target], and return that of `inputs`.

    `delta` is the gradient at a layer's output. At the last it is softmax − onehot(target).
    If only the first `learned` columns of `inputs` can change, the gradient has only those.
    """
    *values, scores = activations(layers, inputs)
    delta = softmax(scores)
    delta[np.arange(len(targets)), targets] -= 1
    for depth in reversed(range(len(layers))):
        np.matmul(values[depth].T, delta, out=gradients[depth].weights)
        delta.sum(axis=0, out=gradients[depth].bias)
        delta = delta @ layers[depth].weights[: None if depth else learned].T
        if depth > 0:
            delta *= values[depth] > 0
    return delta
