"""The Stanford treebank's trees, one a line: `(3 (2 It) (4 (2 's) (4 lovely)))`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

from w2vcli.classify.data.examples import Example, LazyPhrases, Phrase
from w2vcli.errors import W2vError
from w2vcli.report import listing

TREE_START = re.compile(r"\(\s*\w+\s+\(\s*\w+\s|\(\d+ [^()]+\)$")
# An opening bracket with its label, a closing one, or a word, which may hold U+00A0.
_PIECE = re.compile(r"\([ \t]*([^ \t()]*)|(\))|([^ \t()]+)")
# Repeated groups are atomic: before Python 3.11.5, `(?:...)++` keeps part of a failed repeat.
_USUALLY_SPACED = re.compile(r"(?>(?>\([^ \t()]++ )++[^ \t()]++\)++(?: |\Z))++")
_LEAF = re.compile(r" ([^ ()]++)\)")
_DEPTH_STEPS = bytes.maketrans(b"()", b"\x01\xff")  # as signed bytes
_NOT_BRACKETS = bytes(set(range(256)) - set(b"()"))
_ESCAPED = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ORDINARY = _ESCAPED | {"``": '"', "''": '"', "`": "'"}
_JOINS_LAST_WORD = {"n't", "'s", "'re", "'ve", "'ll", "'d", "'m", "-rrb-", "''", "'", *".,;:!?%"}


def read_trees(lines: Iterable[tuple[int, str]], name: str) -> list[Example]:
    examples = []
    for number, line in lines:
        try:
            examples.append(_sentence(line) or parse_tree(line))
        except ValueError as error:
            raise W2vError(
                f"{name}, line {number}: malformed tree: {error}. "
                "Write one tree a line, such as (3 (2 a) (4 gem))."
            ) from error
    return examples


def _sentence(line: str) -> Example | None:
    """What `parse_tree` gives for a sound tree with the usual spacing, several times faster."""
    steps = memoryview(line.encode().translate(_DEPTH_STEPS, _NOT_BRACKETS)).cast("b").tolist()
    if not _USUALLY_SPACED.fullmatch(line) or sum(steps) != 0 or 0 in accumulate(steps[:-1]):
        return None
    text = "".join(map(_spelt, _LEAF.findall(line))).lstrip(" ")
    return Example(text, line[1 : line.index(" ")], LazyPhrases(lambda: parse_tree(line).phrases))


def parse_tree(line: str) -> Example:
    """The sentence as ordinary text (`doesn't`, not `does n't`), with each inner node's label."""
    text = ""
    open_nodes: list[tuple[int, str]] = []
    closed: list[Phrase] = []
    last_was_label = False
    for label, closing, word in _PIECE.findall(line):
        if closed and not open_nodes:
            raise ValueError("it goes on after its last bracket has closed")
        if word:
            if not last_was_label:
                raise ValueError(f"the word {listing([word])} has no brackets of its own")
            text += _spelt(word) if text else _spelt(word).lstrip(" ")
        elif closing:
            if last_was_label or not open_nodes:
                raise ValueError("a bracket closes with nothing in it")
            start, node_label = open_nodes.pop()
            closed.append(Phrase(start, len(text), node_label))
        elif label:
            open_nodes.append((len(text), label))
        else:
            raise ValueError("a bracket opens without a label")
        last_was_label = bool(label)
    if open_nodes or not closed:
        raise ValueError(f"{len(open_nodes)} of its brackets never close")
    return Example(text, closed[-1].label, tuple(closed[:-1]))


@lru_cache(1 << 15)
def _spelt(word: str) -> str:
    """As in ordinary text, with the space before it."""
    gap = "" if word.lower() in _JOINS_LAST_WORD else " "
    return gap + _ORDINARY.get(word, word).replace("\\/", "/").replace("\\*", "*")
