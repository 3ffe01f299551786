"""The trained model: a row of 8-bit weights for each hashed feature, and no text."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from w2v_kernels.classify.features import BUCKETS, PAIR_DISTANCE
from w2v_kernels.classify.sparse import zero_table
from w2vcli.arrays import Floats, Ids, Longs, row_blocks
from w2vcli.classify.ngrams import features
from w2vcli.classify.ngrams.features import known_rows, ngram_bags, pooled, products, separate
from w2vcli.classify.predictions import Contributions, Flags, row_maxima
from w2vcli.corpus.encoder import WordCache, WordTable, one_a_line
from w2vcli.formats.container import Container
from w2vcli.settings import Range, check
from w2vcli.threads import one_blas_thread
from w2vcli.vectors.embedding import Bags, Coverage, Words


def codes_of(packed: NDArray[np.integer]) -> Floats:
    """Rows of length 1 from their signs, eight to a byte."""
    bits = np.unpackbits(packed.astype(np.uint8), axis=1).astype(np.float32)
    return np.asarray((2 * bits - 1) / np.float32(np.sqrt(bits.shape[1])))


PREFIX = "classifier.ngrams"
_SAVED = ("buckets", "levels", "steps", "gains", "bias", "signs")


@dataclass(frozen=True, eq=False)
class NgramModel:
    """hidden = Σ (steps · levels)[feature] / √(distinct words);  scores = gains · hidden + bias

    With many classes, `hidden` first goes through their codes: see `Output`.
    """

    longest: int  # run of words
    buckets: Ids  # (R,), rising
    levels: NDArray[np.int8]  # (R, width)
    steps: Floats  # (R,)
    gains: Floats  # (classes,)
    bias: Floats
    signs: NDArray[np.uint8]  # of the classes' codes, packed: (classes, width / 8), or (classes, 0)
    # How much each row changes the scores of the training texts. A saved file does not keep it.
    effects: Floats | None = None

    def scores(self, texts: Sequence[str]) -> tuple[Floats, Flags, Coverage]:
        """The scores (texts, classes), and which texts have no known feature."""
        ids, (hashes, by_word) = self._cache.encode(one_a_line(texts))
        words = features.word_bags(ids, len(hashes))
        ngrams = known_rows(ngram_bags(ids, hashes, self.longest), self._index)
        sums = pooled(self._table, ngrams, pooled(by_word, words))[:, : self.levels.shape[1]]
        scores = sums * features.length_scales(words)
        if self.signs.size:
            with one_blas_thread():
                scores = scores @ self._codes.T
        scores *= self.gains
        scores += self.bias
        return scores, np.asarray(~sums.any(axis=1)), Coverage()

    def contributions(self, texts: Sequence[str], contrasts: Floats) -> Contributions:
        """The terms of `scores · contrast` for each text. `contrasts` is (texts, classes)."""
        directions = contrasts * self.gains
        directions = directions @ self._codes if self.signs.size else directions
        table = WordTable(separate)
        ids, lines = table.encode(texts), table.words.lines_from(0)
        words, (hashes, by_word) = Bags.marked(ids), _word_sums(self._table, self._index, lines)
        directions *= features.length_scales(features.word_bags(ids, len(hashes)))
        _, which, uses = np.unique(words.owners * len(hashes) + words.rows, False, True, True)
        weights = products(by_word, words, directions)
        weights /= uses[which]  # a repeat adds nothing
        spans = np.empty(((self.longest + PAIR_DISTANCE) * len(ids), 2), np.int32)
        ngrams = ngram_bags(ids, hashes, self.longest, spans)
        # A bag for each feature, which is left empty if the feature has no row.
        rows = known_rows(Bags(np.arange(len(ngrams.rows) + 1), ngrams.rows), self._index)
        ngrams = Bags(rows.starts[ngrams.starts], rows.rows)
        spans = spans[: len(rows)][rows.sizes > 0]
        texts_of = ngrams.owners[:, None]  # `ids` has a mark after each, which is in runs too
        spans = np.clip(spans - texts_of, words.starts[texts_of], words.starts[texts_of + 1] - 1)
        of_spans = products(self._table, ngrams, directions)
        named = Words(lines.split("\n")[:-1], words)
        return Contributions(contrasts @ self.bias, named, weights, spans, of_spans)

    @cached_property
    def _cache(self) -> WordCache:
        describe = partial(_word_sums, self._table, self._index)
        return WordCache(partial(WordTable, separate), describe)

    @cached_property
    def _index(self) -> Longs:
        return features.row_index(self.buckets)

    @cached_property
    def _table(self) -> Floats:
        table = zero_table(len(self.levels) + 1, self.levels.shape[1])
        np.multiply(self.levels, self.steps[:, None], out=table[1:])
        return table

    @cached_property
    def _codes(self) -> Floats:
        return codes_of(self.signs)

    def __getstate__(self) -> dict[str, Any]:
        """Without the caches, so that scikit-learn can copy it."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def pruned(self, rows: int) -> Self:
        """With only that many rows: those of the largest effects."""
        assert self.effects is not None
        return self.only(np.sort(np.argsort(-self.effects, kind="stable")[:rows]))

    def only(self, kept: Longs) -> Self:
        names = "buckets", "levels", "steps", "effects"
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def pack(self, container: Container) -> dict[str, Any]:
        """Add the arrays to the container, and return the record."""
        container.arrays |= {f"{PREFIX}.{name}": getattr(self, name) for name in _SAVED}
        return {"longest": self.longest}

    @classmethod
    def unpack(cls, container: Container, record: dict[str, Any]) -> Self:
        # The kernels check no bounds.
        buckets = container.array(f"{PREFIX}.buckets", None, dtype="int32")
        if np.diff(buckets.astype(int), prepend=-1, append=BUCKETS).min() <= 0:
            raise ValueError("its features are out of order or of range")
        gains = container.array(f"{PREFIX}.gains", None)
        return cls(
            check("longest", record["longest"], Annotated[int, Range(1, 4)]),
            buckets,
            container.array(f"{PREFIX}.levels", len(buckets), None, dtype="int8"),
            container.array(f"{PREFIX}.steps", len(buckets)),
            gains,
            container.array(f"{PREFIX}.bias", len(gains)),
            container.array(f"{PREFIX}.signs", len(gains), None, dtype="uint8"),
        )


def _word_sums(table: Floats, index: Longs, words: str) -> tuple[Longs, Floats]:
    """Each word's hash, and the padded sum of its own row and its character n-grams'."""
    hashes, buckets = features.word_features(words)
    return hashes, pooled(table, known_rows(buckets, index))


def quantised(rows: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Levels from −127 to 127, and each row's step between two levels."""
    levels, steps = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
    for block in row_blocks(rows):
        largest = row_maxima(np.abs(rows[block]))
        levels[block] = np.rint(rows[block] * (127 / np.maximum(largest, 1e-30))[:, None])
        steps[block] = largest / 127
    return levels, steps
