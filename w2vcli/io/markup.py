"""Tells marked-up text by its start, and gives the prose of pages, subtitles and CoNLL."""

import html
import re
from collections.abc import Iterator
from itertools import chain, groupby

from w2vcli.io.decoding import AS_TEXT, NotTextError, line_batches, unify_line_ends, whole_lines
from w2vcli.io.tables.cells import share

# As SRT and WebVTT write them, and as YouTube's SBV does.
_TIME_CODES = re.compile(r" *(\d+:)?\d+:\d+[,.]\d+( *--> *\d|,\d+:\d+:\d+\.\d+\s*$)")
_PAGE = r"(?i)\s*<(!doctype html|html|head|body)[\s>]"
_TAG_NAMES = "a|b|i|u|em|strong|span|font|code|img|sub|sup"
_BREAK_NAMES = "br|p|div|li|ul|ol|h[1-6]|pre|blockquote|table|tr|td|th|hr"
_ATTRIBUTES = r"(?:\s+[\w-]+=[^<>]*)?\s*/?>"  # so that `a <b and c> d` is no tag
_INLINE_TAG = rf"(?i)</?(?:{_TAG_NAMES}){_ATTRIBUTES}"
_BREAK_TAG = rf"(?i)</?(?:{_BREAK_NAMES}){_ATTRIBUTES}"
_ENTITY = r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[\da-fA-F]{1,6});"
_SPELT_LINE_END = r"\\n(?![a-z])"  # exports write it as \n; TeX has \nu
_CUE_STYLE = r"</?[a-zA-Z\d][^<>]*>|\{\\[^{}]*\}"
_TOKEN_NUMBER = r"(\d{1,6})(?:-(\d{1,6}))?(\.\d+)?"
_DOCUMENT_TAG = r"(?m)^(?:<doc [^\n]*>|</doc>)$"
# Not `head`: in a page without `<body>`, lxml leaves HTML5's elements there.
_UNSEEN = {
    "title", "script", "style", "noscript", "template", "svg", "math", "iframe", "nav",
    "footer", "aside", "select", "button", "rt",
}  # fmt: skip
_UNSEEN_ROLES = {"navigation", "search", "banner", "contentinfo", "menu", "dialog"}
_INLINE = {
    *_TAG_NAMES.split("|"), "abbr", "bdi", "big", "cite", "del", "dfn", "ins", "kbd", "mark", "q",
    "ruby", "s", "samp", "small", "time", "tt", "var", "wbr",
}  # fmt: skip
_START = 1 << 16  # characters in which markup must show
_PROLOGUE = r"(?s)(?>\s|<\?.*?\?>|<!--.*?-->)*+"
_FRAGMENT = r"(?i)<(script|link|header|p|div|h[1-6]|article|section|main|table|ul|meta|title)[\s>]"
_ELEMENTS = r"(?s)<!DOCTYPE|<[\w:]+[^<>]*>\s*<([\w:]+)[ >].*?</\1>"
_CONLL_U_ROW = r"\d+([-.]\d+)?(\t[^\t]+){9}$"
_TAGGED_TOKEN = re.compile(r"\S+([ \t]\S+){0,3}[ \t](O|[BIES]-[\w-]+)$")
_DECIMAL = r"[ \t]+-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_VECTOR = rf"\S++(?>{_DECIMAL}){{5,}}+\s*\n"
_VECTORS = rf"\d+ \d+\s*\n\S+(?>{_DECIMAL})++\s*\n|{_VECTOR}(?:\Z|\S++{_DECIMAL})"
_SLACK_LIST = (
    r'\[\s*\{\s*"id": ?"[CDGUW][\dA-Z]{4,}",\s*"(team_id|(name": ?"[^"]*",\s*")?created)":'
)
# Formats whose markup would become words: how each starts, its name, and what to do.
_UNSUPPORTED = [
    (r"[-+]?\d+( \d+:[\d.]+){3,}", "LIBSVM's counts of words", "Give the texts themselves."),
    (r"(<\?xml.*\s*)?<mediawiki", "a raw MediaWiki dump", "Extract its text with WikiExtractor."),
    (r"WARC/1\.", "a web archive", "Extract its text first."),
    (r"\[Script Info]|\{\d+}\{\d+}", "subtitles of a kind that is not read", "Save them as SRT."),
    (r"(?>%.*\n\s*)*+@(?i:relation) ", "Weka's ARFF", "Save it as CSV."),
    (r"\[?\{u?'\w+': ", "Python's spelling of records, not JSON", "Write them with json.dumps."),
    (r"window\.[\w.]+ = \[", "JSON inside JavaScript", "Delete what stands before the first [."),
    (r'(```\w*|//.*)\s+[\[{]\s*[{"]', "JSON below another line", "Delete all around the JSON."),
    (_SLACK_LIST, "Slack's list of channels or members", "`format='json'` reads it."),
]


def prose_of(kind: str, blocks: Iterator[str], name: str) -> Iterator[str]:
    """Text with LF line ends and without the markup of its format."""
    blocks = map(unify_line_ends, blocks)
    if kind == "html":
        return _html(blocks)
    if kind == "wikiextractor":  # links that were kept are escaped once more than the text
        texts = (re.sub(_DOCUMENT_TAG, "", block) for block in whole_lines(blocks, name))
        return map(_without_tags, map(_without_tags, texts))
    cleaner = {"subtitles": _subtitles, "conll": _conll}.get(kind)
    return cleaner(chain.from_iterable(line_batches(blocks, name))) if cleaner else blocks


def _without_tags(text: str) -> str:
    """For text that is not a page but came from one, such as a review with `<br />` in it."""
    if "<" in text:
        text = re.sub(_INLINE_TAG, "", re.sub(_BREAK_TAG, " ", text))
    return re.sub(_ENTITY, lambda found: html.unescape(found[0]), text) if "&" in text else text


