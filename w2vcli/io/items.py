"""Sequences of ids from files or from memory, each as a line with spaces between its ids.

A row holds a sequence, an edge of a graph, or one event such as a purchase or a rating.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from w2vcli.arrays import Ids, Longs
from w2vcli.errors import UsageError, W2vError
from w2vcli.io.opening import Source
from w2vcli.io.options import NO_COLUMN, ItemOptions
from w2vcli.io.records import open_tables
from w2vcli.io.roles import Column, by_name, find_roles, which
from w2vcli.io.tables.cells import COMMENT, is_list, list_items, name_words, share
from w2vcli.io.tables.delimited import find_layout, split_cell, too_many_cells
from w2vcli.io.tables.header import Expected, note_titles, regularity, usual_width
from w2vcli.io.tables.table import SAMPLE_ROWS, CodedColumn, Row, Table, cell_text, name_key
from w2vcli.report import listing, note, warn

_ITEM = "item|product|sku|stock|article|track|song|artist|movie|book|video|node|asin|isbn|page"
_GROUP = "user|customer|visitor|session|basket|cart|order|invoice|transaction|playlist|walk"
_ID = "(id|no|number|code|key|uri)"
_ONE_ITEM, _SEQUENCE = f"({_ITEM})({_ID}|name)?", f"({_ITEM})(id)?s|basket|sequence|walk|playlist"
_GROUPS = f"(?!order$)({_GROUP}){_ID}?|group{_ID}?"
_TIME = f"({_GROUP}|event)?(date|time|datetime|timestamp)|ts|createdat|pos(ition)?|step|seq"
_NODE = "(source|target|src|dst|from|to)(node)?(id)?|(node|id)[12ab]"
_NAMES = "|".join([_ONE_ITEM, _SEQUENCE, _GROUPS, _TIME, _NODE, "weight|rating"])
_EXPECTED = Expected(_NAMES, cells=2, has_lists=True)
_BRACKETS = ("[]", "()", "{}")
# As NetworkX writes an edge, and as SNAP's comments end.
_EDGES = re.compile(r"\S+ \S+ \{.*\}\r?\n|(#.*\n)*#\s?(From|Src)N")
_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*(e-?\d+)?")
_DIGIT = re.compile(r"\d")
_FEWEST_EVENTS = 5  # rows that show a pattern
_MOST_TITLES = 5
_DECIMAL = re.compile(r"\d+\.\d+")
_NUMBER = re.compile(r"[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d{1,3})?")
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b,?(.*)")
_CLOCK_OR_YEAR = re.compile(r"\d:\d\d|\b\d{4}\b|\d[- ][A-Za-z]{3}[- ]\d")
_NO_DAY = datetime(2000, 1, 1)  # for a time alone
_LONGEST = 60  # characters
ItemLists = Iterable[str | Iterable[str | int]]


def given_sequences(sequences: Iterable[Any], options: ItemOptions, name: str) -> Iterator[str]:
    """Lists or arrays of strings and integers, or strings of ids between spaces."""
    if options.column_names:
        raise UsageError(f"Columns are for files, and `{name}` has none.")
    if hasattr(sequences, "keys"):  # iterating a dictionary or a data frame would give its keys
        raise UsageError(f"`{name}` is a table. Give a list of ids for each group in it.")
    ids = _ItemIds()
    for row, sequence in enumerate(sequences):
        if isinstance(sequence, str):
            yield " ".join(sequence.splitlines())
        elif isinstance(sequence, Iterable) and not isinstance(sequence, bytes):
            yield ids.line(sequence.tolist() if isinstance(sequence, np.ndarray) else sequence)
        else:
            raise UsageError(f"Item {row} of `{name}` is not a list of ids but {sequence!r:.60}.")


def read_sequences(paths: Sequence[Source], options: ItemOptions) -> Iterator[str]:
    """A sequence for each line or row, and then one for each group of events."""
    events, noted = _Events(), set()
    for table in open_tables(paths, options, _EXPECTED):
        if table.prose or (table.width == 1 and not table.is_delimited):
            yield from _from_cells(table, 0)
        elif not (options.column_names or (options.format == "auto" and _has_columns(table))):
            yield from _from_rows(table)
        elif table.first:
            columns = item, group, order = _columns(table, options)
            items, groups, times = (" and ".join(table.names[at] for at in c) for c in columns)
            reading = f"events: {items} for each {groups}, in the order of {times or 'the rows'}"
            reading = reading if group else f"a sequence in each row, of {items}"
            if reading not in noted:
                first = [table.first.cells(at)[0] for at in (*item, *group, *order)]
                note(f"Reading {table.name} as {reading}. The first row has {listing(first)}.")
                noted.add(reading)
            if group:
                events.add(table, item, group, order)
            elif len(item) == 1:
                yield from _from_cells(table, item[0])
            else:
                rows = (cells for _, cells in table.rows() if not COMMENT.match(cells[0]))
                edges = ([cells[at] for at in item] for cells in rows if cells[max(item) :])
                yield from _lines(filter(all, edges))
    yield from events.lines()


def _has_columns(table: Table) -> bool:
    """Whether its columns mean different things, as in a table of events or edges."""
    rows = [cells for _, cells in _first_rows(table) if not COMMENT.match(cells[0])]
    if table.is_delimited and _holds_lists(table.first.verbatim[:50]):
        return False
    if table.header:
        return table.width > 1 and not _is_numbered(table.header, rows)
    return _is_edge_list(table) or _are_events(rows)


def _are_events(rows: list[list[str]]) -> bool:
    """Whether rows without a header show times, ratings or a first column of users."""
    width, is_regular = usual_width(rows), len(rows) >= _FEWEST_EVENTS and regularity(rows) > 0.95
    rows = [row for row in rows if len(row) == width]
    columns = [cells for cells in zip(*rows, strict=True) if all(cells)]  # baskets may be padded
    has_repeats = 2 * len(set(map(tuple, rows))) < len(rows)  # as baskets have, and events do not
    if not is_regular or has_repeats or len(columns) < 2:
        return False
    first, second, *others = columns
    kinds = {(all(map(_is_timestamp, c[1:])), share(c, _FRACTION.fullmatch) > 0.2) for c in columns}
    has_ratings = any(3 * len(set(cells)) < len(set(second)) for cells in others)
    is_sorted = 2 * sum(a == b for a, b in pairwise(first)) > len(rows)
    has_users = len(set(first)) < len(rows) and set(first).isdisjoint(second)
    is_listed = not others and share(second, lambda cell: cell.count(" ") > 1) > 0.5  # `7,a b c`
    is_keyed = is_sorted or has_users or (is_listed and not any(" " in key for key in first))
    return len(kinds) > 1 or (has_ratings and width <= 8) or (is_keyed and width <= 4)


def _is_edge_list(table: Table) -> bool:
    is_named_so = not {"edges", "edgelist"}.isdisjoint(name_words(table.path.name))
    return is_named_so or bool(_EDGES.match(table.start))


def _is_numbered(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether it is a header such as `Item 1, Item 2`, above a basket in each row."""
    keys, stem = list(map(name_key, row)), name_key(row[0])[:-1]
    counts_up = any(keys == [f"{stem}{at + n}" for n in range(len(row))] for at in (0, 1))
    if not (len(row) > 1 and counts_up and below and max(map(len, below)) <= len(row)):
        return False
    return not any(name_key(cell).rstrip("0123456789") == stem for cell in below[0])


