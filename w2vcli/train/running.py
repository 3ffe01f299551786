"""The way from options and text to a trained model."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from w2vcli.corpus import Corpus, Texts, read_corpus
from w2vcli.errors import W2vError
from w2vcli.formats.loading import load_model
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.report import note
from w2vcli.train.checkpoint import (
    PLACEMENT,
    Checkpointer,
    checkpoints,
    free_checkpoint_path,
    read_checkpoint,
)
from w2vcli.train.config import ModelConfig
from w2vcli.train.engines.cluster import check_cluster
from w2vcli.train.models import sort_options
from w2vcli.train.word2vec import continuing
from w2vcli.train.word2vec import fitting as word2vec
from w2vcli.train.word2vec.settings import Word2VecConfig
from w2vcli.vectors.vectors import Model


@dataclass(frozen=True)
class Training:
    model: Model
    train_seconds: float
    checkpoint: Path | None = None  # to delete once the model is saved


def train_model(
    source: Sequence[Source] | Texts,
    *,
    output: Source | None = None,
    checkpoint_every: float | None = None,
    resume: Source | None = None,
    **options: Any,
) -> Training:
    """Options are those of `w2v train`, and are checked before the corpus is read.

    Checkpoints are kept beside `output`, if there is one. Saving the model is left to the caller.
    """
    resumed = read_checkpoint(resume) if resume else None
    if resumed:
        options = resumed.options_with(options)
    init = options.pop("init", None)
    if init and not (is_standard_stream(init) or Path(init).exists()):
        raise W2vError(f"Cannot read {init}: no such file. Give `init` a model or vectors.")
    base = load_model(init) if init else None
    if base:
        options = continuing.inherited_options(base, options)
    model, kind, corpus_config, learning = sort_options(options, base)
    config = kind.config(**learning)
    if cluster := learning.get("cluster"):
        check_cluster(cluster)

    earlier = (base.vectors.tokenizer, base.vectors.vocabulary) if base else ()
    corpus = read_corpus(source, corpus_config, *earlier)
    config = replace(config, **kind.defaults_for(corpus) | learning)
    if base and isinstance(config, Word2VecConfig):
        config = replace(config, **continuing.gentler(config.lr, config.epochs) | learning)
    settings = _announce(model, corpus, config)

    saver = None
    if path := resumed.path if resumed else output and free_checkpoint_path(output):
        again = asdict(corpus_config) | settings | {"init": init and str(Path(init).resolve())}
        saver = Checkpointer(
            Path(path),
            Path(output) if output else None,
            checkpoint_every,
            corpus,
            settings,
            again,
            resumed,
        )
    fit: Callable[[Corpus, Any], Model] = partial(word2vec.fit, base=base) if base else kind.fit
    start, token = time.perf_counter(), checkpoints.set(saver)
    try:
        trained = fit(corpus, config)
    finally:
        checkpoints.reset(token)
    trained = replace(trained, settings=settings, corpus=corpus.figures())
    return Training(trained, time.perf_counter() - start, saver.path if saver else None)


def _announce(model: str, corpus: Corpus, config: ModelConfig) -> dict[str, Any]:
    """Say which settings were chosen. Returns those that the model records."""
    settings = {"model": model, "min_count": corpus.min_count} | asdict(config)
    shown = ["model", "min_count", *(field.name for field in fields(config) if field.repr)]
    note(f"Read {corpus.tokens:,} words; the vocabulary has {len(corpus.vocabulary):,}.")
    note("Settings: " + ", ".join(f"{name} {settings[name]}" for name in shown) + ".")
    # Where the work was done is not recorded: a deterministic file must not depend on it.
    return {name: value for name, value in settings.items() if name not in PLACEMENT}
