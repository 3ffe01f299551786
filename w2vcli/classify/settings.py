"""The settings of classifiers and taggers, with their defaults."""

from dataclasses import dataclass
from typing import Annotated, Literal

from w2vcli.errors import UsageError
from w2vcli.machine import usable_cores
from w2vcli.settings import Count, Range, Seed, Settings, parse_size

ClassifierKind = Literal["linear", "deep"]
FineTune = Literal["auto", "always", "never"]
Threshold = Annotated[float, Range(0, 1)] | None  # the least probability of a predicted label
DEFAULT_NGRAMS = {"linear": 2, "deep": 3}
MOST_CLASSES = 50_000
FEW_ROWS = 2000  # a tenth of so few is too little to choose settings on, or to score
DEFAULT_MISTAKES = 5  # listed with a confusion matrix


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(Settings):
    classifier: ClassifierKind = "linear"
    fine_tune: FineTune = "auto"
    binary: bool = False
    ngrams: Annotated[int, Range(1, 4)] | None = None  # None takes DEFAULT_NGRAMS
    max_size: Count | str | None = None  # of the saved file: bytes, or as in "2M"
    balance: bool = False
    folds: Annotated[int, Range(2, 100)] | None = None  # None cross-validates only few rows
    threads: Annotated[int, Range(1, 1_024)] | None = None  # every core
    seed: Seed = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ngrams and self.fine_tune == "never":
            raise UsageError("`ngrams` is for fine-tuning. Leave out it or `fine_tune='never'`.")
        if self.max_bytes and self.needs_vectors:
            raise UsageError(
                "`classifier='deep'` and `fine_tune='never'` store all the vectors. "
                "Leave out them or `max_size`."
            )
        if self.balance and self.needs_vectors:
            raise UsageError("`balance` is not for `classifier='deep'` or `fine_tune='never'`.")

    @property
    def workers(self) -> int:
        return self.threads or usable_cores()

    @property
    def needs_vectors(self) -> bool:
        return self.classifier == "deep" or self.fine_tune == "never"

    @property
    def max_bytes(self) -> int | None:
        return None if self.max_size is None else parse_size("max_size", self.max_size)


@dataclass(frozen=True, kw_only=True)
class TaggerSettings(Settings):
    window: Annotated[int, Range(0, 10)] = 2  # words on each side
    seed: Seed = 1
