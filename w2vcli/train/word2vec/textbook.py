"""Skip-gram and CBOW the slow ways: by the exact softmax, by whole-corpus descent, or by both."""

import math
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from w2v_kernels.simd.matrices import padded, zero_matrix
from w2v_kernels.word2vec.sampling import Reach, alias_table, draw_targets
from w2v_kernels.word2vec.textbook import Matrices, learn_windows, new_scratch
from w2vcli.arrays import Floats, Ids
from w2vcli.corpus import Corpus
from w2vcli.errors import UsageError, W2vError
from w2vcli.report import note
from w2vcli.train.choices import Combine, Loss, Optimizer, Sides
from w2vcli.train.combine import combined_model
from w2vcli.train.config import ModelConfig
from w2vcli.train.loop import Job, Learn, run_epochs
from w2vcli.train.memory import require_rows
from w2vcli.train.word2vec.recipe import published_defaults
from w2vcli.train.word2vec.settings import (
    NOISE_POWER,
    Architecture,
    CbowConfig,
    SkipGramConfig,
    Word2VecConfig,
)
from w2vcli.train.word2vec.windows import WindowSource, keep_probabilities
from w2vcli.vectors.vectors import Model

LONGEST_RUN = 2 * 3600  # seconds
_BATCH_EPOCHS, _BATCH_RATE = 40, 0.7
_MOMENTUM, _ROOT_MEMORY = 0.8, 0.5
_MOST_SGD_EPOCHS = 20  # on a small corpus; the softmax learns more from a window than sampling does
# What an output row costs, measured on one AVX2 core: seconds for the row, and for each number.
_ROW_SECONDS = {"softmax": (10e-9, 0.35e-9), "negative": (50e-9, 0.5e-9)}
_JOB_SECONDS = 0.02


@dataclass(frozen=True, kw_only=True)
class TextbookConfig(ModelConfig):
    architecture: Architecture = field(default="skipgram", repr=False)
    loss: Loss = "negative"
    optimizer: Optimizer = "sgd"
    lr: float = SkipGramConfig.lr
    window: int = Word2VecConfig.window
    sample: float = Word2VecConfig.sample
    epochs: int = Word2VecConfig.epochs
    context: Sides = "symmetric"
    combine: Combine = "input"
    subwords: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subwords:
            raise UsageError("`loss='softmax'` and `optimizer='batch'` cannot learn `subwords`.")
        if self.optimizer == "batch" and self.epochs < 2:
            raise UsageError(
                "`optimizer='batch'` takes one step an epoch, and the first leaves the vectors "
                "random. Give `epochs` of at least 2; it needs dozens to learn well."
            )

    @property
    def negatives(self) -> int:
        return getattr(self, "negative", 0)

    @property
    def useful_threads(self) -> int:
        """Each softmax step rewrites every row that the next reads: two threads are slower."""
        return 1 if (self.loss, self.optimizer) == ("softmax", "sgd") else self.threads


@dataclass(frozen=True, kw_only=True)
class SampledConfig(TextbookConfig):
    negative: int = Word2VecConfig.negative


def defaults_for(architecture: str, optimizer: str | None, corpus: Corpus) -> dict[str, Any]:
    usual = published_defaults(corpus) | {"architecture": architecture}
    if optimizer == "batch":
        return usual | {"epochs": _BATCH_EPOCHS, "lr": _BATCH_RATE}
    rate = CbowConfig.lr if architecture == "cbow" else SkipGramConfig.lr
    return usual | {"epochs": min(usual["epochs"], _MOST_SGD_EPOCHS), "lr": rate}


def fit(corpus: Corpus, config: TextbookConfig) -> Model:
    words = len(corpus.vocabulary)
    _check_time(corpus, config)
    require_rows(8 * words, config.dim, words)
    trainer = (BatchTrainer if config.optimizer == "batch" else TextbookTrainer)(corpus, config)
    losses = run_epochs(trainer, config.epochs, config.useful_threads, config.seed)
    trainer.begin_epoch(config.epochs)
    inputs, outputs = (matrix[:, : config.dim] for matrix in trainer.model)
    return combined_model(corpus, inputs, outputs, config.combine, losses)


def _window_seconds(words: int, config: TextbookConfig) -> float:
    answers = 1 if config.architecture == "cbow" else config.window + 1
    rows = words if config.loss == "softmax" else answers * (1 + config.negatives)
    fixed, each = _ROW_SECONDS[config.loss]
    return rows * (fixed + each * padded(config.dim))


