"""Texts as bags of numbered words, and from those to a vector for each text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property, partial
from itertools import chain, count
from threading import Lock
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, Ids, Longs, unit_rows
from w2vcli.errors import W2vError
from w2vcli.report import note
from w2vcli.text.tokenizer import Tokenizer, one_a_line
from w2vcli.threads import map_ahead
from w2vcli.vectors.pooling import Mean, PoolingRule, bag_sums, in_blocks
from w2vcli.vectors.vectors import Vectors

Kinds = NDArray[np.uint8]
KNOWN, COMPOSED, MISSING = range(3)  # the kinds of word
Pooling = Literal["best", "mean"]
DEFAULT_POOLING: Pooling = "best"
ABSENT = -1
BATCH_TEXTS = 12_000
# Smooth inverse frequency (Arora et al. 2017) by Zipf's law, as foreign files have no counts.
HALF_WEIGHT_RANK = 10
LEAST_COVERAGE = 0.1  # even text of another trade shares over half its words with a corpus
_BLOCK, _BLOCK_CHARACTERS = 16_384, 1 << 21  # the most that one thread takes at once
_FEW_TEXTS, _FEW_CHARACTERS = 4096, 200_000  # Python cuts these before a kernel could be loaded


@dataclass(frozen=True)
class Bags:
    """Bag b holds rows[starts[b] : starts[b + 1]]."""

    starts: Longs
    rows: Ids

    @classmethod
    def of(cls, bags: Iterable[Iterable[int]]) -> Self:
        lists = list(map(list, bags))
        starts = np.cumsum([0, *map(len, lists)])
        return cls(starts, np.fromiter(chain.from_iterable(lists), np.int32, starts[-1]))

    @classmethod
    def owned_by(cls, owners: Longs, rows: Ids | Longs, bags: int) -> Self:
        """From the bag of each row, in rising order, and the number of bags."""
        sizes = np.bincount(owners, minlength=bags)
        return cls(np.concatenate([[0], np.cumsum(sizes)]), rows.astype(np.int32))

    @classmethod
    def marked(cls, ids: Ids) -> Self:
        """From rows with a negative mark after each bag."""
        ends = np.flatnonzero(ids < 0)
        return cls(np.concatenate([[0], ends - np.arange(len(ends))]), ids[ids >= 0])

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Longs:
        return np.diff(self.starts)

    @property
    def owners(self) -> Longs:
        """The bag of each entry."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, chosen: Ids | Longs) -> "Bags":
        sizes = self.starts[chosen + 1] - self.starts[chosen]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        entries = np.arange(starts[-1]) + np.repeat(self.starts[chosen] - starts[:-1], sizes)
        return Bags(starts, self.rows[entries])

    def without(self, dropped: NDArray[np.bool_]) -> "Bags":
        """`dropped` has a flag for each entry."""
        shifts = np.searchsorted(np.flatnonzero(dropped), self.starts)
        return Bags(self.starts - shifts, self.rows[~dropped])

    def weights(self, power: float) -> Floats:
        """1 / size^power for each entry: 1 gives the mean, and 0 the sum."""
        return np.repeat(np.maximum(self.sizes, 1).astype(np.float32) ** -power, self.sizes)

    def matrix(self, width: int, power: float = 0) -> Any:
        """Sparse, with the `weights`. Repeats stay separate entries, which products add up."""
        from scipy.sparse import csr_array  # slow to import, and `--help` does not need it

        return csr_array((self.weights(power), self.rows, self.starts), (len(self), width))

    def pooled(self, table: Floats, power: float) -> Floats:
        sums = bag_sums(table, self.starts, self.rows)
        if power:
            sums *= np.maximum(self.sizes, 1).astype(np.float32)[:, None] ** -power
        return sums


@dataclass(frozen=True)
class Words:
    """Texts as the numbers of their words, so that each distinct word is looked up once."""

    distinct: list[str]
    bags: Bags

    @classmethod
    def of(cls, texts: Iterable[Sequence[str]]) -> Self:
        numbers: dict[str, int] = defaultdict(count().__next__)
        bags = Bags.of(map(numbers.__getitem__, text) for text in texts)
        return cls(list(numbers), bags)

    @classmethod
    def cut(cls, texts: Sequence[str], tokenizer: Tokenizer) -> Self:
        """`of` the tokenized texts. Among many, each distinct chunk is cut only once."""
        if _are_few(texts):
            return cls.of(tokenizer.tokenize_all(texts))
        from w2vcli.corpus.encoder import table_for  # these load kernels
        from w2vcli.text.strings import runs_of

        table, step = table_for(tokenizer), _block_size(texts)
        blocks = (texts[start : start + step] for start in range(0, len(texts), step))
        runs = map_ahead(lambda block: runs_of(tokenizer.chunk_lines(block)), blocks)
        ids = np.concatenate([table.intern(block)() for block in runs])
        return cls(table.words.lines_from(0).split("\n")[:-1], Bags.marked(ids))


def _are_few(texts: Sequence[str]) -> bool:
    return len(texts) < _FEW_TEXTS and sum(map(len, texts)) < _FEW_CHARACTERS


