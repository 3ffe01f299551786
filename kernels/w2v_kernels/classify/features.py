"""Hashed features of texts: words, their character n-grams, runs of words and near pairs.

A feature is a bucket number, and each kind has a range of its own. Saved classifiers hold these
numbers, so the hashes must never change. Bag b of `starts` and `rows` is
`rows[starts[b] : starts[b + 1]]`.
"""

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Bytes, Ids, Longs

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
    ids: Ids, hashes: Longs, longest: int, seen: Longs, starts: Longs, buckets: Ids
) -> None:
    """Fill each text's bag with its runs and its pairs, each once.

    A run is 2 to `longest` neighbours, among which the text's two ends count. A pair is two words
    at most PAIR_DISTANCE apart, in either order. seen: zeros, a power of two of them, more than
    any text has features.
    """
    text, first, size = 1, 0, 0
    for at in range(len(ids)):
        own = hashes[ids[at]] if ids[at] >= 0 else BOUNDARY
        state = _chained(0, own)
        for before in range(at - 1, max(at - longest, first - 2), -1):
            state = _chained(state, hashes[ids[before]] if before >= first else BOUNDARY)
            buckets[size] = _bucket(RUN, state)
            size += at > first - (ids[at] >= 0) and _is_new(seen, text, buckets[size])
        if ids[at] < 0:
            starts[text] = size
            text, first = text + 1, at + 1
        elif longest > 1:
            for before in range(max(at - PAIR_DISTANCE, first), at):
                buckets[size] = _bucket(PAIR, own + hashes[ids[before]])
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
def count_buckets(buckets: Ids, counts: Ids) -> None:
    for bucket in buckets:
        counts[np.uint32(bucket)] += 1


@kernel
def keep_known(starts: Longs, buckets: Ids, row_of: Ids) -> None:
    """Turn bags of buckets into bags of rows, in place. Row 0 is none, and is left out."""
    for at in range(len(buckets)):  # apart from the rest, so that cache misses overlap
        buckets[at] = row_of[np.uint32(buckets[at])]
    first, size = 0, np.uint64(0)
    for bag in range(1, len(starts)):
        for row in buckets[first : starts[bag]]:
            buckets[size] = row
            size += np.uint64(row != 0)
        first, starts[bag] = starts[bag], size
