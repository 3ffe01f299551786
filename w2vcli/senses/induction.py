"""Finding every word's senses, from a bounded sample of its contexts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from w2v_kernels.senses.contexts import gather_contexts, sample_positions
from w2vcli.arrays import Floats, Longs
from w2vcli.corpus.corpus import Corpus, spans
from w2vcli.errors import UsageError, W2vError
from w2vcli.report import progress
from w2vcli.senses.clusters import (
    LEAST_SUPPORT,
    LEAST_USES,
    Clusters,
    spherical_kmeans,
    supported_senses,
)
from w2vcli.senses.text import SharedText
from w2vcli.senses.threads import in_threads
from w2vcli.train.config import ModelConfig

SAMPLE = 2_000  # contexts of a word
BACKGROUND = 4_000  # contexts of any words
_COMMONEST = 150
_POSITIONS_AT_ONCE = 20_000_000
_EXAMPLE_REACH = 7


@dataclass(frozen=True, kw_only=True)
class SenseConfig(ModelConfig):
    """`dim` is that of the second training, whose result is mapped into the vectors' space."""

    senses: int | None = None  # as many as a word's contexts support
    window: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.senses is not None and not 2 <= self.senses <= SAMPLE // LEAST_SUPPORT:
            raise UsageError(
                f"`senses` must be from 2 to {SAMPLE // LEAST_SUPPORT}, not {self.senses}."
            )


class WordSenses(NamedTuple):
    """The commonest sense comes first."""

    word: int
    centres: Floats
    shares: Floats
    examples: list[str]


def induce(text: SharedText, config: SenseConfig) -> list[WordSenses]:
    """The words that have several senses, in the order of the vocabulary."""
    counts = text.corpus.counts
    least = LEAST_SUPPORT * config.senses if config.senses else LEAST_USES
    if counts.max() < least:
        raise W2vError(
            f"No word occurs the {least} times that it takes to tell its senses apart. Add text"
            + ("." if config.senses == 2 else ", or ask for a small fixed number: `senses=2`.")
        )
    sizes = np.minimum(counts, SAMPLE) * (counts >= least)
    if config.senses is None:
        # These are function words, whose clusters are set phrases: `on 4 July`, `based on`.
        sizes[np.argsort(-counts, kind="stable")[: min(_COMMONEST, len(counts) // 200)]] = 0
    finder = _Finder(text, config)
    found = []
    with progress("Clustering", int(np.count_nonzero(sizes)), "words") as advance:
        for samples in _samples(text.corpus, sizes):
            for senses in in_threads(finder.senses_of, samples, config.threads):
                if senses:
                    found.append(senses)
                advance(1)
    return found


def _samples(corpus: Corpus, sizes: Longs) -> Iterator[list[tuple[int, Longs]]]:
    """Each word with the positions of its sample, for as many words at a time as memory allows."""
    turns = np.cumsum(sizes) // _POSITIONS_AT_ONCE
    for turn in np.unique(turns):
        first = np.concatenate([[0], np.cumsum(sizes * (turns == turn))])
        positions, seen = np.zeros(first[-1], np.int64), np.zeros_like(sizes)
        for at, span in spans(corpus.ids):
            sample_positions(corpus.ids, at, at + len(span), corpus.counts, first, seen, positions)
        words = np.flatnonzero(np.diff(first)).tolist()
        yield [(word, positions[first[word] : first[word + 1]]) for word in words]


class _Finder:
    def __init__(self, text: SharedText, config: SenseConfig) -> None:
        self._corpus, self._text, self._config = text.corpus, text.for_kernels(), config
        anywhere = np.random.default_rng(config.seed).integers(len(self._text.ids), size=BACKGROUND)
        self._background, _ = self._contexts(anywhere[self._text.ids[anywhere] >= 0])

    def senses_of(self, sample: tuple[int, Longs]) -> WordSenses | None:
        word, (contexts, positions) = sample[0], self._contexts(sample[1])
        found = self._cluster(contexts, np.random.default_rng([self._config.seed, word]))
        if found is None or len(found.centres) < 2:
            return None
        order = np.argsort(-found.sizes, kind="stable")
        typical = positions[(found.centres[order] @ contexts.T).argmax(axis=1)]
        shares = (found.sizes[order] / len(contexts)).astype(np.float32)
        return WordSenses(word, found.centres[order], shares, list(map(self._example, typical)))

    def _cluster(self, contexts: Floats, random: np.random.Generator) -> Clusters | None:
        if self._config.senses is None:
            return supported_senses(contexts, self._background, random)
        enough = len(contexts) >= self._config.senses
        return spherical_kmeans(contexts, self._config.senses, random) if enough else None

    def _contexts(self, positions: Longs) -> tuple[Floats, Longs]:
        contexts = np.empty((len(positions), self._text.table.shape[1]), np.float32)
        count = gather_contexts(self._text, positions, contexts)
        return contexts[:count], positions[:count]

    def _example(self, position: int) -> str:
        start = max(0, position - _EXAMPLE_REACH)
        ids = self._corpus.ids[start : position + _EXAMPLE_REACH + 1]
        lines = np.cumsum(ids < 0)
        own_line = ids[(lines == lines[position - start]) & (ids >= 0)]
        return " ".join(self._corpus.vocabulary[word] for word in own_line.tolist())
