"""Hashes by which a saved classifier knows the rows that it was trained on."""

import hashlib

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.classify.data.examples import Examples
from w2vcli.classify.data.splitting import Split
from w2vcli.text.copies import is_among


def trained_hashes(split: Split) -> Longs:
    """Of the train and dev texts, but for those that are test texts too."""
    train, dev, test = (part.fingerprints["whole"] for part in (split.train, split.dev, split.test))
    hashes = np.sort(np.r_[train, dev])
    return hashes[~is_among(hashes, test)]


def were_trained_on(examples: Examples, trained: Longs) -> np.ndarray:
    """For each row, whether it or a near-copy is among `trained`."""
    found = is_among(examples.fingerprints["whole"], trained)
    if found.any() or not len(trained):
        return found
    texts = (text for batch in examples.text_batches() for text in batch)
    return is_among(np.fromiter(map(_first_format_hash, texts), np.int64), trained)


def _first_format_hash(text: str) -> int:
    """What classifiers saved by version 0.1.0 hold."""
    digest = hashlib.sha256(" ".join(text.lower().split()).encode()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)
