"""The trainer of word2vec, which puts windows, a loss and an optimiser together."""

import copy
from contextlib import ExitStack
from functools import lru_cache
from typing import Self

import numpy as np

from w2v_kernels.simd.matrices import fixed, zero_matrix
from w2v_kernels.word2vec.cbow import cbow, centres
from w2v_kernels.word2vec.hierarchical import hierarchical_softmax
from w2v_kernels.word2vec.loss import Loss
from w2v_kernels.word2vec.negative_sampling import NegativeSampling
from w2v_kernels.word2vec.rows import HotRows, Inputs, Outputs, cbow_limits, skipgram_limits
from w2v_kernels.word2vec.sampling import (
    OFFSETS,
    Adjacent,
    Reach,
    Windows,
    alias_table,
    draw_windows,
    words_to_rows,
)
from w2v_kernels.word2vec.skipgram import contexts, skipgram
from w2v_kernels.word2vec.softmax import Softmax
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.corpus.corpus import Corpus
from w2vcli.train.loop import Job, Outcome, require_rows
from w2vcli.train.settings import keep_probabilities
from w2vcli.train.word2vec.ngrams import NgramTable
from w2vcli.train.word2vec.settings import Word2VecSettings
from w2vcli.train.word2vec.updates import (
    BatchDescent,
    SharedMatrix,
    hot_row_count,
    input_rates,
    output_rates,
)

BLOCK = 1000  # ids. Shuffling such blocks gains 1 to 2 points; their edges cut under 1% of pairs.
_CHUNK_WORK = 4 * 10**8  # multiply-adds in a job; at a quarter of this, handing it out costs 20%
# A job has one rate and one thread, so even a small corpus needs so many in a run and in an epoch.
_LEAST_JOBS, _LEAST_CHUNKS = 64, 8
_SHORT_JOB = 12  # blocks; for fewer, another thread is not worth the handing out
_ADJACENT_RATE = 0.05  # of the learning rate; their rows are added whole, where words are averaged
_FEW_NOISE_WORDS = 16