def _columns(table: Table, options: ItemOptions) -> tuple[list[int], list[int], list[int]]:
    """Of the items, their groups and their times. Without groups, each row is a sequence."""
    [item] = find_roles(table, options, item=_items)
    is_whole = len(item) > 1 or (bool(item) and _holds_sequences(table, item[0]))
    if is_whole and not options.group_column and not options.order_column:
        return item, [], []
    item, group, order = find_roles(table, options, item=_items, group=[_GROUPS], order=_times)
    if len(item) != 1 or not group:
        setting = "group_column" if len(item) == 1 else "item_column"
        first = listing(next((row.cells for row in _first_rows(table)), []), 12)
        raise W2vError(
            f"{table.name} looks like a table, and `{setting}` takes {listing(table.names, 12)}. "
            f"Its first row is {first}. "
            "If a row is an event, name its user, session or basket and its item, as in "
            "`group_column='1'` `item_column='2'`. If it is an edge between two nodes, give "
            "`item_column='1,2'`. If it is a sequence of ids, give `format='text'`."
        )
    return item, group, order


def _items(table: Table, free: list[Column]) -> list[Column]:
    """The two ends of an edge, the column that is named so, or the only one that has lists."""
    if len(nodes := [column for column in free if re.fullmatch(_NODE, column.key)]) == 2:
        return nodes
    if not table.header and _is_edge_list(table):
        return free[:2]
    lists = [column for column in free if list in map(type, table.first.values(column.at))]
    found = by_name("item", [_ONE_ITEM, _SEQUENCE], table, free)
    return free if table.width == 1 else found or (lists if len(lists) == 1 else [])


