"""From text to word ids, with no Python object for a word that was seen before."""

import math
import mmap
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.text.intern import DROPPED, LINE_END, expand, expanded_size
from w2vcli.arrays import Ids, Longs
from w2vcli.corpus.corpus import spans
from w2vcli.text.pieces import PieceTokenizer
from w2vcli.text.strings import Runs, Strings, appended, runs_of, with_room
from w2vcli.text.tokenizer import Tokenizer, one_a_line
from w2vcli.threads import Pool

Arrays = Sequence[NDArray[Any]]

MOST_CACHED_BYTES, MOST_CACHED_NUMBERS = 1 << 23, 1 << 25
MOST_CHUNKS = 1_500_000
MOST_WORDS = 7_500_000  # past this, the rarer half is forgotten
_BYTES_PER_STRING = 40  # long strings fill a table as many short ones would


@dataclass
class Encoded:
    """Every token as an id in order of first sight, before a vocabulary is chosen."""

    ids: Ids
    words: Strings
    counts: Longs
    tokens: int

    def ids_of(self, text: str) -> Ids:
        """The id of each word between white space. A new word joins with a count of 0."""
        ids = self.words.add(text)
        self.counts = with_room(self.counts, len(self.words))[: len(self.words)]
        return ids


class WordTable:
    """Numbers the words of texts as they come.

    A kernel interns each chunk between ASCII white space. Only new chunks go to `separate`, one a
    line, which puts white space between their words and keeps every line end.
    """

    # Chunk c is the words `_chunk_words[_starts[c] : _starts[c + 1] - 1]`.
    _starts: Longs
    _chunk_words: Ids

    def __init__(self, separate: Callable[[str], str]) -> None:
        self.separate, self.words = separate, Strings()
        self._counts = np.zeros(0, np.int64)
        self._previous = LINE_END
        self.forget_chunks()

    def __len__(self) -> int:
        return len(self.words)

    @property
    def counts(self) -> Longs:
        return self._counts[: len(self)]

    @property
    def nbytes(self) -> int:
        return max(self._chunks.total_bytes, self.words.total_bytes)

    def encode(self, texts: Sequence[str]) -> Ids:
        """The texts' word ids, with a negative mark after each text."""
        return self.intern(runs_of(one_a_line(texts)))()

    def intern(self, runs: Runs) -> Callable[[], Ids]:
        """The first half of `encode`. The second, which it returns, writes and counts the ids.

        Tables are only ever added to or replaced, so another thread may do the second halves, in
        order, while this one goes on. Out of order, only the counts and the kinds of mark suffer.
        """
        if _is_full(self._chunks, MOST_CHUNKS):
            self.forget_chunks()
        known = len(self._chunks)
        chunks = self._chunks.add_runs(runs)
        if len(self._chunks) > known:
            self._cut_chunks_from(known)
        return partial(self._expand, chunks, self._starts, self._chunk_words, len(self))

    def _cut_chunks_from(self, first: int) -> None:
        words = self.words.add(self.separate(self._chunks.lines_from(first)))
        used = self._starts[first]
        self._chunk_words = appended(self._chunk_words, used, words)
        self._starts = with_room(self._starts, len(self._chunks) + 1)
        self._starts[first + 1 : len(self._chunks) + 1] = used + 1 + np.flatnonzero(words < 0)

    def _expand(self, chunks: Ids, starts: Longs, chunk_words: Ids, words: int) -> Ids:
        self._counts = counts = with_room(self._counts, words)
        ids = np.empty(expanded_size(chunks, starts), np.int32)
        expand(chunks, starts, chunk_words, self._previous, counts, ids)
        self._previous = int(chunks[-1]) if len(chunks) else self._previous
        return ids

    def forget_chunks(self) -> None:
        self._chunks = Strings()
        self._starts = np.zeros(1, np.int64)
        self._chunk_words = np.zeros(0, np.int32)

    def keep_words(self, kept: NDArray[np.bool_]) -> None:
        """Forget the others, and number these from 0."""
        self._counts, lines = self.counts[kept], self.words.lines_where(kept)
        self.words = Strings()
        self.words.add(lines)
        self.forget_chunks()


class _PieceTable(WordTable):
    """Keeps each text's first pieces, and then leaves out the unknown one."""

    def __init__(self, tokenizer: PieceTokenizer) -> None:
        super().__init__(tokenizer.cut_chunks)
        self._most, unknown = tokenizer.max_length, tokenizer.unknown
        self._unknown = DROPPED if unknown is None else self.words.add(tokenizer.names[unknown])[0]

    def _expand(self, chunks: Ids, starts: Longs, chunk_words: Ids, words: int) -> Ids:
        ids = super()._expand(chunks, starts, chunk_words, words)
        sizes = np.diff(ends := np.flatnonzero(ids < 0), prepend=-1)
        if self._most and sizes.max(initial=0) > self._most:
            places = np.arange(len(ids)) - np.repeat(ends - sizes, sizes)  # from 1
            ids = ids[(places <= self._most) | (ids < 0)]
        return ids[ids != self._unknown] if self._unknown in ids else ids


