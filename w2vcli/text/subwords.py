"""Character n-grams, from which a word that the corpus never had gets a vector."""

from dataclasses import dataclass

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.text.vocabulary import Vocabulary

LONGEST_WORD = 50  # longer strings are addresses, hashes and the like: they get no n-grams


def ngrams_of(word: str, lengths: tuple[int, ...]) -> list[str]:
    """The distinct n-grams of `<word>`; the brackets tell prefixes and suffixes from the rest."""
    if len(word) > LONGEST_WORD:
        return []
    marked = f"<{word}>"
    found = (marked[at : at + n] for n in lengths for at in range(len(marked) - n + 1))
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Subwords:
    """A row for each n-gram, in the same space as the finished word vectors."""

    lengths: tuple[int, ...]
    ngrams: Vocabulary
    matrix: Floats

    def compose(self, word: str) -> Floats | None:
        """The mean of the word's known n-grams, if it has any."""
        rows = [self.ngrams.row(ngram) for ngram in ngrams_of(word, self.lengths)]
        known = [row for row in rows if row is not None]
        return np.add.reduce(self.matrix.take(known, 0)) / len(known) if known else None
