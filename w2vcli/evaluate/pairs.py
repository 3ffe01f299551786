"""Reading rated word pairs in the layouts of WordSim-353, SimLex-999, MEN, SCWS and their like."""

import math
import re
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.evaluate.pair_columns import (
    EXPECTED,
    WORD_HEADER,
    Layout,
    find_columns,
    first_pair,
    number_in,
)
from w2vcli.evaluate.table import Row, bad_row, note_titles, read_table
from w2vcli.io.opening import Source, name_of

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


def read_pairs(path: Source, encoding: str | None = None) -> list[Pair]:
    rows = read_table(path, encoding, width=3)
    if not rows:
        raise W2vError(f"{name_of(path)} has no pairs. Each line should hold {EXPECTED}.")
    start = first_pair(rows)
    header = rows[start - 1].fields if start else []
    layout = find_columns(rows[start:], header, path)
    pairs = [_read_pair(row, layout, path) for row in rows[start:]]
    names_columns = any(map(WORD_HEADER.fullmatch, header))
    note_titles(path, rows[: start - names_columns])
    if all(_TAG_SUFFIX.fullmatch(word) for pair in pairs for word in pair[:2]):
        return [pair._replace(first=pair.first[:-2], second=pair.second[:-2]) for pair in pairs]
    return pairs


def _read_pair(row: Row, layout: Layout, path: Source) -> Pair:
    fields = dict(enumerate(row.fields))
    first, second = (fields.get(at, "") for at in layout.words)
    cells = [fields.get(at, "") for at in layout.ratings]
    ratings = [
        number_in(cell) for cell in cells if cell not in ("", "NA", "-")
    ]  # not by this rater
    rating = sum(ratings) / len(ratings) if ratings else math.nan
    if not (first and second and math.isfinite(rating)):
        raise bad_row(path, row, EXPECTED)
    if layout.ratings == [layout.width - 1] and fields.get(layout.width, "").isdigit():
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
