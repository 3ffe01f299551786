"""The way in from Python."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any, TypedDict, Unpack

import numpy as np

from w2vcli.corpus import Texts
from w2vcli.errors import UsageError
from w2vcli.io.opening import Source
from w2vcli.text.tokenizer import TokenizerKind
from w2vcli.train.choices import Combine, Loss, Matrix, ModelName, Optimizer, Sides, Weighting
from w2vcli.train.running import train_model
from w2vcli.vectors.vectors import Model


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
