"""Reading other tools' vector files: word2vec's text and binary formats, GloVe's and `.vec`."""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, takewhile

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.errors import W2vError
from w2vcli.formats.container import format_of
from w2vcli.io.decoding import codec_for, detect_encoding, line_batches
from w2vcli.io.opening import SAMPLE_BYTES, Source, blocks_of, name_of, open_bytes
from w2vcli.report import note, progress, warn
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.vectors import Vectors, check_values

Rows = tuple[list[str], Floats]

MAX_WORD_BYTES = 10_000
MAX_DIM = 100_000
MAX_WORDS = 1_000_000_000

_HEADER = re.compile(r"[ \t\r\n]*([0-9]{1,30})[ \t]+([0-9]{1,30})[ \t]*(?:\r\n|\r|\n|\Z)")
_ENDS_IN_NUMBER = re.compile(rb"[ \t][-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?\Z")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+(e[-+]?[0-9]+)?", re.IGNORECASE)
_NOT_PRINTABLE = re.compile(rb"[^\t\r\n -~]")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")  # as the error handler `surrogateescape` keeps it
_FIELD = re.compile(r"[^ \t]+")  # not str.split: U+0085 and U+00A0 occur in words
_NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf)", re.ASCII | re.I)
_PAGE_STARTS = (b"<!DOCTYPE", b"<!doctype", b"<html", b"<HTML", b"<?xml")
_PICKLES = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_MISTAKEN_FOR_VECTORS = {
    _PAGE_STARTS: "a web page, so its download failed. Fetch it again",
    (b"version https://git-lfs",): "a Git LFS pointer. Fetch the file with `git lfs pull`",
    (b"PK\x03\x04",): "a zip archive. Unpack it, and give one of its files",
    (b"\x93NUMPY",): "a NumPy array, which has no words. Save it as word2vec text",
    _PICKLES: "a Python pickle, which could run code. In gensim, save with `save_word2vec_format`",
}


def read_foreign(path: Source, limit: int | None, encoding: str | None) -> Vectors:
    """Read word2vec text or binary, GloVe or .vec."""
    name = name_of(path)
    with open_bytes(path) as stream:
        start = stream.read(SAMPLE_BYTES)
        _check_may_be_rows(start, name)
        blocks = chain([start], blocks_of(stream))
        is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        codec = codec_for(encoding or ("utf-16" if is_utf16 else "utf-8"))
        header = _HEADER.match(start[:200].decode(codec, "replace"))
        promised, dim = _sizes(header, name) if header else (None, None)
        if header and dim and _is_binary(start, header[0]):
            batches = _binary_rows(blocks, header.end(), dim, name, codec.removesuffix("-sig"))
        else:
            batches = _text_rows(blocks, dim, name, codec)
        try:
            words, matrix = _gather(batches, name, promised, limit)
        except UnicodeError as error:
            raise W2vError(f"{name} is cut short, or is not {codec}. Save it as UTF-8.") from error
    if promised is None or len(words) != limit:
        _check_words(words, promised, name)
    return _without_repeats(mend_stray_bytes(words, name, encoding), matrix, name)


def _check_may_be_rows(start: bytes, name: str) -> None:
    """Refuse a stream that is known not to be word2vec's or GloVe's rows."""
    if found := format_of(start):
        kind = "a .w2v file" if found == "w2v" else "a fastText model"
        advice = "Give the path of the decompressed file."
        raise W2vError(f"{name} is {kind}, which cannot be piped or compressed. {advice}")
    for signatures, description in _MISTAKEN_FOR_VECTORS.items():
        if start[:100].lstrip().startswith(signatures):
            raise W2vError(f"{name} holds no vectors: it is {description}.")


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


def _gather(batches: Iterator[Rows], name: str, promised: int | None, limit: int | None) -> Rows:
    """The matrix grows in place as rows arrive, so a false header costs no memory."""
    words: list[str] = []
    values, expected = bytearray(), min(filter(None, (promised, limit)), default=None)
    with progress(f"Reading {name}", expected, "words") as advance:
        for batch, rows in batches:
            wanted = slice(limit and limit - len(words))
            check_values(rows[wanted], batch, name, first_row=len(words))
            words += batch[wanted]
            values += rows[wanted].data
            advance(len(batch))
            if len(words) == limit:  # a fault in a later row is never reached
                break
    if not words:
        raise W2vError(f"{name} holds no vectors. Fetch or make it again.")
    return words, np.frombuffer(values, np.float32).reshape(len(words), -1)


def _check_words(words: list[str], promised: int | None, name: str) -> None:
    if promised is None:  # a bare matrix reads as GloVe's format, with its first column for words
        if 2 * sum(bool(_FRACTION.fullmatch(word)) for word in words[:100]) > len(words[:100]) + 1:
            raise W2vError(f"{name} has numbers but no words. Start each line with its word.")
    elif (found := len(words)) < promised:
        raise W2vError(
            f"{name} is cut short: it ends after row {found:,} of the {promised:,} that its "
            f"header promises. Fetch it again, or read what is there with `limit={found}`."
        )
    elif found > promised:
        note(f"The header of {name} promises {promised:,} words; all {found:,} were read.")


