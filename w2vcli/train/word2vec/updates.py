"""How the kernels' updates reach the model: at what rate, when, and through which copies."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.word2vec.rows import HotRows
from w2vcli.arrays import Floats
from w2vcli.train.word2vec.ngrams import NgramTable
from w2vcli.train.word2vec.settings import Word2VecSettings

_FULL_RATE_SHARE = 3.5e-5  # of the tokens
_SAFE_NOISE_SHARE = 0.03
_USUAL_LOAD = 25  # the window times the negatives; with more, the safe share is smaller
_MOMENTUM, _NORM_DECAY = 0.8, 0.5
_LEAST_USES = 10_000  # by each thread; a rarer word would learn too little from averaged updates
_LEAST_USES_IN_A_JOB = 12  # or the copying costs more than it saves


def damped_rates(shares: np.ndarray, damping: float, highest: float) -> Floats:
    """A row's factor of the learning rate. It is like AdaGrad's, but known in advance.

    min(highest, (3.5e-5 / s)^damping), for a row that a share s of the kept tokens use
    """
    return np.minimum((_FULL_RATE_SHARE / shares) ** damping, highest).astype(np.float32)


def input_rates(shares: np.ndarray, ngrams: NgramTable, settings: Word2VecSettings) -> Floats:
    """For the words' own rows and then the n-grams', given each word's share of the kept tokens.

    Beside n n-grams, an own row makes only 1 / (1 + n) of its word's step. Its rate raises that to
    w / (w + n), for an `own_row_weight` w.
    """
    of_rows = np.concatenate([shares, ngrams.uses(shares)])
    rates = damped_rates(of_rows, settings.damping, settings.highest_rate)
    weight, n = settings.own_row_weight, np.diff(ngrams.first)
    rates[: len(shares)] *= weight * (1 + n) / (weight + n)
    return rates


def output_rates(
    shares: np.ndarray, noise: np.ndarray, settings: Word2VecSettings
) -> Floats | None:
    """For each word's output, given its shares of the kept tokens and of the noise. None if all 1.

    A word that is much of the noise, as in a tiny vocabulary, is drawn many times before it is
    updated. Its rate falls in proportion, or that one step would overshoot.
    """
    rates = damped_rates(shares, settings.output_damping, settings.highest_rate)
    if settings.is_usual_form:
        safe = _SAFE_NOISE_SHARE / max(settings.window * settings.negative / _USUAL_LOAD, 1) ** 0.5
        rates *= safe / np.maximum(noise, safe)
    return None if (rates == 1).all() else rates


class BatchDescent:
    """An epoch only sums the gradient G. Then each row takes one step, at a falling rate:

        M = G + 0.8 M        R = √(|M|² + (R / 2)²)        row -= rate M / R

    Gradients grow with a word's count, so without R the rare words would stay where they began.
    Without momentum, dozens of steps learn nothing but how frequent each word is.
    """

    def __init__(self, settings: Word2VecSettings, matrices: dict[str, Floats]) -> None:
        self._settings, self._matrices, self._lock = settings, matrices, threading.Lock()
        self.sums = {name: zero_matrix(*matrix.shape) for name, matrix in matrices.items()}  # -M
        self._norms = np.zeros((2, len(matrices["outputs"])), np.float32)  # R
        self._steps = np.zeros(1, np.float32)

    def begin_epoch(self, epoch: int) -> None:
        """The first of an epoch's jobs takes the step of the epoch before."""
        with self._lock:
            if self._steps[0] >= epoch:
                return
            self._steps[0] = epoch
            rate = np.float32(self._settings.lr * (1 - (epoch - 1) / self._settings.epochs))
            for (name, sums), norms in zip(self.sums.items(), self._norms, strict=True):
                np.hypot(_NORM_DECAY * norms, np.linalg.norm(sums, axis=1), out=norms)
                self._matrices[name] += sums / np.maximum(norms, 1e-20)[:, None] * rate
                sums *= _MOMENTUM

    def state(self) -> dict[str, Floats]:
        sums = {f"{name}_sums": sums[:, : self._settings.dim] for name, sums in self.sums.items()}
        return sums | {"norms": self._norms, "steps": self._steps}


def hot_row_count(uses: np.ndarray, jobs: float, threads: int) -> int:
    """How many rows, from the first, get copies. `uses` is how often the run meets each.

    A vocabulary that is not in order of count gets fewer, which only costs speed.
    """
    enough = uses >= max(_LEAST_USES * threads, _LEAST_USES_IN_A_JOB * jobs)
    return int(np.cumprod(enough).sum()) if threads > 1 else 0


class SharedMatrix:
    """`whole` holds the model's `rows`, and after them each thread's copies of the first few.

    Threads that write one row pass it from cache to cache, and a few hundred words are half of any
    text. So for the length of a job a thread learns on copies of their rows. Then it adds its
    updates, divided by the number of threads: one job can take such a row most of the way to where
    it belongs, so the threads' summed updates would overshoot.
    """

    def __init__(self, whole: Floats, rows: int, threads: int) -> None:
        self.whole, self.rows, self._hot = whole, whole[:rows], (len(whole) - rows) // threads
        self._threads, self._lock = threads, threading.Lock()
        self._idle = [HotRows(self._hot, rows + k * self._hot) for k in range(threads)]

    def with_copies(self, values: Floats) -> Floats:
        """From a value for each of the model's rows, a column with one for each row of `whole`."""
        return np.concatenate([values, *[values[: self._hot]] * self._threads]).reshape(-1, 1)

    def overlap(self, shares: np.ndarray, rates: Floats) -> float:
        """How far one position's update moves another's input, summed over the threads.

        A row is in a share s of the inputs, and an input is the mean of Σs rows. So this is
        Σ s² rate / Σs, where a row without copies counts once for each thread. It is large if
        there are few words, or if most have the same n-grams.
        """
        each = shares**2 * rates / shares.sum()
        return float(each[: self._hot].sum() + self._threads * each[self._hot :].sum())

    @contextmanager
    def lend_copies(self) -> Iterator[HotRows]:
        if not self._hot:
            yield HotRows()
            return
        copies = self._idle.pop()
        shared, own = self.rows[: copies.rows], self.whole[copies.first :][: copies.rows]
        with self._lock:
            own[:] = shared
        start = own.copy()
        try:
            yield copies
        finally:
            own -= start
            own *= np.float32(1 / self._threads)
            with self._lock:
                shared += own
            self._idle.append(copies)
