"""The one training loop: threads, the schedule, progress, stopping and the divergence check."""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.errors import W2vError
from w2vcli.report import Advance, progress

_DIVERGED_CHUNK = 4.0  # times the loss of an untrained model
_DIVERGED_EPOCH = 1.05


class Job(NamedTuple):
    """One chunk of one epoch: about 20 ms of work, so that Ctrl-C is soon heard."""

    epoch: int
    chunk: int
    done: float  # the share of the whole run that comes before it
    seed: int


Learn = Callable[[Job], tuple[float, int]]  # returns the summed loss and the number of examples


class Trainer(Protocol):
    """What a model must offer to be trained. Threads update its parameters without locks."""

    parameters: dict[str, Floats]  # all that learning changes
    chunks: int  # in an epoch
    size: int  # of an epoch, in `unit`
    unit: str
    untrained_loss: float  # per example

    def new_learner(self) -> Learn:
        """A function for one thread's use, with its own scratch memory."""


def run_epochs(trainer: Trainer, epochs: int, threads: int, seed: int) -> list[float]:
    """Train, and return each epoch's mean loss per example."""
    learners = [trainer.new_learner() for _ in range(min(threads, trainer.chunks))]
    losses, examples = [], 0
    with (
        progress("Training", epochs * trainer.size, trainer.unit) as advance,
        ThreadPoolExecutor(len(learners)) as pool,
    ):
        for number in range(epochs):
            epoch = _Epoch(trainer, _jobs(number, epochs, trainer.chunks, seed), advance, epochs)
            try:
                list(pool.map(epoch.work, learners))
            finally:
                epoch.stopped = True
            examples += epoch.examples
            _check_loss(epoch.mean_loss, _DIVERGED_EPOCH * trainer.untrained_loss, number)
            losses.append(epoch.mean_loss)
    if examples == 0:
        raise W2vError("Subsampling left nothing to learn from. Raise --sample, or make it 0.")
    for matrix in trainer.parameters.values():
        _check_loss(max(float(matrix.max()), -float(matrix.min())), 1e18, epochs - 1)
    return losses


def _jobs(epoch: int, epochs: int, chunks: int, seed: int) -> Iterator[Job]:
    seeds = np.random.default_rng([seed, epoch]).integers(2**63, size=chunks)
    for chunk in range(chunks):
        yield Job(epoch, chunk, (epoch + chunk / chunks) / epochs, int(seeds[chunk]))


class _Epoch:
    """Hands an epoch's jobs to the threads, and adds up what they report."""

    def __init__(self, trainer: Trainer, jobs: Iterator[Job], advance: Advance, epochs: int):
        self._trainer, self._jobs, self._advance, self._epochs = trainer, jobs, advance, epochs
        self._lock = threading.Lock()
        self._loss, self.examples = 0.0, 0
        self.stopped = False

    @property
    def mean_loss(self) -> float:
        return self._loss / self.examples if self.examples else self._trainer.untrained_loss

    def work(self, learn: Learn) -> None:
        try:
            while job := self._next_job():
                self._record(job, *learn(job))
        except BaseException:
            self.stopped = True
            raise

    def _next_job(self) -> Job | None:
        with self._lock:
            return None if self.stopped else next(self._jobs, None)

    def _record(self, job: Job, loss: float, examples: int) -> None:
        with self._lock:
            self._loss += loss
            self.examples += examples
            _check_loss(self.mean_loss, _DIVERGED_CHUNK * self._trainer.untrained_loss, job.epoch)
            status = f"epoch {job.epoch + 1}/{self._epochs}  loss {self.mean_loss:.3f}"
            self._advance(self._trainer.size / self._trainer.chunks, status)


def _check_loss(loss: float, limit: float, epoch: int) -> None:
    if not math.isfinite(loss) or loss > limit:
        raise W2vError(
            f"Training diverged in epoch {epoch + 1}: the model got worse than an untrained one. "
            "Lower --lr."
        )
