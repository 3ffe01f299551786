"""The columns of JSON are the fields of its first records, so text in others is an error."""

from typing import Any

from w2vcli.errors import W2vError
from w2vcli.io.tables.columns import TEXT_NAMES, is_prose, name_key
from w2vcli.io.tables.nested import Keys, follow, paths_in
from w2vcli.io.tables.table import Batch, Table, text_of


def refusing_late_texts(table: Table) -> Table:
    """Stops at a new key such as `text`, or at new prose in records with none of the known text."""
    known, keys = set(table.names), set().union(*table.first.rows)
    texts = [at for at, name in enumerate(table.names) if _is_text(name, table.sample(at))]

    def checked(batch: Batch) -> Batch:
        records = batch.rows
        new = set().union(*records) - keys
        _refuse(table, batch, records, [(key,) for key in new if name_key(key) in TEXT_NAMES])
        textless = list(range(len(batch))) if texts else []
        for column in texts:
            values = batch.values(column)
            textless = [at for at in textless if not values[at]]
        if rows := [records[at] for at in textless]:
            _refuse(table, batch, rows, [p for p in paths_in(rows) if ".".join(p) not in known])
        return batch

    table.batches = map(checked, table.batches)
    return table


def _is_text(name: str, cells: list[str]) -> bool:
    return bool(cells) and (name_key(name.rpartition(".")[2]) in TEXT_NAMES or is_prose(cells))


def _refuse(table: Table, batch: Batch, records: list[Any], paths: list[Keys]) -> None:
    for path in filter(None, sorted(paths)):
        name, values = ".".join(path), follow(records, path)
        if _is_text(name, [text_of(v) for v in values if v and isinstance(v, str | list)]):
            at = next(at for at, value in enumerate(follow(batch.rows, path)) if value)
            raise W2vError(
                f"{table.name}, record {batch.lines[at]} has text under {name}, a key that the "
                "first records lack. Move that record to the top to read it too, or name what to "
                "read with `text_column`."
            )
