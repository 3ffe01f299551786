"""Sequences of ids from files or from memory, each as a line with spaces between its ids."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.items.columns import (
    FILE_ORDER,
    are_events,
    choose_columns,
    has_times,
    is_header,
    is_numbered,
)
from w2vcli.io.items.events import Events
from w2vcli.io.items.ids import ItemIds, Splitter, are_floats
from w2vcli.io.lines import unify_line_ends
from w2vcli.io.opening import Source
from w2vcli.io.options import ItemOptions
from w2vcli.io.records import RecordSource, open_sources
from w2vcli.io.tables.delimited import SEPARATORS, find_layout
from w2vcli.io.tables.header import regularity
from w2vcli.io.tables.table import SAMPLE_ROWS, Table
from w2vcli.report import note

_JSON_LIST = re.compile(r"\s*\[\s*+[^{]")  # of ids or of lists, not of records
_JSON_LISTS = re.compile(r"\s*\[\s*\[")
_COMMENT = re.compile(r'"?(# |sep=)')
_CELL, _DIGIT = re.compile(r"""[^\s,;|"'\[\]()]+"""), re.compile(r"\d")
_MOST_TITLES = 5
ItemLists = Iterable[str | Iterable[str | int]]


def given_sequences(sequences: Iterable[Any], options: ItemOptions, name: str) -> Iterator[str]:
    """Lists or arrays of strings and integers, or strings of ids between spaces."""
    if options.item_names:
        raise UsageError(f"Columns are for files, and `{name}` has none.")
    if hasattr(sequences, "keys"):  # iterating a dictionary or a data frame would give its keys
        raise UsageError(f"`{name}` is a table. Give a list of ids for each group in it.")
    ids = ItemIds()
    for row, sequence in enumerate(sequences):
        if isinstance(sequence, str):
            yield " ".join(sequence.splitlines())
        elif isinstance(sequence, Iterable) and not isinstance(sequence, bytes):
            yield ids.line(sequence.tolist() if isinstance(sequence, np.ndarray) else sequence)
        else:
            raise UsageError(f"Item {row} of `{name}` is not a list of ids but {sequence!r:.60}.")


def read_sequences(paths: Sequence[Source], options: ItemOptions) -> Iterator[str]:
    """A sequence for each line or row, and then one for each group of events."""
    asked = [name for name in options.item_names if name != FILE_ORDER]
    # The rules that tell a table from prose would take baskets for a table, or for tagged words.
    kind = "text" if options.format in ("auto", "csv", "tsv") else options.format
    events, noted = Events(), set()
    for source in open_sources(paths, replace(options, format=kind, text_column=asked)):
        if not (table := source.table or _table_in(source, asked, options)):
            yield from _from_lines(source, may_have_titles=options.format != "text")
        elif not (asked or (options.format == "auto" and _has_columns(table))):
            yield from _from_rows(table)
        elif table.first:
            columns = choose_columns(table, options)
            item, group, order = (None if at is None else table.names[at] for at in columns)
            reading = f"a sequence in each cell of {item}"
            if group:
                reading = f"events: {item} for each {group}, in the order of {order or 'the rows'}"
                events.add(table, columns)
            if reading not in noted:
                note(f"Reading {table.name} as {reading}.")
                noted.add(reading)
            yield from () if group else _from_cells(table, columns.item)
    yield from events.lines()


def _table_in(source: RecordSource, asked: list[str], options: ItemOptions) -> Table | None:
    if options.format == "text" and not asked:
        return None
    if _JSON_LIST.match(source.sample):
        return None
    if table := source.undelimited_table():
        return table
    is_spaced = Splitter.of(source.sample.splitlines()[:SAMPLE_ROWS]) == Splitter()
    separators = " " if is_spaced else SEPARATORS
    if asked:
        return source.as_table(asked, separators)
    layout = find_layout(source.sample, (), separators)
    if names := next((row for row in layout.rows[:20] if is_header(row, layout.rows)), None):
        return source.as_table(names, separators)
    if is_spaced:  # the usual form of sequences, so only times put it in doubt
        return source.as_table((), separators) if has_times(layout.rows) else None
    is_headed = layout.head.header and regularity(layout.rows[layout.head.titles :]) > 0.9
    return source.as_table() if is_headed or are_events(layout.rows) else None


def _has_columns(table: Table) -> bool:
    """Rather than a sequence in each row, an id to a cell."""
    columns = [table.first.cells(at)[:SAMPLE_ROWS] for at in range(table.width)]
    rows = [row for row in zip(*columns, strict=True) if any(row)]
    if table.header:
        return not is_numbered(table.header, rows) and not _is_basket(table.header, rows)
    return are_events(rows) or any(is_header(row, rows) for row in rows[:1])


def _is_basket(header: list[str], rows: list[tuple[str, ...]]) -> bool:
    """A sheet's first basket can pass for a header, but its items come again."""
    below = set(chain.from_iterable(rows)) - {""}
    return not is_header(header, rows) and not below.isdisjoint(header)


def _from_rows(table: Table) -> Iterator[str]:
    if table.width == 1 and not table.header:
        yield from _from_cells(table, 0)
        return
    rows = (cells for _, cells in table.rows())
    yield from _from_lists(rows)


def _from_lines(source: RecordSource, may_have_titles: bool) -> Iterator[str]:
    if _JSON_LISTS.match(source.sample):
        try:
            return given_sequences(json.loads("".join(source.blocks)), ItemOptions(), source.name)
        except (ValueError, RecursionError) as error:
            raise W2vError(f"{source.name} starts as JSON, but is none: {error}.") from None
    sample = unify_line_ends(source.sample).split("\n")[:SAMPLE_ROWS]
    if titles := _count_titles(sample) if may_have_titles else 0:
        note(f"{source.name}: took all before line {titles + 1} for a title, not for data.")
    splitter = Splitter.of(sample[titles:])
    is_plain = not any('"' in line or ".0" in line for line in sample)
    lines = islice(chain.from_iterable(source.lines()), titles, None)
    return lines if splitter == Splitter() and is_plain else _from_lists(map(splitter.split, lines))


def _count_titles(sample: list[str]) -> int:
    """Comments, and words above lines whose ids all have digits."""
    body = [cell for line in sample[_MOST_TITLES:] for cell in _CELL.findall(line)]
    has_codes = bool(body) and all(map(_DIGIT.search, body))
    titles = 0
    for at, line in enumerate(sample[:_MOST_TITLES], 1):
        if _COMMENT.match(line) or (has_codes and not all(map(_DIGIT.search, _CELL.findall(line)))):
            titles = at
        elif _CELL.search(line):
            break
    return titles


def _from_lists(rows: Iterator[list[str]]) -> Iterator[str]:
    rows = filter(any, rows)
    first = list(islice(rows, SAMPLE_ROWS))
    if first and is_numbered(first[0], first[1:]):
        del first[0]
    return map(ItemIds(are_floats(chain.from_iterable(first))).line, chain(first, rows))


def _from_cells(table: Table, column: int) -> Iterator[str]:
    splitter = Splitter.of(table.sample(column))
    ids = ItemIds(are_floats(chain.from_iterable(map(splitter.split, table.sample(column)))))
    for batch in table.batches:
        for value, cell in zip(batch.values(column), batch.texts([column]), strict=True):
            yield ids.line(value if isinstance(value, list) else splitter.split(cell))
