"""Huang's model: a local and a global network, trained together on a ranking loss."""

from typing import NamedTuple

import numpy as np

from w2v_kernels.counts.cooccurrence import add_sparse_product
from w2v_kernels.huang.ranking import BIAS, OUTPUT, Scorer, ScorerLayer, learn
from w2v_kernels.simd.matrices import padded, zero_matrix
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.corpus.corpus import Corpus, document_bounds, inverse_document_frequencies
from w2vcli.train.checkpoint import Checkpointer
from w2vcli.train.loop import Job, Outcome, Threads, epoch_order, require_rows, run_epochs
from w2vcli.train.settings import HuangSettings, keep_probabilities
from w2vcli.vectors.embedding import Bags
from w2vcli.vectors.vectors import Model, Vectors

UNITS = 100
BATCH = 64
NETWORK_RATE = 0.005  # as a share of the words' rate: the weights learn from a whole batch at once
DECAY = 0.01
_MEAN_GAIN = 12  # a document's mean is far shorter than a word's vector: its weights start large
_PIECE = 400  # ids. A job mixes pieces of many documents, as its words are each other's noise.
_PIECES_PER_JOB = 24
_LEAST_CHUNKS = 16


def fit(corpus: Corpus, settings: HuangSettings, checkpointer: Checkpointer | None = None) -> Model:
    trainer = HuangTrainer(corpus, settings)
    threads = Threads(trainer, settings.threads)
    losses = run_epochs(trainer, threads, settings.epochs, settings.seed, checkpointer)
    matrix = np.ascontiguousarray(trainer.parameters["vectors"][:, : settings.dim])
    return Model(Vectors(corpus.vocabulary, matrix, corpus.tokenizer), losses=losses)


def new_parameters(
    words: int, dim: int, window: int, units: int, random: np.random.Generator
) -> dict[str, Floats]:
    parameters = {"vectors": zero_matrix(words, dim)}
    parameters["vectors"][:, :dim] = 0.1 * random.standard_normal((words, dim), np.float32)
    for network, slots in ("local", window), ("global", 1):
        for layer, count in ("context", slots), ("word", 1):
            weights = zero_matrix(count * padded(dim), units)
            used = weights.reshape(count, padded(dim), -1)[:, :dim, :units]
            used[:] = random.normal(0, (count * dim) ** -0.5, used.shape)
            parameters[f"{network}.{layer}"] = weights
        top = parameters[f"{network}.top"] = zero_matrix(2, units)
        # tanh is linear around 0, where a context and a word could only add up, never interact.
        top[BIAS, :units] = random.choice([-0.7, 0.7], units)
        top[OUTPUT, :units] = random.choice([-0.1, 0.1], units)
    parameters["global.context"] *= _MEAN_GAIN
    return parameters


class HuangText(NamedTuple):
    ids: Ids
    bounds: Longs  # of the documents; none if there is no global network
    idf: Floats  # (V,)


