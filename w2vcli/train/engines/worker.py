"""What runs on a Dask worker, which keeps its shards between tasks."""

import threading
from dataclasses import dataclass

import numpy as np

from w2v_kernels.word2vec.merging import Updates
from w2vcli.arrays import Floats, Ids
from w2vcli.train.engines.parts import Part
from w2vcli.train.engines.replicas import Replicas, even_slices, merge
from w2vcli.train.engines.schedule import Round
from w2vcli.train.engines.shards import Plan
from w2vcli.train.loop import Outcome


class LostWorkerError(Exception):
    """A worker left, or came back without what it held."""


@dataclass(frozen=True)
class Setup:
    plan: Plan
    model: dict[str, Floats]  # a matrix that is left out is zero
    deterministic: bool


@dataclass
class _Held:
    attempt: int  # tasks of an earlier one may still arrive
    replicas: Replicas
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


def begin(run: str, attempt: int, shards: list[int], setup: Setup) -> None:
    from distributed import get_worker

    _held.pop(run, None)
    if not set(shards) <= set(held_shards(run)):
        raise LostWorkerError
    parts = _parts[run] = {shard: _parts[run][shard] for shard in shards}
    threads = get_worker().state.nthreads
    replicas = Replicas(setup.plan, setup.model, parts, threads, setup.deterministic)
    _held[run] = _Held(attempt, replicas, {})


def learn(run: str, attempt: int, round: Round, *merged: Updates) -> dict[int, Updates]:
    replicas = _find(run, attempt).replicas
    if merged:
        replicas.apply(np.concatenate(merged))
    replicas.learn(round, threading.Event())
    return replicas.take(round.due)


def cut(rows: slice, updates: dict[int, Updates]) -> dict[int, Updates]:
    return {shard: each[rows] for shard, each in updates.items()}


def merge_shards(*updates: dict[int, Updates]) -> Updates:
    by_shard = {shard: each for of_worker in updates for shard, each in of_worker.items()}
    return merge(np.stack([by_shard[shard] for shard in sorted(by_shard)]))


def end_cycle(
    run: str, attempt: int, host: int, hosts: int, *merged: Updates
) -> dict[int, Outcome]:
    held = _find(run, attempt)
    held.replicas.apply(np.concatenate(merged))
    held.settled = {
        name: matrix[even_slices(len(matrix), hosts)[host], : held.replicas.plan.dim].copy()
        for name, matrix in held.replicas.base.items()
    }
    return held.replicas.take_outcomes()


def settled(run: str, attempt: int) -> dict[str, Floats]:
    return _find(run, attempt).settled


def forget_run(run: str) -> None:
    _held.pop(run, None)
    _parts.pop(run, None)
    _pieces.pop(run, None)


def _find(run: str, attempt: int) -> _Held:
    held = _held.get(run)
    if held is None or held.attempt != attempt:
        raise LostWorkerError
    return held
