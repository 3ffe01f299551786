"""What runs on a Dask worker: it keeps a replica of the model from round to round."""

import threading
from typing import NamedTuple

from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.train.engines.rounds import Replica, Rows, Shardable, ShardResult
from w2vcli.train.loop import Job


class Broadcast:
    """Rows as they stand at the start of a round: all of them if it holds a trainer.

    A plain class, because Dask would search a tuple or a dataclass for tasks.
    """

    def __init__(
        self,
        run: str,
        round: int,
        rows: dict[str, Rows],
        trainer: Shardable | None,
        one_thread: bool,
    ) -> None:
        self.run, self.round, self.rows = run, round, rows
        self.trainer, self.one_thread = trainer, one_thread


class _Held(NamedTuple):
    replica: Replica
    round: int  # that it is ready for


_held: dict[str, _Held] = {}  # for each run
_lock = threading.Lock()  # a shard has all of the worker's threads


def keep_broadcast(broadcast: Broadcast) -> Broadcast:
    return broadcast


def learn_shard(broadcast: Broadcast, jobs: list[Job]) -> ShardResult | None:
    """None if this worker lacks the model that the broadcast's rows belong in."""
    with _lock:
        held = _held.get(broadcast.run)
        if held and held.round >= broadcast.round - 1:
            replica = held.replica
        elif broadcast.trainer:
            replica = _new_replica(broadcast, broadcast.trainer)
        else:
            return None
        for name, (numbers, values) in broadcast.rows.items():
            replica.base[name][numbers, : values.shape[1]] = values
            replica.refresh(name, numbers)
        _held[broadcast.run] = _Held(replica, broadcast.round)
        outcomes, updates = replica.learn(jobs, threading.Event())
    # Without padding, which differs between processors.
    dim = next(iter(broadcast.rows.values())).values.shape[1]
    return ShardResult(
        outcomes, {name: Rows(n, v[:, :dim].copy()) for name, (n, v) in updates.items()}
    )


def forget_run(run: str) -> None:
    _held.pop(run, None)


def _new_replica(broadcast: Broadcast, trainer: Shardable) -> Replica:
    from distributed import get_worker

    base = {name: zero_matrix(*rows.values.shape) for name, rows in broadcast.rows.items()}
    return Replica(trainer, base, 1 if broadcast.one_thread else get_worker().state.nthreads)
