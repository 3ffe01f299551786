"""The settings of classifiers and taggers, each default in one place."""

from dataclasses import dataclass
from typing import Literal, get_args

from w2vcli.errors import UsageError

ClassifierKind = Literal["linear", "deep"]
FineTune = Literal["auto", "always", "never"]
NGRAMS = {"linear": 2, "deep": 3}


@dataclass(frozen=True)
class DescentConfig:
    """A network's shape, and how it is trained."""

    hidden: int = 128
    layers: int = 2
    rate: float = 1e-3  # Adam's, for the dense layers
    batch: int = 128
    newest_share: float = 0.25  # of the running mean of the weights, at each round
    most_rounds: int = 40
    patience: int = 3  # rounds without a better dev score before training stops

    def batch_for(self, examples: int) -> int:
        """Smaller for little data, so that a round still takes enough steps."""
        return max(4, min(self.batch, examples // 64))


@dataclass(frozen=True)
class DeepConfig:
    descent: DescentConfig = DescentConfig(hidden=64, rate=2e-3)
    word_dropout: float = 0.2
    term_dim: int = 32
    term_dropout: float = 0.4
    term_rate: float = 0.05
    least_term_count: int = 2
    phrases_per_row: int = 6  # drawn at each round
    length_power: float = 0.5  # a phrase's odds of being drawn are its length to this power


@dataclass(frozen=True)
class SentimentConfig:
    classifier: ClassifierKind = "linear"
    fine_tune: FineTune = "auto"
    binary: bool = False
    ngrams: int | None = None  # None takes the classifier's own
    seed: int = 1
    deep: DeepConfig = DeepConfig()

    def __post_init__(self) -> None:
        if self.ngrams and self.fine_tune == "never":
            raise UsageError("`ngrams` is for fine-tuning. Leave out it or `fine_tune='never'`.")
        for value, kind in ((self.classifier, ClassifierKind), (self.fine_tune, FineTune)):
            if value not in get_args(kind):
                raise UsageError(f"{value} is not one of {', '.join(get_args(kind))}.")


@dataclass(frozen=True)
class NerConfig:
    window: int = 2  # words on each side
    seed: int = 1
    descent: DescentConfig = DescentConfig(layers=1)
    term_dim: int = 16  # of the vector that is learned for a word's spelling
    term_dropout: float = 0.3
    term_rate: float = 0.1
    vector_scale: float = 0.25  # the spread of a pretrained vector's numbers
    least_term_count: int = 2  # rarer words stay unknown, so that training meets some
