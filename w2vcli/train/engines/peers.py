"""Arrays sent straight from one Dask worker to the others, over Dask's own connections.

A round needs a message from each worker to every other. As tasks, those would all pass through the
scheduler, which would then set the pace of a large cluster. Dask's shuffle avoids it the same way.
"""

import threading
from collections.abc import Sequence

import numpy as np

_POLL_SECONDS = 0.1


class LostWorkerError(Exception):
    """A worker left, or came back without what it held."""


class Peers:
    """One worker's end of a channel among `hosts`. All must open theirs before any sends."""

    def __init__(self, channel: str, hosts: list[str]) -> None:
        from distributed import get_worker

        self._worker, self._channel, self.hosts = get_worker(), channel, hosts
        self.own, self._exchanges, self._broken = hosts.index(self._worker.address), 0, False
        self._inbox: dict[tuple[int, int], np.ndarray] = {}  # by exchange and sender
        self._arrival = threading.Condition()
        self._worker.handlers[channel] = self._receive

    def exchange(self, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Send each host its array, and return the one that each sent here. Call it in a task."""
        number = self._exchanges = self._exchanges + 1
        self._receive(number, self.own, arrays[self.own])
        for host, array in zip(self.hosts, arrays, strict=True):
            if host != self._worker.address:
                self._worker.loop.add_callback(self._send, host, number, array)
        wanted = [(number, sender) for sender in range(len(self.hosts))]
        with self._arrival:
            while not (self._broken or self._cancelled()):
                if all(key in self._inbox for key in wanted):
                    return [self._inbox.pop(key) for key in wanted]
                self._arrival.wait(_POLL_SECONDS)
        raise LostWorkerError

    def close(self) -> None:
        del self._worker.handlers[self._channel]

    async def _send(self, host: str, number: int, array: np.ndarray) -> None:
        from distributed.protocol import to_serialize

        try:
            receive = getattr(self._worker.rpc(host), self._channel)
            await receive(number=number, sender=self.own, array=to_serialize(array))
        except Exception:  # Dask has a different type for each way to fail
            self._broken = True

    def _receive(self, number: int, sender: int, array: np.ndarray) -> None:
        with self._arrival:
            self._inbox[number, sender] = array
            self._arrival.notify()

    def _cancelled(self) -> bool:
        """By the driver, or by its end or the worker's. Dask cannot stop a running task."""
        if self._worker.status.name in ("closing", "closed", "failed"):
            return True
        task = self._worker.state.tasks[self._worker.get_current_task()]
        return bool(task.state == "cancelled")
