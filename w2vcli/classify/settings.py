"""The settings of classifiers and taggers, with their defaults."""

from dataclasses import dataclass
from typing import Annotated, Literal

from w2vcli.errors import UsageError
from w2vcli.settings import Range, Seed, Settings

ClassifierKind = Literal["linear", "deep"]
FineTune = Literal["auto", "always", "never"]
Threshold = Annotated[float, Range(0, 1)] | None  # the least probability of a predicted label
DEFAULT_NGRAMS = {"linear": 2, "deep": 3}
DEFAULT_K = 1  # labels predicted for a text
DEFAULT_MISTAKES = 5  # listed with a confusion matrix


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(Settings):
    classifier: ClassifierKind = "linear"
    fine_tune: FineTune = "auto"
    binary: bool = False
    ngrams: Annotated[int, Range(1, 4)] | None = None  # None takes DEFAULT_NGRAMS
    seed: Seed = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ngrams and self.fine_tune == "never":
            raise UsageError("`ngrams` is for fine-tuning. Leave out it or `fine_tune='never'`.")


@dataclass(frozen=True, kw_only=True)
class TaggerSettings(Settings):
    window: Annotated[int, Range(0, 10)] = 2  # words on each side
    seed: Seed = 1