def mend_stray_bytes(words: list[str], name: str, encoding: str | None) -> list[str]:
    """The word2vec tool cuts long words inside a character, and old files use code pages."""
    text = "\n".join(words)
    if text.isascii() or not (stray := len(_STRAY_BYTE.findall(text))):
        return words
    raw = text.encode(errors="surrogateescape")
    # The numbers are left out: they would drown the evidence.
    if not encoding and (guess := detect_encoding(raw) or "utf-8") != "utf-8":
        decoded = raw.decode(guess, "backslashreplace").split("\n")
        if len(decoded) == len(words):
            note(f"Reading the words of {name} as {guess}; `w2v export --encoding` overrides.")
            return decoded
    note(f"{name} has bytes that are no whole character ({stray:,} in all), now spelt like \\xd0.")
    return raw.decode(errors="backslashreplace").split("\n")


def _without_repeats(words: list[str], matrix: Floats, name: str) -> Vectors:
    if len(set(words)) == len(words):
        return Vectors(Vocabulary(words), matrix)
    first_rows, repeats = dict[str, int](), []
    for row, word in enumerate(words):
        if first_rows.setdefault(word, row) != row:
            repeats.append(row)
        elif repeats:
            matrix[row - len(repeats)] = matrix[row]  # in place: a copy would double the memory
    warn(
        f"{name}, row {repeats[0] + 1:,}: '{words[repeats[0]]}' is a duplicate "
        f"({len(repeats):,} in all). A word's first vector is kept."
    )
    return Vectors(Vocabulary(first_rows), matrix[: len(first_rows)])


def _text_rows(blocks: Iterator[bytes], dim: int | None, name: str, codec: str) -> Iterator[Rows]:
    """`dim` comes from the header, which is then skipped; without one the first row tells."""
    # Stray bytes stay for now, to be judged with all the words in hand.
    text = codecs.iterdecode(blocks, codec, "surrogateescape")
    done, has_header = 0, dim is not None
    for lines in line_batches(text, name, "To make vectors from text, use `w2v train`."):
        rows = [(at, line) for at, line in enumerate(lines, done + 1) if line.strip(" \t")]
        done += len(lines)
        if rows and has_header:
            rows, has_header = rows[1:], False
        if rows:
            dim = dim or _first_row_dim(*rows[0], name)
            yield from _parse(rows, dim, name)


def _first_row_dim(number: int, line: str, name: str) -> int:
    fields = _FIELD.findall(line.partition("\t")[2] or line.partition(" ")[2])
    if dim := _trailing_numbers(fields):
        return dim
    if "\0" in line:
        raise W2vError(f"{name} is binary, but neither a .w2v file nor in word2vec's format.")
    raise W2vError(
        f"{name}, line {number:,}: {line[:40]!r} is not a word followed by numbers (with decimal "
        "points, between spaces or tabs), so this is no vector file that w2v reads. "
        "To make one from text, use `w2v train`."
    )


def _trailing_numbers(fields: Sequence[str]) -> int:
    return len(list(takewhile(_NUMBER.fullmatch, reversed(fields))))


def _parse(rows: list[tuple[int, str]], dim: int, name: str) -> Iterator[Rows]:
    """NumPy parses plain rows in bulk. Halving finds the odd ones, which are read with care."""
    parts = [line.partition("\t" if "\t" in line.rstrip() else " ") for _, line in rows]
    values = np.empty(0, np.float32)
    if all(numbers.strip() for _, _, numbers in parts):
        with suppress(ValueError):
            values = np.loadtxt([part[2] for part in parts], np.float32, comments=None, ndmin=2)
    if values.shape == (len(rows), dim):
        yield [part[0].strip(" ") for part in parts], values
    elif len(rows) == 1:
        yield _parse_odd_row(*rows[0], dim, name)
    else:
        yield from _parse(rows[: len(rows) // 2], dim, name)
        yield from _parse(rows[len(rows) // 2 :], dim, name)


def _parse_odd_row(number: int, line: str, dim: int, name: str) -> Rows:
    """A word with spaces in it, as GloVe's `. . .`, or else a fault."""
    fields = _FIELD.findall(line)
    found = _trailing_numbers(fields[1:])
    if found == dim:
        with np.errstate(over="ignore"):
            return [" ".join(fields[:-dim])], np.array([fields[-dim:]], np.float32)
    if found < min(dim, len(fields) - 1):
        cause = f"{fields[-found - 1][:40]!r} where a number with a decimal point should be"
    else:
        cause = f"{found} number{'s' * (found != 1)} where {dim} should be"
    raise W2vError(f"{name}, line {number:,}: {fields[0][:40]!r} has {cause}. Mend that line.")


def _binary_rows(
    blocks: Iterator[bytes], header_bytes: int, dim: int, name: str, codec: str
) -> Iterator[Rows]:
    """A row is a word, a space, `dim` float32s, and perhaps a line feed."""
    # The second branch takes all that follows the last whole row, so nothing is ever skipped.
    row = rb"\n*+([^ \n\0]{0,%d}+) (.{%d})|(.+)" % (MAX_WORD_BYTES, 4 * dim)
    find_rows = re.compile(row, re.DOTALL).findall
    rest, done = b"", 0
    for block in blocks:
        rows = find_rows(rest + block[header_bytes:])
        rest = rows.pop()[2] if rows and rows[-1][2] else b""
        header_bytes = 0
        if rows:
            words, values, _ = zip(*rows, strict=True)
            spelt = b"\n".join(words).decode(codec, "surrogateescape").split("\n")
            yield spelt, np.frombuffer(b"".join(values), "<f4").reshape(-1, dim)
            done += len(rows)
        if len(rest.strip()) > MAX_WORD_BYTES + 4 * dim or len(rest) > 2 * len(block) + 10**6:
            break
    if rest.strip():
        raise W2vError(
            f"{name}, row {done + 1:,}: a word and {dim} float32 values should follow, but the "
            "file is cut short or damaged there. Fetch or make it again."
        )
