"""Input vectors: a word's own row, mixed with the rows of its character n-grams if it has any."""

from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.jit import inlined
from w2v_kernels.matrices import Floats, Ids, prefetch_rows
from w2v_kernels.simd import LANES, add_to, load, store


class Inputs(NamedTuple):
    """Word w owns row w and shares rows `ngrams[first_ngram[w] : first_ngram[w + 1]]`.

    Its vector is the mean of those rows, with its own counted `own_weight` times. Each row takes
    the whole of the word's change, as in fastText, so the word moves by just that change.
    """

    matrix: Floats
    first_ngram: Ids
    ngrams: Ids
    own_weight: np.float32


@inlined
def gather(inputs: Inputs, word: int, base: Floats, base_row: int, out: Floats, row: int) -> None:
    """out[row] = base[base_row] + the word's vector."""
    first, stop = _ngram_range(inputs, word)
    weight = np.float32(1) / (inputs.own_weight + np.float32(stop - first))
    for d in range(0, out.shape[1], LANES):
        parts = load(inputs.matrix, word, d) * inputs.own_weight
        for n in range(first, stop):
            parts += load(inputs.matrix, inputs.ngrams[n], d)
        store(out, row, d, load(base, base_row, d) + parts * weight)


@inlined
def scatter(inputs: Inputs, word: int, changes: Floats, row: int) -> None:
    """The word's vector += changes[row]."""
    first, stop = _ngram_range(inputs, word)
    for d in range(0, changes.shape[1], LANES):
        add_to(inputs.matrix, word, d, load(changes, row, d))
    for n in range(first, stop):
        ngram = inputs.ngrams[n]
        for d in range(0, changes.shape[1], LANES):
            add_to(inputs.matrix, ngram, d, load(changes, row, d))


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
