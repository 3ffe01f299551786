"""What the configs of all models share, and the range of every option."""

import re
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal, get_args, get_origin

from w2vcli.errors import UsageError
from w2vcli.machine import usable_cores

# The upper limits are far above real use; past them a run would only seem to hang.
_RANGES: dict[str, tuple[float, float]] = {
    "dim": (1, 10_000),
    "window": (1, 1_000),
    "negative": (1, 1_000),
    "sample": (0, 1),
    "epochs": (1, 100_000),
    "lr": (1e-12, 1e12),
    "smoothing": (0, 1_000),
    "x_max": (1e-3, 1e9),
    "threads": (1, 1_024),
    "seed": (0, 2**63 - 1),
}


def flag(name: str) -> str:
    return f"`{name}`"


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """A field is an option of `w2v train`, under the same name. A `Literal` lists its choices."""

    dim: int = 100
    threads: int = field(default_factory=usable_cores)
    seed: int = 1

    def __post_init__(self) -> None:
        for option in fields(self):
            _check(option, getattr(self, option.name))


def _check(option: Field[Any], value: Any) -> None:
    name = option.name
    if option.type is int and not isinstance(value, int):
        raise UsageError(f"{flag(name)} must be a whole number, not {value!r}.")
    if get_origin(option.type) is Literal and value not in (choices := get_args(option.type)):
        raise UsageError(f"{flag(name)} must be one of {', '.join(choices)}, not {value}.")
    if name in _RANGES and not _RANGES[name][0] <= value <= _RANGES[name][1]:
        low, high = _RANGES[name]
        raise UsageError(f"{flag(name)} must be from {low:g} to {high:g}, not {value}.")
    if name == "memory":
        bytes_of(value)


def bytes_of(memory: str) -> int:
    """`256M`, `1.5 GB` or `4GiB`. A bare number is refused: tools disagree on its unit."""
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([KMGT])(?:I?B)?", str(memory).strip().upper())
    if not found or not float(found[1]):
        raise UsageError(f"`memory` must be a size with its unit, like 256M or 4G, not {memory}.")
    return int(float(found[1]) * 1024 ** (1 + "KMGT".index(found[2])))
