"""Dealing counted cells into patches, each of few words and few contexts, and shuffling those."""

from typing import Any

from w2v_kernels.counts.cooccurrence import Cells
from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Longs
from w2v_kernels.simd.rng import below, random_bits

WORD_CLASSES, CONTEXT_CLASSES = 4, 128


@kernel
def deal_patches(cells: Cells, seed: int, ends: Longs, out: Cells) -> None:
    """A counting sort of `cells` (N,) by patch into `out`, then Fisher and Yates's shuffle of each.

    `ends` (WORD_CLASSES * CONTEXT_CLASSES,) starts as zeros, and gets where each patch ends.
    """
    for cell in cells:
        ends[_patch_of(cell)] += 1
    start = 0
    for patch in range(len(ends)):
        start, ends[patch] = start + ends[patch], start
    for cell in cells:
        out[ends[_patch_of(cell)]] = cell
        ends[_patch_of(cell)] += 1
    start = 0
    for end in ends:
        for k in range(start, end):
            _swap(out[k], out[start + below(random_bits(seed, k), k - start + 1)])
        start = end


@inlined
def _patch_of(cell: Any) -> int:
    word_class, context_class = cell["word"] % WORD_CLASSES, cell["context"] % CONTEXT_CLASSES
    return int(context_class * WORD_CLASSES + word_class)


@inlined
def _swap(a: Any, b: Any) -> None:
    a["word"], b["word"] = b["word"], a["word"]
    a["context"], b["context"] = b["context"], a["context"]
    a["count"], b["count"] = b["count"], a["count"]
