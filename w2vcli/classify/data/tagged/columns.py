"""With a word on each row: which column is the word, which the tag, and which numbers them."""

import re
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

from w2vcli.classify.data.tagged.notations import TAG, Notation, notation_of, tag_in
from w2vcli.errors import W2vError
from w2vcli.io.tables.columns import find_column, name_key
from w2vcli.report import listing, note

_SURE_WORD_NAMES = ("tokens", "token", "words", "word", "form")
WORD_NAMES = (*_SURE_WORD_NAMES, "text", "sentence")  # those may also name or hold the sentence
TAG_NAMES = ("nertags", "nertag", "ner", "tags", "tag", "labels", "label", "entity", "ne")
MOST_TITLES = 5
_NOUN_CHUNK = re.compile(r"[BI]-N[PCX]")
_SENTENCE_NAME = re.compile(r"sent(ence)?(#|id|idx|no|number)?")
_SAMPLE_ROWS = 20_000


class Row(NamedTuple):
    line: int
    fields: list[str]  # none in the blank line that ends a sentence

    @property
    def is_break(self) -> bool:
        return not self.fields or "-DOCSTART-" in self.fields


class Layout(NamedTuple):
    word: int
    tag: int
    width: int
    notation: Notation
    sentence: int | None  # the column that names the sentence
    counter: int | None  # the column that counts its words

    def tag_of(self, fields: list[str]) -> str | None:
        """A tag in the last column is the last field, even of a row that has one more or less."""
        at = len(fields) - 1 if self.tag == self.width - 1 else self.tag
        if at == self.word or max(at, self.word) >= len(fields) or not fields[self.word]:
            return None
        return tag_in(fields[at], self.notation)


def split_header(rows: list[Row], asked: str | None) -> tuple[list[str], list[Row]]:
    """The names of the columns, if there are any, and the rows below them."""
    tag_names = {*TAG_NAMES, name_key(asked or "O")} - {"o", "1", "2"}  # those occur in data
    for at, (_, fields) in enumerate(rows[:MOST_TITLES]):
        keys = set(map(name_key, fields))
        if keys & set(WORD_NAMES) and (keys & tag_names or not any(map(TAG.fullmatch, fields))):
            return fields, rows[at + 1 :]
    return [], rows


def find_columns(rows: list[Row], header: list[str], name: str, asked: str | None) -> Layout:
    content = (row for row in rows if not row.is_break and not row.fields[0].startswith("#"))
    sample = list(islice(content, _SAMPLE_ROWS)) or [row for row in rows if row.fields]
    width = _width(sample)
    columns = list(zip(*(row.fields for row in sample if len(row.fields) >= width), strict=False))
    keys = [name_key(title) for title in header[:width]]
    notations = {at: found for at, cells in enumerate(columns) if (found := notation_of(cells))}
    if asked:
        names = header if len(header) == width else [str(at + 1) for at in range(width)]
        tag = find_column(names, asked, "tag_column", name)[0]
    elif notations and width > 1:
        tag = _entity_column(columns, notations, name)
    else:
        untagged = (row for row in sample if not TAG.fullmatch(row.fields[-1]))
        raise bad_row(name, next(untagged, sample[0]))
    named = [keys.index(key) for key in _SURE_WORD_NAMES if key in keys]
    word = named[0] if named else _word_column(columns, tag)
    if notations.get(word) == "prefix" and any(cell[1:2] == "-" for cell in columns[word]):
        raise bad_row(name, sample[0])  # the file has tags and no words
    sentence = next((at for at, key in enumerate(keys) if _SENTENCE_NAME.fullmatch(key)), None)
    counter, first, last = None, sample[0].line, sample[-1].line
    if sentence is None and all(row.fields for row in rows if first < row.line < last):
        sentence, counter = _numbering(columns[:word])
    return Layout(word, tag, width, notations.get(tag, "bare"), sentence, counter)


def _width(sample: list[Row]) -> int:
    """The usual one. OntoNotes adds a column for each verb, so there it is the least."""
    widths = [len(row.fields) for row in sample]
    usual = Counter(widths).most_common(1)[0][0]
    is_ragged = sum(width >= usual for width in widths) < 0.9 * len(widths)
    return min(widths) if is_ragged and usual > 10 else usual


def _numbering(columns: list[tuple[str, ...]]) -> tuple[int | None, int | None]:
    """Where no blank line ends a sentence: the column that numbers sentences, or else words."""
    numbered = [at for at, cells in enumerate(columns) if all(map(str.isdecimal, cells))]
    changes = {at: sum(a != b for a, b in pairwise(columns[at])) for at in numbered}
    steady = [at for at in numbered if 0 < 2 * changes[at] < len(columns[at])]
    if steady:
        return max(steady, key=changes.__getitem__), None
    return None, next((at for at in numbered if changes[at]), None)


def _entity_column(
    columns: list[tuple[str, ...]], notations: dict[int, Notation], name: str
) -> int:
    """Not chunks such as B-NP. Of layers of entities the outer one, which covers most words."""
    found = [at for at in notations if not any(map(_NOUN_CHUNK.fullmatch, set(columns[at])))]
    found = found or list(notations)
    if notations[found[0]] == "brackets":  # the later ones hold the arguments of verbs
        return found[0]
    found = [at for at in found if at] or found  # the first holds words, if another holds tags
    best = min(found, key=lambda at: columns[at].count("O"))
    if len(found) > 1:
        note(
            f"{name} has tags in columns {listing([at + 1 for at in found])}. Column {best + 1} "
            "tags most words and is read; `tag_column` chooses another."
        )
    return best


def _word_column(columns: list[tuple[str, ...]], tag: int) -> int:
    """The first that varies as words do, unlike a document's name or a word's number."""
    others = [at for at in range(len(columns)) if at != tag] or [0]
    numbering = re.compile(r"[\d.-]+")
    worded = [at for at in others if not all(map(numbering.fullmatch, columns[at]))]
    variety = {at: len(set(columns[at])) for at in worded or others[-1:]}
    most = max(variety.values())
    return next(at for at in variety if 2 * variety[at] >= most)


def bad_row(name: str, row: Row) -> W2vError:
    return W2vError(
        f"{name}, line {row.line}: expected a word and a tag such as O, B-PER or I-PER, with a "
        f"space or tab between, but found: {listing([' '.join(row.fields)])}"
    )
