"""How kernels are compiled and cached."""

import hashlib
import inspect
import logging
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import overload_method
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Not `nnan` and `ninf`: with them `isnan` compiles to false and divergence goes unseen.
FAST_MATH = ("nsz", "arcp", "contract", "reassoc")
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": set(FAST_MATH),
    "_nrt": False,  # no reference counting, so kernels cannot allocate: callers pass scratch
    "no_cfunc_wrapper": True,
}
_INLINED = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}


def _cache_folder() -> Path | None:
    """Numba misses an edit to a callee in another file, so all sources name the folder."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("w2v") / "kernels"
    folder = Path(root) / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None  # a read-only home still runs, and compiles each time
    return folder


_CACHE_FOLDER = _cache_folder()


class _QuickCache(FunctionCache):
    """Numba readies its whole compiler, SciPy included, before it loads any cached function. That
    takes a third of a second, and kernels, which use none of its runtime, do not need it."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            if (loaded := self._load_overload(signature, context)) is None:
                _announce_compiling()
            return loaded


@cache
def _announce_compiling() -> None:
    logging.getLogger("w2v_kernels").info("Compiling for this processor, which is done only once.")


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL, and is cached on disk."""
    return _cached(function, _OPTIONS)


def exact_kernel(function: Function) -> Function:
    """As `kernel`, but each operation on floats is rounded as it is written, in that order."""
    return _cached(function, _OPTIONS | {"fastmath": False})


def _cached(function: Function, options: dict[str, Any]) -> Function:
    # Numba reads the folder as it decorates; other libraries' kernels keep their own.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE_FOLDER)
    try:
        compiled = numba.njit(**options)(function)
        if _CACHE_FOLDER:
            compiled._cache = _QuickCache(function)
        return cast(Function, compiled)
    finally:
        numba.config.CACHE_DIR = usual


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call. LLVM inlines it, so the call is free."""
    return cast(Function, numba.njit(**_INLINED)(function))


def allow_method(declared: Callable[..., Any]) -> None:
    """Let kernels call a protocol's method on any NamedTuple that has it, as if `inlined`."""

    def method_of(receiver: Any, *arguments: Any) -> Any:
        return getattr(receiver.instance_class, declared.__name__)

    cast(Any, method_of).__signature__ = inspect.signature(declared)
    tuples = numba.types.BaseNamedTuple
    overload_method(tuples, declared.__name__, jit_options=_INLINED, strict=False)(method_of)
