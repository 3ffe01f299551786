"""The default recipe. docs/recipe.md gives the reasons."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from w2vcli.arrays import Longs
from w2vcli.errors import UsageError
from w2vcli.settings import Count, Range
from w2vcli.train.settings import Combine, Epochs, Negatives, Rate, Sample, Window
from w2vcli.train.subsampling import MOST_EPOCHS, sample_for
from w2vcli.train.word2vec.settings import CbowSettings

_TUNED_ON = 20_000_000  # tokens
_EPOCH_POWER = 0.4  # ten times the text gets 0.4 times the epochs
_FEWEST_EPOCHS = 3


@dataclass(frozen=True, kw_only=True)
class RecipeSettings(CbowSettings):
    window: Window = 10
    negative: Negatives = 11  # with the true word, two tiles of six
    sample: Sample = 5e-5
    lr: Rate = 0.1
    epochs: Epochs = 6
    combine: Combine = "blend"
    subwords: bool = True
    damping: Annotated[float, Range(0, 1)] = field(default=0.3, repr=False)
    noise_reuse: Count = field(default=4, repr=False)

    def __post_init__(self) -> None:
        if self.slow_form:
            raise UsageError(
                "`loss='softmax'` and `optimizer='batch'` need `model='skipgram'` or cbow."
            )
        super().__post_init__()

    def defaults_for(self, counts: Longs) -> dict[str, Any]:
        epochs = round(RecipeSettings.epochs * (_TUNED_ON / int(counts.sum())) ** _EPOCH_POWER)
        return {
            "epochs": min(max(epochs, _FEWEST_EPOCHS), MOST_EPOCHS),
            "sample": sample_for(counts, RecipeSettings.sample),
        }
