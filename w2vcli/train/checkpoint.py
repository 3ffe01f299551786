"""Checkpoints: all that a run has learned and how far it is, so that it can be finished later."""

import os
import re
import time
import zlib
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from w2vcli.arrays import Floats
from w2vcli.corpus.corpus import Corpus
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.container import reading_container, write_container
from w2vcli.formats.native import pack_model
from w2vcli.formats.older import ids_fingerprint, unpadded_matrix, upgraded_checkpoint_options
from w2vcli.io.opening import Source
from w2vcli.io.options import ReadOptions
from w2vcli.report import note
from w2vcli.settings import Count, Range, check
from w2vcli.text.tokenizer import FIRST_RULES, RULES
from w2vcli.train.models import parse_options
from w2vcli.train.settings import PLACEMENT
from w2vcli.train.word2vec.settings import recorded_parts
from w2vcli.vectors.vectors import Model, Vectors

SUFFIX = ".checkpoint"
_USUAL_INTERVAL = 60.0  # seconds
_NO_OPTIONS = ("init", *PLACEMENT)
_PART = "checkpoint"
_WORK_PER_SAVE = 20  # a huge model is saved less often, to keep saving to 5% of the time


@dataclass
class History:
    """How far a run is, with the summed loss and the examples of each epoch begun."""

    total_jobs: int
    jobs: int = 0
    losses: list[float] = field(default_factory=list)
    examples: list[int] = field(default_factory=list)

    def check(self, epochs: int) -> None:
        """Refuse the numbers of a damaged file."""
        jobs = check("jobs", self.jobs, Annotated[int, Range(0, self.total_jobs)])
        check("total_jobs", self.total_jobs, Count)
        for loss, examples in zip(self.losses, self.examples, strict=True):
            check("losses", loss, Annotated[float, Range(0, 1e30)])
            check("examples", examples, Annotated[int, Range(0)])
        if len(check("losses", self.losses, list)) < jobs * epochs // self.total_jobs:
            raise ValueError("it lacks the losses of some epochs")

    @property
    def done(self) -> float:
        return self.jobs / self.total_jobs

    def add(self, epoch: int, loss: float, examples: int) -> None:
        if epoch == len(self.losses):
            self.losses.append(0.0)
            self.examples.append(0)
        self.losses[epoch] += float(loss)
        self.examples[epoch] += int(examples)
        self.jobs += 1

    def rescale(self, total_jobs: int) -> None:
        """Stand at the same share of a run that is cut into another number of jobs."""
        self.jobs, self.total_jobs = self.jobs * total_jobs // self.total_jobs, total_jobs

    def mean_loss(self, epoch: int, without_examples: float = 0.0) -> float:
        examples = self.examples[epoch]
        return self.losses[epoch] / examples if examples else without_examples


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    options: dict[str, Any]  # those that, with the same corpus, make the same run
    fingerprint: int
    history: History
    parameters: dict[str, Floats]
    output: str | None  # from the checkpoint's folder
    replaces: list[int] | None  # the stamp of the file that the run was to replace
    rules: int  # of its tokenizer

    def destination(self, force: bool) -> Path:
        """Where the run was to be saved. Only the file that it was to replace may be there."""
        # In NAME.300.checkpoint, the number may belong to the output or count the checkpoints.
        plain = self.path.suffix == SUFFIX and not re.fullmatch(r".*\.\d+", self.path.stem)
        if not (self.output or plain):
            raise UsageError(f"{self.path} does not record its output. Name one with `output`.")
        path = self.path.parent / (self.output or self.path.stem)
        if _stamp(path) not in (None, self.replaces) and not force:
            raise W2vError(
                f"{path} exists, and may be another run's. Replace it with `force=True`, or name "
                "another file with `output`."
            )
        return path

    def options_with(self, given: dict[str, Any]) -> dict[str, Any]:
        """The stopped run's options. Any that are given again must agree with them."""
        began = {name: value for name, value in self.options.items() if name not in _NO_OPTIONS}
        _, reading, settings = parse_options(began)
        began_in_full = asdict(reading) | asdict(settings) | began
        may_differ = {*PLACEMENT, *asdict(ReadOptions())}  # the fingerprint guards the reading
        for name in sorted(given.keys() - may_differ):
            if given[name] != began_in_full.get(name):
                raise UsageError(
                    f"`resume` finishes the run as it began, with another `{name}`. "
                    "Leave that option out."
                )
        return began | given


def _stamp(path: Path) -> list[int] | None:
    """Tells a file from another that takes its name later."""
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else None


