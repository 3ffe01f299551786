"""A benchmark file as rows of fields, whichever separator it was saved with."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.delimited import SEPARATORS, find_layout
from w2vcli.io.opening import Source, name_of, open_text
from w2vcli.io.rows import best_reading, split_line
from w2vcli.io.table import Dialect
from w2vcli.report import note

MAX_LINES = 2_000_000
MAX_LINE_CHARACTERS = 100_000
MAX_TITLE_ROWS = 10

_SEPARATORS = SEPARATORS + " "
_COMMENT = re.compile(r'"?(#+( |$)|//|sep=.$)')  # but `#tag` is a word


class Row(NamedTuple):
    line: int
    fields: list[str]


def read_table(path: Source, encoding: str | None, width: int) -> list[Row]:
    """Rows without comments and blank lines. Most should have at least `width` fields."""
    lines = _read_lines(path, encoding)
    sample = "\n".join(text for _, text in lines[:200])
    dialect = find_layout(sample, separators=_SEPARATORS, width=width).dialect
    rows = (Row(number, _fields(text, dialect, width)) for number, text in lines)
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


def _fields(text: str, dialect: Dialect, width: int) -> list[str]:
    if dialect.separator in "\t ":  # contexts have stray quotes, which would swallow tabs
        cells = split_line(text, dialect.separator)
        # A file typed by hand mixes tabs and spaces, and pasting brings no-break spaces.
        if sum(map(bool, cells)) < width == len(text.split()):
            cells = text.split()
    else:
        cells = next(iter(best_reading([text], 1, dialect, goes_on=False).cells), [text])
    fields = [cell.strip(" \xa0") for cell in cells]
    while fields and not fields[-1]:
        fields.pop()
    return fields
