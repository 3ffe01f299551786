"""Counts cut into shuffled tiles, kept in memory up to a budget and on disk beyond it.

A tile holds the cells of some thousand random words against some thousand contexts. Tiles in random
order teach as well as one shuffle of all cells. A tile is 16 patches, whose vectors fit the cache.
"""

import tempfile
import threading
from contextlib import ExitStack
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np

from w2v_kernels.counts.cooccurrence import CELL, Cells, Window
from w2v_kernels.counts.tiles import CONTEXT_CLASSES, WORD_CLASSES, deal_patches
from w2vcli.corpus.corpus import Corpus
from w2vcli.io.files.temporary import needing_room
from w2vcli.threads import Background
from w2vcli.train.counts.counting import count_strips

TILES_PER_STRIP = 32
_INDEX_SHARE = 0.2  # of the budget


class _OnDisk(NamedTuple):
    offset: int
    cells: int


class Tiles(ExitStack):
    """Its file has no name, so it is gone however the process ends."""

    def __init__(self) -> None:
        super().__init__()
        self._tiles: list[Cells | _OnDisk] = []
        self._lock = threading.Lock()
        self.cells = self.spilled_bytes = 0

    def count(self, corpus: Corpus, window: Window, memory: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        words = random.permutation(len(corpus.vocabulary))
        index_bytes = min(int(memory * _INDEX_SHARE), 8 * corpus.kept_tokens)
        with Background() as cutter:  # cuts a strip while the next is counted
            for strip in count_strips(corpus, window, words, index_bytes):
                cutter.wait()  # before the copy, so that only one is held
                copy, order = strip.view(np.uint8).copy().view(CELL), int(random.integers(2**63))
                cutter.start(self._add, copy, order, memory - index_bytes)
            cutter.wait()

    def _add(self, strip: Cells, seed: int, memory: int) -> None:
        self.cells += len(strip)
        tiles = _cut(strip, seed)
        self._tiles += tiles if self.cells * CELL.itemsize <= memory else map(self._spill, tiles)

    def __len__(self) -> int:
        return len(self._tiles)

    def __getitem__(self, number: int) -> Cells:
        tile = self._tiles[number]
        if not isinstance(tile, _OnDisk):
            return tile
        with self._lock:
            self._file.seek(tile.offset)
            return np.frombuffer(bytearray(self._file.read(tile.cells * CELL.itemsize)), CELL)

    @cached_property
    def _file(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile(prefix="w2v-"))

    def _spill(self, tile: Cells) -> _OnDisk:
        with needing_room(
            "keep the counts in", "Set TMPDIR to a folder with room, or raise `memory`."
        ):
            self._file.write(tile.data)
            self._file.flush()
        self.spilled_bytes += tile.nbytes
        return _OnDisk(self.spilled_bytes - tile.nbytes, len(tile))


def _cut(strip: Cells, seed: int) -> list[Cells]:
    ends, dealt = np.zeros(WORD_CLASSES * CONTEXT_CLASSES, np.int64), np.empty_like(strip)
    deal_patches(strip, seed, ends, dealt)
    tiles = np.split(dealt, ends.reshape(TILES_PER_STRIP, -1)[:-1, -1])
    return [tile for tile in tiles if len(tile)]
