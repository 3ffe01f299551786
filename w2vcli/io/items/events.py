"""A table with a row for each event, gathered into one sequence for each group."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from w2vcli.arrays import Ids, Longs
from w2vcli.errors import W2vError
from w2vcli.io.items.columns import FILE_ORDER, EventColumns
from w2vcli.io.items.ids import ItemIds, are_floats
from w2vcli.io.items.order import MixedZonesError, UnorderedError, possible_ranks
from w2vcli.io.tables.table import Table
from w2vcli.report import note


class _Column:
    """Cells as numbers in order of first sight, so that a row takes four bytes."""

    def __init__(self) -> None:
        self.cells: dict[str, int] = {}
        self._batches: list[Ids] = []

    def add(self, cells: list[str]) -> None:
        known = self.cells
        self._batches.append(np.array([known.setdefault(c, len(known)) for c in cells], np.int32))

    def codes(self) -> Ids:
        return np.concatenate(self._batches)

    def ids(self) -> list[str]:
        return list(map(ItemIds(are_floats(self.cells)).__getitem__, self.cells))


class Events:
    """The rows of any number of tables: a group may go on in the next day's file."""

    def __init__(self) -> None:
        self._items, self._groups, self._times = _Column(), _Column(), _Column()
        self._places: list[tuple[str, Ids]] = []  # each batch's table and lines
        self._is_timed: bool | None = None

    def add(self, table: Table, columns: EventColumns) -> None:
        if self._is_timed not in (None, columns.order is not None):
            raise W2vError(f"Of {table.name} and the table before it, only one has times.")
        self._is_timed = columns.order is not None
        for batch in table.batches:
            self._places.append((table.name, np.array(batch.lines, np.int32)))
            for column, at in zip((self._items, self._groups, self._times), columns, strict=True):
                if at is not None:
                    column.add(batch.cells(at))

    def lines(self) -> Iterator[str]:
        """Groups in order of first sight. Events at the same time keep the file's order."""
        if not self._places:
            return
        names, group_names = np.array(self._items.ids(), object), self._groups.ids()
        numbers = {name: at for at, name in enumerate(dict.fromkeys(["", *group_names]))}
        items = self._items.codes()
        groups = np.array([numbers[name] for name in group_names])[self._groups.codes()]
        has_item, has_group = (names != "")[items], groups > 0
        if incomplete := np.count_nonzero(has_item != has_group):
            note(f"Left out {incomplete:,} of {len(items):,} rows, which lack an item or a group.")
        if not len(rows := np.flatnonzero(has_item & has_group)):
            return
        rows = self._in_order(rows, groups[rows])
        edges = np.flatnonzero(np.diff(groups[rows], prepend=-1, append=-1))
        ordered = names[items[rows]].tolist()
        yield from (" ".join(ordered[start:stop]) for start, stop in pairwise(edges.tolist()))

    def _in_order(self, rows: Longs, groups: Longs) -> Longs:
        if not self._is_timed:
            return rows[np.argsort(groups, kind="stable")]
        used, times = np.unique(self._times.codes()[rows], return_inverse=True)
        cells = np.array(list(self._times.cells), object)[used].tolist()
        try:
            orders = [np.lexsort((ranks[times], groups)) for ranks in possible_ranks(cells)]
        except UnorderedError as error:
            row = rows[np.argmax(times == error.args[0])]
            fault = "is no number or date like the others"
            if isinstance(error, MixedZonesError):
                fault = "is in a second time zone, so all times need an offset such as -05:00"
            raise W2vError(
                f"{self._place(row)}: {cells[error.args[0]][:40]!r} {fault}. "
                f"Mend it, or keep the file's order with `order_column='{FILE_ORDER}'`."
            ) from None
        if (differ := orders[0] != orders[-1]).any():
            at = orders[0][differ.argmax()]
            raise W2vError(
                f"{self._place(rows[at])}: {cells[times[at]]!r} can be read in two ways, which "
                "order the events differently. Write dates as 2024-02-01, and numbers as 1234.5."
            )
        return rows[orders[0]]

    def _place(self, row: int) -> str:
        for name, lines in self._places:
            if row < len(lines):
                return f"{name}, line {lines[row]}"
            row -= len(lines)
        raise IndexError(row)
