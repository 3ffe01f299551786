"""A shard: a part of the corpus, and the copy of the model that learns from it."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from w2vcli.arrays import Floats, Ids
from w2vcli.train.engines.parts import Part
from w2vcli.train.engines.schedule import Round, Schedule
from w2vcli.train.loop import Job, Outcome, Threads, Trainer
from w2vcli.train.word2vec.windows import BLOCK

INPUTS, OUTPUTS = "inputs", "outputs"  # matrices; any other is a kind of input


class Shardable(Trainer, Protocol):
    def replica_sizes(self, shards: int, threads: int) -> dict[str, int]:
        """The rows of each matrix of a shard, with any that its threads need after the model's."""

    def replica(self, matrices: dict[str, Floats], threads: int) -> Self:
        """A small, picklable trainer on matrices of those sizes, with no corpus."""


@dataclass(frozen=True)
class Plan:
    """What all holders of shards must agree on."""

    trainer: Shardable  # without matrices
    schedule: Schedule
    ranks: dict[str, Ids]  # of each matrix's rows among all rows, from the most used
    dim: int
    seed: int


class Shard:
    def __init__(
        self, plan: Plan, number: int, part: Part, matrices: dict[str, Floats], threads: int
    ) -> None:
        self._plan, self._number, self._part, self._threads = plan, number, part, threads
        self._engine = Threads(plan.trainer.replica(matrices, threads), threads)
        self._epoch = -1
        self.outcomes: list[Outcome] = []

    def learn(self, round: Round, stop: threading.Event) -> None:
        self.outcomes += self._engine.run(self._jobs(round), stop)

    def _jobs(self, round: Round) -> list[Job]:
        schedule, key = self._plan.schedule, [self._plan.seed, round.epoch, self._number]
        if self._epoch != round.epoch:
            self._epoch = round.epoch
            self._starts = np.random.default_rng([*key, 0]).permutation(self._part.starts())
        first, last = (int(share * len(self._starts)) for share in (round.start, round.stop))
        if first == last:
            return []
        most_blocks = max(1, schedule.tokens // (schedule.chunks * BLOCK))
        count = min(last - first, max(-((first - last) // most_blocks), self._threads))
        seeds = np.random.default_rng([*key, first + 1]).integers(2**63, size=count).tolist()
        length, jobs = round.stop - round.start, []
        for k, starts in enumerate(np.array_split(self._starts[first:last], count)):
            done = (round.epoch + round.start + length * k / count) / schedule.epochs
            place = round.start + length * (self._number + k / count) / schedule.shards
            chunk, offset = divmod(place * schedule.chunks, 1)
            text = self._part.text(starts)
            jobs.append(Job(round.epoch, int(chunk), done, seeds[k], text, offset))
        return jobs


def total(outcomes: Iterable[Outcome]) -> Outcome:
    losses, examples = zip((0.0, 0), *outcomes, strict=True)
    return sum(losses), sum(examples)
