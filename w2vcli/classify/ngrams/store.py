"""Labelled texts as word ids in a temporary file, which is read back a window at a time."""

import tempfile
import weakref
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Ids, Longs
from w2vcli.classify.data.examples import Examples
from w2vcli.classify.ngrams.words import WordTable
from w2vcli.classify.text.calibration import label_bags
from w2vcli.io.files.temporary import needing_room
from w2vcli.report import progress
from w2vcli.threads import map_ahead
from w2vcli.vectors.bags import Bags

WINDOW_IDS = 1_000_000
PAGE_ROWS = 32  # neighbours that are read together; a window mixes pages from the whole file


class Window(NamedTuple):
    ids: Ids  # with a negative number after each text
    labels: Bags


class RowStore:
    """Memory holds the words, and for each row only its labels and its place in the file."""

    def __init__(self, classes: list[str]) -> None:
        self._file = tempfile.TemporaryFile(prefix="w2v-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._classes, self._starts = classes, np.zeros(1, np.int64)
        self.words, self.labels = WordTable(), Bags.of([])

    def add(self, examples: Examples) -> range:
        """Encode more rows, and return their numbers."""
        first, lengths, labels = len(self.labels), [], label_bags(examples, self._classes)
        with progress("Encoding", len(examples), "rows") as advance:
            for written in map_ahead(self._write, examples.text_batches()):
                lengths.append(written)
                advance(len(written))
        self._starts = _extended(self._starts, lengths)
        rows = np.append(self.labels.rows, labels.rows)
        self.labels = Bags(_extended(self.labels.starts, [labels.sizes]), rows)
        return range(first, len(self.labels))

    def _write(self, texts: list[str]) -> Longs:
        ids = self.words.encode(texts)
        with needing_room("keep the encoded rows in"):
            self._file.write(ids.data)
            self._file.flush()
        return np.diff(np.flatnonzero(ids < 0), prepend=-1)

    def deal(self, rows: range, rng: np.random.Generator) -> list[Longs]:
        """The rows in random groups, each small enough to read as a window."""
        ids = int(self._starts[rows.stop] - self._starts[rows.start])
        pages = rng.permutation(np.arange(rows.start, rows.stop, PAGE_ROWS))
        hands = np.array_split(pages, min(-(-ids // WINDOW_IDS), len(pages)))
        groups = (np.sort(hand)[:, None] + np.arange(PAGE_ROWS) for hand in hands)
        return [group[group < rows.stop] for group in groups]

    def read(self, rows: Longs) -> Window:
        gaps = np.flatnonzero(np.diff(rows) != 1)
        firsts, lasts = rows[np.append(0, gaps + 1)], rows[np.append(gaps, -1)]
        pieces = []
        for start, stop in (4 * self._starts[np.stack([firsts, lasts + 1], 1)]).tolist():
            self._file.seek(start)
            pieces.append(self._file.read(stop - start))
        return Window(np.frombuffer(bytearray().join(pieces), np.int32), self.labels.take(rows))


def _extended(starts: Longs, sizes: list[Longs]) -> Longs:
    return np.concatenate([starts[:-1], np.cumsum(np.concatenate([starts[-1:], *sizes]))])
