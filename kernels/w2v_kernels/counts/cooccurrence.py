"""Co-occurrence counts, one word's row at a time, and their product for the SVD.

With the corpus's positions sorted by word, a row is summed in an array as long as the vocabulary,
which stays in the cache. No table of pairs is hashed, sorted or merged.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import Floats, Ids, Longs, add_row
from w2v_kernels.simd.operations import prefetch
from w2v_kernels.simd.rng import random_bits

CELL = np.dtype([("word", np.int32), ("context", np.int32), ("count", np.float32)])
Cells = NDArray[np.void]
_AHEAD = 8  # how many positions early their text is prefetched


class DistanceWeights(NamedTuple):
    """The weight of a context at distance d: `before[d - 1]` or `after[d - 1]`, positive."""

    before: NDArray[np.float64]
    after: NDArray[np.float64]
    elsewhere: NDArray[np.float64]  # the same for the words after a random place, as smoothing
    documents: Longs = np.zeros(0, np.int64)  # where each starts, if the document is the context


class RowSums(NamedTuple):
    """The row being summed, over a vocabulary of V words. It carries over from call to call."""

    sums: NDArray[np.float64]  # (V,)
    seen: Ids  # (V + 1,) the contexts whose sum is not zero
    seen_count: Longs  # (1,)
    remaining: Longs  # (V,) the occurrences of each word that are yet to be counted


@kernel
def sort_positions(ids: Ids, first: int, words: Longs, positions: Longs) -> None:
    """A counting sort, by word, of the positions of `ids`, which are numbered from `first`.

    words (V, 4): each word's place in `positions`, its room there, its count, and its uses so far.
    With less room than uses, evenly spaced ones are kept. Places outside are skipped.
    """
    for at, word in enumerate(ids):
        if word >= 0 and words[word, 1]:
            place, room, count, seen = words[word]
            place += seen if room == count else seen * room // count
            words[word, 3] += 1
            if 0 <= place < len(positions):
                positions[place] = first + at


@kernel
def count_rows(
    ids: Ids, positions: Longs, window: DistanceWeights, row: RowSums, cells: Cells, size: int
) -> tuple[int, int]:
    """Append each finished row to `cells[:size]`, and stop once another might not fit.

    ids (N,), positions (P,) sorted by word.

        X[w, c] = Σ weight(|p - q|) over p and q on one line, with ids[p] = w and ids[q] = c

    Returns how many positions were used, and the new size.
    """
    for k in range(len(positions)):
        if k + _AHEAD < len(positions):
            _prefetch_window(ids, positions[k + _AHEAD], window)
        at = positions[k]
        _add_side(ids, at, -1, window.before[:at], row)
        _add_side(ids, at, 1, window.after[: len(ids) - 1 - at], row)
        if len(window.elsewhere):
            place = _random_place(at, len(ids))
            _add_side(ids, place, 1, window.elsewhere[: len(ids) - 1 - place], row)
        if len(window.documents):
            _add(np.searchsorted(window.documents, at, side="right") - 1, 1.0, row)
        row.remaining[ids[at]] -= 1
        if row.remaining[ids[at]] == 0:
            size = _finish_row(ids[at], row, cells, size)
            if size + len(row.sums) >= len(cells):
                return k + 1, size
    return len(positions), size


@inlined
def _prefetch_window(ids: Ids, at: int, window: DistanceWeights) -> None:
    for place in at - len(window.before), at + len(window.after), _random_place(at, len(ids)):
        prefetch(ids[None, :], 0, place)


@inlined
def _random_place(at: int, size: int) -> int:
    return int(np.int64(random_bits(size, at) % np.uint64(size)))


@inlined
def _add_side(ids: Ids, at: int, direction: int, weights: np.ndarray, row: RowSums) -> None:
    for weight in weights:
        at += direction
        if ids[at] < 0:  # the end of a line
            break
        _add(ids[at], weight, row)


@inlined
def _add(context: int, weight: float, row: RowSums) -> None:
    row.seen[row.seen_count[0]] = context
    row.seen_count[0] += row.sums[context] == 0  # keeps it only if it is new, with no branch
    row.sums[context] += weight


@inlined
def _finish_row(word: int, row: RowSums, cells: Cells, size: int) -> int:
    for context in row.seen[: row.seen_count[0]]:
        cell = cells[size]
        cell["word"], cell["context"], cell["count"] = word, context, row.sums[context]
        row.sums[context] = 0
        size += 1
    row.seen_count[0] = 0
    return size


@kernel
def add_sparse_product(
    starts: Ids, columns: Ids, values: Floats, x: Floats, out: Floats, transposed: bool
) -> None:
    """out (M, K) += A @ x (N, K), or out (N, K) += A.T @ x (M, K), for A in compressed rows.

    Sixteen columns of x fill one cache line, so they cost little more than one.
    """
    for row in range(len(starts) - 1):
        for at in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            if transposed:
                add_row(out, columns[at], x, row, values[at])
            else:
                add_row(out, row, x, columns[at], values[at])
