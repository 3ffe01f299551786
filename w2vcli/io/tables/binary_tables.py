"""Parquet, Arrow and spreadsheets as tables."""

import io
import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO, Any
from zipfile import ZipFile

from w2vcli.errors import W2vError
from w2vcli.io.files.streams import unpacking
from w2vcli.io.lines import MAX_RECORD_CHARACTERS
from w2vcli.io.tables.header import find_head
from w2vcli.io.tables.json_records import Keys, follow, paths_in
from w2vcli.io.tables.table import SAMPLE_ROWS, Batch, Table, cell_text, column_getter

ARROW_READERS = {b"PAR1": "read_parquet", b"ARRO": "read_ipc", b"\xff" * 4: "read_ipc_stream"}
MAX_SHEET_CELLS = 100_000_000  # a sheet is held whole, with its empty cells
_BATCH_ROWS = 10_000
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,8})"')


def is_arrow(start: bytes) -> bool:
    return start[:4] in ARROW_READERS and b"\0" in start


def is_old_workbook(start: bytes) -> bool:
    """Other programs of Microsoft's use the same container."""
    others = (name.encode("utf-16-le") for name in ("WordDocument", "PowerPoint", "Catalog"))
    return start.startswith(b"\xd0\xcf\x11\xe0") and not any(name in start for name in others)


def is_workbook(archive: ZipFile) -> bool:
    names = archive.NameToInfo
    if "mimetype" in names and names["mimetype"].file_size < 100:
        return b"opendocument.spreadsheet" in archive.read("mimetype")
    return "xl/workbook.xml" in names or "xl/workbook.bin" in names


def check_sheet_sizes(archive: ZipFile, name: str) -> None:
    for member in archive.namelist():
        if member.startswith("xl/worksheets/"):
            with archive.open(member) as sheet:
                last = _LAST_CELL.search(sheet.read(4096))
            letters, rows = last.groups() if last else (b"", b"0")
            columns = sum((code - 64) * 26**at for at, code in enumerate(reversed(letters)))
            if columns * int(rows) > MAX_SHEET_CELLS:
                raise W2vError(
                    f"{name} has a sheet of over {MAX_SHEET_CELLS:,} cells, up to "
                    f"{(letters + rows).decode()}. Delete stray cells, or save it as CSV."
                )


def arrow_table(file: IO[bytes], name: str, magic: bytes) -> Table:
    import arro3.io

    if magic not in ARROW_READERS:
        raise W2vError(f"{name} is neither Parquet nor Arrow. Leave out `format`.")
    with unpacking(name):
        if magic == b"PAR1" and file.seek(-4, io.SEEK_END) and file.read() != magic:
            raise EOFError("its footer is missing")
        file.seek(0)
        reader = getattr(arro3.io, ARROW_READERS[magic])(file)
        schema, stored = reader.schema, iter(reader)
        first = list(islice(stored, 1))
        fields = [
            (column, keys)
            for column in range(len(schema))
            for keys in (_keys_in(first[0].column(column)) if first else [()])
        ]

    def values(rows: Any, column: int) -> list[Any]:
        with unpacking(name):
            found = follow(_as_list(rows.column(fields[column][0])), fields[column][1])
        if any(type(value) is str and len(value) > MAX_RECORD_CHARACTERS for value in found):
            raise W2vError(f"{name} has a cell of over {MAX_RECORD_CHARACTERS:,} characters.")
        return found

    def batches() -> Iterator[Batch]:
        done = 0
        with unpacking(name):
            for rows in chain(first, stored):
                yield Batch(range(done + 1, done + 1 + rows.num_rows), partial(values, rows), rows)
                done += rows.num_rows

    header = [".".join((schema.names[column], *keys)) for column, keys in fields]
    return Table(name, "parquet", header, len(header), batches(), heading=schema)


def sheet_tables(file: IO[bytes], name: str, asked: Collection[str]) -> Iterator[tuple[str, Table]]:
    """Each visible sheet that holds anything, with its title if the workbook has several."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with unpacking(name):
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        titles = [s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown]
        for title in titles:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            if sheet.start is not None:
                part = title if len(titles) > 1 else ""
                yield part, _sheet_table(sheet, f"{name}, sheet {part}" if part else name, asked)


def _keys_in(array: Any) -> list[Keys]:
    from arro3.core import DataType

    return (
        paths_in(_as_list(array.slice(0, min(len(array), 100))))
        if DataType.is_nested(array.type)
        else [()]
    )


def _as_list(array: Any) -> list[Any]:
    from arro3.core import DataType

    is_coded = DataType.is_temporal(array.type) or DataType.is_dictionary(array.type)
    return list((array.cast(DataType.large_string()) if is_coded else array).to_pylist())


def _sheet_table(sheet: Any, name: str, asked: Collection[str]) -> Table:
    rows = enumerate(sheet.iter_rows(), 1)
    start = list(islice(rows, SAMPLE_ROWS))
    cells = {line: [cell_text(value).strip() for value in row] for line, row in start}
    lines = [line for line, row in cells.items() if any(row)]
    head = find_head([cells[line] for line in lines], asked)
    head.report(name, lines)
    above = lines[head.size - 1] if head.size else 0
    body = chain(start[above:], rows)

    def batches() -> Iterator[Batch]:
        while part := dict(islice(body, _BATCH_ROWS)):
            values = list(part.values())
            yield Batch(list(part), column_getter(values), values)

    heading = [row for _, row in start[:above]]
    return Table(name, "excel", head.header, len(start[0][1]), batches(), heading=heading)
