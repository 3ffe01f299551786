"""The models that `w2v train` knows, and the way from options and text to a trained one."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from w2vcli.corpus import Corpus, CorpusConfig, Texts, read_corpus
from w2vcli.errors import UsageError
from w2vcli.formats.loading import load_model
from w2vcli.formats.opening import Source
from w2vcli.report import note
from w2vcli.train import continuing, glove, huang, lsa, recipe, textbook, word2vec
from w2vcli.train.checkpoint import (
    PLACEMENT,
    Checkpointer,
    checkpoints,
    free_checkpoint_path,
    read_checkpoint,
)
from w2vcli.train.cluster import check_cluster
from w2vcli.train.config import ModelConfig, flag
from w2vcli.vectors import Model


@dataclass(frozen=True)
class ModelKind:
    config: type[ModelConfig]
    fit: Callable[[Corpus, Any], Model]
    # Defaults that follow the corpus. Options that the user gave win over them.
    defaults_for: Callable[[Corpus], dict[str, Any]] = lambda corpus: {}


MODELS = {
    "default": ModelKind(recipe.RecipeConfig, word2vec.fit, recipe.recipe_defaults),
    "skipgram": ModelKind(word2vec.SkipGramConfig, word2vec.fit, recipe.published_defaults),
    "cbow": ModelKind(word2vec.CbowConfig, word2vec.fit, recipe.published_defaults),
    "glove": ModelKind(glove.GloveConfig, glove.fit, glove.defaults_for),
    "lsa": ModelKind(lsa.WordContextConfig, lsa.fit_contexts),
    "huang": ModelKind(huang.HuangConfig, huang.fit, huang.huang_defaults),
}
_USUAL_FORM = {"loss": "negative", "optimizer": "sgd"}  # of word2vec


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
    base = load_model(init) if init else None
    if base:
        options = continuing.inherited_options(base, options)
    # The recipe has no softmax or batch form; asked for alone, they mean skip-gram's.
    model = options.pop("model", "skipgram" if _is_textbook(options) else "default")
    kind, corpus_config, learning = _sort_options(model, options, base)
    config = kind.config(**learning)
    if cluster := learning.get("cluster"):
        check_cluster(cluster)

    earlier = (base.vectors.tokenizer, base.vectors.vocabulary) if base else ()
    corpus = read_corpus(source, corpus_config, *earlier)
    config = replace(config, **kind.defaults_for(corpus) | learning)
    if base and isinstance(config, word2vec.Word2VecConfig):
        config = replace(config, **continuing.gentler(config.lr, config.epochs) | learning)
    settings = _announce(model, corpus, config)

    saver = None
    if path := resumed.path if resumed else output and free_checkpoint_path(output):
        again = asdict(corpus_config) | settings | {"init": init and str(Path(init).resolve())}
        saver = Checkpointer(Path(path), checkpoint_every, corpus, settings, again, resumed)
    fit: Callable[[Corpus, Any], Model] = partial(word2vec.fit, base=base) if base else kind.fit
    start, token = time.perf_counter(), checkpoints.set(saver)
    try:
        trained = fit(corpus, config)
    finally:
        checkpoints.reset(token)
    trained = replace(trained, settings=settings, corpus=corpus.figures())
    return Training(trained, time.perf_counter() - start, saver.path if saver else None)


def _sort_options(
    model: str, options: dict[str, Any], base: Model | None
) -> tuple[ModelKind, CorpusConfig, dict[str, Any]]:
    """The model's kind, the corpus's config, and the options that are left for the model."""
    if model not in MODELS:
        raise UsageError(f"--model must be one of {', '.join(MODELS)}, not {model}.")
    kind, form = _form_of(model, options)
    if kind.fit is word2vec.fit:
        options = {name: options[name] for name in options.keys() - _USUAL_FORM.keys()}
    elif base:
        raise UsageError(
            "--init goes on with skip-gram, CBOW or the default recipe only, by negative sampling "
            "and SGD."
        )
    reading, learning = _options_of(CorpusConfig, options), _options_of(kind.config, options)
    if unused := sorted(options.keys() - reading.keys() - learning.keys()):
        raise UsageError(f"The {model} model{form} does not use {flag(unused[0])}. Leave it out.")
    return kind, CorpusConfig(**reading), learning


def _is_textbook(options: dict[str, Any]) -> bool:
    return any(options.get(name, usual) != usual for name, usual in _USUAL_FORM.items())


def _form_of(model: str, options: dict[str, Any]) -> tuple[ModelKind, str]:
    """The kind that the options make of a model, and how to name it if that is another."""
    if model == "lsa" and options.get("matrix") == "term-document":
        return ModelKind(lsa.TermDocumentConfig, lsa.fit_documents), " with --matrix term-document"
    if MODELS[model].fit is not word2vec.fit or not _is_textbook(options):
        return MODELS[model], ""
    if model == "default":
        raise UsageError("--loss softmax and --optimizer batch need --model skipgram or cbow.")
    defaults_for = partial(textbook.defaults_for, model, options.get("optimizer"))
    if options.get("loss") == "softmax":
        return ModelKind(
            textbook.TextbookConfig, textbook.fit, defaults_for
        ), " with --loss softmax"
    return ModelKind(textbook.SampledConfig, textbook.fit, defaults_for), " with --optimizer batch"


def _options_of(config: type, options: dict[str, Any]) -> dict[str, Any]:
    return {field.name: options[field.name] for field in fields(config) if field.name in options}


def _announce(model: str, corpus: Corpus, config: ModelConfig) -> dict[str, Any]:
    """Say which settings were chosen. Returns those that the model records."""
    settings = {"model": model, "min_count": corpus.min_count} | asdict(config)
    shown = ["model", "min_count", *(field.name for field in fields(config) if field.repr)]
    note(f"Read {corpus.tokens:,} words; the vocabulary has {len(corpus.vocabulary):,}.")
    note("Settings: " + ", ".join(f"{flag(name)[2:]} {settings[name]}" for name in shown) + ".")
    # Where the work was done is not recorded: a deterministic file must not depend on it.
    return {name: value for name, value in settings.items() if name not in PLACEMENT}
