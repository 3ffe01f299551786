"""Workbooks: their sheets as tables, and .xlsx written anew or with new columns.

Excel and OpenDocument are read, and so is a web page that is named as a workbook.
"""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, is_zipfile

from lxml import etree
from lxml.builder import ElementMaker
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from w2vcli.errors import W2vError
from w2vcli.io.decoding import NotTextError
from w2vcli.io.opening import check_limit, reporting_damage
from w2vcli.io.tables.header import Expected, find_head
from w2vcli.io.tables.table import SAMPLE_ROWS, Answered, Table, batches_of, cell_text, numbered
from w2vcli.report import note

MAX_SHEET_CELLS = 100_000_000  # a sheet is held whole, with its empty cells
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,8})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,8})"[^<>/]*>(?!</c>)')
_BEFORE_BREAK = re.compile(r"<(?=/?(?:br|p|div|li)\b)", re.IGNORECASE)
_ADVICE = "Open it in a spreadsheet program, and save it as .xlsx or CSV."
_MAX_ROWS, _MAX_COLUMNS, _MAX_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_KEEP_SPACES = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}
# What XML cannot hold is spelt as in `_x001B_`, and so is the first character of such a spelling.
_NEEDS_ESCAPE = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)")


class Sheet(NamedTuple):
    """Where a table lies in its workbook, for writing it back."""

    above: Sequence[Sequence[Any]] = ()  # the titles and the header, from row 1
    xlsx: bytes = b""  # the workbook, unless it has another format or macros
    title: str = ""
    first_column: int = 1
    is_whole: bool = True  # the table still has all its rows, in their order


def sheet_tables(file: IO[bytes], name: str, expected: Expected) -> Iterator[Table]:
    """Each visible sheet that holds anything. If there are several, its title is its `path`."""
    with reporting_damage(name):
        is_xlsx = False
        if is_zipfile(file):
            _check_sheet_sizes(archive := ZipFile(file), name)
            has_types = "[Content_Types].xml" in archive.namelist()
            is_xlsx = has_types and b".sheet.main+xml" in archive.read("[Content_Types].xml")
        file.seek(0)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data := file.read()))
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        titles = [s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown]
        for title in titles:
            cells = book.get_sheet_by_name(title, load_merged_cells=False)
            if cells.start is not None:
                part = title if len(titles) > 1 else ""
                sheet = Sheet((), data if is_xlsx else b"", title, cells.start[1] + 1)
                yield _table(cells.iter_rows(), name, part, expected, sheet)


def _table(rows: Iterator[list], book: str, title: str, expected: Expected, sheet: Sheet) -> Table:
    """The rows must be equally long."""
    name = f"{book}, sheet {title}" if title else book
    start = list(islice(rows, SAMPLE_ROWS))
    cells = [[cell_text(value).strip() for value in row] for row in start]
    lines = [line for line, row in enumerate(cells, 1) if any(row)]
    head = find_head([row for row in cells if any(row)], expected)
    head.report(name, lines)
    above = lines[head.size - 1] if head.size else 0
    batches = numbered(batches_of(chain(start[above:], rows)), above + 1)
    sheet = sheet._replace(above=start[: lines[head.titles] if head.header else above])
    table = Table(name, "excel", head.header, len(start[0]), batches, heading=sheet)
    return replace(table, subheaders=head.subheaders, path=PurePath(title))


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters)))


def _check_sheet_sizes(archive: ZipFile, name: str) -> None:
    """The size that a sheet states includes empty cells with a style, which are not held."""
    for member in (part for part in archive.namelist() if part.startswith("xl/worksheets/")):
        with archive.open(member) as sheet:
            is_large = _area(_LAST_CELL.findall(sheet.read(4096))) > MAX_SHEET_CELLS
        size = _area(_FILLED_CELL.findall(archive.read(member))) if is_large else 0
        advice = "cells, counting the empty ones. Delete stray cells far from the table."
        check_limit(size, MAX_SHEET_CELLS, f"{name} has a sheet of", advice)


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """From A1 to the furthest of these columns and rows."""
    columns = (_column_number(letters.decode()) for letters in {letters for letters, _ in cells})
    return max(columns, default=0) * max((int(row) for _, row in cells), default=0)


def web_sheet_tables(blocks: Iterable[str], name: str, expected: Expected) -> Iterator[Table]:
    """Each table that holds text, with its number if there are several."""
    spaced = _BEFORE_BREAK.sub(" <", "".join(blocks))
    page = etree.HTML(spaced.encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True))
    # A table around another only lays out the page.
    innermost = "//table[not(.//table)][.//tr/td[normalize-space()]]"
    if page is None or not (tables := page.xpath(innermost)):
        raise NotTextError(name, "HTML or XML under the name of a workbook", _ADVICE)
    for number, table in enumerate(tables, 1):
        title = str(number) if len(tables) > 1 else ""
        # The cells below or beside a merged one would move to other columns. A title spans its row.
        if table.xpath(".//*[@rowspan > 1 or (@colspan > 1 and following-sibling::*)]"):
            raise W2vError(f"{name} is an HTML table with merged cells. {_ADVICE}")
        cells = (row.iter("td", "th") for row in table.iter("tr"))
        rows = [[" ".join("".join(cell.itertext()).split()) for cell in row] for row in cells]
        width = max(map(len, rows))
        check_limit(width * len(rows), MAX_SHEET_CELLS, f"{name} has a table of", "cells.")
        padded = (row + [""] * (width - len(row)) for row in rows)
        yield _table(padded, name, title, expected, Sheet())


