"""Reading benchmarks and lists of words: rated pairs, analogy questions, words and their pairs."""

import math
import re
from collections.abc import Callable
from itertools import permutations, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from w2vcli.errors import W2vError
from w2vcli.io.containers import as_folders, files_of, is_about_the_data
from w2vcli.io.opening import Source, name_of
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_tables
from w2vcli.io.tables.cells import COMMENT, is_number, share
from w2vcli.io.tables.header import Expected, note_titles, usual_width
from w2vcli.io.tables.table import SAMPLE_ROWS, Row, name_key
from w2vcli.report import note

MAX_LINES, MAX_LINE_CHARACTERS, MAX_COLUMNS = 2_000_000, 100_000, 1_000
_MOST_TITLES = 10
_MOST_KINDS = 12
_A_PAIR = "two words and a rating, as in `tiger cat 7.35`"
_WORD_NAME = r"(word|term|w)[12ab]"
_RATING_NAME = re.compile(r"sim|score|mean|rating|human|gold|average|related")
_MARK = re.compile("</?[bB]>")
_TAG_SUFFIX = re.compile(r".+-[nvja]")  # MEN's lemma form: sun-n
_A_QUESTION = "four words, as in `man king woman queen`, or `: section name`"
_PLACES = ["(word|w)[1a]|a", "(word|w)[2b]|b", "(word|w)[3c]|c", "(word|w)[4d]|d|target|answer"]
_QUESTION_NAME = "|".join(_PLACES)
_SECTION_NAME = re.compile(r"(sub)?(type|category|section|relation)")
# Google's gram1 to gram9, MSR's parts of speech, and BATS's inflections and derivations.
_SYNTACTIC = re.compile(r"(?i:gram)|(JJ|NN|VB)[A-Z]*_|[ID]\d\d\b")
_NO_QUESTIONS = re.compile(r"metadata.*|.*\.(answers|md|pdf)", re.IGNORECASE)
Parsed = TypeVar("Parsed")


class Context(NamedTuple):
    """Running text around one use of a word, which SCWS marks as `<b> word </b>`."""

    before: str
    word: str
    after: str


class Pair(NamedTuple):
    first: str
    second: str
    rating: float
    contexts: tuple[Context, Context] | None = None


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


class _File:
    """A file's header as `name_key` spells it, and its rows without comments and blank ends."""

    def __init__(self, path: Source, options: ReadOptions, names: str, cells: int):
        self.name, self.header, self.rows = name_of(path), list[str](), list[Row]()
        expected = Expected(names, cells, has_bare_quotes=True)
        for count, table in enumerate(open_tables([path], options, expected)):
            if count:
                raise W2vError(f"{self.name} holds several files or sheets. Give them one by one.")
            self.header = list(map(name_key, table.header or ()))
            for line, row in table.rows():
                if line > MAX_LINES or sum(map(len, row)) > MAX_LINE_CHARACTERS:
                    limit = f"at most {MAX_LINES:,} lines of {MAX_LINE_CHARACTERS:,} characters"
                    raise Row(line, row).unlike(limit, self.name)
                # Files that were joined keep their byte-order marks.
                row = [cell.strip(" \xa0\ufeff") for cell in row]
                # A file typed by hand mixes tabs and spaces, and pasting brings no-break spaces.
                if sum(map(bool, row)) < cells == len(words := " ".join(row).split()):
                    row = words
                while row and not row[-1]:
                    row.pop()
                if row and not COMMENT.match(row[0]):
                    self.rows.append(Row(line, row))

    def columns(self, rows: list[Row]) -> list[list[str]]:
        """The cells that are not blank, of as many columns as the header or most rows have."""
        sample = [row.cells for row in rows]
        width = len(self.header) or usual_width(sample)
        if width > MAX_COLUMNS:
            raise rows[0].unlike(f"at most {MAX_COLUMNS:,} columns", self.name)
        return [list(filter(None, cells)) for cells in zip_longest(*sample)][:width]

    def parsed(self, parse: Callable[[list[str]], Parsed | None], expected: str) -> list[Parsed]:
        """A row that gives None is an error, unless it stands above the data as a title."""
        found = [parse(row.cells) for row in self.rows]
        above = found[: 1 if self.header else _MOST_TITLES + 1]
        start = next((at for at, item in enumerate(above) if item is not None), 0)
        if None in found[start:]:
            raise self.rows[found.index(None, start)].unlike(expected, self.name)
        note_titles(self.name, [row.line for row in self.rows[:start]])
        return [item for item in found if item is not None]


def read_words(path: Source, options: ReadOptions) -> list[str]:
    """A word on each line, the words of a lone line, or a table's first column of words."""
    file = _File(path, options, "words?", cells=1)
    if len(file.rows) == 1 and not file.header:
        return list(filter(None, file.rows[0].cells))
    if len(columns := file.columns(file.rows)) < 2:
        return [", ".join(row.cells) for row in file.rows]
    named = [c for c, name in zip(columns, file.header, strict=False) if name in ("word", "words")]
    return [*named, *(cells for cells in columns if not all(map(is_number, cells))), columns[0]][0]


def read_word_pairs(path: Source, options: ReadOptions) -> list[tuple[str, str]]:
    """The first two cells of each row."""
    rows = _File(path, options, _WORD_NAME, cells=2).rows
    return [(cells[0], cells[1]) for _, cells in rows if len(cells) > 1]


def read_pairs(path: Source, encoding: str | None = None) -> list[Pair]:
    """In the layouts of WordSim-353, SimLex-999, MEN, SCWS and their like."""
    file = _File(path, ReadOptions(encoding=encoding), _WORD_NAME, cells=3)
    if not file.rows:
        raise W2vError(f"{file.name} has no pairs. Each line should hold {_A_PAIR}.")
    columns = file.columns(file.rows[:SAMPLE_ROWS])
    numbers = [at for at, cells in enumerate(columns) if share(cells, is_number) >= 0.5]
    contexts = [at for at, cells in enumerate(columns) if share(cells, _MARK.search) >= 0.5]
    texts = [at for at, cells in enumerate(columns) if cells and at not in numbers + contexts]
    named = [at for at, name in enumerate(file.header) if re.fullmatch(_WORD_NAME, name)]
    untagged = [at for at in texts if max(map(len, columns[at])) > 1]  # SCWS has `n` and `v`
    # A language or a part of speech has a few values that come again and again.
    few = min(_MOST_KINDS, len(file.rows) / 2)
    varied = [at for at in untagged if len(set(columns[at])) > few]
    words = next((found[:2] for found in (named, varied, untagged, texts) if len(found) > 1), [])
    if not (words and (numbers := [at for at in numbers if at not in words])):
        raise file.rows[0].unlike(_A_PAIR, file.name)
    after = [at for at in numbers if at > words[1]] or numbers[-1:]  # any before it are ids
    ratings = after[:1] if contexts else _ratings(file, numbers, after)

    def parse(cells: list[str]) -> Pair | None:
        if len(cells) > len(columns) == ratings[0] + 1 and cells[len(columns)].isdigit():
            return None  # a decimal comma without quotes
        cells = cells + [""] * len(columns)
        given = [_number_in(cells[at]) for at in ratings if cells[at] not in ("", "NA", "-")]
        uses = [_MARK.split(cells[at], maxsplit=2) for at in contexts]
        if not (given and math.isfinite(sum(given))) or any(len(use) < 3 for use in uses):
            return None
        both = tuple(Context(*map(str.strip, use)) for use in uses)
        pair = Pair(cells[words[0]], cells[words[1]], sum(given) / len(given))
        return pair._replace(contexts=both if len(both) == 2 else None) if all(pair[:2]) else None

    pairs = file.parsed(parse, _A_PAIR + ", with each word marked `<b> so </b>`" * bool(contexts))
    if all(_TAG_SUFFIX.fullmatch(word) for pair in pairs for word in pair[:2]):
        return [pair._replace(first=pair.first[:-2], second=pair.second[:-2]) for pair in pairs]
    return pairs


def _ratings(file: _File, numbers: list[int], after: list[int]) -> list[int]:
    """The columns to average: one named like `score`, a mean, all raters', or else the first."""
    stems = {at: name.rstrip("0123456789") for at, name in enumerate(file.header) if at in numbers}
    named = [at for at, stem in stems.items() if _RATING_NAME.search(stem)]
    lone = [at for at in named if [*stems.values()].count(stems[at]) == 1]  # not score1, score2
    if len(columns := lone[:1] or named or after) == 1:
        return columns
    whole = (cells for _, cells in file.rows[:SAMPLE_ROWS] if len(cells) > columns[-1])
    table = np.array([[_number_in(cells[at]) for at in columns] for cells in whole])
    table = table[np.isfinite(table).all(axis=1)].T
    for at in (0, -1) if len(columns) > 2 and table.size else ():
        rest = np.delete(table, at, axis=0)
        has_the_fractions = (table[at] % 1).any() and not (rest % 1).any()
        if has_the_fractions or np.allclose(table[at], rest.mean(axis=0), atol=0.051):
            return [columns[at]]
    if (stems and len({stems[at] for at in columns}) == 1) or _agree(table):
        note(f"{file.name} has {len(columns)} columns of ratings; their mean is used.")
        return columns
    note(f"{file.name} has several columns of numbers; column {columns[0] + 1} is used.")
    return columns[:1]


def _agree(table: np.ndarray) -> bool:
    """Whether all are raters: unlike a deviation or a count, they share a scale and correlate."""
    if table.shape[1] < 3 or not np.ptp(table, axis=1).all():
        return False
    highest = table.max(axis=1)
    return bool(np.corrcoef(table)[0].min() > 0.2 and 2 * highest.min() > highest.max())


def _number_in(text: str) -> float:
    return float(text.replace(",", ".")) if is_number(text) else math.nan


def read_questions(path: Source, encoding: str | None = None) -> list[Question]:
    """Of a file, a folder or an archive. Without a section, a question's is its file's name."""
    options, questions = ReadOptions(encoding=encoding), []
    with as_folders([path]) as [found]:
        for file in map(Path, files_of([found])):
            is_other = is_about_the_data(file.name) or _NO_QUESTIONS.fullmatch(file.name)
            questions += _questions(file, options) if file == found or not is_other else []
    if not questions:
        raise W2vError(f"{name_of(path)} has no questions. Each line should hold {_A_QUESTION}.")
    return questions


def _questions(path: Path, options: ReadOptions) -> list[Question]:
    file, section = _File(path, options, _QUESTION_NAME, cells=4), Path(name_of(path)).stem
    # MSR's questions have three words; a second file's lines have a kind and the answer.
    if path.suffix == ".questions" and path.with_suffix(".answers").is_file():
        answers = _File(path.with_suffix(".answers"), options, _QUESTION_NAME, cells=2).rows
        if len(answers) != len(file.rows):
            raise W2vError(f"{file.name} has {len(file.rows)} lines for {len(answers)} answers.")
        for (_, cells), (_, answer) in zip(file.rows, answers, strict=True):
            cells[:] = [*answer[:-1], *cells, answer[-1]]
    columns = file.columns([row for row in file.rows if not _is_section(row.cells)])
    if len(columns) == 2 and len(file.rows) > 1:
        return _from_pairs(file, section)
    words, sections = _question_columns(file, columns)
    title = file.rows[0].cells if file.rows[1:] and _is_section(file.rows[1].cells) else None

    def parse(cells: list[str]) -> list[Question] | None:
        nonlocal section
        if _is_section(cells):
            section = " ".join(cells)[1:].strip() or section
            return []
        if cells is title or not max(words + sections) < len(cells) <= max(len(columns), 4):
            return None
        a, b, c, d = asked = [cells[at] for at in words]
        own = cells[sections[0]] if sections else ""
        return [Question(own or section, a, b, c, d)] if all(asked) else None

    return [question for found in file.parsed(parse, _A_QUESTION) for question in found]


def _question_columns(file: _File, columns: list[list[str]]) -> tuple[list[int], list[int]]:
    """The columns of the four words and of any section, by name or else by their cells."""
    names = list(enumerate(file.header))
    words = [at for place in _PLACES for at, name in names if re.fullmatch(place, name)]
    sections = [at for at, name in names if _SECTION_NAME.fullmatch(name)][-1:]
    if len(words) != 4 and len(columns) > 4:
        words = [at for at, cells in enumerate(columns) if not all(map(str.isdigit, cells))]
        ends = words[:1] + words[-1:] if len(words) == 5 else []
        ends = sorted(ends, key=lambda at: len(set(columns[at])))
        sections = [at for at in ends[:1] if 2 * len(set(columns[at])) <= len(columns[at])]
        words = [at for at in words if at not in sections]
    if len(words) != 4 and (sections or len(columns) > 4):
        asked = (row for row in file.rows if not _is_section(row.cells))
        raise next(asked, Row(1, file.header)).unlike("columns for four words", file.name)
    return words if len(words) == 4 else [0, 1, 2, 3], sections


def _from_pairs(file: _File, section: str) -> list[Question]:
    """Every two pairs make a question, and any answer between slashes is right."""

    def parse(cells: list[str]) -> tuple[str, str, tuple[str, ...]] | None:
        answers = list(filter(None, map(str.strip, cells[-1].split("/"))))
        is_pair = len(cells) == 2 and cells[0] and answers
        return (cells[0], answers[0], tuple(answers[1:])) if is_pair else None

    if len(file.rows) * (len(file.rows) - 1) > MAX_LINES:
        raise W2vError(f"The pairs of {file.name} make over {MAX_LINES:,} questions.")
    pairs = file.parsed(parse, "a word and its answers, as in `man king/monarch`")
    return [Question(section, a, b, *asked) for (a, b, _), asked in permutations(pairs, 2)]


def _is_section(cells: list[str]) -> bool:
    return cells[0] == ":" or (cells[0].startswith(":") and len(cells) != 4)