def table_for(tokenizer: Tokenizer) -> WordTable:
    """It numbers the words in the tokenizer's `chunk_lines`, exactly as that would cut them."""
    if isinstance(tokenizer, PieceTokenizer):
        return _PieceTable(tokenizer)
    return WordTable(tokenizer.cut_chunks)


class WordCache:
    """What a model knows of each word, worked out once, when the word first comes.

    `describe` takes words, one a line, and gives some arrays with a row for each. When those or the
    table have grown large, all words are forgotten. What `encode` returns never changes.
    """

    _stored: Future[Arrays]  # by the latest call, with rows to spare

    def __init__(self, new_table: Callable[[], WordTable], describe: Callable[[str], Arrays]):
        self._new_table, self._describe, self._lock = new_table, describe, Lock()
        self._table, self._most_words = new_table(), -1  # so the first call starts afresh

    def encode(self, lines: str) -> tuple[Ids, Arrays]:
        """The lines' word ids, with a negative mark after each line, and the arrays so far.

        Threads describe their new words at once. Each then appends to the arrays of the one before.
        """
        runs, stored = runs_of(lines), Future[Arrays]()
        try:
            with self._lock:
                if len(self._table) > self._most_words or self._table.nbytes > MOST_CACHED_BYTES:
                    self._forget()
                first, expanded = len(self._table), self._table.intern(runs)
                words, last = self._table.words.lines_from(first), len(self._table)
                earlier, self._stored = self._stored, stored
            parts = zip(self._describe(words), earlier.result(), strict=True)
            stored.set_result([appended(old, first, new) for new, old in parts])
        except BaseException as error:
            self._most_words = -1  # the table now has words without rows
            stored.set_exception(error)
            raise
        return expanded(), [array[:last] for array in stored.result()]

    def _forget(self) -> None:
        self._table, self._stored = self._new_table(), Future()
        arrays = self._describe(self._table.words.lines_from(0))
        self._most_words = MOST_CACHED_NUMBERS // sum(math.prod(a.shape[1:]) for a in arrays)
        self._stored.set_result([with_room(array, self._most_words) for array in arrays])


class Encoder:
    """Writes a corpus's ids to a file, in memory that does not grow with the text."""

    def __init__(self, spool: BinaryIO, tokenizer: Tokenizer, writer: Pool) -> None:
        """`writer` counts and writes a block's words while the next block is interned."""
        self._spool, self._tokenizer, self._writer = spool, tokenizer, writer
        self._table = WordTable(tokenizer.separate)
        self._forgotten = 0  # tokens
        # For each pruning: how many ids (of 4 bytes) came before, and a bit for each word it kept.
        self._prunings: list[tuple[int, NDArray[np.uint8]]] = []

    def add(self, runs: Runs, tokenizer: Tokenizer) -> None:
        if tokenizer != self._tokenizer:  # a corpus may come segmented in parts
            self._tokenizer, self._table.separate = tokenizer, tokenizer.separate
            self._table.forget_chunks()
        if _is_full(self._table.words, MOST_WORDS):
            self._forget_rare_words()
        expanded = self._table.intern(runs)
        self._writer.start(lambda: self._spool.write(expanded().data))

    def finish(self) -> Encoded:
        self._writer.wait()
        self._spool.flush()
        ids = np.frombuffer(mmap.mmap(self._spool.fileno(), 0), np.int32)
        self._renumber_pruned(ids)
        counts = self._table.counts
        return Encoded(ids, self._table.words, counts, self._forgotten + int(counts.sum()))

    def _forget_rare_words(self) -> None:
        self._writer.wait()
        kept = self._table.counts > np.median(self._table.counts)
        self._forgotten += int(self._table.counts[~kept].sum())
        self._table.keep_words(kept)
        self._prunings.append((self._spool.tell() // 4, np.packbits(kept)))

    def _renumber_pruned(self, ids: Ids) -> None:
        """Bring what was written before each pruning to the last numbering."""
        final = np.arange(len(self._table), dtype=np.int32)
        for k, (stop, bits) in reversed(list(enumerate(self._prunings))):
            kept = np.flatnonzero(np.unpackbits(bits))
            later, final = final, np.full(8 * len(bits), DROPPED, np.int32)
            final[kept] = later[: len(kept)]
            for _, span in spans(ids[self._prunings[k - 1][0] if k else 0 : stop]):
                span[span >= 0] = final[span[span >= 0]]


def _is_full(strings: Strings, most: int) -> bool:
    return len(strings) > most or strings.total_bytes > most * _BYTES_PER_STRING
