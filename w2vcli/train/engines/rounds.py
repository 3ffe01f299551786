"""Training in rounds: each shard of a round starts from the same model, and their changes merge.

A shard's changes depend only on the model and on its jobs, and they merge in a fixed order. So the
result is the same whoever works on which shard: any number of threads, or a cluster.
"""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from queue import SimpleQueue
from typing import NamedTuple, Protocol, Self

import numpy as np

from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.simd.operations import LANES
from w2v_kernels.word2vec.merging import add_changes, apply_sums, take_changes
from w2vcli.arrays import Floats, Ids
from w2vcli.train.loop import Job, Outcome, Threads, Trainer

SHARDS = 4  # of a deterministic run, which therefore uses at most as many cores
SHARD_TOKENS = 400_000  # in a round; with fewer, merging would take as long as learning
_LEAST_ROUNDS = 4  # in an epoch
_BOLDNESS = 1.4  # equal changes overshoot their mean by this much; past 2 that diverges
_WARM_UP = 4  # a round is at most a quarter of all before it: early on, the model changes fast


class Shardable(Trainer, Protocol):
    def packed(self, job: Job) -> Job:
        """The job with its text, for a replica."""

    def replica(self, parameters: dict[str, Floats]) -> Self:
        """A small, picklable trainer with those parameters and no corpus."""


class Rows(NamedTuple):
    """Some rows of a matrix: only these travel."""

    numbers: Ids
    values: Floats


class Report(NamedTuple):
    outcomes: list[Outcome]
    changes: dict[str, Rows]


def copy_of(matrix: Floats) -> Floats:
    copy = zero_matrix(*matrix.shape)
    copy[:, : matrix.shape[1]] = matrix
    return copy


class Replica:
    """A copy of the model `base`, which learns a shard, reports its changes and forgets them."""

    def __init__(self, trainer: Shardable, base: dict[str, Floats], threads: int) -> None:
        self.base, self._own = base, {name: copy_of(matrix) for name, matrix in base.items()}
        self._threads = Threads(trainer.replica(self._own), threads)

    def refresh(self, name: str, rows: Ids) -> None:
        self._own[name][rows] = self.base[name][rows]

    def learn(self, jobs: list[Job], stop: threading.Event) -> Report:
        outcomes, changes = list(self._threads.run(jobs, stop)), {}
        for name, base in self.base.items():
            rows, values = np.empty(len(base), np.int32), np.empty_like(base)
            count = take_changes(self._own[name], base, rows, values)
            changes[name] = Rows(rows[:count], values[:count])
        return Report(outcomes, changes)


class Crew(Protocol):
    """Those who learn the shards."""

    def learn(
        self, shards: list[list[Job]], moved: dict[str, Ids], stop: threading.Event
    ) -> Iterable[Report]:
        """A report for each shard, in order. `moved` lists the rows that the last merge changed."""


class ThreadCrew:
    def __init__(self, trainer: Shardable, threads: int) -> None:
        self._replicas = [Replica(trainer, trainer.parameters, 1) for _ in range(threads)]

    def learn(
        self, shards: list[list[Job]], moved: dict[str, Ids], stop: threading.Event
    ) -> Iterator[Report]:
        idle: SimpleQueue[Replica] = SimpleQueue()

        def refresh(replica: Replica) -> None:
            for name, rows in moved.items():
                replica.refresh(name, rows)
            idle.put(replica)

        def work(jobs: list[Job]) -> Report:
            replica = idle.get()
            try:
                return replica.learn(jobs, stop)
            finally:
                idle.put(replica)

        with ThreadPoolExecutor(len(self._replicas)) as pool:
            list(pool.map(refresh, self._replicas))
            yield from pool.map(work, shards)


class Rounds:
    """The engine that deals a batch of jobs into shards, and merges what a crew learns of them."""

    def __init__(self, trainer: Shardable, shards: int, crew: Crew) -> None:
        self._trainer, self._shards, self._crew = trainer, shards, crew
        each = min(
            SHARD_TOKENS * trainer.chunks // trainer.size,
            trainer.chunks // (_LEAST_ROUNDS * shards),
        )
        self._longest = shards * max(1, each)
        self._sums = {name: zero_matrix(*m.shape) for name, m in trainer.parameters.items()}
        self._squares = {name: np.zeros(len(m), np.float32) for name, m in self._sums.items()}
        # All rows at first, since a checkpoint may be restored after the crew was made.
        self._moved = {name: np.arange(len(m), dtype=np.int32) for name, m in self._sums.items()}

    def batch_size(self, jobs_done: int) -> int:
        return min(self._longest, self._shards * max(1, jobs_done // (_WARM_UP * self._shards)))

    def run(self, jobs: list[Job], stop: threading.Event) -> Iterator[Outcome]:
        packed = [self._trainer.packed(job) for job in jobs]
        edges = [len(jobs) * k // self._shards for k in range(self._shards + 1)]
        shards = [packed[start:end] for start, end in pairwise(edges) if end > start]
        outcomes = []
        for report in self._crew.learn(shards, self._moved, stop):
            outcomes += report.outcomes
            for name, (rows, changes) in report.changes.items():
                padded = changes if changes.shape[1] % LANES == 0 else copy_of(changes)
                add_changes(rows, padded, self._sums[name], self._squares[name])
        if len(outcomes) == len(jobs):  # a round that was stopped counts for nothing
            for name, matrix in self._trainer.parameters.items():
                rows = np.empty(len(matrix), np.int32)
                count = apply_sums(self._sums[name], self._squares[name], _BOLDNESS, matrix, rows)
                self._moved[name] = rows[:count]
            yield from outcomes
