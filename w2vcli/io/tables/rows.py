"""Cutting lines into cells. Quotes are judged block by block, as many files have stray ones."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.lines import MAX_RECORD_CHARACTERS
from w2vcli.io.tables.header import usual_width
from w2vcli.io.tables.preamble import filled
from w2vcli.io.tables.table import Dialect

_SPACES = re.compile("[ \t\u3000]+")


class ParsedRows(NamedTuple):
    lines: Sequence[int]
    cells: list[list[str]]
    verbatim: list[str]  # the text of each row, with its line end
    fault: str = ""  # why the rows stop short of the lines that were given


def lines_of(text: str) -> list[str]:
    """The lines with their ends, which are LF, CRLF or CR."""
    lines = text.splitlines(keepends=True)
    if all(line[-1] in "\r\n" for line in lines[:-1]):
        return lines
    return io.StringIO(text, newline="").readlines()  # slower, but does not cut at U+0085


def split_rows(
    blocks: Iterable[str], dialect: Dialect, name: str, start: int, width: int
) -> Iterator[ParsedRows]:
    """The rows from line `start` on. Blocks end with a line, but a quoted cell may span them."""
    line, lines = 1, list[str]()
    for block in chain(blocks, [""]):
        lines += lines_of(block)
        skipped = min(max(start - line, 0), len(lines))
        line, lines = line + skipped, lines[skipped:]
        goes_on = bool(block) and sum(map(len, lines)) - len(block) <= MAX_RECORD_CHARACTERS
        rows = best_reading(lines, line, dialect, goes_on, width)
        if rows.fault:
            raise W2vError(f"{name}, {rows.fault}")
        yield rows
        used = rows.lines[-1] - line + len(lines_of(rows.verbatim[-1])) if rows.lines else 0
        line, lines = line + used, lines[used:]


def best_reading(
    lines: list[str], first: int, dialect: Dialect, goes_on: bool, width: int = 0
) -> ParsedRows:
    """Read as CSV, or with each line a row. A stray quote makes the first swallow later lines.

    `first` is the number of the first line. If the file `goes_on`, the last row may be unfinished.
    """
    if dialect.separator == " " or not any('"' in line for line in lines):
        return _literal(lines, first, dialect)
    quoted = _quoted(lines, first, dialect, goes_on)
    if not quoted.fault and not _is_suspect(quoted, dialect):
        return quoted
    literal = _literal(lines, first, dialect)
    rows = [row for row in literal.cells if any(row)]
    if quoted.fault:
        return literal if _has_stray_quotes(rows, width or usual_width(rows)) else quoted
    widths = {len(row) for row in quoted.cells if any(row)}
    if len(widths) == 1 and 1 < min(widths) < max(map(len, rows)):
        return quoted  # its rows all fit, and the other reading has one with too many cells
    joins_lines = len(quoted.cells) < len(lines)  # settles a tie
    return literal if _flaws(rows) < _flaws(quoted.cells) + joins_lines else quoted


def _has_stray_quotes(rows: list[list[str]], width: int) -> bool:
    """Whether lines fit the table as they are. If few open a quote, they may be too wide."""
    if width < 2:
        return True
    if sum(any(cell.startswith('"') for cell in row) for row in rows) <= len(rows) / 20:
        return sum(len(row) >= width for row in rows) > 0.8 * len(rows)
    return sum(len(row) == width for row in rows) > 0.9 * len(rows)


def split_line(line: str, separator: str) -> list[str]:
    """Every separator ends a cell, and quotes count only around a whole one."""
    line = line.rstrip("\r\n")
    cells = _SPACES.split(line.strip(" \t")) if separator == " " else line.split(separator)
    return list(map(_unquote, cells)) if '"' in line else cells


def _literal(lines: list[str], first: int, dialect: Dialect) -> ParsedRows:
    cells = [split_line(line, dialect.separator) for line in lines]
    return ParsedRows(range(first, first + len(lines)), cells, lines)


def _quoted(lines: list[str], first: int, dialect: Dialect, goes_on: bool) -> ParsedRows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        skipinitialspace=dialect.padded,
        escapechar=dialect.escape,
        strict=True,
    )
    cells, starts, fault = [], [0], ""
    try:
        for row in reader:
            cells.append(row or [""])
            starts.append(reader.line_num)
    except csv.Error as error:
        if not (goes_on and "end of data" in str(error)):
            fault = (
                f"line {first + starts[-1]}: a quote in this row is not closed ({error}). "
                'Close it, and write "" for a quote inside.'
            )
    if len(cells) == len(lines):
        return ParsedRows(range(first, first + len(lines)), cells, lines)
    verbatim = ["".join(lines[start:stop]) for start, stop in pairwise(starts)]
    return ParsedRows([first + start for start in starts[:-1]], cells, verbatim, fault)


def _unquote(cell: str) -> str:
    bare = cell.strip(" ")
    inside = bare[1:-1]
    is_quoted = len(bare) > 1 and bare[0] == bare[-1] == '"' and '"' not in inside.replace('""', "")
    return inside.replace('""', '"') if is_quoted else cell


def _is_suspect(rows: ParsedRows, dialect: Dialect) -> bool:
    """Whether rows differ in width, or one spans lines that each look like a whole row."""
    widths = set(map(len, rows.cells))
    if len(widths) > 1:
        widths = {len(row) for row in rows.cells if row != [""]}
    if len(widths) != 1:
        return bool(widths)
    if isinstance(rows.lines, range):  # a row on each line
        return False
    separators = widths.pop() - 1
    spanning = (text.split("\n") for text in rows.verbatim if text.find("\n", 0, -1) >= 0)
    counts = ({line.count(dialect.separator) for line in row if line.strip()} for row in spanning)
    return separators > 0 and {separators} in counts


def _flaws(rows: list[list[str]]) -> int:
    """The rows of the wrong shape, plus the unrepeated values of the column that repeats most."""
    rows = [row for row in rows if any(row)]
    columns = map(Counter, zip(*(row for row in rows if filled(row) > 1), strict=False))
    lone = min((list(counts.values()).count(1) for counts in columns), default=0)
    width = usual_width(rows)
    return lone + sum((len(row) != width) + (filled(row) < 2) for row in rows)
