"""Reaching or starting a Dask scheduler, running tasks on its workers, and noticing their loss."""

import logging
import re
import ssl
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import cryptography  # noqa: F401  Dask imports it late, for a local cluster's key
import dask
import distributed

from w2vcli.errors import UsageError, W2vError
from w2vcli.report import note
from w2vcli.train.engines.worker import LostWorkerError, join

_WORKER_SECONDS = 60  # how long to wait for a first worker, or for one to come back
_POLL_SECONDS = 0.2
_CONNECT_SECONDS = 5
_LOOPBACK = "127.0.0.1"
_MOST_LOCAL_WORKERS = 256
# A terminal sends it to the workers too, but only the driver may act on it.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
# TLS does not cover Dask's web servers, which cannot be turned off.
_NO_WEB_PAGES: dict[str, list[str]] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
# Dask's setting has malloc give every freed array back, and each job then faults in new pages.
_USUAL_MALLOC = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
# Dask gives a killed worker up for good if it takes over 15 s to restart, as on a busy machine.
_SLOW_RESTARTS = {"distributed.deploy.lost-worker-timeout": "1h"}
_NO_GRAPH_WARNING = {"distributed.admin.large-graph-warning-threshold": "1PB"}
_TLS_SETTINGS = "ca-file, client.cert and client.key under distributed.comm.tls in Dask's settings"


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
def open_cluster(address: str) -> Iterator[Cluster]:
    """The cluster at that address, once it has a worker."""
    with connected(address) as client:
        cluster = Cluster(client)
        cluster.enlist()
        yield cluster
        note(f"The cluster worked for {cluster.rounds} rounds.")


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at ADDRESS or, for `local:N`, of N workers that it starts."""
    with ExitStack() as stack:
        for log in map(logging.getLogger, ["distributed", "distributed.client"]):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)  # a lost worker or scheduler gets our own message
        stack.enter_context(dask.config.set(_NO_GRAPH_WARNING))
        target, is_local = address, address.partition(":")[0] == "local"
        if is_local:
            stack.enter_context(dask.config.set(_NO_WEB_PAGES | _USUAL_MALLOC | _SLOW_RESTARTS))
            target = stack.enter_context(_local_cluster(address))
        else:
            _check_credentials(address)
        try:
            client = distributed.Client(
                target, timeout=_CONNECT_SECONDS, set_as_default=False, direct_to_workers=is_local
            )
        except Exception as error:  # Dask has a different type for each way to fail
            raise W2vError(_why_not_connected(address, error)) from error
        yield stack.enter_context(client)


def _check_credentials(address: str) -> None:
    try:
        security = distributed.Security()
        security.get_connection_args("client")
    except (OSError, ValueError) as error:
        raise W2vError(
            f"Cannot load Dask's TLS settings: {error}. Check {_TLS_SETTINGS}."
        ) from error
    if security.require_encryption and address.startswith("tcp://"):
        raise W2vError(f"Dask's settings require encryption, so give {address} as tls://.")


def _why_not_connected(address: str, error: Exception) -> str:
    if isinstance(error, TypeError) and "ssl" in str(error).lower():
        return f"{address} needs TLS credentials. Set {_TLS_SETTINGS}."
    causes: list[BaseException] = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return f"The scheduler at {address} has a certificate that Dask's ca-file does not trust."
    return (
        f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or use "
        "`cluster='local:N'`. If one runs there, check whether its address starts with tcp:// or "
        "tls://, and that it trusts this client's certificate."
    )


def _local_cluster(address: str) -> Any:
    """Whoever reaches Dask's ports can run code, so they take only this run's own TLS key."""
    found = re.fullmatch(r"local:(\d{1,9})", address)
    if not found or not 1 <= int(found[1]) <= _MOST_LOCAL_WORKERS:
        raise UsageError(f"`cluster='local:N'` takes from 1 to {_MOST_LOCAL_WORKERS} workers.")
    # Dask's web servers listen on every interface unless they are given an address.
    return distributed.LocalCluster(
        security=distributed.Security.temporary(),
        n_workers=int(found[1]),
        threads_per_worker=1,
        memory_limit=0,
        preload=[_IGNORE_CTRL_C],
        host=_LOOPBACK,
        dashboard_address=f"{_LOOPBACK}:0",
        worker_dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
