"""What runs on a Dask worker, which keeps its shards between tasks."""

import threading
from dataclasses import dataclass

import numpy as np

from w2vcli.arrays import Floats, Ids
from w2vcli.train.engines.parts import Part
from w2vcli.train.engines.peers import LostWorkerError, Peers
from w2vcli.train.engines.replicas import Replicas, even_slices
from w2vcli.train.engines.schedule import Round
from w2vcli.train.engines.shards import Plan
from w2vcli.train.loop import Outcome


@dataclass(frozen=True)
class Setup:
    plan: Plan
    model: dict[str, Floats]  # a matrix that is left out is zero
    deterministic: bool
    shards: dict[str, list[int]]  # of each worker


@dataclass
class _Held:
    attempt: int  # tasks of an earlier one may still arrive
    replicas: Replicas
    peers: Peers
    order: np.ndarray  # that sorts the shards, as the workers list them
    settled: dict[str, Floats]  # this worker's slice of the model after the last whole cycle


_parts: dict[str, dict[int, Part]] = {}  # by run and shard
_held: dict[str, _Held] = {}
_pieces: dict[str, dict[int, tuple[str, Ids]]] = {}


def pieces_of(run: str) -> dict[int, tuple[str, Ids]]:
    """The words and ids of the pieces that were read here, until they become a part."""
    return _pieces.setdefault(run, {})


def held_shards(run: str) -> list[int]:
    return list(_parts.get(run, {}))


def keep_part(run: str, shard: int, part: Part) -> None:
    _parts.setdefault(run, {})[shard] = part


def begin(run: str, attempt: int, setup: Setup) -> None:
    from distributed import get_worker

    _drop_model(run)
    shards, threads = setup.shards[get_worker().address], get_worker().state.nthreads
    if not set(shards) <= set(held_shards(run)):
        raise LostWorkerError
    parts = _parts[run] = {shard: _parts[run][shard] for shard in shards}
    replicas = Replicas(setup.plan, setup.model, parts, threads, setup.deterministic)
    order = np.argsort(np.concatenate([*setup.shards.values()]))
    _held[run] = _Held(attempt, replicas, Peers(f"w2v_{run}_{attempt}", [*setup.shards]), order, {})


def learn(run: str, attempt: int, cycle: list[Round]) -> dict[int, Outcome]:
    """After each round, every worker merges its own slice of the due rows, and sends it to all."""
    held = _find(run, attempt)
    replicas, peers = held.replicas, held.peers
    for round in cycle:
        replicas.learn(round, threading.Event())
        updates = replicas.take(round.due)
        slices = even_slices(round.due, len(peers.hosts))
        received = peers.exchange([updates[:, rows].copy() for rows in slices])
        merged = replicas.merge(np.concatenate(received)[held.order], round.due, slices[peers.own])
        replicas.apply(np.concatenate(peers.exchange([merged] * len(slices))))
    return replicas.take_outcomes()


def settle(run: str, attempt: int) -> None:
    """Keep this worker's slice of the model, which a cycle that is stopped would spoil."""
    held = _find(run, attempt)
    for name, matrix in held.replicas.base.items():
        rows = even_slices(len(matrix), len(held.peers.hosts))[held.peers.own]
        held.settled[name] = matrix[rows, : held.replicas.plan.dim].copy()


def settled(run: str, attempt: int) -> dict[str, Floats]:
    return _find(run, attempt).settled


def forget_run(run: str) -> None:
    _drop_model(run)
    _parts.pop(run, None)
    _pieces.pop(run, None)


def _drop_model(run: str) -> None:
    if held := _held.pop(run, None):
        held.peers.close()


def _find(run: str, attempt: int) -> _Held:
    held = _held.get(run)
    if held is None or held.attempt != attempt:
        raise LostWorkerError
    return held
