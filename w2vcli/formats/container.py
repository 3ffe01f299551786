"""The container of every file that w2v saves: safetensors, with one JSON record beside the arrays.

Each array has a checksum, and may be stored in fewer bits. See docs/formats.md.
"""

import json
import mmap
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from xxhash import xxh3_64, xxh3_64_hexdigest

from w2vcli.arrays import MAX_VALUE
from w2vcli.errors import UsageError, W2vError
from w2vcli.io.atomic import replacing
from w2vcli.io.opening import Source, is_standard_stream, reporting_damage
from w2vcli.report import holding
from w2vcli.text.vocabulary import Vocabulary

Arrays = dict[str, NDArray[Any]]
MappedFormat = Literal["w2v", "fasttext"]
Precision = Literal["float32", "float16", "int8"]

START_BYTES = 32
FASTTEXT_MAGIC = struct.pack("<i", 793712314)
# The endings that promise another program's format. A .w2v file is never saved under them.
OTHER_ENDINGS = (
    r"\.(ftz|bin|vec|kv|onnx|pkl|pickle|joblib|skops|pth?|h5|keras|pb|tflite|mlmodel|gguf|np[yz]"
    r"|txt|[ct]sv|jsonl?|xlsx|parquet|zip|gz|bz2|xz|zst)"
)
FORMAT_VERSION = 3  # version 1 has no checksums
_RECORD_KEY = "w2v"
_LARGEST_PART = 1 << 16  # of the record, in bytes; safetensors caps the header at 100 MB
_SIZE_BYTES = 8  # the length of the JSON header comes first
_DTYPES = {"BOOL": "?"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}" for kind in "fiu" for size in (1, 2, 4, 8)
}
# The arrays to which a `Precision` applies.
_MATRICES = ("vectors", "subwords.vectors", "pooling.vectors", "senses.vectors", "senses.centres")
_is_mapping = ContextVar("is_mapping", default=False)


def format_of(start: bytes) -> MappedFormat | None:
    if start[8:].startswith(b'{"__metadata__":{"w2v"'):  # after the length of safetensors' header
        return "w2v"
    return "fasttext" if start.startswith(FASTTEXT_MAGIC) else None


def mapped_format(path: Source) -> MappedFormat | None:
    """The format of a file whose arrays are read in place. A pipe is left unread."""
    if is_standard_stream(path) or not Path(path).is_file() or not os.access(path, os.R_OK):
        return None
    with Path(path).open("rb") as file:
        return format_of(file.read(START_BYTES))


def mapping_files() -> AbstractContextManager[None]:
    """For one quick answer: files that are opened in the block are mapped, and not copied."""
    return holding(_is_mapping, True)


class ArrayFile:
    """Gives a file's arrays as copies. `cp` over a mapped file changes them, or ends in SIGBUS."""

    def __init__(self, path: Source) -> None:
        self._name, self._file = path, Path(path).open("rb")  # noqa: SIM115
        self._first_stamp = self._stamp()
        self.bytes = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)

    def array(self, dtype: str, shape: Sequence[int], start: int, unread: bool) -> NDArray[Any]:
        """It is read-only. One that nobody will read stays in the file."""
        mapped = np.ndarray(shape, dtype, self.bytes, start)
        if unread or _is_mapping.get():
            return mapped
        own = np.empty_like(mapped)
        self._file.seek(start)
        self._file.readinto(own.reshape(-1).view(np.uint8).data)
        own.flags.writeable = False
        return own

    def _stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            if self._stamp() != self._first_stamp:
                raise W2vError(f"{self._name} changed while it was being read. Try again.")


class NewerFileError(Exception):
    """Raised while a container is read; the message says what this version does not know."""


@dataclass
class Container:
    """Each part (vectors, training, classifier...) adds one key of the record and its arrays."""

    record: dict[str, Any] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)
    unread: tuple[str, ...] = ()  # how the names of the arrays start whose values are not checked

    def array(self, name: str, *shape: int | None, dtype: str = "float32") -> NDArray[Any]:
        """Checked, as a checksum only shows that a file is unchanged. None is any size."""
        found, kind = self.arrays[name], np.dtype(dtype).kind
        fits = all(size in (None, own) for size, own in zip(shape, found.shape, strict=False))
        if found.dtype.kind != kind or found.ndim != len(shape) or not fits:
            raise ValueError(f"{name} holds {found.dtype} in the shape {found.shape}")
        with np.errstate(over="ignore"):
            found = found.astype(dtype, copy=False)
        is_scanned = kind == "f" and found.size and not name.startswith(self.unread)
        if is_scanned and not -MAX_VALUE <= found.min() <= found.max() <= MAX_VALUE:
            raise ValueError(f"{name} holds NaN, infinity or a huge number")
        return found

    def words(self, name: str) -> Vocabulary:
        return Vocabulary.from_bytes(self.array(name, None, dtype="uint8"))


