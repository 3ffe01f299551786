"""From bytes to ids: a hash table of byte strings, and passes over a stream of ids."""

from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Bytes, Ids, Longs
from w2v_kernels.simd.operations import prefetch

# Negative ids are marks. Two marks in a row collapse into the lower one.
LINE_END = -1
PARAGRAPH_END = -2  # a blank line, or the end of a file
DROPPED = -3  # a word outside the vocabulary; `renumber` removes it

_LINE_FEED = 10
_AHEAD = 16  # how many strings early a slot is prefetched
_EXACT_BYTES = 7  # up to this length a key is the string itself, in base 257


class StringTable(NamedTuple):
    """String n is `text[starts[n] : starts[n + 1] - 1]`; a line feed follows each.

    `slots` has a power of two of (key, id) rows, at most half of them used. Key 0 is empty.
    """

    slots: Longs
    starts: Longs
    text: Bytes


@kernel
def split(data: Bytes, keys: Longs, ends: Ids) -> int:
    """Split at each byte of ASCII white space, and return the number of runs.

    data (N,), keys (N,): each run's hash key, 0 if it is empty; ends (N,): the byte after each.

        key = Σ (byte + 1) 257^(bytes after it), with bit 62 set if the run is over 7 bytes long

    There is no branch here, as word lengths would defeat its prediction.
    """
    count, key, length = np.uint64(0), 0, 0
    for at in range(len(data)):
        byte = data[at]
        keys[count], ends[count] = key | (length > _EXACT_BYTES) << 62, at
        space = (byte == 32) | ((byte >= 9) & (byte <= 13))
        count += np.uint64(space)
        key, length = (key * 257 + byte + 1) & (space - 1), (length + 1) & (space - 1)
    return int(count)


@kernel
def intern(
    data: Bytes, keys: Longs, ends: Ids, table: StringTable, size: int, ids: Ids
) -> tuple[int, int]:
    """Write the id of each run that `split` found, and LINE_END for each line feed.

    keys (R,), ends (R,), ids (2 R,). The table holds `size` strings, and new ones are added.
    Returns the number of ids, and the table's new size.
    """
    count, start = 0, 0
    for k in range(len(keys)):
        prefetch(table.slots, _first_slot(keys[min(k + _AHEAD, len(keys) - 1)], table.slots), 0)
        if keys[k] != 0:
            found = _find_or_add(table, size, keys[k], data, start, ends[k] - start)
            ids[count] = found
            size += found == size
            count += 1
        if data[ends[k]] == _LINE_FEED:
            ids[count] = LINE_END
            count += 1
        start = ends[k] + 1
    return count, size


@inlined
def _find_or_add(
    table: StringTable, size: int, key: int, data: Bytes, start: int, length: int
) -> int:
    slots, starts, text = table
    slot = _first_slot(key, slots)
    while slots[slot, 0] != 0:
        if slots[slot, 0] == key and (
            length <= _EXACT_BYTES or _holds(table, slots[slot, 1], data, start, length)
        ):
            return slots[slot, 1]
        slot = (slot + 1) & (len(slots) - 1)
    slots[slot, 0], slots[slot, 1] = key, size
    for k in range(length):
        text[starts[size] + k] = data[start + k]
    text[starts[size] + length] = _LINE_FEED
    starts[size + 1] = starts[size] + length + 1
    return size


@inlined
def _holds(table: StringTable, string: int, data: Bytes, start: int, length: int) -> bool:
    first = table.starts[string]
    if table.starts[string + 1] - 1 - first != length:
        return False
    k = 0
    while k < length and table.text[first + k] == data[start + k]:
        k += 1
    return k == length


@inlined
def _first_slot(key: int, slots: Longs) -> int:
    mixed = (key ^ (key >> 29)) * 0x2545F4914F6CDD1D
    return (mixed >> 32) & (len(slots) - 1)


@kernel
def rehash(old: Longs, new: Longs) -> None:
    """Insert the used slots of old (S, 2) into the larger, empty new, by linear probing."""
    for row in range(len(old)):
        if old[row, 0] != 0:
            slot = _first_slot(old[row, 0], new)
            while new[slot, 0] != 0:
                slot = (slot + 1) & (len(new) - 1)
            new[slot, 0], new[slot, 1] = old[row, 0], old[row, 1]


@kernel
def expanded_size(chunks: Ids, starts: Longs) -> int:
    """The number of ids that `expand` will write."""
    size = 0
    for chunk in chunks:
        size += 1 if chunk == LINE_END else starts[chunk + 1] - 1 - starts[chunk]
    return size


@kernel
def expand(chunks: Ids, starts: Longs, words: Ids, previous: int, counts: Longs, out: Ids) -> None:
    """Replace chunk c by the ids from `words[starts[c]]` up to a LINE_END, and count the words.

    A chunk is a run of text between spaces. chunks (N,), counts (V,), out (`expanded_size`,).
    A line end straight after another is a PARAGRAPH_END; `previous` is the id before the first.
    """
    size = 0
    for chunk in chunks:
        if chunk == LINE_END:
            out[size] = PARAGRAPH_END if previous == LINE_END else LINE_END
            size += 1
        else:
            k = starts[chunk]
            while words[k] != LINE_END:
                out[size] = words[k]
                size += 1
                k += 1
        previous = chunk
    for word in out:  # apart from the above, so that cache misses overlap
        if word >= 0:
            counts[word] += 1


@kernel
def renumber(ids: Ids, start: int, stop: int, new_ids: Ids, size: int) -> tuple[int, int]:
    """Append `new_ids[ids[start:stop]]` to `ids[:size]`, less dropped words and empty lines.

    ids (N,), new_ids (V,), size <= start.
    Returns the new size, and how many words have a word before them on their line.
    """
    neighbours = 0
    for at in range(start, stop):
        new = new_ids[ids[at]] if ids[at] >= 0 else ids[at]
        after_word = size > 0 and ids[size - 1] >= 0
        if new == DROPPED:
            continue
        if new >= 0 or after_word:
            ids[size] = new
            size += 1
            neighbours += new >= 0 and after_word
        elif size > 0:
            ids[size - 1] = min(ids[size - 1], new)
    return size, neighbours
