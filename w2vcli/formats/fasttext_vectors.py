"""The word vectors of a fastText `.bin` file: each the mean of the word's row and its n-grams'."""

from typing import Any, cast

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.errors import W2vError
from w2vcli.formats.fasttext import FastTextFile, Quantised, check_numbers, read_fasttext
from w2vcli.formats.foreign import mend_stray_bytes
from w2vcli.io.files.decoding import codec_for
from w2vcli.io.opening import Source
from w2vcli.text.hashed import HashedSubwords, ngram_buckets
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.composed import ComposedMatrix
from w2vcli.vectors.vectors import Model, Vectors

_CACHED_VALUES = 1 << 18  # so many are gathered at a time, and summed while still in the cache


def read_fasttext_model(path: Source, encoding: str | None) -> Model:
    file = read_fasttext(path)
    if isinstance(file.inputs, Quantised):
        raise W2vError(
            f"{path} is a quantised classifier, which is for `w2v predict`. For its vectors, "
            "give the .bin file that it was made from."
        )
    size = len(file.words.counts)
    matrix = ComposedMatrix((size, file.dim), _Composer(file, file.inputs), file.name)
    subwords = HashedSubwords(file.lengths, file.inputs[size:]) if file.lengths else None
    return Model(Vectors(_vocabulary(file, encoding), cast(Floats, matrix), None, subwords))


def _vocabulary(file: FastTextFile, encoding: str | None) -> Vocabulary:
    """fastText takes any bytes for a word. Its n-grams are of those, however it is spelt here."""
    lines, counts = file.words.lines, file.words.counts
    try:
        if encoding is None:
            return Vocabulary.from_bytes(np.frombuffer(lines, np.uint8), counts)
    except UnicodeError:
        pass
    words = lines.decode(codec_for(encoding or "utf-8"), "surrogateescape").split("\n")[:-1]
    if len(words) != len(counts):
        raise W2vError(f"The words of {file.name} are not {encoding}. Change `encoding`.")
    return Vocabulary(mend_stray_bytes(words, file.name, encoding), counts)


class _Composer:
    def __init__(self, file: FastTextFile, inputs: Floats) -> None:
        self._file = file
        self._ends = np.flatnonzero(np.frombuffer(b"\n" + file.words.lines, np.uint8) == ord("\n"))
        self._bytes: Any = inputs.view(np.uint8)  # NumPy would copy unaligned floats whole

    def __call__(self, words: Longs) -> Floats:
        file = self._file
        sizes, buckets = ngram_buckets(self._lines_of(words), file.lengths, file.buckets)
        starts, rows = np.cumsum(sizes) - sizes, file.rows_of(buckets)
        means = np.empty((len(words), file.dim), np.float32)
        # Words with equally many n-grams make one box of rows, which a single product averages.
        order = np.argsort(sizes, kind="stable")
        for alike in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
            size = sizes[alike[0]]
            own = np.column_stack([words[alike], rows[starts[alike, None] + np.arange(size)]])
            weights = np.full(size + 1, 1 / (size + 1), np.float32)
            step = max(1, _CACHED_VALUES // (len(weights) * file.dim))
            for at in range(0, len(alike), step):
                box = self._bytes.take(own[at : at + step], axis=0).view("<f4")
                with np.errstate(all="ignore"):
                    means[alike[at : at + step]] = weights @ box
        check_numbers(means, file.name)
        return means

    def _lines_of(self, words: Longs) -> bytes:
        lines, starts, stops = self._file.words.lines, self._ends[words], self._ends[words + 1]
        if (starts[1:] == stops[:-1]).all():
            return lines[starts[0] : stops[-1]]
        return b"".join(lines[start:stop] for start, stop in zip(starts, stops, strict=True))
