"""The container of every file that w2v saves: safetensors, with one JSON record beside the arrays.

Arrays are mapped, not read, so opening costs the same whatever their size. See docs/formats.md.
"""

import json
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from w2vcli.errors import W2vError
from w2vcli.io.atomic import replacing
from w2vcli.io.opening import Source, is_standard_stream

FORMAT_VERSION = 1
_RECORD_KEY = "w2v"
_SIZE_BYTES = 8  # the length of the JSON header comes first
_DTYPES = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "U8": "u1"}


@dataclass
class Container:
    """Each part (vectors, training, classifier...) adds one key of the record and its arrays."""

    record: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)


def is_container(start: bytes) -> bool:
    """Whether a file's first bytes (32 are enough) are ours."""
    return start[_SIZE_BYTES:].startswith(b'{"__metadata__":{"w2v"')


def write_container(container: Container, path: Source) -> None:
    # A single metadata key, because safetensors writes several in random order.
    record = json.dumps({"version": FORMAT_VERSION} | container.record, allow_nan=False)
    arrays = {name: np.ascontiguousarray(array) for name, array in container.arrays.items()}
    with replacing(path) as scratch:
        try:
            save_file(arrays, scratch, {_RECORD_KEY: record})
        except SafetensorError as error:
            raise OSError(str(error)) from error


@contextmanager
def reading_container(path: Source) -> Iterator[Container]:
    """Yield a file's parts. A missing key or a ValueError in the block means a damaged file."""
    if is_standard_stream(path) or Path(path).is_fifo():
        raise W2vError("A .w2v file is mapped into memory and cannot be piped. Give its path.")
    try:
        yield _read(Path(path))
    except OSError as error:
        raise W2vError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (
        SafetensorError,
        AttributeError,
        KeyError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise W2vError(
            f"{path} is damaged or cut short ({error}). Copy or make it again."
        ) from error


def _read(path: Path) -> Container:
    with path.open("rb") as file:
        if not is_container(file.read(32)):
            raise W2vError(f"{path} is not a file that w2v saved, or must be decompressed first.")
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with safe_open(path, "numpy") as checked:  # the library checks the layout but would copy
        record = json.loads(checked.metadata()[_RECORD_KEY])
    if record["version"] > FORMAT_VERSION:
        raise W2vError(f"{path} has format version {record['version']}. Upgrade w2v to open it.")
    data_start = _SIZE_BYTES + int.from_bytes(mapped[:_SIZE_BYTES], "little")
    header = json.loads(mapped[_SIZE_BYTES:data_start])
    del header["__metadata__"]
    arrays = {
        name: np.ndarray(
            entry["shape"], _DTYPES[entry["dtype"]], mapped, data_start + entry["data_offsets"][0]
        )
        for name, entry in header.items()
        if entry["dtype"] in _DTYPES  # others belong to parts that a later release added
    }
    return Container(record, arrays)
