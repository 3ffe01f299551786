"""word2vec from a corpus to a model: first rows, random or from `init`, an engine, the vectors."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v_kernels.word2vec.sampling import rows_for
from w2vcli.arrays import Floats, Longs, row_blocks
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.corpus import Corpus
from w2vcli.errors import UsageError, W2vError
from w2vcli.machine import page_out, trim_heap
from w2vcli.report import note
from w2vcli.text.subwords import Subwords
from w2vcli.train.checkpoint import Checkpointer
from w2vcli.train.loop import Engine, Threads, run_epochs
from w2vcli.train.word2vec.finishing import finish
from w2vcli.train.word2vec.ngrams import NgramTable, shared_ngrams
from w2vcli.train.word2vec.settings import Word2VecSettings, recorded_parts
from w2vcli.train.word2vec.trainer import Word2VecTrainer
from w2vcli.vectors.vectors import Model

if TYPE_CHECKING:
    from w2vcli.train.engines.tasks import Cluster

_INIT_LOSS = 4  # on a short new text, a trained model can start far worse than an untrained one
_LONGEST_START, _HALF_START = 1.4, 1000
_SLOW_WORK_PER_SECOND = 8e9  # multiply-adds of a slow form on one core, roughly
_MOST_HOURS = 2  # of a slow form
_FAMILY = ("default", "skipgram", "cbow", "items")
_INHERITED = ("model", "window", "context", "combine", "subwords")
_TUNED = ("ns_exponent", "popularity_axis", "affinity", "popularity")  # for items


def open_cluster(address: str | None) -> AbstractContextManager["Cluster | None"]:
    """The cluster at that address, if there is one. A plain run imports none of its code."""
    if not address:
        return nullcontext()
    try:
        from w2vcli.train.engines.tasks import open_cluster
    except ImportError as error:
        install = 'In a clone of w2v, run: pip install ".[cluster]"'
        raise W2vError(f"`cluster` needs {error.name}. {install}") from error
    return open_cluster(address)


def fit(
    corpus: Corpus,
    settings: Word2VecSettings,
    checkpointer: Checkpointer | None = None,
    base: Model | None = None,
    cluster: "Cluster | None" = None,
) -> Model:
    lengths = settings.ngram_lengths if settings.subwords and not settings.fits_ngrams else ()
    ngrams = shared_ngrams(corpus.vocabulary, lengths, settings.ngram_least_words)
    trim_heap()
    trainer = Word2VecTrainer(corpus, settings, ngrams)
    if settings.slow_form:
        _check_time(trainer, len(corpus.vocabulary))
    learned = {name: matrix[:, : settings.dim] for name, matrix in trainer.parameters.items()}
    # Long starts gain nothing beside n-grams, and the low rate of `init` would not forget them.
    short = bool(lengths) or base is not None
    _randomise(learned["inputs"], corpus.counts[:0] if short else corpus.counts, settings.seed)
    if base is not None:
        start_from(base, learned, ngrams)
        trainer.untrained_loss *= _INIT_LOSS
    engine = _new_engine(trainer, corpus, cluster)
    losses = run_epochs(trainer, engine, settings.epochs, settings.seed, checkpointer)
    del engine  # with the shards' copies of the model
    if trainer.descent:
        trainer.descent.begin_epoch(settings.epochs)  # the last epoch's step
    page_out(corpus.ids)  # makes room for the vectors
    model = finish(corpus, settings, ngrams, learned["inputs"], learned["outputs"])
    if settings.loss == "hierarchical":  # its outputs belong to this corpus's tree, not to words
        model = replace(model, outputs=None)
    return replace(model, losses=losses, adjacent_inputs=learned.get("adjacent"))


def _new_engine(trainer: Word2VecTrainer, corpus: Corpus, cluster: "Cluster | None") -> Engine:
    """Threads on one model, or shards on a cluster or on threads."""
    if cluster:
        from w2vcli.train.engines.cluster import ClusterRounds

        return ClusterRounds(trainer, corpus, cluster)
    if trainer.settings.deterministic:
        from w2vcli.train.engines.rounds import ThreadRounds

        return ThreadRounds(trainer, corpus)
    return Threads(trainer, trainer.settings.useful_threads)


def _check_time(trainer: Word2VecTrainer, words: int) -> None:
    settings, windows = trainer.settings, trainer.settings.epochs * trainer.windows
    true_words = settings.window + 1 if settings.architecture == "skipgram" else 1
    work = windows * 3 * max(settings.dim, 32) * trainer.loss.scores(true_words)
    hours = work / (_SLOW_WORK_PER_SECOND * settings.useful_threads) / 3600
    if hours > _MOST_HOURS:
        is_softmax = settings.loss == "softmax"
        mend = "`loss='negative'`, a lower `max_vocab`" if is_softmax else "`optimizer='sgd'`"
        raise W2vError(
            f"With {words:,} words, {settings.slow_form} would take about {hours:,.1f} hours; the "
            f"limit is {_MOST_HOURS}. Use {mend} or fewer `epochs`."
        )
    if hours * 60 > 2:
        note(f"This will take about {hours * 60:.0f} minutes.")


def _randomise(rows: Floats, counts: Longs, seed: int) -> None:
    """A word seen c times starts at a length of about 1.4 √(c / (c + 1000)). Other rows are short.

    Outputs start at zero, and short inputs would take much of an epoch to set them moving. But a
    rare word must start short, as it never forgets its start.
    """
    random, dim = np.random.default_rng(seed), rows.shape[1]
    ranges = np.full((len(rows), 1), 1 / dim, np.float32)
    ranges[: len(counts), 0] = _LONGEST_START * np.sqrt(3 / dim * counts / (counts + _HALF_START))
    for block in row_blocks(rows):
        rows[block] = (2 * random.random(rows[block].shape, np.float32) - 1) * ranges[block]


def is_word2vec(base: Model) -> bool:
    """Whether both matrices are there, and are word2vec's. Of any other model, only its vectors."""
    is_recorded = base.settings.keys() >= set(_INHERITED) and base.settings["model"] in _FAMILY
    return is_recorded and base.outputs is not None