def _times(table: Table, free: list[Column]) -> list[Column]:
    found = sorted((c for c in free if re.fullmatch(_TIME, c.key)), key=lambda column: column.key)
    if len(found) > 1 and [column.last_word for column in found] != ["date", "time"]:
        raise which(table, "order", found)
    return found


def _holds_lists(cells: Sequence[str]) -> bool:
    cells = list(filter(None, map(str.strip, cells)))
    return share(cells, lambda cell: is_list(cell, _BRACKETS)) > 0.5


def _holds_sequences(table: Table, column: int) -> bool:
    """Whether a cell has a list or several ids. The words of a product's name are no ids."""
    cells = table.first.cells(column)[:SAMPLE_ROWS]
    if table.width == 1 or _holds_lists(cells):
        return True
    rows = list(_split(cells, cells))
    if re.fullmatch(_SEQUENCE, name_key(table.names[column])):
        return any(len(row) > 1 for row in rows)
    return 2 * sum(len(row) > 1 and all(map(_DIGIT.search, row)) for row in rows) > len(rows)


def _split(cells: Iterable[str], sample: list[str]) -> Iterator[list[str]]:
    """Each cell's ids, which are a list or stand between the separators that the sample has."""
    if _holds_lists(sample):
        return map(list_items, map(str.strip, cells))
    dialect = find_layout("\n".join(sample), _EXPECTED).dialect
    return (split_cell(cell, dialect) for cell in cells)


def _from_cells(table: Table, column: int) -> Iterator[str]:
    sample = table.first.cells(column)[:SAMPLE_ROWS]
    if list in map(type, table.first.values(column)):
        return _lines(value or [] for batch in table.batches for value in batch.values(column))
    return _lines(_split((cell for batch in table.batches for cell in batch.cells(column)), sample))


def _from_rows(table: Table) -> Iterator[str]:
    first, sample = _first_rows(table), list(table.first.verbatim[:50])
    if table.is_delimited and _holds_lists(sample):
        return _lines(_split((line for batch in table.batches for line in batch.verbatim), sample))
    note_titles(table.name, titles := [row.line for row in first[: _count_titles(first)]])
    has_marks = '"' in table.start or ("." in table.start and ".0" in table.start)
    if table.dialect.separator == " " and not (titles or has_marks):  # the lines are as wanted
        peeked = ["".join(batch.verbatim) for batch in table.peek(1)]
        blocks = (block.rstrip().split("\n") for block in chain(peeked, table.unread))
        return map(str.rstrip, chain.from_iterable(blocks))
    return _lines(cells for line, cells in table.rows() if line not in titles)


def _first_rows(table: Table) -> list[Row]:
    return list(islice((row for row in table.rows(table.peek(1)) if any(row.cells)), SAMPLE_ROWS))


def _count_titles(rows: list[Row]) -> int:
    """Comments, rows of words that are unlike the ids below them, and a numbered header."""
    # A row is strange if most of its words come in no other. All with digits count as one word.
    words = [["0" if _DIGIT.search(w) else w for w in " ".join(c).split()] for _, c in rows[:200]]
    uses = Counter(chain.from_iterable(map(set, words)))
    is_strange = [2 * sum(uses[word] == 1 for word in row) > len(row) for row in words]
    are_rare = len(rows) > 2 * _MOST_TITLES and sum(is_strange[_MOST_TITLES:]) <= len(words) / 50
    # A first basket of rare items is strange too, but has its capitals where the others do.
    styles = [(row[0][0].isupper(), " ".join(row).istitle()) for row in words if row]
    has_title = are_rare and 10 * styles[1:].count(styles[0]) < len(styles)
    has_codes = set().union(*words[_MOST_TITLES:]) == {"0"}
    for at, (_, cells) in enumerate(rows[:_MOST_TITLES]):
        is_unlike = (has_title and is_strange[at]) or (has_codes and set(words[at]) != {"0"})
        if not (is_unlike or COMMENT.match(cells[0])):
            return at + _is_numbered(cells, [row.cells for row in rows[at + 1 :]])
    return len(rows[:_MOST_TITLES])


