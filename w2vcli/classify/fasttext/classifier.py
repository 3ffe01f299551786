"""A classifier that fastText trained, giving the answers that `fasttext predict-prob` gives."""

from collections.abc import Iterable
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, Ids
from w2vcli.classify.fasttext.inputs import InputLayer
from w2vcli.classify.fasttext.outputs import OutputLayer
from w2vcli.classify.settings import DEFAULT_K, Threshold
from w2vcli.classify.text.predictions import Predictions
from w2vcli.errors import W2vError
from w2vcli.formats.fasttext import FastTextFile
from w2vcli.io.texts import checked_texts
from w2vcli.machine import usable_cores
from w2vcli.report import listing
from w2vcli.settings import Count, entry_point
from w2vcli.threads import map_threads
from w2vcli.vectors.bags import ABSENT
from w2vcli.vectors.embedding import Coverage

PART_CHARACTERS = 1 << 21  # of the texts that a thread takes at a time


class FastTextClassifier:
    """A supervised `.bin` or `.ftz` file. Texts are taken as they are, as fastText takes them."""

    def __init__(self, file: FastTextFile) -> None:
        if not file.supervised:
            raise W2vError(
                f"{file.name} holds fastText's word vectors but no classifier. Train one with "
                f"`w2v classify DATA --vectors {file.name} -o MODEL`."
            )
        self.labels = file.labels.lines.decode(errors="backslashreplace").split("\n")[:-1]
        self._inputs, self._outputs = InputLayer(file), OutputLayer(file)

    @entry_point
    def predict(
        self, texts: Iterable[str], k: Count | None = None, threshold: Threshold = None
    ) -> Predictions:
        """The `k` likeliest labels of each text, less those below `threshold`."""
        texts = list(checked_texts(texts))
        best, chances, blank = self._rank(texts, k or DEFAULT_K, threshold or 0)
        everything = partial(self._probabilities, texts)
        return Predictions(texts, self.labels, best, chances, everything, blank, Coverage())

    def _probabilities(self, texts: list[str]) -> Floats:
        best, chances, _ = self._rank(texts, len(self.labels), 0)
        table = np.zeros((len(texts), len(self.labels) + 1), np.float32)  # the last is ABSENT's
        np.put_along_axis(table, best, chances, axis=1)
        return table[:, :-1]

    def _rank(
        self, texts: list[str], k: int, threshold: float
    ) -> tuple[Ids, Floats, NDArray[np.bool_]]:
        best = np.empty((len(texts), min(k, len(self.labels))), np.int32)
        chances, blank = np.empty(best.shape, np.float32), np.empty(len(texts), bool)

        def rank(part: slice) -> None:
            hidden, blank[part] = self._inputs.means(texts[part])
            best[part], chances[part] = self._outputs.best(hidden, k, threshold)

        parts = _parts(texts)
        if len(parts) == 1:
            rank(parts[0])
        else:
            list(map_threads(rank, parts, usable_cores()))
        best[blank], chances[blank] = ABSENT, 0
        return best, chances, blank

    def __repr__(self) -> str:
        return f"<FastTextClassifier of {len(self.labels):,} labels ({listing(self.labels)})>"


def _parts(texts: list[str]) -> list[slice]:
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    firsts = np.flatnonzero(np.diff(ends // PART_CHARACTERS, prepend=-1)).tolist()
    return [slice(*bounds) for bounds in pairwise([*firsts, len(texts)])]
