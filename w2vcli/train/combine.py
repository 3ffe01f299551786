"""From the two learned matrices to one vector for each word."""

import numpy as np

from w2vcli.arrays import Floats, Longs, row_blocks, unit_rows
from w2vcli.corpus.corpus import Corpus
from w2vcli.train.settings import OUTPUT_SHARE, Combine
from w2vcli.vectors.vectors import Model, Vectors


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
            return blend(inputs, outputs, counts, OUTPUT_SHARE)


def blend(inputs: Floats, outputs: Floats, counts: Longs, output_share: float) -> Floats:
    """unit(input - centre) + output_share * unit(output - centre)"""
    blended = np.zeros(inputs.shape, np.float32)
    for matrix, share in (inputs, 1), (outputs, output_share):
        middle = centre(matrix, counts)
        for block in row_blocks(matrix):
            blended[block] += np.float32(share) * unit_rows(matrix[block] - middle)
    return blended


def centre(matrix: Floats, counts: Longs) -> Floats:
    """The direction that all words share. The many rare words must not decide what that is."""
    weights = (counts**0.75).astype(np.float32)
    return np.einsum("w,wd->d", weights / weights.sum(), matrix)
