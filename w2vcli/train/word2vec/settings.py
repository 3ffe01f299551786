"""The settings of skip-gram and CBOW, with the word2vec tool's defaults."""

from dataclasses import dataclass, field
from typing import Literal

from w2v_kernels.word2vec.sampling import Reach
from w2vcli.train.choices import Combine, Sides
from w2vcli.train.engines.choosing import EngineConfig

NOISE_POWER = 0.75
_SMALL_STEP = 0.16  # the rate times the inputs in a window
_NARROW_WINDOW = 5  # at an even width it has six inputs at most, which the kernel takes at once
Architecture = Literal["skipgram", "cbow"]


@dataclass(frozen=True, kw_only=True)
class Word2VecConfig(EngineConfig):
    architecture: Architecture = field(repr=False)
    lr: float
    window: int = 5
    negative: int = 5
    sample: float = 1e-3
    epochs: int = 5
    context: Sides = "symmetric"
    combine: Combine = "input"
    subwords: bool = False
    # The rest were fixed by the recipe search, and are not options of the command.
    noise_reuse: int = field(default=8, repr=False)  # see draw_targets
    damping: float = field(default=0.0, repr=False)  # see _row_rates
    ngram_lengths: tuple[int, ...] = field(default=(4, 5), repr=False)
    ngram_least_words: int = field(default=3, repr=False)

    @property
    def reach(self) -> Reach:
        """How far inputs lie before and after the word that they predict."""
        other_side = self.window if self.context == "symmetric" else 0
        if self.architecture == "cbow":
            return Reach(self.window, other_side)
        # A word predicts its left context, so the inputs lie to the right of their target.
        return Reach(other_side, self.window, even_width=self.window <= _NARROW_WINDOW)

    @property
    def thin_moves(self) -> bool:
        """Whether skip-gram may move only some negatives' rows in a step, which is faster.

        The noise costs nothing if steps are small and the outputs are no part of the vectors.
        Otherwise it costs 1 to 3 points.
        """
        return self.combine == "input" and self.lr * (self.window + 1) < _SMALL_STEP


@dataclass(frozen=True, kw_only=True)
class SkipGramConfig(Word2VecConfig):
    architecture: Architecture = field(default="skipgram", repr=False)
    lr: float = 0.025


@dataclass(frozen=True, kw_only=True)
class CbowConfig(Word2VecConfig):
    architecture: Architecture = field(default="cbow", repr=False)
    lr: float = 0.05
