"""When the shards' copies of the model merge: the most used rows often, and the rest seldom.

A cycle is 2^L rounds, and ends with a merge of all rows. The rows are ranked by use. The first 47%
also merge halfway, the first 22% at the quarters, and so on. So a cycle of 32 rounds costs about
three merges of the whole model.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from w2vcli.train.loop import Job

_TIER_SHARE = 0.47  # of the rows that merge, those that also merge twice as often
_LEAST_DUE = 2_000  # rows; so few cost next to nothing
_TOKENS_PER_ROW = 50  # that a shard learns in a cycle, or its whole part if that is less
_ROUNDS_PER_RUN = 180
_LEAST_ROUNDS = 4  # in a cycle
_LONGEST_ROUND = 2_000_000  # tokens of one shard
_FIRST_CYCLE = 1 / 8  # of a full one. All changes fast at first, so cycles double from there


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
