"""Lines that carry their labels, as a table: fastText's, a label at one end, or treebank trees."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any

from w2vcli.errors import W2vError
from w2vcli.io.decoding import MAX_LINE_CHARACTERS, unify_line_ends, whole_lines
from w2vcli.io.tables.cells import share
from w2vcli.io.tables.table import Batch, Table

LINE_FORMATS = ("fasttext", "labelled", "trees")
_FASTTEXT_LINE = r"(^|\s)__label__[^\s,;|]+(\s|$)"  # not such a cell of a CSV file
_FASTTEXT_LABEL = r"__label__(?<!\S__label__)(\S+)"
_FASTTEXT_START = r"\n__label__(\S+(?: __label__\S+)*) ?"
# `1 a fine film`, TREC's `LOC:city Where …`, and the Financial PhraseBank's `Sales rose@positive`.
_LABEL_AT_AN_END = [
    r"(?P<label>[-+]?\d\d?) (?P<text>.*)",
    r"(?P<label>[A-Z]+:\w+) (?P<text>.*)",
    r"(?P<text>.*)@(?P<label>[a-z]+)",
]
_TREE_START = r"\(\s*\w+\s+\(\s*\w+\s|\(\d+ [^()]+\)$"
# Repeated groups are atomic: before Python 3.11.5, `(?:...)++` keeps part of a failed repeat.
_TREE = r"(?>(?>\([^ \t()]++ )++[^ \t()]++\)++(?: |\Z))++"
_DEPTH_STEPS = bytes.maketrans(b"()", b"\x01\xff")  # as signed bytes
_NOT_BRACKETS = bytes(set(range(256)) - set(b"()"))
_ESCAPED = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ORDINARY = _ESCAPED | {"``": '"', "''": '"', "`": "'"}
_JOINS_LAST_WORD = {"n't", "'s", "'re", "'ve", "'ll", "'d", "'m", "-rrb-", "''", "'", *".,;:!?%"}

# From a block of lines to its columns: the texts, the labels and any trees. A label is a string,
# empty for none, or a tuple of several.
Split = Callable[[str], list[list[Any]]]
Phrase = tuple[int, int, str]  # a stretch of a text: its start, its end and its own label


def line_format(sample: str, asked: str, is_alone: bool) -> tuple[str, Split] | None:
    """How the lines carry their labels, if they do. `asked` is the format that an option gave."""
    lines = list(filter(None, map(str.strip, sample[: 1 << 16].split("\n", 200)[:200])))
    if asked == "fasttext" or share(lines[:10], re.compile(_FASTTEXT_LINE).search) >= 0.5:
        return "fasttext", _fasttext_lines
    if share(lines[:10], re.compile(_TREE_START).match) >= 0.5:
        return "trees", partial(_each, _tree_line)
    # Among several files, each may be a class whose texts start with numbers.
    for pattern in map(re.compile, _LABEL_AT_AN_END[not is_alone :]):
        labels = [found["label"] for found in map(pattern.fullmatch, lines) if found]
        if len(labels) > 0.95 * len(lines) and 2 * len(set(labels)) < len(labels):
            return "labelled", partial(_each, partial(_matched_line, pattern))
    return None


def labelled_table(blocks: Iterator[str], name: str, kind: str, split: Split) -> Table:
    def batches() -> Iterator[Batch]:
        line = 1
        for block in whole_lines(blocks, name, MAX_LINE_CHARACTERS):
            texts, labels, *_ = columns = split(unify_line_ends(block))
            if kind == "trees" and None in texts:
                raise W2vError(
                    f"{name}, line {line + (at := texts.index(None))}: malformed tree: "
                    f"{labels[at]}. Write one tree a line, such as (3 (2 a) (4 gem))."
                )
            lines = range(line, line := line + len(texts))
            # A tree's text stays as it is, since its phrases are places in it.
            yield Batch(lines, columns.__getitem__, is_plain=kind == "trees")

    return Table(name, kind, ["text", "label"], 2, batches())


def _each(split: Callable[[str], tuple[Any, ...]], block: str) -> list[list[Any]]:
    rows = map(split, map(str.strip, block.removesuffix("\n").split("\n")))
    return list(map(list, zip(*rows, strict=True)))


def _matched_line(pattern: re.Pattern[str], line: str) -> tuple[str, str]:
    return (found["text"], found["label"]) if (found := pattern.fullmatch(line)) else (line, "")


def _fasttext_lines(block: str) -> list[list[Any]]:
    """Most files start each line with its labels, and one search then cuts the whole block."""
    above, *parts = re.split(_FASTTEXT_START, "\n" + block.removesuffix("\n"))
    if above or "\n" in (texts := "".join(parts[1::2])) or ("_" in texts and "__label__" in texts):
        return _each(_fasttext_line, block)
    labels = [tuple(dict.fromkeys(x.split(" __label__"))) if " " in x else x for x in parts[::2]]
    return [parts[1::2], labels]


def _fasttext_line(line: str) -> tuple[str, Any]:
    parts = re.split(_FASTTEXT_LABEL, line)
    return "".join(parts[::2]), tuple(dict.fromkeys(parts[1::2])) or ""


def _tree_line(line: str) -> tuple[str | None, str, str]:
    """The text, the label and the tree. For a malformed tree, None and what is wrong with it."""
    steps = memoryview(line.encode().translate(_DEPTH_STEPS, _NOT_BRACKETS)).cast("b").tolist()
    if sum(steps) > 0:
        return None, f"{sum(steps)} of its brackets never close", ""
    if sum(steps) < 0 or 0 in accumulate(steps[:-1]):
        return None, "it goes on after its last bracket has closed", ""
    if line and not re.fullmatch(_TREE, line):  # it may only be spaced in another way
        pieces = re.findall(r"[()]|[^ \t()]+", line)
        if not re.fullmatch(_TREE, line := " ".join(pieces).replace("( ", "(").replace(" )", ")")):
            return None, "each bracket must hold a label, and one word or further brackets", ""
    text = "".join(map(_spelt, re.findall(r" ([^ ()]++)\)", line))).lstrip(" ")
    return text, line[1:].partition(" ")[0], line


def tree_phrases(tree: str) -> Iterator[Phrase]:
    """Of `(3 (2 It) (4 (2 's) (4 fine)))`: where `It`, `'s`, `fine` and `'s fine` lie."""
    length, open_nodes = 0, list[tuple[int, str]]()
    for label, word in re.findall(r"\(([^ ]+)|\)|([^ ()]+)", tree[:-1])[1:]:
        if label:
            open_nodes.append((length, label))
        elif word:
            length += len(_spelt(word) if length else _spelt(word).lstrip(" "))
        else:
            start, label = open_nodes.pop()
            yield start, length, label


@lru_cache(1 << 15)
def _spelt(word: str) -> str:
    """As in ordinary text, with the space before it."""
    gap = "" if word.lower() in _JOINS_LAST_WORD else " "
    return gap + _ORDINARY.get(word, word).replace("\\/", "/").replace("\\*", "*")
