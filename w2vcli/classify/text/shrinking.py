"""Bounding the size of a classifier's file."""

import json
from dataclasses import replace

from w2vcli.classify.text.classifier import Classifier
from w2vcli.errors import UsageError
from w2vcli.report import note

HEADER_BYTES = 2000  # is more than the arrays' names, shapes and checksums take
LEAST_ROWS = 100


def shrunk(classifier: Classifier, max_size: int) -> Classifier:
    """Without the features that change the scores least, so that its file has at most that size."""
    model, origin = classifier.ngrams, classifier.origin
    assert model is not None
    if origin.trained.nbytes > max_size / 4:
        note("`max_size` leaves no room to remember which rows were trained on.")
        origin = replace(origin, trained=origin.trained[:0])
    empty = replace(classifier, ngrams=model.pruned(0), origin=origin).to_container()
    record = json.dumps(json.dumps(empty.record))  # the file holds it as a string
    fixed = HEADER_BYTES + len(record) + sum(array.nbytes for array in empty.arrays.values())
    rows, total = (max_size - fixed) // model.row_bytes, len(model.buckets)
    if rows < min(LEAST_ROWS, total):
        least = fixed + min(LEAST_ROWS, total) * model.row_bytes
        raise UsageError(f"`max_size` must be at least {-(-least // 1000)}K for these classes.")
    if rows < total:
        note(f"Kept the {rows:,} most telling of {total:,} features, to fit {max_size:,} bytes.")
    return replace(classifier, ngrams=model.pruned(rows), origin=origin)
