"""CSV and its kin: finding the separator, and giving every row the table's width."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.tables.columns import TEXT_NAMES, name_key, spaced_share
from w2vcli.io.tables.header import Head, find_head, regularity, usual_width
from w2vcli.io.tables.rows import ParsedRows, best_reading, lines_of, split_rows
from w2vcli.io.tables.table import SAMPLE_ROWS, Batch, Dialect, Table, column_getter

SEPARATORS = "\t;|,"  # the rarest in prose comes first, and wins a tie
_LONG_SAMPLE = 200_000  # characters; a sample of this size may be only the start of its file


class Layout(NamedTuple):
    """The start of a file, as one separator shows it."""

    dialect: Dialect
    head: Head
    rows: list[list[str]]  # not blank, with stripped cells
    lines: list[int]
    start: int  # the line after the titles, the header and its subheaders
    heading: str  # the titles and the header, as the file spells them
    is_punctuation: bool  # the separator is mostly used as prose uses it

    @property
    def body(self) -> list[list[str]]:
        return self.rows[self.head.size :]

    @property
    def width(self) -> int:
        if self.head.header:
            return len(self.head.header)
        # Without a header, rows of many widths are a key and a text with unquoted separators.
        is_ragged = 0 < regularity(self.body) < 0.5
        return 2 if is_ragged else usual_width(self.body)

    @property
    def columns(self) -> list[list[str]]:
        """The cells that are not blank, of the rows that have the table's width."""
        width = self.width
        whole = [row for row in self.body if len(row) == width]
        if not whole and width == 2 and not self.head.header:
            whole = [[row[0], " ".join(row[1:])] for row in self.body]
        return [[row[at] for row in whole if row[at]] for at in range(width)]

    @property
    def has_quoted_lines(self) -> bool:
        """Whether it is one column, in which only quotes make one text of several lines."""
        return all(len(row) == 1 for row in self.rows) and any("\n" in row[0] for row in self.rows)

    def share_with(self, width: int) -> float:
        return sum(len(row) >= width for row in self.rows) / max(len(self.rows), 1)

    def evidence(self) -> tuple[bool, float]:
        """For choosing among separators: whether it shows a header, and how regular it is."""
        if self.dialect.separator == " ":  # the last resort, as cells may hold spaces
            return False, 0.0
        weight = 0.6 if self.is_punctuation else 1
        return self.head.named and self.width > 1, weight * regularity(self.rows)


def find_layout(
    sample: str, asked: Collection[str] = (), separators: str = SEPARATORS, width: int = 2
) -> Layout:
    """By the separator that brings out a header, or else makes the most regular table."""
    lines = lines_of(sample)
    goes_on = len(lines) > SAMPLE_ROWS or len(sample) > _LONG_SAMPLE
    lines = lines[:-1] if goes_on and len(lines) > 2 else lines  # it may be cut short
    present = [separator for separator in separators if separator in sample] or separators[-1]
    layouts = [_layout(lines, _dialect(sample, separator), asked, goes_on) for separator in present]
    most = max(layout.share_with(width) for layout in layouts)
    return max((x for x in layouts if 2 * x.share_with(width) >= most), key=Layout.evidence)


def delimited_table(blocks: Iterable[str], name: str, layout: Layout) -> Table:
    layout.head.report(name, layout.lines)
    fitter = _RowFitter(layout, name)
    rows = split_rows(blocks, layout.dialect, name, layout.start, layout.width)
    batches = map(fitter.batch, rows)
    kind = "tsv" if layout.dialect.separator == "\t" else "csv"
    head = layout.head
    return Table(
        name,
        kind,
        head.header,
        layout.width,
        batches,
        layout.dialect,
        layout.heading,
        head.subheaders,
    )


def _dialect(sample: str, separator: str) -> Dialect:
    line_end = re.search("\r\n?|\n", sample)
    padded = re.search(f'[{separator}] +"[^"\r\n{separator}]', sample)
    escaped = separator in ",;" and re.search(r'\\"[^",;\r\n]', sample)
    escape = "\\" if escaped else None
    return Dialect(separator, line_end[0] if line_end else "\n", bool(padded), escape)


