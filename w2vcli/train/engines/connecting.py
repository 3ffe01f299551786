"""Reaching a Dask scheduler, or starting a private one on this machine."""

import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from w2vcli.errors import UsageError, W2vError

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
_INSTALL = 'In a clone of w2v, run: pip install ".[cluster]"'
_TLS_SETTINGS = "ca-file, client.cert and client.key under distributed.comm.tls in Dask's settings"


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at ADDRESS or, for `local:N`, of N workers that it starts."""
    dask, distributed = _import_dask()
    with ExitStack() as stack:
        for log in map(logging.getLogger, ["distributed", "distributed.client"]):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)  # a lost worker or scheduler gets our own message
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"})
        )
        target = address
        if workers := _local_workers(address):
            stack.enter_context(dask.config.set(_NO_WEB_PAGES | _USUAL_MALLOC | _SLOW_RESTARTS))
            target = stack.enter_context(_local_cluster(distributed, workers))
        else:
            _check_credentials(distributed, address)
        try:
            client = distributed.Client(
                target,
                timeout=_CONNECT_SECONDS,
                set_as_default=False,
                direct_to_workers=bool(workers),
            )
        except Exception as error:  # Dask has a different type for each way to fail
            raise W2vError(_why_not_connected(address, error)) from error
        yield stack.enter_context(client)


def _check_credentials(distributed: Any, address: str) -> None:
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


def _local_cluster(distributed: Any, workers: int) -> Any:
    """Whoever reaches Dask's ports can run code, so they take only this run's own TLS key."""
    try:
        security = distributed.Security.temporary()
    except ImportError as error:
        raise W2vError(f"`cluster='local:N'` needs cryptography. {_INSTALL}") from error
    # Dask's web servers listen on every interface unless they are given an address.
    return distributed.LocalCluster(
        security=security,
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=0,
        preload=[_IGNORE_CTRL_C],
        host=_LOOPBACK,
        dashboard_address=f"{_LOOPBACK}:0",
        worker_dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


def _local_workers(address: str) -> int | None:
    if address.partition(":")[0] != "local":
        return None
    found = re.fullmatch(r"local:(\d{1,9})", address)
    if not found or not 1 <= int(found[1]) <= _MOST_LOCAL_WORKERS:
        raise UsageError(f"`cluster='local:N'` takes from 1 to {_MOST_LOCAL_WORKERS} workers.")
    return int(found[1])


def _import_dask() -> tuple[Any, Any]:
    try:
        import dask
        import distributed
    except ImportError as error:
        raise W2vError(f"`cluster` needs Dask. {_INSTALL}") from error
    return dask, distributed
