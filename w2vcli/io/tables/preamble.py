"""The rows that reports and surveys put above and below the header of a table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile

MAX_TITLE_ROWS = 20
_ENOUGH_ROWS = 20  # to tell that a column has no rare values
Rows = Sequence[list[str]]
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")
_NOTE_NAME = re.compile(r":$|^(exported|generated|printed|prepared) (by|on|at|from)$", re.I)
_QUALTRICS_NAMES = {("StartDate", "Start Date"), ("ResponseId", "Response ID")}


def filled(row: list[str]) -> int:
    return sum(map(bool, row))


def pattern(cell: str) -> str:
    """What the cells of a column of ids or dates have in common."""
    return re.sub(r"\d+", "0", cell[:100].lower())


def preamble_sizes(rows: Rows) -> range:
    """How many rows of one or two cells, such as `Exported by, Ann`, may start a report."""
    usual = Counter(map(filled, rows)).most_common(1)[0][0] if rows else 0
    least = _run(filled(row) <= 2 for row in rows) if usual > 2 else 0
    doubtful = 0
    if usual == 2:  # the preamble is as wide as the table, so only its cells give it away
        if 2 * sum(map(_is_note, rows)) <= len(rows):
            least = _run(filled(row) < 2 or _is_note(row) for row in rows)
        doubtful = _strangers(rows[least:])  # one of them is the header
    return range(least, min(least + max(doubtful, 1), MAX_TITLE_ROWS, len(rows)))


def subheader_count(rows: Rows) -> int:
    """Below the names, Qualtrics writes a row of questions and, in CSV, a row of import ids."""
    for at, row in enumerate(rows[1:3], 1):
        if any(cell.startswith('{"ImportId"') for cell in row):
            return at
    return int(len(rows) > 1 and not _QUALTRICS_NAMES.isdisjoint(zip(*rows[:2], strict=False)))


def _is_note(row: list[str]) -> bool:
    """As `Period:, May` and `Exported on, 2026-01-02` are."""
    if len(cells := _cells(row)) != 2 or cells[1].endswith(":"):
        return False
    return bool(_NOTE_NAME.search(cells[0]) or _DATE.match(cells[1]))


def _strangers(rows: Rows) -> int:
    """How many first rows have values of their own in a column whose other values all recur."""
    pairs = {at: cells for at, row in enumerate(rows) if len(cells := _cells(row)) == 2}
    for column in zip(*pairs.values(), strict=True):
        for values in column, list(map(pattern, column)):
            counts = Counter(values)
            lone = [counts[value] == 1 for value in values[:-1]]  # the last row may be a total
            if 0 < _run(lone) == sum(lone) <= len(values) - _ENOUGH_ROWS:
                return list(pairs)[sum(lone) - 1] + 1
    return 0


def _cells(row: list[str]) -> list[str]:
    return list(filter(None, row))


def _run(truths: Iterable[bool]) -> int:
    return sum(takewhile(bool, truths))
