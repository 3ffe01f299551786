"""CSV and its kin: whether text is a table, by which separator, and its rows.

In doubt text is prose. Quotes are judged block by block, as many files have stray ones.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.decoding import MAX_RECORD_CHARACTERS, whole_lines
from w2vcli.io.tables.cells import COMMENT, TEXT_NAMES, is_number, is_prose, share, spaced_share
from w2vcli.io.tables.header import (
    Expected,
    Heading,
    filled,
    find_head,
    patterns_in,
    regularity,
    usual_width,
)
from w2vcli.io.tables.table import SAMPLE_ROWS, Batch, Dialect, Table, name_key, unguarded

SEPARATORS = ("\t", "::", ";", "|", ",")  # the rarest in prose comes first, and wins a tie
_SPACED_CELL = re.compile(r'"[^" ][^"]*"(?!\S)|[^ \t]+')
_QUOTED = re.compile(r' *"((?>[^"]+|"")*)" *')
_OPENS_A_QUOTE = re.compile(r'(^|[,;|\t])"')
_STRAY_RETURN = r"\r(?!\n)"  # `csv` would take it for the end of a row
_SMALL = 1 << 17  # characters
_REGULAR = 0.9  # the share of rows with the usual number of cells
_LONG_SAMPLE = 200_000  # characters; a sample of this size may be only the start of its file


class ParsedRows(NamedTuple):
    lines: Sequence[int]
    cells: list[list[str]]
    verbatim: list[str]  # the text of each row, with its line end
    fault: str = ""  # why the rows stop short of the lines that were given


def _lines_of(text: str) -> list[str]:
    """The lines with their ends."""
    lines = text.splitlines(keepends=True)
    if all(line[-1] == "\n" for line in lines[:-1]):  # it also cuts at U+0085 and at a stray CR
        return lines
    return io.StringIO(text, newline="\n").readlines()


def _split_rows(
    blocks: Iterable[str], dialect: Dialect, name: str, start: int, width: int
) -> Iterator[ParsedRows]:
    """The rows from line `start` on. Blocks end with a line, but a quoted cell may span them."""
    line, lines = 1, list[str]()
    for block in chain(blocks, [""]):
        lines += _lines_of(block)
        skipped = min(max(start - line, 0), len(lines))
        line, lines = line + skipped, lines[skipped:]
        goes_on = bool(block) and sum(map(len, lines)) - len(block) <= MAX_RECORD_CHARACTERS
        rows = _best_reading(lines, line, dialect, goes_on, width)
        if rows.fault:
            raise W2vError(f"{name}, {rows.fault}")
        yield rows
        used = rows.lines[-1] - line + len(_lines_of(rows.verbatim[-1])) if rows.lines else 0
        line, lines = line + used, lines[used:]


def _best_reading(
    lines: list[str], first: int, dialect: Dialect, goes_on: bool, width: int = 0
) -> ParsedRows:
    """Read as CSV, or with each line a row. A stray quote makes the first swallow later lines.

    `first` is the number of the first line. If the file `goes_on`, the last row may be unfinished.
    """
    if dialect.has_bare_quotes or '"' not in "".join(lines):
        return _literal(lines, first, dialect)
    quoted = _quoted(lines, first, dialect, goes_on)
    may_be_rows = len(quoted.cells) < len(lines) and all(dialect.separator in x for x in lines)
    if not (quoted.fault or may_be_rows or len(set(map(len, quoted.cells))) > 1):
        return quoted
    literal = _literal(lines, first, dialect)
    rows, others = ([row for row in read.cells if any(row)] for read in (literal, quoted))
    if quoted.fault:  # where few cells open a quote, a text may hold bare separators too
        width, is_quoting = width or usual_width(rows), share(lines, _OPENS_A_QUOTE.search) > 0.1
        fitting = sum(len(row) == width or (len(row) > width and not is_quoting) for row in rows)
        return literal if width < 2 or fitting > 0.9 * len(rows) else quoted
    if _misfits(rows) != _misfits(others):
        return literal if _misfits(rows) < _misfits(others) else quoted
    # Each line fits. It is a row if it starts or ends with an id or a class, as the others do.
    ends = (patterns_in(rows, at) == patterns_in(others, at) for at in (0, -1))
    return literal if may_be_rows and any(ends) else quoted


def _misfits(rows: list[list[str]]) -> int:
    width = usual_width(rows)
    return sum(len(row) != width or filled(row) < 2 for row in rows)


def split_cell(text: str, dialect: Dialect) -> list[str]:
    """The cells of one line, which is held in a cell of another table."""
    return next(iter(_best_reading([text], 1, dialect, goes_on=False).cells), [text])


def _split_line(line: str, separator: str) -> list[str]:
    """Every separator ends a cell, and quotes count only around a whole one."""
    line = line.rstrip("\r\n")
    cells = (_SPACED_CELL.findall(line) or [""]) if separator == " " else line.split(separator)
    if '"' not in line or (line[-1:] != '"' and '""' in cells):  # in `"" O` the quotes are a word
        return cells
    return [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(cell)) else cell for cell in cells]


def _literal(lines: list[str], first: int, dialect: Dialect) -> ParsedRows:
    """Each line is a row."""
    text, mark = "".join(lines), None if dialect.separator == " " else dialect.separator
    if '"' in text or not (mark or text.isascii()):  # `split()` also cuts at U+00A0
        cells = [_split_line(line, dialect.separator) for line in lines]
    else:
        cells = [line.rstrip("\r\n").split(mark) or [""] for line in lines]
    return ParsedRows(range(first, first + len(lines)), cells, lines)


def _quoted(lines: list[str], first: int, dialect: Dialect, goes_on: bool) -> ParsedRows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    has_stray_return = "\r" in (text := "".join(lines)) and re.search(_STRAY_RETURN, text)
    reader = csv.reader(
        _lines_of(re.sub(_STRAY_RETURN, " ", text)) if has_stray_return else lines,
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


class Layout(NamedTuple):
    """The start of a file, as one separator shows it."""

    dialect: Dialect
    head: Heading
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

    def share_with(self, cells: int) -> float:
        """The share of rows with that many filled cells. For 0, of rows with a separator."""
        found = (filled(row) >= cells if cells else len(row) > 1 for row in self.rows)
        return sum(found) / max(len(self.rows), 1)

    def evidence(self) -> tuple[bool, float]:
        """For choosing among separators: whether it shows a header, and how regular it is."""
        if self.dialect.separator == " ":  # the last resort, as cells may hold spaces
            return False, 0.0
        weight = 0.6 if self.is_punctuation else 1
        return self.head.named and self.width > 1, weight * regularity(self.rows)


def find_layout(sample: str, expected: Expected, separators: Sequence[str] = SEPARATORS) -> Layout:
    """By the separator that brings out a header, or else makes the most regular table."""
    lines = _lines_of(sample)
    goes_on = len(lines) > SAMPLE_ROWS or len(sample) > _LONG_SAMPLE
    lines = lines[:-1] if goes_on and len(lines) > 2 else lines  # it may be cut short
    separators = [*separators, " "] if expected.cells > 1 else separators
    present = [separator for separator in separators if separator in sample] or separators[-1:]
    layouts = [_layout(lines, _dialect(sample, s, expected), expected, goes_on) for s in present]
    most = max(layout.share_with(expected.cells) for layout in layouts)
    likely = (layout for layout in layouts if 2 * layout.share_with(expected.cells) >= most)
    return max(likely, key=Layout.evidence)


def _dialect(sample: str, separator: str, expected: Expected) -> Dialect:
    line_end = re.search("\r\n?|\n", sample)
    padding = f'[{separator}] +"[^"\r\n{separator}]'
    padded = separator != " " and '"' in sample and re.search(padding, sample)
    escape = "\\" if separator in ",;" and re.search(r'\\"[^",;\r\n]', sample) else None
    is_bare = separator in (" ", "::") or (separator == "\t" and expected.has_bare_quotes)
    return Dialect(separator, line_end[0] if line_end else "\n", bool(padded), escape, is_bare)


def _layout(lines: list[str], dialect: Dialect, expected: Expected, goes_on: bool) -> Layout:
    read = _best_reading(lines[:SAMPLE_ROWS], 1, dialect, goes_on)
    if len(read.cells) < SAMPLE_ROWS / 2 < len(lines):  # cells of many lines
        read = _best_reading(lines, 1, dialect, goes_on)
    stripped = ([cell.strip() for cell in row] for row in read.cells[:SAMPLE_ROWS])
    kept = {at: row for at, row in enumerate(stripped) if any(row)}
    if expected.cells:
        kept = {at: row for at, row in kept.items() if not COMMENT.match(row[0])}
    head = find_head(rows := list(kept.values()), expected)
    ends = [0, *(at + 1 for at in kept)]
    heading = "".join(read.verbatim[: ends[head.size - len(head.subheaders)]])
    start = 1 + len(_lines_of("".join(read.verbatim[: ends[head.size]])))
    is_punctuation = _is_punctuation(dialect.separator, read.verbatim[:SAMPLE_ROWS])
    numbers = [read.lines[at] for at in kept]
    return Layout(dialect, head, rows, numbers, start, heading, is_punctuation)


def _is_punctuation(mark: str, lines: list[str]) -> bool:
    """Whether a separator is mostly followed by a space, a closing quote or three digits."""
    is_bare = re.compile(rf'[{mark}](?!\d{{3}}(?:[ .]|,\d)|["”’] )\S|" ?[{mark}] +"').search
    return mark not in "\t " and share([line for line in lines if mark in line], is_bare) <= 0.5


def table_layout(sample: str, expected: Expected, is_named_so: bool) -> Layout | None:
    """None for prose. A name such as x.csv, or column names that were asked for, settle a doubt."""
    is_expected = is_named_so or bool(expected.asked) or expected.has_labels
    if not is_expected and ", " in sample and len(sample[: 1 << 16].strip().splitlines()) == 1:
        return None  # saves the search in a folder of many one-line texts
    layout = find_layout(sample, expected)
    head, is_in_doubt = layout.head, expected.is_streamed and not is_expected
    if layout.width < 2:
        has_quoted_lines = any("\n" in row[0] for row in layout.rows)
        if head.named and not is_in_doubt:  # `review` is a header, but `Review` may be a title
            return layout if is_expected or layout.heading.islower() else None
        return layout if is_named_so + bool(head.header) + has_quoted_lines >= 2 else None
    if is_in_doubt and not (head.named or layout.dialect.separator == "\t" or layout.body[19:]):
        return None  # a few lines with a comma each
    # Wrapped prose may start a line with `text, ` too, but never leaves out that space.
    has_no_spaces = not head.titles and " " not in layout.heading.strip()
    are_known = all(map(expected.is_name, head.header or ()))
    if head.named and (is_expected or has_no_spaces or are_known):
        return layout
    has_numbers = any(cells and all(map(is_number, cells)) for cells in layout.columns)
    is_likely = expected.has_labels or has_numbers or (is_named_so and head.header)
    if layout.is_punctuation and not is_likely:
        return None
    regular = regularity(layout.rows[head.titles :])
    is_table = regular > 0.5 and (is_expected or head.named)
    return layout if is_table or _has_text_and_more(layout, regular >= _REGULAR) else None


def _has_text_and_more(layout: Layout, is_regular: bool) -> bool:
    """Whether there is prose, and a header or another column to leave out of it."""
    # Ids or labels at the start show a table even where unquoted commas make its rows ragged.
    starts = [row[0] for row in layout.body if len(row) > 1]
    are_labels = all(starts) and len(set(starts)) < len(starts) / 10
    is_keyed = len(starts) > 0.9 * len(layout.body) and (are_labels or all(map(is_number, starts)))
    if not (is_regular or is_keyed) or len(layout.body) < 2:
        return False
    columns, allows_short = list(filter(None, layout.columns)), is_keyed and is_regular
    others = [c for c in columns if not (is_prose(c) or (allows_short and spaced_share(c) > 0.5))]
    has_more = not all(map(_are_clauses, others)) or (others and layout.dialect.separator == "\t")
    return len(others) < len(columns) and bool(has_more or layout.head.header)


def _are_clauses(cells: list[str]) -> bool:
    """Words that do not repeat as labels do: prose typed with no space after its commas."""
    is_wordy = share(cells, lambda cell: cell.replace(" ", "").isalpha()) > 0.9
    return is_wordy and 2 * len(set(cells)) > len(cells) and share(cells, str.istitle) < 0.9


def delimited_table(blocks: Iterator[str], name: str, layout: Layout, expected: Expected) -> Table:
    """Pads short rows, rejoins or refuses long ones, and drops blank lines and repeated headers.

    Rows of words or ids keep their widths.
    """
    head, dialect, width, columns = layout.head, layout.dialect, layout.width, layout.columns
    head.report(name, layout.lines)
    headers = list(head.subheaders)
    if head.header:  # files that were joined keep their headers, and their byte-order marks
        first, *rest = head.header
        headers += [[cell, *rest] for cell in (first, f"\ufeff{first}", f'\ufeff"{first}"')]
    texts = [at for at, cells in enumerate(columns) if width == 1 or spaced_share(cells) > 0.5]
    texts = texts or [at for at, own in enumerate(head.header or ()) if name_key(own) in TEXT_NAMES]

    def fitted(row: list[str], line: int) -> list[str]:
        if expected.cells or (width > 1 and len(row) == 1 and not row[0].strip()):
            return row if expected.cells else []
        if not "".join(row[width:]).strip():
            return row[:width] + [""] * (width - len(row))
        # A text may hold unquoted separators. In the first or last column they can be put back.
        if texts == [width - 1] and (width <= 2 or dialect.separator == "\t"):
            return [*row[: width - 1], dialect.separator.join(row[width - 1 :])]
        if texts == [0] and width == 2 and row[-1].strip() in columns[1]:
            return [dialect.separator.join(row[:-1]), row[-1]]
        raise too_many_cells(name, line, len(row), width)

    def batch(rows: ParsedRows) -> Batch:
        lines, cells, verbatim, _ = rows
        is_even = expected.cells or set(map(len, cells)) == {width}
        if not is_even or any(row in cells for row in headers):
            data = (at for at, row in enumerate(cells) if row not in headers)
            kept = {at: new for at in data if (new := fitted(cells[at], lines[at]))}
            # A row that had to be fitted is written back from its cells.
            verbatim = [verbatim[at] if row == cells[at] else "" for at, row in kept.items()]
            lines, cells = [lines[at] for at in kept], list(kept.values())

        def values(at: int) -> list[str]:
            return unguarded([row[at] if at < len(row) else "" for row in cells])

        return Batch(lines, values, cells, verbatim)

    if dialect.has_bare_quotes:  # small blocks are quicker, but quotes are judged on whole ones
        blocks = (text[at : at + _SMALL] for text in blocks for at in range(0, len(text), _SMALL))
    blocks = whole_lines(blocks, name)
    rows = _split_rows(blocks, dialect, name, layout.start, 0 if expected.cells else width)
    kind, batches = "tsv" if dialect.separator == "\t" else "csv", map(batch, rows)
    heading = layout.heading, head.subheaders
    return Table(name, kind, head.header, width, batches, dialect, *heading, unread=blocks)


def too_many_cells(name: str, line: int, cells: int, width: int) -> W2vError:
    advice = "Put double quotes around a text that holds the separator."
    return W2vError(f"{name}, line {line}: {cells} cells where the table has {width}. {advice}")
