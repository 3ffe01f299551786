"""Skip-gram and CBOW with negative sampling."""

import copy
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from w2v_kernels import word2vec as kernels
from w2v_kernels.inputs import Inputs
from w2v_kernels.matrices import zero_matrix
from w2v_kernels.sampling import alias_table, draw_targets
from w2vcli.arrays import Floats
from w2vcli.corpus import Corpus
from w2vcli.train.cluster import ClusterCrew, connected
from w2vcli.train.combine import Combine, centred, combine
from w2vcli.train.config import ModelConfig
from w2vcli.train.continuing import start_from
from w2vcli.train.loop import Engine, Job, Learn, Threads, run_on
from w2vcli.train.memory import require_rows
from w2vcli.train.ngrams import shared_ngrams
from w2vcli.train.rounds import SHARDS, Rounds, ThreadCrew
from w2vcli.train.windows import WindowSource, keep_probabilities
from w2vcli.vectors import Model, Vectors

NOISE_POWER = 0.75
NOISE_SPAN = 256  # rows of noise in use at a time; they fit the second-level cache
_RARE_COUNT = 20
_FULL_RATE_SHARE = 3.5e-5  # of the tokens
LAST_RATE = 1e-4  # of the first
_CHUNK_WORK = 4 * 10**8  # multiply-adds in a job; at a quarter of this, handing it out costs 20%


@dataclass(frozen=True, kw_only=True)
class Word2VecConfig(ModelConfig):
    architecture: Literal["skipgram", "cbow"] = field(repr=False)
    lr: float
    window: int = 5
    negative: int = 5
    sample: float = 1e-3
    epochs: int = 5
    context: Literal["symmetric", "left"] = "symmetric"
    combine: Combine = "input"
    subwords: bool = False
    deterministic: bool = field(default=False, repr=False)
    cluster: str | None = field(default=None, repr=False)
    # The rest were fixed by the recipe search, and are not options of the command.
    noise_reuse: int = field(default=8, repr=False)  # see draw_targets
    damping: float = field(default=0.0, repr=False)  # see _row_rates
    ngram_lengths: tuple[int, ...] = field(default=(4, 5), repr=False)
    ngram_least_words: int = field(default=3, repr=False)

    @property
    def sides(self) -> tuple[int, int]:
        """How far inputs lie before and after the word that they predict."""
        if self.context == "symmetric":
            return self.window, self.window
        # In skip-gram a word predicts its context, so the inputs lie to the right of their target.
        return (self.window, 0) if self.architecture == "cbow" else (0, self.window)


@dataclass(frozen=True, kw_only=True)
class SkipGramConfig(Word2VecConfig):
    architecture: Literal["skipgram", "cbow"] = field(default="skipgram", repr=False)
    lr: float = 0.025


@dataclass(frozen=True, kw_only=True)
class CbowConfig(Word2VecConfig):
    architecture: Literal["skipgram", "cbow"] = field(default="cbow", repr=False)
    lr: float = 0.05


def fit(corpus: Corpus, config: Word2VecConfig, base: Model | None = None) -> Model:
    trainer = Word2VecTrainer(corpus, config, base)
    with _engine(trainer, config) as engine:
        losses = run_on(engine, trainer, config.epochs, config.seed)
    return trainer.model(losses)


@contextmanager
def _engine(trainer: "Word2VecTrainer", config: Word2VecConfig) -> Iterator[Engine]:
    if config.cluster:
        with (
            connected(config.cluster) as client,
            closing(ClusterCrew(client, trainer, config.dim, config.deterministic)) as crew,
        ):
            workers = len(crew.workers())
            yield Rounds(trainer, SHARDS if config.deterministic else workers, crew)
    elif config.deterministic:
        yield Rounds(trainer, SHARDS, ThreadCrew(trainer, min(config.threads, SHARDS)))
    else:
        yield Threads(trainer, config.threads)


