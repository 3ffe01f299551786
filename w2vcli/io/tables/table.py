"""A table of any format, as batches of columns that are read once. Prose is one column of lines."""

import json
import re
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, islice
from pathlib import PurePath
from typing import Any, ClassVar, NamedTuple

import numpy as np

from w2vcli.errors import W2vError
from w2vcli.io.decoding import NotTextError
from w2vcli.io.markup import cell_prose
from w2vcli.report import listing

SAMPLE_ROWS = 500
_MAX_LIST_DEPTH = 10
# Leading apostrophes count, so that a guard can be told from an apostrophe that was there before.
_FORMULA = re.compile(r"'*(?![-+]\d+(?:[.,]\d*)?\Z)[-+=@\t\r]")


class Dialect(NamedTuple):
    separator: str = ","
    line_end: str = "\n"
    padded: bool = False  # spaces stand before opening quotes
    escape: str | None = None  # Spark and MySQL write \" for a quote
    has_bare_quotes: bool = False  # they may stand around a cell, but hide no separator
    has_bom: bool = False  # by which Excel knows UTF-8


@dataclass(eq=False, repr=False)
class Batch:
    lines: Sequence[Any]  # where each row starts; its number in a format without lines
    values: Callable[[int], list[Any]]  # a column untouched: strings, numbers, lists or None
    rows: Any = None  # for writing back: lists of cells, JSON objects or an Arrow record batch
    verbatim: Sequence[str] = ()  # each row as the file spells it, where that can be kept
    sections: Sequence[str] = ()  # the key of each row's array, in a JSON object of arrays
    is_plain: bool = False  # its texts are strings, in which an HTML tag is text too

    def __len__(self) -> int:
        return len(self.lines)

    def cells(self, column: int) -> list[str]:
        """A column as strings. A missing value is empty, and a list is JSON."""
        return _strings(self.values(column), cell_text)

    def cell_rows(self, width: int) -> Iterator[tuple[str, ...]]:
        return zip(*map(self.cells, range(width)), strict=True)

    def texts(self, columns: Sequence[int]) -> list[str]:
        """A text for each row, perhaps empty: those columns, and the items of lists, joined."""
        parts = list(map(self.values, columns))
        parts = parts if self.is_plain else [cell_prose(_strings(part, text_of)) for part in parts]
        if len(parts) == 1:
            return parts[0]
        return [" ".join(filter(None, row)) for row in zip(*parts, strict=True)]


def _strings(values: list[Any], convert: Callable[[Any], str]) -> list[str]:
    try:
        if not (joined := "".join(values)).isascii():  # the quickest test that all are strings
            joined.encode("utf-16")  # and that none has half a character
    except (TypeError, UnicodeError):
        return [v if type(v) is str and v.isascii() else convert(v) for v in values]
    return values


class Row(NamedTuple):
    line: int
    cells: list[str]

    def unlike(self, expected: str, name: str) -> W2vError:
        found = " ".join(self.cells)[:60]
        return W2vError(f"{name}, line {self.line}: expected {expected}, but found {found!r}.")


NewColumns = Sequence[Sequence[str | float | None]]
Answered = Iterator[tuple[Batch, NewColumns]]  # each batch, with the columns to add to it


