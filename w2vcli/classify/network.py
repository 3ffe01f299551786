"""A stack of dense layers with ReLU between them and a softmax on top."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Floats, Longs


class Layer(NamedTuple):
    weights: Floats  # inputs × outputs
    bias: Floats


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
    layers: Sequence[Layer], inputs: Floats, targets: Longs, gradients: Sequence[Layer]
) -> Floats:
    """Fill `gradients` for the loss Σ −log softmax(scores)[target], and return that of `inputs`.

    At the scores the gradient is softmax(scores) − onehot(target).
    """
    *values, scores = activations(layers, inputs)
    slope = softmax(scores)
    slope[np.arange(len(targets)), targets] -= 1
    for depth in reversed(range(len(layers))):
        np.matmul(values[depth].T, slope, out=gradients[depth].weights)
        slope.sum(axis=0, out=gradients[depth].bias)
        slope = slope @ layers[depth].weights.T
        if depth > 0:
            slope *= values[depth] > 0
    return slope
