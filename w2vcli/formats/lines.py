"""Lines in batches, for readers that work on many at once."""

import codecs
import io
from collections.abc import Iterator

from w2vcli.errors import W2vError
from w2vcli.formats.opening import SAMPLE_BYTES, Source, decoding, name_of, open_bytes

MAX_LINE_CHARACTERS = 4_000_000


def arriving_lines(path: Source, encoding: str | None) -> Iterator[list[str]]:
    """All the lines that have arrived: thousands from a file, and one from someone typing."""
    with open_bytes(path) as stream:
        if not stream.peek():
            return
        with decoding(stream, path, encoding) as text:
            blocks = iter(lambda: stream.read1(SAMPLE_BYTES), b"")
            yield from split_lines(blocks, text.encoding, name_of(path), "strict")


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
