"""Cutting raw text as CoNLL files have it: case stays, and punctuation marks are words too."""

import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.text.tokenizer import Token, unicode_pattern
from w2vcli.vectors.bags import Bags, Words

_CHUNK = re.compile(r" *[^ ]+ ?")  # the space after it tells `Dr. No` from a last full stop
_LETTERS = r"[[\p{L}\p{M}\p{N}_]--\p{Han}]"
_TOKEN = (
    r"(?V1)(?P<han>\p{Han}+)"
    r"|(?:https?://|www\.)\S*[^\s.,;:!?)\]\"'’”]"
    r"|(?:\p{L}\.){2,}"  # U.S.
    rf"|[@#]?{_LETTERS}++(?:(?:[-'’.&@\u200c\u200d]|(?<=\d)[,:/](?=\d)){_LETTERS}++)*+"
    rf"|(?<!\S)['’](?i:s|re|ve|ll|d|m)\b"  # in text that was cut before
    r"|\.{2,}|-{2,}|(?!\s)\X"
)
_CLITIC = r"(?i)(?<=.)(?:n['’]t|['’](?:s|re|ve|ll|d|m))$"
_LONGEST_CHINESE_WORD = 8


def cut_texts(texts: Iterable[str], is_known: Callable[[str], bool]) -> tuple[Words, Longs]:
    """The words of `tokens_of`, and the start and stop (words, 2) of each in its own text.

    Each distinct chunk is cut only once.
    """
    chunks = Words.of(map(_CHUNK.findall, texts))
    cut = [list(tokens_of(chunk, is_known)) for chunk in chunks.distinct]
    words = Words.of([token.word for token in own] for own in cut)
    in_chunks = np.array([token[1:] for own in cut for token in own], np.int64).reshape(-1, 2)
    running = chunks.bags.rows
    tokens = Bags(words.bags.starts, np.arange(len(in_chunks), dtype=np.int32)).take(running)
    before = np.append(0, np.fromiter(map(len, chunks.distinct), np.int64)[running].cumsum())
    offsets = before[:-1] - before[chunks.bags.starts[chunks.bags.owners]]  # of chunks in texts
    bags = Bags(tokens.starts[chunks.bags.starts], words.bags.rows[tokens.rows])
    return Words(words.distinct, bags), in_chunks[tokens.rows] + offsets[tokens.owners, None]


def tokens_of(text: str, is_known: Callable[[str], bool]) -> Iterator[Token]:
    """Corpora differ over `don't`, `Dr.` and Chinese, so the tagger's own words settle those."""
    done = 0
    for found in unicode_pattern(_TOKEN).finditer(text):
        (start, stop), word = found.span(), found[0]
        if start < done:
            continue
        if found.lastgroup:
            pieces = list(_longest_known(word, is_known))
        elif word.isalpha() and text.startswith(". ", stop) and is_known(f"{word}."):
            pieces = [f"{word}."]
        elif word.isalnum() or not (clitic := unicode_pattern(_CLITIC).search(word)):
            pieces = [word]
        else:
            # A name must end before its `'s`, even if some sentence of the corpus had both as one.
            whole = is_known(word) and word.islower()
            pieces = [word] if whole else [word[: clitic.start()], clitic[0]]
        for piece in pieces:
            done = start + len(piece)
            yield Token(piece.replace("’", "'"), start, done)
            start = done


def _longest_known(run: str, is_known: Callable[[str], bool]) -> Iterator[str]:
    at = 0
    while at < len(run):
        choices = (run[at : at + size] for size in range(_LONGEST_CHINESE_WORD, 1, -1))
        word = next(filter(is_known, choices), run[at])
        yield word
        at += len(word)