def _lines(rows: Iterable[list[Any]]) -> Iterator[str]:
    first = list(islice(rows := iter(rows), SAMPLE_ROWS))
    ids = _ItemIds(cell for row in first for cell in row if isinstance(cell, str))
    return map(ids.line, chain(first, rows))


class _ItemIds(dict[str, str]):
    """The id for each cell, worked out once. A blank cell has the empty id."""

    def __init__(self, sample: Iterable[str] = ()) -> None:
        # A spreadsheet saves 101 as 101.0. Beside 101.5, that is a code of its own.
        decimals = list(filter(_DECIMAL.fullmatch, map(str.strip, sample)))
        self._floats = bool(decimals) and all(cell.endswith(".0") for cell in decimals)
        self._names: dict[str, str] = {}

    def __missing__(self, cell: str) -> str:
        name = " ".join(cell_text(cell).split())
        name = name.removesuffix(".0") if self._floats and _DECIMAL.fullmatch(name) else name
        self[cell] = whole = name.replace(" ", "_")  # files of vectors allow no spaces
        if "_" in whole and (other := self._names.setdefault(whole, name)) != name:
            raise W2vError(
                f"The items {other[:50]!r} and {name[:50]!r} would both be {whole[:50]}, since an "
                "id cannot hold spaces. Rename one of them."
            )
        return whole

    def line(self, values: Iterable[Any]) -> str:
        """Strings or numbers, as ids between spaces. Missing values are left out."""
        cells = (str(value) if type(value) in (str, int) else cell_text(value) for value in values)
        return " ".join(filter(None, map(self.__getitem__, cells)))


class _Events:
    """The rows of any number of tables: a group may go on in the next day's file."""

    def __init__(self) -> None:
        self._columns = self._items, self._groups, self._times = [CodedColumn() for _ in range(3)]
        self._tables, self._lines = CodedColumn(), array("i")  # where each row is, for messages

    def add(self, table: Table, *roles: list[int]) -> None:
        """The columns of the item, the group and the time. A date and a time are joined."""
        if self._lines and bool(self._times.codes) != bool(roles[2]):
            raise W2vError(f"Of {table.name} and the table before it, only one has times.")
        for batch in table.batches:
            self._tables.add([table.name], len(batch))
            self._lines.extend(batch.lines)
            if table.is_delimited and max(map(len, batch.rows)) > table.width:
                for line, row in table.rows([batch]):
                    if any(row[table.width :]):
                        raise too_many_cells(table.name, line, len(row), table.width)
            for column, places in zip(self._columns, roles, strict=True):
                parts = list(map(batch.cells, places))
                column.add(parts[0] if len(parts) == 1 else map(" ".join, zip(*parts, strict=True)))

    def lines(self) -> Iterator[str]:
        """Groups in order of first sight. Events at the same time keep the file's order."""
        (items, names), (groups, _) = _merged(self._items), _merged(self._groups)
        if incomplete := np.count_nonzero((items > 0) != (groups > 0)):
            warn(f"Left out {incomplete:,} of {len(items):,} rows, which lack an item or a group.")
        rows = np.flatnonzero((items > 0) & (groups > 0))
        rankings = self._rankings(rows) if self._times.codes and len(rows) else [rows]
        order, *others = (rows[np.lexsort((ranks, groups[rows]))] for ranks in rankings)
        if others and (differ := order != others[0]).any():
            fault = "can be read in two ways. Write dates as 2024-02-01"
            raise self._bad_time(order[differ.argmax()], fault)
        edges = np.flatnonzero(np.diff(groups[order], prepend=-1, append=-1)).tolist()
        ids = np.array(names, object)[items[order]].tolist()
        yield from (" ".join(ids[start:stop]) for start, stop in pairwise(edges))

    def _rankings(self, rows: Longs) -> list[Longs]:
        """The ranks of the rows' times, under each reading that fits all: 01/02/2024 has two."""
        _, firsts, places = np.unique(np.asarray(self._times.codes)[rows], True, True)
        cells = list(map(str.strip, self._times.at(rows := rows[firsts])))
        if _NUMBER.fullmatch(cells[0]):
            readings: list[list[Any]] = [list(map(_number, cells))]
        else:
            styles = (True, False) if any(map(_YEAR_LAST.match, cells)) else (True,)
            readings = [[_timestamp(cell, day_first) for cell in cells] for day_first in styles]
        if not (whole := [keys for keys in readings if None not in keys]):
            at = max(keys.index(None) for keys in readings)
            raise self._bad_time(rows[at], "is no number or date like the others. Mend it")
        # Times under one name, or under two such as EST and EDT, compare only with each other.
        names = (key.tzname() or "" for key in whole[0] if isinstance(key, datetime))
        zones = [name.partition("UTC")[0][:1] for name in names]
        if others := [at for at, zone in enumerate(zones) if zone != zones[0]]:
            fault = "is in a second time zone. Give all an offset such as -05:00"
            raise self._bad_time(rows[others[0]], fault)
        return [np.unique(np.array(keys, object), return_inverse=True)[1][places] for keys in whole]

    def _bad_time(self, row: int, fault: str) -> W2vError:
        [name], [cell] = self._tables.at([row]), self._times.at([row])
        return W2vError(
            f"{name}, line {self._lines[row]}: {cell.strip()[:40]!r} {fault}, or keep the file's "
            f"order with `order_column='{NO_COLUMN}'`."
        )