def _check_time(corpus: Corpus, config: TextbookConfig) -> None:
    words = len(corpus.vocabulary)
    windows = float(keep_probabilities(corpus.counts, config.sample) @ corpus.counts)
    seconds = config.epochs * windows * _window_seconds(words, config) / config.useful_threads
    if seconds > LONGEST_RUN:
        cause, mend = f"Batch descent for {config.epochs:,} epochs", "`optimizer='sgd'`"
        if config.loss == "softmax":
            cause, mend = f"The exact softmax over {words:,} words", "`loss='negative'`"
            if (fitting := int(words * LONGEST_RUN / seconds)) >= 100:
                mend += f", or `max_vocab={fitting // 100 * 100}`"
        raise W2vError(
            f"{cause} would take about {seconds / 3600:,.1f} hours; the limit is "
            f"{LONGEST_RUN // 3600}. Use {mend}, or lower `epochs`."
        )
    if seconds > 120:
        note(f"This will take about {seconds / 60:.0f} minutes.")


class TextbookTrainer:
    """SGD: each window moves the model."""

    unit = "words"

    def __init__(self, corpus: Corpus, config: TextbookConfig) -> None:
        self._config, words = config, len(corpus.vocabulary)
        self.model = self._moves = Matrices(*(zero_matrix(words, config.dim) for _ in range(2)))
        random = np.random.default_rng(config.seed).random((words, config.dim), np.float32)
        self.model.inputs[:, : config.dim] = (2 * random - 1) / config.dim
        self.parameters: dict[str, Floats] = self.model._asdict()
        reach = Reach(config.window, config.window if config.context == "symmetric" else 0)
        chunk_size = int(_JOB_SECONDS / _window_seconds(words, config))
        self._windows = WindowSource(corpus, config.sample, reach, chunk_size, config.seed)
        self._noise = alias_table(corpus.counts**NOISE_POWER)
        self.chunks, self.size = self._windows.chunks, corpus.kept_tokens
        sampled = (1 + config.negatives) * math.log(2)
        self.untrained_loss = sampled if config.negatives else math.log(words)

    def state(self) -> dict[str, Floats]:
        dim, whole = self._config.dim, ("roots", "steps")
        return {name: m if name in whole else m[:, :dim] for name, m in self.parameters.items()}

    def new_learner(self) -> Learn:
        config, buffer = self._config, self._windows.new_buffer()
        scratch = new_scratch(len(self.model.outputs), config.dim, config.window)
        cbow = config.architecture == "cbow"

        def learn(job: Job) -> tuple[float, int]:
            self.begin_epoch(job.epoch)
            windows = self._windows.draw(job, buffer)
            targets, rate = self._draw_targets(windows.words, job), np.float32(self._rate(job))
            return learn_windows(self.model, self._moves, windows, targets, cbow, rate, scratch)

        return learn

    def begin_epoch(self, epoch: int) -> None:
        """Called before each job, and after the last."""

    def _draw_targets(self, words: Ids, job: Job) -> Ids:
        targets = np.empty((len(words), 1 + self._config.negatives), np.int32)
        draw_targets(words, self._noise, reuse=1, seed=job.seed // 2, targets=targets)
        return targets

    def _rate(self, job: Job) -> float:
        return job.rate(self._config.lr)


class BatchTrainer(TextbookTrainer):
    """An epoch only sums the gradient G. Then each row takes one step, at a falling rate:

        M = G + 0.8 M        R = √(|M|² + (R / 2)²)        row -= rate M / R

    Gradients grow with a word's count, so without R the rare words would stay where they began.
    Without momentum, dozens of steps learn nothing but how frequent each word is.
    """

    def __init__(self, corpus: Corpus, config: TextbookConfig) -> None:
        super().__init__(corpus, config)
        self._moves = Matrices(*(zero_matrix(*matrix.shape) for matrix in self.model))
        self._roots = np.zeros((2, len(corpus.vocabulary)), np.float32)
        self._steps, self._lock = np.zeros(1, np.float32), threading.Lock()
        self.parameters |= {f"{name}_moves": sums for name, sums in self._moves._asdict().items()}
        self.parameters |= {"roots": self._roots, "steps": self._steps}

    def begin_epoch(self, epoch: int) -> None:
        with self._lock:
            if self._steps[0] < epoch:
                self._steps[0] = epoch
                self._step(self._config.lr * (1 - (epoch - 1) / self._config.epochs))

    def _step(self, rate: float) -> None:
        for matrix, moves, roots in zip(self.model, self._moves, self._roots, strict=True):
            np.hypot(_ROOT_MEMORY * roots, np.linalg.norm(moves, axis=1), out=roots)
            matrix += moves / np.maximum(roots, 1e-20)[:, None] * np.float32(rate)
            moves *= _MOMENTUM

    def _rate(self, job: Job) -> float:
        return 1.0
