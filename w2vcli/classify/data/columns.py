"""Which column of a table is the text, and which the label."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from w2vcli.classify.data.examples import (
    Example,
    NoLabelsError,
    ReadOptions,
    complete_examples,
    listing,
    texts_of,
)
from w2vcli.errors import W2vError
from w2vcli.io.columns import (
    LABEL_NAMES,
    TEXT_NAMES,
    find_column,
    is_known_name,
    is_number,
    name_key,
    spaced_share,
)
from w2vcli.io.table import Table as Streamed
from w2vcli.report import note

_LIST = re.compile(r"\[[^,]+,[^\]]+\]")
_NO_VALUE = {"NA", "N/A", "n/a", "#N/A", "nan", "NaN", "null", "NULL"}
LONGEST_LABEL = 60


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """All rows have the same number of cells."""

    name: str
    header: list[str] | None
    rows: list[Row]

    @property
    def columns(self) -> range:
        return range(len(self.rows[0].cells))

    def title(self, column: int) -> str:
        return self.header[column] if self.header and self.header[column] else str(column + 1)

    def values(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.rows if row.cells[column]]


def in_memory(table: Streamed) -> Table:
    """The rows that hold anything, with their cells stripped."""
    rows: list[Row] = []
    for batch in table.batches:
        columns = (map(str.strip, batch.cells(column)) for column in range(table.width))
        rows += map(Row, batch.lines, map(list, zip(*columns, strict=True)))
    return Table(table.name, table.header, [row for row in rows if any(row.cells)])


def examples_in(table: Table, options: ReadOptions) -> list[Example]:
    if not table.rows:
        raise W2vError(f"{table.name} has a header but no rows.")
    text, label = _choose_columns(table, options)
    if len(table.columns) > 2 or (table.header and not is_known_name(table.title(label))):
        note(
            f"{table.name}: the text is column {table.title(text)}, the label {table.title(label)}."
        )
    for line, cells in table.rows:
        if _LIST.fullmatch(cells[label]):
            raise W2vError(
                f"{table.name}, line {line}: several labels ({listing([cells[label]])}), but a "
                "classifier gives each text one. Keep one label a row."
            )
    rows = [
        (line, Example(cells[text], "" if cells[label] in _NO_VALUE else cells[label]))
        for line, cells in table.rows
    ]
    return complete_examples(rows, table.name)


def texts_without_labels(table: Table, options: ReadOptions) -> list[str] | None:
    """The texts of a table that names its text column and no label column."""
    texts = _asked(table, options.text_column, "text_column") or _named(table, TEXT_NAMES, [])
    if options.label_column or _named(table, LABEL_NAMES, texts) or len(texts) != 1:
        return None
    rows = [(line, Example(cells[texts[0]], table.name)) for line, cells in table.rows]
    return texts_of(complete_examples(rows, table.name))


def _choose_columns(table: Table, options: ReadOptions) -> tuple[int, int]:
    texts = _asked(table, options.text_column, "text_column")
    labels = _asked(table, options.label_column, "label_column")
    texts = texts or _named(table, TEXT_NAMES, labels)
    labels = labels or _named(table, LABEL_NAMES, texts) or _label_like(table, texts)
    texts = texts or _text_like(table, labels)
    if not labels and table.header is None:
        raise NoLabelsError(f"{table.name} has no column that looks like labels")
    if texts and texts == labels:
        raise W2vError(f"{table.name}: the text and the label cannot be the same column.")
    if len(texts) == 1 and _say_the_same(table, labels):
        return texts[0], labels[0]
    doubts = [
        _doubt(table, role, found)
        for role, found in (("text", texts), ("label", labels))
        if len(found) != 1
    ]
    raise W2vError(f"{table.name}: {' '.join(doubts)}")


def _doubt(table: Table, role: str, found: list[int]) -> str:
    titles = listing([table.title(column) for column in found or table.columns], most=12)
    cause = f"the {role} could be column {titles}" if found else f"no {role} column among {titles}"
    return f"{cause}; choose with --{role}-column."


def _asked(table: Table, wanted: str | None, setting: str) -> list[int]:
    titles = [table.title(column) for column in table.columns]
    return [] if wanted is None else find_column(titles, wanted, setting, table.name)


def _named(table: Table, names: set[str], taken: list[int]) -> list[int]:
    free = (column for column in table.columns if column not in taken)
    return [at for at in free if name_key(table.title(at)) in names and table.values(at)]


def _label_like(table: Table, taken: list[int]) -> list[int]:
    """Columns of a few short values that come again and again. One that varies is preferred."""
    varied, constant = list[int](), list[int]()
    for column in table.columns:
        values = table.values(column)
        distinct = {value.lower() for value in values}
        if column in taken or not values or max(map(len, distinct)) > LONGEST_LABEL:
            continue
        if len(distinct) <= max(2, len(values) / 2):
            (varied if len(distinct) > 1 else constant).append(column)
    found = varied or constant
    if not taken and len(table.columns) == 2 and len(found) == 2:  # short texts that repeat
        return [
            min(found, key=lambda at: (len(set(table.values(at))), spaced_share(table.values(at))))
        ]
    return found


def _text_like(table: Table, taken: list[int]) -> list[int]:
    free = [at for at in table.columns if at not in taken]
    free = [at for at in free if not all(map(is_number, table.values(at)))]
    return [column for column in free if len(free) == 1 or spaced_share(table.values(column)) > 0.5]


def _say_the_same(table: Table, columns: list[int]) -> bool:
    """Whether there are columns, all of which divide the rows alike, as `1` and `positive` do."""
    joint = {tuple(row.cells[at] for at in columns) for row in table.rows}
    alike = all(len({cells[at] for cells in joint}) == len(joint) for at in range(len(columns)))
    return bool(columns) and alike
