"""A stack of dense layers with ReLU between them and a softmax on top."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.classify.predictions import activate
from w2vcli.formats.container import Container
from w2vcli.threads import one_blas_thread


class Layer(NamedTuple):
    weights: Floats  # inputs × outputs
    bias: Floats


def pack_layers(container: Container, pattern: str, layers: Sequence[Layer]) -> None:
    """`pattern` names each array, from its layer's `{depth}` and its `{part}` of the layer."""
    for depth, layer in enumerate(layers):
        for part, array in layer._asdict().items():
            container.arrays[pattern.format(depth=depth, part=part)] = array


def unpack_layers(container: Container, pattern: str, count: int) -> list[Layer]:
    layers = []
    for depth in range(count):
        weights = container.array(pattern.format(depth=depth, part="weights"), None, None)
        bias = container.array(pattern.format(depth=depth, part="bias"), weights.shape[1])
        layers.append(Layer(weights, bias))
    return layers


def activations(layers: Sequence[Layer], inputs: Floats) -> list[Floats]:
    """What goes into each layer, and then the scores that come out of the last."""
    values = [inputs]
    for layer in layers:
        output = values[-1] @ layer.weights
        output += layer.bias
        values.append(output if layer is layers[-1] else np.maximum(output, 0, out=output))
    return values


def class_scores(layers: Sequence[Layer], inputs: Floats) -> Floats:
    with one_blas_thread():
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
    delta = activate(scores)
    delta[np.arange(len(targets)), targets] -= 1
    for depth in reversed(range(len(layers))):
        np.matmul(values[depth].T, delta, out=gradients[depth].weights)
        delta.sum(axis=0, out=gradients[depth].bias)
        delta = delta @ layers[depth].weights[: None if depth else learned].T
        if depth > 0:
            delta *= values[depth] > 0
    return delta
