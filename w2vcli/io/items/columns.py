"""Which columns of a table hold the item, its sequence and its time."""

import re
from collections.abc import Sequence
from string import digits
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.items.ids import Splitter
from w2vcli.io.items.order import is_timestamp
from w2vcli.io.options import ItemOptions
from w2vcli.io.tables.columns import find_column, name_key
from w2vcli.io.tables.table import SAMPLE_ROWS, Table
from w2vcli.report import listing

FILE_ORDER = "none"  # as `order_column`
_ITEM = "item|product|sku|stock|article|track|song|movie|node|asin|page"
_GROUP = "user|customer|visitor|session|basket|cart|order|invoice|transaction|playlist|walk"
_ID = "(id|no|number|code|key|uri)"
_ITEMS = re.compile(f"({_ITEM})(id)?s|basket|sequence|walk|playlist")
_NAMES = {
    "item_column": re.compile(f"({_ITEM})({_ID}|name)?|{_ITEMS.pattern}"),
    "group_column": re.compile(f"(?!order$)({_GROUP}){_ID}?|group{_ID}?"),
    "order_column": re.compile(
        f"({_GROUP}|event)?(date|time|datetime|timestamp)|ts|createdat|pos(ition)?|step|seq"
    ),
}
_FEWEST_EVENTS = 5  # rows that show a pattern
_MOST_EVENT_COLUMNS = 8  # without a header; wider rows of one length are walks


class EventColumns(NamedTuple):
    item: int
    group: int | None  # without one, each cell of `item` is a whole sequence
    order: int | None


def is_header(row: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether cells are the usual names of these columns. A page named `cart` comes again."""
    known = {cell for cell in row if any(p.fullmatch(name_key(cell)) for p in _NAMES.values())}
    if known:
        others = (cell for other in rows if list(other) != list(row) for cell in other)
        known -= {word for cell in others for word in cell.split()}
    return len(known) >= 2 or (len(row) == 1 == len(known))


def is_numbered(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether it is a header such as `Item 1, Item 2`, above a basket in each row."""
    stems = {name_key(cell).rstrip(digits) for cell in row}
    numbers = [re.sub(r"\D", "", cell) for cell in row]
    counts_up = any(numbers == [str(at + n) for n in range(len(row))] for at in (0, 1))
    is_widest = all(len(other) <= len(row) for other in below)
    if not (len(row) > 1 and len(stems) == 1 and counts_up and is_widest and below):
        return False
    return not any(name_key(cell).rstrip(digits) in stems for cell in below[0])


def are_events(rows: Sequence[Sequence[str]]) -> bool:
    """Whether rows without a header have columns of different kinds, as sequences do not."""
    width = len(rows[0]) if rows else 0
    if len(rows) < _FEWEST_EVENTS or not 1 < width <= _MOST_EVENT_COLUMNS:
        return False
    if any(len(row) != width or not all(row) for row in rows):
        return False
    if 2 * len(set(map(tuple, rows))) < len(rows):  # baskets come again, but events do not
        return False
    columns = list(zip(*rows, strict=True))
    first, second = set(columns[0]), set(columns[1])
    repeats = sum(a == b for a, b in zip(columns[0], columns[0][1:], strict=False))
    is_keyed = 2 * repeats > len(rows) or (len(first) < len(rows) and first.isdisjoint(second))
    is_listed = width == 2 and _have_spaces(columns[1], columns[0])
    return has_times(rows) or (width <= 4 and is_keyed) or is_listed


def has_times(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the rows have one width, and some of their columns are times, but not all."""
    if len(rows) < _FEWEST_EVENTS or len(set(map(len, rows))) > 1:
        return False
    return len({all(map(is_timestamp, cells)) for cells in zip(*rows[1:], strict=True)}) == 2


def _have_spaces(cells: Sequence[str], keys: Sequence[str]) -> bool:
    """A key, and then a whole sequence between spaces."""
    is_long = 2 * sum(len(cell.split()) > 2 for cell in cells) > len(cells)
    return is_long and not any(" " in key for key in keys)


def choose_columns(table: Table, options: ItemOptions) -> EventColumns:
    lists = [at for at in range(table.width) if _holds_lists(table, at)]
    if not options.item_names and (table.width == 1 or len(lists) == 1 == table.width - 1):
        return EventColumns(lists[0] if lists else 0, None, None)
    if (item := _choose(table, "item_column", options.item_column, [])) is None:
        raise _ask_for_column(table, "item_column", "the items")
    if not options.group_column and _holds_sequences(table, item):
        if options.order_column not in (None, FILE_ORDER):
            raise _ask_for_column(table, "group_column", "the basket, session or user")
        return EventColumns(item, None, None)
    if (group := _choose(table, "group_column", options.group_column, [item])) is None:
        raise _ask_for_column(table, "group_column", "the basket, session or user")
    if options.order_column == FILE_ORDER and FILE_ORDER not in table.names:
        return EventColumns(item, group, None)
    return EventColumns(
        item, group, _choose(table, "order_column", options.order_column, [item, group])
    )


def _ask_for_column(table: Table, setting: str, what: str) -> W2vError:
    columns = listing(table.names, 12)
    return W2vError(
        f"{table.name} looks like a table. Which column holds {what}? `{setting}` takes "
        f"{columns}. If each line is a sequence of ids, give `format='text'`."
    )


def _choose(table: Table, setting: str, given: str | None, taken: list[int]) -> int | None:
    if given:
        found = find_column(table.names, given, setting, table.name)
        if found[0] in taken:
            raise W2vError(f"`{setting}` names {given}, which already has another job.")
    else:
        names = enumerate(map(name_key, table.names))
        found = [at for at, name in names if _NAMES[setting].fullmatch(name) and at not in taken]
        if setting == "item_column" and found[1:]:  # beside an item, a `basket` is its group
            found = [at for at in found if not _ITEMS.fullmatch(name_key(table.names[at]))] or found
    if len(found) > 1:
        choices = " or ".join(table.names[at] for at in found[:6])
        raise W2vError(f"{table.name}: is `{setting}` {choices}? Give its name or its number.")
    return found[0] if found else None


def _holds_lists(table: Table, column: int) -> bool:
    return any(isinstance(value, list) for value in table.first.values(column)[:SAMPLE_ROWS])


def _holds_sequences(table: Table, column: int) -> bool:
    """Lists, or several ids in a cell. The words of a product's name are no ids."""
    if _holds_lists(table, column):
        return True
    cells = table.sample(column)
    splitter = Splitter.of(cells)
    rows = [splitter.split(cell) for cell in cells]
    if splitter.is_list or _ITEMS.fullmatch(name_key(table.names[column])):
        return any(len(row) > 1 for row in rows)
    codes = sum(len(row) > 1 and all(re.search(r"\d", cell) for cell in row) for row in rows)
    return 2 * codes > len(rows)
