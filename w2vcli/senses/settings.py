"""The settings of `train-senses`, and the sample sizes that bound them."""

from dataclasses import dataclass, field
from typing import Annotated

from w2vcli.machine import usable_cores
from w2vcli.settings import Range, Seed, Settings

SAMPLE = 2_000  # contexts of a word, at most
LEAST_SUPPORT = 20  # sampled contexts behind a sense


@dataclass(frozen=True, kw_only=True)
class SenseSettings(Settings):
    senses: Annotated[int, Range(2, SAMPLE // LEAST_SUPPORT)] | None = None  # None: by the contexts
    window: Annotated[int, Range(1, 1_000)] = 20
    examples: bool = False  # a stored passage would reach everyone who gets the model
    threads: Annotated[int, Range(1, 1_024)] = field(default_factory=usable_cores)
    seed: Seed = 1
