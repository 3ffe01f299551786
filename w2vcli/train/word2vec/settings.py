"""The settings of skip-gram and CBOW, as in the word2vec tool, of the recipe and of items."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, ClassVar, Literal

from w2vcli.arrays import Longs
from w2vcli.corpus.config import CorpusConfig
from w2vcli.errors import UsageError
from w2vcli.settings import Count, Range
from w2vcli.train.settings import (
    MOST_EPOCHS,
    OUTPUT_SHARE,
    Combine,
    Dim,
    Epochs,
    ModelSettings,
    Negatives,
    Rate,
    Sample,
    Sides,
    Window,
    sample_for,
    schedule_for,
)

Architecture = Literal["skipgram", "cbow"]
LossName = Literal["negative", "hierarchical", "softmax"]
OptimizerName = Literal["sgd", "batch"]
Share = Annotated[float, Range(0, 1)]
Weight = Annotated[float, Range(0.01, 100)]
Oversampling = Annotated[float, Range(1, 4)]
WordCount = Annotated[int, Range(0, 10**6)]

_LEAST_TRAINING = 5_000_000  # tokens; with less, all vectors point one way
_MOST_SOFTMAX_EPOCHS = 20  # by default; it learns more from a window than sampling does
_BATCH_SCHEDULE = {"epochs": 40, "lr": 0.7}
_OF_NOISE = ("negative", "ns_exponent", "subsampled_noise", "oversampling")
_LONGEST_NGRAM = 12
_SAFE_GROUP_STEP = 1.3  # the learning rate times the inputs that push one negative at once
_MOST_OVERSAMPLING = 4
_FULL_NOISE_RATE = 0.042  # below it, skip-gram's groups draw fewer negatives, in proportion
_LEAST_NOISE_SHARE = 0.5
_TUNED_ON = 20_000_000  # tokens
_EPOCH_POWER = 0.45  # ten times the text gets 0.35 times the epochs
_FEWEST_EPOCHS = 3
_LEAST_HALF_COUNT = 10  # a small corpus gets more epochs, so fewer uses teach a word as much
_ADJACENT_COUNT, _FEWEST_ADJACENT = 150, 2_000  # a word seen so often can learn adjacent rows
_ITEM_TRAINING, _MOST_ITEM_EPOCHS = 4_000_000, 20  # tokens in all epochs, and those epochs
_ITEM_STEP = 0.3  # the learning rate, times 1 + half the reach on both sides together
_OF_TEXT = {"tokenizer": "whitespace", "phrases": False, "text_column": None, "label_column": None}


@dataclass(frozen=True, kw_only=True)
class BlendParts:
    """What the default recipe adds for the sake of its blend, all off. These have no flag."""

    subsampled_noise: bool = field(default=False, repr=False)  # noise follows what is kept
    adjacent_words: WordCount = field(default=0, repr=False)  # see Adjacent
    output_damping: Share = field(default=0.0, repr=False)  # for these three, see updates.py
    highest_rate: Weight = field(default=2.0, repr=False)
    own_row_weight: Weight = field(default=1.0, repr=False)
    ngram_least_words: Count = field(default=3, repr=False)
    fitted_ngrams: bool = field(default=False, repr=False)  # for the rest, see finishing.py
    ngram_share: Weight = field(default=1.0, repr=False)
    ngram_half_count: Count = field(default=20, repr=False)
    output_share: Weight = field(default=OUTPUT_SHARE, repr=False)
    axis_half_count: Count = field(default=10, repr=False)
    confidence_axis: Share = field(default=0.0, repr=False)


PARTS_OFF = asdict(BlendParts())


@dataclass(frozen=True, kw_only=True)
class Word2VecSettings(BlendParts, ModelSettings):
    groups: ClassVar[tuple[int, int]] = 16, 2  # see `sharing`

    architecture: Architecture = field(repr=False)
    loss: LossName = "negative"
    optimizer: OptimizerName = "sgd"
    lr: Rate
    window: Window = 5
    negative: Negatives = 5
    sample: Sample = 1e-3
    epochs: Epochs = 5
    context: Sides = "symmetric"
    combine: Combine = "input"
    subwords: bool = False
    ns_exponent: Annotated[float, Range(-2, 2)] = field(default=0.75, repr=False)
    ngram_sizes: str = field(default="4-5", repr=False)
    deterministic: bool = field(default=False, repr=False)
    shards: Annotated[int, Range(2, 256)] = field(default=4, repr=False)
    cluster: str | None = field(default=None, repr=False)
    oversampling: Oversampling = field(default=1.0, repr=False)  # has no flag; see `sharing`
    damping: Share = field(default=0.0, repr=False)  # has no flag; see updates.py

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.ngram_lengths:
            raise UsageError(
                f"`ngram_sizes` must be a length or a range of lengths from 1 to {_LONGEST_NGRAM}, "
                f"like 5 or 3-6, not {self.ngram_sizes:.60}."
            )
        if self.slow_form and self.subwords:
            raise UsageError(f"{self.slow_form} cannot learn `subwords`.")
        if self.loss == "hierarchical" and self.combine != "input":
            raise UsageError(
                "`loss='hierarchical'` learns outputs for the nodes of a tree, not for words, so "
                "it needs `combine='input'`."
            )
        if self.optimizer == "batch" and self.epochs < 2:
            raise UsageError(
                "`optimizer='batch'` takes one step an epoch, and the first leaves the vectors "
                "random. Give `epochs` of at least 2; it needs dozens to learn well."
            )

    def defaults_for(self, counts: Longs) -> dict[str, Any]:
        epochs, sample = Word2VecSettings.epochs, Word2VecSettings.sample
        usual = schedule_for(counts, epochs, sample, _LEAST_TRAINING)
        if self.loss == "softmax":
            usual["epochs"] = min(usual["epochs"], _MOST_SOFTMAX_EPOCHS)
        return usual | _BATCH_SCHEDULE if self.optimizer == "batch" else usual

    def unused(self) -> dict[str, str]:
        unused = {name: self.slow_form for name in ("deterministic", "cluster") if self.slow_form}
        if self.loss != "negative":
            unused |= dict.fromkeys(_OF_NOISE, f"`loss='{self.loss}'`")
        if not self.deterministic:
            unused["shards"] = "`deterministic=False`"
        if not self.subwords:
            unused["ngram_sizes"] = "`subwords=False`"
        if self.architecture == "skipgram" or self.slow_form:
            cause = self.slow_form or "`model='skipgram'`"
            unused |= dict.fromkeys(["adjacent_words", "output_damping"], cause)
        return unused

    def sharing(self) -> tuple[int, int, float]:
        """The inputs that share their negatives, such groups in a block, and the oversampling.

        A group pushes a negative in one step, so a higher rate needs smaller groups (above 0.04)
        and then more negatives (above 0.08). A lower one bears fewer: the usual skip-gram draws 18
        for 30, which is faster and costs under a point of the panel.
        """
        rate = 0.0 if self.slow_form else self.lr
        if self.architecture == "skipgram" and 32 * rate <= _SAFE_GROUP_STEP:
            # Fewer negatives make noisier outputs, which cost a point if they join the vectors.
            least = _LEAST_NOISE_SHARE if self.combine == "input" else 1.0
            return 32, 1, min(max(self.lr / _FULL_NOISE_RATE, least), 1.0) * self.oversampling
        oversampling = max(16 * rate / _SAFE_GROUP_STEP, self.oversampling)
        return *self.groups, min(oversampling, _MOST_OVERSAMPLING)

    @property
    def ngram_lengths(self) -> tuple[int, ...]:
        """`3-6` is 3, 4, 5 and 6. There are none if `ngram_sizes` is no such range."""
        found = re.fullmatch(r"(\d\d?)(?: *[-–] *(\d\d?))?", self.ngram_sizes.strip())
        low, high = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        return tuple(range(low, high + 1)) if low >= 1 and high <= _LONGEST_NGRAM else ()

    @property
    def fits_ngrams(self) -> bool:
        """Whether the n-grams' rows are fitted to the blend, and not learned in the epochs."""
        return self.subwords and self.fitted_ngrams and self.combine == "blend"

    @property
    def slow_form(self) -> str:
        """The setting, if any, that makes this a form for study on a small corpus."""
        if self.loss == "softmax":
            return "`loss='softmax'`"
        return "`optimizer='batch'`" if self.optimizer == "batch" else ""

    @property
    def is_usual_form(self) -> bool:
        return (self.loss, self.optimizer) == ("negative", "sgd")

    @property
    def useful_threads(self) -> int:
        """Each softmax step of SGD rewrites every row that the next reads, so one is fastest."""
        return 1 if (self.loss, self.optimizer) == ("softmax", "sgd") else self.threads


