"""Every loss in the product. A new one needs a function that builds its `Problem`, named here."""

from collections.abc import Callable
from functools import partial

import numpy as np

from w2vcli.gradcheck import classifiers, glove, huang, word2vec
from w2vcli.gradcheck.check import Problem

LOSSES: dict[str, Callable[[np.random.Generator], Problem]] = {
    "skipgram": partial(word2vec.prediction, "skipgram"),
    "skipgram-subwords": partial(word2vec.prediction, "skipgram", subwords=True),
    "cbow": partial(word2vec.prediction, "cbow"),
    "cbow-subwords": partial(word2vec.prediction, "cbow", subwords=True),
    "cbow-adjacent": partial(word2vec.prediction, "cbow", subwords=True, adjacent=True),
    "skipgram-hierarchical": partial(word2vec.prediction, "skipgram", loss="hierarchical"),
    "cbow-hierarchical": partial(word2vec.prediction, "cbow", loss="hierarchical"),
    "skipgram-softmax": partial(word2vec.prediction, "skipgram", loss="softmax"),
    "cbow-softmax": partial(word2vec.prediction, "cbow", loss="softmax"),
    "skipgram-batch": partial(word2vec.prediction, "skipgram", batch=True),
    "cbow-batch": partial(word2vec.prediction, "cbow", batch=True),
    "skipgram-softmax-batch": partial(word2vec.prediction, "skipgram", loss="softmax", batch=True),
    "cbow-softmax-batch": partial(word2vec.prediction, "cbow", loss="softmax", batch=True),
    "glove": glove.least_squares,
    "huang": partial(huang.ranking, True),
    "huang-local": partial(huang.ranking, False),
    "sentiment-deep": partial(classifiers.cross_entropy, 1, 1, 2),
    "ner": partial(classifiers.cross_entropy, 3, 0, 1),
}
