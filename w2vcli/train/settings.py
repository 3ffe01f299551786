"""What the settings of all models share. No module of settings imports Numba."""

from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal

from w2vcli.arrays import Longs
from w2vcli.machine import usable_cores
from w2vcli.settings import Range, Seed, Settings

Sides = Literal["symmetric", "left"]
Combine = Literal["input", "sum", "concat", "blend"]
# The upper limits are far above real use; past them a run would only seem to hang.
Dim = Annotated[int, Range(1, 10_000)]
Window = Annotated[int, Range(1, 1_000)]
Negatives = Annotated[int, Range(1, 1_000)]
Sample = Annotated[float, Range(0, 1)]
Epochs = Annotated[int, Range(1, 100_000)]
Rate = Annotated[float, Range(1e-12, 1e12)]
Share = Annotated[float, Range(0, 1)]

OUTPUT_SHARE = 0.45  # of the outputs in a blend, beside 1 of the inputs

# These say where to train, not what. They are not recorded, so that a file cannot depend on them.
PLACEMENT = ("threads", "cluster")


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
