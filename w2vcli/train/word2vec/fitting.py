"""Skip-gram and CBOW with negative sampling, from a corpus to a model."""

import numpy as np

from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.word2vec.sampling import alias_table
from w2vcli.arrays import Floats
from w2vcli.corpus import Corpus
from w2vcli.train.combine import centred, combine, combined_model
from w2vcli.train.engines.choosing import engine_for
from w2vcli.train.loop import run_on
from w2vcli.train.memory import require_rows
from w2vcli.train.word2vec.continuing import start_from
from w2vcli.train.word2vec.hot_rows import SharedMatrix, hot_row_count
from w2vcli.train.word2vec.ngrams import NgramTable, shared_ngrams
from w2vcli.train.word2vec.settings import NOISE_POWER, Word2VecConfig
from w2vcli.train.word2vec.trainer import Word2VecTrainer
from w2vcli.train.word2vec.windows import WindowSource, keep_probabilities
from w2vcli.vectors.vectors import Model, Vectors

_RARE_COUNT = 20
_FULL_RATE_SHARE = 3.5e-5  # of the tokens
_CHUNK_WORK = 4 * 10**8  # multiply-adds in a job; at a quarter of this, handing it out costs 20%


def fit(corpus: Corpus, config: Word2VecConfig, base: Model | None = None) -> Model:
    lengths = config.ngram_lengths if config.subwords else ()
    ngrams = shared_ngrams(corpus.vocabulary, lengths, config.ngram_least_words)
    trainer = new_trainer(corpus, config, ngrams)
    rows, outputs = (matrix[:, : config.dim] for matrix in trainer.parameters.values())
    _randomise(rows, config.seed)
    if base:
        start_from(base, rows, outputs, ngrams)
    with engine_for(trainer, config) as engine:
        losses = run_on(engine, trainer, config.epochs, config.seed)
    if len(ngrams.ngrams):
        return _model_with_subwords(corpus, config, ngrams, rows, outputs, losses)
    return combined_model(corpus, rows, outputs, config.combine, losses)


def new_trainer(corpus: Corpus, config: Word2VecConfig, ngrams: NgramTable) -> Word2VecTrainer:
    words = len(corpus.vocabulary)
    sizes = {"inputs": words + len(ngrams.ngrams), "outputs": words}
    require_rows(config.model_copies * sum(sizes.values()) + 2 * words, config.dim, words)

    inputs_each = config.window + 1 if config.architecture == "skipgram" else 2
    work = 3 * max(config.dim, 32) * (config.negative + 1) * inputs_each
    windows = WindowSource(corpus, config.sample, config.reach, _CHUNK_WORK // work, config.seed)

    threads = min(config.sharing_threads, windows.chunks)
    uses = config.epochs * corpus.counts * keep_probabilities(corpus.counts, config.sample)
    hot = hot_row_count(uses, config.epochs * windows.chunks, threads)
    return Word2VecTrainer(
        config,
        matrices={
            name: SharedMatrix(zero_matrix(size + hot * threads, config.dim), hot, threads)
            for name, size in sizes.items()
        },
        ngrams=(ngrams.first, words + ngrams.members),
        rates=_row_rates(corpus, config, ngrams),
        windows=windows,
        noise=alias_table(corpus.counts**NOISE_POWER),
        size=corpus.kept_tokens,
    )


def _randomise(rows: Floats, seed: int) -> None:
    random = np.random.default_rng(seed)
    for block in np.array_split(rows, 32):  # spares whole-size temporaries
        block[:] = (2 * random.random(block.shape, np.float32) - 1) / rows.shape[1]


def _row_rates(corpus: Corpus, config: Word2VecConfig, ngrams: NgramTable) -> Floats:
    """Like AdaGrad, but known in advance: the more often a row is used, the less it moves."""
    counts = corpus.lifetime_counts
    kept = counts * keep_probabilities(counts, config.sample)
    uses = np.concatenate([kept, ngrams.uses(kept)]) / kept.sum()
    return np.minimum((_FULL_RATE_SHARE / uses) ** config.damping, 2).astype(np.float32)


def _model_with_subwords(
    corpus: Corpus,
    config: Word2VecConfig,
    ngrams: NgramTable,
    rows: Floats,
    outputs: Floats,
    losses: list[float],
) -> Model:
    counts, ngram_rows = corpus.lifetime_counts, rows[len(outputs) :]
    own, spelling = ngrams.parts(rows[: len(outputs)], ngram_rows)
    inputs = wary = own + spelling
    if config.combine == "blend":
        # A rare word is nearly all n-grams, which puts `banksy` beside `bank`. Trust them less.
        trust = (counts / (counts + _RARE_COUNT)).astype(np.float32)[:, None]
        wary = own + trust * centred(spelling, counts)
    matrix = combine(wary, outputs, config.combine, counts)
    subwords = ngrams.subwords(ngram_rows, matrix)
    vectors = Vectors(corpus.vocabulary, matrix, corpus.tokenizer, subwords)
    return Model(vectors, inputs, outputs, losses=losses, ngram_inputs=ngram_rows)
