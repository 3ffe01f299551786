"""The distinct words that a fastText classifier has met, each hashed and looked up only once."""

from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.classify.fasttext_inputs import add_quantised_rows, add_rows, hash_words
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.corpus.strings import Strings, appended, runs_of
from w2vcli.formats.fasttext import LABEL_PREFIX, FastTextFile, Quantised
from w2vcli.text.hashed import END_OF_LINE, ngram_buckets
from w2vcli.vectors.bags import ABSENT, Bags

MEMORY_BYTES = 1 << 27  # beyond this, the words met so far are forgotten
_BYTES_TO_FIND_A_WORD = 64
_LABEL = -2  # in place of a word's row


class Known(NamedTuple):
    """By the id of a word. Each array has spare room at its end."""

    hashes: Ids
    is_label: NDArray[np.bool_]  # a label in a text is no part of it
    sizes: Ids  # of its bag of input rows: its own if it has one, then those of its n-grams
    starts: Longs
    rows: Ids
    sums: Floats | None  # of the bags, which are then not kept


class WordCache:
    """Threads may share it: what `encode` has returned never changes."""

    def __init__(self, file: FastTextFile) -> None:
        self._file, self._lock = file, Lock()
        words, labels = (
            entries.lines.decode(errors="surrogateescape").split("\n")[:-1]
            for entries in (file.words, file.labels)
        )
        self._own_rows = dict(zip(words, range(len(words)), strict=True))
        self._own_rows |= dict.fromkeys(labels, _LABEL)
        self._forget()

    def encode(self, lines: str) -> tuple[Ids, Known]:
        """The id of each word, and LINE_END for each line feed. END_OF_LINE has the id 0."""
        runs = runs_of(lines)
        with self._lock:
            if self._bytes > MEMORY_BYTES:
                self._forget()
            first = len(self._strings)
            ids = self._strings.add_runs(runs)
            if first < len(self._strings):
                self._learn(first)
            return ids, self._known

    def _forget(self) -> None:
        self._strings, self._bytes = Strings(), 0
        self._strings.add(END_OF_LINE)
        self._known = self._describe(f"{END_OF_LINE}\n")
        self._entries = len(self._known.rows)

    def _learn(self, first: int) -> None:
        lines = self._strings.lines_from(first)
        old, new = self._known, self._describe(lines)
        self._known = Known(
            appended(old.hashes, first, new.hashes),
            appended(old.is_label, first, new.is_label),
            appended(old.sizes, first, new.sizes),
            appended(old.starts, first, new.starts + self._entries),
            appended(old.rows, self._entries, new.rows),
            None if old.sums is None or new.sums is None else appended(old.sums, first, new.sums),
        )
        self._entries += len(new.rows)
        self._bytes += sum(array.nbytes for array in new if array is not None)
        self._bytes += len(lines) + _BYTES_TO_FIND_A_WORD * len(new.hashes)

    def _describe(self, lines: str) -> Known:
        file, words, data = self._file, lines.split("\n")[:-1], lines.encode()
        hashes = np.empty(len(words), np.int32)
        hash_words(np.frombuffer(data, np.int8), hashes)
        own = np.array([self._own_rows.get(word, ABSENT) for word in words], np.int32)
        if LABEL_PREFIX in lines:
            own[(own == ABSENT) & [word.startswith(LABEL_PREFIX) for word in words]] = _LABEL
        bags = self._bags(data, own)
        known = Known(
            hashes, own == _LABEL, bags.sizes.astype(np.int32), bags.starts[:-1], bags.rows, None
        )
        # Summing by word changes the last bit, which the sigmoid table of other losses would show.
        if not file.lengths or file.loss not in ("softmax", "hs"):
            return known
        sums = np.zeros((len(words), file.dim), np.float32)
        add_bags(file.inputs, bags, sums)
        return known._replace(rows=np.empty(0, np.int32), sums=sums)

    def _bags(self, lines: bytes, own: Ids) -> Bags:
        sizes, buckets = ngram_buckets(lines, self._file.lengths, self._file.buckets)
        starts = np.concatenate([[0], np.cumsum(sizes + 1)])
        rows = np.insert(self._file.rows_of(buckets), np.cumsum(sizes) - sizes, own)
        return only(Bags(starts, rows), (rows >= 0) & np.repeat(own != _LABEL, sizes + 1))


def only(bags: Bags, stays: NDArray[np.bool_]) -> Bags:
    """The bags with just some of their entries."""
    if stays.all():
        return bags
    entries = np.flatnonzero(stays)
    return Bags(np.searchsorted(entries, bags.starts), bags.rows[entries])


def add_bags(matrix: Floats | Quantised, bags: Bags, sums: Floats) -> None:
    if isinstance(matrix, Quantised):
        add_quantised_rows(
            matrix.codes, matrix.centroids, matrix.norms, bags.starts, bags.rows, sums
        )
    else:
        add_rows(matrix, bags.starts, bags.rows, sums)