@dataclass(frozen=True, kw_only=True)
class SkipGramSettings(Word2VecSettings):
    architecture: Architecture = field(default="skipgram", repr=False)
    lr: Rate = 0.025


@dataclass(frozen=True, kw_only=True)
class CbowSettings(Word2VecSettings):
    groups: ClassVar[tuple[int, int]] = 16, 8  # neighbouring inputs are alike, and lose by sharing

    architecture: Architecture = field(default="cbow", repr=False)
    lr: Rate = 0.05


@dataclass(frozen=True, kw_only=True)
class RecipeSettings(CbowSettings):
    """The default. docs/recipe.md gives the reasons."""

    dim: Dim = 128
    window: Window = 8
    negative: Negatives = 15
    sample: Sample = 2e-5
    lr: Rate = 0.08
    epochs: Epochs = 6
    combine: Combine = "blend"
    subwords: bool = True
    subsampled_noise: bool = field(default=True, repr=False)
    oversampling: Oversampling = field(default=2.0, repr=False)
    damping: Share = field(default=0.3, repr=False)
    output_damping: Share = field(default=0.3, repr=False)
    highest_rate: Weight = field(default=4.0, repr=False)
    adjacent_words: WordCount = field(default=12_000, repr=False)
    ngram_least_words: Count = field(default=2, repr=False)
    fitted_ngrams: bool = field(default=True, repr=False)
    ngram_share: Weight = field(default=1.3, repr=False)
    ngram_half_count: Count = field(default=80, repr=False)
    output_share: Weight = field(default=1.5, repr=False)
    axis_half_count: Count = field(default=80, repr=False)
    confidence_axis: Share = field(default=0.31, repr=False)

    def defaults_for(self, counts: Longs) -> dict[str, Any]:
        size = int(counts.sum()) / _TUNED_ON
        epochs = round(RecipeSettings.epochs / size**_EPOCH_POWER)
        half_count = max(round(RecipeSettings.ngram_half_count * min(size, 1)), _LEAST_HALF_COUNT)
        adjacent = max(int((counts >= _ADJACENT_COUNT).sum()), _FEWEST_ADJACENT)
        defaults = {
            "epochs": min(max(epochs, _FEWEST_EPOCHS), MOST_EPOCHS),
            "sample": sample_for(counts, RecipeSettings.sample),
            "adjacent_words": min(adjacent, RecipeSettings.adjacent_words),
            "ngram_half_count": half_count,
            "axis_half_count": half_count,
        }
        # These parts teach the outputs at the inputs' cost, which pays only in a blend.
        return defaults if self.combine == "blend" else defaults | PARTS_OFF