def cell_prose(cells: list[str]) -> list[str]:
    """The texts of a table's cells, without markup. A crawl may keep a whole page in a cell."""

    def prose(cell: str) -> str:
        cell = "".join(_html(iter([cell]))) if "</" in cell and re.match(_PAGE, cell) else cell
        return _without_tags(re.sub(_SPELT_LINE_END, " ", cell) if "\\" in cell else cell)

    if any(map("".join(cells).__contains__, "<&\\")):
        cells = [prose(c) if "<" in c or "&" in c or "\\" in c else c for c in cells]
    return list(map(str.strip, cells))


class _PageText:
    """A target for lxml's parser. Only tags that start a block end a line, as in a browser."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._unseen_depth = self._pre_depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        is_aside = "hidden" in attributes or attributes.get("role") in _UNSEEN_ROLES
        if self._unseen_depth or tag in _UNSEEN or is_aside:
            self._unseen_depth += 1
        elif tag not in _INLINE:
            self._pre_depth += tag == "pre"
            self.close()

    def end(self, tag: str) -> None:
        if self._unseen_depth:
            self._unseen_depth -= 1
        elif tag not in _INLINE:
            self._pre_depth -= tag == "pre"
            self.close()

    def data(self, text: str) -> None:
        if not self._unseen_depth and not (text.isspace() and self.pieces[-1:] == ["\n"]):
            self.pieces.append(text if self._pre_depth else text.replace("\n", " "))

    def close(self) -> None:
        """Ends the line. The parser calls it too, at the end of the page."""
        if self.pieces[-1:] != ["\n"]:
            self.pieces.append("\n")


def _html(blocks: Iterator[str]) -> Iterator[str]:
    from lxml.etree import HTMLParser

    page = _PageText()
    parser = HTMLParser(target=page, encoding="utf-8", huge_tree=True)
    for block in chain(" ", blocks):  # the parser refuses to close on nothing
        parser.feed(block.encode())
        yield "".join(page.pieces)
        page.pieces.clear()
    parser.close()
    yield "".join(page.pieces)


def _subtitles(lines: Iterator[str]) -> Iterator[str]:
    """A cue is the lines below a time code. Rolling captions repeat the last line of a cue."""
    cue: list[str] | None = None
    last, is_rolling = "", False
    for line in chain(lines, [""]):
        if is_time := _TIME_CODES.match(line):
            cue = cue[:-1] if cue and cue[-1].isdigit() else cue  # the next cue's number
        if is_time or not line:
            if cue:
                yield " ".join(cue) + "\n"
            cue = [] if is_time else None
        elif cue is not None and (text := html.unescape(re.sub(_CUE_STYLE, "", line)).strip()):
            is_rolling |= "><c>" in line
            cue += [] if is_rolling and text == last else [text]
            last = text


def _conll(rows: Iterator[str]) -> Iterator[str]:
    """Each sentence's `# text =`, or else its tokens. A row `1-2` stands for the rows 1 and 2."""
    groups = groupby(map(str.strip, rows), bool)
    for lines in (group for has_text, group in groups if has_text):
        written, words, covered = "", list[str](), 0
        for line in lines:
            fields = line.split("\t") if "\t" in line else line.split()
            span = re.fullmatch(_TOKEN_NUMBER, fields[0]) if len(fields) > 5 else None
            if line.startswith("# ") and not line.endswith(" O"):
                written = line[9:] if line.startswith("# text = ") else written
            elif span is None:
                words += [] if fields[0] == "-DOCSTART-" else [fields[0]]
            elif int(span[1]) > covered and not span[3]:
                words.append(fields[1])
                covered = int(span[2] or 0)
        yield (written or " ".join(words)) + "\n"


def holds_vectors(sample: str) -> bool:
    """A word and its numbers, as word2vec and GloVe write them."""
    found = re.match(_VECTORS, sample)
    return found is not None and "." in found[0]


def text_format(sample: str, name: str) -> str | None:
    """The format of text that marks itself, or None for plain prose and for tables."""
    start = unify_line_ends(sample[:_START]).lstrip()
    lines = [line for line in map(str.strip, start.split("\n", 50)[:50]) if line]
    for pattern, kind, advice in _UNSUPPORTED:
        if re.match(pattern, start):
            raise NotTextError(name, kind, advice)
    if start.startswith("<") and (marked := _tagged_format(start, name)):
        return marked
    if holds_vectors(start):
        raise NotTextError(name, "a file of word vectors", AS_TEXT)
    if start.startswith("WEBVTT") or any(map(_TIME_CODES.match, lines[:3])):
        return "subtitles"
    rows = [line for line in lines if not line.startswith("#")]
    if "\t_" in start and share(rows, re.compile(_CONLL_U_ROW).match) > 0.9:
        return "conll"
    return "conll" if len(rows) > 2 and share(rows, _TAGGED_TOKEN.match) > 0.9 else None


def _tagged_format(start: str, name: str) -> str | None:
    body = re.sub(_PROLOGUE, "", start, count=1)
    if re.match(r"<doc id=", body):
        return "wikiextractor"
    # Markdown and reviews may start with a few tags too.
    is_marked_up = share(body.splitlines(), lambda line: "<" in line) > 0.1
    is_fragment = re.match(_FRAGMENT, body) and body.count("</") > 1 and is_marked_up
    if is_fragment or re.match(_PAGE, body):
        return "html"
    if start.startswith("<?xml") or (re.match(_ELEMENTS, body) and is_marked_up):
        raise NotTextError(name, "XML", "`format='html'` reads all the text between its tags.")
    return None
