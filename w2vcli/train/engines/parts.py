"""A shard's part of the corpus, which it keeps for the whole run."""

from dataclasses import dataclass

import numpy as np

from w2vcli.arrays import Ids, Longs
from w2vcli.train.word2vec.windows import BLOCK


@dataclass(frozen=True)
class Part:
    """Every `stride`th block of `ids` from block `first` on, so each part is like the whole."""

    ids: Ids
    first: int = 0
    stride: int = 1

    def starts(self) -> Longs:
        return np.arange(self.first * BLOCK, len(self.ids), self.stride * BLOCK)

    def text(self, starts: Longs) -> tuple[Ids, Longs]:
        """A copy of the blocks that start there, and each one's (start, stop) in that copy."""
        blocks = [self.ids[start : start + BLOCK] for start in starts.tolist()]
        edges = np.cumsum([0, *map(len, blocks)])
        return np.concatenate([self.ids[:0], *blocks]), np.stack([edges[:-1], edges[1:]], axis=1)

    def alone(self) -> "Part":
        """The same blocks without the rest of the corpus, to be sent."""
        return Part(self.text(self.starts())[0])