class Word2VecTrainer:
    """Its matrices are "inputs", "outputs" and perhaps "adjacent"."""

    unit = "words"

    def __init__(self, corpus: Corpus, settings: Word2VecSettings, ngrams: NgramTable) -> None:
        self.settings, self.size, self._ids = settings, corpus.kept_tokens, corpus.ids
        self._keep = keep_probabilities(corpus.counts, settings.sample)
        kept, words = corpus.counts * self._keep, len(corpus.vocabulary)
        self.windows = float(corpus.counts @ self._keep)  # in an epoch
        self._first_place = int(np.random.default_rng(settings.seed).integers(2**40))
        self._ngrams = ngrams.first, words + ngrams.members if len(ngrams.members) else None

        noise = _noise_shares(corpus.counts, self._keep, settings)
        self.loss = new_loss(corpus.counts, kept, noise, settings)
        self.untrained_loss = self.loss.untrained
        self._step_size = _step_size(self.loss, noise, settings)
        ever = corpus.lifetime_counts * keep_probabilities(corpus.lifetime_counts, settings.sample)
        self.input_rates = input_rates(ever / ever.sum(), ngrams, settings)
        self.output_rates = output_rates(ever / ever.sum(), noise, settings)

        # How often an epoch meets each row of each matrix.
        inputs = np.concatenate([kept, ngrams.uses(kept)])
        self.uses = {"inputs": inputs, "outputs": self.loss.output_uses(kept)}
        if settings.adjacent_words:  # these are met whether or not their word is kept
            beside = np.append(self.size, corpus.counts[: settings.adjacent_words])
            self.uses["adjacent"] = np.repeat(beside * (kept.sum() / self.size), len(OFFSETS))

        # Skip-gram's pairs share the reading of their rows, and so cost less than CBOW's one.
        true_words = settings.window // 2 + 1 if settings.architecture == "skipgram" else 2
        work = BLOCK * 3 * max(settings.dim, 32) * self.loss.scores(true_words)
        blocks = (corpus.kept_tokens + corpus.lines) // BLOCK + 1
        fewest = max(_LEAST_JOBS // settings.epochs, min(_LEAST_CHUNKS, 1 + blocks // _SHORT_JOB))
        self._per_chunk = max(1, min(_CHUNK_WORK // work, -(-blocks // fewest)))
        self.chunks = -(-blocks // self._per_chunk)

        batch = settings.optimizer == "batch"
        rows = sum(map(len, self.uses.values()))
        require_rows(2 * (1 + batch) * rows + 2 * words, settings.dim, words)
        hogwild = not (batch or settings.deterministic or settings.cluster)
        threads = min(settings.useful_threads, self.chunks) if hogwild else 1
        matrices = {name: zero_matrix(n, settings.dim) for name, n in self.sizes(threads).items()}
        self.descent = BatchDescent(settings, matrices) if batch else None  # SGD has no state
        self._learn_on(matrices, threads)

    def sizes(self, threads: int, shards: int = 1) -> dict[str, int]:
        """The rows of each matrix, with the copies that so many threads need after the model's."""
        epochs = self.settings.epochs / shards
        return {
            name: len(uses) + threads * hot_row_count(epochs * uses, epochs * self.chunks, threads)
            for name, uses in self.uses.items()
        }

    def replica(self, matrices: dict[str, Floats], threads: int = 1) -> Self:
        """The same trainer on matrices of those `sizes`. It has no corpus: jobs bring the text."""
        twin = copy.copy(self)
        twin._ids = np.zeros(0, np.int32)
        twin._learn_on(matrices, threads)
        return twin

    def _learn_on(self, matrices: dict[str, Floats], threads: int) -> None:
        self._shared = {k: SharedMatrix(m, len(self.uses[k]), threads) for k, m in matrices.items()}
        self.parameters = {name: matrix.rows for name, matrix in self._shared.items()}
        if matrices:  # a plan has none
            rates, shares = self.output_rates, self.uses["inputs"] / self.windows
            self._rates = None if rates is None else self._shared["outputs"].with_copies(rates)
            self._overlap = self._shared["inputs"].overlap(shares, self.input_rates)

    def state(self) -> dict[str, Floats]:
        model = {name: rows[:, : self.settings.dim] for name, rows in self.parameters.items()}
        return model | self.descent.state() if self.descent else model

    def learn(self, job: Job) -> Outcome:
        if self.descent:
            self.descent.begin_epoch(job.epoch)
        windows, beside = self._draw_windows(job)
        with ExitStack() as stack:
            own = {k: stack.enter_context(m.lend_copies()) for k, m in self._shared.items()}
            return self._learn(job, windows, beside, own)

    def _draw_windows(self, job: Job) -> tuple[Windows, Ids | None]:
        """The job's windows and, if the model has them, the words adjacent to each."""
        settings = self.settings
        ids, blocks = job.text or (self._ids, self._blocks_of(job))
        room = int(np.diff(blocks).sum())
        buffer = Windows(*np.empty((3, room), np.int32))
        beside = np.empty((room, len(OFFSETS)), np.int32) if settings.adjacent_words else None
        after = settings.window if settings.context == "symmetric" else 0
        reach = Reach(settings.window, after, settings.architecture == "skipgram" and after > 0)
        count = draw_windows(ids, blocks, self._keep, reach, job.seed, buffer, beside)
        windows = Windows(*(column[:count] for column in buffer))
        return windows, None if beside is None else beside[:count]

    def _blocks_of(self, job: Job) -> Longs:
        blocks = _shuffled_blocks(len(self._ids), self.settings.seed, job.epoch)
        return blocks[job.chunk * self._per_chunk :][: self._per_chunk]

    def _learn(
        self, job: Job, windows: Windows, beside: Ids | None, own: dict[str, HotRows]
    ) -> Outcome:
        settings, words = self.settings, windows.words
        sums, rate = (self.descent.sums, 1.0) if self.descent else ({}, job.rate(settings.lr))
        whole = {name: matrix.whole for name, matrix in self._shared.items()}
        inputs = Inputs(
            whole["inputs"], *self._ngrams, self.input_rates, own["inputs"], sums.get("inputs")
        )
        outputs = Outputs(whole["outputs"], own["outputs"], sums.get("outputs"), self._rates)
        true = contexts(windows) if settings.architecture == "skipgram" else centres(windows)
        before = round(self.windows * (job.epoch + (job.chunk + job.offset) / self.chunks))
        step = self.loss.step(outputs, true, self._first_place + before)
        context = int((windows.stops - windows.starts - 1).sum()) / max(len(words), 1)
        size = rate * context * self._step_size
        if settings.architecture == "skipgram":
            limits = skipgram_limits(words, step.block_size, size, self._overlap)
            return skipgram(inputs, step, words, rate, limits), len(true.words)

        adjacent, reach = None, settings.window
        if beside is not None:
            words_to_rows(beside, settings.adjacent_words, own["adjacent"])
            adjacent = Adjacent(fixed(whole["adjacent"]), beside, _ADJACENT_RATE)
        limits = cbow_limits(words, step.block_size + 2 * round(context), size, self._overlap)
        return cbow(inputs, step, windows, reach, rate, limits, adjacent), len(true.words)


@lru_cache(maxsize=2)
def _shuffled_blocks(size: int, seed: int, epoch: int) -> Longs:
    """Rows of (start, stop) that cover every id once. The cuts differ from epoch to epoch."""
    random, count = np.random.default_rng([seed, epoch, BLOCK]), size // BLOCK + 1
    edges = np.arange(count + 1) * BLOCK - random.integers(BLOCK)
    edges[0], edges[-1] = 0, size
    order = random.permutation(count)
    return np.stack([edges[order], edges[order + 1]], axis=1)


def _noise_shares(counts: Longs, keep: Floats, settings: Word2VecSettings) -> np.ndarray:
    # A word of `init` that the text lacks is never noise, whatever the exponent.
    weights = np.maximum(counts, 1.0) * (keep if settings.subsampled_noise else 1)
    weights = weights**settings.ns_exponent * (counts > 0)
    return weights / weights.sum()


def new_loss(counts: Longs, kept: Floats, noise: np.ndarray, settings: Word2VecSettings) -> Loss:
    if settings.loss == "negative":
        table = alias_table(noise)
        return NegativeSampling(table, settings.negative, *settings.sharing())
    if settings.loss == "hierarchical":
        return hierarchical_softmax(counts, kept)
    return Softmax(len(counts))


def _step_size(loss: Loss, noise: np.ndarray, settings: Word2VecSettings) -> float:
    """The dot products for a true word. Negatives count for more if few words make up the noise."""
    if settings.slow_form:
        return 0.0  # these have no blocks whose updates could add up to too much
    alike = _FEW_NOISE_WORDS * float(noise @ noise) if settings.loss == "negative" else 1
    return loss.scores(1) * max(alike, 1)
