"""The Python interface, which the commands call too. See docs/python.md.

`api.pyi` lists the names. Each is imported at its first use, so that a query waits for no trainer.
Failures that a caller can mend raise `W2vError`. Notes go to the logger `w2vcli`, at level INFO.
"""

import ast
from importlib import import_module
from pathlib import Path

# Not lazy_loader, which would put the function `train` in place of the package `w2vcli.train`.
_stub = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_MODULES = {alias.name: line.module for line in _stub.body for alias in line.names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"w2vcli.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
