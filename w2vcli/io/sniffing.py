"""What kind of text a file holds, judged on its start. In doubt it is prose."""

import re
from collections.abc import Callable, Collection

from w2vcli.errors import W2vError
from w2vcli.io.files.decoding import NotTextError
from w2vcli.io.markup import FASTTEXT_LINE, PAGE, TIME_CODES
from w2vcli.io.tables.columns import is_known_name, is_number, is_prose, spaced_share
from w2vcli.io.tables.delimited import Layout, find_layout
from w2vcli.io.tables.header import regularity
from w2vcli.io.tables.json_records import json_format

_START = 1 << 16  # characters in which markup must show
_PROLOGUE = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->)*+", re.DOTALL)
_FRAGMENT = re.compile(
    r"<(script|link|header|p|div|h[1-6]|article|section|main|table|ul|meta|title)[\s>]", re.I
)
_ELEMENTS = re.compile(r"<!DOCTYPE|<[\w:]+[^<>]*>\s*<([\w:]+)[ >].*?</\1>", re.DOTALL)
_CONLL_U_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){9}$")
_TAGGED_TOKEN = re.compile(r"\S+([ \t]\S+){0,3}[ \t](O|[BIES]-[\w-]+)$")
_DECIMAL = r"[ \t]+-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_VECTOR = rf"\S++(?:{_DECIMAL}){{5,}}+\s*\n"
_VECTORS = re.compile(rf"\d+ \d+\s*\n\S+(?:{_DECIMAL})++\s*\n|{_VECTOR}(?:\Z|\S++{_DECIMAL})")
# How a file starts whose markup would become words, what it is, and the mend.
_UNREAD = [
    (r"WARC/1\.", "a web archive", "Extract its text first."),
    (r"\[Script Info]|\{\d+}\{\d+}", "subtitles of a kind that is not read", "Save them as SRT."),
    (r"(?:%.*\n\s*)*+@(?i:relation) ", "Weka's ARFF", "Save it as CSV."),
    (r"\[?\{u?'\w+': ", "Python's spelling of records, not JSON", "Write them with json.dumps."),
    (r"window\.[\w.]+ = \[", "JSON inside JavaScript", "Delete what stands before the first [."),
]


def holds_vectors(sample: str) -> bool:
    """A word and its numbers, as word2vec and GloVe write them."""
    found = _VECTORS.match(sample)
    return found is not None and "." in found[0]


def lists_labels(sample: str) -> bool:
    """A word on each line, and few different ones."""
    lines = sample.split("\n", 1000)[:1000]
    return 4 * len(set(lines)) <= len(lines) and all(len(line.split()) < 2 for line in lines)


def text_format(sample: str, name: str) -> str | None:
    """The format of text that marks itself, or None for prose and for delimited tables."""
    start = sample[:_START].replace("\r\n", "\n").replace("\r", "\n").lstrip()
    lines = [line for line in map(str.strip, start.split("\n", 50)[:50]) if line]
    if start.startswith("<") and (kind := _tagged_format(start, name)):
        return kind
    if kind := json_format(sample):
        return kind
    for pattern, kind, mend in _UNREAD:
        if re.match(pattern, start):
            raise NotTextError(name, kind, mend)
    if holds_vectors(start):
        raise NotTextError(name, "a file of word vectors", "`format='text'` reads it as prose.")
    if start.startswith("WEBVTT") or any(map(TIME_CODES.match, lines[:3])):
        return "subtitles"
    if "__label__" in start and _share(lines[:10], FASTTEXT_LINE.search) >= 0.5:
        return "fasttext"
    rows = [line for line in lines if not line.startswith("#")]
    if _share(rows, _CONLL_U_ROW.match) > 0.9 and "\t_" in start:
        return "conll"
    return "conll" if len(rows) > 2 and _share(rows, _TAGGED_TOKEN.match) > 0.9 else None


