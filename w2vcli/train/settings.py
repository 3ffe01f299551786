"""The settings that all models share, those of GloVe, LSA and Huang, and ways to combine matrices.

No module of settings imports a kernel.
"""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from w2vcli.arrays import Floats, Longs, row_blocks, unit_rows
from w2vcli.machine import usable_cores
from w2vcli.settings import Range, Seed, Settings, parse_size
from w2vcli.vectors.vectors import Model, Vectors

if TYPE_CHECKING:
    from w2vcli.corpus.corpus import Corpus

Matrix = Literal["word-context", "term-document"]
Weighting = Literal["ppmi", "raw", "sqrt", "log", "tfidf"]
Sides = Literal["symmetric", "left"]
Combine = Literal["input", "sum", "concat", "blend"]
# The upper limits are far above real use; past them a run would only seem to hang.
Dim = Annotated[int, Range(1, 10_000)]
Window = Annotated[int, Range(1, 1_000)]
Negatives = Annotated[int, Range(1, 1_000)]
Sample = Annotated[float, Range(0, 1)]
Epochs = Annotated[int, Range(1, 100_000)]
Rate = Annotated[float, Range(1e-12, 1e12)]

MOST_EPOCHS = 200  # by default
_LEAST_KEPT_SHARE, _LEAST_KEPT_TOKENS = 0.3, 1000
OUTPUT_SHARE = 0.45  # of the outputs in a blend, beside 1 of the inputs

# These say where to train, not what. They are not recorded, so that a file cannot depend on them.
PLACEMENT = ("threads", "cluster")

_LEAST_THRESHOLD = 2000  # of GloVe's subsampling, as a count
_SMALL_CORPUS = 1_000_000  # tokens
_LEAST_TRAINING = 2_000_000  # tokens that Huang's model sees of a small corpus


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Settings):
    """A field is a keyword of `train`. Those with `repr=False` are left out of its note."""

    dim: Dim = 100
    threads: Annotated[int, Range(1, 1_024)] = field(default_factory=usable_cores)
    seed: Seed = 1

    def defaults_for(self, counts: Longs) -> dict[str, Any]:
        """The fields whose defaults follow the corpus, given how often each word occurs."""
        return {}

    def unused(self) -> dict[str, str]:
        """The fields that have no effect, each with the setting that is the cause."""
        return {}

    def in_use(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name not in self.unused()}


@dataclass(frozen=True, kw_only=True)
class GloveSettings(ModelSettings):
    window: Window = 10
    context: Sides = "symmetric"
    x_max: Annotated[float, Range(1e-3, 1e9)] = 10.0
    combine: Combine = "sum"
    memory: str = "768M"
    # The C tool has 15 epochs at a steady 0.05, and neither subsamples nor smooths.
    epochs: Epochs = 10
    lr: Rate = 0.15
    decay: bool = True
    sample: Sample = 1e-4
    smoothing: Annotated[int, Range(0, 1_000)] = 6

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_size("memory", self.memory, needs_unit=True)  # tools disagree on a bare number

    def defaults_for(self, counts: Longs) -> dict[str, Any]:
        """GloVe subsamples once and not in each epoch, so a small corpus must keep more words."""
        tokens = int(counts.sum())
        sample = min(max(GloveSettings.sample, _LEAST_THRESHOLD / tokens), 1)
        return {
            "sample": sample_for(counts, float(f"{sample:.1g}")),
            "epochs": GloveSettings.epochs * (2 if tokens < _SMALL_CORPUS else 1),
        }


@dataclass(frozen=True, kw_only=True)
class LsaSettings(ModelSettings):
    matrix: Matrix = "word-context"
    weighting: Weighting = "ppmi"
    window: Window = 5
    context: Sides = "symmetric"
    combine: Combine = "input"

    def defaults_for(self, counts: Longs) -> dict[str, Any]:
        return {"weighting": "tfidf"} if self.matrix == "term-document" else {}

    def unused(self) -> dict[str, str]:
        names = ["window", "context", "combine"] if self.matrix == "term-document" else []
        return dict.fromkeys(names, "`matrix='term-document'`")


@dataclass(frozen=True, kw_only=True)
class HuangSettings(ModelSettings):
    dim: Dim = 50
    window: Window = 9  # the words before the one that is scored
    negative: Negatives = 8
    sample: Sample = 1e-4
    epochs: Epochs = 2
    lr: Rate = 0.6
    no_global: bool = False

    def defaults_for(self, counts: Longs) -> dict[str, Any]:
        return schedule_for(counts, HuangSettings.epochs, HuangSettings.sample, _LEAST_TRAINING)


def keep_probabilities(counts: Longs, sample: float) -> Floats:
    """√(t/f) + t/f for a word of frequency f and the threshold t; all words stay when t is 0."""
    ratio = sample * counts.sum() / np.maximum(counts, 1) if sample else np.ones(len(counts))
    return np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32)


def sample_for(counts: Longs, sample: float) -> float:
    """Double the threshold until enough is kept: in a small vocabulary every word is frequent."""
    least = max(_LEAST_KEPT_SHARE * counts.sum(), _LEAST_KEPT_TOKENS)
    while sample < 0.5 and (keep_probabilities(counts, sample) * counts).sum() < least:
        sample *= 2
    return sample


def schedule_for(counts: Longs, epochs: int, sample: float, least_tokens: int) -> dict[str, Any]:
    """The usual epochs and subsampling, with epochs added until `least_tokens` are seen."""
    return {
        "epochs": min(max(epochs, least_tokens // int(counts.sum())), MOST_EPOCHS),
        "sample": sample_for(counts, sample),
    }


def combined_model(
    corpus: "Corpus", inputs: Floats, outputs: Floats, how: Combine, losses: list[float]
) -> Model:
    matrix = combine(inputs, outputs, how, corpus.lifetime_counts)
    vectors = Vectors(corpus.vocabulary, matrix, corpus.tokenizer)
    return Model(vectors, inputs, outputs, losses=losses)


def combine(
    inputs: Floats, outputs: Floats, how: Combine, counts: Longs, share: float = OUTPUT_SHARE
) -> Floats:
    """A blend is unit(input - centre) + share * unit(output - centre)."""
    if how == "concat":
        return np.hstack([inputs, outputs])
    if how != "blend":
        return inputs + outputs if how == "sum" else inputs
    blended = np.zeros(inputs.shape, np.float32)
    for matrix, weight in (inputs, 1), (outputs, share):
        middle = centre(matrix, counts)
        for block in row_blocks(matrix):
            blended[block] += np.float32(weight) * unit_rows(matrix[block] - middle)
    return blended


def centre(matrix: Floats, counts: Longs) -> Floats:
    """The direction that all words share. The many rare words must not decide what that is."""
    weights = (counts**0.75).astype(np.float32)
    return np.einsum("w,wd->d", weights / weights.sum(), matrix)
