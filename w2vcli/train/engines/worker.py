"""What runs on a Dask worker: it keeps a replica of the model from round to round."""

import threading
from typing import NamedTuple

from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.train.engines.rounds import Replica, Report, Rows, Shardable
from w2vcli.train.loop import Job


class Parcel:
    """Rows as they stand at the start of a round: all of them if it holds a trainer.

    A plain class, because Dask would search a tuple or a dataclass for tasks.
    """

    def __init__(
        self,
        run: str,
        number: int,
        rows: dict[str, Rows],
        trainer: Shardable | None,
        one_thread: bool,
    ) -> None:
        self.run, self.number, self.rows = run, number, rows
        self.trainer, self.one_thread = trainer, one_thread


class _Held(NamedTuple):
    replica: Replica
    number: int  # of the round that it is ready for


_held: dict[str, _Held] = {}  # for each run
_turn = threading.Lock()  # a shard has all of the worker's threads


def keep_parcel(parcel: Parcel) -> Parcel:
    return parcel


def learn_shard(parcel: Parcel, jobs: list[Job]) -> Report | None:
    """None if this worker lacks the model that the parcel's rows belong in."""
    with _turn:
        held = _held.get(parcel.run)
        if held and held.number >= parcel.number - 1:
            replica = held.replica
        elif parcel.trainer:
            replica = _new_replica(parcel, parcel.trainer)
        else:
            return None
        for name, (numbers, values) in parcel.rows.items():
            replica.base[name][numbers, : values.shape[1]] = values
            replica.refresh(name, numbers)
        _held[parcel.run] = _Held(replica, parcel.number)
        outcomes, changes = replica.learn(jobs, threading.Event())
    # Without padding, which differs between processors.
    dim = next(iter(parcel.rows.values())).values.shape[1]
    return Report(outcomes, {name: Rows(n, v[:, :dim].copy()) for name, (n, v) in changes.items()})


def forget_run(run: str) -> None:
    _held.pop(run, None)


def _new_replica(parcel: Parcel, trainer: Shardable) -> Replica:
    from distributed import get_worker

    base = {name: zero_matrix(*rows.values.shape) for name, rows in parcel.rows.items()}
    return Replica(trainer, base, 1 if parcel.one_thread else get_worker().state.nthreads)
