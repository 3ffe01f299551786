"""Bytes to text, and text to lines. Bytes that do not fit the encoding stop the run."""

import codecs
import re
import sys
from collections.abc import Iterator
from itertools import chain

import numpy as np

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.opening import Source, blocks_of, check_limit, is_typed, name_of, open_bytes
from w2vcli.report import note

MAX_LINE_CHARACTERS = 4_000_000
MAX_RECORD_CHARACTERS = 16_000_000  # a row of a table may hold a whole book
AS_TEXT = "`format='text'` reads it as prose."
_ADVICE = "Only a corpus of plain text may have longer ones."
# Files that can pass for text, by their first five bytes.
_DOCUMENTS = {b"%PDF-": "a PDF file", b"{\\rtf": "an RTF file", b"\x93NUMP": "NumPy's binary data"}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")  # but not white space, Ctrl-Z or escape
# UTF-8 for an accented letter, or for more than a code page would spell by chance.
_LIKE_UTF8 = rb"[\xc2-\xf4](?:(?<=[\xc2\xc3])[\x80-\xbf]|[\x80-\xbf][\x80-\xff])"


class NotTextError(W2vError):
    """A file that holds no text to read. Among other files it is skipped."""

    def __init__(self, name: str, kind: str, advice: str = "") -> None:
        super().__init__(f"{name} is {kind}. {advice}".strip())
        self.name, self.kind, self.advice = name, kind, advice


def codec_for(encoding: str) -> str:
    """The codec that reads an encoding: UTF-8 may start with a byte-order mark."""
    try:
        "".encode(encoding)  # unlike a look-up, this also refuses codecs such as base64
    except (LookupError, UnicodeError) as error:
        raise UsageError(f"`encoding` {encoding} is unknown. Try utf-8 or cp1252.") from error
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def decode(blocks: Iterator[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Blocks of text. Unless the encoding is given, the first block tells it."""
    sample = next(blocks, b"")
    if kind := _DOCUMENTS.get(sample[:5]):
        raise NotTextError(name, f"{kind}, not plain text")
    chosen = encoding or detect_encoding(sample)
    # chardet alone would take a pickle for UTF-16. A .w2v file is mostly words, after a length.
    start = sample[: 1 << 14].decode(codec_for(chosen or "ascii"), "ignore")
    if not chosen or "\0\0" in start[:8] or len(_CONTROL.findall(start)) > 0.02 * len(start):
        raise NotTextError(name, "binary data, not plain text")
    if is_guess := not encoding and not chosen.lower().startswith("utf"):
        note(f"Reading {name} as {chosen}; `encoding` overrides.")
    decoder = codecs.getincrementaldecoder(codec_for(chosen))()
    line = 1
    for block in chain([sample], blocks, [b""]):
        try:
            text = decoder.decode(block, final=not block)
            # A code page of single bytes reads anything, so UTF-8 further on would be garbage.
            if is_guess and len(text) >= len(block) - 1:
                _refuse_utf8(block)
        except UnicodeError as error:
            line += _count_lines(getattr(error, "object", b"")[: getattr(error, "start", 0)])
            raise W2vError(
                f"{name}, line {line}: the bytes are not {chosen}. Name the right encoding with "
                "`encoding`, or drop stray bytes with `iconv -c`."
            ) from error
        line += _count_lines(block)
        yield text


def with_line_feeds(blocks: Iterator[str]) -> Iterator[str]:
    """Text whose lines end with LF or CRLF. No block ends between a CR and its LF."""
    held, ends_with_cr = "", None
    for block in chain(filter(None, blocks), [""]):
        text, held = held + block, ""
        if block and text.endswith("\r"):
            text, held = text[:-1], "\r"
        if ends_with_cr is None and ("\n" in text or "\r" in text):
            # Old Macs end lines with a lone CR. The line ends in a quoted cell do not count.
            has_lone_cr = "\r" in text and text.count("\r") > text.count("\r\n")
            outside = re.sub('"[^"]*"', "", text) if has_lone_cr else ""
            ends_with_cr = outside.count("\r") - outside.count("\r\n") > outside.count("\n")
        if text:
            yield text.replace("\r\n", "\n").replace("\r", "\n") if ends_with_cr else text


def detect_encoding(sample: bytes) -> str | None:
    """UTF-8, or else the answer of chardet, which takes 0.1 s to load. None for binary data."""
    if b"\0" not in sample:
        # With one stray byte, UTF-8 would be taken for a code page, and its accents be garbage.
        text = codecs.utf_8_decode(sample, "replace")[0]
        stray = "\ufffd" in text and text.count("\ufffd") - sample.count("\ufffd".encode())
        if not stray or len(text) - len(text.encode("ascii", "ignore")) > 2 * stray:
            return "utf-8"
        # chardet scores only 16 KB, in which ASCII would crowd out the evidence.
        sample = b"\n".join(line for line in sample.split(b"\n") if not line.isascii())
    import chardet

    found = chardet.detect(sample, max_bytes=len(sample))["encoding"]
    return "utf-8" if found == "ascii" else found


def _refuse_utf8(block: bytes) -> None:
    """Raises at the first line that is UTF-8 beyond ASCII."""
    for line in block.split(b"\n") if re.search(_LIKE_UTF8, block) else ():
        if re.search(_LIKE_UTF8, line) and "\ufffd" not in line.decode(errors="replace"):
            raise UnicodeDecodeError("", block, block.index(line), len(block), "")


def _count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10)) or data.count(b"\r")


def arriving_lines(
    path: Source, encoding: str | None, wanted: str = "one text a line"
) -> Iterator[list[str]]:
    """All the lines that have arrived: thousands from a file, and one from someone typing."""
    if is_typed(path):
        note(f"Type {wanted}. Ctrl-D ends.")
        # In the terminal's encoding. Errors pass: backspace can cut a character in half.
        codec = codec_for(encoding or sys.stdin.encoding)
        sys.stdin.reconfigure(encoding=codec, errors="replace")  # type: ignore[union-attr]
        yield from ([line.rstrip("\n")] for line in sys.stdin)
        return
    with open_bytes(path) as stream:
        text = decode(blocks_of(stream, streaming=True), name_of(path), encoding)
        yield from line_batches(text, name_of(path))


def unify_line_ends(text: str) -> str:
    """Decoded text with LF alone. A stray CR inside a line becomes a space."""
    return text.replace("\r\n", "\n").replace("\r", " ") if "\r" in text else text


def line_batches(blocks: Iterator[str], name: str, advice: str = _ADVICE) -> Iterator[list[str]]:
    """The lines that each block completes."""
    for text in whole_lines(with_line_feeds(blocks), name, MAX_LINE_CHARACTERS, advice):
        lines = unify_line_ends(text).split("\n")  # `splitlines` would cut at U+0085 too
        yield lines if lines[-1] else lines[:-1]


def whole_lines(
    blocks: Iterator[str], name: str, most: int = MAX_RECORD_CHARACTERS, advice: str = _ADVICE
) -> Iterator[str]:
    """The same text in blocks that end with a line. None is empty."""
    rest = ""
    for block in blocks:
        text = rest + block
        cut = 1 + text.rfind("\n")
        start = f"characters, which starts {text[:30]!r}. {advice}"
        check_limit(text.find("\n") if cut else len(text), most, f"{name} has a line of", start)
        if cut:
            yield text[:cut]
        rest = text[cut:]
    if rest:
        yield rest
