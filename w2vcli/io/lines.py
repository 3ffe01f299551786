"""Lines in batches, for readers that work on many at once."""

import sys
from collections.abc import Iterator

from w2vcli.errors import W2vError
from w2vcli.io.files.decoding import codec_for, decode
from w2vcli.io.files.streams import blocks_of
from w2vcli.io.opening import Source, is_typed, name_of, open_bytes
from w2vcli.report import note

MAX_LINE_CHARACTERS = 4_000_000
MAX_RECORD_CHARACTERS = 16_000_000  # a row of a table may hold a whole book
_ONLY_A_CORPUS = "Only a corpus of plain text may have longer ones."


def arriving_lines(
    path: Source, encoding: str | None, wanted: str = "one text a line"
) -> Iterator[list[str]]:
    """All the lines that have arrived: thousands from a file, and one from someone typing."""
    if is_typed(path):
        note(f"Type {wanted}. Ctrl-D ends.")
        return _typed_lines(encoding)
    return _read_lines(path, encoding)


def _typed_lines(encoding: str | None) -> Iterator[list[str]]:
    """In the terminal's encoding. Errors pass: backspace can cut a character in half."""
    codec = codec_for(encoding or sys.stdin.encoding)
    sys.stdin.reconfigure(encoding=codec, errors="replace")  # type: ignore[union-attr]
    return ([line.rstrip("\n")] for line in sys.stdin)


def _read_lines(path: Source, encoding: str | None) -> Iterator[list[str]]:
    with open_bytes(path) as stream:
        text = decode(blocks_of(stream, streaming=True), name_of(path), encoding)
        yield from line_batches(text, name_of(path))


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def line_batches(
    blocks: Iterator[str], name: str, advice: str = _ONLY_A_CORPUS
) -> Iterator[list[str]]:
    """The lines that each block completes. They end at LF, CRLF or CR and nowhere else."""
    for text in whole_lines(blocks, name, MAX_LINE_CHARACTERS, advice):
        yield unify_line_ends(text).removesuffix("\n").split("\n")


def whole_lines(
    blocks: Iterator[str],
    name: str,
    most: int = MAX_RECORD_CHARACTERS,
    advice: str = _ONLY_A_CORPUS,
) -> Iterator[str]:
    """The same text in blocks that end with a line. None is empty."""
    rest = ""
    for block in blocks:
        text = rest + block
        # A CR at the very end waits, as its LF may follow.
        cut = 1 + (text.rfind("\n") if "\n" in block else text.rfind("\r", 0, -1))
        if (text.find("\n") if "\n" in block else len(text) - cut) > most:
            raise W2vError(
                f"{name} has a line of over {most:,} characters, which starts {text[:30]!r}. "
                + advice
            )
        if cut:
            yield text[:cut]
        rest = text[cut:]
    if rest:
        yield rest
