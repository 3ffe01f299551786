"""Each thread's own copies of the commonest words' rows.

Threads that write one row pass it from cache to cache, and a few hundred words are half of any
text. So for the length of a job a thread learns on copies of their rows. Then it adds its updates,
divided by the number of threads: one job can take such a row most of the way to where it belongs,
so the threads' summed updates would overshoot.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from w2v_kernels.word2vec.rows import Copies
from w2vcli.arrays import Floats

_LEAST_USES = 10_000  # by each thread; a rarer word would learn too little from averaged updates
_LEAST_USES_IN_A_JOB = 12  # or the copying costs more than it saves


def hot_row_count(uses: np.ndarray, jobs: float, threads: int) -> int:
    """How many rows, from the first, get copies. `uses` is how often the run meets each.

    A vocabulary that is not in order of count gets fewer, which only costs speed.
    """
    enough = uses >= max(_LEAST_USES * threads, _LEAST_USES_IN_A_JOB * jobs)
    return int(np.cumprod(enough).sum()) if threads > 1 else 0


class SharedMatrix:
    """`whole` holds the model's rows, and after them `threads` copies of the first `hot`."""

    def __init__(self, whole: Floats, hot: int = 0, threads: int = 1) -> None:
        self.whole, self.rows = whole, whole[: len(whole) - hot * threads]
        self._threads, self._lock = threads, threading.Lock()
        self._idle = [Copies(hot, len(self.rows) + k * hot) for k in range(threads)]

    def with_copies(self, values: Floats) -> Floats:
        """From a value for each of the model's rows, a column with one for each row of `whole`."""
        hot = (len(self.whole) - len(self.rows)) // self._threads
        return np.concatenate([values, *[values[:hot]] * self._threads]).reshape(-1, 1)

    @contextmanager
    def lend_copies(self) -> Iterator[Copies]:
        if self._threads == 1:
            yield Copies()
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
