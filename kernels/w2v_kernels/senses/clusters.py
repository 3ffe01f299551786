"""The contexts of a word's occurrences, and their clusters by spherical k-means.

    context = unit(Σ table[neighbour] / distance)

The sum is over the words within `window` on the line. Other uses of the word itself say nothing
about which sense this one has, and are skipped. A context joins the centre with the highest cosine.
"""

from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import (
    Floats,
    Ids,
    Longs,
    add_row,
    clear,
    clear_row,
    dot,
    normalise,
    prefetch_rows,
)


class Text(NamedTuple):
    """`word_of` maps an id to its row of `table`, so a relabelled id still counts as its word."""

    ids: Ids  # (N,)
    word_of: Ids  # (V + senses,)
    table: Floats  # (V, D)
    window: int


@kernel
def gather_contexts(text: Text, positions: Longs, out: Floats) -> int:
    """positions (P,), out (P, D): out[k] = the context of positions[k].

    Positions without a context are dropped from both. Returns the number left.
    """
    (ids, word_of, table, window), count = text, 0
    for position in positions:
        start, stop = position, position + 1
        while start > max(0, position - window) and ids[start - 1] >= 0:
            start -= 1
        while stop < min(len(ids), position + window + 1) and ids[stop] >= 0:
            stop += 1
        for at in range(start, stop):
            prefetch_rows(table, word_of[ids[at]])
        clear_row(out, count)
        for at in range(start, stop):
            word = word_of[ids[at]]
            if word != word_of[ids[position]]:
                add_row(out, count, table, word, np.float32(1) / np.float32(abs(at - position)))
        positions[count] = position
        count += normalise(out, count)
    return count


@kernel
def seed_centres(points: Floats, draws: Floats, centres: Floats, distances: Floats) -> None:
    """k-means++. points (N, D), draws (K,) in [0, 1), centres (K, D): zeros, distances (N,).

        P(x is the next centre) ∝ min over the centres c so far of (1 - x·c)^8

    The high power gives a rare sense a good chance of a centre.
    """
    for i in range(len(points)):
        distances[i] = 2**8
    for k in range(len(centres)):
        left, chosen = draws[k] * distances.sum(), 0
        while chosen < len(points) - 1 and left >= distances[chosen]:
            left -= distances[chosen]
            chosen += 1
        add_row(centres, k, points, chosen, 1.0)
        for i in range(len(points)):
            distances[i] = min(distances[i], (1 - dot(points, i, centres, k)) ** 8)


@kernel
def refine_centres(points: Floats, centres: Floats, labels: Ids, rounds: int) -> None:
    """Lloyd's algorithm, until no label changes. points (N, D), centres (K, D), labels (N,): -1.

    labels = argmax(points @ centres.T)      centres[k] = unit(Σ points[labels == k]), or zero
    """
    for _ in range(rounds):
        changes = 0
        for i in range(len(points)):
            best, best_cosine = 0, np.float32(-2)
            for k in range(len(centres)):
                cosine = dot(points, i, centres, k)
                best, best_cosine = k if cosine > best_cosine else best, max(best_cosine, cosine)
            changes += labels[i] != best
            labels[i] = best
        if not changes:
            return
        clear(centres)
        for i, label in enumerate(labels):
            add_row(centres, label, points, i, 1.0)
        for k in range(len(centres)):
            normalise(centres, k)
