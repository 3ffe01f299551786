"""Opening a file or standard input as blocks of bytes: decompressed, with failures in words."""

import bz2
import io
import lzma
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from w2vcli.errors import UsageError, W2vError

SAMPLE_BYTES = 1 << 20
MAX_EXPANSION = 1000  # text shrinks 3 to 10 times, and logs up to 100
FREE_EXPANSION_BYTES = 1 << 30
_MAGIC: dict[str, bytes | tuple[bytes, ...]] = {
    "gz": b"\x1f\x8b",
    "zst": (b"\x28\xb5\x2f\xfd", *(b"%c\x2a\x4d\x18" % n for n in range(0x50, 0x60))),  # skippable
    "xz": b"\xfd7zXZ\0",
    "bz2": tuple(b"BZh%d" % level for level in range(1, 10)),
}
_DECOMPRESSORS = {"xz": lzma.LZMADecompressor, "bz2": bz2.BZ2Decompressor}
UNPACKED = ".w2v-unpacked"  # ends the name of a temporary folder that an archive is unpacked in
Source = str | os.PathLike[str]


def is_standard_stream(path: Source) -> bool:
    return str(path) == "-"


def is_typed(path: Source) -> bool:
    return is_standard_stream(path) and sys.stdin.isatty()


def paths_among(*arguments: object) -> list[Source]:
    """The arguments that name files, which an output must not replace."""
    return [argument for argument in arguments if isinstance(argument, str | os.PathLike)]


def check_one_stream(*paths: Source) -> None:
    """Whichever input came second would find the stream used up, and pass for an empty file."""
    if sum(map(is_standard_stream, paths)) > 1:
        raise UsageError("Standard input cannot hold two inputs. Give one of them as a file.")


def name_of(path: Source) -> str:
    """For messages. A file that was unpacked goes by its place in the archive."""
    name = str(path).rpartition(UNPACKED + os.sep)[2]
    return "standard input" if is_standard_stream(path) else name


@contextmanager
def open_bytes(path: Source) -> Iterator[io.BufferedReader]:
    """Open a file or `-`; gz, bz2, xz and zstd are told by content. `peek` shows the start."""
    is_piped = is_standard_stream(path)
    try:
        raw: Any = io.FileIO(sys.stdin.fileno() if is_piped else path, closefd=not is_piped)
    except OSError as error:
        raise W2vError(f"Cannot read {name_of(path)}: {error.strerror}.") from error
    with io.BufferedReader(raw, SAMPLE_BYTES) as file:
        yield decompressed(file, name_of(path))


class _BlockReader(io.RawIOBase):
    def __init__(self, blocks: Iterable[bytes], name: str) -> None:
        self._blocks, self._name, self._rest = filter(None, blocks), name, memoryview(b"")
        self.given = 0  # bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with reporting_damage(self._name):
            rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest, self.given = rest[:size], rest[size:], self.given + size
        return size


def reader_of(blocks: Iterable[bytes], name: str) -> Any:
    """The blocks as a buffered file. A failure to make them is reported as damage to `name`."""
    return io.BufferedReader(_BlockReader(blocks, name), SAMPLE_BYTES)


def blocks_of(stream: Any, streaming: bool = False) -> Iterator[bytes]:
    """Full blocks, so that a pipe is judged as its file is; if `streaming`, what has arrived."""
    return iter(partial(stream.read1 if streaming else stream.read, SAMPLE_BYTES), b"")


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    """Turn any failure of a format's library into one error. Each has its own exceptions."""
    try:
        yield
    except (W2vError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        fault = f"{name} is damaged or cut short ({error})"
        raise W2vError(f"{fault}. Fetch or save it again.") from error


def check_limit(size: int, most: int, subject: str, rest: str) -> None:
    """The message is the `subject`, "over", the limit, and the `rest`: its unit and any advice."""
    if size > most:
        raise W2vError(f"{subject} over {most:,} {rest}")


def check_expansion(packed: int, unpacked: int, name: str) -> None:
    if unpacked > FREE_EXPANSION_BYTES:
        rest = "times its size, which real text never does. If that is right, unpack it yourself."
        check_limit(unpacked // max(packed, 1), MAX_EXPANSION, f"{name} unpacks to", rest)


def decompressed(stream: io.BufferedReader, name: str) -> io.BufferedReader:
    """The stream itself, unless it is gzip, bzip2, xz or zstd."""
    for kind, magic in _MAGIC.items():
        if stream.peek(10).startswith(magic):
            return reader_of(_unpacked(stream, kind, name), name)
    return stream


def _unpacked(stream: io.BufferedReader, kind: str, name: str) -> Iterator[bytes]:
    from xopen import xopen

    file, size = reader_of(iter(partial(stream.read1, 1 << 16), b""), name), 0
    if kind in _DECOMPRESSORS:
        blocks = _stream_by_stream(_DECOMPRESSORS[kind], file)
    else:
        blocks = blocks_of(xopen(file, "rb", threads=0, format=kind))
    for block in blocks:
        check_expansion(file.raw.given, size := size + len(block), name)
        yield block


def _stream_by_stream(decompressor: Callable[[], Any], file: io.BufferedReader) -> Iterator[bytes]:
    """`lzma.open` and `bz2.open` take padding or a damaged later stream for the end of the file."""
    data = b""
    while data or (data := file.read1()):
        if data := data.lstrip(b"\0"):
            stream = decompressor()
            while not stream.eof:
                if stream.needs_input and not (data := data or file.read1()):
                    raise EOFError("it ends inside a stream")
                yield stream.decompress(data, SAMPLE_BYTES)
                data = b""
            data = stream.unused_data


@contextmanager
def needing_room(task: str, advice: str = "Set TMPDIR to a folder with room.") -> Iterator[None]:
    """`task` leads up to the folder's name, as in "keep the counts in"."""
    try:
        yield
    except OSError as error:
        folder = tempfile.gettempdir()
        raise W2vError(f"Cannot {task} {folder}: {error.strerror}. {advice}") from error
