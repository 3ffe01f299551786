"""The input of the classifiers that pool word vectors: texts as bags of words and terms."""

from collections.abc import Sequence
from functools import cached_property
from sys import intern

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.classify.data.examples import UNKNOWN_LABEL, Example, texts_of
from w2vcli.classify.data.splitting import Split
from w2vcli.classify.text.calibration import DevRows, label_bags
from w2vcli.classify.text.terms import Terms, index_terms, terms_of
from w2vcli.errors import W2vError
from w2vcli.vectors.bags import Bags, Words
from w2vcli.vectors.embedding import Lookup
from w2vcli.vectors.vectors import Vectors

MAX_TERMS, MAX_TERM_WEIGHTS = 500_000, 20_000_000


class EncodedSplit:
    """The training rows, then the dev rows, then any phrases: cut into words and looked up."""

    def __init__(self, split: Split, vectors: Vectors, phrases: Sequence[Example] = ()) -> None:
        if split.is_multi_label:
            raise W2vError(
                "Some rows have several labels, which only the default classifier can learn. "
                "Leave out `classifier='deep'` and `fine_tune='never'`."
            )
        self.split, self.vectors, self.labels = split, vectors, split.labels
        examples = [*split.train, *split.dev, *phrases]
        ends = np.cumsum([len(split.train), len(split.dev)])
        self.train, self.dev, self.phrases = np.split(np.arange(len(examples)), ends)
        index = {label: at for at, label in enumerate(self.labels)}
        self.targets = np.array([index.get(e.label, UNKNOWN_LABEL) for e in examples], np.int64)
        self.texts = texts_of(examples)
        self.words = [list(map(intern, vectors.tokenize(text))) for text in self.texts]
        self._numbered = Words.of(self.words)
        self.lookup = Lookup.of(self._numbered, vectors)
        self.lookup.coverage.require_enough()

    @cached_property
    def priors(self) -> Floats:
        return (np.bincount(self.targets[self.train]) / len(self.train)).astype(np.float32)

    @cached_property
    def centre(self) -> Floats:
        """The weighted mean vector of the training rows' words."""
        lookup = self.lookup
        uses = np.bincount(lookup.bags.take(self.train).rows, minlength=len(lookup.table))
        weights = uses * lookup.weights
        return np.asarray(weights @ lookup.table / (weights.sum() or 1), np.float32)

    def term_bags(self, rows: Longs, ngrams: int, min_count: int, width: int) -> tuple[Terms, Bags]:
        """The terms of some rows, and every row as a bag of those. A term gets `width` weights."""
        found = (terms_of(self.texts[row], self.words[row], ngrams) for row in rows)
        terms = Terms(index_terms(found, min_count, min(MAX_TERMS, MAX_TERM_WEIGHTS // width)))
        return terms, terms.bags(self.texts, self._numbered)

    @cached_property
    def dev_rows(self) -> DevRows:
        return DevRows(label_bags(self.split.dev, self.labels), len(self.labels), multi_label=False)
