"""Where the titles and the header of a table end, judged on its first rows.

The header is the row with the most names that the command knows, or else a first row that is unlike
those below it. A cell that comes again in its column is data, and no name.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from w2vcli.io.tables.cells import KNOWN_NAMES, TEXT_NAMES, is_number, is_prose, spaced_share
from w2vcli.io.tables.table import name_key
from w2vcli.report import listing, note

MAX_TITLE_ROWS = 20
_LONGEST_NAME = 80
_COMPOUND = r"_|[a-z][A-Z ]"  # `user_id` and `InvoiceNo` are no items
_DATE = r"\d+[-/.]\d+[-/.]\d+"
_NOTE_NAME = r"(?i):$|^(exported|generated|printed|prepared) (by|on|at|from)$"
_QUALTRICS_NAMES = {("StartDate", "Start Date"), ("ResponseId", "Response ID")}
Cells = Sequence[list[str]]


class Expected(NamedTuple):
    """What a command knows of its files, which settles what their content leaves open."""

    names: str = KNOWN_NAMES  # a pattern for their columns' names, as `name_key` spells them
    # The fewest cells in a row of words or ids, such as 4 for `man king woman queen`. Such a file
    # is never prose, spaces may separate its cells, and its rows may differ in width.
    cells: int = 0
    has_bare_quotes: bool = False  # between tabs, a quote is a word and opens no cell
    has_lists: bool = False  # a list in JSON is one cell, and no row
    has_labels: bool = False  # so a file that comes alone is a table, if it can be one
    is_streamed: bool = False  # a pipe is judged on what has arrived
    asked: Collection[str] = ()  # the columns that options name

    def is_name(self, cell: str) -> bool:
        asked = () if cell.isdigit() else map(name_key, self.asked)
        return bool(re.fullmatch(self.names, key := name_key(cell))) or key in asked


class Heading(NamedTuple):
    """All that stands above the data."""

    titles: int  # rows
    header: list[str] | None
    named: bool = False  # the header has a name that is known, or was asked for
    subheaders: Cells = ()  # rows below the header that describe the columns

    @property
    def size(self) -> int:
        return self.titles + (self.header is not None) + len(self.subheaders)

    def report(self, name: str, lines: Sequence[int]) -> None:
        note_titles(name, lines[: self.titles])
        if self.header and not self.named:
            names = listing(list(filter(None, self.header)))
            note(f"{name}: took {names} for the names of the columns.")
        if self.subheaders:
            below = listing(lines[self.titles + 1 : self.size])
            note(f"{name}: took line {below} for more of the header, not for data.")


def note_titles(name: str, lines: Sequence[int]) -> None:
    if lines:
        note(f"{name}: took line {listing(lines)} for a title, not for data.")


def find_head(rows: Cells, expected: Expected) -> Heading:
    """The rows must have stripped cells, and none may be blank."""
    start = _count_titles(rows, has_notes=not expected.cells)
    if count := _subheader_count(rows[start:]):
        return Heading(start, rows[start], named=True, subheaders=rows[start + 1 :][:count])
    names = [_named_columns(row, rows, expected) for row in rows[:MAX_TITLE_ROWS]]
    if len(most := max(names, key=len, default=[])) > 1:
        return Heading(at := names.index(most), rows[at], named=True)
    if rows and names[start] and _agrees_with_its_name(rows[start:], names[start][0], expected):
        return Heading(start, rows[start], named=True)
    # A list of words may start with `score` or `id`, but seldom with `text`.
    lone = expected if expected.cells else expected._replace(names="|".join(TEXT_NAMES))
    if rows and len(rows[0]) == 1 and lone.is_name(rows[0][0]):
        return Heading(0, rows[0], named=True)
    # The first row of words or ids is often unlike the others, so only numbers count there.
    if _is_unlike(rows[start:], by_numbers=bool(expected.cells)):
        return Heading(start, rows[start])
    return Heading(0 if expected.cells else start, None)


def filled(row: Iterable[str]) -> int:
    return sum(map(bool, row))


def usual_width(rows: Cells) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def regularity(rows: Cells) -> float:
    """The share of rows that have the usual number of cells, if that is more than one."""
    width = usual_width(rows)
    return sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0.0


def _named_columns(row: list[str], rows: Cells, expected: Expected) -> list[int]:
    known = [at for at, cell in enumerate(row) if expected.is_name(cell)] if filled(row) > 1 else []
    others = [other for other in rows if other != row] if known else []
    if known and expected.cells and _is_basket(row, others, known, expected):
        return []
    return [at for at in known if row[at] not in _column(others, at)]


def _is_basket(row: list[str], others: Cells, known: list[int], expected: Expected) -> bool:
    """It may hold `from` and `books`, but its words recur, or the rows have other widths."""
    uses = Counter(chain(row, *others))
    if sum(cell.isalpha() and uses[cell] > 1 for cell in set(row)) > max(1, filled(row) / 4):
        return True
    names = {row[at] for at in known}
    if any(re.search(_COMPOUND, name) or name in expected.asked for name in names):
        return False
    # Most rows of a table may leave out the same last cells, or end in the same empty ones.
    widths = {*range(filled(row), len(row) + 2), max(usual_width(others), known[-1] + 1)}
    fitting = sum(len(other) in widths for other in others)
    return 2 * len(names) < filled(row) and 2 * fitting <= len(others)


def _agrees_with_its_name(rows: Cells, named: int, expected: Expected) -> bool:
    """One known name may be a word of the data, so the rest of the first row must be names too."""
    first, others = rows[0], [row for row in rows if row != rows[0]]
    if any(is_number(cell) or len(cell) >= _LONGEST_NAME for cell in first):
        return False
    if any(cell and cell in _column(others, at) for at, cell in enumerate(first)):
        are_known = not expected.cells and all(map(expected.is_name, first))
        return are_known or is_prose(_column(others, named))  # `message,spam` above `Win now,spam`
    return 2 * sum(len(row) == len(first) for row in others) >= len(others)


def _is_unlike(rows: Cells, by_numbers: bool = False) -> bool:
    """Whether the first row is unlike those below it, as a header in any language is."""
    if len(rows) < 3 or any(map(is_number, first := rows[0])):
        return False
    columns = [_column(rows[1:], at) for at in range(len(first))]
    if (names_numbers := any(map(_names_numbers, first, columns))) or by_numbers:
        differs = names_numbers and (not by_numbers or len(first) == usual_width(rows))
    elif all(spaced_share(column) > 0.5 for column in columns):
        differs = not spaced_share(first)
    else:  # One long cell is a text, so the row is data. Several are the questions of a survey.
        differs = sum(len(cell.split()) > 3 or len(cell.encode()) > 45 for cell in first) != 1
    places = (at for at, cell in enumerate(first) if cell)
    return differs and not any(patterns_in([first], n) <= patterns_in(rows[1:], n) for n in places)


def _column(rows: Cells, at: int) -> list[str]:
    return [row[at] for row in rows if row[at:]]


def _names_numbers(cell: str, column: list[str]) -> bool:
    is_word = cell[:2].isalpha() and cell.lower() not in ("na", "nan", "null", "none")
    return is_word and len(column) > 2 and all(map(is_number, column))


def patterns_in(rows: Cells, at: int) -> set[str]:
    """What the cells of a column of ids or dates have in common: `r0x` for `R17x` and `R4x`."""
    return {re.sub(r"\d+", "0", cell[:100].lower()) for cell in _column(rows, at)}


def _count_titles(rows: Cells, has_notes: bool) -> int:
    """Rows of one cell may stand above a table, and so may notes such as `Exported by, Ann`."""
    usual = Counter(map(filled, rows)).most_common(1)[0][0] if rows and has_notes else 0
    count = _run(filled(row) <= 1 + (usual > 2) for row in rows) if usual_width(rows) > 1 else 0
    if usual == 2 and _is_note(rows[count]) and 2 * sum(map(_is_note, rows)) <= len(rows):
        # Notes have two cells, as this table has. So its header is sought among the rows that
        # come before the first whose last cell recurs, as a class does.
        count = _run(filled(row) < 2 or _is_note(row) for row in rows)
        last = Counter(row[-1] for row in rows)
        lone = _run(last[row[-1]] == 1 or at < count for at, row in enumerate(rows))
        doubtful = range(count, lone if lone < min(MAX_TITLE_ROWS, len(rows)) else 0)
        count = max((at for at in doubtful if _is_unlike(rows[at:])), default=count)
    return count if count < min(MAX_TITLE_ROWS, len(rows)) else 0


def _is_note(row: list[str]) -> bool:
    """Whether it is a remark on the file, such as `Period:, May` or `Exported on, 2026-01-02`."""
    if len(cells := list(filter(None, row))) != 2 or cells[1].endswith(":"):
        return False
    return bool(re.search(_NOTE_NAME, cells[0]) or re.match(_DATE, cells[1]))


def _subheader_count(rows: Cells) -> int:
    """Below the names, Qualtrics writes a row of questions and, in CSV, a row of import ids."""
    for at, row in enumerate(rows[1:3], 1):
        if any(cell.startswith('{"ImportId"') for cell in row):
            return at
    return int(len(rows) > 1 and not _QUALTRICS_NAMES.isdisjoint(zip(*rows[:2], strict=False)))


def _run(truths: Iterable[bool]) -> int:
    return sum(takewhile(bool, truths))
