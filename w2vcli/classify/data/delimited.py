"""CSV and its kin: finding the separator, the quoting and the header."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from w2vcli.classify.data.columns import LABEL_NAMES, Row, Table, is_known_name, is_number, name_key
from w2vcli.classify.data.examples import NoLabelsError, ReadOptions, listing
from w2vcli.errors import W2vError
from w2vcli.report import note

SEPARATORS = "\t;|,"  # the rarest in prose comes first, and wins a tie
SAMPLE_ROWS = 500
MOST_TITLE_ROWS = 20


def delimited_table(content: str, name: str, options: ReadOptions, surely_table: bool) -> Table:
    """Unless `surely_table`, commas need a header: without one they are taken for prose."""
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    separator = max(SEPARATORS, key=lambda separator: _evidence(content, separator, options))
    rows = _best_reading(content, separator, name)
    header_at = _named_header(rows, options)
    if header_at is None:
        if _regularity(rows) <= 0.5 or not (surely_table or separator == "\t"):
            raise NoLabelsError(f"{name} has no labels")
        width = _usual_width(rows)
        start = next(at for at, row in enumerate(rows) if len(row.cells) == width)
        first = next((at for at, row in enumerate(rows[:MOST_TITLE_ROWS]) if _filled(row) > 1), 0)
        header, body = None, rows[min(start, first) :]
    else:
        header, body = rows[header_at].cells, rows[header_at + 1 :]
    if titles := [row.line for row in rows[: len(rows) - len(body) - (header is not None)]]:
        note(f"{name}: took line {listing(titles)} for a title, not for data.")
    if header is None and _is_unnamed_header(body):
        header, body = body[0].cells, body[1:]
        note(f"{name}: took {listing(header)} for the names of the columns.")
    width = len(header) if header else _usual_width(body)
    if header and width == 2:
        body = _rejoin_texts(body, header, separator)
    return Table(name, header, [_fit(row, width, name) for row in body if row.cells != header])


def _rows(content: str, separator: str, quoted: bool) -> Iterator[Row]:
    """The rows that hold anything. Read unquoted, a line is a row and a stray quote is text."""
    reader = csv.reader(
        io.StringIO(content),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            cells = [cell.strip() if quoted else _unquote(cell.strip()) for cell in cells]
            if any(cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: a quote in this row is not closed ({error})") from error


def _unquote(cell: str) -> str:
    inside = cell[1:-1]
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inside.replace('""', "")
    return inside.replace('""', '"').strip() if is_quoted else cell


def _evidence(content: str, separator: str, options: ReadOptions) -> tuple[bool, float]:
    """Whether this separator brings out a header, and how regular a table it makes."""
    readings = []
    for quoted in (True, False):
        rows: list[Row] = []
        with suppress(csv.Error):
            rows.extend(islice(_rows(content, separator, quoted), SAMPLE_ROWS))
            readings.append((_named_header(rows, options) is not None, _regularity(rows)))
    return max(readings, default=(False, 0.0))


def _best_reading(content: str, separator: str, name: str) -> list[Row]:
    """A stray quote swallows the lines below it, so the reading with fewer flaws is right."""
    literal = list(_rows(content, separator, quoted=False))
    if '"' not in content:
        return literal
    try:
        quoted = list(_rows(content, separator, quoted=True))
    except csv.Error as error:
        if _regularity(literal) > 0.9 or _usual_width(literal) < 2 or not _opens_cells(literal):
            return literal
        raise W2vError(f'{name}, {error}. Close it, and write "" for a quote inside.') from error
    return literal if len(quoted) < len(literal) and _flaws(literal) <= _flaws(quoted) else quoted


def _flaws(rows: list[Row]) -> int:
    """Rows of the wrong shape, and labels (the column that repeats most) that come only once."""
    columns = map(Counter, zip(*(row.cells for row in rows if _filled(row) > 1), strict=False))
    lone = min((list(counts.values()).count(1) for counts in columns), default=0)
    return _odd_rows(rows) + sum(_filled(row) < 2 for row in rows) + lone


def _opens_cells(rows: list[Row]) -> bool:
    """Whether quotes open cells so often that they must be the file's way of quoting."""
    return sum(any(cell.startswith('"') for cell in row.cells) for row in rows) > len(rows) / 20


def _usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0


def _odd_rows(rows: list[Row]) -> int:
    width = _usual_width(rows)
    return sum(len(row.cells) != width for row in rows)


def _regularity(rows: list[Row]) -> float:
    return 1 - _odd_rows(rows) / len(rows) if _usual_width(rows) > 1 else 0.0


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _named_header(rows: list[Row], options: ReadOptions) -> int | None:
    """Of the first rows, the one with the most names such as `label`: a title may have one."""
    asked = {name_key(c) for c in (options.text_column, options.label_column) if c}
    names = {
        at: sum(is_known_name(cell) or name_key(cell) in asked for cell in row.cells)
        for at, row in enumerate(rows[:MOST_TITLE_ROWS])
    }
    candidates = [at for at, count in names.items() if count and _may_head(rows, at)]
    return max(candidates, key=names.__getitem__, default=None)


def _may_head(rows: list[Row], at: int) -> bool:
    """No cell of a header is a number, or comes again in its column as a class `review` does."""
    header = rows[at].cells
    if _filled(rows[at]) < 2 or any(map(is_number, header)):
        return False
    if all(map(is_known_name, header)):
        return True
    others = [row.cells for row in rows[:SAMPLE_ROWS] if row.cells != header]
    if any(a and a == b for cells in others for a, b in zip(header, cells, strict=False)):
        return False
    fits = sum(len(cells) == len(header) for cells in others) >= len(others) / 2
    return fits and all(len(cell) < 80 for cell in header)


def _is_unnamed_header(rows: list[Row]) -> bool:
    """A header in other words or another language: nothing in the first row comes again."""
    first = rows[0].cells
    has_one_text = sum(len(cell.split()) > 3 for cell in first) == 1
    if len(rows) < 3 or has_one_text or any(map(is_number, first)):
        return False
    below = {(column, cell.lower()) for row in rows[1:] for column, cell in enumerate(row.cells)}
    return not any((column, cell.lower()) in below for column, cell in enumerate(first) if cell)


def _rejoin_texts(rows: list[Row], header: list[str], separator: str) -> list[Row]:
    """Typed by hand, a text has no quotes around its commas. Beside one label that is no doubt."""
    is_label = [name_key(name) in LABEL_NAMES for name in header]
    if sum(is_label) != 1:
        return rows
    end, rest = (0, slice(1, None)) if is_label[0] else (-1, slice(-1))
    labels = {row.cells[end] for row in rows if len(row.cells) == 2}

    def rejoined(cells: list[str]) -> list[str]:
        if not any(cells[2:]) or cells[end] not in labels:
            return cells
        text = f"{separator} ".join(cells[rest])
        return [cells[end], text] if is_label[0] else [text, cells[end]]

    return [Row(line, rejoined(cells)) for line, cells in rows]


def _fit(row: Row, width: int, name: str) -> Row:
    if any(row.cells[width:]):
        raise W2vError(
            f"{name}, line {row.line}: {len(row.cells)} cells where the table has {width}. "
            "Put double quotes around a text that holds the separator."
        )
    return Row(row.line, row.cells[:width] + [""] * (width - len(row.cells)))
