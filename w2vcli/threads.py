"""The pool of threads, and the limit on BLAS's own. Kernels and NumPy release the GIL."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import RLock
from typing import Any, Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool:
    """Threads that stay until it is closed. New ones would often share a core for a short map."""

    def __init__(self, threads: int = 1) -> None:
        self._threads, self._executor = threads, ThreadPoolExecutor(threads)
        self._job: Future[Any] | None = None

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order, with all the items queued at once. A pool of one uses the caller."""
        return map(work, items) if self._threads == 1 else self._executor.map(work, items)

    def run(self, work: Callable[[Item], object], items: Iterable[Item]) -> None:
        list(self.map(work, items))

    def start(self, work: Callable[..., object], *arguments: Any) -> None:
        """Do one job, after the last, while the caller prepares the next."""
        self.wait()
        self._job = self._executor.submit(work, *arguments)

    def wait(self) -> None:
        """Until the job that was started is done. Its error, if any, is raised here."""
        if self._job:
            self._job.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(cancel_futures=True)  # Ctrl-C waits only for what has begun


def map_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """`Pool.map` for one job. BLAS's threads would compete with these, so it gets one."""
    with one_blas_thread(), Pool(threads) as pool:
        yield from pool.map(work, items)


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 1
) -> Generator[Result, None, None]:
    """`map` in bounded memory: each thread works one item ahead of the caller."""
    with Pool(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool._executor.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _BlasLimit:
    """The limit is the whole process's, so it is lifted when the last of its holders leaves."""

    def __init__(self) -> None:
        self._lock, self._holders, self._undo = RLock(), 0, ExitStack()
        self._limited: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if (libraries := _blas_libraries(len(sys.modules))) is not self._limited:
                self._undo.enter_context(libraries.limit(limits=1))
            self._holders, self._limited = self._holders + 1, libraries
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()
                    self._limited = None


@lru_cache(1)
def _blas_libraries(imported_modules: int) -> Any:
    """Finding them takes milliseconds, so it is done again only after an import, as of SciPy's."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


# `with one_blas_thread():` goes around small products. On a busy machine, BLAS's threads spend many
# times a product's own time waiting for each other. Blocks may nest, and overlap across threads.
one_blas_thread = _BlasLimit().held
