"""What kind of text a file holds, judged on its start. In doubt it is prose."""

import re

from w2vcli.errors import W2vError
from w2vcli.io.files.decoding import NotTextError
from w2vcli.io.markup import FASTTEXT_LINE, PAGE, TIME_CODES
from w2vcli.io.tables.columns import share
from w2vcli.io.tables.json_records import json_format

_START = 1 << 16  # characters in which markup must show
_PROLOGUE = re.compile(r"(?>\s|<\?.*?\?>|<!--.*?-->)*+", re.DOTALL)
_FRAGMENT = re.compile(
    r"<(script|link|header|p|div|h[1-6]|article|section|main|table|ul|meta|title)[\s>]", re.I
)
_ELEMENTS = re.compile(r"<!DOCTYPE|<[\w:]+[^<>]*>\s*<([\w:]+)[ >].*?</\1>", re.DOTALL)
_CONLL_U_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){9}$")
_TAGGED_TOKEN = re.compile(r"\S+([ \t]\S+){0,3}[ \t](O|[BIES]-[\w-]+)$")
_DECIMAL = r"[ \t]+-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_VECTOR = rf"\S++(?>{_DECIMAL}){{5,}}+\s*\n"
_VECTORS = re.compile(rf"\d+ \d+\s*\n\S+(?>{_DECIMAL})++\s*\n|{_VECTOR}(?:\Z|\S++{_DECIMAL})")
# Formats whose markup would become words: how each starts, its name, and what to do.
_UNSUPPORTED = [
    (r"WARC/1\.", "a web archive", "Extract its text first."),
    (r"\[Script Info]|\{\d+}\{\d+}", "subtitles of a kind that is not read", "Save them as SRT."),
    (r"(?>%.*\n\s*)*+@(?i:relation) ", "Weka's ARFF", "Save it as CSV."),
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
    for pattern, kind, advice in _UNSUPPORTED:
        if re.match(pattern, start):
            raise NotTextError(name, kind, advice)
    if holds_vectors(start):
        raise NotTextError(name, "a file of word vectors", "`format='text'` reads it as prose.")
    if start.startswith("WEBVTT") or any(map(TIME_CODES.match, lines[:3])):
        return "subtitles"
    if "__label__" in start and share(lines[:10], FASTTEXT_LINE.search) >= 0.5:
        return "fasttext"
    rows = [line for line in lines if not line.startswith("#")]
    if share(rows, _CONLL_U_ROW.match) > 0.9 and "\t_" in start:
        return "conll"
    return "conll" if len(rows) > 2 and share(rows, _TAGGED_TOKEN.match) > 0.9 else None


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
    is_marked_up = share(body.splitlines(), lambda line: "<" in line) > 0.1
    if PAGE.match(body) or (_FRAGMENT.match(body) and body.count("</") > 1 and is_marked_up):
        return "html"
    if start.startswith("<?xml") or (_ELEMENTS.match(body) and is_marked_up):
        raise NotTextError(name, "XML", "`format='html'` reads all the text between its tags.")
    return None
