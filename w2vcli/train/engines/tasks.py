"""Running tasks on named Dask workers, and noticing when one of those is lost."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from typing import Any

from w2vcli.errors import W2vError
from w2vcli.report import note
from w2vcli.train.engines.connecting import connected
from w2vcli.train.engines.peers import LostWorkerError
from w2vcli.train.engines.worker import join

_WORKER_SECONDS = 60  # how long to wait for a first worker, or for one to come back
_POLL_SECONDS = 0.2


class StoppedError(Exception):
    """The run was told to stop while it waited."""


class Cluster:
    """One run's use of a Dask client. `workers` are those that it counts on."""

    def __init__(self, client: Any) -> None:
        self.client, self.run = client, uuid.uuid4().hex
        self.workers: list[str] = []
        self.rounds = 0
        self._joins: list[Any] = []  # futures; the workers hold the run's data while these last

    def present(self) -> list[str]:
        with suppress(OSError, RuntimeError):
            if self.client.status == "running":
                return sorted(self.client.nthreads())
        raise W2vError("The cluster's scheduler no longer answers.")

    def enlist(self, stop: threading.Event | None = None) -> list[str]:
        """Count on the workers that are there now."""
        deadline = time.monotonic() + _WORKER_SECONDS
        while not (found := self.present()):
            if stop and stop.is_set():
                raise StoppedError
            if time.monotonic() > deadline:
                raise W2vError("The cluster has no workers. Start some with `dask worker`.")
            time.sleep(_POLL_SECONDS)
        self.workers = found
        return found

    def join(self, stop: threading.Event | None = None) -> dict[str, list[int]]:
        """Have the workers hold this run's data. Returns the shards whose text each already has."""
        joins = [self.submit(worker, join, self.run) for worker in self.workers]
        self._joins += joins
        return dict(zip(self.workers, self.results(joins, stop), strict=True))

    def submit(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.client.submit(function, *arguments, workers=[worker], pure=False)

    def send(self, worker: str, value: object) -> Any:
        """A future of the value, which other workers will fetch from that one."""

        def scatter() -> Any:
            try:
                return self.client.scatter([value], [worker], hash=False)
            except OSError as error:  # the scheduler may not know of it yet
                raise LostWorkerError from error

        return self._watch(scatter)[0]

    def results(self, futures: list[Any], stop: threading.Event | None = None) -> list[Any]:
        return self._watch(lambda: self.client.gather(futures), stop)

    def cancel(self, futures: list[Any]) -> None:
        with suppress(Exception):  # the scheduler may be what failed
            self.client.cancel(futures)

    def forget(self) -> None:
        """Start anew under another name, so that no task still running can leave its data here."""
        self.cancel(self._joins)
        self.run, self._joins = uuid.uuid4().hex, []

    def _watch(
        self, call: Callable[[], list[Any]], stop: threading.Event | None = None
    ) -> list[Any]:
        """On a thread of its own, as Dask would wait for ever for a lost worker's task."""
        if stop and stop.is_set():
            raise StoppedError
        answer: Future[list[Any]] = Future()

        def work() -> None:
            try:
                answer.set_result(call())
            except BaseException as error:
                answer.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        while not wait([answer], _POLL_SECONDS).done:
            self._check(stop)
        if isinstance(error := answer.exception(), CancelledError | LostWorkerError):
            self.present()  # a lost scheduler cancels all futures too
            raise LostWorkerError from error
        if error and not isinstance(error, W2vError):
            self._check(stop)
            raise W2vError(
                f"The cluster failed: {error!r}. Workers and scheduler need this version of w2v."
            ) from error
        return answer.result()

    def _check(self, stop: threading.Event | None) -> None:
        if stop and stop.is_set():
            raise StoppedError
        if not set(self.workers) <= set(self.present()):
            raise LostWorkerError


@contextmanager
def open_cluster(address: str | None) -> Iterator[Cluster | None]:
    """The cluster at that address, if there is one, once it has a worker."""
    if not address:
        yield None
        return
    with connected(address) as client:
        cluster = Cluster(client)
        cluster.enlist()
        yield cluster
        note(f"The cluster worked for {cluster.rounds} rounds.")
