"""Opening a user's file or standard input: decompressed, and with failures in words."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.files.streams import SAMPLE_BYTES, decompressed

Source = str | PathLike[str]


def is_standard_stream(path: Source) -> bool:
    return str(path) == "-"


def is_typed(path: Source) -> bool:
    return is_standard_stream(path) and sys.stdin.isatty()


def check_one_stream(*paths: Source) -> None:
    """Whichever input came second would find the stream used up, and pass for an empty file."""
    if sum(map(is_standard_stream, paths)) > 1:
        raise UsageError("Standard input cannot hold two inputs. Give one of them as a file.")


def name_of(path: Source) -> str:
    return "standard input" if is_standard_stream(path) else str(path)


@contextmanager
def open_raw(path: Source) -> Iterator[io.BufferedReader]:
    with ExitStack() as stack:
        try:
            source = sys.stdin if is_standard_stream(path) else stack.enter_context(_open(path))
            file: io.RawIOBase = io.FileIO(source.fileno(), closefd=False)
        except OSError as error:
            raise W2vError(f"Cannot read {name_of(path)}: {error.strerror}.") from error
        yield io.BufferedReader(file, SAMPLE_BYTES)


@contextmanager
def open_bytes(path: Source) -> Iterator[io.BufferedReader]:
    """Open a file or `-`; gz, bz2, xz and zstd are told by content. `peek` shows the start."""
    with open_raw(path) as file:
        yield decompressed(file, name_of(path))


def _open(path: Source) -> io.FileIO:
    return Path(path).open("rb", buffering=0)
