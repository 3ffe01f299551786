"""The default recipe, and the defaults that follow the corpus. docs/recipe.md has the search."""

from dataclasses import dataclass, field
from typing import Any

from w2vcli.corpus import Corpus
from w2vcli.train.choices import Combine
from w2vcli.train.word2vec.settings import CbowConfig, Word2VecConfig
from w2vcli.train.word2vec.windows import keep_probabilities

_TUNED_ON = 20_000_000  # tokens
_EPOCH_POWER = 0.4  # ten times the text gets 0.4 times the epochs
_FEWEST_EPOCHS, _MOST_EPOCHS = 3, 200
_LEAST_TRAINING = 5_000_000  # tokens; with less, the published models' vectors all point one way
_LEAST_KEPT_SHARE, _LEAST_KEPT_TOKENS = 0.3, 1000


@dataclass(frozen=True, kw_only=True)
class RecipeConfig(CbowConfig):
    window: int = 10
    negative: int = 11  # with the true word, two tiles of six
    sample: float = 5e-5
    lr: float = 0.1
    epochs: int = 6
    combine: Combine = "blend"
    subwords: bool = True
    damping: float = field(default=0.3, repr=False)
    noise_reuse: int = field(default=4, repr=False)


def recipe_defaults(corpus: Corpus) -> dict[str, Any]:
    epochs = round(RecipeConfig.epochs * (_TUNED_ON / corpus.kept_tokens) ** _EPOCH_POWER)
    return {
        "epochs": min(max(epochs, _FEWEST_EPOCHS), _MOST_EPOCHS),
        "sample": gentle_sample(corpus, RecipeConfig.sample),
    }


def published_defaults(corpus: Corpus) -> dict[str, Any]:
    """Skip-gram and CBOW keep their usual settings, unless the corpus is too small for them."""
    return eased(corpus, Word2VecConfig.epochs, Word2VecConfig.sample, _LEAST_TRAINING)


def eased(corpus: Corpus, epochs: int, sample: float, least_tokens: int) -> dict[str, Any]:
    """The usual epochs and subsampling, with epochs added until `least_tokens` are seen."""
    return {
        "epochs": min(max(epochs, least_tokens // corpus.kept_tokens), _MOST_EPOCHS),
        "sample": gentle_sample(corpus, sample),
    }


def gentle_sample(corpus: Corpus, sample: float) -> float:
    """In a small vocabulary every word is frequent, and the usual threshold would keep nothing."""
    least = max(_LEAST_KEPT_SHARE * corpus.kept_tokens, _LEAST_KEPT_TOKENS)
    while (
        sample < 0.5 and (keep_probabilities(corpus.counts, sample) * corpus.counts).sum() < least
    ):
        sample *= 2
    return sample
