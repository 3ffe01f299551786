"""Texts as bags of row numbers, and the sums of the rows in them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, AnyStr, Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.text.tokenizer import Tokenizer

ABSENT = -1
_BLOCK_BAGS = 2048


@dataclass(frozen=True)
class Bags:
    """Bag b holds rows[starts[b] : starts[b + 1]]."""

    starts: Longs
    rows: Ids

    @classmethod
    def of(cls, bags: Iterable[Iterable[int]]) -> Self:
        rows: list[int] = []
        starts = [0]
        for bag in bags:
            rows += bag
            starts.append(len(rows))
        return cls(np.array(starts, np.int64), np.fromiter(rows, np.int32, len(rows)))

    @classmethod
    def owned_by(cls, owners: Longs, rows: Ids | Longs, bags: int) -> Self:
        """From the bag of each row, in rising order, and the number of bags."""
        sizes = np.bincount(owners, minlength=bags)
        return cls(np.concatenate([[0], np.cumsum(sizes)]), rows.astype(np.int32))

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

    def expanded(self, parts: "Bags") -> "Bags":
        """With the rows of bag r of `parts` in place of each row r."""
        sizes, rows = [np.zeros(1, np.int64)], [self.rows[:0]]
        for first in range(0, len(self), _BLOCK_BAGS):
            starts = self.starts[first : first + _BLOCK_BAGS + 1]
            taken = parts.take(self.rows[starts[0] : starts[-1]])
            sizes.append(np.diff(taken.starts[starts - starts[0]]))
            rows.append(taken.rows)
        return Bags(np.concatenate(sizes).cumsum(), np.concatenate(rows))

    def without(self, dropped: NDArray[np.bool_]) -> "Bags":
        """`dropped` has a flag for each entry."""
        shifts = np.searchsorted(np.flatnonzero(dropped), self.starts)
        return Bags(self.starts - shifts, self.rows[~dropped])

    def weights(self, power: float) -> Floats:
        """1 / size^power for each entry: 1 gives the mean, and 0 the sum."""
        return np.repeat(np.maximum(self.sizes, 1).astype(np.float32) ** -power, self.sizes)

    def weights_after_dropout(
        self, power: float, share: float, rng: "np.random.Generator"
    ) -> Floats:
        """As `weights`, among the entries that stay. A bag that would lose all keeps all."""
        stays = rng.random(len(self.rows), np.float32) >= share
        left = np.diff(np.concatenate([[0], np.cumsum(stays)])[self.starts])
        stays |= np.repeat(left == 0, self.sizes)
        left = np.where(left == 0, np.maximum(self.sizes, 1), left).astype(np.float32)
        # The second factor gives a sum the size that it has without dropout.
        weights = np.maximum(self.sizes, 1).astype(np.float32) ** (1 - power) / left
        return np.asarray(stays * np.repeat(weights, self.sizes), np.float32)

    def matrix(self, width: int, power: float) -> Any:
        from scipy.sparse import csr_array  # slow to import, and `--help` does not need it

        return csr_array((self.weights(power), self.rows, self.starts), (len(self), width))

    def pooled(self, table: Floats, power: float) -> Floats:
        return np.asarray(self.matrix(len(table), power) @ table, np.float32)


@dataclass(frozen=True)
class Words:
    """Texts as the numbers of their words, so that each distinct word is looked up once."""

    distinct: list[str]
    bags: Bags

    @classmethod
    def of(cls, texts: Iterable[Sequence[str]]) -> Self:
        return cls(*_numbered(texts))

    @classmethod
    def cut(cls, texts: Iterable[str], tokenizer: Tokenizer) -> Self:
        """`of` the tokenized texts. Each distinct chunk between spaces is cut only once."""
        if tokenizer.phrases:  # these span chunks
            return cls.of(map(tokenizer.tokenize, texts))
        # Unlike a string, bytes split at ASCII white space alone.
        chunks, bags = _numbered(text.encode("utf-8", "surrogatepass").split() for text in texts)
        words = cls.of(tokenizer.tokenize_lines(b"\n".join(chunks).decode(errors="surrogatepass")))
        return cls(words.distinct, bags.expanded(words.bags))


def _numbered(texts: Iterable[Sequence[AnyStr]]) -> tuple[list[AnyStr], Bags]:
    """The distinct strings in order of first sight, and each text as a bag of their numbers."""
    numbers: dict[AnyStr, int] = defaultdict(count().__next__)
    sizes = [0]

    def measured(text: Sequence[AnyStr]) -> Sequence[AnyStr]:
        sizes.append(len(text))
        return text

    running = chain.from_iterable(map(measured, texts))
    rows = np.fromiter(map(numbers.__getitem__, running), np.int32)
    return list(numbers), Bags(np.cumsum(sizes), rows)
