"""Bytes to text: it reads right, or the run stops at the line."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from w2vcli.errors import UsageError, W2vError
from w2vcli.report import note

_CONTROLS = bytes([*range(9), *range(14, 26)])
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# UTF-8 for an accented letter, or for more than a code page would spell by chance.
_LIKE_UTF8 = re.compile(rb"[\xc2-\xf4](?:(?<=[\xc2\xc3])[\x80-\xbf]|[\x80-\xbf][\x80-\xff])")


class NotTextError(W2vError):
    """A file that holds no text to read. Among other files it is passed over."""

    def __init__(self, name: str, kind: str, mend: str = "") -> None:
        super().__init__(f"{name} is {kind}. {mend}".strip())
        self.name, self.kind = name, kind


def codec_for(encoding: str) -> str:
    """The codec that reads an encoding: UTF-8 may start with a byte-order mark."""
    try:
        "".encode(encoding)  # unlike a look-up, this also refuses codecs such as base64
    except (LookupError, UnicodeError) as error:
        raise UsageError(f"`encoding` {encoding} is unknown. Try utf-8 or cp1252.") from error
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def decode(blocks: Iterator[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Text with its own line ends. The first block tells the encoding, unless that is given."""
    sample = next(blocks, b"")
    _refuse_binary(sample, name, encoding)
    chosen = encoding or _detect_encoding(sample, name)
    is_guess = not encoding and not chosen.lower().startswith("utf")
    decoder = codecs.getincrementaldecoder(codec_for(chosen))()
    line, held = 1, ""
    for block in chain([sample], blocks, [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
            raise _not_encoded_in(chosen, name, line + _count_lines(before)) from error
        # A code page of single bytes reads anything, so UTF-8 further on would pass as garbage.
        if is_guess and len(text) >= len(block) - 1 and (at := _find_utf8(block)) is not None:
            raise _not_encoded_in(chosen, name, line + _count_lines(block[:at]))
        line += _count_lines(block)
        text, held = held + text, ""
        if block and text.endswith("\r"):  # its LF may be in the next block
            text, held = text[:-1], "\r"
        if text:
            yield text


def _refuse_binary(sample: bytes, name: str, encoding: str | None) -> None:
    start = sample[: 1 << 16]
    is_binary = b"\0\0" in start[:8] or len(start.translate(None, _CONTROLS)) < 0.98 * len(start)
    if start.startswith((b"%PDF-", b"{\\rtf", b"\x93NUMPY")) or (
        is_binary and not _is_wide(start, encoding)
    ):
        import filetype

        found = filetype.guess(start)
        kind = f"a file of type {found.extension.upper()}" if found else "binary data"
        raise NotTextError(name, f"{kind}, not plain text")


def _is_wide(sample: bytes, encoding: str | None) -> bool:
    """UTF-16 and UTF-32 are full of bytes that would otherwise be control characters."""
    if sample.startswith(_WIDE_MARKS):
        return True
    encoding = encoding or _guess(sample) or "utf-8"
    if not codecs.lookup(codec_for(encoding)).name.startswith(("utf-16", "utf-32")):
        return False
    return "\0" not in sample.decode(encoding, errors="ignore")


def _detect_encoding(sample: bytes, name: str) -> str:
    if b"\0" not in sample and not sample.startswith(_WIDE_MARKS):
        if sample.isascii() or _is_mostly_utf8(sample):  # whatever markup in it suggests
            return "utf-8"
        sample = b"\n".join(line for line in sample.split(b"\n") if not line.isascii())
    encoding = _guess(sample) or "ascii"
    if encoding == "ascii":
        return "utf-8"
    if not encoding.lower().startswith("utf"):
        note(f"Reading {name} as {encoding}; `encoding` overrides.")
    return encoding


def _guess(sample: bytes) -> str | None:
    import chardet

    return chardet.detect(sample, max_bytes=len(sample))["encoding"]


def _is_mostly_utf8(sample: bytes) -> bool:
    """UTF-8 with a stray byte passes for a code page, in which its accents would be garbage."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    stray = text.count("\ufffd") - sample.count("\ufffd".encode())
    return len(text) - len(text.encode("ascii", "ignore")) > 2 * stray or text.isascii()


def _find_utf8(block: bytes) -> int | None:
    """The start of the first line that is UTF-8 beyond ASCII."""
    end = 0
    while found := _LIKE_UTF8.search(block, end):
        start = block.rfind(b"\n", 0, found.start()) + 1
        end = block.find(b"\n", found.end()) % (len(block) + 1)
        with suppress(UnicodeError):
            block[start:end].decode()
            return start
    return None


def _count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10)) or data.count(b"\r")


def _not_encoded_in(encoding: str, name: str, line: int) -> W2vError:
    return W2vError(
        f"{name}, line {line}: the bytes are not {encoding}. Name the right encoding with "
        "`encoding`, or drop stray bytes with `iconv -c`."
    )
