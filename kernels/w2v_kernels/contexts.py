"""The context of an occurrence, as one unit vector:

    context = unit(Σ table[neighbour] / distance)

over the words within `window` on its line. Other uses of the word itself say nothing about which
sense this one has, and are skipped.
"""

from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.matrices import Floats, Ids, Longs, prefetch_rows
from w2v_kernels.simd import LANES, add_to, load, store, total, zeros


class Text(NamedTuple):
    """`word_of` maps an id to its row of `table`, so a relabelled id still counts as its word."""

    ids: Ids
    word_of: Ids
    table: Floats
    window: int


@kernel
def sample_positions(
    ids: Ids, start: int, stop: int, counts: Longs, first: Longs, seen: Longs, positions: Longs
) -> None:
    """Fill `positions[first[w] : first[w + 1]]` with evenly spaced occurrences of each word w."""
    for at in range(start, stop):
        word = ids[at]
        if word >= 0 and first[word + 1] > first[word]:
            slot = seen[word] * (first[word + 1] - first[word]) // counts[word]
            positions[first[word] + slot] = at
            seen[word] += 1


@kernel
def gather_contexts(text: Text, positions: Longs, out: Floats) -> int:
    """Put the positions' contexts in `out`. Those that have none are dropped from both, and the
    number left is returned.
    """
    count = 0
    for position in positions:
        positions[count] = position
        count += _context(text, position, out, count)
    return count


@kernel
def relabel(
    text: Text, start: int, stop: int, first: Longs, centres: Floats, first_id: int, out: Floats
) -> None:
    """Word w has the senses `first[w]` up to `first[w + 1]`, if any. Its id becomes `first_id` plus
    the sense with the nearest centre; with no context, its first sense. `out` is scratch.
    """
    for at in range(start, stop):
        word = text.ids[at]
        if word < 0 or first[word] == first[word + 1]:
            continue
        _context(text, at, out, 0)
        best, best_cosine = first[word], np.float32(-2)
        for sense in range(first[word], first[word + 1]):
            cosine = dot(out, 0, centres, sense)
            if cosine > best_cosine:
                best, best_cosine = sense, cosine
        text.ids[at] = first_id + best


@inlined
def _context(text: Text, position: int, out: Floats, row: int) -> bool:
    ids, word_of, table, window = text
    start, stop = position, position + 1
    while start > max(0, position - window) and ids[start - 1] >= 0:
        start -= 1
    while stop < min(len(ids), position + window + 1) and ids[stop] >= 0:
        stop += 1
    for at in range(start, stop):
        prefetch_rows(table, word_of[ids[at]])
    for d in range(0, out.shape[1], LANES):
        store(out, row, d, zeros(1))
    for at in range(start, stop):
        word = word_of[ids[at]]
        if word != word_of[ids[position]]:
            weight = np.float32(1) / np.float32(abs(at - position))
            for d in range(0, out.shape[1], LANES):
                add_to(out, row, d, load(table, word, d) * weight)
    return normalise(out, row)


@inlined
def dot(first: Floats, first_row: int, second: Floats, second_row: int) -> np.float32:
    products = zeros(1)
    for d in range(0, first.shape[1], LANES):
        products += load(first, first_row, d) * load(second, second_row, d)
    return total(products)


@inlined
def normalise(matrix: Floats, row: int) -> bool:
    """Scale a row to length 1, and tell whether it has a length."""
    length = np.sqrt(dot(matrix, row, matrix, row))
    if length > 0:
        for d in range(0, matrix.shape[1], LANES):
            store(matrix, row, d, load(matrix, row, d) / length)
    return length > 0
