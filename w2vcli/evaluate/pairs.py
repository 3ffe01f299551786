"""Reading rated word pairs in the layouts of WordSim-353, SimLex-999, MEN, SCWS and their like."""

import math
import re
from collections import Counter
from itertools import compress
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.evaluate.table import MAX_TITLE_ROWS, Row, bad_row, note_titles, read_table
from w2vcli.io.opening import Source, name_of
from w2vcli.report import note

_EXPECTED = "two words and a rating, as in `tiger cat 7.35`"
_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d++)?", re.IGNORECASE | re.ASCII)
_WORD_HEADER = re.compile(r"(word|term|w)[ _-]?[12ab]", re.IGNORECASE)
_RATING_HEADER = re.compile(r"sim|score|mean|rating|human|gold|average|related", re.IGNORECASE)
_TAG = re.compile("[A-Za-z]")  # a part of speech, or the kind of relation
_TAG_SUFFIX = re.compile(r".+-[nvja]")  # MEN's lemma form: sun-n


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


class _Layout(NamedTuple):
    words: list[int]
    rating: int
    contexts: list[int]
    width: int


def read_pairs(path: Source, encoding: str | None = None) -> list[Pair]:
    rows = read_table(path, encoding, width=3)
    if not rows:
        raise W2vError(f"{name_of(path)} has no pairs. Each line should hold {_EXPECTED}.")
    start = _first_pair(rows)
    header = rows[start - 1].fields if start else []
    layout = _find_layout(rows[start:], header, path)
    pairs = [_read_pair(row, layout, path) for row in rows[start:]]
    names_columns = any(map(_WORD_HEADER.fullmatch, header))
    note_titles(path, rows[: start - names_columns])
    if all(_TAG_SUFFIX.fullmatch(word) for pair in pairs for word in pair[:2]):
        return [pair._replace(first=pair.first[:-2], second=pair.second[:-2]) for pair in pairs]
    return pairs


def _first_pair(rows: list[Row]) -> int:
    """The row after a header, or else the first with its rating where most rows have theirs."""
    for at, row in enumerate(rows[: min(MAX_TITLE_ROWS, len(rows) - 1)]):
        if sum(bool(_WORD_HEADER.fullmatch(name)) for name in row.fields) == 2:
            return at + 1
    # From the end, so that of two shapes that are as common, a title's never wins.
    shapes = Counter(tuple(map(_is_number, row.fields)) for row in reversed(rows[:200]))
    usual = next((shape for shape, _ in shapes.most_common() if len(shape) > 2 and any(shape)), ())
    for at, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        if len(row.fields) == len(usual) and all(map(_is_number, compress(row.fields, usual))):
            return at
    return 0


def _find_layout(rows: list[Row], header: list[str], path: Source) -> _Layout:
    sample = [row.fields for row in rows[:200]]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    columns = list(zip(*(fields for fields in sample if len(fields) == width), strict=True))
    named_width = 3 if len(header) == 3 and _WORD_HEADER.fullmatch(header[0]) else width
    header = header if len(header) == width else []
    numbers = [
        at for at in range(width) if 2 * sum(map(_is_number, columns[at])) >= len(columns[at])
    ]
    texts = [at for at in range(width) if at not in numbers and any(columns[at])]
    contexts = [at for at in texts if any("<b>" in field.lower() for field in columns[at])]
    untagged = [at for at in texts if not all(map(_TAG.fullmatch, columns[at]))]
    named = [at for at, name in enumerate(header) if _WORD_HEADER.fullmatch(name)]
    words = next(found for found in (named, untagged, texts, [0, 1]) if len(found) >= 2)[:2]
    contexts = [at for at in contexts if at not in words]
    ratings = [at for at in numbers if at > words[1]] or [at for at in numbers if at not in words]
    if not ratings:
        raise bad_row(path, rows[0], _EXPECTED)
    titled = [at for at in ratings if header and _RATING_HEADER.search(header[at])]
    if len(ratings) > 1 and not titled and not contexts:
        note(f"{name_of(path)} has several columns of numbers; column {ratings[0] + 1} is used.")
    rating = (titled or ratings)[0]
    return _Layout(words, rating, contexts if len(contexts) == 2 else [], named_width)


def _read_pair(row: Row, layout: _Layout, path: Source) -> Pair:
    fields = dict(enumerate(row.fields))
    first, second, text = (fields.get(at, "") for at in (*layout.words, layout.rating))
    rating = float(text.replace(",", ".")) if _is_number(text) else math.nan
    if not (first and second and math.isfinite(rating)):
        raise bad_row(path, row, _EXPECTED)
    if layout.rating + 1 == layout.width and fields.get(layout.width, "").isdigit():
        raise bad_row(path, row, "one rating, in quotes if it has a decimal comma")
    if not layout.contexts:
        return Pair(first, second, rating)
    one, other = (_read_context(fields.get(at, "")) for at in layout.contexts)
    if not (one and other):
        raise bad_row(path, row, "two contexts, each with its word marked as `<b> word </b>`")
    return Pair(first, second, rating, (one, other))


def _read_context(text: str) -> Context | None:
    parts = re.split("</?[bB]>", text, maxsplit=2)
    return Context(*(part.strip() for part in parts)) if len(parts) == 3 else None


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))
