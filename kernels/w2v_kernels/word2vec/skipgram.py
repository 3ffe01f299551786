"""Skip-gram: each word of the context predicts the centre word.

A word's input vector is read once, as it enters the sliding window, and its changes are added once,
as it leaves. In between both sit in rings, where position j has row `j & wrap`.
"""

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Floats, zero_matrix
from w2v_kernels.simd.operations import LANES, load, store, total, zeros
from w2v_kernels.word2vec.inputs import (
    Inputs,
    fetch_ahead,
    move,
    move_ngrams,
    parts_of,
    read,
    ring_size,
)
from w2v_kernels.word2vec.negative_sampling import Group, new_group, step_many
from w2v_kernels.word2vec.sampling import Windows
from w2v_kernels.word2vec.targets import Targets, tile_of


def skipgram(
    inputs: Inputs,
    outputs: Floats,
    windows: Windows,
    targets: Targets,
    reach: int,
    rate: float,
    thin_moves: bool = False,
) -> tuple[float, int]:
    """Returns the summed loss and the pairs seen. `step_many` explains `thin_moves`."""
    dim = outputs.shape[1]
    rings, row = new_group(ring_size(reach), dim), zero_matrix(1, dim)
    return _slide(inputs, outputs, windows, targets, reach, rate, thin_moves, rings, row)


@kernel
def _slide(
    inputs: Inputs,
    outputs: Floats,
    windows: Windows,
    targets: Targets,
    reach: int,
    rate: float,
    thin_moves: bool,
    rings: Group,
    row: Floats,
) -> tuple[float, int]:
    words, starts, stops = windows
    wrap, dim = len(rings.vectors) - 1, outputs.shape[1]
    loss, pairs = 0.0, 0
    for i in range(-reach, len(words) + reach):
        if i + reach < len(words):
            fetch_ahead(inputs, words, i + reach, 0)
            entering = parts_of(inputs, words[i + reach])
            for d in range(0, dim, LANES):
                store(rings.vectors, (i + reach) & wrap, d, read(inputs, entering, d))

        if 0 <= i < len(words):
            count = 0
            for j in range(starts[i], stops[i]):
                rings.slots[0, count] = j & wrap
                count += j != i
            rings.slots[0, count] = i & wrap  # a partner for an odd input
            chance = (i * 40503 & 0xFFFF) / 0x10000  # steps of the golden ratio fill 0..1 evenly
            for t in range(len(targets.signs)):
                tile = tile_of(targets, i, t)
                loss += total(step_many(rings, count, outputs, tile, rate, thin_moves, chance))
            pairs += count

        if i >= reach:
            fetch_ahead(inputs, words, i + reach, 1)
            leaving, slot = parts_of(inputs, words[i - reach]), (i - reach) & wrap
            for d in range(0, dim, LANES):
                move(inputs, leaving, d, load(rings.changes, slot, d), row)
                store(rings.changes, slot, d, zeros(1))
            move_ngrams(inputs, leaving, row)
    return loss, pairs
