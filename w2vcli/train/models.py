"""The models that can be trained, and the step from keywords to one model's settings."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Literal

from w2vcli.corpus.config import CorpusConfig
from w2vcli.errors import UsageError
from w2vcli.settings import check
from w2vcli.train.settings import GloveSettings, HuangSettings, LsaSettings, ModelSettings
from w2vcli.train.word2vec import settings as word2vec

_USUAL = {"loss": "negative", "optimizer": "sgd"}
TAUGHT_DIM = 256  # of the vectors with a teacher, unless the user asks
ModelName = Literal["default", "skipgram", "cbow", "glove", "lsa", "huang"]
MODELS: dict[str, type[ModelSettings]] = {
    "default": word2vec.RecipeSettings,
    "skipgram": word2vec.SkipGramSettings,
    "cbow": word2vec.CbowSettings,
    "glove": GloveSettings,
    "lsa": LsaSettings,
    "huang": HuangSettings,
    "items": word2vec.ItemSettings,  # the default for `items`
}


def parse_options(options: Mapping[str, Any]) -> tuple[str, CorpusConfig, ModelSettings]:
    """The model's name, how to read and how to learn. A keyword without effect is refused."""
    # The recipe has one loss and one optimiser, so another means skip-gram.
    others = [f"`{k}={options[k]!r}`" for k, v in _USUAL.items() if options.get(k) not in (None, v)]
    options = word2vec.item_options(options)
    preset = "items" if options.get("items") else "default"
    model = options.get("model", "skipgram" if others else preset)
    model = preset if model == preset else check("model", model, ModelName)
    if others and model in ("default", "items"):
        raise UsageError(f"{others[0]} needs `model='skipgram'` or cbow.")
    settings = MODELS[model].pick(options)
    if check("teacher", options.get("teacher"), str | None):
        if options.get("items"):
            raise UsageError("A `teacher` knows words, not `items`. Leave one of them out.")
        # `dim` is then that of the finished vectors, of which these are one part.
        settings = replace(settings, dim=min(settings.dim, MODELS[model].dim))
    known = {"model", "teacher", *settings.in_use()} | {f.name for f in fields(CorpusConfig)}
    if unused := sorted(options.keys() - known):
        cause = settings.unused().get(unused[0])
        form = f" with {cause}" if cause else ""
        raise UsageError(f"The {model} model{form} does not use `{unused[0]}`. Leave it out.")
    return model, CorpusConfig.pick(options), settings
