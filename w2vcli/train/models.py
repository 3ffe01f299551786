"""The models that `w2v train` knows, and which options each of them takes."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from w2vcli.corpus import Corpus, CorpusConfig
from w2vcli.errors import UsageError
from w2vcli.train.config import ModelConfig, flag
from w2vcli.train.counts import glove, lsa
from w2vcli.train.huang import trainer as huang
from w2vcli.train.word2vec import fitting as word2vec
from w2vcli.train.word2vec import recipe, textbook
from w2vcli.train.word2vec.settings import CbowConfig, SkipGramConfig
from w2vcli.vectors.vectors import Model


@dataclass(frozen=True)
class ModelKind:
    config: type[ModelConfig]
    fit: Callable[[Corpus, Any], Model]
    # Defaults that follow the corpus. Options that the user gave win over them.
    defaults_for: Callable[[Corpus], dict[str, Any]] = lambda corpus: {}
    chosen_by: str = ""  # the option that turns a model into this form of it


MODELS = {
    "default": ModelKind(recipe.RecipeConfig, word2vec.fit, recipe.recipe_defaults),
    "skipgram": ModelKind(SkipGramConfig, word2vec.fit, recipe.published_defaults),
    "cbow": ModelKind(CbowConfig, word2vec.fit, recipe.published_defaults),
    "glove": ModelKind(glove.GloveConfig, glove.fit, glove.defaults_for),
    "lsa": ModelKind(lsa.WordContextConfig, lsa.fit_contexts),
    "huang": ModelKind(huang.HuangConfig, huang.fit, huang.defaults_for),
}
_TERM_DOCUMENT = ModelKind(
    lsa.TermDocumentConfig, lsa.fit_documents, chosen_by="`matrix='term-document'`"
)
_USUAL_FORM = {"loss": "negative", "optimizer": "sgd"}  # of word2vec


def sort_options(
    options: dict[str, Any], base: Model | None
) -> tuple[str, ModelKind, CorpusConfig, dict[str, Any]]:
    """The model's name and kind, the corpus's config, and the options left for the model."""
    options = dict(options)
    # The recipe has no softmax or batch form; asked for alone, they mean skip-gram's.
    model = options.pop("model", "skipgram" if _is_textbook(options) else "default")
    if model not in MODELS:
        raise UsageError(f"`model` must be one of {', '.join(MODELS)}, not {model}.")
    kind = _kind_of(model, options)
    if kind.fit is word2vec.fit:
        options = {name: options[name] for name in options.keys() - _USUAL_FORM.keys()}
    elif base:
        raise UsageError(
            "`init` goes on with skip-gram, CBOW or the default recipe only, by negative sampling "
            "and SGD."
        )
    reading, learning = _options_of(CorpusConfig, options), _options_of(kind.config, options)
    if unused := sorted(options.keys() - reading.keys() - learning.keys()):
        form = f" with {kind.chosen_by}" if kind.chosen_by else ""
        raise UsageError(f"The {model} model{form} does not use {flag(unused[0])}. Leave it out.")
    return model, kind, CorpusConfig(**reading), learning


def _kind_of(model: str, options: dict[str, Any]) -> ModelKind:
    if model == "lsa" and options.get("matrix") == "term-document":
        return _TERM_DOCUMENT
    if MODELS[model].fit is word2vec.fit and _is_textbook(options):
        return _textbook_kind(model, options)
    return MODELS[model]


def _is_textbook(options: dict[str, Any]) -> bool:
    return any(options.get(name, usual) != usual for name, usual in _USUAL_FORM.items())


def _textbook_kind(model: str, options: dict[str, Any]) -> ModelKind:
    if model == "default":
        raise UsageError(
            "`loss='softmax'` and `optimizer='batch'` need `model='skipgram'` or cbow."
        )
    defaults_for = partial(textbook.defaults_for, model, options.get("optimizer"))
    if options.get("loss") == "softmax":
        return ModelKind(textbook.TextbookConfig, textbook.fit, defaults_for, "`loss='softmax'`")
    return ModelKind(textbook.SampledConfig, textbook.fit, defaults_for, "`optimizer='batch'`")


def _options_of(config: type, options: dict[str, Any]) -> dict[str, Any]:
    return {field.name: options[field.name] for field in fields(config) if field.name in options}
