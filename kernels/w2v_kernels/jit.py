"""How kernels are declared, cached and called.

A kernel is compiled to object code for the types of its arguments. Loading that code takes only
llvmlite, so Numba, whose import takes 0.2 s, is imported by `compiler.py` alone, on a cache miss.
"""

import ctypes
import inspect
import logging
import os
import struct
import tempfile
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from importlib import import_module
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar, cast

import llvmlite
import numpy as np
from llvmlite import binding
from platformdirs import user_cache_path
from xxhash import xxh3_128

Function = TypeVar("Function", bound=Callable[..., Any])

# Not `nnan` and `ninf`: with them `isnan` compiles to false and divergence goes unseen.
FAST_MATH = ("nsz", "arcp", "contract", "reassoc")
ENTRY = "entry"  # the one function that a kernel's object code exports
BOUNDSCHECK = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
CPU_NAME = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
# What Numba must be told before it compiles anything more. `compiler.py` calls and removes each.
registrations: list[Callable[[], object]] = []

_CHECKSUM_BYTES = 16
_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_char_p, ctypes.c_char_p)  # without the GIL
_loading = RLock()


def _cpu_features() -> str:
    """As `+avx2,-avx512f`, by Numba's variables."""
    if CPU_NAME == "generic" or "NUMBA_CPU_FEATURES" in os.environ:
        return os.environ.get("NUMBA_CPU_FEATURES", "")
    try:
        features = str(binding.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot ask every processor
        return ""
    without_avx = os.environ.get("NUMBA_ENABLE_AVX") == "0"
    return features.replace("+avx", "-avx") if without_avx else features


CPU_FEATURES = _cpu_features()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL, and is cached on disk.

    It takes arrays, numbers, None and tuples of those, named or not. It returns None, a number
    or a tuple of numbers.
    """
    return cast(Function, _Kernel(function, fastmath=set(FAST_MATH)))


def exact_kernel(function: Function) -> Function:
    """As `kernel`, but each operation on floats is rounded as it is written, in that order."""
    return cast(Function, _Kernel(function, fastmath=False))


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call. LLVM inlines it, so the call is free."""
    return cast(Function, Deferred(lambda: compiler.dispatcher(function, **compiler.INLINED)))


def allow_method(declared: Callable[..., Any]) -> None:
    """Let kernels call a protocol's method on any NamedTuple that has it, as if `inlined`."""
    registrations.append(lambda: compiler.register_method(declared))


class LazyModule:
    """A module that needs Numba, and is imported when one of its names is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


compiler = LazyModule("w2v_kernels.compiler")


class Deferred:
    """Stands for a function of Numba's, which is made when a kernel that calls it is compiled."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make

    @cached_property
    def made(self) -> Any:
        return self._make()

    @property
    def _numba_type_(self) -> Any:
        return compiler.type_of(self.made)


class _Kernel(Deferred):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(lambda: compiler.dispatcher(function, **options))
        update_wrapper(self, function)
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._function, self._count = function, function.__code__.co_argcount
        self._loaded: dict[Hashable, Callable[[list[Any]], Any]] = {}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if keywords or len(arguments) != self._count:
            bound = inspect.signature(self._function).bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = bound.args
        values: list[Any] = []
        signature = _flatten(arguments, values)
        if (run := self._loaded.get(signature)) is None:
            with _loading:
                run = self._loaded.get(signature) or self._load(signature, arguments)
                self._loaded[signature] = run
        return run(values)

    def _load(self, signature: Hashable, arguments: tuple[Any, ...]) -> Callable[[list[Any]], Any]:
        key = xxh3_128(f"{self._name} {signature}".encode()).hexdigest()
        path = _FOLDER / f"{self._name}-{key}"
        is_ours = self._name.startswith(f"{__package__}.")  # other sources do not name the folder
        if not (is_ours and (entry := _read_entry(path))):
            _announce_compiling()
            entry = compiler.compile_entry(self.made, arguments)
            if is_ours:
                _write_entry(path, entry)
        return _runner(entry, self._name)


def _flatten(items: tuple[Any, ...], values: list[Any]) -> Hashable:
    """The items' types. `values` gets each number, and the address of each array's object."""
    kinds: list[Any] = [type(items), getattr(items, "_fields", None)]
    for item in items:
        if isinstance(item, np.ndarray):
            flags = item.flags
            layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
            kinds += item.dtype, item.ndim, layout, flags.writeable
            values.append(id(item))
        elif isinstance(item, tuple):
            kinds.append(_flatten(item, values))
        else:
            kinds.append(np.uint64 if type(item) is int and item >= 2**63 else type(item))
            values.append(0 if item is None else item)
    return tuple(kinds)


def _runner(entry: bytes, name: str) -> Callable[[list[Any]], Any]:
    """`entry` is as `compiler.compile_entry` describes it."""
    argument_format, result_format, shape, code = entry.split(b"\n", 3)
    arguments, results = struct.Struct(argument_format), struct.Struct(result_format)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    function, room = _PROTOTYPE(engine.get_function_address(ENTRY)), ctypes.c_char * results.size
    engine.detach()  # the code stays to the end, since a thread may still run it as Python exits

    def run(values: list[Any]) -> Any:
        out = room() if results.size else None
        if function(arguments.pack(*values), out):
            raise IndexError(f"An index or an argument of {name} is out of bounds.")
        if out is None:
            return None
        return results.unpack(out) if shape == b"tuple" else results.unpack(out)[0]

    return run


def target_machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    reloc = "static" if target.name.startswith("x86") else "default"  # as in Numba
    return target.create_target_machine(CPU_NAME, CPU_FEATURES, opt=3, reloc=reloc, jit=True)


def _folder() -> Path:
    """All sources name it, since a kernel holds the code of its callees in other files."""
    machine = binding.get_process_triple(), CPU_NAME, CPU_FEATURES, llvmlite.__version__
    header = object.__basicsize__  # an array's fields follow it; free-threaded Python's is longer
    digest = xxh3_128(f"{machine} {header} {BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("w2v") / "kernels"
    return Path(root) / digest.hexdigest()[:16]


_FOLDER = _folder()  # now: after an upgrade, a running program must not file old code as new


def _read_entry(path: Path) -> bytes | None:
    """An entry that is missing, damaged or under another's name is a miss."""
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:_CHECKSUM_BYTES] == _checksum(path, entry := stored[_CHECKSUM_BYTES:]):
            return entry
    return None


def _write_entry(path: Path, entry: bytes) -> None:
    """With a read-only home or a full disk, each run compiles."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            Path(scratch, "entry").write_bytes(_checksum(path, entry) + entry)
            Path(scratch, "entry").replace(path)


def _checksum(path: Path, entry: bytes) -> bytes:
    return xxh3_128(os.fsencode(Path(*path.parts[-2:])) + entry).digest()


@cache
def _announce_compiling() -> None:
    logging.getLogger("w2v_kernels").info("Compiling for this processor, which is done only once.")
