"""A benchmark file as rows of fields, whichever separator it was saved with."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, starmap
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.opening import Source, name_of
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import RecordSource, open_sources
from w2vcli.io.tables.delimited import SEPARATORS, find_layout
from w2vcli.io.tables.rows import best_reading, split_line
from w2vcli.io.tables.table import Dialect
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
    rows: list[Row] = []
    for count, source in enumerate(
        open_sources([path], ReadOptions(encoding=encoding, format="text"))
    ):
        if count:
            raise W2vError(f"{name_of(path)} holds several files or sheets. Give them one by one.")
        table = source.undelimited_table()
        rows += starmap(Row, table.rows()) if table else _text_rows(source, width)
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


def _text_rows(source: RecordSource, width: int) -> Iterator[Row]:
    lines = []
    for number, line in enumerate(chain.from_iterable(source.lines()), 1):
        text = line.lstrip("\ufeff")  # files that were joined keep their marks
        if number > MAX_LINES or len(text) > MAX_LINE_CHARACTERS:
            raise W2vError(
                f"{source.name}, line {number:,}: a benchmark may have {MAX_LINES:,} lines "
                f"of {MAX_LINE_CHARACTERS:,} characters. Is this the right file?"
            )
        if text.strip(_SEPARATORS) and not _COMMENT.match(text):
            lines.append((number, text))
    sample = "\n".join(text for _, text in lines[:200])
    dialect = find_layout(sample, separators=_SEPARATORS, width=width).dialect
    yield from (Row(number, _fields(text, dialect, width)) for number, text in lines)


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
