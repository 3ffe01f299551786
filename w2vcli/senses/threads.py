"""Independent pieces of work, shared among threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from w2vcli.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Results in order. Ctrl-C waits only for the items that have begun."""
    pool = ThreadPoolExecutor(min(threads, usable_cores()))
    try:
        with threadpool_limits(1):  # BLAS's own threads would only fight ours
            yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
