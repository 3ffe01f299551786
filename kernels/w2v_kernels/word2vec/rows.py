"""The model's two matrices: how a word's rows are read, and where and how far their updates go.

SGD adds an update to the matrix itself. Batch descent adds it to `sums`, of the same shape. An
argument that is None is settled as the kernel compiles, so a model pays only for what it has.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from w2v_kernels.jit import inlined, kernel
from w2v_kernels.simd.matrices import AHEAD, Floats, Ids, add_row, fixed, prefetch_rows
from w2v_kernels.simd.operations import LANES, load, prefetch, store, width

_SAFE_STEP = 6.0  # for one word; the usual skip-gram's is 0.9 an occurrence
_SAFE_SHARED_STEP = 20.0  # for a CBOW context of different words; the usual one's is 1.8
_LEAST_SHARE = 1 / 16  # where one word repeats, others do too
_SLOTS = 1 << 13  # words that share a slot are counted together, which is rare and harmless


class HotRows(NamedTuple):
    """A thread's copies of the first `rows` rows start at row `first`. See SharedMatrix."""

    rows: int = 0
    first: int = 0


class Inputs(NamedTuple):
    """Word w owns row w and shares the rows `ngrams[first_ngram[w] : first_ngram[w + 1]]`.

    Its vector is their mean. Each takes the word's whole update, as in fastText, times its rate.
    """

    matrix: Floats  # (V + n-grams + copies, D)
    first_ngram: Ids  # (V + 1,)
    ngrams: Ids | None
    rates: Floats  # (V + n-grams,), as factors of the learning rate
    copies: HotRows = HotRows()
    sums: Floats | None = None


class Outputs(NamedTuple):
    matrix: Floats  # (V + copies, D)
    copies: HotRows = HotRows()
    sums: Floats | None = None
    rates: Floats | None = None  # (V + copies, 1), as factors of the learning rate


Side = TypeVar("Side", Inputs, Outputs)


def with_fixed_width(side: Side) -> Side:
    sums = None if side.sums is None else fixed(side.sums)
    return side._replace(matrix=fixed(side.matrix), sums=sums)


@inlined
def destination(matrix: Floats, sums: Floats | None) -> Floats:
    """Where updates are added."""
    if sums is None:
        return matrix
    return sums


@inlined
def row_in_use(copies: HotRows, row: int) -> int:
    return row + copies.first * (row < copies.rows)


@kernel
def redirect(rows: Ids, copies: HotRows) -> None:
    """Replace each of `rows` (n,) that has a copy by that copy's row."""
    for k in range(len(rows)):
        rows[k] = row_in_use(copies, rows[k])


@inlined
def _ngrams_of(inputs: Inputs, word: int) -> range:
    """The places of the word's n-grams. They are unsigned, which spares Numba's test for < 0."""
    return range(np.uint32(inputs.first_ngram[word]), np.uint32(inputs.first_ngram[word + 1]))


@inlined
def read_input(inputs: Inputs, ngrams: Ids | None, word: int, out: Floats, row: int) -> None:
    """out[row] = the mean of the word's rows. `ngrams` is that of `inputs`, here and below."""
    own, share = row_in_use(inputs.copies, word), np.float32(1)
    if ngrams is not None:
        share /= np.float32(1 + len(_ngrams_of(inputs, word)))
    for d in range(0, width(out), LANES):
        store(out, row, d, load(inputs.matrix, own, d) * share)
    if ngrams is not None:
        for n in _ngrams_of(inputs, word):
            add_row(out, row, inputs.matrix, ngrams[n], share)


@inlined
def update_input(
    inputs: Inputs, ngrams: Ids | None, word: int, updates: Floats, row: int, scale: Any
) -> None:
    """Each of the word's rows += its rate * scale * updates[row]."""
    matrix, own = destination(inputs.matrix, inputs.sums), row_in_use(inputs.copies, word)
    add_row(matrix, own, updates, row, scale * inputs.rates[np.uint32(word)])
    if ngrams is not None:
        for n in _ngrams_of(inputs, word):
            add_row(matrix, ngrams[n], updates, row, scale * inputs.rates[np.uint32(ngrams[n])])


@inlined
def prefetch_input(inputs: Inputs, ngrams: Ids | None, words: Ids, position: int) -> None:
    """Prefetch the rows of a later word, and for words after it the lists that lead to those."""
    last = len(words) - 1
    word = words[min(position + AHEAD, last)]
    prefetch_rows(inputs.matrix, row_in_use(inputs.copies, word))
    prefetch(inputs.rates, 0, word)
    if ngrams is not None:
        for n in _ngrams_of(inputs, word):
            prefetch_rows(inputs.matrix, ngrams[n])
            prefetch(inputs.rates, 0, ngrams[n])
        later = words[min(position + 2 * AHEAD, last)]
        prefetch(ngrams, 0, inputs.first_ngram[later])
        prefetch(ngrams, 0, inputs.first_ngram[later + 1])
        prefetch(inputs.first_ngram, 0, words[min(position + 3 * AHEAD, last)])


def skipgram_limits(words: Ids, span: int, step: float, overlap: float) -> Floats:
    """Factors of the learning rate that keep an input's step safe, whatever the text and window.

        1 / max(1, step m / 6, step span overlap / 6)

    `step` is the learning rate times the dot products that one occurrence takes part in. A word
    that comes m times in the `span` positions around it computes m updates from one vector, which
    act like one step at m times the rate. So do all positions for what their inputs share, which
    `overlap` measures. In ordinary text at ordinary settings nearly every factor is 1.
    """
    m = np.arange(span + 2, dtype=np.float32).clip(span * overlap)
    return _by_repeats(words, span, 1 / np.maximum(step / _SAFE_STEP * m, 1))


def cbow_limits(words: Ids, span: int, step: float, overlap: float) -> Floats:
    """The same for CBOW, where the word that repeats is a share s of a mean:

    1 / max(1, step m s / 6, step (1 + span overlap) / 20)
    """
    m = np.arange(span + 2, dtype=np.float32)
    loads = step / _SAFE_STEP * m * np.maximum(m / span, _LEAST_SHARE)
    shared = step / _SAFE_SHARED_STEP * (1 + span * overlap)
    return _by_repeats(words, span, 1 / np.maximum(loads, max(1, shared)))


def _by_repeats(words: Ids, span: int, table: Floats) -> Floats:
    """table[m] for each position, if its word comes m times in the `span` positions around it."""
    found = np.empty(len(words), np.float32)
    _look_up_repeats(words, span // 2, np.zeros(_SLOTS, np.int32), table, found)
    return found


@kernel
def _look_up_repeats(words: Ids, reach: int, counts: Ids, table: Floats, out: Floats) -> None:
    for i in range(-reach, len(words)):
        if i + reach < len(words):
            counts[words[np.uint64(i + reach)] & (_SLOTS - 1)] += 1  # unsigned: no test for < 0
        if i >= 0:
            out[i] = table[np.uint32(counts[words[i] & (_SLOTS - 1)])]
        if i >= reach:
            counts[words[np.uint64(i - reach)] & (_SLOTS - 1)] -= 1
