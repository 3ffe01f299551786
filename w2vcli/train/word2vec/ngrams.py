"""The character n-grams that a vocabulary's words share, for training and for unseen words."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from w2vcli.arrays import Floats, Ids
from w2vcli.text.strings import Strings
from w2vcli.text.subwords import Subwords, ngrams_of
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.threads import map_threads

_BATCH, _TINY = 20_000, 1e-30
_CORRECTIONS, _FIT_STEPS = 3, 5
_COLUMNS = 16  # at a time, which spares temporaries of full size and gives threads their work


@dataclass(frozen=True)
class NgramTable:
    """Word w has the n-grams numbered `members[first[w] : first[w + 1]]`."""

    lengths: tuple[int, ...]
    ngrams: Vocabulary
    first: Ids
    members: Ids
    coverage: Floats  # a column: the share of each word's n-grams that are in the table

    def uses(self, word_counts: np.ndarray) -> np.ndarray:
        """For each n-gram, the sum of its words' counts."""
        return np.bincount(self.members, np.repeat(word_counts, np.diff(self.first)))

    def spelling(self, rows: Floats) -> Floats:
        """What its n-grams' rows add to each word's input vector."""
        sums = self._membership() @ rows
        return np.divide(sums, self.sizes(), out=sums)

    def sizes(self) -> Floats:
        """A column: how many rows each word is the mean of."""
        return 1 + np.diff(self.first).astype(np.float32)[:, None]

    def _membership(self) -> Any:
        """A sparse matrix of (words, n-grams), with a 1 where a word has an n-gram."""
        from scipy.sparse import csr_array

        ones = np.ones(len(self.members), np.float32)
        return csr_array((ones, self.members, self.first), (len(self.first) - 1, len(self.ngrams)))

    def agreement(self, units: Floats, weights: Floats, threads: int) -> Floats:
        """A column: each word's cosine with the sum, over its n-grams, of their other words' share.

        An n-gram's row is the mean of its words' `units`, by their `weights` (V, 1).
        """
        membership = self._membership()
        totals = membership.T @ weights
        own = weights * (membership @ (1 / totals))

        def measure(columns: slice) -> Floats:
            y = units[:, columns]
            others = membership @ (membership.T @ (weights * y) / totals) - own * y
            return np.stack([np.einsum("wd,wd->w", others, each) for each in (y, others)])

        products, squares = np.sum(_by_columns(measure, units, threads), axis=0)[:, :, None]
        return products / np.sqrt(squares + 1e-12)

    def add_fitted(self, matrix: Floats, weights: Floats, shares: Floats, threads: int) -> Floats:
        """Fit the n-grams' rows G by `ridge`, and return them. Then matrix += shares A G.

        A[w] has 1 / √n for each of the word's n n-grams.
        """
        a = self._membership()
        a.data /= np.sqrt(np.repeat(self.sizes() - 1, np.diff(self.first)))
        fitted = ridge(a, matrix, weights, _FIT_STEPS, threads)

        def add(columns: slice) -> None:
            matrix[:, columns] += shares * (a @ fitted[:, columns])

        _by_columns(add, matrix, threads)
        return fitted

    def subwords(self, rows: Floats, vectors: Floats, threads: int) -> Subwords:
        """Rows whose mean over a word's n-grams comes close to its finished vector.

        One linear map of the given rows does most of it, by least squares. Then, a few times,
        each row gains the mean of what its words' vectors still lack.
        """
        membership, sizes = self._membership(), np.maximum(self.sizes() - 1, 1)
        means = membership @ rows
        means /= sizes
        mapping = np.linalg.lstsq(means.T @ means, means.T @ vectors, rcond=1e-5)[0]
        del means  # as large as the vectors, and this is the run's peak of memory
        matrix, sharers = rows @ mapping.astype(np.float32), membership.sum(axis=0)[:, None]

        def correct(columns: slice) -> None:
            wanted, found = vectors[:, columns].copy(), matrix[:, columns].copy()
            for _ in range(_CORRECTIONS):
                found += membership.T @ (wanted - membership @ found / sizes) / sharers
            matrix[:, columns] = found

        _by_columns(correct, vectors, threads)
        return Subwords(self.lengths, self.ngrams, matrix)


def ridge(inputs: Any, targets: Floats, weights: Floats, steps: int, threads: int) -> Floats:
    """The G that minimises Σ_i weights[i] |inputs[i] G − targets[i]|² + |G|², for sparse `inputs`.

    A few steps of conjugate gradients, preconditioned with the diagonal, come close.
    """
    diagonal = 1 + (inputs * inputs).T @ weights
    fitted = np.zeros((inputs.shape[1], targets.shape[1]), np.float32)

    def fit(columns: slice) -> None:
        residual = inputs.T @ (weights * targets[:, columns])
        rows, direction, last = np.zeros_like(residual), np.zeros_like(residual), 1.0
        for _ in range(steps):
            size = np.vdot(residual, scaled := residual / diagonal) + _TINY
            direction, last = scaled + size / last * direction, size
            image = inputs.T @ (weights * (inputs @ direction)) + direction
            step = size / (np.vdot(direction, image) + _TINY)
            rows += step * direction
            residual -= step * image
        fitted[:, columns] = rows

    _by_columns(fit, targets, threads)
    return fitted


def _by_columns(work: Callable[[slice], Any], matrix: Floats, threads: int) -> list[Any]:
    slices = [slice(first, first + _COLUMNS) for first in range(0, matrix.shape[1], _COLUMNS)]
    return list(map_threads(work, slices, threads))


def shared_ngrams(vocabulary: Vocabulary, lengths: tuple[int, ...], least_words: int) -> NgramTable:
    """An n-gram that few words have tells little that their own rows do not, and gets no row."""
    strings, words = Strings(), vocabulary.words if lengths else []
    lines = (" ".join(ngrams_of(word, lengths)) + "\n" for word in words)
    batches = (strings.add("".join(islice(lines, _BATCH))) for _ in range(0, len(words), _BATCH))
    ids = np.concatenate([np.zeros(0, np.int32), *batches])
    owners, ids = np.cumsum(ids < 0)[ids >= 0], ids[ids >= 0]
    shared = np.bincount(ids, minlength=len(strings)) >= least_words
    sizes = np.bincount(owners[shared[ids]], minlength=len(vocabulary))
    coverage = sizes / np.maximum(np.bincount(owners, minlength=len(vocabulary)), 1)
    return NgramTable(
        lengths,
        Vocabulary(strings.lines_where(shared).split("\n")[:-1]),
        np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32),
        (np.cumsum(shared) - 1)[ids[shared[ids]]].astype(np.int32),
        coverage.astype(np.float32)[:, None],
    )
