"""Counts cut into shuffled tiles, kept in memory up to a budget and on disk beyond it.

A tile holds the cells of some thousand random words against some thousand contexts. Tiles in random
order teach as well as one shuffle of all cells, but a tile's vectors stay in the cache.
"""

import tempfile
import threading
from contextlib import ExitStack
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np

from w2v_kernels.counts.cooccurrence import CELL, Cells, Window
from w2v_kernels.counts.tiles import deal_tiles
from w2vcli.corpus import Corpus
from w2vcli.errors import W2vError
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
        for strip in count_strips(corpus, window, words, index_bytes):
            self.cells += len(strip)
            fits = self.cells * CELL.itemsize <= memory - index_bytes
            tiles = _cut(strip, int(random.integers(2**63)))
            self._tiles += tiles if fits else map(self._spill, tiles)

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
        try:
            self._file.write(tile.data)
            self._file.flush()
        except OSError as error:
            raise W2vError(
                f"Cannot keep the counts in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with room, or raise `memory`."
            ) from error
        self.spilled_bytes += tile.nbytes
        return _OnDisk(self.spilled_bytes - tile.nbytes, len(tile))


def _cut(strip: Cells, seed: int) -> list[Cells]:
    tile_of = strip["context"] % TILES_PER_STRIP
    sizes = np.bincount(tile_of)
    starts, dealt = np.cumsum(sizes) - sizes, np.empty_like(strip)
    deal_tiles(strip, tile_of, starts, starts.copy(), seed, dealt)
    return [tile for tile in np.split(dealt, starts[1:]) if len(tile)]