def check_names(names: Any) -> list[str]:
    """Labels or tags from a record: distinct strings that can be printed."""
    if not isinstance(names, list) or not "".join(names).encode() or len(set(names)) < len(names):
        raise ValueError("it has no list of distinct labels")
    return names


def write_container(container: Container, path: Source, precision: Precision = "float32") -> None:
    stored = _quantize(container.arrays, precision)
    arrays = {name: np.ascontiguousarray(array) for name, array in stored.items()}
    record = {"version": FORMAT_VERSION} | container.record
    for key, part in container.record.items():
        if len(text := json.dumps(part, allow_nan=False)) > _LARGEST_PART:
            arrays[f"record.{key}"] = np.frombuffer(text.encode(), np.uint8)
            del record[key]
    record["checksums"] = {name: _array_checksum(array) for name, array in arrays.items()}
    record["checksum"] = _record_checksum(record)
    with replacing(path) as scratch:
        try:
            # A single metadata key, because safetensors writes several in random order.
            save_file(arrays, scratch, {_RECORD_KEY: json.dumps(record)})
        except SafetensorError as error:
            raise OSError(str(error)) from error


@contextmanager
def reading_container(path: Source, unread: tuple[str, ...] = ()) -> Iterator[Container]:
    """Yield a file's parts. A missing key or an unfit value in the block means a damaged file.

    Every array is verified, except those whose names start with one of `unread`.
    """
    with reporting_damage(str(path)):
        try:
            yield _read(path, unread)
        except NewerFileError as error:
            newer = f"{path} was saved by a newer version of w2v ({error})"
            raise W2vError(f"{newer}. Upgrade w2v to open it.") from None
        except OSError as error:
            raise W2vError(f"Cannot read {path}: {error.strerror or error}.") from error
        except UsageError as error:  # the unfit setting is the file's, and not the user's
            raise ValueError(error) from error


def _read(path: Source, unread: tuple[str, ...]) -> Container:
    if is_standard_stream(path) or Path(path).is_fifo():
        raise W2vError("A .w2v file cannot be piped. Give its path.")
    with Path(path).open("rb") as start:
        if format_of(start.read(START_BYTES)) != "w2v":
            raise W2vError(f"{path} is not a file that w2v saved, or must be decompressed first.")
    with ArrayFile(path) as file, safe_open(path, "numpy"):  # the library checks the layout
        data_start = _SIZE_BYTES + int.from_bytes(file.bytes[:_SIZE_BYTES], "little")
        header = json.loads(file.bytes[_SIZE_BYTES:data_start])
        record = json.loads(header.pop("__metadata__")[_RECORD_KEY])
        if record["version"] > FORMAT_VERSION:
            raise NewerFileError(f"format version {record['version']}")
        arrays = {}
        for name, entry in header.items():
            if dtype := _DTYPES.get(entry["dtype"]):  # others are of parts of a later release
                at = data_start + entry["data_offsets"][0]
                arrays[name] = file.array(dtype, entry["shape"], at, name.startswith(unread))
    if record["version"] != 1 or "checksum" in record:
        if record.pop("checksum") != _record_checksum(record):
            raise ValueError("its record does not match its checksum")
        for name, checksum in record.pop("checksums").items():
            if not name.startswith(unread) and _array_checksum(arrays[name]) != checksum:
                raise ValueError(f"the array {name} does not match its checksum")
    for name in [name for name in arrays if name.startswith("record.")]:
        record[name.removeprefix("record.")] = json.loads(arrays.pop(name).tobytes())
    if record["version"] == 1:
        from w2vcli.formats.older import upgrade_first_format  # a query need not wait for it

        upgrade_first_format(record, arrays)
    _dequantize(arrays)
    return Container(record, arrays, unread)


def _record_checksum(record: dict[str, Any]) -> str:
    return xxh3_64_hexdigest(json.dumps(record, allow_nan=False).encode())


def _array_checksum(array: NDArray[Any]) -> str:
    digest = xxh3_64(f"{array.dtype.str} {list(array.shape)}".encode())
    digest.update(array.data)
    return digest.hexdigest()


def _quantize(arrays: Arrays, precision: Precision) -> Arrays:
    """Each row gets a scale, so that none overflows: its largest magnitude becomes 127, or 1.0."""
    stored = dict(arrays)
    for name in filter(arrays.__contains__, () if precision == "float32" else _MATRICES):
        scales = np.abs(arrays[name]).max(axis=1) / (127 if precision == "int8" else 1)
        scales = np.maximum(scales, np.finfo(np.float32).tiny)
        scaled = arrays[name] / scales[:, None]
        stored[name] = (np.rint(scaled) if precision == "int8" else scaled).astype(precision)
        stored[f"{name}.scales"] = scales
    return stored


def _dequantize(arrays: Arrays) -> None:
    for name in _MATRICES:
        if (scales := arrays.pop(f"{name}.scales", None)) is not None:
            rows, _ = arrays[name].shape  # anything but a matrix raises
            with np.errstate(all="ignore"):  # its readers refuse NaN and infinity
                arrays[name] = arrays[name] * scales.reshape(rows, 1)
