"""A result for each line of a file of any length, in constant memory."""

from collections.abc import Iterator

from w2vcli.classify.text.model import Classifier, Predictions
from w2vcli.io.lines import arriving_lines
from w2vcli.io.opening import Source
from w2vcli.report import note
from w2vcli.vectors.embedding import BATCH_TEXTS, Coverage


def predict_lines(
    classifier: Classifier, path: Source, encoding: str | None = None
) -> Iterator[tuple[list[str], Predictions]]:
    """Batches of lines with their predictions, as soon as the lines arrive."""
    coverage, blank = Coverage(), 0
    for lines in _batches(path, encoding):
        found = classifier.predict(lines)
        coverage, blank = coverage + found.coverage, blank + int(found.blank.sum())
        yield lines, found
    coverage.report()
    if blank:
        note(f"Lines with no known word get the commonest label and its share: {blank:,} did.")


def _batches(path: Source, encoding: str | None) -> Iterator[list[str]]:
    for lines in arriving_lines(path, encoding):
        for start in range(0, len(lines), BATCH_TEXTS):
            yield lines[start : start + BATCH_TEXTS]
