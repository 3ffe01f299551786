"""Every loss in the product. A new one needs a function that builds its `Problem`, named here."""

from collections.abc import Callable
from functools import partial

import numpy as np

from w2vcli.gradcheck import classifiers, glove, huang, textbook, word2vec
from w2vcli.gradcheck.check import Problem

LOSSES: dict[str, Callable[[np.random.Generator], Problem]] = {
    "skipgram": partial(word2vec.negative_sampling, "skipgram", False),
    "skipgram-subwords": partial(word2vec.negative_sampling, "skipgram", True),
    "cbow": partial(word2vec.negative_sampling, "cbow", False),
    "cbow-subwords": partial(word2vec.negative_sampling, "cbow", True),
    "skipgram-softmax": partial(textbook.prediction, cbow=False, softmax=True, batch=False),
    "cbow-softmax": partial(textbook.prediction, cbow=True, softmax=True, batch=False),
    "skipgram-batch": partial(textbook.prediction, cbow=False, softmax=False, batch=True),
    "cbow-batch": partial(textbook.prediction, cbow=True, softmax=False, batch=True),
    "skipgram-softmax-batch": partial(textbook.prediction, cbow=False, softmax=True, batch=True),
    "cbow-softmax-batch": partial(textbook.prediction, cbow=True, softmax=True, batch=True),
    "glove": glove.least_squares,
    "huang": partial(huang.ranking, True),
    "huang-local": partial(huang.ranking, False),
    "sentiment-deep": partial(classifiers.cross_entropy, 1, 1, 2),
    "ner": partial(classifiers.cross_entropy, 3, 0, 1),
}