def write(table: Table, file: IO[bytes], names: Sequence[str], answered: Answered) -> None:
    if table.width + len(names) > _MAX_COLUMNS:
        raise W2vError(f"A sheet holds {_MAX_COLUMNS:,} columns. Save the table in another format.")
    sheet = table.heading or Sheet([table.header] if table.header else [])
    rows = chain.from_iterable(zip(b.lines, b.rows, *new, strict=True) for b, new in answered)
    if sheet.xlsx and sheet.is_whole:
        new = {line: added for line, _, *added in rows}
        _add_columns(sheet, new | {len(sheet.above): [*names]} if table.header else new, file)
        return
    if table.heading and sheet.is_whole:
        note(f"Only the values of {table.name} are kept. An .xlsx file would be kept as it is.")
    above = [*sheet.above[:-1], [*sheet.above[-1], *names]] if table.header else sheet.above
    body = ((line, [*row, *added]) for line, row, *added in rows)
    _write_new(sheet, chain(enumerate([*above, *table.subheaders], 1), body), table.width, file)


def _add_columns(sheet: Sheet, new: dict[int, list[Any]], file: IO[bytes]) -> None:
    """Copy the workbook with the `new` cells of each row number, right of all that it holds.

    The sheet's XML is edited, as openpyxl would drop the results of formulas, and all shapes.
    """
    from openpyxl.utils import get_column_letter as letters

    with reporting_damage("The workbook"), ZipFile(io.BytesIO(sheet.xlsx)) as old:
        parts = {name: old.read(name) for name in old.namelist()}
        book = etree.XML(parts["xl/workbook.xml"])
        [key] = book.xpath("*/*[@name=$title]/@*[local-name()='id']", title=sheet.title)
        [target] = etree.XML(parts["xl/_rels/workbook.xml.rels"]).xpath("*[@Id=$k]/@Target", k=key)
        part = target[1:] if target.startswith("/") else f"xl/{target}"
        root = etree.XML(parts[part])
        body = root.find("{*}sheetData")
        rows = {line: (row, dict(_places(row))) for line, row in _places(body)}
    # A cell without children has only a style.
    last = max(at for _, cells in rows.values() for at, cell in cells.items() if len(cell))
    for line in rows.keys() & new.keys():
        row, cells = rows[line]
        for at, value in enumerate(new[line], last + 1):
            if value is not None:
                if at in cells:
                    row.remove(cells[at])
                cells[at] = _cell_element(row, f"{letters(at)}{line}", _storable(value, line))
        row.extend(cells[at] for at in sorted(cells) if at > last)  # moves them into order
        row.attrib.pop("spans", None)  # a hint at the row's width
    for size in root.iterfind("{*}dimension"):
        size.set("ref", f"A1:{letters(max(chain(*(c for _, c in rows.values()))))}{max(rows)}")
    parts[part] = etree.tostring(root, encoding="UTF-8", xml_declaration=True)
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)


def _places(parent: Any) -> Iterator[tuple[int, Any]]:
    """A sheet's rows or a row's cells, from 1. One that gives no place follows the one before."""
    number = 0
    for child in parent.iterchildren("{*}row", "{*}c"):
        place = child.get("r", str(number + 1))
        number = int(place) if place.isdigit() else _column_number(place.rstrip("0123456789"))
        yield number, child


def _cell_element(row: Any, place: str, value: str | float) -> Any:
    make = ElementMaker(namespace=etree.QName(row).namespace)
    if isinstance(value, str):
        return make.c(make("is", make.t(value, _KEEP_SPACES)), r=place, t="inlineStr")
    return make.c(make.v(str(value)), r=place, t="n")


def _write_new(sheet: Sheet, rows: Iterable[tuple[int, list]], width: int, file: IO[bytes]) -> None:
    """Each row comes with its number in `sheet`, whose number formats and links it takes along."""
    from openpyxl import Workbook, load_workbook
    from openpyxl.cell import WriteOnlyCell

    with reporting_damage("The workbook"), warnings.catch_warnings(action="ignore"):
        old = load_workbook(io.BytesIO(sheet.xlsx))[sheet.title] if sheet.xlsx else None
    new = Workbook(write_only=True).create_sheet(old and old.title)
    try:
        for number, (line, row) in enumerate(rows, 1):
            cells = [_storable(value, number) for value in row]
            for at, value in enumerate(cells):
                source = old.cell(line, sheet.first_column + at) if old and at < width else None
                if source or str(value).startswith(("=", "#")):  # `=1` and `#N/A` are text too
                    cells[at] = cell = WriteOnlyCell(new, value)
                    cell.data_type = "s" if isinstance(value, str) else cell.data_type
                if source:
                    cell.number_format = source.number_format
                    cell.hyperlink = copy(source.hyperlink)
            new.append(cells)
        new.parent.save(packed := io.BytesIO())
    except etree.SerialisationError as error:
        raise OSError(f"its rows do not fit the temporary folder ({error})") from error
    finally:
        with suppress(Exception):  # it is closed already, unless writing failed
            new.close()
        if new._writer:  # openpyxl would keep the rows in TMPDIR until the program ends
            Path(new._writer.out).unlink(missing_ok=True)
    file.write(packed.getbuffer())


def _storable(value: Any, row: int) -> Any:
    if isinstance(value, str):
        value = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
    if row > _MAX_ROWS or (isinstance(value, str) and len(value) > _MAX_CELL_CHARACTERS):
        raise W2vError(
            f"Row {row:,} does not fit a sheet, which holds {_MAX_ROWS:,} rows and "
            f"{_MAX_CELL_CHARACTERS:,} characters in a cell. Save the table in another format."
        )
    return value
