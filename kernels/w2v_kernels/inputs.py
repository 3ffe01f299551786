"""Input vectors: a word's own row, mixed with the rows of its character n-grams if it has any."""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.jit import inlined
from w2v_kernels.matrices import Floats, Ids, prefetch_rows
from w2v_kernels.simd import LANES, add_to, load, store


class Inputs(NamedTuple):
    """Word w owns row w and shares rows `ngrams[first_ngram[w] : first_ngram[w + 1]]`.

    Its vector is the mean of those rows. Each takes the word's change undivided, as in fastText,
    times its entry in `rates`.
    """

    matrix: Floats
    first_ngram: Ids
    ngrams: Ids
    rates: Floats


@inlined
def gather(inputs: Inputs, word: int, base: Floats, base_row: int, out: Floats, row: int) -> None:
    """out[row] = base[base_row] + the word's vector."""
    first, stop = _ngram_range(inputs, word)
    weight = np.float32(1) / np.float32(1 + stop - first)
    for d in range(0, out.shape[1], LANES):
        parts = load(inputs.matrix, word, d)
        for n in range(first, stop):
            parts += load(inputs.matrix, inputs.ngrams[n], d)
        store(out, row, d, load(base, base_row, d) + parts * weight)


@inlined
def scatter(inputs: Inputs, word: int, changes: Floats, row: int) -> None:
    """Move the word's rows by changes[row]."""
    first, stop = _ngram_range(inputs, word)
    _move(inputs, word, changes, row)
    for n in range(first, stop):
        _move(inputs, inputs.ngrams[n], changes, row)


@inlined
def _move(inputs: Inputs, part: int, changes: Floats, row: int) -> None:
    rate = inputs.rates[part]
    for d in range(0, changes.shape[1], LANES):
        add_to(inputs.matrix, part, d, load(changes, row, d) * rate)


@inlined
def prefetch_input(inputs: Inputs, word: int) -> None:
    prefetch_rows(inputs.matrix, word)
    first, stop = _ngram_range(inputs, word)
    for n in range(first, stop):
        prefetch_rows(inputs.matrix, inputs.ngrams[n])


@inlined
def _ngram_range(inputs: Inputs, word: int) -> tuple[Any, Any]:
    # Unsigned, which spares each use Numba's test for a negative index.
    if len(inputs.ngrams) == 0:  # spares a plain model the cache miss
        return np.uint32(0), np.uint32(0)
    return np.uint32(inputs.first_ngram[word]), np.uint32(inputs.first_ngram[word + 1])