def table_layout(
    sample: str, asked: Collection[str], is_named_so: bool, has_labels: bool = False
) -> Layout | None:
    """How the text is a delimited table, if it is one. A name such as x.csv settles a doubt.

    In a text that `has_labels`, a comma parts cells even if it is typed as in prose.
    """
    is_expected = is_named_so or bool(asked)
    if not is_expected and ", " in sample and len(sample[:_START].strip().splitlines()) == 1:
        return None  # spares the search in a folder of many short texts
    layout = find_layout(sample, asked)
    head, even = layout.head, regularity(layout.rows[layout.head.titles :])
    if layout.width < 2:
        if head.named:
            return layout if is_expected or layout.heading.islower() else None
        signs = is_named_so + bool(head.header) + layout.has_quoted_lines
        return layout if signs > 1 else None
    has_numbers = any(cells and all(map(is_number, cells)) for cells in layout.columns)
    has_cells = has_labels or not layout.is_punctuation or has_numbers
    if head.named and head.header:
        # Wrapped prose may start a line with `text, ` too, but never leaves out that space.
        is_terse = not head.titles and " " not in layout.heading.strip()
        if is_expected or is_terse or all(map(is_known_name, head.header)):
            return layout
    if has_cells and even > 0.5 and (is_expected or head.named):
        return layout
    # With commas left unquoted in the texts, the ids or labels that start the rows still tell.
    starts = [row[0] for row in layout.body if len(row) > 1]
    has_keys = all(map(is_number, starts)) or (len(set(starts)) < len(starts) / 10 and all(starts))
    is_keyed = has_keys and len(starts) > 0.9 * len(layout.body)
    if not has_cells or not (even >= 0.9 or is_keyed) or len(layout.body) < 2:
        return None
    # Only what has something to leave out is a table: words between tabs are still just words.
    columns = [cells for cells in layout.columns if cells]
    is_strict = is_keyed and even >= 0.9  # then even two words make a text
    prose = sum(is_prose(cells) or (is_strict and spaced_share(cells) > 0.5) for cells in columns)
    if not (is_expected or head.header or layout.dialect.separator == "\t"):
        columns = [cells for cells in columns if is_prose(cells) or not _are_clauses(cells)]
    return layout if 0 < prose < len(columns) or (head.header and prose) else None


def _are_clauses(cells: list[str]) -> bool:
    """Words that do not repeat as labels do: prose typed with no space after its commas."""
    is_wordy = _share(cells, lambda cell: cell.replace(" ", "").isalpha()) > 0.9
    return is_wordy and 2 * len(set(cells)) > len(cells) and _share(cells, str.istitle) < 0.9


def is_plain_to_see(layout: Layout) -> bool:
    """A few lines with a comma each, or a list of words that starts with `text`, may be lines."""
    has_evidence = layout.head.named or layout.dialect.separator == "\t" or len(layout.body) >= 20
    return (layout.width > 1 and has_evidence) or layout.has_quoted_lines


def _tagged_format(start: str, name: str) -> str | None:
    body = _PROLOGUE.sub("", start, count=1)
    if body.startswith("<mediawiki"):
        raise W2vError(
            f"{name} is a raw MediaWiki dump, whose markup would become words. Extract its text "
            "with WikiExtractor (`pip install wikiextractor`), and give the folder that it writes."
        )
    if re.match(r"<doc id=", body):
        return "wikiextractor"
    # Markdown and reviews may start with a few tags too.
    is_marked_up = _share(body.splitlines(), lambda line: "<" in line) > 0.1
    if PAGE.match(body) or (_FRAGMENT.match(body) and body.count("</") > 1 and is_marked_up):
        return "html"
    if start.startswith("<?xml") or (_ELEMENTS.match(body) and is_marked_up):
        raise NotTextError(name, "XML", "`format='html'` reads all the text between its tags.")
    return None


def _share(lines: list[str], matches: Callable[[str], object]) -> float:
    return sum(bool(matches(line)) for line in lines) / max(len(lines), 1)
