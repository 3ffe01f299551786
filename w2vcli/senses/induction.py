"""Finding every word's senses, from a bounded sample of its contexts."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.errors import UsageError, W2vError
from w2vcli.report import progress
from w2vcli.senses.clusters import (
    LEAST_SUPPORT,
    LEAST_USES,
    spherical_kmeans,
    supported_senses,
)
from w2vcli.senses.text import SAMPLE, SharedText
from w2vcli.senses.threads import in_threads
from w2vcli.train.config import ModelConfig

BACKGROUND = 4_000  # contexts of any words
_COMMONEST = 150


@dataclass(frozen=True, kw_only=True)
class SenseConfig(ModelConfig):
    """`dim` is that of the second training, whose result is mapped into the vectors' space."""

    senses: int | None = None  # as many as a word's contexts support
    window: int = 20
    examples: bool = False  # a stored passage would reach everyone who gets the model

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.senses is not None and not 2 <= self.senses <= SAMPLE // LEAST_SUPPORT:
            raise UsageError(
                f"`senses` must be from 2 to {SAMPLE // LEAST_SUPPORT}, not {self.senses}."
            )


class WordClusters(NamedTuple):
    """The commonest sense comes first."""

    word: int
    centres: Floats
    shares: Floats


def induce(text: SharedText, config: SenseConfig) -> list[WordClusters]:
    """The words that have several senses, in the order of the vocabulary."""
    counts = text.corpus.counts
    least = LEAST_SUPPORT * config.senses if config.senses else LEAST_USES
    if counts.max() < least:
        raise W2vError(
            f"No word occurs the {least} times that it takes to tell its senses apart. Add text"
            + ("." if config.senses == 2 else ", or ask for a small fixed number: `senses=2`.")
        )
    wanted = counts >= least
    if config.senses is None:
        # These are function words, whose clusters are set phrases: `on 4 July`, `based on`.
        wanted[np.argsort(-counts, kind="stable")[: min(_COMMONEST, len(counts) // 200)]] = False
    anywhere = np.random.default_rng(config.seed).integers(len(text.corpus.ids), size=BACKGROUND)
    background, _ = text.contexts(anywhere[text.corpus.ids[anywhere] >= 0])
    cluster, found = partial(_cluster, text, background, config), []
    with progress("Clustering", int(wanted.sum()), "words") as advance:
        for samples in text.samples(wanted):
            for senses in in_threads(cluster, samples, config.threads):
                if senses:
                    found.append(senses)
                advance(1)
    return found


def _cluster(
    text: SharedText, background: Floats, config: SenseConfig, sample: tuple[int, Longs]
) -> WordClusters | None:
    word, (contexts, _) = sample[0], text.contexts(sample[1])
    random, found = np.random.default_rng([config.seed, word]), None
    if config.senses is None:
        found = supported_senses(contexts, background, random)
    elif len(contexts) >= config.senses:
        found = spherical_kmeans(contexts, config.senses, random)
    if found is None or len(found.centres) < 2:
        return None
    order = np.argsort(-found.sizes, kind="stable")
    shares = (found.sizes[order] / len(contexts)).astype(np.float32)
    return WordClusters(word, found.centres[order], shares)
