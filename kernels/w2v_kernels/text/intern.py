"""From bytes to ids: a hash table of byte strings, and passes over a stream of ids."""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Bytes, Ids, Longs
from w2v_kernels.simd.operations import prefetch

# Negative ids are marks. Two marks in a row collapse into the lower one.
LINE_END = -1
PARAGRAPH_END = -2  # a blank line, or the end of a file
DROPPED = -3  # a word outside the vocabulary; `renumber` removes it

_LINE_FEED, _SPACE, _HASH = b"\n #"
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
        count += np.uint64((data[at] == _SPACE) | (np.uint8(data[at] - 9) <= 4))
    start = 0
    for k in range(np.int64(count)):
        keys[k, 0], keys[k, 1] = _key(octets, start, ends[k] - start)
        start = ends[k] + 1
    return int(count)


@inlined
def _key(octets: Longs, start: int, length: int) -> tuple[int, int]:
    head = _first_bytes(octets, start, length)
    if length > _EXACT_BYTES:
        for at in range(8, length, 8):
            head = (head ^ (head >> 29)) * _MIX + _first_bytes(octets, start + at, length - at)
    more = _first_bytes(octets, start + 8, min(length - 8, 3))
    return head, (more << 8 | min(length, 255)) << 32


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
    slots, starts, text = table
    count, start = 0, 0
    for k in range(len(keys)):
        later = np.uint64(min(k + _AHEAD, len(keys) - 1))  # unsigned: no test for < 0
        prefetch(slots, _first_slot(keys[later, 0], keys[later, 1], slots), 0)
        if keys[k, 1] != 0:
            slot = _slot(table, keys[k, 0], keys[k, 1], data, start, ends[k] - start)
            if slots[slot, 1] == 0:
                slots[slot, 0], slots[slot, 1] = keys[k, 0], keys[k, 1] | size
                stop = _copy(data, start, ends[k], text, starts[size])
                text[stop], starts[size + 1] = _LINE_FEED, stop + 1
                size += 1
            ids[np.uint64(count)] = slots[slot, 1] & _ID
            count += 1
        if data[np.uint64(ends[k])] == _LINE_FEED:
            ids[count] = LINE_END
            count += 1
        start = ends[k] + 1
    return count, size


@inlined
def _slot(table: StringTable, head: int, tail: int, data: Bytes, start: int, length: int) -> Any:
    """The slot that holds the string, or else the empty one where it belongs."""
    slots = table.slots
    slot = np.uint64(_first_slot(head, tail, slots))
    while slots[slot, 1] != 0:
        is_alike = slots[slot, 0] == head and slots[slot, 1] & ~_ID == tail
        if is_alike and (
            length <= _EXACT_BYTES or _holds(table, slots[slot, 1] & _ID, data, start, length)
        ):
            break
        slot = np.uint64((np.int64(slot) + 1) & (len(slots) - 1))
    return slot


@inlined
def _copy(data: Bytes, start: int, stop: int, out: Bytes, size: int) -> int:
    """Append `data[start:stop]` to `out[:size]`, and return the new size."""
    for k in range(stop - start):
        out[size + k] = data[start + k]
    return size + stop - start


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


@inlined
def _find(table: StringTable, data: Bytes, octets: Longs, start: int, length: int) -> int:
    """The id of `data[start : start + length]`, or -1."""
    head, tail = _key(octets, start, length)
    found = table.slots[_slot(table, head, tail, data, start, length), 1]
    return found & _ID if found else -1


@kernel
def find_ngrams(
    data: Bytes, octets: Longs, letters: Longs, lengths: Longs, table: StringTable, ids: Ids
) -> int:
    """Write the distinct ids of each line's n-grams, by length and start, and then LINE_END.

    `letters` are where the characters of `data` start. Returns the number of ids.
    """
    count = first = 0
    for last in range(len(letters)):
        if data[letters[last]] == _LINE_FEED:
            own = count
            for n in lengths:
                for at in range(first, last - n + 1):
                    found = _find(table, data, octets, letters[at], letters[at + n] - letters[at])
                    ids[count], is_new = found, found >= 0
                    for earlier in range(own, count):
                        is_new &= ids[np.uint64(earlier)] != found
                    count += is_new
            ids[count] = LINE_END
            count, first = count + 1, last + 1
    return count


@kernel
def cut_pieces(
    data: Bytes, pieces: StringTable, longest: int, unknown: Bytes, out: Bytes, octets: Longs
) -> int:
    """WordPiece: cut each word from the left into the longest pieces, as in `play ##ing`.

    data (N,) has a space or a line feed after each word. One that cannot be spelt, or has over
    `longest` characters, becomes `unknown`. `octets` are those of `out`, whose size is returned.
    """
    size = start = letters = 0
    for end in range(len(data)):
        if data[end] != _SPACE and data[end] != _LINE_FEED:
            letters += data[end] >> 6 != 2  # UTF-8 goes on with 0b10
            continue
        first, at = size, start
        while at < end:
            mark = 2 * (at > start)
            out[size] = out[size + 1] = _HASH
            length = _copy(data, at, end, out, size + mark) - size if letters <= longest else 0
            while length > mark and _find(pieces, out, octets, size, length) < 0:
                length -= 1
            if length <= mark:
                size = _copy(unknown, 0, len(unknown), out, first)
                break
            out[size + length] = _SPACE
            size, at = size + length + 1, at + length - mark
        out[size] = data[end]
        size, start, letters = size + 1, end + 1, 0
    return size


@kernel
def expanded_size(chunks: Ids, starts: Longs) -> int:
    """The number of ids that `expand` will write."""
    size = 0
    for chunk in chunks:
        size += 1 if chunk < 0 else starts[np.uint32(chunk + 1)] - 1 - starts[np.uint32(chunk)]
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
            k = starts[np.uint32(chunk)]
            while words[np.uint64(k)] != LINE_END:
                out[np.uint64(size)] = words[np.uint64(k)]
                size += 1
                k += 1
        previous = chunk
    for word in out:  # apart from the above, so that cache misses overlap
        if word >= 0:
            counts[np.uint32(word)] += 1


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
