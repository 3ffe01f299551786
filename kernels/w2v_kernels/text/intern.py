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
_AHEAD = 32  # how many strings early a slot is prefetched
_EXACT_BYTES = 11  # up to this length a key is the string itself
_MIX = 0x2545F4914F6CDD1D
_ID = (1 << 32) - 1  # the bits of a slot's tail that hold its id


class StringTable(NamedTuple):
    """String n is `text[starts[n] : starts[n + 1] - 1]`; a line feed follows each.

    `slots` has a power of two of (head, tail + id) rows, at most half of them used. See `split`.
    """

    slots: Longs
    starts: Longs
    text: Bytes


@kernel
def split(data: Bytes, octets: Longs, keys: Longs, ends: Ids) -> int:
    """Split at each byte of ASCII white space, and return the number of runs.

    data (N,); octets (N + 8,): the eight bytes from each place on; ends (R,): the byte after a run.
    keys (R, 2) get each run's head and tail. The head is its first eight bytes, or a hash of all if
    it has over 11. The tail's high half has the next three and the length, so it is 0 if empty.

    Up to that length nothing branches, as word lengths would defeat the prediction.
    """
    count = np.uint64(0)
    for at in range(len(data)):
        ends[count] = at
        count += np.uint64((data[at] == 32) | (np.uint8(data[at] - 9) <= 4))
    start = 0
    for k in range(np.int64(count)):
        length = ends[k] - start
        head = _first_bytes(octets, start, length)
        if length > _EXACT_BYTES:
            for at in range(8, length, 8):
                head = (head ^ (head >> 29)) * _MIX + _first_bytes(octets, start + at, length - at)
        more = _first_bytes(octets, start + 8, min(length - 8, 3))
        keys[k, 0], keys[k, 1] = head, (more << 8 | min(length, 255)) << 32
        start = ends[k] + 1
    return int(count)


@inlined
def _first_bytes(octets: Longs, at: int, count: int) -> int:
    """`count` bytes from `at` on, but from none to eight, as a number."""
    half = 4 * min(max(count, 0), 8)  # a shift by all 64 bits at once is undefined
    return octets[np.uint64(at)] & ~(-1 << half << half)


@kernel
def intern(
    data: Bytes, keys: Longs, ends: Ids, table: StringTable, size: int, ids: Ids
) -> tuple[int, int]:
    """Write the id of each run that `split` found, and LINE_END for each line feed.

    keys (R, 2), ends (R,), ids (2 R,). The table holds `size` strings, and new ones are added.
    Returns the number of ids, and the table's new size.
    """
    count, start = 0, 0
    for k in range(len(keys)):
        later = np.uint64(min(k + _AHEAD, len(keys) - 1))  # unsigned: no test for < 0
        prefetch(table.slots, _first_slot(keys[later, 0], keys[later, 1], table.slots), 0)
        if keys[k, 1] != 0:
            found = _find_or_add(table, size, keys[k, 0], keys[k, 1], data, start, ends[k] - start)
            ids[np.uint64(count)] = found
            size += found == size
            count += 1
        if data[np.uint64(ends[k])] == _LINE_FEED:
            ids[count] = LINE_END
            count += 1
        start = ends[k] + 1
    return count, size


@inlined
def _find_or_add(
    table: StringTable, size: int, head: int, tail: int, data: Bytes, start: int, length: int
) -> int:
    slots, starts, text = table
    slot = _first_slot(head, tail, slots)
    while slots[slot, 1] != 0:
        if slots[slot, 0] == head and slots[slot, 1] & ~_ID == tail:
            found = slots[slot, 1] & _ID
            if length <= _EXACT_BYTES or _holds(table, found, data, start, length):
                return found
        slot = (slot + 1) & (len(slots) - 1)
    slots[slot, 0], slots[slot, 1] = head, tail | size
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
def _first_slot(head: int, tail: int, slots: Longs) -> int:
    key = head * _MIX + tail
    return ((key ^ (key >> 29)) * _MIX >> 32) & (len(slots) - 1)


@kernel
def rehash(old: Longs, new: Longs) -> None:
    """Insert the used slots of old (S, 2) into the larger, empty new, by linear probing."""
    for row in range(len(old)):
        if old[row, 1] != 0:
            slot = _first_slot(old[row, 0], old[row, 1] & ~_ID, new)
            while new[slot, 1] != 0:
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
    neighbours, after_word = 0, size > 0 and ids[size - 1] >= 0
    for old in ids[start:stop]:
        new = new_ids[np.uint32(old)] if old >= 0 else old
        if old >= 0:  # kept or DROPPED, without a branch that could not be predicted
            ids[np.uint64(size)] = new
            kept = new >= 0
            size, neighbours = size + kept, neighbours + (kept & after_word)
            after_word |= kept
        elif new != DROPPED and after_word:
            ids[size], after_word = new, False
            size += 1
        elif new != DROPPED and size > 0:
            ids[size - 1] = min(ids[size - 1], new)
    return size, neighbours
