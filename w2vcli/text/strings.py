"""Sets of strings that kernels fill and search, with no Python object for any of them."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.text.intern import StringTable, cut_pieces, find_ngrams, intern, split
from w2vcli.arrays import Ids, Longs

Item = TypeVar("Item", bound=np.generic)


def with_room(array: NDArray[Item], size: int) -> NDArray[Item]:
    """The array itself if it is that long, or else a copy with zeros to spare."""
    if size <= len(array):
        return array
    grown = np.zeros((size * 3 // 2, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def appended(array: NDArray[Item], size: int, new: NDArray[Item]) -> NDArray[Item]:
    """`new` after the first `size` items, in the array itself if it has room."""
    array = with_room(array, size + len(new))
    array[size : size + len(new)] = new
    return array


class Runs(NamedTuple):
    """Text in UTF-8, with the key and the end of each run between ASCII white space."""

    data: NDArray[np.uint8]
    keys: Longs
    ends: Ids


def _encoded(text: str) -> tuple[NDArray[np.uint8], Longs]:
    """UTF-8 with a space after it, and the eight bytes from each place on."""
    padded = np.frombuffer(bytearray(text + " " * 17, "utf-8", "replace"), np.uint8)
    return padded[:-16], np.ndarray(len(padded) - 8, "<i8", padded, strides=(1,))


def runs_of(text: str) -> Runs:
    """The half of `Strings.add` that needs no table, and so can be done ahead on another thread."""
    data, octets = _encoded(text)
    most = np.count_nonzero(data <= ord(" "))  # fresh pages are dear, so none to spare
    keys, ends = np.empty((most, 2), np.int64), np.empty(most, np.int32)
    count = split(data, octets, keys, ends)
    return Runs(data, keys[:count], ends[:count])


class Strings:
    """A growing set of byte strings, numbered as they come."""

    def __init__(self) -> None:
        slots, starts = np.zeros((2, 2), np.int64), np.zeros(1, np.int64)
        self._table, self._size = StringTable(slots, starts, np.zeros(0, np.uint8)), 0

    def __len__(self) -> int:
        return self._size

    @property
    def total_bytes(self) -> int:
        return int(self._table.starts[self._size])

    def add(self, text: str) -> Ids:
        """The id of each run between ASCII white space, and LINE_END for each line feed."""
        return self.add_runs(runs_of(text))

    def add_runs(self, runs: Runs) -> Ids:
        (slots, starts, text), most = self._table, self._size + len(runs.keys)
        if 2 * most > len(slots):  # the old strings enter larger slots, and get the same ids
            old = runs_of(self.lines_from(0))
            slots = np.zeros((1 << (2 * most).bit_length(), 2), np.int64)
            intern(*old, StringTable(slots, starts, text), 0, np.empty(2 * len(old.keys), np.int32))
        text = with_room(text, self.total_bytes + len(runs.data))
        self._table = StringTable(slots, with_room(starts, most + 1), text)
        ids = np.empty(2 * len(runs.keys), np.int32)
        count, self._size = intern(*runs, self._table, self._size, ids)
        return ids[:count]

    def ngrams_in(self, lines: str, lengths: tuple[int, ...]) -> tuple[Longs, Ids]:
        """How many of each line's distinct n-grams are in the set, and their ids."""
        data, octets = _encoded(lines)
        letters = np.flatnonzero(data >> 6 != 2)  # UTF-8 goes on with 0b10
        ids = np.empty(len(lengths) * len(letters), np.int32)
        ids = ids[: find_ngrams(data, octets, letters, np.array(lengths), self._table, ids)]
        return np.diff(np.flatnonzero(ids < 0), prepend=-1) - 1, ids[ids >= 0]

    def pieces_in(self, words: str, longest: int, unknown: str) -> str:
        """The same words as WordPiece cuts them into the strings of the set."""
        data, stand_in = _encoded(words)[0], _encoded(unknown)[0]
        out, octets = _encoded(" " * len(data) * max(4, len(stand_in)))
        size = cut_pieces(data, self._table, longest, stand_in, out, octets)
        return out[:size].tobytes().decode()

    def lines_from(self, first: int) -> str:
        """The strings from that id on, each followed by a line feed."""
        return self._table.text[self._table.starts[first] : self.total_bytes].tobytes().decode()

    def lines_where(self, chosen: NDArray[np.bool_]) -> str:
        lengths = np.diff(self._table.starts[: self._size + 1])
        return self._table.text[: self.total_bytes][np.repeat(chosen, lengths)].tobytes().decode()
