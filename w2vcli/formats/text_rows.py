"""Rows of word2vec text, GloVe and fastText .vec: a word, then its numbers, on each line."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.errors import W2vError

Batch = tuple[list[str], Floats]

_FIELD = re.compile(r"[^ \t]+")  # not str.split: U+0085 and U+00A0 occur in words
_NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf)", re.ASCII | re.I)


def text_rows(
    blocks: Iterator[list[str]], dim: int | None, name: str, limit: int | None
) -> Iterator[Batch]:
    """`dim` comes from the header, which is then skipped; without one the first row tells."""
    header_lines = int(dim is not None)
    lines_done = rows_done = 0
    for lines in blocks:
        rows = [(at, line) for at, line in enumerate(lines, lines_done + 1) if line.strip(" \t")]
        lines_done += len(lines)
        if rows and header_lines:
            del rows[0]
            header_lines = 0
        if rows := rows[: None if limit is None else limit - rows_done]:
            dim = dim or _first_row_dim(*rows[0], name)
            yield _parse(rows, dim, name)
            rows_done += len(rows)
        if rows_done == limit:
            return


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


def _parse(rows: list[tuple[int, str]], dim: int, name: str) -> Batch:
    """NumPy parses plain rows in bulk. Halving finds the odd ones, which are read with care."""
    parts = [line.partition("\t" if "\t" in line.rstrip() else " ") for _, line in rows]
    if all(numbers.strip() for _, _, numbers in parts):
        try:
            values = np.loadtxt([part[2] for part in parts], np.float32, comments=None, ndmin=2)
            if values.shape == (len(rows), dim):
                return [part[0].strip(" ") for part in parts], values
        except ValueError:
            pass
    if len(rows) == 1:
        return _parse_odd_row(*rows[0], dim, name)
    half = len(rows) // 2
    (words, values), (more_words, more) = (_parse(r, dim, name) for r in (rows[:half], rows[half:]))
    return words + more_words, np.concatenate([values, more])


def _parse_odd_row(number: int, line: str, dim: int, name: str) -> Batch:
    """A word with spaces in it, as GloVe's `. . .`, or else a fault."""
    fields = _FIELD.findall(line)
    found = _trailing_numbers(fields[1:])
    if found == dim:
        word = " ".join(fields[:-dim])
        with np.errstate(over="ignore"):
            return [word], np.array([fields[-dim:]], np.float32)
    if found < min(dim, len(fields) - 1):
        cause = f"{fields[-found - 1][:40]!r} where a number with a decimal point should be"
    else:
        cause = f"{found} number{'s' * (found != 1)} where {dim} should be"
    raise W2vError(f"{name}, line {number:,}: {fields[0][:40]!r} has {cause}. Mend that line.")
