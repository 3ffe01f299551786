"""The models that `w2v train` knows, and the way from options and text to a trained one."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from w2vcli.corpus import Corpus, CorpusConfig, Texts, read_corpus
from w2vcli.errors import UsageError
from w2vcli.formats.opening import Source
from w2vcli.report import note
from w2vcli.train import huang, recipe, word2vec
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
    "huang": ModelKind(huang.HuangConfig, huang.fit, huang.huang_defaults),
}


@dataclass(frozen=True)
class Training:
    model: Model
    train_seconds: float


def train_model(
    source: Sequence[Source] | Texts, model: str = "default", **options: Any
) -> Training:
    """Options are those of `w2v train`. They are checked before the corpus is read."""
    if model not in MODELS:
        raise UsageError(f"--model must be one of {', '.join(MODELS)}, not {model}.")
    kind = MODELS[model]
    reading, learning = _options_of(CorpusConfig, options), _options_of(kind.config, options)
    if unused := sorted(options.keys() - reading.keys() - learning.keys()):
        raise UsageError(f"The {model} model does not use {flag(unused[0])}. Leave it out.")
    corpus_config, config = CorpusConfig(**reading), kind.config(**learning)

    corpus = read_corpus(source, corpus_config)
    config = replace(config, **kind.defaults_for(corpus) | learning)
    settings = {"model": model, "min_count": corpus.min_count} | asdict(config)
    note(f"Read {corpus.tokens:,} words; the vocabulary has {len(corpus.vocabulary):,}.")
    shown = ["model", "min_count", *(field.name for field in fields(config) if field.repr)]
    note("Settings: " + ", ".join(f"{flag(name)[2:]} {settings[name]}" for name in shown) + ".")

    start = time.perf_counter()
    trained = kind.fit(corpus, config)
    seconds = time.perf_counter() - start
    return Training(replace(trained, settings=settings, corpus=corpus.figures()), seconds)


def _options_of(config: type, options: dict[str, Any]) -> dict[str, Any]:
    return {field.name: options[field.name] for field in fields(config) if field.name in options}