@dataclass(eq=False, repr=False)
class Table:
    """A file, a member of an archive or a sheet. Read it before asking for the next."""

    MOST_PEEKED: ClassVar = 32  # batches, of about a megabyte each

    name: str  # for messages
    format: str
    header: list[str] | None
    width: int
    batches: Iterable[Batch]
    dialect: Dialect = field(default_factory=Dialect)
    heading: Any = None  # for writing back: the titles and the header, or the Arrow schema
    subheaders: Sequence[list[str]] = ()  # for writing back: the rows between header and data
    # Prose in blocks that may end anywhere, as a corpus reads it. Use either this or `batches`.
    prose: Iterator[str] | None = None
    unread: Iterable[str] = ()  # the blocks of delimited text that no batch has yet been made of
    start: str = ""  # the first block of a file of text, as the file spells it
    path: PurePath = field(default_factory=PurePath)  # an archive or a workbook is a folder
    is_alone: bool = True  # it is all that was given, so it cannot be passed over

    def __post_init__(self) -> None:
        self._peeked, self._later = peeked, later = deque[Batch](), filter(None, self.batches)
        self.batches = iter(lambda: peeked.popleft() if peeked else next(later, None), None)

    @cached_property
    def first(self) -> Batch:
        """For choosing columns. `batches` still starts with it."""
        return next(iter(self.peek(1)), Batch([], lambda _: [], []))

    def peek(self, rows: int) -> list[Batch]:
        """The batches that hold the next rows. `batches` still gives them."""
        while sum(map(len, self._peeked)) < rows and len(self._peeked) < self.MOST_PEEKED:
            if not (batch := next(self._later, None)):
                break
            self._peeked.append(batch)
        return list(self._peeked)

    @property
    def is_delimited(self) -> bool:
        return self.format in ("csv", "tsv")

    @property
    def names(self) -> list[str]:
        """A column without a name goes by its number from 1."""
        return [name or str(at) for at, name in enumerate(self.header or [""] * self.width, 1)]

    def column(self, wanted: str, setting: str) -> int:
        """The column of that name, or of that name in any spelling, or of that number from 1."""
        keys, numbers = list(map(name_key, self.names)), [str(n + 1) for n in range(self.width)]
        for spelling, names in (wanted, self.names), (name_key(wanted), keys), (wanted, numbers):
            if spelling in names:
                return names.index(spelling)
        advice = f"`{setting}` takes {listing(self.names, 12)}."
        raise NotTextError(self.name, f"a table with no column {wanted}", advice)

    def rows(self, batches: Iterable[Batch] | None = None) -> Iterator[Row]:
        """The rows below the header. Those of words or ids may differ in width."""
        for batch in self.batches if batches is None else batches:
            rows = batch.rows if self.is_delimited else batch.cell_rows(self.width)
            for line, row in zip(batch.lines, rows, strict=False):
                yield Row(line, [cell.strip(" ") for cell in row])


class CodedColumn:
    """A long column in little memory: its values are numbered as they come. The blank is 0."""

    def __init__(self) -> None:
        self.values: dict[Any, int] = defaultdict(count(1).__next__, {"": 0})
        self.codes = array("i")

    def add(self, values: Iterable[Any], times: int = 1) -> None:
        self.codes += array("i", list(map(self.values.__getitem__, values))) * times

    def at(self, rows: Any) -> list[Any]:
        return list(np.array(list(self.values), object)[np.asarray(self.codes)[rows]])


def name_key(name: str) -> str:
    """What the spellings of a column's name share: `Review Text` and `review_text`."""
    return re.sub(r"[\s_-]", "", name).lower()


def batches_of(rows: Iterable[Any], size: int = 10_000, is_plain: bool = False) -> Iterator[Batch]:
    """For rows that are lists of cells."""

    def batch(own: list[Any]) -> Batch:
        return Batch(own, lambda at: [row[at] for row in own], own, is_plain=is_plain)

    rows = iter(rows)
    return numbered(map(batch, iter(lambda: list(islice(rows, size)), [])))


def numbered(batches: Iterable[Batch], first: int = 1) -> Iterator[Batch]:
    """Sets their `lines`, which until then need only be as many as the rows, to count on."""
    for batch in batches:
        batch.lines = range(first, first := first + len(batch))
        yield batch


def cell_text(value: Any) -> str:
    if isinstance(value, tuple):  # the labels of a line
        value = "|".join(value)
    elif type(value) in (bool, list, dict):
        try:
            value = json.dumps(value, ensure_ascii=False, default=str)
        except RecursionError as error:
            raise W2vError("A cell holds JSON that is nested too deeply.") from error
    elif isinstance(value, bytes):  # older Parquet writers store strings so, and pictures too
        value = "" if "\ufffd" in (text := value.decode(errors="replace")) else text
    elif value is None or value != value:
        return ""
    elif isinstance(value, float) and value.is_integer():  # a spreadsheet has no integers
        value = int(value)
    return str(value).encode(errors="replace").decode()  # JSON can spell half a character


def text_of(value: Any, depth: int = 0) -> str:
    """As `cell_text`, but a list gives its items with spaces between them."""
    if not isinstance(value, list):
        return cell_text(value)
    items = value if depth < _MAX_LIST_DEPTH else []
    return " ".join(filter(None, (text_of(item, depth + 1) for item in items)))


def guarded(text: str) -> str:
    """A spreadsheet would run a cell such as `=cmd()`; behind an apostrophe it stays text."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(cells: list[str]) -> list[str]:
    """The exact inverse of `guarded`, for a column."""
    return [c[1:] if c and c[0] == "'" and _FORMULA.match(c) else c for c in cells]
