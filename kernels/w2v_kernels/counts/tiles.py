"""Shuffling counted cells into tiles, in one pass: Fisher and Yates's shuffle, inside out."""

from w2v_kernels.counts.cooccurrence import Cells
from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Ids, Longs
from w2v_kernels.simd.rng import below, random_bits


@kernel
def deal_tiles(
    cells: Cells, tile_of: Ids, starts: Longs, ends: Longs, seed: int, out: Cells
) -> None:
    """Insert each cell at a random place in its tile, `out[starts[t] : ends[t]]`, which grows.

    cells (N,), tile_of (N,), starts (T,), ends (T,).
    """
    for k in range(len(cells)):
        tile = tile_of[k]
        place = starts[tile] + below(random_bits(seed, k), ends[tile] - starts[tile] + 1)
        out[ends[tile]] = out[place]
        out[place] = cells[k]
        ends[tile] += 1
