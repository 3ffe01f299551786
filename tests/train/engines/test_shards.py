import threading
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from w2vcli.train.engines.rounds import Part, Schedule, Shard, sharded_rates
from w2vcli.train.loop import Job


def cycles(schedule):
    """Those of the first epoch."""
    done = 0
    while done < schedule.chunks:
        last = min(done + schedule.cycle_size(done), schedule.chunks)
        yield schedule.rounds([Job(0, chunk, 0, 0) for chunk in range(done, last)])
        done = last


@pytest.mark.parametrize("shards", [2, 32])
def test_a_cycle_merges_frequent_rows_often_and_ends_with_all(shards):
    schedule = Schedule(shards, rows=10**6, epochs=3, tokens=10**9, chunks=30_000)
    for cycle in cycles(schedule):
        due = [round.due for round in cycle]
        assert due[-1] == schedule.rows and due[len(due) // 2 - 1] == 0.47 * schedule.rows
        assert 0 < due[0] < due[1] and sum(due) < 4 * schedule.rows
    rounds = [round for cycle in cycles(schedule) for round in cycle]
    assert (rounds[0].start, rounds[-1].stop) == (0, 1)
    assert all(first.stop == second.start for first, second in pairwise(rounds))


class Recorder:
    chunks = 10

    def __init__(self):
        self.seen = []

    def replica(self, matrices, threads):
        return self

    def learn(self, job):
        self.seen.append(job.text[0])
        return 0.0, 1


@pytest.mark.parametrize(("size", "shards"), [(123_456, 3), (2_000, 4), (17, 2)])
def test_the_shards_learn_each_token_once_an_epoch(size, shards):
    ids, recorder, schedule = np.arange(size), Recorder(), Schedule(shards, 1, 1, size, 10)
    plan = SimpleNamespace(trainer=recorder, schedule=schedule, seed=1)
    for number in range(shards):
        shard = Shard(plan, number, Part(ids, number, shards), {}, threads=2)
        for round in (round for cycle in cycles(schedule) for round in cycle):
            shard.learn(round, threading.Event())
    assert np.array_equal(np.sort(np.concatenate(recorder.seen)), ids)
    assert max(map(len, recorder.seen)) <= max(1_000, size / recorder.chunks)


def test_shards_slow_only_the_busy_rows_and_more_text_slows_no_more_of_them():
    uses, rates = np.array([1e6, 6_000, 6_000, 1_500, 0]), np.float32([1, 1, 0.25, 1, 2])
    for times in 1, 50:
        slowed = sharded_rates(rates, times * uses, times * 20_000_000)
        np.testing.assert_allclose(slowed, [0.35, 0.5, 0.25, 1, 2], rtol=1e-6)
    assert (sharded_rates(1.0, uses / 1_000, 20_000) == 1).all()
