"""Finding every word's senses, from a bounded sample of its contexts."""

from functools import partial
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.errors import W2vError
from w2vcli.report import progress
from w2vcli.senses.clusters import LEAST_USES, spherical_kmeans, supported_senses
from w2vcli.senses.settings import LEAST_SUPPORT, SenseSettings
from w2vcli.senses.text import SharedText
from w2vcli.train.pool import in_threads

BACKGROUND = 4_000  # contexts of any words
_COMMONEST = 150


class WordClusters(NamedTuple):
    """The commonest sense comes first."""

    word: int
    centres: Floats
    shares: Floats


def induce(text: SharedText, settings: SenseSettings) -> list[WordClusters]:
    """The words that have several senses, in the order of the vocabulary."""
    counts = text.corpus.counts
    least = LEAST_SUPPORT * settings.senses if settings.senses else LEAST_USES
    if counts.max() < least:
        raise W2vError(
            f"No word occurs the {least} times that it takes to tell its senses apart. Add text"
            + ("." if settings.senses == 2 else ", or ask for a small fixed number: `senses=2`.")
        )
    wanted = counts >= least
    if settings.senses is None:
        # These are function words, whose clusters are set phrases: `on 4 July`, `based on`.
        wanted[np.argsort(-counts, kind="stable")[: min(_COMMONEST, len(counts) // 200)]] = False
    anywhere = np.random.default_rng(settings.seed).integers(len(text.corpus.ids), size=BACKGROUND)
    background, _ = text.contexts(anywhere[text.corpus.ids[anywhere] >= 0])
    cluster, found = partial(_cluster, text, background, settings), []
    with progress("Clustering", int(wanted.sum()), "words") as advance:
        for samples in text.samples(wanted):
            for senses in in_threads(cluster, samples, settings.threads):
                if senses:
                    found.append(senses)
                advance(1)
    return found


def _cluster(
    text: SharedText, background: Floats, settings: SenseSettings, sample: tuple[int, Longs]
) -> WordClusters | None:
    word, (contexts, _) = sample[0], text.contexts(sample[1])
    random, found = np.random.default_rng([settings.seed, word]), None
    if settings.senses is None:
        found = supported_senses(contexts, background, random)
    elif len(contexts) >= settings.senses:
        found = spherical_kmeans(contexts, settings.senses, random)
    if found is None or len(found.centres) < 2:
        return None
    order = np.argsort(-found.sizes, kind="stable")
    shares = (found.sizes[order] / len(contexts)).astype(np.float32)
    return WordClusters(word, found.centres[order], shares)