def _block_size(texts: Sequence[str]) -> int:
    return min(_BLOCK, 1 + _BLOCK_CHARACTERS * len(texts) // (1 + sum(map(len, texts))))


@dataclass(frozen=True)
class Coverage:
    """Running words, and how many of them are outside the vocabulary."""

    words: int = 0
    composed: int = 0  # given a vector from their subwords
    missing: int = 0  # given none

    @classmethod
    def of(cls, kinds: Kinds) -> Self:
        return cls(len(kinds), *(int(np.count_nonzero(kinds == k)) for k in (COMPOSED, MISSING)))

    def __add__(self, other: "Coverage") -> "Coverage":
        return Coverage(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def unknown_rate(self) -> float:
        return (self.composed + self.missing) / self.words if self.words else 1.0

    def report(self) -> None:
        if self.composed or self.missing:
            composed = f"{self.composed:,} composed from subwords, "
            note(
                f"{self.unknown_rate:.1%} of {self.words:,} words are unknown: "
                f"{composed if self.composed else ''}{self.missing:,} without a vector."
            )

    def require_enough(self) -> None:
        if 1 - self.unknown_rate < LEAST_COVERAGE:
            raise W2vError(
                f"The vectors cover almost none of the text: {1 - self.unknown_rate:.1%} of its "
                f"{self.words:,} words are in their vocabulary. Use vectors trained on text in "
                "this language, and check that the right column is read as the text."
            )


@dataclass(frozen=True)
class Lookup:
    """The vectors of some texts' distinct words, and each text as a bag of them."""

    table: Floats  # zeros for a word without a vector
    rows: Ids  # in the vocabulary; a word outside it comes after all
    kinds: Kinds
    words: Words

    @classmethod
    def of(cls, words: Words, vectors: Vectors) -> Self:
        rows = vectors.find_all(words.distinct)
        table, kinds = vectors.matrix[rows], np.full(len(rows), KNOWN, np.uint8)
        unknown = np.flatnonzero(rows == ABSENT).tolist()

        def compose(block: slice) -> None:
            composed, found = vectors.compose_all([words.distinct[at] for at in unknown[block]])
            table[unknown[block]] = composed
            kinds[unknown[block]] = np.where(found, COMPOSED, MISSING)

        in_blocks(compose, len(unknown), _BLOCK)
        return cls(table, np.where(kinds == KNOWN, rows, len(vectors)), kinds, words)

    @cached_property
    def bags(self) -> Bags:
        """The texts without the words that have no vector."""
        return self.words.bags.without(self.kinds[self.words.bags.rows] == MISSING)

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage.of(self.kinds.take(self.words.bags.rows))

    @property
    def weights(self) -> Floats:
        """Of each row in a classifier's mean: less for the very commonest words."""
        ranks = self.rows.astype(np.float32) + 1
        return np.asarray(ranks / (ranks + HALF_WEIGHT_RANK), np.float32)

    def centred(self, centre: Floats) -> Floats:
        return (self.table - centre) * self.weights[:, None]

    def means(self, centre: Floats) -> Floats:
        return self.bags.pooled(self.centred(centre), power=1)


def _summands(vectors: Vectors, rule: PoolingRule, lines: str) -> tuple[Floats, Floats, Kinds]:
    """The summand, weight and kind of the word on each line."""
    lookup = Lookup.of(Words(lines.split("\n")[:-1], Bags.of([])), vectors)
    weights = rule.weigh(lookup.table, lookup.rows) * (lookup.kinds != MISSING)
    return lookup.table, weights, lookup.kinds


def word_summands(words: Sequence[str], vectors: Vectors) -> Floats:
    """What each word adds to a text's vector, up to the text's scale. Zeros if it has no vector."""
    cut, rule = Words.cut(words, vectors.text_tokenizer), vectors.pooling or vectors.whitening
    return cut.bags.pooled(_summands(vectors, rule, one_a_line(cut.distinct))[0], power=0)


class Embedder:
    """Pools each text over its words that have a vector or can be given one; else it gets zeros."""

    def __init__(self, vectors: Vectors, normalize: bool, pooling: Pooling) -> None:
        rule = Mean() if pooling == "mean" else vectors.pooling or vectors.whitening
        self._tokenizer, self._describe = vectors.text_tokenizer, partial(_summands, vectors, rule)
        self._normalize, self._lock = normalize or rule == Mean(normalize=True), Lock()
        self.dim, self.coverage = vectors.dim, Coverage()
        self.blank = 0  # texts that got zeros

    def embed(self, texts: Sequence[str]) -> Floats:
        """On all cores."""
        rows, step = np.empty((len(texts), self.dim), np.float32), _block_size(texts)
        in_blocks(lambda block: self.embed_block(texts[block], rows[block]), len(texts), step)
        return rows

    def embed_block(self, texts: Sequence[str], out: Floats | None = None) -> Floats:
        """Threads may call it at once."""
        if _are_few(texts) and self.coverage.words < _FEW_CHARACTERS:  # a pipe brings few at a time
            words = Words.cut(texts, self._tokenizer)
            bags, (table, weights, kinds) = words.bags, self._describe(one_a_line(words.distinct))
        else:
            ids, (table, weights, kinds) = self._cache.encode(self._tokenizer.chunk_lines(texts))
            bags = Bags.marked(ids)
        rows = bag_sums(table, bags.starts, bags.rows, weights, out)
        if self._normalize:
            rows[:] = unit_rows(rows)
        with self._lock:
            self.coverage += Coverage.of(kinds.take(bags.rows))
            self.blank += int((~rows[rows[:, 0] == 0].any(axis=1)).sum())
        return rows

    @cached_property
    def _cache(self) -> Any:
        from w2vcli.corpus.encoder import WordCache, table_for  # it loads kernels

        return WordCache(partial(table_for, self._tokenizer), self._describe)
