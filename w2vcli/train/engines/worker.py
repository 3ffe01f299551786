"""What runs on a Dask worker, which keeps its shards between tasks."""

import threading
import weakref
from dataclasses import dataclass, field

import numpy as np

from w2vcli.arrays import Floats, Ids
from w2vcli.train.engines.parts import Part
from w2vcli.train.engines.peers import LostWorkerError, Peers
from w2vcli.train.engines.replicas import Replicas, even_slices
from w2vcli.train.engines.schedule import Round
from w2vcli.train.engines.shards import Plan
from w2vcli.train.loop import Outcome

_CHECK_SECONDS = 0.5


@dataclass(frozen=True)
class Setup:
    plan: Plan
    model: dict[str, Floats]  # a matrix that is left out is zero
    deterministic: bool
    shards: dict[str, list[int]]  # of each worker


@dataclass
class _Learning:
    replicas: Replicas
    peers: Peers
    order: np.ndarray  # that sorts the shards, as the workers list them
    settled: dict[str, Floats]  # this worker's slice of the model after the last whole cycle


@dataclass
class _Run:
    pieces: dict[int, tuple[str, Ids]] = field(default_factory=dict)
    parts: dict[int, Part] = field(default_factory=dict)  # by shard
    attempt: int = 0  # tasks of an earlier one may still arrive
    learning: _Learning | None = None
    # A new attempt waits for the last one to let go of its model, as two may not fit in memory.
    lock: threading.Lock = field(default_factory=threading.Lock)


_runs: dict[tuple[str, str], _Run] = {}  # by worker too, since several may share a process


def join(run: str) -> list[int]:
    """Hold the run's data until this task's future is released, as it is if the driver dies.

    Returns the shards whose text is here.
    """
    from distributed import get_worker

    worker = get_worker()
    task, key = worker.get_current_task(), (worker.address, run)

    def forget_if_released() -> None:
        if task in worker.state.tasks:
            worker.loop.call_later(_CHECK_SECONDS, forget_if_released)
        else:
            _runs.pop(key, None)

    shards = list(_runs.setdefault(key, _Run()).parts)
    worker.loop.add_callback(forget_if_released)
    return shards


def pieces_of(run: str) -> dict[int, tuple[str, Ids]]:
    """The words and ids of the pieces that were read here, until they become a part."""
    return _joined(run).pieces


def keep_part(run: str, shard: int, part: Part) -> None:
    _joined(run).parts[shard] = part


def begin(run: str, attempt: int, setup: Setup) -> None:
    from distributed import get_worker

    held = _joined(run)
    shards, threads = setup.shards[get_worker().address], get_worker().state.nthreads
    with held.lock:
        if attempt < held.attempt or not set(shards) <= set(held.parts):
            raise LostWorkerError
        held.attempt, held.learning = attempt, None
        held.parts = {shard: held.parts[shard] for shard in shards}
        replicas = Replicas(setup.plan, setup.model, held.parts, threads, setup.deterministic)
        order = np.argsort(np.concatenate([*setup.shards.values()]))
        peers = Peers(f"w2v_{run}_{attempt}", [*setup.shards])
        held.learning = _Learning(replicas, peers, order, {})
        weakref.finalize(held.learning, peers.close)


def learn(run: str, attempt: int, cycle: list[Round]) -> dict[int, Outcome]:
    from distributed import secede

    secede()  # or two runs could each take one worker's only thread, and wait for the other's
    with _joined(run).lock:
        try:
            return _learn(_learning(run, attempt), cycle)
        except LostWorkerError as error:
            raise error.with_traceback(None) from None  # whose frames would keep the model


def _learn(learning: _Learning, cycle: list[Round]) -> dict[int, Outcome]:
    """After each round, every worker merges its own slice of the due rows, and sends it to all."""
    replicas, peers = learning.replicas, learning.peers
    for round in cycle:
        replicas.learn(round, threading.Event())
        updates = replicas.take(round.due)
        slices = even_slices(round.due, len(peers.hosts))
        received = peers.exchange([updates[:, rows].copy() for rows in slices])
        by_shard = np.concatenate(received)[learning.order]
        merged = replicas.merge(by_shard, round.due, slices[peers.own])
        replicas.apply(np.concatenate(peers.exchange([merged] * len(slices))))
    return replicas.take_outcomes()


def settle(run: str, attempt: int) -> None:
    """Keep this worker's slice of the model, which a cycle that is stopped would spoil."""
    learning = _learning(run, attempt)
    for name, matrix in learning.replicas.base.items():
        rows = even_slices(len(matrix), len(learning.peers.hosts))[learning.peers.own]
        learning.settled[name] = matrix[rows, : learning.replicas.plan.dim].copy()


def settled(run: str, attempt: int) -> dict[str, Floats]:
    return _learning(run, attempt).settled


def _joined(run: str) -> _Run:
    from distributed import get_worker

    if held := _runs.get((get_worker().address, run)):
        return held
    raise LostWorkerError


def _learning(run: str, attempt: int) -> _Learning:
    held = _joined(run)
    if held.learning is None or held.attempt != attempt:
        raise LostWorkerError
    return held.learning
