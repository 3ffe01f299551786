"""From the two learned matrices to one vector for each word."""

import numpy as np

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.corpus import Corpus
from w2vcli.train.settings import Combine
from w2vcli.vectors.vectors import Model, Vectors

_OUTPUT_SHARE = 0.45  # outputs know more of topic, inputs more of grammar


def combined_model(
    corpus: Corpus, inputs: Floats, outputs: Floats, how: Combine, losses: list[float]
) -> Model:
    matrix = combine(inputs, outputs, how, corpus.lifetime_counts)
    vectors = Vectors(corpus.vocabulary, matrix, corpus.tokenizer)
    return Model(vectors, inputs, outputs, losses=losses)


def combine(inputs: Floats, outputs: Floats, how: Combine, counts: Longs) -> Floats:
    match how:
        case "input":
            return inputs
        case "sum":
            return inputs + outputs
        case "concat":
            return np.hstack([inputs, outputs])
        case "blend":
            inputs, outputs = (unit_rows(centred(matrix, counts)) for matrix in (inputs, outputs))
            return inputs + np.float32(_OUTPUT_SHARE) * outputs


def centred(matrix: Floats, counts: Longs) -> Floats:
    """Less the direction that all words share. The many rare words must not decide what that is."""
    weights = (counts**0.75).astype(np.float32)
    return matrix - np.einsum("w,wd->d", weights / weights.sum(), matrix)
