"""The model's two matrices: how a word's rows are read, and where their updates go.

SGD adds an update to the matrix itself. Batch descent adds it to `sums`, of the same shape.
"""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.dense import add_row
from w2v_kernels.simd.matrices import AHEAD, Floats, Ids, prefetch_rows
from w2v_kernels.simd.operations import add_to, load, store


class Copies(NamedTuple):
    """A thread's copies of the first `rows` rows start at row `first`. hot_rows.py says why."""

    rows: int = 0
    first: int = 0


class Inputs(NamedTuple):
    """Word w owns row w and shares the rows `ngrams[first_ngram[w] : first_ngram[w + 1]]`.

    Its vector is their mean. Each takes the word's whole update, as in fastText, times its rate.
    """

    matrix: Floats  # (V + n-grams + copies, D)
    first_ngram: Ids  # (V + 1,)
    ngrams: Ids
    rates: Floats  # (V + n-grams,), as factors of the learning rate
    copies: Copies = Copies()
    sums: Floats | None = None


class Outputs(NamedTuple):
    matrix: Floats  # (V + copies, D)
    copies: Copies = Copies()
    sums: Floats | None = None
    rates: Floats | None = None  # (V + copies, 1), as factors of the learning rate; for CBOW only


class InputRows(NamedTuple):
    """Where one word's input rows are: looked up once, for all the columns."""

    own: int
    rate: np.float32
    first: np.uint32  # unsigned, which spares each use Numba's test for a negative index
    stop: np.uint32


@inlined
def destination(matrix: Floats, sums: Floats | None) -> Floats:
    """Where updates are added. Numba settles it as it compiles, so SGD pays nothing."""
    if sums is None:
        return matrix
    return sums


@inlined
def row_in_use(copies: Copies, row: int) -> int:
    return row + copies.first * (row < copies.rows)


@kernel
def redirect(rows: Ids, copies: Copies) -> None:
    """Replace each of `rows` (n,) that has a copy by that copy's row."""
    for k in range(len(rows)):
        rows[k] = row_in_use(copies, rows[k])


@inlined
def rows_of(inputs: Inputs, word: int) -> InputRows:
    first = stop = np.uint32(0)
    if len(inputs.ngrams):  # spares a model without subwords the cache miss
        first, stop = np.uint32(inputs.first_ngram[word]), np.uint32(inputs.first_ngram[word + 1])
    return InputRows(row_in_use(inputs.copies, word), inputs.rates[word], first, stop)


@inlined
def read_input(inputs: Inputs, rows: InputRows, d: int) -> Any:
    """The mean of the word's rows, from column d."""
    vector = load(inputs.matrix, rows.own, d)
    for n in range(rows.first, rows.stop):
        vector += load(inputs.matrix, inputs.ngrams[n], d)
    return vector * (np.float32(1) / np.float32(1 + rows.stop - rows.first))


@inlined
def update_own_row(inputs: Inputs, rows: InputRows, d: int, update: Any, kept: Floats) -> None:
    """own row += its rate * update, from column d. `kept` (1, D) keeps it for the n-grams."""
    add_to(destination(inputs.matrix, inputs.sums), rows.own, d, update * rows.rate)
    if rows.first < rows.stop:
        store(kept, 0, d, update)


@inlined
def update_ngrams(inputs: Inputs, rows: InputRows, kept: Floats) -> None:
    """Each n-gram's row += its rate * kept."""
    matrix = destination(inputs.matrix, inputs.sums)
    for n in range(rows.first, rows.stop):
        add_row(matrix, inputs.ngrams[n], kept, 0, inputs.rates[inputs.ngrams[n]])


@inlined
def prefetch_input(inputs: Inputs, words: Ids, position: int, half: int) -> None:
    """Prefetch half 0 or 1 of a later word's rows: all at once would overrun the CPU's queue."""
    rows = rows_of(inputs, words[min(position + AHEAD, len(words) - 1)])
    if half == 0:
        prefetch_rows(inputs.matrix, rows.own)
    for n in range(rows.first + 1 - half, rows.stop, 2):
        prefetch_rows(inputs.matrix, inputs.ngrams[n])
