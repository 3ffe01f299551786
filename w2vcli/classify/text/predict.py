"""Predictions for any number of texts, in constant memory."""

from collections.abc import Iterable, Iterator
from itertools import islice
from os import PathLike

from w2vcli.classify.settings import DEFAULT_K
from w2vcli.classify.text.classifier import Classifier, as_classifier
from w2vcli.classify.text.predictions import Predictions, PredictionStream
from w2vcli.io.lines import arriving_lines
from w2vcli.io.opening import Source
from w2vcli.io.texts import checked_texts
from w2vcli.report import note
from w2vcli.settings import Count, entry_point
from w2vcli.vectors.embedding import BATCH_TEXTS, Coverage


@entry_point
def predict(
    classifier: Classifier | Source,
    texts: Iterable[str] | Source,
    *,
    k: Count = DEFAULT_K,
    encoding: str | None = None,
) -> PredictionStream:
    """The `k` likeliest labels of each text, or of each line of a file as soon as it arrives."""
    classifier = as_classifier(classifier)
    if isinstance(texts, str | PathLike):
        return PredictionStream(_batches(classifier, arriving_lines(texts, encoding), k))
    return PredictionStream(_batches(classifier, [checked_texts(texts)], k))


def _batches(
    classifier: Classifier, arrivals: Iterable[Iterable[str]], k: int
) -> Iterator[Predictions]:
    coverage, blank = Coverage(), 0
    for texts in map(iter, arrivals):
        while batch := list(islice(texts, BATCH_TEXTS)):
            found = classifier.predict(batch, k)
            coverage, blank = coverage + found.coverage, blank + int(found.blank.sum())
            yield found
    coverage.report()
    if blank:
        note(f"Lines with no known word get the commonest label and its share: {blank:,} did.")
