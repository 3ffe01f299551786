"""Lines in batches, for readers that work on many at once."""

import codecs
import io
import sys
from collections.abc import Iterator

from w2vcli.errors import W2vError
from w2vcli.io.opening import (
    SAMPLE_BYTES,
    Source,
    codec_for,
    decoding,
    is_typed,
    name_of,
    open_bytes,
)
from w2vcli.report import note

MAX_LINE_CHARACTERS = 4_000_000
MAX_RECORD_CHARACTERS = 16_000_000  # a row of a table may hold a whole book


def arriving_lines(
    path: Source, encoding: str | None, wanted: str = "one text a line"
) -> Iterator[list[str]]:
    """All the lines that have arrived: thousands from a file, and one from someone typing."""
    if is_typed(path):
        note(f"Type {wanted}. Ctrl-D ends.")
        return _typed_lines(encoding)
    return _read_lines(path, encoding)


def _typed_lines(encoding: str | None) -> Iterator[list[str]]:
    """A terminal knows its encoding. Backspace can leave half a character behind."""
    codec = codec_for(encoding or sys.stdin.encoding)
    sys.stdin.reconfigure(encoding=codec, errors="replace")  # type: ignore[union-attr]
    return ([line.rstrip("\n")] for line in sys.stdin)


def _read_lines(path: Source, encoding: str | None) -> Iterator[list[str]]:
    with open_bytes(path) as stream:
        if not stream.peek():
            return
        with decoding(stream, path, encoding) as text:
            blocks = iter(lambda: stream.read1(SAMPLE_BYTES), b"")
            yield from split_lines(blocks, text.encoding, name_of(path), "strict")


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def split_lines(blocks: Iterator[bytes], codec: str, name: str, errors: str) -> Iterator[list[str]]:
    """The lines that each block completes. They end at LF, CRLF or CR and nowhere else."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    rest, done = "", 0
    for text in codecs.iterdecode(blocks, codec, errors):
        *lines, rest = (rest + newlines.decode(text)).split("\n")
        yield lines
        done += len(lines)
        if len(rest) > MAX_LINE_CHARACTERS:
            raise W2vError(
                f"{name}, line {done + 1:,} has over {MAX_LINE_CHARACTERS:,} characters. "
                "Is it a corpus? Only `w2v train` reads those."
            )
    if rest := rest + newlines.decode("", final=True):
        yield [rest.removesuffix("\n")]
