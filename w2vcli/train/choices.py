"""The values of training's named options, for the command line and the Python interface.

They stand apart from the models, whose modules bring Numba.
"""

from typing import Literal

ModelName = Literal["default", "skipgram", "cbow", "glove", "lsa", "huang"]
Sides = Literal["symmetric", "left"]
Combine = Literal["input", "sum", "concat", "blend"]
Loss = Literal["negative", "softmax"]
Optimizer = Literal["sgd", "batch"]
Matrix = Literal["word-context", "term-document"]
Weighting = Literal["ppmi", "raw", "sqrt", "log", "tfidf"]
