"""A table written back in its own format, every row and cell kept, with columns added."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import count
from pathlib import Path
from typing import IO, Any

from w2vcli.errors import W2vError
from w2vcli.io.atomic import replacing
from w2vcli.io.opening import Source
from w2vcli.io.tables.columns import is_number
from w2vcli.io.tables.table import Batch, Table

Columns = Sequence[Sequence[str | float | None]]
_Results = Iterator[tuple[Batch, Columns]]
_DATES = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_FORMULA_STARTS = tuple("=+-@\t\r")


def write_table(
    table: Table,
    file: IO[bytes],
    names: Sequence[str],
    compute: Callable[[Batch], Columns],
    as_text: bool = False,
) -> None:
    """`compute` gives a batch's new columns, one for each name. A name that is taken is numbered.

    With `as_text`, as for a terminal, Parquet and Excel are written as CSV. Text is UTF-8.
    """
    names = [_free_name(name, {n.partition(".")[0] for n in table.names}) for name in names]
    results = ((batch, compute(batch)) for batch in table.batches)
    if table.format == "parquet" and not as_text:
        _write_parquet(table, file, names, results)
    elif table.format == "excel" and not as_text:
        _write_excel(table, file, names, results)
    else:
        pieces = {"jsonl": _json_lines, "json": _json_array}.get(table.format, _delimited)
        for piece in pieces(table, names, results):
            file.write(piece.encode(errors="backslashreplace"))  # JSON's spelling of a surrogate
            file.flush()


def as_sheet(table: Table) -> Table:
    """Any table as a sheet. The cells of other formats stay text, so long ids keep their digits."""
    if table.format == "excel":
        return table
    batches = (replace(batch, stored=list(_cells(table, batch))) for batch in table.batches)
    heading = [table.header] if table.header else []
    return replace(table, format="excel", batches=batches, heading=heading)


def save_rows(path: Source, header: list[str], rows: Iterable[Sequence[str | float]]) -> None:
    """A new table: .xlsx, .jsonl, .json or .tsv if its name says so, and otherwise CSV."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as scratch, scratch.open("wb") as file:
        if suffix == ".xlsx":
            _write_sheet(file, [header, *rows])
        elif suffix in (".jsonl", ".json"):
            objects = [dict(zip(header, row, strict=True)) for row in rows]
            for value in objects if suffix == ".jsonl" else [objects]:
                file.write(f"{json.dumps(value, ensure_ascii=False)}\n".encode())
        else:
            with io.TextIOWrapper(file, "utf-8", newline="") as text:
                writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",")
                writer.writerows(map(_inert, row) for row in [header, *rows])


def _free_name(name: str, taken: set[str]) -> str:
    return (
        name
        if name not in taken
        else next(n for k in count(2) if (n := f"{name}_{k}") not in taken)
    )


def _inert(value: str | float | None) -> str:
    """A spreadsheet would run a cell such as `=cmd()`; behind an apostrophe it stays text."""
    text = "" if value is None else str(value)
    is_formula = isinstance(value, str) and text.startswith(_FORMULA_STARTS) and not is_number(text)
    return "'" + text if is_formula else text


def _delimited(table: Table, names: list[str], results: _Results) -> Iterator[str]:
    separator, end = table.dialect.separator, table.dialect.line_end
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator)

    def joined(cells: Sequence[str]) -> str:
        """Each cell with a separator before it."""
        buffer.truncate(buffer.seek(0))
        writer.writerow(["", *cells])
        return buffer.getvalue().removesuffix("\r\n")

    is_own = table.format in ("csv", "tsv")
    heading = table.heading if is_own else joined(table.header)[1:] if table.header else ""
    if table.header:
        heading = heading.rstrip("\r\n") + joined(list(map(_inert, names))) + end
    yield "\ufeff" * table.dialect.has_mark + heading
    for batch, columns in results:
        stored, rows = batch.stored if is_own else ([""] * len(batch), _cells(table, batch))
        yield "".join(
            (text.rstrip("\r\n") or joined(cells)[1:]) + joined(list(map(_inert, added))) + end
            for text, cells, *added in zip(stored, rows, *columns, strict=True)
        )


def _cells(table: Table, batch: Batch) -> Iterator[Sequence[str]]:
    return zip(*map(batch.cells, range(table.width)), strict=True)


def _objects(batch: Batch, names: list[str], columns: Columns) -> Iterator[str]:
    """A line keeps its own spelling up to its closing brace."""
    stored, records = batch.stored
    for text, record, *added in zip(stored or [""] * len(batch), records, *columns, strict=True):
        new = dict(zip(names, added, strict=True))
        if record and text.rstrip().endswith("}"):
            yield f"{text.rstrip()[:-1]}, {json.dumps(new, ensure_ascii=False)[1:]}"
        else:
            yield json.dumps(record | new, ensure_ascii=False, default=float)


def _json_lines(_: Table, names: list[str], results: _Results) -> Iterator[str]:
    for batch, columns in results:
        yield "\n".join(_objects(batch, names, columns)) + "\n"


def _json_array(_: Table, names: list[str], results: _Results) -> Iterator[str]:
    yield "["
    for at, (batch, columns) in enumerate(results):
        yield (",\n" if at else "\n") + ",\n".join(_objects(batch, names, columns))
    yield "\n]\n"


def _write_parquet(table: Table, file: IO[bytes], names: list[str], results: _Results) -> None:
    from arro3.core import Array, ChunkedArray, DataType
    from arro3.core import Table as ArrowTable
    from arro3.io import write_parquet

    done = list(results)
    whole = ArrowTable.from_batches([batch.stored for batch, _ in done], schema=table.heading)
    for at, name in enumerate(names):
        values = [value for _, columns in done for value in columns[at]]
        kind = DataType.string() if any(isinstance(v, str) for v in values) else DataType.float64()
        chunks = [Array(list(columns[at]), kind) for _, columns in done]
        whole = whole.append_column(name, ChunkedArray(chunks, type=kind))
    write_parquet(whole, file, compression="snappy")


def _write_excel(table: Table, file: IO[bytes], names: list[str], results: _Results) -> None:
    def rows() -> Iterator[list[Any]]:
        yield from table.heading[: -1 if table.header else None]
        if table.header:
            yield [*table.heading[-1], *names]
        for batch, columns in results:
            yield from ([*row, *added] for row, *added in zip(batch.stored, *columns, strict=True))

    _write_sheet(file, rows())


def _write_sheet(file: IO[bytes], rows: Iterable[Sequence[Any]]) -> None:
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": code}) for kind, code in _DATES.items()}
        for at, row in enumerate(rows):
            for column, value in enumerate(row):
                if value and isinstance(value, str):  # `write` would take `=1` for a formula
                    failed = sheet.write_string(at, column, value)
                else:
                    failed = sheet.write(at, column, value, formats.get(type(value)))
                if failed:
                    raise W2vError(
                        f"Row {at + 1:,} does not fit a sheet, which holds 1,048,576 rows and "
                        "32,767 characters in a cell. Save the table in another format."
                    )
