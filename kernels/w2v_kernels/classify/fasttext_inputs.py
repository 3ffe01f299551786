"""The input layer of a fastText classifier: hashes of words and word n-grams, and sums of rows.

The sums are rounded as fastText's are, since its sigmoid is a table whose steps show the last bit.
Bag b is `rows[starts[b] : starts[b + 1]]`.
"""

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.jit import exact_kernel, kernel
from w2v_kernels.simd.matrices import Bytes, Floats, Ids, Longs, prefetch_rows

_FNV_START, _FNV_PRIME = 2166136261, 16777619
_NGRAM_FACTOR = np.uint64(116049371)
_AHEAD = 8  # how many entries early a row is prefetched


@kernel
def hash_words(lines: NDArray[np.int8], hashes: Ids) -> None:
    """32-bit FNV-1a of each word, over signed bytes. lines (N,) has a line feed after each."""
    count, value = 0, _FNV_START
    for byte in lines:
        if byte == 10:
            hashes[count] = value
            count, value = count + 1, _FNV_START
        else:
            value = (value ^ byte) * _FNV_PRIME


@kernel
def join_bags(starts: Longs, sizes: Ids, rows: Ids, words: Ids, joined: Ids) -> None:
    """The bags of words (N,), one after the other. starts (V,), sizes (V,), joined (Σ sizes,)."""
    count = 0
    for word in words:
        for entry in range(starts[word], starts[word] + sizes[word]):
            joined[count] = rows[entry]
            count += 1


@kernel
def word_ngram_buckets(
    hashes: Ids, lines: Longs, longest: int, buckets: int, starts: Longs, rows: Ids
) -> None:
    """Fill a bag for each line with the buckets of its n-grams of 2 to `longest` words.

    hashes (N,) of words, in the bags `lines` (L + 1,); starts (L + 1,), rows (N (longest - 1),).

        hash(a b c) = hash(a b) * 116049371 + hash(c)  mod 2^64, with a word's hash sign-extended
    """
    count = starts[0] = 0
    for line in range(len(lines) - 1):
        for first in range(lines[line], lines[line + 1]):
            value = np.uint64(np.int64(hashes[first]))
            for last in range(first + 1, min(first + longest, lines[line + 1])):
                value = value * _NGRAM_FACTOR + np.uint64(np.int64(hashes[last]))
                rows[count] = value % np.uint64(buckets)
                count += 1
        starts[line + 1] = count


@exact_kernel
def add_rows(matrix: Floats, starts: Longs, rows: Ids, sums: Floats) -> None:
    """matrix (R, D), sums (B, D):  sums[b] += matrix[r] for each r of bag b"""
    for bag in range(len(sums)):
        total = sums[bag]
        for entry in range(starts[bag], starts[bag + 1]):
            prefetch_rows(matrix, rows[min(entry + _AHEAD, len(rows) - 1)])
            row = matrix[rows[entry]]
            for d in range(len(total)):
                total[d] += row[d]


@exact_kernel
def add_quantised_rows(
    codes: Bytes, centroids: Floats, norms: Floats, starts: Longs, rows: Ids, sums: Floats
) -> None:
    """As `add_rows`, where part m of row r is norms[r] * centroids[m, codes[r, m]].

    codes (R, M), centroids (M, 256, W), norms (R,), sums (B, D), with (M - 1) W < D <= M W.
    """
    width = centroids.shape[2]
    for bag in range(len(sums)):
        total = sums[bag]
        for entry in range(starts[bag], starts[bag + 1]):
            prefetch_rows(codes, rows[min(entry + _AHEAD, len(rows) - 1)])  # type: ignore[arg-type]
            row, norm = codes[rows[entry]], norms[rows[entry]]
            for k in range(width):  # outermost, as a part is usually just two wide
                for part in range((len(total) - k + width - 1) // width):
                    total[np.uint64(part * width + k)] += norm * centroids[part, row[part], k]
