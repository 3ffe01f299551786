"""The context of an occurrence, as one unit vector:

    context = unit(Σ table[neighbour] / distance)

over the words within `window` on its line. Other uses of the word itself say nothing about which
sense this one has, and are skipped.
"""

from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.dense import add_row, clear_row, dot, normalise
from w2v_kernels.simd.matrices import Floats, Ids, Longs, prefetch_rows


class Text(NamedTuple):
    """`word_of` maps an id to its row of `table`, so a relabelled id still counts as its word."""

    ids: Ids  # (N,)
    word_of: Ids  # (V + senses,)
    table: Floats  # (V, D)
    window: int


@kernel
def sample_positions(
    ids: Ids, start: int, stop: int, counts: Longs, first: Longs, seen: Longs, positions: Longs
) -> None:
    """Fill `positions[first[w] : first[w + 1]]` with evenly spaced occurrences of each word w.

    counts (V,), first (V + 1,), seen (V,): the occurrences before `start`.
    """
    for at in range(start, stop):
        word = ids[at]
        if word >= 0 and first[word + 1] > first[word]:
            slot = seen[word] * (first[word + 1] - first[word]) // counts[word]
            positions[first[word] + slot] = at
            seen[word] += 1


@kernel
def gather_contexts(text: Text, positions: Longs, out: Floats) -> int:
    """positions (P,), out (P, D): out[k] = the context of positions[k].

    Positions without a context are dropped from both. Returns the number left.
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
    """Replace each ambiguous word of `ids[start:stop]` with the id of its nearest sense.

    first (V + 1,): word w has the senses first[w] up to first[w + 1], if any.
    centres (senses, D), out (1, D): scratch.

        id = first_id + argmax over its senses s of context·centres[s]; with no context, the first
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
    """Make `out[row]` the position's context, and tell whether it has one."""
    ids, word_of, table, window = text
    start, stop = _within_line(ids, position, window)
    for at in range(start, stop):
        prefetch_rows(table, word_of[ids[at]])
    clear_row(out, row)
    for at in range(start, stop):
        word = word_of[ids[at]]
        if word != word_of[ids[position]]:
            add_row(out, row, table, word, np.float32(1) / np.float32(abs(at - position)))
    return normalise(out, row)


@inlined
def _within_line(ids: Ids, position: int, window: int) -> tuple[int, int]:
    start, stop = position, position + 1
    while start > max(0, position - window) and ids[start - 1] >= 0:
        start -= 1
    while stop < min(len(ids), position + window + 1) and ids[stop] >= 0:
        stop += 1
    return start, stop
