"""When the kernels' updates reach the model: at once, or at the end of an epoch."""

import threading

import numpy as np

from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.arrays import Floats
from w2vcli.train.loop import Job
from w2vcli.train.word2vec.settings import Word2VecSettings

_MOMENTUM, _NORM_DECAY = 0.8, 0.5


class Sgd:
    """Each window updates the model, at a learning rate that falls linearly."""

    def __init__(self, settings: Word2VecSettings) -> None:
        self._settings = settings
        self.sums: dict[str, Floats] = {}  # by matrix, where updates go in its place

    def rate(self, job: Job) -> float:
        return job.rate(self._settings.lr)

    def begin_epoch(self, epoch: int) -> None:
        """Called before each job, and after the last."""

    def state(self) -> dict[str, Floats]:
        return {}


class BatchDescent(Sgd):
    """An epoch only sums the gradient G. Then each row takes one step, at a falling rate:

        M = G + 0.8 M        R = √(|M|² + (R / 2)²)        row -= rate M / R

    Gradients grow with a word's count, so without R the rare words would stay where they began.
    Without momentum, dozens of steps learn nothing but how frequent each word is.
    """

    def __init__(self, settings: Word2VecSettings, matrices: dict[str, Floats]) -> None:
        super().__init__(settings)
        self._matrices, self._lock = matrices, threading.Lock()
        self.sums = {name: zero_matrix(*matrix.shape) for name, matrix in matrices.items()}  # -M
        self._norms = np.zeros((2, len(matrices["outputs"])), np.float32)  # R
        self._steps = np.zeros(1, np.float32)

    def rate(self, job: Job) -> float:
        return 1.0

    def begin_epoch(self, epoch: int) -> None:
        with self._lock:
            if self._steps[0] < epoch:
                self._steps[0] = epoch
                self._step(self._settings.lr * (1 - (epoch - 1) / self._settings.epochs))

    def state(self) -> dict[str, Floats]:
        sums = {f"{name}_sums": sums[:, : self._settings.dim] for name, sums in self.sums.items()}
        return sums | {"norms": self._norms, "steps": self._steps}

    def _step(self, rate: float) -> None:
        for (name, sums), norms in zip(self.sums.items(), self._norms, strict=True):
            np.hypot(_NORM_DECAY * norms, np.linalg.norm(sums, axis=1), out=norms)
            self._matrices[name] += sums / np.maximum(norms, 1e-20)[:, None] * np.float32(rate)
            sums *= _MOMENTUM