def learn_windows(
    learned: dict[str, Floats],
    text: HuangText,
    positions: Longs,
    settings: HuangSettings,
    rates: Floats,
    network_rate: float,
) -> float:
    """Learn from the windows that end at `positions`, with a rate for each word. Returns the loss.

    A document's mean is taken before the first batch, and its update is shared among its words,
    by their idf, after the last.
    """
    places, vectors = positions[:, None] - np.arange(1 + settings.window), learned["vectors"]
    words = text.ids[places.clip(0)]
    words[np.logical_or.accumulate((places < 0) | (words < 0), axis=1)] = -1  # before the line
    numbers = text.bounds.searchsorted(positions if len(text.bounds) else [], "right") - 1
    used, documents = np.unique(numbers, return_inverse=True)
    bags = Bags(text.bounds, text.ids).take(used)
    bags = bags.without(bags.rows < 0)
    starts, shares = bags.starts.astype(np.int32), text.idf[bags.rows]
    shares /= np.add.reduceat(shares, starts[:-1]).repeat(bags.sizes)
    means, mean_updates = np.zeros((2, len(bags), vectors.shape[1]), np.float32)
    add_sparse_product(starts, bags.rows, shares, vectors, means, False)

    batch = BATCH * -(-(1 + settings.negative) // BATCH)  # the noise comes from the batch
    scores = np.zeros((batch, 1 + settings.negative), np.float32)
    of_words, of_means = (vectors, vectors, rates), (means, mean_updates, np.ones(len(bags), "f4"))

    def layer(name: str, rows: np.ndarray, tables: tuple[Floats, Floats, Floats]) -> ScorerLayer:
        (width, units), decay = learned[name].shape, DECAY * (name == "local.word")
        scratch = map(zero_matrix, (batch, batch, batch, units), (width, units, width, width))
        return ScorerLayer(rows.astype(np.int32), *tables, decay, learned[name], *scratch)

    def scorer(name: str, rows: np.ndarray, tables: tuple[Floats, Floats, Floats]) -> Scorer:
        top = learned[f"{name}.top"]
        pair = layer(f"{name}.context", rows, tables), layer(f"{name}.word", words[:, :1], of_words)
        return Scorer(*pair, top, np.empty_like(top), zero_matrix(scores.size, top.shape[1]))

    both = scorer("local", words[:, 1:], of_words), scorer("global", documents[:, None], of_means)
    loss = learn(both, 1 + bool(len(text.bounds)), network_rate, scores)
    add_sparse_product(starts, bags.rows, shares * rates[bags.rows], mean_updates, vectors, True)
    return loss


class HuangTrainer:
    unit = "words"
    untrained_loss = 1.0

    def __init__(self, corpus: Corpus, settings: HuangSettings) -> None:
        self._settings = settings
        words = len(corpus.vocabulary)
        rows = 3 * words + 4 * UNITS * settings.window * settings.threads
        require_rows(rows, settings.dim, words, "`dim`, `window`")
        random = np.random.default_rng(settings.seed)
        self.parameters = new_parameters(words, settings.dim, settings.window, UNITS, random)
        self._keep = keep_probabilities(corpus.counts, settings.sample)
        self._text = HuangText(corpus.ids, np.zeros(0, np.int64), self._keep)
        if not settings.no_global:
            bounds = document_bounds(corpus)
            self._text = HuangText(corpus.ids, bounds, inverse_document_frequencies(corpus, bounds))
        self._piece = min(_PIECE, -(-len(corpus.ids) // (_PIECES_PER_JOB * _LEAST_CHUNKS)))
        self._pieces = -(-len(corpus.ids) // self._piece)
        self.chunks, self.size = -(-self._pieces // _PIECES_PER_JOB), corpus.kept_tokens

    def state(self) -> dict[str, Floats]:
        dim, views = self._settings.dim, {}
        for name, matrix in self.parameters.items():
            if name.endswith((".context", ".word")):  # a (dim, units) matrix for each input word
                matrix = matrix.reshape(-1, padded(dim), padded(UNITS))[:, :dim]
            views[name] = matrix[..., : dim if name == "vectors" else UNITS]
        return views

    def learn(self, job: Job) -> Outcome:
        """The job's windows are shuffled. Only the word that is scored is subsampled."""
        ids, random = self._text.ids, np.random.default_rng(job.seed)
        order = epoch_order(self._pieces, self._settings.seed, job.epoch, stream=_PIECE)
        starts = order[job.chunk :: self.chunks] * self._piece
        positions = (starts[:, None] + np.arange(self._piece)).ravel()
        positions = positions[(positions > 0) & (positions < len(ids))]
        positions = positions[(ids[positions] >= 0) & (ids[positions - 1] >= 0)]
        kept = random.random(len(positions)) < self._keep[ids[positions]]
        positions, rate = random.permutation(positions[kept]), job.rate(self._settings.lr)
        rates = rate * self._keep, rate * NETWORK_RATE  # frequent words learn slowly
        loss = learn_windows(self.parameters, self._text, positions, self._settings, *rates)
        return loss, len(positions)
