"""Input vectors: a word's own row, mixed with the rows of its character n-grams if it has any."""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.jit import inlined
from w2v_kernels.simd.dense import add_row
from w2v_kernels.simd.matrices import AHEAD, Floats, Ids, prefetch_rows
from w2v_kernels.simd.operations import add_to, load, store
from w2v_kernels.word2vec.copies import Copies, row_in_use


class Inputs(NamedTuple):
    """Word w owns row w and shares rows `ngrams[first_ngram[w] : first_ngram[w + 1]]`.

    Its vector is the mean of those rows. Each takes the word's change undivided, as in fastText,
    times its entry in `rates`. Those tables need the true id, so `copies` is applied only here.
    """

    matrix: Floats
    first_ngram: Ids
    ngrams: Ids
    rates: Floats
    copies: Copies = Copies()


class Parts(NamedTuple):
    """Where one word's rows are: looked up once, for all the columns."""

    own: int
    rate: np.float32
    first: np.uint32  # unsigned, which spares each use Numba's test for a negative index
    stop: np.uint32


def ring_size(reach: int) -> int:
    """Rows for a window's words and one more: a power of two, so that `&` wraps a position."""
    return 1 << (2 * reach + 1).bit_length()


@inlined
def parts_of(inputs: Inputs, word: int) -> Parts:
    first = stop = np.uint32(0)
    if len(inputs.ngrams):  # spares a plain model the cache miss
        first, stop = np.uint32(inputs.first_ngram[word]), np.uint32(inputs.first_ngram[word + 1])
    return Parts(row_in_use(inputs.copies, word), inputs.rates[word], first, stop)


@inlined
def read(inputs: Inputs, parts: Parts, d: int) -> Any:
    """The word's vector, from column d."""
    vector = load(inputs.matrix, parts.own, d)
    for n in range(parts.first, parts.stop):
        vector += load(inputs.matrix, inputs.ngrams[n], d)
    return vector * (np.float32(1) / np.float32(1 + parts.stop - parts.first))


@inlined
def move(inputs: Inputs, parts: Parts, d: int, change: Any, kept: Floats) -> None:
    """Change the word's own row from column d. If it has n-grams, keep the change for them."""
    add_to(inputs.matrix, parts.own, d, change * parts.rate)
    if parts.first < parts.stop:
        store(kept, 0, d, change)


@inlined
def move_ngrams(inputs: Inputs, parts: Parts, kept: Floats) -> None:
    for n in range(parts.first, parts.stop):
        add_row(inputs.matrix, inputs.ngrams[n], kept, 0, inputs.rates[inputs.ngrams[n]])


@inlined
def fetch_ahead(inputs: Inputs, words: Ids, position: int, half: int) -> None:
    """Prefetch half 0 or 1 of a later word's rows: all at once would overrun the CPU's queue."""
    parts = parts_of(inputs, words[min(position + AHEAD, len(words) - 1)])
    if half == 0:
        prefetch_rows(inputs.matrix, parts.own)
    for n in range(parts.first + 1 - half, parts.stop, 2):
        prefetch_rows(inputs.matrix, inputs.ngrams[n])
