"""The engine that trains shards apart and merges them in rounds, and its form on threads."""

import threading
from collections.abc import Iterator
from typing import Protocol

from w2vcli.arrays import Floats
from w2vcli.train.engines.parts import Part
from w2vcli.train.engines.replicas import Replicas
from w2vcli.train.engines.schedule import Round, Schedule
from w2vcli.train.engines.shards import Plan, total
from w2vcli.train.loop import Job, Outcome


class Workers(Protocol):
    """What holds the shards: threads, or a cluster."""

    def learn(self, cycle: list[Round], stop: threading.Event) -> dict[int, Outcome] | None:
        """Each shard's outcome. A cycle that was stopped has none, and counts for nothing."""

    def collect(self, stop: threading.Event) -> None:
        """Put the model, as the last whole cycle left it, into the trainer's parameters."""


class Rounds:
    """A batch of jobs stands for a cycle. The shards cut their own jobs, from their own text."""

    def __init__(self, schedule: Schedule, workers: Workers) -> None:
        self._schedule, self._workers = schedule, workers

    def batch_size(self, jobs_done: int) -> int:
        return self._schedule.cycle_size(jobs_done)

    def run(self, jobs: list[Job], stop: threading.Event) -> Iterator[Outcome]:
        if outcomes := self._workers.learn(self._schedule.rounds(jobs), stop):
            yield total(outcomes[shard] for shard in sorted(outcomes))
            yield from [(0.0, 0)] * (len(jobs) - 1)

    def collect(self, stop: threading.Event) -> None:
        self._workers.collect(stop)


class ThreadWorkers:
    def __init__(
        self, plan: Plan, model: dict[str, Floats], parts: list[Part], threads: int
    ) -> None:
        self._plan, self._model, self._parts, self._threads = plan, model, parts, threads
        self._replicas: Replicas | None = None  # made late, as a checkpoint is yet to be restored

    def learn(self, cycle: list[Round], stop: threading.Event) -> dict[int, Outcome] | None:
        replicas = self._replicas = self._replicas or Replicas(
            self._plan, self._model, dict(enumerate(self._parts)), self._threads, deterministic=True
        )
        for round in cycle:
            replicas.learn(round, stop)
            if stop.is_set():
                return None
            replicas.merge_here(round.due)
        for name, matrix in replicas.base.items():
            self._model[name][:] = matrix
        return replicas.take_outcomes()

    def collect(self, stop: threading.Event) -> None:
        """Each cycle ends with that."""
