"""Running text with a label after each ambiguous word: `She sat on the bank#2.`"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.senses.choosing import LINE_END, contexts_at, inventory_of
from w2vcli.text.tokenizer import PHRASE_JOINER, Token
from w2vcli.vectors.inventory import sense_label
from w2vcli.vectors.vectors import Vectors

_LINE = re.compile("[^\r\n]+")
_IN_LABEL = re.compile(r"(?<=\w)#[0-9]")
_REMEMBERED = 200_000  # spellings


class Use(NamedTuple):
    token: Token
    sense: int | None  # from 0; None if no other word of its line is known


class _Entry(NamedTuple):
    word: str  # as the vocabulary spells it
    row: int
    centres: Floats


class Labeller:
    def __init__(self, vectors: Vectors) -> None:
        self._vectors, self._inventory = vectors, inventory_of(vectors)
        self._find = lru_cache(_REMEMBERED)(self._entry)

    def uses(self, texts: Sequence[str]) -> list[list[Use]]:
        """For each text, its ambiguous words with their senses."""
        rows: list[int] = []
        ambiguous = []
        for number, text in enumerate(texts):
            for line in _LINE.finditer(text):
                for token in self._vectors.tokens(line[0]):
                    if entry := self._find(token.word):
                        if len(entry.centres) and not _in_label(line[0], token):
                            span = line.start() + token.start, line.start() + token.stop
                            ambiguous.append((number, span, entry, len(rows)))
                        rows.append(entry.row)
                rows.append(LINE_END)
        positions = np.array([position for *_, position in ambiguous], np.int64)
        contexts = contexts_at(self._vectors, np.array(rows, np.int64), positions)
        uses: list[list[Use]] = [[] for _ in texts]
        for (number, span, entry, _), context in zip(ambiguous, contexts, strict=True):
            sense = int((entry.centres @ context).argmax()) if np.count_nonzero(context) else None
            uses[number].append(Use(Token(entry.word, *span), sense))
        return uses

    def _entry(self, word: str) -> _Entry | None:
        if (row := self._vectors.find(word)) is None:
            return None
        centres = self._inventory.centres[self._inventory.of(row)]
        return _Entry(self._vectors.vocabulary[row], row, centres)


def _in_label(line: str, token: Token) -> bool:
    """Whether it is either half of something like `bank#2`, which stays as it is."""
    return any(at > 0 and _IN_LABEL.match(line, at) for at in (token.start - 1, token.stop))


def labelled(line: str, uses: Sequence[Use]) -> str:
    """The line as it was, but for the labels, and `_` for the spaces in a labelled phrase."""
    pieces, done = [], 0
    for token, sense in uses:
        if sense is not None:
            written = line[token.start : token.stop].replace(" ", PHRASE_JOINER)
            pieces += [line[done : token.start], sense_label(written, sense)]
            done = token.stop
    return "".join(pieces) + line[done:]
