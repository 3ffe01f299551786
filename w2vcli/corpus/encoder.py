"""Text to ids on disk, in memory that does not grow with the text."""

import mmap
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.text.intern import DROPPED, LINE_END, expand, expanded_size
from w2vcli.arrays import Ids, Longs
from w2vcli.corpus.corpus import spans
from w2vcli.corpus.strings import Runs, Strings, appended, with_room
from w2vcli.text.tokenizer import Tokenizer
from w2vcli.threads import Background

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


class Encoder:
    """Chunks between white space are interned in a kernel; Python tokenises each only once."""

    # Chunk c is the words `_chunk_words[_starts[c] : _starts[c + 1] - 1]`.
    _starts: Longs
    _chunk_words: Ids

    def __init__(self, spool: BinaryIO, tokenizer: Tokenizer, writer: Background) -> None:
        """`writer` counts and writes a block's words while the next block is interned."""
        self._spool, self._tokenizer, self._writer = spool, tokenizer, writer
        self._words = Strings()
        self._counts = np.zeros(0, np.int64)
        self._previous = LINE_END
        self._size = self._tokens = 0
        # For each pruning: how many ids were written by then, and a bit for each word it kept.
        self._prunings: list[tuple[int, NDArray[np.uint8]]] = []
        self._forget_chunks()

    def add(self, runs: Runs, tokenizer: Tokenizer) -> None:
        if tokenizer != self._tokenizer:  # a corpus may come segmented in parts
            self._tokenizer = tokenizer
            self._forget_chunks()
        if _is_full(self._words, MOST_WORDS):
            self._forget_rare_words()
        if _is_full(self._chunks, MOST_CHUNKS):
            self._forget_chunks()
        known = len(self._chunks)
        chunks = self._chunks.add_runs(runs)
        self._tokenize_chunks_from(known)
        # Both tables are only ever added to or replaced, so the writer may read them meanwhile.
        tables = self._starts, self._chunk_words, len(self._words)
        self._writer.start(self._write, chunks, *tables)

    def _write(self, chunks: Ids, starts: Longs, chunk_words: Ids, words: int) -> None:
        self._counts = with_room(self._counts, words)
        out = np.empty(expanded_size(chunks, starts), np.int32)
        expand(chunks, starts, chunk_words, self._previous, self._counts, out)
        self._spool.write(out.data)
        self._size += len(out)
        self._tokens += len(out) - int(np.count_nonzero(chunks == LINE_END))
        self._previous = int(chunks[-1]) if len(chunks) else self._previous

    def finish(self) -> Encoded:
        self._writer.wait()
        self._spool.flush()
        ids = np.frombuffer(mmap.mmap(self._spool.fileno(), 0), np.int32)
        self._renumber_pruned(ids)
        return Encoded(ids, self._words, self._counts[: len(self._words)], self._tokens)

    def _tokenize_chunks_from(self, first: int) -> None:
        words = self._words.add(self._tokenizer.separate(self._chunks.lines_from(first)))
        used = self._starts[first]
        self._chunk_words = appended(self._chunk_words, used, words)
        self._starts = with_room(self._starts, len(self._chunks) + 1)
        self._starts[first + 1 : len(self._chunks) + 1] = used + 1 + np.flatnonzero(words < 0)

    def _forget_chunks(self) -> None:
        self._chunks = Strings()
        self._starts = np.zeros(1, np.int64)
        self._chunk_words = np.zeros(0, np.int32)

    def _forget_rare_words(self) -> None:
        self._writer.wait()
        counts = self._counts[: len(self._words)]
        kept = counts > np.median(counts)
        lines, self._words = self._words.lines_where(kept), Strings()
        self._words.add(lines)
        self._counts = counts[kept]
        self._prunings.append((self._size, np.packbits(kept)))
        self._forget_chunks()

    def _renumber_pruned(self, ids: Ids) -> None:
        """Bring what was written before each pruning to the last numbering."""
        final = np.arange(len(self._words), dtype=np.int32)
        for k, (stop, bits) in reversed(list(enumerate(self._prunings))):
            kept = np.flatnonzero(np.unpackbits(bits))
            later, final = final, np.full(8 * len(bits), DROPPED, np.int32)
            final[kept] = later[: len(kept)]
            for _, span in spans(ids[self._prunings[k - 1][0] if k else 0 : stop]):
                span[span >= 0] = final[span[span >= 0]]


def _is_full(strings: Strings, most: int) -> bool:
    return len(strings) > most or strings.total_bytes > most * _BYTES_PER_STRING
