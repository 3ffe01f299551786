"""The one training loop: the schedule, progress, checkpoints, stopping and the divergence check."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple, Protocol

import numpy as np

from w2v_kernels.simd.matrices import padded
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.errors import W2vError
from w2vcli.machine import require_memory
from w2vcli.report import progress
from w2vcli.threads import map_threads
from w2vcli.train.checkpoint import Checkpointer, History

_DIVERGED_SO_FAR = 4.0  # times the loss of an untrained model
_DIVERGED_EPOCH = 1.05
_LAST_RATE = 1e-4  # of the first
_JOBS_PER_THREAD = 40  # in a batch; checkpoints fall between batches
_GRACE = 2  # seconds, after which another Ctrl-C stops at once; `timeout` signals twice in a row


class Job(NamedTuple):
    """One chunk of one epoch: some tens of ms of work, so that Ctrl-C acts soon."""

    epoch: int
    chunk: int
    done: float  # the share of the whole run that comes before it
    seed: int
    text: tuple[Ids, Longs] | None = None  # ids and their blocks, for a learner with no corpus
    offset: float = 0.0  # how far into its chunk that text stands

    def rate(self, first: float) -> float:
        """The learning rate, which falls linearly over the run from `first`."""
        return first * max(1 - self.done, _LAST_RATE)


Outcome = tuple[float, int]  # the summed loss, and the number of examples


class Trainer(Protocol):
    """What a model must offer to be trained."""

    parameters: dict[str, Floats]  # all that is learned; the words' own rows come first
    chunks: int  # in an epoch
    size: int  # of an epoch, in `unit`
    unit: str
    untrained_loss: float  # per example

    def state(self) -> dict[str, Floats]:
        """Views of all that a checkpoint holds, without padding: that differs by processor."""

    def learn(self, job: Job) -> Outcome:
        """Several threads call it at once."""


class Engine(Protocol):
    """What carries jobs out: threads on one model, or rounds on copies of it."""

    def batch_size(self, jobs_done: int) -> int: ...

    def run(self, jobs: list[Job], stop: threading.Event) -> Iterator[Outcome]:
        """The outcomes in order, of all jobs or of those that were learned before `stop`."""

    def collect(self, stop: threading.Event) -> None:
        """Bring what has been learned into the trainer's parameters."""


class Threads:
    """Threads that update the one model without locks (Hogwild).

    They run short `nogil` jobs, and not one `prange`, so that Python keeps control in between.
    """

    def __init__(self, trainer: Trainer, threads: int) -> None:
        self._trainer, self._threads = trainer, min(threads, trainer.chunks)

    def batch_size(self, jobs_done: int) -> int:
        return _JOBS_PER_THREAD * self._threads

    def run(self, jobs: list[Job], stop: threading.Event) -> Iterator[Outcome]:
        def work(job: Job) -> Outcome | None:
            return None if stop.is_set() else self._trainer.learn(job)

        with closing(map_threads(work, jobs, self._threads)) as done:
            yield from filter(None, takewhile(bool, done))

    def collect(self, stop: threading.Event) -> None:
        """It is learned there."""


def run_epochs(
    trainer: Trainer, engine: Engine, epochs: int, seed: int, checkpointer: Checkpointer | None
) -> list[float]:
    """Train, and return each epoch's mean loss per example."""
    total = epochs * trainer.chunks
    history = checkpointer.restore(trainer.state(), total) if checkpointer else History(total)
    job_size = trainer.size / trainer.chunks
    with (
        progress("Training", (total - history.jobs) * job_size, trainer.unit) as advance,
        _interrupt_as_flag() as stop,
    ):
        while history.jobs < total and not stop.is_set():
            epoch, first = divmod(history.jobs, trainer.chunks)
            last = min(first + engine.batch_size(history.jobs), trainer.chunks)
            jobs = _jobs(epoch, epochs, trainer.chunks, seed, range(first, last))
            for loss, examples in engine.run(jobs, stop):
                history.add(epoch, loss, examples)
                mean = history.mean_loss(epoch, trainer.untrained_loss)
                limit = _DIVERGED_SO_FAR if history.jobs % trainer.chunks else _DIVERGED_EPOCH
                if not mean <= limit * trainer.untrained_loss:
                    stop.set()
                    raise _diverged(epoch)
                advance(job_size, f"epoch {epoch + 1}/{epochs}  loss {mean:.3f}")
            if checkpointer and checkpointer.due() and history.jobs < total and not stop.is_set():
                engine.collect(stop)
                checkpointer.save(trainer.state(), history, last=False)
        if checkpointer or not stop.is_set():
            engine.collect(stop)
        if stop.is_set():
            if checkpointer and history.jobs:
                checkpointer.save(trainer.state(), history, last=True)
            raise KeyboardInterrupt
    if not any(history.examples):
        raise W2vError("Subsampling left nothing to learn from. Raise `sample`, or make it 0.")
    if not all(-1e15 < m.min() <= m.max() < 1e15 for m in trainer.state().values()):
        raise _diverged(epochs - 1)
    return [history.mean_loss(epoch, trainer.untrained_loss) for epoch in range(epochs)]


def _jobs(epoch: int, epochs: int, chunks: int, seed: int, wanted: range) -> list[Job]:
    seeds = np.random.default_rng([seed, epoch]).integers(2**63, size=wanted.stop)
    return [Job(epoch, k, (epoch + k / chunks) / epochs, int(seeds[k])) for k in wanted]


@lru_cache(maxsize=2)
def epoch_order(pieces: int, seed: int, epoch: int, stream: int) -> Longs:
    """A trainer's pieces in that epoch's order. `stream` keeps it apart from the jobs' seeds."""
    return np.random.default_rng([seed, epoch, stream]).permutation(pieces)


def require_rows(rows: int, dim: int, words: int, costly: str = "`dim`") -> None:
    """Check the memory before a model is allocated. `rows` counts every matrix and copy."""
    model = f"A model of {words:,} words and {dim:,} dimensions"
    require_memory(
        4 * padded(dim) * rows, model, f"Lower {costly} or `max_vocab`, or raise `min_count`."
    )


def _diverged(epoch: int) -> W2vError:
    return W2vError(
        f"Training diverged in epoch {epoch + 1}: the model got worse than an untrained one. "
        "Lower `lr`."
    )


@contextmanager
def _interrupt_as_flag() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM set a flag, so that they cannot cut a merge or a checkpoint in half."""
    stop = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    caught = [
        number
        for number in (signal.SIGINT, signal.SIGTERM)
        if on_main_thread and signal.getsignal(number) is signal.default_int_handler
    ]
    moments: list[float] = []

    def on_signal(*_: object) -> None:
        moments.append(time.monotonic())
        stop.set()
        if moments[-1] - moments[0] > _GRACE:
            raise KeyboardInterrupt

    for number in caught:
        signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        for number in caught:
            signal.signal(number, signal.default_int_handler)
