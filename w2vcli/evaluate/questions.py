"""Reading analogy questions: four words a line, in sections that start with `: name`."""

import re
from pathlib import Path
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.evaluate.table import MAX_TITLE_ROWS, Row, bad_row, note_titles, read_table
from w2vcli.io.opening import Source, name_of

_EXPECTED = "four words, as in `man king woman queen`, or `: section name`"
_HEADER = re.compile(r"(word|w)[ _]?[1-4a-d]|[a-d]|target|answer|expected", re.IGNORECASE)


class Question(NamedTuple):
    """`a` is to `b` as `c` is to `d`: the answer is sought at b − a + c."""

    section: str
    a: str
    b: str
    c: str
    d: str

    @property
    def is_syntactic(self) -> bool:
        """Google's questions name their grammar sections gram1 to gram9."""
        return self.section.lower().startswith("gram")


def read_questions(path: Source, encoding: str | None = None) -> list[Question]:
    """Questions that come before any section are given the file's name as theirs."""
    rows = [
        Row(line, [field for field in fields if field])
        for line, fields in read_table(path, encoding, width=4)
    ]
    start = _first_content(rows)
    section, questions = Path(name_of(path)).stem, []
    for row in rows[start:]:
        if _is_section(row):
            section = " ".join(row.fields)[1:].strip() or section
        elif len(row.fields) == 4:
            questions.append(Question(section, *row.fields))
        else:
            raise bad_row(path, row, _EXPECTED)
    if not questions:
        raise W2vError(f"{name_of(path)} has no questions. Each line should hold {_EXPECTED}.")
    note_titles(path, [row for row in rows[:start] if not _is_header(row)])
    return questions


def _first_content(rows: list[Row]) -> int:
    if len(rows) > 1 and _is_section(rows[1]) and not _is_section(rows[0]):
        return 1  # a title, even if it happens to have four words
    for at, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        if _is_section(row) or (len(row.fields) == 4 and not _is_header(row)):
            return at
    return 0


def _is_section(row: Row) -> bool:
    first = row.fields[0]
    return first == ":" or (first.startswith(":") and len(row.fields) != 4)


def _is_header(row: Row) -> bool:
    return all(map(_HEADER.fullmatch, row.fields))
