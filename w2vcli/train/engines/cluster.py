"""Shards learned by Dask workers. They need no shared disk: text and changed rows are sent."""

import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from w2vcli.arrays import Ids
from w2vcli.errors import W2vError
from w2vcli.report import note
from w2vcli.train.engines.rounds import Rows, Shardable, ShardResult
from w2vcli.train.engines.worker import Broadcast, forget_run, keep_broadcast, learn_shard
from w2vcli.train.loop import Job

_WORKER_SECONDS = 60  # how long to wait for a first worker, or for one to come back


class ClusterWorkers:
    """Each round, a worker gets the rows that changed and a shard's text, and returns its updates.

    Dask reruns a dead worker's shard elsewhere. A worker that is new, or has missed a round, says
    so and gets the whole model.
    """

    def __init__(self, client: Any, trainer: Shardable, dim: int, one_thread: bool) -> None:
        self._client, self._trainer, self._dim, self._one_thread = client, trainer, dim, one_thread
        self._run, self._round = uuid.uuid4().hex, 0

    def addresses(self, stop: threading.Event | None = None) -> list[str]:
        deadline = time.monotonic() + _WORKER_SECONDS
        while not (found := sorted(self._client.nthreads())) and not (stop and stop.is_set()):
            if time.monotonic() > deadline:
                raise W2vError("The cluster has no workers. Start some with `dask worker`.")
            time.sleep(0.2)
        return found

    def learn(
        self, shards: list[list[Job]], updated: dict[str, Ids], stop: threading.Event
    ) -> Iterator[ShardResult]:
        self._round += 1
        try:
            yield from self._learn(shards, updated, stop)
        except W2vError:
            raise
        except Exception as error:  # Dask raises whatever a worker did, and errors of its own
            raise W2vError(
                f"The cluster failed: {error!r}. Workers and scheduler need this version of w2v."
            ) from error

    def close(self) -> None:
        with suppress(Exception):  # the cluster may be what failed
            self._client.run(forget_run, self._run)
        note(f"The cluster worked for {self._round} rounds.")

    def _learn(
        self, shards: list[list[Job]], updated: dict[str, Ids], stop: threading.Event
    ) -> Iterator[ShardResult]:
        if not (workers := self.addresses(stop)):
            return
        broadcast, whole = self._send(updated, whole=self._round == 1), None
        places = [workers[k % len(workers)] for k in range(len(shards))]
        futures = [self._submit(broadcast, *pair) for pair in zip(shards, places, strict=True)]
        for jobs, place, future in zip(shards, places, futures, strict=True):
            result = self._result(future, stop)
            if result is None and not stop.is_set():
                whole = whole or self._send(updated, whole=True)
                result = self._result(self._submit(whole, jobs, place), stop)
            if result is None:
                return
            yield result

    def _send(self, updated: dict[str, Ids], whole: bool) -> Any:
        """As a task, not by `scatter`: the scheduler can then make it again for another worker."""
        rows = {}
        for name, matrix in self._trainer.parameters.items():
            numbers = np.arange(len(matrix), dtype=np.int32) if whole else updated[name]
            rows[name] = Rows(numbers, matrix[numbers, : self._dim])
        trainer = self._trainer.replica({}) if whole else None
        broadcast = Broadcast(self._run, self._round, rows, trainer, self._one_thread)
        return self._client.submit(keep_broadcast, broadcast, pure=False)

    def _submit(self, broadcast: Any, jobs: list[Job], place: str) -> Any:
        options = {"pure": False, "workers": [place], "allow_other_workers": True}
        return self._client.submit(
            partial(learn_shard, jobs=jobs), broadcast, key=f"shard-{uuid.uuid4().hex}", **options
        )

    def _result(self, future: Any, stop: threading.Event) -> ShardResult | None:
        """Fetched on a thread of its own, as Dask would wait for ever if no worker were left."""
        fetched: Future[ShardResult | None] = Future()

        def fetch() -> None:
            try:
                fetched.set_result(future.result())
            except BaseException as error:
                fetched.set_exception(error)

        threading.Thread(target=fetch, daemon=True).start()
        while not wait([fetched], timeout=0.2).done:
            if stop.is_set():
                return None
            self.addresses(stop)
        return fetched.result()
