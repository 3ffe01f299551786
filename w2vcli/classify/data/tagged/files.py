"""One file of tagged words, whose layout is told by its content."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from w2vcli.classify.data.tagged.columns import Row
from w2vcli.classify.data.tagged.lists import holds_lists, listed_sentences
from w2vcli.classify.data.tagged.notations import TAG
from w2vcli.classify.data.tagged.word_rows import Tagged, tagged_sentences
from w2vcli.errors import W2vError
from w2vcli.io.records import RecordSource
from w2vcli.io.tables.delimited import find_layout
from w2vcli.io.tables.rows import best_reading, split_line
from w2vcli.io.tables.table import Table

_FIELD = re.compile(r"[^ \t]+")
# WikiNER has a sentence on each line, of words such as Paris|NNP|I-LOC.
_INLINE = re.compile(r"([^ |]+\|(?:[^ |]+\|)?(?:O|[BI]-[\w-]+)(?: +|$))+")
_LIST_START = re.compile(r"""\[['"].*\[""")


def tagged_in(source: RecordSource, tag_column: str | None) -> Iterable[Tagged]:
    table = _table_in(source)
    if table and holds_lists(table):
        return listed_sentences(table, Path(source.path).parent, tag_column)
    if table:
        rows = (Row(line, cells if any(cells) else []) for line, cells in table.rows())
        return tagged_sentences(list(rows), source.name, tag_column)
    return tagged_sentences(list(_text_rows(source)), source.name, tag_column)


def _table_in(source: RecordSource) -> Table | None:
    """A file with a word on each line is none: its quotes are words, and its blank lines count."""
    if table := source.undelimited_table():
        return table
    return source.as_table(["tokens"]) if _LIST_START.search(source.sample[:5000]) else None


def _text_rows(source: RecordSource) -> Iterator[Row]:
    lines = list(chain.from_iterable(source.lines()))
    sample = [line.strip() for line in lines[:2000] if line.strip() and line[0] != "#"]

    def most(test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(line)) for line in sample) > len(sample)

    if most(_INLINE.fullmatch):
        for number, line in enumerate(lines, 1):
            yield from (Row(number, word.split("|")) for word in _FIELD.findall(line))
            yield Row(number, [])
    elif most(_has_commas) and not most(_has_a_spaced_tag):
        dialect = find_layout(source.sample, separators=";,").dialect
        read = best_reading(lines, 1, dialect, goes_on=False)
        if read.fault:
            raise W2vError(f"{source.name}, {read.fault}")
        for number, cells in zip(read.lines, read.cells, strict=True):
            yield Row(number, list(map(str.strip, cells)) if "".join(cells).strip() else [])
    else:
        has_tabs = most(re.compile(r"\t").search)
        yield from (Row(at, _fields(line, has_tabs)) for at, line in enumerate(lines, 1))


def _has_commas(line: str) -> bool:
    return ("," in line or ";" in line) and "\t" not in line


def _has_a_spaced_tag(line: str) -> bool:
    return " " in line and bool(TAG.fullmatch(line.split(" ")[-1])) and ", " not in line[1:]


def _fields(line: str, has_tabs: bool) -> list[str]:
    """Between tabs a word may hold a space."""
    if not line.strip():
        return []
    if has_tabs and "\t" in line.strip():
        line = line.rstrip(" \t")
        is_quoted = line.endswith('"') or '""""' in line.split("\t")  # else `""` is a word
        cells = split_line(line, "\t") if is_quoted else line.split("\t")
        return [cell.strip(" ") for cell in cells]
    return _FIELD.findall(line)
