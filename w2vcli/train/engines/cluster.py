"""The driver's part in a run on Dask workers, which read the corpus, learn shards and merge them.

It adds up their counts of words and gives orders. It gets the model only for a checkpoint and at
the end.
"""

import logging
import mmap
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from w2v_kernels.text.intern import DROPPED
from w2vcli.arrays import Ids, Longs
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.encoder import Encoded
from w2vcli.corpus.reading import ScriptWatch, choose_vocabulary, encode, renumbered
from w2vcli.corpus.text import Piece, cut_pieces
from w2vcli.errors import W2vError, W2vWarning
from w2vcli.io.opening import Source
from w2vcli.report import logger, note, progress, warn
from w2vcli.text.strings import Strings
from w2vcli.text.tokenizer import RULES, Tokenizer
from w2vcli.train.checkpoint import Checkpoint, counts_fingerprint
from w2vcli.train.engines import worker
from w2vcli.train.engines.rounds import Part, Round, Rounds
from w2vcli.train.engines.tasks import Cluster, StoppedError
from w2vcli.train.engines.worker import LostWorkerError
from w2vcli.train.loop import Outcome
from w2vcli.train.word2vec.trainer import Word2VecTrainer

Result = TypeVar("Result")

_MOST_LOSSES = 10  # in a row, without a cycle gained
_MOST_AT_RISK = 600  # seconds of work, in a run that has no checkpoints to collect the model for
_LEAST_BYTES = 50_000_000  # the driver reads less than this as fast as it could hand it out
_PIECES_PER_WORKER, _LARGEST_PIECE = 4, 256_000_000  # bytes
_MOST_IMBALANCE = 1.25  # the largest share of the bytes, against an even one
_MOST_NOTES = 10
_Messages = list[tuple[Callable[[str], None], str]]  # each with `note` or `warn`


@dataclass(frozen=True)
class SpreadCorpus(Corpus):
    """The workers hold the text, a shard each, so the driver's `ids` are empty."""

    shards: int
    read_again: Callable[[int, str], Any]  # a shard on a worker; returns the future of that
    lines: int = 0  # in all the shards


class _Reading(NamedTuple):
    run: str
    config: CorpusConfig
    tokenizer: Tokenizer


class _Counted(NamedTuple):
    words: str  # one on each line, in order of first sight
    counts: Longs
    tokens: int
    scripts: ScriptWatch
    messages: _Messages


