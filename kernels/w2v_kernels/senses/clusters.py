"""The contexts of a word's occurrences, and spherical k-means, which also finds topics.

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
    zero_matrix,
)

ROUNDS = 10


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


def spherical_kmeans(
    points: Floats, count: int, random: np.random.Generator, power: int, trials: int = 1
) -> tuple[Floats, Ids]:
    """The centres, and each point's label. Points are unit rows, padded. A cluster may be empty."""
    centres, labels = zero_matrix(count, points.shape[1]), np.full(len(points), -1, np.int32)
    draws = random.random((count, trials), np.float32)
    seed_centres(points, draws, power, centres, np.full(len(points), 2, np.float32))
    refine_centres(points, centres, labels, ROUNDS)
    return centres, labels


@kernel
def seed_centres(points: Floats, draws: Floats, power: int, centres: Floats, gaps: Floats) -> None:
    """Greedy k-means++. points (N, D), draws (K, T) in [0, 1), centres (K, D): 0, gaps (N,): 2.

        gap(x) = min over the centres c so far of 1 - x·c      P(x is tried) ∝ gap(x)^power

    Of T trials, the one that leaves the least Σ gap is the next centre.
    """
    for k, trials in enumerate(draws):
        whole, best, least = np.float32(0), 0, np.float64(np.inf)
        for gap in gaps:
            whole += gap**power
        for draw in trials:
            left, tried, rest = draw * whole, 0, np.float64(0)
            while tried < len(points) - 1 and left >= gaps[tried] ** power:
                left, tried = left - gaps[tried] ** power, tried + 1
            for i in range(len(points) if len(trials) > 1 else 0):
                rest += min(gaps[i], 1 - dot(points, i, points, tried))
            if rest < least:
                best, least = tried, rest
        add_row(centres, k, points, best, 1.0)
        for i in range(len(points)):
            gaps[i] = min(gaps[i], 1 - dot(points, i, centres, k))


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
