"""Hashed features of texts: words, their character n-grams, runs of words and near pairs.

A feature is a bucket number, and each kind has a range of its own. Saved classifiers hold these
numbers, so the hashes must never change. Bag b of `starts` and `rows` is
`rows[starts[b] : starts[b + 1]]`.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Bytes, Ids, Longs
from w2v_kernels.simd.operations import Code, instruction

Counts: TypeAlias = NDArray[np.uint16]

MOST_COUNT = 2**16 - 1
WORD, CHARACTERS, RUN, PAIR = range(4)
KIND_BITS = 22
BUCKETS = 4 << KIND_BITS
SHORTEST, LONGEST = 2, 5  # character n-grams, of the word between two boundary marks
LONGEST_WORD = 100  # in bytes: the rest of a longer word gives no n-grams
PAIR_DISTANCE = 3
BOUNDARY = 10  # the line feed, which no word holds. It also stands for the ends of a text

_FACTOR = 0x2545F4914F6CDD1D
_BUCKET_MASK = BUCKETS - 1


@inlined
def _chained(state: int, value: int) -> int:
    mixed = (state + value + 1) * _FACTOR
    return mixed ^ (mixed >> 29 & 0x7FFFFFFFF)


@inlined
def _bucket(kind: int, state: int) -> int:
    return kind << KIND_BITS | (state * _FACTOR) >> 40 & ((1 << KIND_BITS) - 1)


@kernel
def word_features(text: Bytes, hashes: Longs, starts: Longs, buckets: Ids) -> None:
    """Fill each word's hash and its bag: its own bucket, then those of its character n-grams.

    text: UTF-8, with a line feed before the first word and after each. hashes (W,), starts (W + 1,)
    """
    first, size = 0, 0
    for word in range(len(hashes)):
        state, last = 0, first + 1
        while text[last] != BOUNDARY:
            state = _chained(state, text[last])
            last += 1
        hashes[word], buckets[size] = state, _bucket(WORD, state)
        size += 1
        stop = min(last, first + LONGEST_WORD) + 1
        for start in range(first, stop):
            if _continues(text[start]):
                continue
            state, length = 0, 0
            for at in range(start, stop):
                state = _chained(state, text[at])
                if at == last or not _continues(text[at + 1]):
                    length += 1
                    if length >= SHORTEST and (start > first or at < last):
                        buckets[size] = _bucket(CHARACTERS, state)
                        size += 1
                    if length == LONGEST:
                        break
        starts[word + 1], first = size, last


@inlined
def _continues(byte: int) -> bool:
    """Whether a byte of UTF-8 lies inside a character."""
    return byte & 0xC0 == 0x80


@kernel
def distinct_words(ids: Ids, last_text: Ids, starts: Longs, words: Ids) -> None:
    """Fill each text's bag with its words, each once.

    ids: the texts' words, with a negative number after each text. last_text (W,): zeros.
    """
    text, size = 1, 0
    for word in ids:
        if word < 0:
            starts[text] = size
            text += 1
        else:
            words[size] = word
            size += last_text[word] != text
            last_text[word] = text


@kernel
def ngram_features(
    ids: Ids,
    hashes: Longs,
    longest: int,
    seen: Longs,
    starts: Longs,
    buckets: Ids,
    spans: Ids | None,
) -> None:
    """Fill each text's bag with its runs and its pairs, each once.

    A run is 2 to `longest` neighbours, among which the text's two ends count. A pair is two words
    at most PAIR_DISTANCE apart, in either order. seen: zeros, a power of two of them, more than
    any text has features. spans (len(buckets), 2) gets the places in `ids` where each begins and
    ends.
    """
    text, first, size = 1, 0, 0
    for at in range(len(ids)):
        own = hashes[ids[at]] if ids[at] >= 0 else BOUNDARY
        state = _chained(0, own)
        for before in range(at - 1, max(at - longest, first - 2), -1):
            state = _chained(state, hashes[ids[before]] if before >= first else BOUNDARY)
            buckets[size] = _bucket(RUN, state)
            if spans is not None:
                spans[size, 0], spans[size, 1] = before, at
            size += at > first - (ids[at] >= 0) and _is_new(seen, text, buckets[size])
        if ids[at] < 0:
            starts[text] = size
            text, first = text + 1, at + 1
        elif longest > 1:
            for before in range(max(at - PAIR_DISTANCE, first), at):
                buckets[size] = _bucket(PAIR, own + hashes[ids[before]])
                if spans is not None:
                    spans[size, 0], spans[size, 1] = before, at
                size += _is_new(seen, text, buckets[size])


@inlined
def _is_new(seen: Longs, text: int, bucket: int) -> bool:
    """Add to a hash set with linear probing, in which earlier texts' entries count as empty."""
    empty, slot = text * BUCKETS, bucket & (len(seen) - 1)
    while seen[slot] >= empty:
        if seen[slot] & _BUCKET_MASK == bucket:
            return False
        slot = (slot + 1) & (len(seen) - 1)
    seen[slot] = empty + bucket
    return True


@kernel
def count_buckets(starts: Longs, buckets: Ids, uses: Longs, counts: Counts) -> None:
    """Bag b counts `uses[b]` times. The counts stop at MOST_COUNT, which halves their table."""
    for bag, times in enumerate(uses):
        for signed in buckets[starts[bag] : starts[bag + 1]]:
            bucket = np.uint32(signed)  # spares the test for a negative index
            counts[bucket] = min(counts[bucket] + times, MOST_COUNT)


@kernel
def keep_known(starts: Longs, buckets: Ids, index: Longs) -> None:
    """Turn bags of buckets into bags of rows, in place. Buckets without a row are left out.

    An entry of index (BUCKETS / 32,) has a bit for each of its 32 buckets that has a row, and above
    those the first of the rows. That is a sixteenth of a table of rows, so it stays in the cache.
    """
    first, size = 0, np.uint64(0)
    for bag in range(1, len(starts)):
        for bucket in buckets[first : starts[bag]]:
            entry, bit = index[np.uint32(bucket >> 5)], bucket & 31
            buckets[size] = (entry >> 32) + _ones(entry & ((1 << bit) - 1))
            size += np.uint64(entry >> bit & 1)
        first, starts[bag] = starts[bag], size


@instruction(lambda number: number)
def _ones(code: Code) -> Any:
    """How many bits of a number are set."""
    return code.builder.ctpop(code.values[0])