def _merged(column: CodedColumn) -> tuple[Ids, list[str]]:
    """The code of each row's id, which `7` and `7.0` share, and the ids."""
    ids = CodedColumn()
    ids.add(map(_ItemIds(column.values).__getitem__, column.values))
    return np.asarray(ids.codes)[np.asarray(column.codes)], list(ids.values)


def _is_timestamp(cell: str) -> bool:
    """A date, a time, or the seconds or milliseconds since 1970 of a recent one."""
    if _NUMBER.fullmatch(cell):
        return bool(re.fullmatch(r"(9\d{8}|8\d{8}|1\d{9})(\d{3})?(\.\d+)?", cell))
    return bool(re.match(r"\d{4}-\d\d-\d\d|\d\d?:\d\d", cell) or _YEAR_LAST.fullmatch(cell))


def _number(cell: str) -> Decimal | int | None:
    """Exact, since floats cannot tell nanoseconds apart."""
    if cell.isdecimal() and len(cell) <= _LONGEST:
        return int(cell)
    return Decimal(cell) if _NUMBER.fullmatch(cell) else None


def _zone(name: str | None, seconds: int | None) -> timezone:
    """CST and IST have several meanings, so a name alone tells only whether it is summer time."""
    if seconds is not None or not name:
        return timezone(timedelta(seconds=seconds or 0))
    return timezone(timedelta(hours=bool(re.fullmatch(r"\w+DT|[CEW]EST", name))), name)


def _timestamp(cell: str, day_first: bool) -> datetime | None:
    if found := _YEAR_LAST.fullmatch(cell):
        first, mark, second, year, rest = found.groups()
        day, month = (first, second) if day_first or mark == "." else (second, first)
        year = year if len(year) == 4 else f"{19 if year >= '69' else 20}{year}"  # as POSIX does
        cell = f"{year}-{month:0>2}-{day:0>2}" + re.sub(r"^ (\d:)", r" 0\1", rest)
        if int(month) > 12:
            return None
    moment = None
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        from dateutil import parser

        if len(cell) <= _LONGEST and _CLOCK_OR_YEAR.search(cell):
            with suppress(ValueError, OverflowError):
                moment = parser.parse(cell, default=_NO_DAY, tzinfos=_zone)
    return moment and (moment if moment.tzinfo else moment.replace(tzinfo=UTC))
