"""Documents of a bounded length, and the inverse document frequencies of their words."""

from itertools import pairwise

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.corpus.corpus import Corpus
from w2vcli.report import note

LONGEST_DOCUMENT = 30_000  # ids; a longer one is a book or a whole corpus, with no one topic
SPAN = 1_000


def document_bounds(corpus: Corpus) -> Longs:
    """Offsets as `Corpus.document_offsets` gives, with spans where there are no real documents."""
    offsets = corpus.document_offsets()
    sizes = np.diff(offsets)
    cut = (sizes > LONGEST_DOCUMENT) | ((len(sizes) == 1) & (sizes >= 2 * SPAN))
    if sizes[cut].sum() > sizes.sum() / 2:
        note(
            f"The corpus shows few or no document boundaries, so spans of about {SPAN:,} words "
            "stand in. Put each document on a line or in a file, or a blank line between them."
        )
    inner = [
        np.linspace(start, start + size, size // SPAN, endpoint=False).astype(np.int64)
        for start, size in zip(offsets[:-1][cut], sizes[cut], strict=True)
    ]
    return np.unique(np.concatenate([offsets, *inner]))


def inverse_document_frequencies(corpus: Corpus, bounds: Longs) -> Floats:
    """log((documents + 1) / documents with the word): above 0 even for a word in all of them."""
    having = np.zeros(len(corpus.vocabulary), np.int64)
    for start, stop in pairwise(bounds.tolist()):
        ids = corpus.ids[start:stop]
        having[ids[ids >= 0]] += 1  # a repeated index adds once
    return np.log(len(bounds) / np.maximum(having, 1)).astype(np.float32)