class Word2VecTrainer:
    unit = "words"

    def __init__(self, corpus: Corpus, config: Word2VecConfig, base: Model | None = None) -> None:
        self._corpus, self._config = corpus, config
        words, lengths = len(corpus.vocabulary), config.ngram_lengths if config.subwords else ()
        self._ngrams = shared_ngrams(corpus.vocabulary, lengths, config.ngram_least_words)
        rows = words + len(self._ngrams.ngrams)
        copies = (
            2 + 2 * min(config.threads, SHARDS) * config.deterministic + 2 * bool(config.cluster)
        )
        require_rows(copies * (rows + words) + 2 * words, config.dim, words)
        inputs, outputs = zero_matrix(rows, config.dim), zero_matrix(words, config.dim)
        random = np.random.default_rng(config.seed)
        for block in np.array_split(inputs[:, : config.dim], 32):  # spares whole-size temporaries
            block[:] = (2 * random.random(block.shape, np.float32) - 1) / config.dim
        self.parameters = {"inputs": inputs, "outputs": outputs}
        if base:
            start_from(base, inputs[:, : config.dim], outputs[:, : config.dim], self._ngrams)

        inputs_each = config.window + 1 if config.architecture == "skipgram" else 2
        work = 3 * max(config.dim, 32) * (config.negative + 1) * inputs_each
        self._windows = WindowSource(
            corpus, config.sample, config.sides, _CHUNK_WORK // work, config.seed
        )
        self._rates = self._row_rates()
        self._noise = alias_table(corpus.counts**NOISE_POWER)
        self.chunks, self.size = self._windows.chunks, corpus.kept_tokens
        self.untrained_loss = (1 + config.negative) * math.log(2)

    def new_learner(self) -> Learn:
        config, ngrams, outputs = self._config, self._ngrams, self.parameters["outputs"]
        kernel = kernels.skipgram if config.architecture == "skipgram" else kernels.cbow
        members = ngrams.members + len(outputs)
        inputs = Inputs(self.parameters["inputs"], ngrams.first, members, self._rates)
        buffer = self._windows.new_buffer()
        targets = kernels.new_targets(self._windows.capacity, config.negative)
        pool = np.zeros(targets.rows.size // config.noise_reuse + NOISE_SPAN, np.int32)

        def learn(job: Job) -> tuple[float, int]:
            windows = self._windows.draw(job, buffer)
            noise = self._noise, config.negative, config.noise_reuse, NOISE_SPAN, job.seed // 2
            draw_targets(windows.words, *noise, pool, targets.rows)
            rate = config.lr * max(1 - job.done, LAST_RATE)
            scratch = kernels.new_scratch(config.dim, config.window)
            return kernel(inputs, outputs, windows, targets, config.window, rate, scratch)

        return learn

    def packed(self, job: Job) -> Job:
        return self._windows.packed(job)

    def replica(self, parameters: dict[str, Floats]) -> Self:
        twin = copy.copy(self)
        twin.parameters, twin._windows = parameters, self._windows.without_corpus()
        vars(twin).pop("_corpus", None)
        return twin

    def model(self, losses: list[float]) -> Model:
        corpus, config, ngrams = self._corpus, self._config, self._ngrams
        rows, outputs = (matrix[:, : config.dim] for matrix in self.parameters.values())
        inputs, ngram_rows = rows[: len(outputs)], rows[len(outputs) :]
        counts = corpus.lifetime_counts
        if not len(ngram_rows):
            matrix = combine(inputs, outputs, config.combine, counts)
            vectors = Vectors(corpus.vocabulary, matrix, corpus.tokenizer)
            return Model(vectors, inputs, outputs, losses=losses)
        own, spelling = ngrams.parts(inputs, ngram_rows)
        inputs = wary = own + spelling
        if config.combine == "blend":
            # A rare word is nearly all n-grams, which puts `banksy` beside `bank`. Trust them less.
            trust = (counts / (counts + _RARE_COUNT)).astype(np.float32)[:, None]
            wary = own + trust * centred(spelling, counts)
        matrix = combine(wary, outputs, config.combine, counts)
        subwords = ngrams.subwords(ngram_rows, matrix)
        vectors = Vectors(corpus.vocabulary, matrix, corpus.tokenizer, subwords)
        return Model(vectors, inputs, outputs, losses=losses, ngram_inputs=ngram_rows)

    def _row_rates(self) -> Floats:
        """Like AdaGrad, but known in advance: the more often a row is used, the less it moves."""
        counts = self._corpus.lifetime_counts
        kept = counts * keep_probabilities(counts, self._config.sample)
        uses = np.concatenate([kept, self._ngrams.uses(kept)]) / kept.sum()
        return np.minimum((_FULL_RATE_SHARE / uses) ** self._config.damping, 2).astype(np.float32)
