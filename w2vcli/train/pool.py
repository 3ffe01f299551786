"""The one pool of worker threads."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from queue import SimpleQueue
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from w2vcli.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


def map_workers(
    workers: Sequence[Callable[[Item], Result]], items: Iterable[Item]
) -> Generator[Result, None, None]:
    """Results in order. A worker has one item at a time, so it may keep scratch memory.

    Ctrl-C waits only for the items that have begun.
    """
    idle: SimpleQueue[Callable[[Item], Result]] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def work(item: Item) -> Result:
        worker = idle.get()
        try:
            return worker(item)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(len(workers)) as pool:
        yield from pool.map(work, items)


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map` on threads, with BLAS held to one so that its own do not compete with them."""
    with _libraries().limit(limits=1):
        yield from map_workers([work] * min(threads, usable_cores()), items)
