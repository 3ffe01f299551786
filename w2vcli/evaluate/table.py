"""A benchmark file as rows of fields, whichever separator it was saved with."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.opening import Source, name_of, open_text
from w2vcli.report import note

MAX_LINES = 2_000_000
MAX_LINE_CHARACTERS = 100_000
MAX_TITLE_ROWS = 10

_SEPARATORS = "\t;,| "  # a space comes last, as the others may part fields that have spaces
_SPACES = re.compile("[ \t\u3000]+")
_COMMENT = re.compile(r'"?(#+( |$)|//|sep=.$)')  # but `#tag` is a word


class Row(NamedTuple):
    line: int
    fields: list[str]


def read_table(path: Source, encoding: str | None, width: int) -> list[Row]:
    """Rows without comments and blank lines. Most should have at least `width` fields."""
    lines = _read_lines(path, encoding)
    sample = [text for _, text in lines[:200]]
    fits = {s: sum(len(_split(text, s)) >= width for text in sample) for s in _SEPARATORS}
    separator = next(s for s in _SEPARATORS if 2 * fits[s] >= max(fits.values()))
    rows = (Row(number, _split_loosely(text, separator, width)) for number, text in lines)
    return [row for row in rows if any(row.fields)]


def note_titles(path: Source, titles: Sequence[Row]) -> None:
    if titles:
        lines = ", ".join(str(row.line) for row in titles)
        note(f"{name_of(path)}: skipped as a title: line {lines}.")


def bad_row(path: Source, row: Row, expected: str) -> W2vError:
    text = " ".join(row.fields)[:60]
    return W2vError(
        f"{name_of(path)}, line {row.line:,}: expected {expected}, but found {text!r}. "
        "Mend or remove that line."
    )


def _read_lines(path: Source, encoding: str | None) -> list[tuple[int, str]]:
    lines = []
    with open_text(path, encoding) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 2), ""), 1):
            text = line.rstrip("\n").lstrip("\ufeff")  # files that were joined keep their marks
            if number > MAX_LINES or len(text) > MAX_LINE_CHARACTERS:
                raise W2vError(
                    f"{name_of(path)}, line {number:,}: a benchmark may have {MAX_LINES:,} lines "
                    f"of {MAX_LINE_CHARACTERS:,} characters. Is this the right file?"
                )
            if text.strip(_SEPARATORS) and not _COMMENT.match(text):
                lines.append((number, text))
    return lines


def _split_loosely(text: str, separator: str, width: int) -> list[str]:
    """A file typed by hand mixes tabs and spaces, and pasting brings no-break spaces."""
    fields = _split(text, separator)
    if separator in "\t " and len(fields) < width and len(spaced := text.split()) == width:
        return spaced
    return fields


def _split(text: str, separator: str) -> list[str]:
    if separator == " ":
        fields = [_unquote(field) for field in _SPACES.split(text) if field]
    elif separator == "\t":  # not csv: contexts have stray quotes, which would swallow tabs
        fields = [_unquote(field.strip(" ")) for field in text.split("\t")]
    else:
        fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    fields = [field.strip(" \xa0") for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _unquote(field: str) -> str:
    quoted = len(field) > 1 and field[0] == field[-1] == '"'
    return field[1:-1].replace('""', '"') if quoted else field