def read_checkpoint(path: Source) -> Checkpoint:
    """`path` is the checkpoint, or the output of the run that left it."""
    beside = Path(f"{path}{SUFFIX}")
    found = beside if beside.exists() else Path(path)
    with reading_container(found) as container:
        if _PART not in container.record:
            raise W2vError(f"{found} is a finished model. To train it on more text, use `init`.")
        record = container.record[_PART]
        names = {name: f"{_PART}.{name}" for name in record["parameters"]}
        checkpoint = Checkpoint(
            found,
            upgraded_checkpoint_options(record["options"]) | recorded_parts(record["options"]),
            record["fingerprint"],
            History(**record["tally"]),
            {n: container.array(key, *container.arrays[key].shape) for n, key in names.items()},
            check("output", record.get("output"), str | None),
            record.get("replaces"),
            container.record["tokenizer"].get("rules", FIRST_RULES),
        )
        check("rules", checkpoint.rules, Annotated[int, Range(FIRST_RULES, RULES)])
        check("init", checkpoint.options.get("init"), str | None)
        checkpoint.history.check(checkpoint.options_with({})["epochs"])
        return checkpoint


def checkpoint_path(output: Path | None, resumed: Checkpoint | None) -> Path | None:
    """Where a run keeps its checkpoints: in OUTPUT.checkpoint, unless another run's is there."""
    if resumed:
        return resumed.path
    if output is None:
        return None
    names = (Path(f"{output}{f'.{n}' * (n > 1)}{SUFFIX}") for n in count(1))
    if (first := next(names)).exists():
        note(f"{first} holds an unfinished run, which `resume` would finish. Starting anew.")
        return next(name for name in names if not name.exists())
    return first


def counts_fingerprint(corpus: Corpus) -> int:
    """A checksum of the words in their order, and of their counts. Workers may hold the ids."""
    of_words = zlib.crc32(corpus.vocabulary.to_bytes().data)
    return zlib.crc32(corpus.counts.astype("<i8").data, of_words)


@dataclass
class Checkpointer:
    """Saves one run at intervals, and starts it from where `resumed` stopped."""

    path: Path
    output: Path | None
    interval: float | None  # seconds
    corpus: Corpus
    settings: dict[str, Any]
    options: dict[str, Any]
    resumed: Checkpoint | None = None

    def __post_init__(self) -> None:
        corpus, saved = self.corpus, self.resumed
        self._fingerprint = counts_fingerprint(corpus)
        self._replaces = self.output and _stamp(self.output)
        if saved and not (
            saved.fingerprint == self._fingerprint
            or saved.fingerprint == ids_fingerprint(corpus.vocabulary, corpus.ids)
        ):
            raise W2vError(
                f"{saved.path} was made from a different corpus. Give the same files in "
                "the same order, and the same `init` if the run had one."
            )

    def restore(self, parameters: dict[str, Floats], total_jobs: int) -> History:
        self._saved_at, self._saving_took = time.monotonic(), 0.0
        if not (saved := self.resumed):
            return History(total_jobs)
        # By position, since their names have changed between releases.
        try:
            for view, stored in zip(parameters.values(), saved.parameters.values(), strict=True):
                view[:] = unpadded_matrix(stored, view.shape)
        except (IndexError, ValueError) as error:
            raise W2vError(f"{saved.path} is damaged: its arrays do not fit its run.") from error
        saved.parameters.clear()  # unmaps the file, or Windows would refuse to replace it
        saved.history.rescale(total_jobs)
        note(f"Resuming at {saved.history.done:.0%}.")
        return saved.history

    def due(self) -> bool:
        usual = max(_USUAL_INTERVAL, _WORK_PER_SAVE * self._saving_took)
        pause = usual if self.interval is None else self.interval
        return time.monotonic() >= self._saved_at + pause

    def save(self, parameters: dict[str, Floats], history: History, last: bool) -> None:
        """A checkpoint also opens as vectors: the words' own rows, as they stand."""
        start, corpus = time.monotonic(), self.corpus
        rows = next(iter(parameters.values()))[: len(corpus.vocabulary)]
        losses = [history.mean_loss(epoch) for epoch in range(len(history.losses))]
        vectors = Vectors(corpus.vocabulary, rows, corpus.tokenizer)
        container = pack_model(Model(vectors, None, None, self.settings, corpus.figures(), losses))
        container.record[_PART] = {
            "options": self.options,
            "output": self.output and os.path.relpath(self.output, self.path.parent),
            "replaces": self._replaces,
            "fingerprint": self._fingerprint,
            "tally": asdict(history),
            "parameters": list(parameters),
        }
        container.arrays |= {f"{_PART}.{name}": matrix for name, matrix in parameters.items()}
        try:
            write_container(container, self.path)
        except W2vError as error:
            if last:
                raise
            note(f"{error} Training goes on.")  # the model itself may yet fit
        self._saved_at, self._saving_took = time.monotonic(), time.monotonic() - start
        if last:
            note(f"Stopped at {history.done:.0%}. To finish: `resume='{self.path}'`")
