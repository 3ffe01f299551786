"""Parquet and Arrow files as tables. A field of a struct is a column such as `user.name`."""

import json
import mmap
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from w2vcli.io.decoding import MAX_RECORD_CHARACTERS
from w2vcli.io.opening import SAMPLE_BYTES, check_limit, reporting_damage
from w2vcli.io.tables.json_records import follow, paths_in, stored_classes
from w2vcli.io.tables.table import Answered, Batch, Table, cell_text, numbered

_BATCH_ROWS = 1024
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def arrow_table(file: IO[bytes], name: str, partitions: dict[str, str]) -> Table:
    """`partitions` are further columns, each with one value for the whole file."""
    with reporting_damage(name):
        schema, stored = _open(file)
        stored = (_with_partitions(rows, partitions) for rows in stored)
        first = list(islice(stored, 1))
        start = first[0][:100] if first else _with_partitions(schema.empty_table(), partitions)
        sample, info = _flattened(start), (schema.metadata or {}).get(b"huggingface", "{}")
        classes = stored_classes(json.loads(info))
        # Lists of structs are left nested, and their fields are found as in JSON.
        fields = [
            (column, keys)
            for column, array in enumerate(sample.columns)
            for keys in (paths_in(_as_list(array)) if array.type.num_fields else [()])
        ]
        header = [".".join((sample.column_names[column], *keys)) for column, keys in fields]

    def values(rows: Any, at: int) -> list[Any]:
        column, keys = fields[at]
        with reporting_damage(name):
            found = follow(_as_list(_flattened(rows).column(column)), keys)
        longest = max((len(value) for value in found if type(value) is str), default=0)
        check_limit(longest, MAX_RECORD_CHARACTERS, f"{name} has a cell of", "characters.")
        names = classes.get(header[at])
        return _named(found, dict(enumerate([None, *names], -1))) if names else found  # -1 is none

    def batches() -> Iterator[Batch]:
        with reporting_damage(name):
            for rows in chain(first, stored):
                yield Batch(range(len(rows)), partial(values, rows), rows)

    return Table(name, "parquet", header, len(header), numbered(batches()), heading=start.schema)


def _with_partitions(rows: Any, partitions: dict[str, str]) -> Any:
    for column, value in partitions.items():
        if column not in rows.schema.names:
            cell = pa.scalar(None if value == _NO_VALUE else value, pa.string())
            rows = rows.append_column(column, pa.repeat(cell, len(rows)))
    return rows


def _named(values: list[Any], names: dict[int, str | None]) -> list[Any]:
    return [_named(v, names) if isinstance(v, list) else names.get(v, v) for v in values]


def write(table: Table, file: IO[bytes], names: Sequence[str], answered: Answered) -> None:
    def column(values: list[Any]) -> Any:
        if any(isinstance(value, str) for value in values):
            values = [None if value is None else cell_text(value) for value in values]
        return pa.array(values, None if any(v is not None for v in values) else pa.float64())

    done = list(answered)
    if table.heading is None:  # it came in another format
        rows = [row for batch, _ in done for row in batch.rows]
        columns = [column([row[at] for row in rows]) for at in range(table.width)]
        whole = pa.table(columns, table.names)
    else:
        parts = [pa.table(batch.rows) for batch, _ in done]
        whole = pa.concat_tables([table.heading.empty_table(), *parts])
    for at, name in enumerate(names):
        whole = whole.append_column(name, column([v for _, added in done for v in added[at]]))
    pq.write_table(whole, file)


def _open(file: IO[bytes]) -> tuple[Any, Iterator[Any]]:
    """The schema and the record batches."""
    magic = file.read(4)
    file.seek(0)
    if magic == b"PAR1":
        parquet = pq.ParquetFile(
            file, buffer_size=SAMPLE_BYTES, pre_buffer=False, page_checksum_verification=True
        )
        return parquet.schema_arrow, parquet.iter_batches(_BATCH_ROWS, use_threads=False)
    # Mapped, so that a damaged length is an error and not a huge allocation.
    data = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    if magic == b"ARRO":
        reader = pa.ipc.open_file(data)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        reader = batches = pa.ipc.open_stream(data)
    # Arrow follows a file's offsets without checking them. `validate` raises, or gives None.
    return reader.schema, (batch.validate(full=True) or batch for batch in batches)


def _flattened(rows: Any) -> Any:
    table = pa.table(rows)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _as_list(array: Any) -> list[Any]:
    if getattr(array.type, "tz", None):  # as UTC, which needs no database of time zones
        return [time and f"{time}Z" for time in _as_list(array.cast(pa.timestamp(array.type.unit)))]
    return list(array.cast(_plain_type(array.type)).to_pylist())


def _plain_type(kind: Any) -> Any:
    """Times become text at any depth, as Python's own cannot hold nanoseconds."""
    if isinstance(kind, pa.DictionaryType):  # five times as fast when decoded first
        return _plain_type(kind.value_type)
    if isinstance(kind, pa.StructType):
        return pa.struct([(field.name, _plain_type(field.type)) for field in kind])
    if isinstance(kind, pa.MapType):
        return pa.map_(_plain_type(kind.key_type), _plain_type(kind.item_type))
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return pa.large_list(_plain_type(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind
