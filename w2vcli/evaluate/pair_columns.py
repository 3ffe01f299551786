"""In a file of rated pairs: where the pairs start, and which columns hold words and ratings."""

import math
import re
from collections import Counter
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from w2vcli.evaluate.table import MAX_TITLE_ROWS, Row, bad_row
from w2vcli.io.opening import Source, name_of
from w2vcli.report import note

EXPECTED = "two words and a rating, as in `tiger cat 7.35`"
_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d++)?", re.IGNORECASE | re.ASCII)
WORD_HEADER = re.compile(r"(word|term|w)[ _-]?[12ab]", re.IGNORECASE)
_RATING_HEADER = re.compile(r"sim|score|mean|rating|human|gold|average|related", re.IGNORECASE)
_SPREAD_HEADER = re.compile(r"sd|std|dev|var|count|freq|rank|conc", re.IGNORECASE)
_TAG = re.compile("[A-Za-z]")  # a part of speech, or the kind of relation
_MOST_COLUMNS = 1_000
_MOST_KINDS = 12
_SAMPLE_ROWS = 200


class Layout(NamedTuple):
    words: list[int]
    ratings: list[int]  # several are averaged
    contexts: list[int]
    width: int  # as the header has it, if that names just two words and a rating


def first_pair(rows: list[Row]) -> int:
    """The row after a header, or else the first with its rating where most rows have theirs."""
    for at, row in enumerate(rows[: min(MAX_TITLE_ROWS, len(rows) - 1)]):
        if sum(bool(WORD_HEADER.fullmatch(name)) for name in row.fields) == 2:
            return at + 1
    # From the end, so that of two shapes that are as common, a title's never wins.
    shapes = Counter(tuple(map(_is_number, row.fields)) for row in reversed(rows[:_SAMPLE_ROWS]))
    usual = next((shape for shape, _ in shapes.most_common() if len(shape) > 2 and any(shape)), ())
    for at, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        has_other_raters = usual[2:4] == (True, True) and len(row.fields) > 2
        is_whole = len(row.fields) == len(usual) or has_other_raters
        if is_whole and all(map(_is_number, compress(row.fields, usual))):
            return at
    return 0


def find_columns(rows: list[Row], header: list[str], path: Source) -> Layout:
    sample = [row.fields for row in rows[:_SAMPLE_ROWS]]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    if width > _MOST_COLUMNS:
        raise bad_row(path, rows[0], f"at most {_MOST_COLUMNS:,} columns")
    columns = list(zip(*(fields for fields in sample if len(fields) == width), strict=True))
    named_width = 3 if len(header) == 3 and WORD_HEADER.fullmatch(header[0]) else width
    header = header if len(header) == width else []
    numbers = [
        at for at in range(width) if 2 * sum(map(_is_number, columns[at])) >= len(columns[at])
    ]
    texts = [at for at in range(width) if at not in numbers and any(map(_has_letters, columns[at]))]
    contexts = [at for at in texts if any("<b>" in field.lower() for field in columns[at])]
    words = _word_columns(columns, texts, contexts, header)
    contexts = [at for at in contexts if at not in words]
    numbers = [at for at in numbers if at not in words]
    has_one_word = len(texts) == 1 and len(rows) > 1  # as a file of vectors has
    if not numbers or has_one_word:
        raise bad_row(path, rows[0], EXPECTED)
    numbers = [at for at in numbers if not _counts_rows(columns[at])] or numbers[-1:]
    values = {at: np.array(list(map(number_in, columns[at]))) for at in numbers}
    ratings = _titled(numbers, header) or [at for at in numbers if at > words[1]] or numbers
    if contexts:
        ratings = ratings[:1]
    elif len(ratings) > 1:
        ratings = _among_several({at: values[at] for at in ratings}, header, path)
    return Layout(words, ratings, contexts if len(contexts) == 2 else [], named_width)


def _word_columns(
    columns: list[tuple[str, ...]], texts: list[int], contexts: list[int], header: list[str]
) -> list[int]:
    """The two that the header names, or else the first two that are most like words."""
    named = [at for at, name in enumerate(header) if WORD_HEADER.fullmatch(name)]
    untagged = [at for at in texts if not all(map(_TAG.fullmatch, columns[at]))]
    varied = [at for at in untagged if at not in contexts and not _is_a_kind(columns[at])]
    return next(found for found in (named, varied, untagged, texts, [0, 1]) if len(found) >= 2)[:2]


def _titled(numbers: list[int], header: list[str]) -> list[int]:
    """The first column that is named as a rating, unless it is one of score1, score2 and so on."""
    titled = [at for at in numbers if header and _RATING_HEADER.search(header[at])]
    stems = [header[at].rstrip("0123456789") for at in titled]
    lone = [at for at, stem in zip(titled, stems, strict=True) if stems.count(stem) == 1]
    return lone[:1] or titled


def _among_several(values: dict[int, np.ndarray], header: list[str], path: Source) -> list[int]:
    """The column that is the others' mean, or else all if they are raters, or else the first."""
    columns, table = list(values), np.array(list(values.values()))
    table = table[:, np.isfinite(table).all(axis=0)]
    if len(columns) > 2 and table.size:
        for at in (0, -1):
            rest = np.delete(table, at, axis=0)
            has_the_fractions = (table[at] % 1).any() and not (rest % 1).any()
            if has_the_fractions or np.allclose(table[at], rest.mean(axis=0), atol=0.051):
                return [columns[at]]
    names = {header[at].rstrip("0123456789") for at in columns} if header else set()
    if len(names) == 1 or (not any(map(_SPREAD_HEADER.search, names)) and _agree(table)):
        note(f"{name_of(path)} has {len(columns)} columns of ratings; their mean is used.")
        return columns
    note(f"{name_of(path)} has several columns of numbers; column {columns[0] + 1} is used.")
    return columns[:1]


def _agree(table: np.ndarray) -> bool:
    """Raters use one scale, and each goes with the first; a deviation or a count does neither."""
    if table.shape[1] < 3 or not np.ptp(table, axis=1).all():
        return False
    highest = table.max(axis=1)
    return bool(np.corrcoef(table)[0].min() > 0.2 and 2 * highest.min() > highest.max())


def _is_a_kind(cells: tuple[str, ...]) -> bool:
    """A few values that come again and again: a language, a part of speech or a relation."""
    return len(set(cells)) <= min(_MOST_KINDS, len(cells) / 2)


def _counts_rows(cells: tuple[str, ...]) -> bool:
    """Ids rise, from 0 or 1 in steps of one, or else for longer than ratings would by chance."""
    if not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return (cells[0] in ("0", "1") and steps <= {1}) or (len(cells) >= 5 and min(steps) > 0)


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def number_in(text: str) -> float:
    return float(text.replace(",", ".")) if _is_number(text) else math.nan


def _has_letters(text: str) -> bool:
    """Unlike the `--` that some files put between the words."""
    return bool(text.strip("-<=>:~|/–—"))