def read_on_workers(
    cluster: Cluster, files: Sequence[Source], config: CorpusConfig, resumed: Checkpoint | None
) -> SpreadCorpus | None:
    """None if the driver must read it. Then it also finds any fault again, and names its line."""
    rules = resumed.rules if resumed else RULES
    tokenizer = Tokenizer(config.tokenizer, config.keep_case, rules=rules)
    with suppress(W2vError, OSError, LostWorkerError):
        total = sum(Path(file).stat().st_size for file in files)
        if total < _LEAST_BYTES or config.phrases or config.items:
            return None
        size = min(1 + total // (_PIECES_PER_WORKER * len(cluster.workers)), _LARGEST_PIECE)
        if shares := _share_out(cut_pieces(files, config, size), len(cluster.workers)):
            corpus = _read(cluster, _Reading(cluster.run, config, tokenizer), shares)
            if not resumed or resumed.fingerprint == counts_fingerprint(corpus):
                note("The workers read the corpus themselves.")
                return corpus
    cluster.forget()
    return None


def _share_out(pieces: list[Piece], workers: int) -> list[dict[int, Piece]]:
    """Each worker's pieces, by their numbers. Nothing if the shares would be uneven."""
    shares: list[dict[int, Piece]] = [{} for _ in range(workers)]
    loads = np.zeros(workers)
    for number, piece in enumerate(pieces):
        shares[loads.argmin()][number] = piece
        loads[loads.argmin()] += piece.size
    return shares if loads.min() > 0 and loads.max() <= _MOST_IMBALANCE * loads.mean() else []


def _read(cluster: Cluster, reading: _Reading, shares: list[dict[int, Piece]]) -> SpreadCorpus:
    hosts = list(cluster.join())
    counting = {
        number: (piece.size, cluster.submit(host, _count, reading, number, piece))
        for host, share in zip(hosts, shares, strict=True)
        for number, piece in share.items()
    }
    whole = Encoded(np.zeros(0, np.int32), Strings(), np.zeros(0, np.int64), 0)
    scripts, messages = ScriptWatch(reading.tokenizer), _Messages()
    with progress("Reading", sum(size for size, _ in counting.values()), "bytes") as advance:
        for number in sorted(counting):  # in order, so that ties rank as if one process had read
            size, future = counting.pop(number)
            (counted,) = cluster.results([future])
            ids = whole.ids_of(counted.words)
            whole.counts[ids[ids >= 0]] += counted.counts
            whole.tokens += counted.tokens
            scripts.include(counted.scripts)
            messages += counted.messages
            advance(size)
    kept, vocabulary, min_count = choose_vocabulary(whole, reading.config)

    words = "\n".join(vocabulary).encode()
    sent = cluster.send(hosts[0], words)
    keeping = [cluster.submit(h, _keep, reading, k, shares[k], sent) for k, h in enumerate(hosts)]
    size, neighbours = np.sum(cluster.results(keeping), axis=0)
    if not neighbours:
        raise W2vError("No line holds two words of the vocabulary.")
    for at, (tell, message) in enumerate(dict.fromkeys(messages)):
        if at < _MOST_NOTES or tell is warn:
            tell(message)

    def read_again(shard: int, host: str) -> Any:
        return cluster.submit(host, _keep, reading, shard, shares[shard], cluster.send(host, words))

    tokenizer, counts = scripts.tokenizer_for(vocabulary), whole.counts[kept]
    corpus = whole.ids, vocabulary, counts, tokenizer, whole.tokens, min_count
    return SpreadCorpus(*corpus, len(hosts), read_again, lines=int(size - counts.sum()))


def _count(reading: _Reading, number: int, piece: Piece) -> _Counted:
    """On a worker, which keeps the piece's ids until the vocabulary is known."""
    if not piece.is_here():
        raise W2vError(f"A worker cannot read {next(iter(piece.files))}, or the file has changed.")
    scripts = ScriptWatch(reading.tokenizer)
    with _caught_messages() as messages:
        encoded = encode(piece.blocks(reading.config), scripts)
    words = encoded.words.lines_from(0)
    worker.joined(reading.run).pieces[number] = words, encoded.ids
    return _Counted(words, encoded.counts, encoded.tokens, scripts, messages)


def _keep(reading: _Reading, shard: int, share: dict[int, Piece], words: bytes) -> tuple[int, int]:
    """On a worker: make the pieces a shard's part. Returns its ids, and its pairs of neighbours."""
    known, held, neighbours = Strings(), worker.joined(reading.run).pieces, 0
    known.add(words.decode())
    size = len(known)
    with tempfile.TemporaryFile(prefix="w2v-") as spool:
        for number, piece in share.items():
            if number not in held:  # the worker that counted it was lost
                _count(reading, number, piece)
            own_words, own_ids = held.pop(number)
            rows = known.add(own_words.replace("\n", " "))
            ids, found = renumbered(own_ids, np.where(rows < size, rows, np.int32(DROPPED)))
            spool.write(ids.data)
            neighbours += found
        spool.flush()
        part: Ids = np.frombuffer(mmap.mmap(spool.fileno(), 0), np.int32)
    worker.keep_part(reading.run, shard, Part(part))
    return len(part), neighbours


@contextmanager
def _caught_messages() -> Iterator[_Messages]:
    """Keep a worker's notes and warnings for the driver. The list is filled as the block ends."""
    handler, messages = BufferingHandler(sys.maxsize), _Messages()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings(record=True, action="always", category=W2vWarning) as caught:
            yield messages
    finally:
        logger.removeHandler(handler)
    messages += [(warn, str(each.message)) for each in caught if each.category is W2vWarning]
    messages += [(note, record.getMessage()) for record in handler.buffer]


class ClusterRounds(Rounds):
    """After a loss, the workers start from the driver's model and learn the cycles since again."""

    def __init__(self, trainer: Word2VecTrainer, corpus: Corpus, cluster: Cluster) -> None:
        if isinstance(corpus, SpreadCorpus):
            self._shards = corpus.shards
        elif trainer.settings.deterministic:
            self._shards = trainer.settings.shards
        else:
            self._shards = len(cluster.enlist())
        super().__init__(trainer, self._shards)
        self._cluster, self._corpus = cluster, corpus
        self._cycles: list[list[Round]] = []  # since the driver's model
        self._is_ready = False  # the cluster's workers hold the shards, and have learned those
        self._attempt = 0
        self._collected = time.monotonic()

    def learn(self, cycle: list[Round], stop: threading.Event) -> dict[int, Outcome] | None:
        try:
            if self._could_spread():
                self.collect(stop)
                self._is_ready = False
            elif time.monotonic() > self._collected + _MOST_AT_RISK:
                self.collect(stop)
            outcomes = self._despite_losses(partial(self._learn, cycle, stop), stop)
        except StoppedError:
            return None
        self._cycles.append(cycle)
        return outcomes

    def collect(self, stop: threading.Event) -> None:
        if not self._cycles:
            return
        try:
            slices = self._despite_losses(lambda: self._on_each_host(worker.settled), stop)
        except StoppedError:  # the model would first have to be learned again
            raise KeyboardInterrupt from None
        for name, matrix in self._model.items():
            np.concatenate([each[name] for each in slices], out=matrix[:, : self._plan.dim])
        self._cycles, self._collected = [], time.monotonic()

    def _could_spread(self) -> bool:
        """Some worker has more than one shard, and another has come that has none."""
        hosts = len(self._cluster.workers)
        return hosts < self._shards and hosts < len(self._cluster.present())

    def _despite_losses(self, work: Callable[[], Result], stop: threading.Event) -> Result:
        for _ in range(_MOST_LOSSES):
            try:
                if not self._is_ready:
                    self._assign_shards(stop)
                    for cycle in self._cycles:
                        self._learn(cycle, stop)
                    self._is_ready = True
                return work()
            except LostWorkerError:
                note("A worker was lost. The cluster learns its work again.")
                self._is_ready = False
        raise W2vError(
            f"The cluster lost a worker {_MOST_LOSSES} times in a row. Are they out of memory?"
        )

    def _assign_shards(self, stop: threading.Event) -> None:
        """Each worker gets a run of shards, so that their updates reach a merge in order."""
        cluster, self._attempt = self._cluster, self._attempt + 1
        cluster.workers = hosts = cluster.enlist(stop)[: self._shards]
        runs = np.array_split(np.arange(self._shards), len(hosts))
        assigned = {host: run.tolist() for host, run in zip(hosts, runs, strict=True)}
        held = cluster.join(stop)
        missing = [(k, host) for host in hosts for k in assigned[host] if k not in held[host]]
        cluster.results([self._deliver(k, host) for k, host in missing], stop)

        model = {name: m[:, : self._plan.dim] for name, m in self._model.items() if m.any()}
        start = cluster.send(hosts[0], (self._plan, model))
        self._on_each_host(worker.begin, start, assigned, stop=stop)

    def _deliver(self, shard: int, host: str) -> Any:
        """Put a shard's text on a worker. Returns the future of that."""
        if isinstance(self._corpus, SpreadCorpus):
            return self._corpus.read_again(shard, host)
        blocks = Part(self._corpus.ids, shard, self._shards)
        part = self._cluster.send(host, Part(blocks.text(blocks.starts())[0]))  # without the rest
        return self._cluster.submit(host, worker.keep_part, self._cluster.run, shard, part)

    def _learn(self, cycle: list[Round], stop: threading.Event) -> dict[int, Outcome]:
        outcomes = self._on_each_host(worker.learn, cycle, stop=stop)
        self._on_each_host(worker.settle)
        self._cluster.rounds += len(cycle)
        return {shard: each for of_host in outcomes for shard, each in of_host.items()}

    def _on_each_host(
        self, function: Callable[..., Any], *arguments: Any, stop: threading.Event | None = None
    ) -> list[Any]:
        cluster = self._cluster
        futures = [
            cluster.submit(host, function, cluster.run, self._attempt, *arguments)
            for host in cluster.workers
        ]
        try:
            return cluster.results(futures, stop)
        except BaseException:
            cluster.cancel(futures)  # or they would wait for the one that failed
            raise
