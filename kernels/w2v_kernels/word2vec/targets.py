"""The words that each position learns against, cut into tiles that fit the CPU's registers."""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.jit import inlined
from w2v_kernels.simd.matrices import AHEAD, Floats, Ids, zero_matrix
from w2v_kernels.simd.operations import LANES, load, take

_WIDEST_TILE = 8  # a lane for each, at any vector width
Rows = tuple[int, ...]


class Targets(NamedTuple):
    """Row i of `rows` (N, K) is position i's true word and negatives, in tiles of `len(like)`.

    `signs` has a row of y for each tile. A sign of 0 turns off a target that only fills the last.
    """

    rows: Ids
    signs: Floats
    like: Rows  # a tuple, so that the width is known when the kernel compiles


class Tile(NamedTuple):
    rows: Rows
    signs: Any
    upcoming: Rows  # a later position's rows, which are prefetched while σ is computed


def new_targets(positions: int, negatives: int) -> Targets:
    tiles = -(-(1 + negatives) // _WIDEST_TILE)
    width = -(-(1 + negatives) // tiles)
    signs = zero_matrix(tiles, LANES)
    filler = tiles * width - 1 - negatives
    signs[:, :width] = np.reshape([1] + [-1] * negatives + [0] * filler, (tiles, width))
    return Targets(np.zeros((positions, tiles * width), np.int32), signs, (0,) * width)


@inlined
def tile_of(targets: Targets, position: int, number: int) -> Tile:
    rows, signs, like = targets
    at, later = number * len(like), min(position + AHEAD, len(rows) - 1)
    return Tile(take(rows, position, at, like), load(signs, number, 0), take(rows, later, at, like))
