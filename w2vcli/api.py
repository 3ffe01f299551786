"""The Python interface, made of the functions that the commands call. See docs/python.md.

Failures that a caller can mend raise `W2vError`. Notes go to the logger `w2vcli`, at level INFO.
"""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any, TypedDict, Unpack

import numpy as np

from w2vcli.errors import UnknownWordError, UsageError, W2vError
from w2vcli.evaluate.analogy import evaluate_analogies
from w2vcli.evaluate.pairs import read_pairs
from w2vcli.evaluate.questions import read_questions
from w2vcli.evaluate.similarity import evaluate_pairs
from w2vcli.formats.export import export as save
from w2vcli.formats.loading import load_model as load
from w2vcli.io.opening import Source
from w2vcli.text.tokenizer import TokenizerKind
from w2vcli.train.choices import Combine, Loss, Matrix, ModelName, Optimizer, Sides, Weighting
from w2vcli.vectors.query import analogy, similar, similarity
from w2vcli.vectors.vectors import Model, Vectors

__all__ = [
    "Model",
    "UnknownWordError",
    "UsageError",
    "Vectors",
    "W2vError",
    "analogy",
    "evaluate_analogies",
    "evaluate_pairs",
    "load",
    "read_pairs",
    "read_questions",
    "save",
    "similar",
    "similarity",
    "train",
]


class TrainOptions(TypedDict, total=False):
    """The options of `w2v train`."""

    model: ModelName
    dim: int
    window: int
    context: Sides
    combine: Combine
    subwords: bool
    no_global: bool
    epochs: int
    lr: float
    negative: int
    sample: float
    loss: Loss
    optimizer: Optimizer
    x_max: float
    smoothing: int
    decay: bool
    memory: str
    matrix: Matrix
    weighting: Weighting
    threads: int
    seed: int
    min_count: int
    max_vocab: int
    tokenizer: TokenizerKind
    keep_case: bool
    phrases: bool
    encoding: str
    init: Source
    resume: Source
    deterministic: bool
    cluster: str


def train(
    *paths: Source,
    texts: Iterable[str | Sequence[str]] | None = None,
    **options: Unpack[TrainOptions],
) -> Model:
    """Train on files and folders, or on `texts`: strings or lists of words, read only once."""
    from w2vcli.corpus import Texts  # these bring Numba, which a query must not wait for
    from w2vcli.train.running import train_model

    if bool(paths) == (texts is not None) or isinstance(texts, str):
        raise UsageError("Give either paths, or `texts`: an iterable with an item for each text.")
    if not all(isinstance(path, str | PathLike) for path in paths):
        raise UsageError("Give each path as an argument of its own, and texts as `texts=`.")
    # A parameter grid gives NumPy's numbers, which could not be saved with the settings.
    given: dict[str, Any] = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in options.items()
        if value is not None
    }
    return train_model(paths if texts is None else Texts(_lines(texts)), **given).model


def _lines(texts: Iterable[str | Sequence[str]]) -> Iterator[str]:
    for row, text in enumerate(texts):
        try:
            yield text if isinstance(text, str) else " ".join(text)
        except TypeError as error:
            raise UsageError(f"Text {row} is not a string or words but {text!r:.60}.") from error
