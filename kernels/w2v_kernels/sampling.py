"""Every random choice of word2vec, made ahead so that the learning kernels can prefetch."""

from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.matrices import Floats, Ids, Longs
from w2v_kernels.rng import below, fraction, random_bits


class Windows(NamedTuple):
    """Position i holds `words[i]`; its context is `starts[i]` up to `stops[i]`, less i itself."""

    words: Ids
    starts: Ids
    stops: Ids


class AliasTable(NamedTuple):
    """Walker's method: pick a slot; keep it with chance `own_share`, or else take its alias."""

    own_share: Floats
    alias: Ids


@kernel
def draw_windows(
    ids: Ids, blocks: Longs, keep: Floats, before: int, after: int, seed: int, windows: Windows
) -> int:
    """Subsample each (start, stop) block of `ids`, and give each word left a window. Counts them.

    The radius is uniform on 1..max(before, after). No window crosses a negative id, which ends a
    line, or a block's edge. A word alone between two such bounds has no context and is dropped.
    """
    words, starts, stops = windows
    count = 0
    for block in range(len(blocks)):
        at, end = blocks[block, 0], blocks[block, 1]
        while at < end:
            first = count
            while at < end and ids[at] >= 0:
                words[count] = ids[at]
                count += fraction(random_bits(seed, at)) < keep[ids[at]]
                at += 1
            at += 1
            if count == first + 1:
                count = first
            for i in range(first, count):
                radius = 1 + below(random_bits(seed, -1 - i), max(before, after))
                starts[i] = max(first, i - min(radius, before))
                stops[i] = min(count, i + min(radius, after) + 1)
    return count


@kernel
def draw_targets(
    words: Ids,
    noise: AliasTable,
    negatives: int,
    reuse: int,
    span: int,
    seed: int,
    pool: Ids,
    targets: Ids,
) -> None:
    """Row i of `targets` becomes word i and then its negatives.

    Fetching a negative's row costs more than learning from it. So noise is drawn into a pool that
    is `reuse` times shorter than the demand, and each negative is picked from a `span` of the pool
    that slides along: a row serves about `reuse` scattered windows while it is still in the cache.
    """
    for k in range(len(words) * negatives // reuse + span):
        pool[k] = draw(noise, random_bits(seed, -1 - k))
    for i in range(len(words)):
        targets[i, 0] = words[i]
        first = i * negatives // reuse
        for k in range(negatives):
            targets[i, 1 + k] = pool[first + below(random_bits(seed, i * negatives + k), span)]


@inlined
def draw(table: AliasTable, bits: np.uint64) -> np.int64:
    slot = below(bits, len(table.alias))
    alias = np.int64(table.alias[slot])
    return slot if fraction(bits) < table.own_share[slot] else alias


def alias_table(weights: np.ndarray) -> AliasTable:
    """A table that draws each index in proportion to its weight."""
    share = weights * (len(weights) / weights.sum())
    alias = np.arange(len(weights), dtype=np.int32)
    _fill_aliases(share, np.argsort(share, kind="stable"), alias)
    return AliasTable(share.astype(np.float32), alias)


@kernel
def _fill_aliases(share: np.ndarray, ascending: Longs, alias: Ids) -> None:
    """Top up each short slot from the richest; a donor left short is topped up by the next."""
    poorest, richest = 0, len(share) - 1
    while poorest < richest:
        if share[ascending[richest]] < 1:
            taker = ascending[richest]
            richest -= 1
        else:
            taker = ascending[poorest]
            poorest += 1
        alias[taker] = ascending[richest]
        share[ascending[richest]] -= 1 - share[taker]
