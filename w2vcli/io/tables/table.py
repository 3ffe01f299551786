"""A table of any format, as batches of columns that are read once."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice
from typing import Any, NamedTuple

from w2vcli.errors import W2vError

SAMPLE_ROWS = 500
_BATCH_ROWS = 10_000
_MAX_LIST_DEPTH = 10


class Dialect(NamedTuple):
    separator: str = ","
    line_end: str = "\n"
    padded: bool = False  # spaces stand before opening quotes
    escape: str | None = None  # Spark and MySQL write \" for a quote
    has_bom: bool = False  # by which Excel knows UTF-8


@dataclass(frozen=True)
class Batch:
    lines: Sequence[int]  # where each row starts; its number in a format without lines
    values: Callable[[int], list[Any]]  # a column untouched: strings, numbers, lists or None
    rows: Any  # for writing back: lists of cells, JSON objects or an Arrow record batch
    verbatim: Sequence[str] = ()  # each row as the file spells it, where that can be kept
    sections: Sequence[str] = ()  # the key of each row's array, in a JSON object of arrays

    def __len__(self) -> int:
        return len(self.lines)

    def cells(self, column: int) -> list[str]:
        """A column as strings. A missing value is empty, and a list is JSON."""
        return [v if type(v) is str and v.isascii() else cell_text(v) for v in self.values(column)]

    def cell_rows(self, width: int) -> Iterator[tuple[str, ...]]:
        return zip(*map(self.cells, range(width)), strict=True)

    def texts(self, columns: Sequence[int]) -> list[str]:
        """A text for each row, perhaps empty: those columns, and the items of lists, joined."""
        parts = [
            [v if type(v) is str and v.isascii() else text_of(v) for v in self.values(column)]
            for column in columns
        ]
        if len(parts) == 1:
            return parts[0]
        return [" ".join(filter(None, row)) for row in zip(*parts, strict=True)]


NewColumns = Sequence[Sequence[str | float | None]]
Answered = Iterator[tuple[Batch, NewColumns]]  # each batch, with the columns to add to it


@dataclass
class Table:
    name: str
    format: str
    header: list[str] | None
    width: int
    batches: Iterator[Batch]
    dialect: Dialect = field(default_factory=Dialect)
    heading: Any = None  # for writing back: the titles and the header, or the Arrow schema
    subheaders: Sequence[list[str]] = ()  # for writing back: the rows between header and data
    first: Batch = field(init=False)  # for choosing columns; `batches` still starts with it

    def __post_init__(self) -> None:
        rest = filter(None, self.batches)
        self.first = next(rest, Batch([], lambda _: [], []))
        self.batches = chain([self.first] if self.first else [], rest)

    @property
    def names(self) -> list[str]:
        """A column without a name goes by its number from 1."""
        return [name or str(at) for at, name in enumerate(self.header or [""] * self.width, 1)]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and its stripped cells, from the header on."""
        if self.header:
            yield 1, self.header
        for batch in self.batches:
            for line, row in zip(batch.lines, batch.cell_rows(self.width), strict=False):
                yield line, list(map(str.strip, row))

    def sample(self, column: int) -> list[str]:
        """The first texts of a column that are not blank."""
        texts = (text_of(value).strip() for value in self.first.values(column))
        return list(islice(filter(None, texts), SAMPLE_ROWS))


def batches_of(rows: Iterable[Sequence[Any]], first_line: int = 1) -> Iterator[Batch]:
    rows = iter(rows)
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield Batch(range(first_line, first_line + len(batch)), column_getter(batch), batch)
        first_line += len(batch)


def column_getter(rows: Sequence[Sequence[Any]]) -> Callable[[int], list[Any]]:
    return lambda column: [row[column] for row in rows]


def cell_text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        try:
            value = json.dumps(value, ensure_ascii=False, default=_plain)
        except RecursionError as error:
            raise W2vError("A cell holds JSON that is nested too deeply.") from error
    elif isinstance(value, bytes):  # older Parquet writers store strings so
        value = _decoded(value)
    elif value is None or value != value:
        return ""
    elif isinstance(value, float) and value.is_integer():  # a spreadsheet has no integers
        value = int(value)
    return str(value).encode(errors="replace").decode()  # JSON can spell half a character


def _decoded(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeError:  # a picture or a sound
        return ""


def _plain(value: Any) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value)


def text_of(value: Any, depth: int = 0) -> str:
    if not isinstance(value, list):
        return cell_text(value)
    items = value if depth < _MAX_LIST_DEPTH else []
    return " ".join(filter(None, (text_of(item, depth + 1) for item in items)))
