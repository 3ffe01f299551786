"""Worker threads for training: each with scratch memory of its own, or with BLAS held back."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import cache
from queue import SimpleQueue
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from w2vcli.machine import usable_cores
from w2vcli.threads import map_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


def map_workers(
    workers: Sequence[Callable[[Item], Result]], items: Iterable[Item]
) -> Generator[Result, None, None]:
    """Results in order. A worker has one item at a time, so it may keep scratch memory."""
    idle: SimpleQueue[Callable[[Item], Result]] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def work(item: Item) -> Result:
        worker = idle.get()
        try:
            return worker(item)
        finally:
            idle.put(worker)

    return map_threads(work, items, len(workers))


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map` on threads, with BLAS held to one so that its own do not compete with them."""
    with _libraries().limit(limits=1):
        yield from map_threads(work, items, min(threads, usable_cores()))
