"""Training in rounds: each shard of a round starts from the same model, and their updates merge.

A shard's updates depend only on the model and on its jobs, and they merge in a fixed order. So the
result is the same whoever works on which shard: any number of threads, or a cluster.
"""

import threading
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Protocol, Self

import numpy as np

from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.simd.operations import LANES
from w2v_kernels.word2vec.merging import add_updates, apply_sums, take_updates
from w2vcli.arrays import Floats, Ids
from w2vcli.train.loop import Job, Outcome, Threads, Trainer
from w2vcli.train.pool import map_workers

SHARDS = 4  # of a deterministic run, which therefore uses at most as many cores
SHARD_TOKENS = 400_000  # in a round; with fewer, merging would take as long as learning
_LEAST_ROUNDS = 4  # in an epoch
_MERGE_GAIN = 1.4  # equal updates merge to their mean times this; past 2 that diverges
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


class ShardResult(NamedTuple):
    outcomes: list[Outcome]
    updates: dict[str, Rows]


def copy_of(matrix: Floats) -> Floats:
    copy = zero_matrix(*matrix.shape)
    copy[:, : matrix.shape[1]] = matrix
    return copy


class Replica:
    """A copy of the model `base`, which learns a shard, reports its updates and forgets them."""

    def __init__(self, trainer: Shardable, base: dict[str, Floats], threads: int) -> None:
        self.base, self._own = base, {name: copy_of(matrix) for name, matrix in base.items()}
        self._threads = Threads(trainer.replica(self._own), threads)

    def refresh(self, name: str, rows: Ids) -> None:
        self._own[name][rows] = self.base[name][rows]

    def learn(self, jobs: list[Job], stop: threading.Event) -> ShardResult:
        outcomes, updates = list(self._threads.run(jobs, stop)), {}
        for name, base in self.base.items():
            rows, values = np.empty(len(base), np.int32), np.empty_like(base)
            count = take_updates(self._own[name], base, rows, values)
            updates[name] = Rows(rows[:count], values[:count])
        return ShardResult(outcomes, updates)


class Workers(Protocol):
    """What learns the shards: threads, or a cluster."""

    def learn(
        self, shards: list[list[Job]], updated: dict[str, Ids], stop: threading.Event
    ) -> Iterable[ShardResult]:
        """A result for each shard, in order. `updated` has the rows that the last merge changed."""


class ThreadWorkers:
    def __init__(self, trainer: Shardable, threads: int) -> None:
        self._replicas = [Replica(trainer, trainer.parameters, 1) for _ in range(threads)]

    def learn(
        self, shards: list[list[Job]], updated: dict[str, Ids], stop: threading.Event
    ) -> Iterator[ShardResult]:
        def refresh(replica: Replica) -> None:
            for name, rows in updated.items():
                replica.refresh(name, rows)

        list(map_workers([refresh] * len(self._replicas), self._replicas))
        return map_workers([partial(each.learn, stop=stop) for each in self._replicas], shards)


class Rounds:
    """The engine that deals a batch of jobs into shards, and merges the workers' updates."""

    def __init__(self, trainer: Shardable, shards: int, workers: Workers) -> None:
        self._trainer, self._shards, self._workers = trainer, shards, workers
        each = min(
            SHARD_TOKENS * trainer.chunks // trainer.size,
            trainer.chunks // (_LEAST_ROUNDS * shards),
        )
        self._longest = shards * max(1, each)
        self._sums = {name: zero_matrix(*m.shape) for name, m in trainer.parameters.items()}
        self._squares = {name: np.zeros(len(m), np.float32) for name, m in self._sums.items()}
        # All rows at first, since a checkpoint may be restored after the workers were made.
        self._updated = {name: np.arange(len(m), dtype=np.int32) for name, m in self._sums.items()}

    def batch_size(self, jobs_done: int) -> int:
        return min(self._longest, self._shards * max(1, jobs_done // (_WARM_UP * self._shards)))

    def run(self, jobs: list[Job], stop: threading.Event) -> Iterator[Outcome]:
        packed = [self._trainer.packed(job) for job in jobs]
        edges = [len(jobs) * k // self._shards for k in range(self._shards + 1)]
        shards = [packed[start:end] for start, end in pairwise(edges) if end > start]
        outcomes = []
        for result in self._workers.learn(shards, self._updated, stop):
            outcomes += result.outcomes
            for name, (rows, updates) in result.updates.items():
                padded = updates if updates.shape[1] % LANES == 0 else copy_of(updates)
                add_updates(rows, padded, self._sums[name], self._squares[name])
        if len(outcomes) == len(jobs):  # a round that was stopped counts for nothing
            for name, matrix in self._trainer.parameters.items():
                rows = np.empty(len(matrix), np.int32)
                count = apply_sums(self._sums[name], self._squares[name], _MERGE_GAIN, matrix, rows)
                self._updated[name] = rows[:count]
            yield from outcomes
