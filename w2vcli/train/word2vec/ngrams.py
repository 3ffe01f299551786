"""The character n-grams that a vocabulary's words share, for training and for unseen words."""

from dataclasses import dataclass

import numpy as np

from w2vcli.arrays import Floats, Ids
from w2vcli.corpus.strings import Strings
from w2vcli.text.subwords import Subwords, ngrams_of
from w2vcli.text.vocabulary import Vocabulary

_BATCH = 20_000


@dataclass(frozen=True)
class NgramTable:
    """Word w has the n-grams numbered `members[first[w] : first[w + 1]]`."""

    lengths: tuple[int, ...]
    ngrams: Vocabulary
    first: Ids
    members: Ids

    def uses(self, word_counts: np.ndarray) -> np.ndarray:
        """For each n-gram, the sum of its words' counts."""
        return np.bincount(self.members, np.repeat(word_counts, np.diff(self.first)))

    def parts(self, word_rows: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """What its own row and its n-grams' rows each add to a word's input vector."""
        return word_rows / self.sizes(), self._sums(rows) / self.sizes()

    def sizes(self) -> Floats:
        """A column: how many rows each word is the mean of."""
        return 1 + np.diff(self.first).astype(np.float32)[:, None]

    def _sums(self, rows: Floats) -> Floats:
        """For each word, the sum of its n-grams' rows."""
        from scipy.sparse import csr_array

        ones = np.ones(len(self.members), np.float32)
        return csr_array((ones, self.members, self.first), (len(self.first) - 1, len(rows))) @ rows

    def subwords(self, rows: Floats, vectors: Floats) -> Subwords:
        """Map the n-grams' rows so that their mean comes closest to each word's finished vector."""
        means = self._sums(rows) / np.maximum(np.diff(self.first), 1).astype(np.float32)[:, None]
        mapping = np.linalg.lstsq(means.T @ means, means.T @ vectors, rcond=1e-5)[0]
        return Subwords(self.lengths, self.ngrams, rows @ mapping.astype(np.float32))


def shared_ngrams(vocabulary: Vocabulary, lengths: tuple[int, ...], least_words: int) -> NgramTable:
    """An n-gram that few words have tells little that their own rows do not, and gets no row."""
    strings, words = Strings(), vocabulary.words if lengths else []
    batches = [
        strings.add(
            "".join(" ".join(ngrams_of(w, lengths)) + "\n" for w in words[at : at + _BATCH])
        )
        for at in range(0, len(words), _BATCH)
    ]
    ids = np.concatenate([np.zeros(0, np.int32), *batches])
    owners, ids = np.cumsum(ids < 0)[ids >= 0], ids[ids >= 0]
    shared = np.bincount(ids, minlength=len(strings)) >= least_words
    sizes = np.bincount(owners[shared[ids]], minlength=len(vocabulary))
    return NgramTable(
        lengths,
        Vocabulary(strings.lines_where(shared).split("\n")[:-1]),
        np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32),
        (np.cumsum(shared) - 1)[ids[shared[ids]]].astype(np.int32),
    )
