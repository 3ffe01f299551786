"""From word2vec's learned rows to its vectors. docs/recipe.md gives the reasons."""

import numpy as np

from w2vcli.arrays import Floats, Longs, row_blocks, unit_rows
from w2vcli.corpus.corpus import Corpus
from w2vcli.train.settings import centre, combine
from w2vcli.train.word2vec.ngrams import NgramTable, shared_ngrams
from w2vcli.train.word2vec.settings import ItemSettings, Word2VecSettings
from w2vcli.vectors.vectors import Model, Vectors

_RARITY_HALF_COUNT, _FIT_HALF_COUNT = 20, 10
_FULL_EVIDENCE = 0.33
_DIMS_PER_LIMITED = 12  # so the ten strongest directions of 128 are limited
_LEAST_WORDS, _LEAST_DIM = 2_000, 50  # with fewer, a direction is too much meaning to give up


def finish(
    corpus: Corpus, settings: Word2VecSettings, ngrams: NgramTable, rows: Floats, outputs: Floats
) -> Model:
    """`rows` has the words' own rows, which become their whole inputs, and then the n-grams'."""
    vocabulary, counts = corpus.vocabulary, corpus.lifetime_counts
    inputs, ngram_rows = np.split(rows, [len(outputs)])
    spelt = _add_ngrams(inputs, ngrams, ngram_rows, counts, settings) if len(ngram_rows) else inputs
    matrix = combine(spelt, outputs, settings.combine, counts, settings.output_share)
    del spelt  # as large as the vectors
    is_large = len(matrix) >= _LEAST_WORDS and settings.dim >= _LEAST_DIM
    has_axis = settings.combine == "blend" and settings.confidence_axis and is_large
    if has_axis:
        remove_rarity(matrix, counts)
    learned = ngram_rows if len(ngram_rows) else None
    if settings.fits_ngrams:
        ngrams = shared_ngrams(vocabulary, settings.ngram_lengths, settings.ngram_least_words)
        ngram_rows = add_spelling(matrix, ngrams, counts, settings)
    if has_axis:
        reshape(matrix, counts, settings.confidence_axis, settings.axis_half_count)
    if isinstance(settings, ItemSettings) and settings.popularity_axis:
        matrix = with_popularity(matrix, counts, settings.popularity_axis)
    subwords = ngrams.subwords(ngram_rows, matrix, settings.threads) if len(ngram_rows) else None
    vectors = Vectors(vocabulary, matrix, corpus.tokenizer, subwords)
    return Model(vectors, inputs, outputs, ngram_inputs=learned)


def confidence(counts: Longs, half: int) -> Floats:
    """A column of c / (c + half), for words seen c times."""
    return (counts / (counts + half)).astype(np.float32)[:, None]


def _add_ngrams(
    inputs: Floats, ngrams: NgramTable, rows: Floats, counts: Longs, settings: Word2VecSettings
) -> Floats:
    """Turn own rows into whole inputs, in place. Returns the inputs to combine.

    A rare word is nearly all n-grams, which puts `banksy` beside `bank`. So a blend takes

        own part + ngram_share * confidence * (n-grams' part - its centre)
    """
    spelling = ngrams.spelling(rows)
    middle = centre(spelling, counts)
    weights = settings.ngram_share * confidence(counts, settings.ngram_half_count)
    inputs /= ngrams.sizes()
    for block in row_blocks(inputs):
        weighted = inputs[block] + weights[block] * (spelling[block] - middle)
        inputs[block] += spelling[block]
        spelling[block] = weighted
    return spelling if settings.combine == "blend" else inputs


def add_spelling(
    matrix: Floats, ngrams: NgramTable, counts: Longs, settings: Word2VecSettings
) -> Floats:
    """Move each row, in place, towards what its n-grams predict. Returns the n-grams' rows.

        trust = clip(agreement * coverage / 0.33, 0, 1)
        row = unit(unit(row) + ngram_share * trust² / confidence * predicted)

    A rare word needs its spelling most. But `banksy` is not used as the other words in `bank` are,
    so its agreement is low and it stays where its contexts put it. And `carry` has only one n-gram
    in common with `card`, so its coverage is low.
    """
    for block in row_blocks(matrix):
        matrix[block] = unit_rows(matrix[block])
    weights = confidence(counts, _FIT_HALF_COUNT)
    evidence = ngrams.agreement(matrix, weights, settings.threads) * ngrams.coverage
    trust = np.clip(evidence / _FULL_EVIDENCE, 0, 1)
    shares = settings.ngram_share * trust**2 / confidence(counts, settings.ngram_half_count)
    rows = ngrams.add_fitted(matrix, weights, shares, settings.threads)
    for block in row_blocks(matrix):
        matrix[block] = unit_rows(matrix[block])
    return rows


def remove_rarity(matrix: Floats, counts: Longs) -> None:
    """Take from each row what a straight line in its confidence predicts, and scale it to length 1.

    Rare words share a direction that says only that they are rare, and lie near each other for it.
    """
    line = np.insert(confidence(counts, _RARITY_HALF_COUNT), 0, 1, axis=1)
    weighted = line.T * np.sqrt(counts, dtype=np.float32)
    fit = np.linalg.lstsq(weighted @ line, weighted @ matrix, rcond=1e-5)[0]
    for block in row_blocks(matrix):
        matrix[block] = unit_rows(matrix[block] - line[block] @ fit)


def reshape(matrix: Floats, counts: Longs, length: float, half: int) -> None:
    """Limit the rows' strongest principal directions, and put confidence in the last column.

    The strongest few mostly tell the parts of speech apart. Each is scaled until the rows vary no
    more along it than along the weakest of those few. The last column gets length * confidence, so
    a word seen a few times must be closer to rank among the nearest.
    """
    weights = (counts**0.75).astype(np.float32)
    moments = sum((matrix[b].T * weights[b]) @ matrix[b] for b in row_blocks(matrix))
    variances, directions = np.linalg.eigh(moments)  # in rising order
    limit = variances[-(len(variances) // _DIMS_PER_LIMITED)]
    scales = np.sqrt(limit / np.maximum(variances, limit))
    mapping, heights = (directions * scales) @ directions.T, length * confidence(counts, half)
    for block in row_blocks(matrix):
        matrix[block] = _with_heights(matrix[block] @ mapping, heights[block])


def with_popularity(matrix: Floats, counts: Longs, length: float) -> Floats:
    """Unit rows whose last number is length * log count / log (highest count).

    So any index of nearest neighbours prefers the items that people choose.
    """
    heights = (length * np.log(counts) / np.log(max(counts.max(), 2))).astype(np.float32)
    return _with_heights(matrix, heights[:, None]) if length else unit_rows(matrix)


def _with_heights(rows: Floats, h: Floats) -> Floats:
    """row = (√(1 - h²) unit(row[:-1]), h), so that the cosine of two rows gains h h'."""
    return np.hstack([np.sqrt(1 - h * h) * unit_rows(rows[:, :-1]), h])