def _layout(lines: list[str], dialect: Dialect, asked: Collection[str], goes_on: bool) -> Layout:
    read = best_reading(lines[:SAMPLE_ROWS], 1, dialect, goes_on)
    if len(read.cells) < SAMPLE_ROWS / 2 < len(lines):  # cells of many lines
        read = best_reading(lines, 1, dialect, goes_on)
    stripped = ([cell.strip() for cell in row] for row in read.cells[:SAMPLE_ROWS])
    kept = {at: row for at, row in enumerate(stripped) if any(row)}
    rows, places = list(kept.values()), list(kept)
    head = find_head(rows, asked)
    ends = [0, *(at + 1 for at in places)]
    heading = "".join(read.verbatim[: ends[head.size - len(head.subheaders)]])
    numbers = [read.lines[at] for at in places]
    start = len(lines_of("".join(read.verbatim[: ends[head.size]])))
    is_punctuation = _is_punctuation(dialect, read.verbatim[:SAMPLE_ROWS])
    return Layout(dialect, head, rows, numbers, start + 1, heading, is_punctuation)


def _is_punctuation(dialect: Dialect, lines: list[str]) -> bool:
    """Whether the separator is mostly followed by a space, a closing quote or three digits."""
    mark = dialect.separator
    is_bare = re.compile(rf'[{mark}](?!\d{{3}}(?:[ .]|,\d)|["”’] )\S|" ?[{mark}] +"').search
    bare = [bool(is_bare(line)) for line in lines if mark in line]
    return mark != "\t" and 2 * sum(bare) <= len(bare)


def _only_text_column(layout: Layout) -> int | None:
    if layout.width == 1:
        return 0
    found = [at for at, cells in enumerate(layout.columns) if spaced_share(cells) > 0.5]
    names = enumerate(map(name_key, layout.head.header or ()))
    found = found or [at for at, name in names if name in TEXT_NAMES]
    return found[0] if len(found) == 1 else None


class _RowFitter:
    """Pads short rows, rejoins or refuses long ones, and drops blank lines and repeated headers."""

    def __init__(self, layout: Layout, name: str) -> None:
        self._name, self._width, header = name, layout.width, layout.head.header
        # Files that were joined keep their headers, and their byte-order marks.
        firsts = [header[0], f"\ufeff{header[0]}", f'\ufeff"{header[0]}"'] if header else []
        self._headers = [[first, *(header or [])[1:]] for first in firsts]
        self._headers += layout.head.subheaders
        self._separator, self._columns = layout.dialect.separator, layout.columns
        self._text_column = _only_text_column(layout)

    def batch(self, rows: ParsedRows) -> Batch:
        lines, cells, verbatim, _ = rows
        if set(map(len, cells)) != {self._width} or any(row in cells for row in self._headers):
            kept = [at for at, row in enumerate(cells) if self._is_row(row)]
            # A row that had to be fitted is written back from its cells.
            verbatim = [verbatim[at] if len(cells[at]) == self._width else "" for at in kept]
            cells = [self._fit(cells[at], lines[at]) for at in kept]
            lines = [lines[at] for at in kept]
        return Batch(lines, column_getter(cells), cells, verbatim)

    def _is_row(self, row: list[str]) -> bool:
        is_blank = len(row) == 1 and self._width > 1 and not row[0].strip()
        return not is_blank and row not in self._headers

    def _fit(self, row: list[str], line: int) -> list[str]:
        width, join = self._width, self._separator.join
        if not "".join(row[width:]).strip():
            return row[:width] + [""] * (width - len(row))
        # A text may hold unquoted separators. In the first or last column they can be put back.
        if self._text_column == width - 1 and (width <= 2 or self._separator == "\t"):
            return [*row[: width - 1], join(row[width - 1 :])]
        if self._text_column == 0 and width == 2 and row[-1].strip() in self._columns[1]:
            return [join(row[:-1]), row[-1]]
        raise W2vError(
            f"{self._name}, line {line}: {len(row)} cells where the table has {width}. "
            "Put double quotes around a text that holds the separator."
        )
