"""The one way in for users' files: decompressed, decoded, and with failures put into words."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

from w2vcli.errors import UsageError, W2vError
from w2vcli.report import note

Source = str | PathLike[str]
SAMPLE_BYTES = 1 << 20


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


class _Decompressed(io.RawIOBase):
    """Words a decompressor's failure where it happens; each format has its own exception."""

    def __init__(self, stream: Any, name: str) -> None:
        self._stream, self._name = stream, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto(buffer))
        except Exception as error:
            raise W2vError(
                f"{self._name} is damaged or cut short ({error}). Fetch or compress it again."
            ) from error


@contextmanager
def open_bytes(path: Source) -> Iterator[io.BufferedReader]:
    """Open a file or `-`; gz, bz2, xz and zstd are told by content. `peek` shows the start."""
    from xopen import xopen

    with ExitStack() as stack:
        try:
            source = sys.stdin if is_standard_stream(path) else stack.enter_context(_open(path))
            # By descriptor, so that xopen has no suffix to go by.
            file = io.BufferedReader(io.FileIO(source.fileno(), closefd=False), SAMPLE_BYTES)
        except OSError as error:
            raise W2vError(f"Cannot read {name_of(path)}: {error.strerror}.") from error
        stream: Any = stack.enter_context(xopen(file, "rb", threads=0))
        if stream is not file:
            stream = io.BufferedReader(_Decompressed(stream, name_of(path)), SAMPLE_BYTES)
        yield stream


def _open(path: Source) -> io.FileIO:
    return Path(path).open("rb", buffering=0)


@contextmanager
def open_text(
    path: Source, encoding: str | None = None, newline: str | None = None
) -> Iterator[TextIO]:
    """Open text in any encoding. Lines end at LF, CRLF or CR and nowhere else."""
    with open_bytes(path) as stream, decoding(stream, path, encoding, newline) as text:
        yield text


@contextmanager
def decoding(
    stream: io.BufferedReader, path: Source, encoding: str | None, newline: str | None = None
) -> Iterator[TextIO]:
    """The second half of `open_text`, for a reader that first looks at the bytes."""
    encoding = encoding or _detect_encoding(stream.peek(), path)
    text = io.TextIOWrapper(stream, codec_for(encoding), newline=newline)
    try:
        yield text
    except UnicodeError as error:
        raise _not_encoded_in(encoding, path) from error


def codec_for(encoding: str) -> str:
    """The codec that reads an encoding: UTF-8 may start with a byte-order mark."""
    try:
        "".encode(encoding)  # unlike a look-up, this also refuses codecs such as base64
    except (LookupError, UnicodeError) as error:
        raise UsageError(f"`encoding` {encoding} is unknown. Try utf-8 or cp1252.") from error
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _detect_encoding(sample: bytes, path: Source) -> str:
    # UTF-8 may follow an ASCII sample, whatever markup in it suggests. NUL is a sign of UTF-16.
    if sample.isascii() and b"\0" not in sample:
        return "utf-8"
    import chardet

    encoding = chardet.detect(sample, max_bytes=SAMPLE_BYTES)["encoding"]
    if encoding is None:
        raise W2vError(f"{name_of(path)} is not plain text. If it is, give its `encoding`.")
    if not encoding.lower().startswith("utf"):
        _refuse_mixed_encodings(sample, path)
        note(f"Reading {name_of(path)} as {encoding}; `encoding` overrides.")
    return encoding


def _refuse_mixed_encodings(sample: bytes, path: Source) -> None:
    """UTF-8 with a stray byte passes for a code page, in which its accents would be garbage."""
    text = sample.decode(errors="replace")
    stray = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) > 2 * stray:
        raise _not_encoded_in("utf-8", path)


def _not_encoded_in(encoding: str, path: Source) -> W2vError:
    return W2vError(
        f"{name_of(path)}{_first_bad_line(path, encoding)}: the bytes are not {encoding}. Name "
        "the right encoding with `encoding`, or drop stray bytes with `iconv -c`."
    )


def _first_bad_line(path: Source, encoding: str) -> str:
    """Decoders work on blocks and know no line, so a file that can be read again is searched."""
    if not Path(path).is_file():
        return ""
    line = 1
    with open_bytes(path) as stream, suppress(UnicodeError):
        text = io.TextIOWrapper(stream, encoding, errors="replace")
        while block := text.read(SAMPLE_BYTES):
            before, bad, _ = block.partition("\ufffd")
            line += before.count("\n")
            if bad:
                return f", line {line}"
    return ""
