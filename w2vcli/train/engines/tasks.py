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
from w2vcli.train.engines.worker import forget_run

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

    def present(self) -> list[str]:
        return sorted(self.client.nthreads())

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

    def submit(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.client.submit(function, *arguments, workers=[worker], pure=False)

    def send(self, worker: str, value: object) -> Any:
        """A future of the value, which other workers will fetch from that one."""
        return self._watch(lambda: self.client.scatter([value], [worker], hash=False))[0]

    def results(self, futures: list[Any], stop: threading.Event | None = None) -> list[Any]:
        return self._watch(lambda: self.client.gather(futures), stop)

    def forget(self) -> None:
        """Have the workers drop all that they hold of this run."""
        with suppress(Exception):  # the cluster may be what failed
            self.client.run(forget_run, self.run, on_error="ignore")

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
        try:
            yield cluster
        finally:
            cluster.forget()
        note(f"The cluster worked for {cluster.rounds} rounds.")
