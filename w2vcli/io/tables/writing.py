"""A table written back in its own format, every row and cell kept, with columns added."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import IO

from w2vcli.io.atomic import replacing
from w2vcli.io.opening import Source
from w2vcli.io.tables.arrow import write_parquet
from w2vcli.io.tables.columns import is_number
from w2vcli.io.tables.sheets import write_excel, write_sheet
from w2vcli.io.tables.table import Answered, Batch, NewColumns, Table

_FORMULA_STARTS = tuple("=+-@\t\r")


def write_table(
    table: Table,
    file: IO[bytes],
    names: Sequence[str],
    compute: Callable[[Batch], NewColumns],
    as_text: bool = False,
) -> None:
    """`compute` gives a batch's new columns, one for each name. A name that is taken is numbered.

    With `as_text`, as for a terminal, Parquet and Excel are written as CSV. Text is UTF-8.
    """
    names = [_free_name(name, {n.partition(".")[0] for n in table.names}) for name in names]
    answered = ((batch, compute(batch)) for batch in table.batches)
    if table.format == "parquet" and not as_text:
        write_parquet(table, file, names, answered)
    elif table.format == "excel" and not as_text:
        write_excel(table, file, names, answered)
    else:
        pieces = {"jsonl": _json_lines, "json": _json_array}.get(table.format, _delimited)
        for piece in pieces(table, names, answered):
            file.write(piece.encode(errors="backslashreplace"))  # JSON's spelling of a surrogate
            file.flush()


def as_sheet(table: Table) -> Table:
    """Any table as a sheet. The cells of other formats stay text, so long ids keep their digits."""
    if table.format == "excel":
        return table
    batches = (replace(batch, rows=list(batch.cell_rows(table.width))) for batch in table.batches)
    heading = [table.header] if table.header else []
    return replace(table, format="excel", batches=batches, heading=heading)


def save_rows(path: Source, header: list[str], rows: Iterable[Sequence[str | float]]) -> None:
    """A new table: .xlsx, .jsonl, .json or .tsv if its name says so, and otherwise CSV."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as scratch, scratch.open("wb") as file:
        if suffix == ".xlsx":
            write_sheet(file, [header, *rows])
        elif suffix in (".jsonl", ".json"):
            objects = [dict(zip(header, row, strict=True)) for row in rows]
            for value in objects if suffix == ".jsonl" else [objects]:
                file.write(f"{json.dumps(value, ensure_ascii=False)}\n".encode())
        else:
            with io.TextIOWrapper(file, "utf-8", newline="") as text:
                writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",")
                writer.writerows(map(_no_formula, row) for row in [header, *rows])


def _free_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name}_{number}" for number in count(2))
    return next(choice for choice in chain([name], numbered) if choice not in taken)


def _no_formula(value: str | float | None) -> str:
    """A spreadsheet would run a cell such as `=cmd()`; behind an apostrophe it stays text."""
    text = "" if value is None else str(value)
    is_formula = isinstance(value, str) and text.startswith(_FORMULA_STARTS) and not is_number(text)
    return "'" + text if is_formula else text


def _delimited(table: Table, names: list[str], answered: Answered) -> Iterator[str]:
    separator, end = table.dialect.separator, table.dialect.line_end
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator)

    def joined(cells: Sequence[str]) -> str:
        """Each cell with a separator before it."""
        buffer.truncate(buffer.seek(0))
        writer.writerow(["", *cells])
        return buffer.getvalue().removesuffix("\r\n")

    is_delimited = table.format in ("csv", "tsv")
    heading = table.heading if is_delimited else joined(table.header)[1:] if table.header else ""
    if table.header:
        heading = heading.rstrip("\r\n") + joined(list(map(_no_formula, names))) + end
        heading += "".join(joined(row + [""] * len(names))[1:] + end for row in table.subheaders)
    yield "\ufeff" * table.dialect.has_bom + heading
    for batch, columns in answered:
        verbatim = batch.verbatim or [""] * len(batch)
        rows = batch.rows if is_delimited else batch.cell_rows(table.width)
        yield "".join(
            (text.rstrip("\r\n") or joined(cells)[1:]) + joined(list(map(_no_formula, added))) + end
            for text, cells, *added in zip(verbatim, rows, *columns, strict=True)
        )


def _objects(batch: Batch, names: list[str], columns: NewColumns) -> Iterator[str]:
    """A line keeps its own spelling up to its closing brace."""
    verbatim = batch.verbatim or [""] * len(batch)
    for text, record, *added in zip(verbatim, batch.rows, *columns, strict=True):
        new = dict(zip(names, added, strict=True))
        if record and text.rstrip().endswith("}"):
            yield f"{text.rstrip()[:-1]}, {json.dumps(new, ensure_ascii=False)[1:]}"
        else:
            yield json.dumps(record | new, ensure_ascii=False, default=float)


def _json_lines(_: Table, names: list[str], answered: Answered) -> Iterator[str]:
    for batch, columns in answered:
        yield "\n".join(_objects(batch, names, columns)) + "\n"


def _json_array(_: Table, names: list[str], answered: Answered) -> Iterator[str]:
    yield "["
    for at, (batch, columns) in enumerate(answered):
        yield (",\n" if at else "\n") + ",\n".join(_objects(batch, names, columns))
    yield "\n]\n"