def inherited_options(base: Model, given: dict[str, Any]) -> dict[str, Any]:
    """What the base settles, under the options that the user gave."""
    learned = base.outputs if is_word2vec(base) else None
    fixed: dict[str, Any] = {"dim": base.vectors.dim if learned is None else learned.shape[1]}
    if tokenizer := base.vectors.tokenizer:
        fixed |= {"tokenizer": tokenizer.kind, "keep_case": tokenizer.keep_case, "phrases": False}
        fixed["items"] = tokenizer.items
    for name in fixed.keys() & given.keys():
        if given[name] != fixed[name]:
            raise UsageError(f"The model in `init` settles `{name}`. Leave it out.")
    if (CorpusConfig.pick(given).max_vocab or math.inf) < len(base.vectors.vocabulary):
        raise UsageError(
            "`max_vocab` is below the number of words in `init`. Raise it, or export fewer words."
        )
    if is_word2vec(base):
        options = {name: base.settings[name] for name in _INHERITED} | fixed | given
        if options["model"] == "items":
            options = {k: base.settings[k] for k in _TUNED if k in base.settings} | options
        if options["subwords"] and isinstance(old := base.vectors.subwords, Subwords):
            options.setdefault("ngram_sizes", f"{min(old.lengths)}-{max(old.lengths)}")
        # The matrices were learned for one form of the recipe, and go on in it.
        return (recorded_parts(base.settings) if options["model"] == "default" else {}) | options
    # Words that the new text lacks never get an output vector, so none can be blended in.
    cased = any(word != word.lower() for word in base.vectors.vocabulary)
    return {"combine": "input", "subwords": False, "keep_case": cased} | fixed | given


def start_from(base: Model, matrices: dict[str, Floats], ngrams: NgramTable) -> None:
    """Give the base's words, which come first, exactly the input vectors that they had."""
    rows, outputs = matrices["inputs"], matrices["outputs"]
    known, words = len(base.vectors.vocabulary), len(outputs)
    inputs = base.vectors.matrix
    if is_word2vec(base) and base.inputs is not None:
        inputs, outputs[:known] = base.inputs, base.outputs
    if isinstance(base.vectors.subwords, Subwords) and base.ngram_inputs is not None:
        old_rows = [base.vectors.subwords.ngrams.row(ngram) for ngram in ngrams.ngrams]
        shared = [(words + new, old) for new, old in enumerate(old_rows) if old is not None]
        new, old = np.array(shared, np.int64).reshape(-1, 2).T
        rows[new] = base.ngram_inputs[old]
    if base.adjacent_inputs is not None and "adjacent" in matrices:
        both = min(len(base.adjacent_inputs), len(matrices["adjacent"]), rows_for(known))
        matrices["adjacent"][:both] = base.adjacent_inputs[:both]
    spelling = ngrams.spelling(rows[words:])
    rows[:known] = (inputs - spelling[:known]) * ngrams.sizes()[:known]
