"""Writing a table, or some of its rows, with columns added. The cells that it had are kept."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, Any

from w2vcli.errors import UsageError
from w2vcli.io.atomic import replacing
from w2vcli.io.opening import Source
from w2vcli.io.tables.table import Answered, Batch, Dialect, Table, batches_of, cell_text, guarded

# A batch's new columns. A value is a string, a number, None, or a list.
Compute = Callable[[Batch], Sequence[Sequence[Any]]]
_FORMATS = {f".{kind}": kind for kind in ("csv", "tsv", "json", "jsonl", "parquet")}
_FORMATS |= {".ndjson": "jsonl", ".xlsx": "excel"}
_NOT_WRITTEN = r"\.(xls[mb]?|ods|arrow|feather|gz|bz2|xz|zst|zip)"
_JSON = ("json", "jsonl")
_BINARY_WRITERS = {"parquet": "arrow", "excel": "workbooks"}  # modules that are slow to import


def check_table_name(path: Source) -> None:
    if re.fullmatch(_NOT_WRITTEN, suffix := Path(path).suffix.lower()):
        raise UsageError(f"Cannot save a table as {suffix}. Choose from {', '.join(_FORMATS)}.")


def save_rows(path: Source, header: list[str], rows: Iterable, /, **columns: Iterable) -> None:
    """Save a new table with `columns` added, as CSV unless its name says otherwise."""
    save_columns(Table(str(path), "new", header, len(header), batches_of(rows)), path, columns)


def save_columns(
    table: Table, path: Source, columns: Mapping[str, Iterable], rows: Sequence[int] | None = None
) -> None:
    """Save all rows, or `rows` (from 0, in that order). A column has a value for each one saved."""
    values = list(map(iter, columns.values()))
    table = table if rows is None else _selection(table, rows)
    save_table(table, path, list(columns), lambda batch: [[*islice(v, len(batch))] for v in values])


def save_table(table: Table, path: Source, names: Sequence[str], compute: Compute) -> None:
    """Save in the format that the name says, or else in the table's own if that is text."""
    check_table_name(path)
    kind = _FORMATS.get(Path(path).suffix.lower())
    kind = "jsonl" if (table.format, kind) == ("jsonl", "json") else kind  # often named .json
    with replacing(path) as scratch, scratch.open("wb") as file:
        _write(_converted(table, kind, guarded), file, names, compute)


def write_table(table: Table, file: IO[bytes], names: Sequence[str], compute: Compute) -> None:
    """Write each batch as it arrives, as text: Parquet and Excel become CSV."""
    _write(_converted(table, None, guard=str), file, names, compute)


def _selection(table: Table, rows: Sequence[int]) -> Table:
    """The table with only these rows, in this order."""
    batches, heading = list(table.batches), table.heading

    def picked(part: Callable[[Batch], Iterable[Any]]) -> list[Any]:
        whole = list(chain.from_iterable(map(part, batches)))
        return [whole[at] for at in rows]

    lines, verbatim = picked(lambda b: b.lines), picked(lambda b: b.verbatim or [""] * len(b))
    batch = Batch(lines, lambda at: picked(lambda b: b.values(at)), verbatim=verbatim)
    if table.format == "parquet":
        import pyarrow as pa

        whole = pa.Table.from_batches([own.rows for own in batches], heading)
        batch.rows = whole.take(pa.array(rows, pa.int64()))
    else:
        batch.rows = picked(lambda b: b.rows or b.lines)  # lines of prose have no rows
    heading = heading._replace(is_whole=False) if table.format == "excel" else heading
    return replace(table, batches=[batch], heading=heading)


