"""Negative sampling, the usual loss of skip-gram and CBOW."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.jit import inlined
from w2v_kernels.simd.matrices import Floats, Ids, fixed_zeros, padded, scale_row, zero_matrix
from w2v_kernels.simd.operations import (
    LANES,
    PACKED,
    add_to,
    load,
    logistic,
    prefetch,
    store,
    take,
    total,
    width,
    zeros,
)
from w2v_kernels.simd.packing import pack_columns, pack_rows, product_tiles, transpose_lanes
from w2v_kernels.word2vec.loss import Block, Loss, Targets, TrueWords, new_targets
from w2v_kernels.word2vec.rows import Outputs, destination, redirect
from w2v_kernels.word2vec.sampling import AliasTable, draw_noise

PANEL = 30  # negatives that are scored together, before any of them is updated
_FEWEST = 18  # negatives that an `oversampling` below 1 leaves; fewer make worse vectors
# The rows of U, and of X, whose products fill the registers. A tuple's length sets a tile's.
_NEGATIVES, _INPUTS = tuple(range(6)), tuple(range(LANES // 2))


class Operand(NamedTuple):
    """A matrix, packed in both of the ways that a product may need. See simd/packing.py.

    In float32 the two are one array, and G's is `scores` itself.
    """

    columns: Floats
    rows: Floats


class NegativeStep(NamedTuple):
    """Each input learns its true words as in `Targets`. Its negatives are shared by a group.

    A group's inputs X (C, D), the negatives' outputs U (K, D), and the weights w (C,) that make
    those K count as many as each input is due:

        S = U @ X.T                  loss = -Σ w log σ(-S)
        G = -rate * w * σ(S)         X += G.T @ U;  U += G @ X

    Sharing makes these three dense products, and a negative's row is fetched once for the group.
    A negative that happens to be a true word is kept, so the objective is exactly the paper's.
    """

    true: Targets
    block_size: int
    members: Ids  # (groups, C): the rows of a block that make up each group
    noise: Ids  # (the job's groups + 1, K)
    weight: float  # of an input, for each of its true words
    weights: Floats  # (1, C)
    x: Operand
    x_transposed: Floats  # (D, C), packed
    u: Operand
    g: Operand
    scores: Floats  # (PANEL, C): S, and then G
    counting: Ids  # 0, 1, 2 and so on

    def learn(self, block: Block, start: int, stop: int, rate: float) -> float:
        loss, outputs = self.true.learn(block, start, stop, rate), self.true.outputs
        for number in range(len(self.members)):
            members = self.members[number]
            group = start // self.block_size * len(self.members) + number
            prefetch(self.noise, group + 4, 0)
            _weigh(self, members, start, stop)
            _pack(block.x, members, self.x)
            transpose_lanes(self.x.columns, self.x_transposed)
            for first in range(0, width(self.noise), PANEL):
                count = min(PANEL, width(self.noise) - first)
                noise = self.noise[group, first : first + count]
                _pack(outputs.matrix, noise, self.u)
                _score(self, count)
                loss += total(_gradient(self, count, rate))
                _update_inputs(self, block, number, count)
                _scale_rows(self.scores, outputs.rates, noise)
                _update_outputs(self, group, first, count)
        return loss


@dataclass(frozen=True)
class NegativeSampling(Loss):
    """A block is dealt out, position by position, into `groups` groups of `group_size` inputs."""

    noise: AliasTable
    negatives: int  # for each true word
    group_size: int = 32  # a multiple of 16
    groups: int = 1
    oversampling: float = 1.0  # draws so many times the negatives, each with that much less weight

    @property
    def untrained(self) -> float:
        return (1 + self.negatives) * math.log(2)

    def scores(self, true_words: int) -> int:
        return (1 + self.negatives) * true_words

    def step(self, outputs: Outputs, true: TrueWords, place: int) -> NegativeStep:
        size, dim = self.group_size, outputs.matrix.shape[1]
        block_size, positions = size * self.groups, len(true.first) - 1
        # A group draws what its average input is due, rounded up to whole tiles.
        due = self.negatives * max(len(true.words) / max(positions, 1), 1)
        wanted = max(self.oversampling * due, min(due, _FEWEST))
        drawn = math.ceil(wanted / len(_NEGATIVES)) * len(_NEGATIVES)
        noise = np.empty((-(-positions // block_size) * self.groups + 1, drawn), np.int32)
        draw_noise(self.noise, place * drawn // size, noise.ravel())
        redirect(noise.ravel(), outputs.copies)
        g = _new_operand(PANEL, size)
        return NegativeStep(
            new_targets(outputs, true),
            block_size,
            members=np.arange(block_size, dtype=np.int32).reshape(size, -1).T.copy(),
            noise=noise,
            weight=self.negatives / drawn,
            weights=zero_matrix(1, size),
            x=_new_operand(size, dim),
            x_transposed=fixed_zeros(padded(dim // PACKED), size),
            u=_new_operand(PANEL, dim),
            g=g,
            scores=g.rows if PACKED == 1 else fixed_zeros(PANEL, size),
            counting=np.arange(PANEL, dtype=np.int32),
        )


def _new_operand(rows: int, columns: int) -> Operand:
    packed = fixed_zeros(rows, columns // PACKED)
    return Operand(packed, packed if PACKED == 1 else fixed_zeros(rows // PACKED, columns))


@inlined
def _weigh(step: NegativeStep, members: Ids, start: int, stop: int) -> None:
    """Rows of the block past `stop` get no weight."""
    first = step.true.first
    for c in range(len(members)):
        i = start + members[c]
        count = first[np.uint64(min(i + 1, stop))] - first[np.uint64(min(i, stop))]
        step.weights[0, c] = count * step.weight


@inlined
def _pack(matrix: Floats, rows: Ids, operand: Operand) -> None:
    pack_columns(matrix, rows, operand.columns)
    if PACKED > 1:
        pack_rows(matrix, rows, operand.rows)


@inlined
def _score(step: NegativeStep, count: int) -> None:
    """S = U @ X.T"""
    u, x, dim = step.u.columns, step.x_transposed, width(step.u.rows)
    for k in range(0, count, len(_NEGATIVES)):
        for c in range(0, width(x), 2 * LANES):
            left, right = product_tiles(u, k, _NEGATIVES, x, c, dim, False)
            store(step.scores[k:], _NEGATIVES, c, left)
            if c + LANES < width(x):
                store(step.scores[k:], _NEGATIVES, c + LANES, right)


@inlined
def _gradient(step: NegativeStep, count: int, rate: float) -> Any:
    """Turn S into G, and return a vector of summed losses."""
    losses = zeros(1)
    for c in range(0, width(step.scores), LANES):
        weights = load(step.weights, 0, c)
        for k in range(count):
            errors, more = logistic(0.0 - load(step.scores, k, c))
            store(step.scores, k, c, errors * (weights * -rate))
            losses += more * weights
    return losses


@inlined
def _scale_rows(g: Floats, rates: Floats | None, noise: Ids) -> None:
    """Each negative's row of G, times its output's rate."""
    if rates is not None:
        for k in range(len(noise)):
            scale_row(g, k, rates[np.uint32(noise[k]), 0])


@inlined
def _update_outputs(step: NegativeStep, group: int, first: int, count: int) -> None:
    """U += G @ X, while the rows of the next panel are fetched."""
    outputs, x, size = step.true.outputs, step.x.rows, width(step.scores)
    matrix = destination(outputs.matrix, outputs.sums)
    if PACKED > 1:
        pack_columns(step.scores, step.counting[:count], step.g.columns)
    for k in range(0, count, len(_NEGATIVES)):
        rows = take(step.noise, group, first + k, _NEGATIVES)
        upcoming = take(step.noise, group, first + count + k, _NEGATIVES)  # runs into the next row
        for d in range(0, width(x), 2 * LANES):
            prefetch(outputs.matrix, upcoming, d)
            left, right = product_tiles(step.g.columns, k, _NEGATIVES, x, d, size, False)
            add_to(matrix, rows, d, left)
            if d + LANES < width(x):
                if LANES == 16:  # two shorter vectors share a cache line
                    prefetch(outputs.matrix, upcoming, d + LANES)
                add_to(matrix, rows, d + LANES, right)


@inlined
def _update_inputs(step: NegativeStep, block: Block, number: int, count: int) -> None:
    """block.updates += G.T @ U"""
    u = step.u.rows
    if PACKED > 1:
        pack_rows(step.scores, step.counting[:count], step.g.rows)
    for c in range(0, width(step.scores), len(_INPUTS)):
        rows = take(step.members, number, c, _INPUTS)
        for d in range(0, width(u), 2 * LANES):
            left, right = product_tiles(step.g.rows, c, _INPUTS, u, d, count, True)
            add_to(block.updates, rows, d, left)
            if d + LANES < width(u):
                add_to(block.updates, rows, d + LANES, right)