def recorded_parts(settings: dict[str, Any]) -> dict[str, Any]:
    """The recipe's parts as a stored run had them. Any that it did not record was off."""
    if settings.get("model") != "default":
        return {}
    return {name: settings.get(name, off) for name, off in PARTS_OFF.items()}


@dataclass(frozen=True, kw_only=True)
class ItemSettings(SkipGramSettings):
    """Skip-gram as it suits sequences of ids. docs/items.md gives the reasons."""

    # Damped inputs bear a larger group, and items rank better if neighbours share their negatives.
    groups: ClassVar[tuple[int, int]] = 32, 1

    dim: Dim = 64
    window: Window = 2
    negative: Negatives = 15
    sample: Sample = 0.0
    combine: Combine = "blend"
    ns_exponent: Annotated[float, Range(-2, 2)] = 0.5
    output_share: Weight = field(default=1.0, repr=False)
    damping: Share = field(default=0.3, repr=False)
    popularity_axis: Share = 0.0  # see finishing.py
    affinity: Annotated[float, Range(0, 100)] = field(default=0.0, repr=False)  # see NextItems
    popularity: Annotated[float, Range(0, 100)] = field(default=0.05, repr=False)

    def defaults_for(self, counts: Longs) -> dict[str, Any]:
        epochs = min(max(round(_ITEM_TRAINING / counts.sum()), _FEWEST_EPOCHS), _MOST_ITEM_EPOCHS)
        sides = 2 if self.context == "symmetric" else 1
        return {"epochs": epochs, "lr": round(_ITEM_STEP / (sides * self.window / 2 + 1), 4)}

    def unused(self) -> dict[str, str]:
        """The axis takes the place of a column of the blend, which subwords would not follow."""
        cause = "`subwords=True`" if self.subwords else f"`combine='{self.combine}'`"
        has_axis = self.combine == "blend" and not self.subwords
        return super().unused() | ({} if has_axis else {"popularity_axis": cause})


def item_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options with what `items` implies, whichever the model."""
    if not options.get("items"):
        for name in CorpusConfig.OF_ITEMS:
            if options.get(name):
                raise UsageError(f"`{name}` is for sequences of ids. Give `items=True` too.")
        return dict(options)
    for name, value in _OF_TEXT.items():
        if options.get(name, value) != value:
            raise UsageError(f"`{name}` is for text, and `items=True` keeps ids whole.")
    subwords = {"subwords": False} if options.get("model") == "default" else {}
    return {"min_count": 1, **subwords, **options, "tokenizer": "whitespace", "keep_case": True}
