"""Reading other tools' vector files: the header, and the checks that text and binary share."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.errors import W2vError
from w2vcli.formats.binary_rows import binary_rows
from w2vcli.formats.signatures import check_may_be_rows
from w2vcli.formats.text_rows import Batch, text_rows
from w2vcli.io.files.decoding import codec_for
from w2vcli.io.lines import line_batches
from w2vcli.io.opening import SAMPLE_BYTES, Source, name_of, open_bytes
from w2vcli.report import note, progress
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.vectors import Vectors, check_values

MAX_DIM = 100_000
MAX_WORDS = 1_000_000_000

_HEADER = re.compile(r"[ \t\r\n]*([0-9]{1,30})[ \t]+([0-9]{1,30})[ \t]*(?:\r\n|\r|\n|\Z)")
_ENDS_IN_NUMBER = re.compile(rb"[ \t][-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?\Z")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+(e[-+]?[0-9]+)?", re.IGNORECASE)
_NOT_PRINTABLE = re.compile(rb"[^\t\r\n -~]")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")  # as the error handler `surrogateescape` keeps it


def read_foreign(path: Source, limit: int | None, encoding: str | None) -> Vectors:
    """Read word2vec text or binary, GloVe or .vec."""
    with open_bytes(path) as stream:
        start = stream.read(SAMPLE_BYTES)
        check_may_be_rows(start, name_of(path))
        blocks = chain([start], iter(partial(stream.read, SAMPLE_BYTES), b""))
        return _read(start, blocks, name_of(path), limit, encoding)


def _read(
    start: bytes, blocks: Iterator[bytes], name: str, limit: int | None, encoding: str | None
) -> Vectors:
    """`start` is the first of the `blocks`."""
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    codec = codec_for(encoding or ("utf-16" if is_utf16 else "utf-8"))
    header = _HEADER.match(start[:200].decode(codec, "replace"))
    promised, dim = _sizes(header, name) if header else (None, None)
    if header and dim and _is_binary(start, header[0]):
        batches = binary_rows(blocks, header.end(), dim, name, codec.removesuffix("-sig"), limit)
    else:
        # Stray bytes stay for now, to be judged with all the words in hand.
        text = codecs.iterdecode(blocks, codec, "surrogateescape")
        lines = line_batches(text, name, "To make vectors from text, use `w2v train`.")
        batches = text_rows(lines, dim, name, limit)
    try:
        words, matrix = _gather(batches, name, min(filter(None, (promised, limit)), default=None))
    except UnicodeError as error:
        raise W2vError(f"{name} is cut short, or is not {codec}. Save it as UTF-8.") from error
    if not header:
        _check_has_words(words[:100], name)
    _check_count(len(words), promised, limit, name)
    words = mend_stray_bytes(words, name, encoding)
    return _without_repeats(words, matrix, name)


def _sizes(header: re.Match[str], name: str) -> tuple[int, int]:
    words, dim = map(int, header.groups())
    if words > MAX_WORDS or not 0 < dim <= MAX_DIM:
        raise W2vError(
            f"{name}, line 1: the header promises {words:,} words of {dim:,} dimensions, and "
            f"the limits are {MAX_WORDS:,} and 1 to {MAX_DIM:,}. Mend it, or fetch the file again."
        )
    return words, dim


def _is_binary(start: bytes, header: str) -> bool:
    """Lines of text end in numbers. Asking most of them lets a faulty row be reported as text."""
    if not start.startswith(header.encode()) or not _NOT_PRINTABLE.search(start):
        return False
    lines = start[len(header) :].splitlines()[:100]
    ends = [end for line in lines if (end := line.rstrip()[-50:])]
    return 2 * sum(bool(_ENDS_IN_NUMBER.search(end)) for end in ends) < len(ends)


def _gather(batches: Iterator[Batch], name: str, expected: int | None) -> tuple[list[str], Floats]:
    """The matrix grows in place as rows arrive, so a false header costs no memory."""
    words: list[str] = []
    values = bytearray()
    with progress(f"Reading {name}", expected, "words") as advance:
        for batch, rows in batches:
            check_values(rows, batch, name, first_row=len(words))
            words += batch
            values += rows.data
            advance(len(batch))
    if not words:
        raise W2vError(f"{name} holds no vectors. Fetch or make it again.")
    return words, np.frombuffer(values, np.float32).reshape(len(words), -1)


def _check_has_words(sample: list[str], name: str) -> None:
    """A bare matrix reads as GloVe's format, with its first column for words."""
    if 2 * sum(bool(_FRACTION.fullmatch(word)) for word in sample) > len(sample) + 1:
        raise W2vError(f"{name} has numbers but no words. Start each line with its word.")


def _check_count(found: int, promised: int | None, limit: int | None, name: str) -> None:
    if promised is None or found in (promised, limit):
        return
    if found < promised:
        raise W2vError(
            f"{name} is cut short: it ends after row {found:,} of the {promised:,} that its "
            f"header promises. Fetch it again, or read what is there with `limit={found}`."
        )
    note(f"The header of {name} promises {promised:,} words; all {found:,} were read.")


def mend_stray_bytes(words: list[str], name: str, encoding: str | None) -> list[str]:
    """The word2vec tool cuts long words inside a character, and old files use code pages."""
    text = "\n".join(words)
    if text.isascii() or not (stray := len(_STRAY_BYTE.findall(text))):
        return words
    raw = text.encode(errors="surrogateescape")
    if encoding is None and len(text) - len(text.encode("ascii", "ignore")) < 2 * stray:
        import chardet

        # The numbers are left out: they would drown the evidence.
        guess = chardet.detect(b" ".join(w for w in raw.split() if not w.isascii()))["encoding"]
        decoded = raw.decode(guess or "utf-8", "backslashreplace").split("\n")
        if guess and len(decoded) == len(words):
            note(f"Reading the words of {name} as {guess}; `w2v export --encoding` overrides.")
            return decoded
    note(f"{name} has bytes that are no whole character ({stray:,} in all), now spelt like \\xd0.")
    return raw.decode(errors="backslashreplace").split("\n")


def _without_repeats(words: list[str], matrix: Floats, name: str) -> Vectors:
    if len(set(words)) == len(words):
        return Vectors(Vocabulary(words), matrix)
    first_rows: dict[str, int] = {}
    repeats = []
    for row, word in enumerate(words):
        if first_rows.setdefault(word, row) != row:
            repeats.append(row)
        elif repeats:
            matrix[row - len(repeats)] = matrix[row]  # in place: a copy would double the memory
    note(
        f"{name}, row {repeats[0] + 1:,}: '{words[repeats[0]]}' is a duplicate "
        f"({len(repeats):,} in all). A word's first vector is kept."
    )
    return Vectors(Vocabulary(first_rows), matrix[: len(first_rows)])
