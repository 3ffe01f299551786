"""The shards that one process learns, each on its own copy of the model.

A shard's updates depend only on the model and on its text, and they merge in the order of the
shards. So the result is the same whoever holds which shard: any number of threads, or a cluster.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

import numpy as np

from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.word2vec.merging import (
    Sums,
    Updates,
    add_updates,
    apply_updates,
    copy_rows,
    merge_sums,
    take_updates,
)
from w2vcli.arrays import Floats, Ids
from w2vcli.train.engines.parts import Part
from w2vcli.train.engines.schedule import Round, Schedule
from w2vcli.train.loop import Job, Outcome, Threads, Trainer
from w2vcli.train.pool import map_workers
from w2vcli.train.word2vec.windows import BLOCK

Item = TypeVar("Item")

_MERGE_GAIN = 1.2  # equal updates merge to their mean times this; at 1.4 the recipe oscillates
_AXIS_ROWS = 1_000
_SLICE = 2_048  # rows merged at a time, so that their sums stay in the cache


class Shardable(Trainer, Protocol):
    def replica(self, parameters: dict[str, Floats]) -> Self:
        """A small, picklable trainer with those parameters and no corpus."""


@dataclass(frozen=True)
class Plan:
    """What all holders of shards must agree on. Rows are numbered through all the matrices."""

    trainer: Shardable  # without parameters
    schedule: Schedule
    sizes: dict[str, int]  # of the matrices
    partners: dict[str, str]  # for each matrix, the one whose rows its own are multiplied by
    ranking: Ids  # the rows, from the most used
    dim: int
    seed: int

    def matrices(self, model: Floats) -> dict[str, Floats]:
        return dict(zip(self.sizes, np.split(model, self.ends()[:-1]), strict=True))

    def ends(self) -> np.ndarray:
        return np.cumsum([*self.sizes.values()])

    def new_updates(self, rows: int) -> Updates:
        return Updates(np.empty((rows, self.dim), np.int8), np.empty(rows, np.float32))


def sliced(updates: Updates, rows: slice) -> Updates:
    return Updates(updates.steps[rows], updates.norms[rows])


class Shard:
    """A part of the corpus, and the copy of the model that learns from it."""

    def __init__(self, plan: Plan, number: int, part: Part, threads: int) -> None:
        self._plan, self._number, self._part, self._threads = plan, number, part, threads
        rows = plan.schedule.rows
        self._copy, self._updates = zero_matrix(rows, plan.dim), plan.new_updates(rows)
        self._engine = Threads(plan.trainer.replica(plan.matrices(self._copy)), threads)
        self._stale, self._epoch = plan.ranking, -1
        self.outcomes: list[Outcome] = []

    def learn(self, base: Floats, round: Round, stop: threading.Event) -> Updates:
        """What the due rows gained since they last merged, valid until the next call."""
        copy_rows(base, self._stale, self._copy)
        self.outcomes += self._engine.run(self._jobs(round), stop)
        self._stale = self._plan.ranking[: round.due]
        updates = sliced(self._updates, slice(round.due))
        take_updates(self._copy, base, self._stale, updates)
        return updates

    def _jobs(self, round: Round) -> list[Job]:
        schedule, key = self._plan.schedule, [self._plan.seed, round.epoch, self._number]
        if self._epoch != round.epoch:
            self._epoch = round.epoch
            self._starts = np.random.default_rng([*key, 0]).permutation(self._part.starts())
        first, last = (int(share * len(self._starts)) for share in (round.start, round.stop))
        most_blocks = max(1, schedule.tokens // (schedule.chunks * BLOCK))
        count = min(last - first, max(-((first - last) // most_blocks), self._threads))
        seeds = np.random.default_rng([*key, first + 1]).integers(2**63, size=count).tolist()
        length, jobs = round.stop - round.start, []
        for k, starts in enumerate(
            np.array_split(self._starts[first:last], count) if count else []
        ):
            done = (round.epoch + round.start + length * k / count) / schedule.epochs
            place = round.start + length * (self._number + k / count) / schedule.shards
            chunk, offset = divmod(place * schedule.chunks, 1)
            text = self._part.text(starts)
            jobs.append(Job(round.epoch, int(chunk), done, seeds[k], text, offset))
        return jobs


class Replicas:
    """Shards, and `base`: each row as it stood after it last merged."""

    def __init__(
        self,
        plan: Plan,
        model: dict[str, Floats],
        parts: dict[int, Part],
        threads: int,
        deterministic: bool,
    ) -> None:
        """Threads take a shard each if `deterministic`, and otherwise share one at a time."""
        self.plan, self._threads, self._deterministic = plan, threads, deterministic
        self.base = zero_matrix(plan.schedule.rows, plan.dim)
        self._matrices = plan.matrices(self.base[:, : plan.dim])
        for name, matrix in model.items():
            self._matrices[name][:] = matrix[:, : plan.dim]
        each = 1 if deterministic else threads
        self._shards = {number: Shard(plan, number, part, each) for number, part in parts.items()}
        self._matrix_of = np.searchsorted(plan.ends(), plan.ranking, "right").astype(np.int32)

    def learn(self, round: Round, stop: threading.Event) -> dict[int, Updates]:
        def learn(shard: Shard) -> Updates:
            return shard.learn(self.base, round, stop)

        learners = [learn] * (self._threads if self._deterministic else 1)
        return dict(zip(self._shards, map_workers(learners, self._shards.values()), strict=True))

    def merge(self, first: int, updates: dict[int, Updates]) -> Updates:
        """From every shard's updates of the rows from rank `first` on, the one that they make."""
        merged, axes = self.plan.new_updates(len(updates[0].norms)), self._axes()

        def merge(rows: slice) -> None:
            out, axis_of = sliced(merged, rows), self._matrix_of[first:][rows]
            sums = Sums(np.zeros_like(out.steps, np.float32), np.zeros_like(out.norms))
            for number in sorted(updates):
                add_updates(sliced(updates[number], rows), axes, axis_of, sums)
            merge_sums(sums, axes, axis_of, len(updates), _MERGE_GAIN, out)

        self._on_threads(merge, _slices(len(merged.norms)))
        return merged

    def apply(self, merged: Sequence[Updates]) -> None:
        """The merged updates of a round's due rows, in pieces that follow each other."""
        firsts = np.cumsum([0, *(len(piece.norms) for piece in merged)])
        work = [
            (sliced(piece, rows), self.plan.ranking[first:][rows])
            for piece, first in zip(merged, firsts, strict=False)
            for rows in _slices(len(piece.norms))
        ]
        self._on_threads(lambda pair: apply_updates(*pair, self.base), work)

    def take_outcomes(self) -> dict[int, Outcome]:
        """Each shard's, since the last call."""
        taken = {}
        for number, shard in self._shards.items():
            taken[number], shard.outcomes = total(shard.outcomes), []
        return taken

    def _axes(self) -> Floats:
        """A row's loss is steepest along the direction that its partners have in common."""
        partners = [self._matrices[self.plan.partners[name]] for name in self._matrices]
        means = np.stack([matrix[:_AXIS_ROWS].mean(axis=0) for matrix in partners])
        return means / np.maximum(np.sqrt((means * means).sum(axis=1, keepdims=True)), 1e-15)

    def _on_threads(self, work: Callable[[Item], None], items: list[Item]) -> None:
        list(map_workers([work] * self._threads, items))


def total(outcomes: Iterable[Outcome]) -> Outcome:
    losses, examples = zip((0.0, 0), *outcomes, strict=True)
    return sum(losses), sum(examples)


def _slices(rows: int) -> list[slice]:
    return [slice(at, min(at + _SLICE, rows)) for at in range(0, rows, _SLICE)]
