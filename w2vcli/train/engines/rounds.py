"""Shards: parts of the corpus that each train a copy of the model, and merge it in rounds.

A cycle is 2^L rounds, and ends with a merge of all rows. The rows are ranked by use. The first 47%
also merge halfway, the first 22% at the quarters, and so on. So a cycle of 32 rounds costs about
three merges of the whole model.

A shard's updates depend only on the model and on its text, and they merge in the order of the
shards. So the result is the same whoever holds which shard: any number of threads, or a cluster.
"""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.word2vec.merging import (
    Updates,
    apply_updates,
    fields,
    merge_updates,
    new_updates,
    take_updates,
)
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.corpus.corpus import Corpus
from w2vcli.threads import Pool
from w2vcli.train.loop import Job, Outcome, Threads, require_rows
from w2vcli.train.word2vec.trainer import BLOCK, Word2VecTrainer

INPUTS, OUTPUTS = "inputs", "outputs"  # matrices; any other is a kind of input
_TIER_SHARE = 0.47  # of the rows that merge, those that also merge twice as often
_LEAST_DUE = 2_000  # rows; so few cost next to nothing
_TOKENS_PER_ROW = 50  # that a shard learns in a cycle, or its whole part if that is less
_ROUNDS_PER_RUN = 180
_LEAST_ROUNDS = 4  # in a cycle
_LONGEST_ROUND = 2_000_000  # tokens of one shard
_FIRST_CYCLE = 1 / 8  # of a full one. All changes fast at first, so cycles double from there
_OUTPUT_WEIGHT = 8  # an output is a negative too, and no mean of rows hides its errors
_BUSY_USES, _BUSY_SHARE, _LEAST_BUSY_FACTOR = 1_500, 7.5e-5, 0.35
_MERGE_GAIN = 1.2  # equal updates merge to their mean times this; at 1.4 the recipe oscillates
_AXIS_ROWS = 1_000
_ROWS_IN_CACHE = 4_096  # of all the copies together

# From the updates of this process's shards (S, n) and the merge, what all shards' make (n,).
AllReduce = Callable[[Updates, Callable[[Updates], Updates]], Updates]


class Round(NamedTuple):
    epoch: int
    start: float  # as shares of the epoch
    stop: float
    due: int  # how many rows merge after it