def _converted(table: Table, kind: str | None, guard: Callable[[str], str]) -> Table:
    """The table with its rows as `kind` holds them. `guard` is for cells that come into CSV."""
    kind = kind or (table.format if table.format in ("tsv", *_JSON) else "csv")
    is_writable = len(table.dialect.separator) == 1  # `::` cannot be quoted, so it becomes CSV
    if (kind == table.format and is_writable) or {kind, table.format} == set(_JSON):
        return replace(table, format=kind)

    def rows(batch: Batch) -> list[Any]:
        if kind in ("csv", "tsv"):
            return [list(map(guard, row)) for row in batch.cell_rows(table.width)]
        cells = zip(*(map(_plain, batch.values(at)) for at in range(table.width)), strict=True)
        return [dict(zip(names, row, strict=True)) if kind in _JSON else row for row in cells]

    names = _free_names(table.names, set())
    batches = (replace(batch, rows=rows(batch), verbatim=()) for batch in table.batches)
    dialect = Dialect("\t" if kind == "tsv" else ",", has_bom=table.dialect.has_bom)
    return replace(table, format=kind, batches=batches, dialect=dialect, heading=None)


def _plain(value: Any) -> Any:
    """Text, unless it is a number that any format can hold. A long id keeps its digits."""
    is_number = type(value) in (int, float) and abs(value) < 1e15
    return value if is_number or value is None else cell_text(value)


def _free_names(names: Sequence[str], taken: set[str]) -> list[str]:
    """A name that is taken is numbered, as in `score_2`."""
    free, numbers = [], {name: count(2) for name in names}
    for name in names:
        choices = chain([name], (f"{name}_{number}" for number in numbers[name]))
        free.append(next(choice for choice in choices if choice not in taken))
        taken.add(free[-1])
    return free


def _write(table: Table, file: IO[bytes], names: Sequence[str], compute: Compute) -> None:
    names = _free_names(names, {name.partition(".")[0] for name in table.names})

    def added(batch: Batch) -> Sequence[Sequence[Any]]:
        join = list if table.format in _JSON else lambda items: "|".join(map(str, items))
        return [[join(v) if isinstance(v, list) else v for v in own] for own in compute(batch)]

    answered = ((batch, added(batch)) for batch in table.batches)
    if table.format in _BINARY_WRITERS:
        writer = import_module(f"w2vcli.io.tables.{_BINARY_WRITERS[table.format]}")
        writer.write(table, file, names, answered)
        return
    for piece in (_json if table.format in _JSON else _delimited)(table, names, answered):
        file.write(piece.encode(errors="backslashreplace"))  # JSON's spelling of a surrogate
        file.flush()


def _delimited(table: Table, names: list[str], answered: Answered) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=table.dialect.separator)

    def joined(cells: Sequence[Any]) -> str:
        """Each cell with a separator before it."""
        buffer.truncate(buffer.seek(0))
        writer.writerow(["", *cells])
        return buffer.getvalue().removesuffix("\r\n") if cells else ""

    def line(verbatim: str, cells: Sequence[str], added: Sequence[Any]) -> str:
        new = [guarded(value) if isinstance(value, str) else value for value in added]
        return (verbatim.rstrip("\r\n") or joined(cells)[1:]) + joined(new) + table.dialect.line_end

    heading = table.heading or ""
    if table.header:
        heading = line(heading, list(map(guarded, table.header)), names)
        heading += "".join(line("", row, [""] * len(names)) for row in table.subheaders)
    yield "\ufeff" * table.dialect.has_bom + heading
    for batch, columns in answered:
        rows = zip(batch.verbatim or [""] * len(batch), batch.rows, *columns, strict=True)
        yield "".join(line(verbatim, cells, added) for verbatim, cells, *added in rows)


def _json(table: Table, names: list[str], answered: Answered) -> Iterator[str]:
    """JSON Lines, or an array with a record on each line."""

    def line(verbatim: str, record: dict[str, Any], added: Sequence[Any]) -> str:
        new, start = dict(zip(names, added, strict=True)), verbatim.rstrip()
        if record and start.endswith("}"):  # it keeps its own spelling up to the brace
            return f"{start[:-1]}, {json.dumps(new, ensure_ascii=False)[1:]}" if new else start
        return json.dumps(record | new, ensure_ascii=False, default=float)

    is_array = table.format == "json"
    yield "[" * is_array
    for at, (batch, columns) in enumerate(answered):
        rows = zip(batch.verbatim or [""] * len(batch), batch.rows, *columns, strict=True)
        lines = (line(verbatim, record, added) for verbatim, record, *added in rows)
        yield "," * bool(at) + "\n" + ",\n".join(lines) if is_array else "\n".join(lines) + "\n"
    yield "\n]\n" * is_array
