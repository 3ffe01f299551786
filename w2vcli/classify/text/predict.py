"""Predictions for any number of texts, in constant memory."""

from collections.abc import Iterable, Iterator
from itertools import islice
from os import PathLike

from w2vcli.classify.fasttext.classifier import FastTextClassifier
from w2vcli.classify.models import AnyClassifier, as_classifier
from w2vcli.classify.ner.tagger import Tagger
from w2vcli.classify.settings import DEFAULT_K, Threshold
from w2vcli.classify.text.classifier import Classifier
from w2vcli.classify.text.predictions import Predictions, PredictionStream
from w2vcli.errors import UsageError
from w2vcli.io.lines import arriving_lines
from w2vcli.io.opening import Source
from w2vcli.io.texts import checked_texts
from w2vcli.report import note
from w2vcli.settings import Count, entry_point
from w2vcli.vectors.embedding import BATCH_TEXTS, Coverage


@entry_point
def predict(
    classifier: AnyClassifier | Source,
    texts: Iterable[str] | Source,
    *,
    k: Count = DEFAULT_K,
    threshold: Threshold = None,
    encoding: str | None = None,
) -> PredictionStream:
    """The `k` likeliest labels of each text, or of each line of a file as soon as it arrives.

    Labels below `threshold` are left out. A tagger gives each text's entities instead.
    """
    classifier = as_classifier(classifier)
    if isinstance(texts, str | PathLike):
        batches = _batches(arriving_lines(texts, encoding))
    else:
        batches = _batches([checked_texts(texts)])
    if not isinstance(classifier, Tagger):
        return PredictionStream(_labelled(classifier, batches, k, threshold))
    if k != DEFAULT_K or threshold is not None:
        raise UsageError("A tagger gives all the entities that it finds. Drop `k` and `threshold`.")
    return PredictionStream(map(classifier.predict, batches))


def _batches(arrivals: Iterable[Iterable[str]]) -> Iterator[list[str]]:
    for texts in map(iter, arrivals):
        while batch := list(islice(texts, BATCH_TEXTS)):
            yield batch


def _labelled(
    classifier: Classifier | FastTextClassifier,
    batches: Iterator[list[str]],
    k: int,
    threshold: float | None,
) -> Iterator[Predictions]:
    coverage, blank = Coverage(), 0
    for batch in batches:
        found = classifier.predict(batch, k, threshold)
        coverage, blank = coverage + found.coverage, blank + int(found.blank.sum())
        yield found
    coverage.report()
    if blank and isinstance(classifier, Classifier):
        note(f"Lines with no known word get the commonest label and its share: {blank:,} did.")