@dataclass(frozen=True)
class Schedule:
    """It follows from these numbers alone, so it is the same on any threads or workers."""

    shards: int
    rows: int
    epochs: int
    tokens: int  # in an epoch
    chunks: int

    @property
    def _cycles(self) -> int:
        """In an epoch."""
        return max(1, self.tokens // (self.shards * _TOKENS_PER_ROW * max(self.rows, 10**5)))

    def cycle_size(self, jobs_done: int) -> int:
        full = self.chunks / self._cycles
        return math.ceil(min(full, max(_FIRST_CYCLE * full, jobs_done)))

    def rounds(self, jobs: list[Job]) -> list[Round]:
        """The cycle that covers the same share of the run as those jobs."""
        wanted = max(
            _LEAST_ROUNDS,
            _ROUNDS_PER_RUN / (self.epochs * self._cycles),
            self.tokens / (self._cycles * self.shards * _LONGEST_ROUND),
        )
        count = 2 ** round(math.log2(wanted))
        edges = [(jobs[0].chunk + len(jobs) * k / count) / self.chunks for k in range(count + 1)]
        return [
            Round(jobs[0].epoch, edges[k - 1], edges[k], self._due(count // math.gcd(k, count)))
            for k in range(1, count + 1)
        ]

    def _due(self, merges: int) -> int:
        """The rows that merge at least so many times in a cycle."""
        share = _TIER_SHARE ** math.log2(merges)
        return min(self.rows, max(_LEAST_DUE, round(self.rows * share)))


class Plan:
    """What all holders of shards must agree on. It is sent to workers, so it has no matrices."""

    def __init__(self, trainer: Word2VecTrainer, shards: int) -> None:
        settings, uses, tokens = trainer.settings, trainer.uses, trainer.size
        self.dim, self.seed, self.ranks = settings.dim, settings.seed, _ranks(uses)
        rows = sum(map(len, uses.values()))
        self.schedule = Schedule(shards, rows, settings.epochs, tokens, trainer.chunks)
        self.trainer = trainer.replica({})
        outputs = 1.0 if trainer.output_rates is None else trainer.output_rates
        self.trainer.input_rates = sharded_rates(trainer.input_rates, uses[INPUTS], tokens)
        self.trainer.output_rates = sharded_rates(outputs, uses[OUTPUTS], tokens)


def _ranks(uses: dict[str, np.ndarray]) -> dict[str, Ids]:
    """Each row's place among all rows, by how much it gains from merging often."""
    weights = [each * (_OUTPUT_WEIGHT if name == OUTPUTS else 1) for name, each in uses.items()]
    ranks = np.empty(sum(map(len, weights)), np.int32)
    ranks[np.argsort(-np.concatenate(weights), kind="stable")] = np.arange(len(ranks))
    return dict(zip(uses, np.split(ranks, np.cumsum([*map(len, weights)])), strict=False))


def sharded_rates(rates: Floats | float, uses: np.ndarray, tokens: int) -> Floats:
    """Each rate times √(n / (rate × uses)), kept from 0.35 to 1, given an epoch's uses.

    n is 1,500, or more in proportion above 20M tokens. A shard takes a busier row to its
    optimum long before the next merge. From there it gathers only noise, which the merge adds up.
    """
    n = max(_BUSY_USES, _BUSY_SHARE * tokens)
    factors = np.maximum(np.sqrt(n / np.maximum(rates * uses, n)), _LEAST_BUSY_FACTOR)
    return (rates * factors).astype(np.float32)


@dataclass(frozen=True)
class Part:
    """A shard's text: every `stride`th block of `ids` from block `first` on, like the whole."""

    ids: Ids
    first: int = 0
    stride: int = 1

    def starts(self) -> Longs:
        return np.arange(self.first * BLOCK, len(self.ids), self.stride * BLOCK)

    def text(self, starts: Longs) -> tuple[Ids, Longs]:
        """A copy of the blocks that start there, and each one's (start, stop) in that copy."""
        blocks = [self.ids[start : start + BLOCK] for start in starts.tolist()]
        edges = np.cumsum([0, *map(len, blocks)])
        return np.concatenate([self.ids[:0], *blocks]), np.stack([edges[:-1], edges[1:]], axis=1)


class Shard:
    def __init__(
        self, plan: Plan, number: int, part: Part, matrices: dict[str, Floats], threads: int
    ) -> None:
        self._plan, self._number, self._part, self._threads = plan, number, part, threads
        self._engine = Threads(plan.trainer.replica(matrices, threads), threads)

    def learn(self, round: Round, stop: threading.Event) -> Outcome:
        schedule, key = self._plan.schedule, [self._plan.seed, round.epoch, self._number]
        order = np.random.default_rng([*key, 0]).permutation(self._part.starts())
        first, last = (int(share * len(order)) for share in (round.start, round.stop))
        if first == last:
            return 0.0, 0
        most_blocks = max(1, schedule.tokens // (schedule.chunks * BLOCK))
        count = min(last - first, max(-((first - last) // most_blocks), self._threads))
        seeds = np.random.default_rng([*key, first + 1]).integers(2**63, size=count).tolist()
        length, jobs = round.stop - round.start, []
        for k, starts in enumerate(np.array_split(order[first:last], count)):
            done = (round.epoch + round.start + length * k / count) / schedule.epochs
            place = round.start + length * (self._number + k / count) / schedule.shards
            chunk, offset = divmod(place * schedule.chunks, 1)
            text = self._part.text(starts)
            jobs.append(Job(round.epoch, int(chunk), done, seeds[k], text, offset))
        return total(self._engine.run(jobs, stop))


def total(outcomes: Iterable[Outcome]) -> Outcome:
    losses, examples = zip((0.0, 0), *outcomes, strict=True)
    return sum(losses), sum(examples)


class Rounds(ABC):
    """A batch of jobs stands for a cycle. The shards cut their own jobs, from their own text."""

    def __init__(self, trainer: Word2VecTrainer, shards: int) -> None:
        self._plan, self._model = Plan(trainer, shards), trainer.parameters
        self.batch_size = self._plan.schedule.cycle_size

    def run(self, jobs: list[Job], stop: threading.Event) -> Iterator[Outcome]:
        if outcomes := self.learn(self._plan.schedule.rounds(jobs), stop):
            yield total(outcomes[shard] for shard in sorted(outcomes))
            yield from [(0.0, 0)] * (len(jobs) - 1)

    @abstractmethod
    def learn(self, cycle: list[Round], stop: threading.Event) -> dict[int, Outcome] | None:
        """Each shard's outcome. A cycle that was stopped has none, and counts for nothing."""


class ThreadRounds(Rounds):
    def __init__(self, trainer: Word2VecTrainer, corpus: Corpus) -> None:
        shards, self._threads = trainer.settings.shards, trainer.settings.threads
        super().__init__(trainer, shards)
        rows = (1 + shards) * self._plan.schedule.rows
        require_rows(rows, self._plan.dim, len(corpus.counts), "`shards`, `dim`")
        self._parts = {shard: Part(corpus.ids, shard, shards) for shard in range(shards)}
        self._replicas: Replicas | None = None  # made late, as a checkpoint is yet to be restored

    def learn(self, cycle: list[Round], stop: threading.Event) -> dict[int, Outcome] | None:
        if self._replicas is None:
            self._replicas = Replicas(self._plan, self._model, self._parts, self._threads)
        if outcomes := self._replicas.learn(cycle, stop):
            for name, matrix in self._replicas.base.items():
                self._model[name][:] = matrix
        return outcomes

    def collect(self, stop: threading.Event) -> None:
        """Each cycle ends with that."""


class Replicas:
    """The shards of one process, and `base`: each row as it stood after it last merged."""

    def __init__(
        self, plan: Plan, model: dict[str, Floats], parts: dict[int, Part], threads: int
    ) -> None:
        """Threads take a shard each in a deterministic run, and otherwise share one at a time."""
        self.plan, self._pool = plan, Pool(threads)
        apart = plan.trainer.settings.deterministic
        self._shard_pool, each = (self._pool, 1) if apart else (Pool(1), threads)
        self.base = {name: zero_matrix(len(ranks), plan.dim) for name, ranks in plan.ranks.items()}
        self._copies = {
            name: zero_matrix(len(parts) * size, plan.dim).reshape(len(parts), size, -1)
            for name, size in plan.trainer.sizes(each, plan.schedule.shards).items()
        }
        for name, matrix in model.items():
            self.base[name][:, : plan.dim] = matrix[:, : plan.dim]
            self._copies[name][:, : len(matrix)] = self.base[name]
        self._shards = {
            number: Shard(plan, number, part, {n: c[k] for n, c in self._copies.items()}, each)
            for k, (number, part) in enumerate(parts.items())
        }

    def learn(
        self, cycle: list[Round], stop: threading.Event, all_reduce: AllReduce | None = None
    ) -> dict[int, Outcome] | None:
        """As in `Rounds`. Without `all_reduce`, all the shards are here."""
        learned = []
        for round in cycle:
            work = methodcaller("learn", round, stop)
            learned.append([*self._shard_pool.map(work, self._shards.values())])
            if stop.is_set():
                return None
            for name, axis in {name: self._axis(name) for name in self.base}.items():
                if len(rows := np.flatnonzero(self.plan.ranks[name] < round.due)):
                    self._merge(name, rows.astype(np.int32), axis, all_reduce)
        return dict(zip(self._shards, map(total, zip(*learned, strict=True)), strict=True))

    def _merge(self, name: str, due: Ids, axis: Floats, all_reduce: AllReduce | None) -> None:
        base, copies, dim = self.base[name], self._copies[name], self.plan.dim
        is_output = name == OUTPUTS

        def take(rows: Ids) -> Updates:
            updates = new_updates((len(copies), len(rows)), dim)
            take_updates(copies, base, rows, axis, fields(updates))
            return updates

        def merge(updates: Updates) -> Updates:
            merged, scratch = np.empty_like(updates[0]), np.empty(dim + 1, np.float32)
            merge_updates(fields(updates), is_output, _MERGE_GAIN, scratch, fields(merged))
            return merged

        def apply(rows: Ids, merged: Updates) -> None:
            apply_updates(fields(merged), axis, rows, base, copies)

        batches = np.array_split(due, 1 + len(due) * len(copies) // _ROWS_IN_CACHE)
        if all_reduce is None:  # one pass through memory
            self._pool.run(lambda rows: apply(rows, merge(take(rows))), batches)
            return
        merged = all_reduce(np.hstack([*self._pool.map(take, batches)]), merge)
        pairs = zip(batches, np.array_split(merged, len(batches)), strict=True)
        self._pool.run(lambda pair: apply(*pair), pairs)

    @np.errstate(all="ignore")  # if the run diverges, the loop says so
    def _axis(self, name: str) -> Floats:
        """A row's loss is steepest along the direction that its partners have in common."""
        mean = self.base[INPUTS if name == OUTPUTS else OUTPUTS][:_AXIS_ROWS].mean(axis=0)
        return mean / max(np.sqrt((mean[: self.plan.dim] ** 2).sum()), 1e-15)
