"""From sequences to a model: skip-gram, and then an axis for popularity."""

from dataclasses import replace

import numpy as np

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.corpus.corpus import Corpus
from w2vcli.train.checkpoint import Checkpointer
from w2vcli.train.engines.tasks import Cluster
from w2vcli.train.items.settings import ItemSettings
from w2vcli.train.word2vec import fitting as word2vec
from w2vcli.vectors.vectors import Model


def fit(
    corpus: Corpus,
    settings: ItemSettings,
    checkpointer: Checkpointer | None,
    base: Model | None,
    cluster: Cluster | None,
) -> Model:
    model = word2vec.fit(corpus, settings, checkpointer, base, cluster)
    if not settings.popularity_axis:
        return model
    matrix = with_popularity(model.vectors.matrix, corpus.lifetime_counts, settings.popularity_axis)
    return replace(model, vectors=replace(model.vectors, matrix=matrix))


def with_popularity(matrix: Floats, counts: Longs, length: float) -> Floats:
    """Unit rows whose last number tells how popular the item is:

        h = length * log count / log (highest count)      row = (√(1 - h²) unit(row[:-1]), h)

    A cosine gains h h', so any index of nearest neighbours prefers the items that people choose.
    """
    if not length:
        return unit_rows(matrix)
    h = (length * np.log(counts) / np.log(max(counts.max(), 2))).astype(np.float32)[:, None]
    return np.hstack([np.sqrt(1 - h * h) * unit_rows(matrix[:, :-1]), h])
