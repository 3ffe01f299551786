"""From texts to a fastText classifier's hidden layer: the mean of the rows of words and n-grams."""

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.classify.fasttext_inputs import join_bags, word_ngram_buckets
from w2v_kernels.text.intern import LINE_END
from w2vcli.arrays import Floats
from w2vcli.classify.fasttext.words import Known, WordCache, add_bags, only
from w2vcli.formats.fasttext import FastTextFile, check_numbers
from w2vcli.vectors.bags import Bags


class InputLayer:
    def __init__(self, file: FastTextFile) -> None:
        self._file, self._words = file, WordCache(file)

    def means(self, texts: list[str]) -> tuple[Floats, NDArray[np.bool_]]:
        """The hidden layer of each text, and whether the text has no row at all."""
        ids, known = self._words.encode(_as_lines(texts))
        starts = np.concatenate([[0], np.flatnonzero(ids == LINE_END) + 1])
        lines = Bags(starts, np.maximum(ids, 0))  # a line's end is a word too, with the id 0
        sizes = np.add.reduceat(known.sizes.take(lines.rows), starts[:-1], dtype=np.int64)
        sums = np.zeros((len(texts), self._file.dim), np.float32)
        if known.sums is None:
            rows = np.empty(sizes.sum(), np.int32)
            join_bags(known.starts, known.sizes, known.rows, lines.rows, rows)
            add_bags(self._file.inputs, Bags(np.concatenate([[0], np.cumsum(sizes)]), rows), sums)
        else:
            add_bags(known.sums, lines, sums)
        if self._file.word_ngrams > 1:
            ngrams = self._word_ngrams(lines, known)
            add_bags(self._file.inputs, ngrams, sums)
            sizes += ngrams.sizes
        check_numbers(sums, self._file.name)
        sums *= (1 / np.maximum(sizes, 1)).astype(np.float32)[:, None]
        return sums, sizes == 0

    def _word_ngrams(self, lines: Bags, known: Known) -> Bags:
        file, lines = self._file, only(lines, ~known.is_label.take(lines.rows))
        starts = np.empty_like(lines.starts)
        buckets = np.empty(len(lines.rows) * (file.word_ngrams - 1), np.int32)
        hashes = known.hashes.take(lines.rows)
        word_ngram_buckets(hashes, lines.starts, file.word_ngrams, file.buckets, starts, buckets)
        rows = file.rows_of(buckets[: starts[-1]])
        return only(Bags(starts, rows), rows >= 0)


def _as_lines(texts: list[str]) -> str:
    """A line for each text. fastText parts words at NUL, as at ASCII white space."""
    lines = [text.replace("\n", " ") for text in texts] if "\n" in "".join(texts) else texts
    return "\n".join([*lines, ""]).replace("\0", " ")
