"""Reading analogy questions: four words a line, a table with more columns, or BATS's pairs."""

import re
from collections import Counter
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.evaluate.table import MAX_LINES, MAX_TITLE_ROWS, Row, bad_row, note_titles, read_table
from w2vcli.io.files.folders import files_of, is_about_the_data
from w2vcli.io.files.unpacking import as_folders
from w2vcli.io.opening import Source, name_of

_EXPECTED = "four words, as in `man king woman queen`, or `: section name`"
_HEADER = re.compile(r"(word|w)[ _]?[1-4a-d]|[a-d]|target|answer|expected", re.IGNORECASE)
_SECTION_HEADER = re.compile(r"(sub)?(type|category|section|relation)", re.IGNORECASE)
# Google's gram1 to gram9, MSR's parts of speech, and BATS's inflections and derivations.
_SYNTACTIC = re.compile(r"(?i:gram)|(JJ|NN|VB)[A-Z]*_|[ID]\d\d\b")
_NO_QUESTIONS = re.compile(r"metadata.*|.*\.(answers|md|pdf)", re.IGNORECASE)


class Question(NamedTuple):
    """`a` is to `b` as `c` is to `d`: the answer is sought at b − a + c."""

    section: str
    a: str
    b: str
    c: str
    d: str
    also_right: tuple[str, ...] = ()

    @property
    def is_syntactic(self) -> bool:
        return bool(_SYNTACTIC.match(self.section))


def read_questions(path: Source, encoding: str | None = None) -> list[Question]:
    """Of a file, a folder or an archive. Without a section, a question's is its file's name."""
    with as_folders([path]) as [found]:
        files = list(map(Path, files_of([found])))
        files = [file for file in files if file == found or _may_hold_questions(file.name)]
        questions = [question for file in files for question in _read_file(file, encoding)]
    if not questions:
        raise W2vError(f"{name_of(path)} has no questions. Each line should hold {_EXPECTED}.")
    return questions


def _may_hold_questions(name: str) -> bool:
    return not (is_about_the_data(name) or _NO_QUESTIONS.fullmatch(name))


def _read_file(path: Path, encoding: str | None) -> list[Question]:
    rows = read_table(path, encoding, width=4)
    section, questions = Path(name_of(path)).stem, []
    if path.suffix == ".questions" and (answers := path.with_suffix(".answers")).is_file():
        rows = _with_answers(rows, answers, encoding)
    if found := _from_table(rows, section, path):
        return found
    rows = [Row(line, list(filter(None, fields))) for line, fields in rows]
    if 2 * sum(len(row.fields) == 2 and not _is_section(row) for row in rows) > len(rows) > 1:
        return _from_pairs(rows, section, path)
    start = _first_content(rows)
    for row in rows[start:]:
        if _is_section(row):
            section = " ".join(row.fields)[1:].strip() or section
        elif len(row.fields) == 4:
            a, b, c, d = row.fields
            questions.append(Question(section, a, b, c, d))
        else:
            raise bad_row(path, row, _EXPECTED)
    note_titles(path, [row for row in rows[:start] if not _is_header(row)])
    return questions


def _with_answers(rows: list[Row], path: Path, encoding: str | None) -> list[Row]:
    """MSR's questions have three words; a second file's lines have a kind and the answer."""
    answers = read_table(path, encoding, width=2)
    if len(answers) != len(rows):
        raise W2vError(f"{path} has {len(answers):,} answers for {len(rows):,} questions.")
    pairs = zip(rows, (answer.fields for answer in answers), strict=True)
    return [Row(row.line, [*answer[:-1], *row.fields, answer[-1]]) for row, answer in pairs]


def _from_table(rows: list[Row], section: str, path: Path) -> list[Question]:
    """Rows of more than four fields, which may also hold a number and a section. Else none."""
    width = max(Counter(len(row.fields) for row in rows[:200]).most_common(1), default=(0,))[0]
    for start, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        names = dict(enumerate(row.fields))
        words = [at for at, name in names.items() if _HEADER.fullmatch(name)]
        sections = [at for at, name in names.items() if _SECTION_HEADER.fullmatch(name)][-1:]
        if len(words) == 3 and sections:
            raise bad_row(path, row, "columns for four words")
        if len(words) == 4 and width > 4:
            note_titles(path, rows[:start])
            words.sort(key=lambda at: _place_in_question(names[at]))
            return _in_columns(rows[start + 1 :], words, sections, section, path)
    if width <= 4:
        return []
    columns = list(zip(*(row.fields for row in rows if len(row.fields) == width), strict=True))
    words = [at for at, cells in enumerate(columns) if not all(map(str.isdigit, cells))]
    variety = {at: len(set(columns[at])) for at in words[:1] + words[-1:]}
    sections = [min(variety, key=variety.__getitem__)] if len(words) == 5 else []
    words = [at for at in words if at not in sections]
    if len(words) != 4 or any(2 * variety[at] > len(rows) for at in sections):
        return []
    return _in_columns(rows, words, sections, section, path)


def _in_columns(
    rows: list[Row], words: list[int], sections: list[int], section: str, path: Path
) -> list[Question]:
    questions = []
    for row in rows:
        if len(row.fields) <= max(words + sections) or not all(row.fields[at] for at in words):
            raise bad_row(path, row, _EXPECTED)
        a, b, c, d = (row.fields[at] for at in words)
        own = row.fields[sections[0]] if sections else ""
        questions.append(Question(own or section, a, b, c, d))
    return questions


def _place_in_question(name: str) -> int:
    is_answer = name.lower() in ("target", "answer", "expected")
    return 3 if is_answer else "1234abcd".index(name[-1].lower()) % 4


def _from_pairs(rows: list[Row], section: str, path: Path) -> list[Question]:
    """Every two pairs make a question, and any answer between slashes is right."""
    if len(rows) * (len(rows) - 1) > MAX_LINES:
        raise W2vError(f"The {len(rows):,} pairs of {path} make over {MAX_LINES:,} questions.")
    pairs = []
    for row in rows:
        answers = list(filter(None, map(str.strip, row.fields[-1].split("/"))))
        if len(row.fields) != 2 or not answers:
            raise bad_row(path, row, "a word and its answers, as in `man king/monarch`")
        pairs.append((row.fields[0], answers[0], tuple(answers[1:])))
    return [Question(section, a, b, *asked) for (a, b, _), asked in permutations(pairs, 2)]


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
