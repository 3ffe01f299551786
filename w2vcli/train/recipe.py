"""The default recipe: what a bare `w2v train` does, by the size of the corpus."""

from dataclasses import dataclass
from typing import Any

from w2vcli.corpus import Corpus
from w2vcli.train.combine import Combine
from w2vcli.train.word2vec import CbowConfig

_LEAST_TRAINING = 5_000_000  # tokens; with less, all vectors still point the same way
_MOST_EPOCHS = 200


@dataclass(frozen=True, kw_only=True)
class RecipeConfig(CbowConfig):
    window: int = 10
    sample: float = 1e-4
    lr: float = 0.1
    epochs: int = 8
    combine: Combine = "blend"
    subwords: bool = True


def enough_epochs(corpus: Corpus, usual: int = 5) -> dict[str, Any]:
    """The published models keep their usual epochs, unless the corpus is too small for them."""
    return {"epochs": min(max(usual, _LEAST_TRAINING // corpus.kept_tokens), _MOST_EPOCHS)}


def recipe_defaults(corpus: Corpus) -> dict[str, Any]:
    return enough_epochs(corpus, RecipeConfig.epochs)
