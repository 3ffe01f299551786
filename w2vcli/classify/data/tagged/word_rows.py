"""Sentences from a word on each row."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from w2vcli.classify.data.tagged.columns import (
    MOST_TITLES,
    Layout,
    Row,
    bad_row,
    find_columns,
    split_header,
)
from w2vcli.classify.data.tagged.notations import brackets_as_bio
from w2vcli.report import note

_METADATA = re.compile(r"# ?[\w.:]+( \w+)? = ")  # `# text = An e-mail` would pass for a word
_DOCUMENT_COMMENTS = ("#begin document", "# newdoc")


class Tagged(NamedTuple):
    words: list[str]
    tags: list[str]
    document: int = 0


def tagged_sentences(rows: list[Row], name: str, tag_column: str | None) -> Iterator[Tagged]:
    header, rows = split_header(rows, tag_column)
    if not any(row.fields for row in rows):
        return
    layout = find_columns(rows, header, name, tag_column)
    words, tags, document, titles_left = list[str](), list[str](), 0, MOST_TITLES
    for row in _with_breaks(rows, layout):
        text = " ".join(row.fields)
        if words and row.is_break:
            is_bracketed = layout.notation == "brackets"
            yield Tagged(words, brackets_as_bio(tags) if is_bracketed else tags, document)
            words, tags = [], []
        if row.is_break or text.startswith(_DOCUMENT_COMMENTS):
            document += bool(row.fields)
        elif (tag := layout.tag_of(row.fields)) and not _METADATA.match(text):
            words.append(row.fields[layout.word])
            tags.append(tag)
            titles_left = 0
        elif not words and text.startswith("#"):
            continue
        elif titles_left:
            note(f"{name}: took line {row.line} for a title, not for data.")
            titles_left -= 1
        else:
            raise bad_row(name, row)


def _with_breaks(rows: list[Row], layout: Layout) -> Iterator[Row]:
    """With a blank row at the end, and wherever only the numbering shows a new sentence."""
    sentence = first_count = ""
    for row in rows:
        if not row.is_break:
            own, count = _cell(row, layout.sentence), _cell(row, layout.counter)
            first_count = first_count or (count if count.isdecimal() else "")
            if (own and own != sentence) or (count and count == first_count):
                yield Row(row.line, [])
            sentence = own or sentence
        yield row
    yield Row(0, [])


def _cell(row: Row, column: int | None) -> str:
    return "" if column is None else row.fields[min(column, len(row.fields) - 1)]
