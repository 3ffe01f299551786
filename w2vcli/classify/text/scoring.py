"""Scoring a saved classifier on labelled data, or predictions that were made elsewhere."""

import csv
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import Annotated, Any

from w2vcli.classify.data.examples import Dataset, Example, ReadOptions, labels_of, listing
from w2vcli.classify.data.labels import in_order, label_key, relabel, unify_spellings
from w2vcli.classify.data.memory import label_text, load_dataset
from w2vcli.classify.data.reading import files_in
from w2vcli.classify.data.splitting import text_hash
from w2vcli.classify.settings import DEFAULT_MISTAKES
from w2vcli.classify.text.classifier import Classifier, as_classifier
from w2vcli.classify.text.confusion import ConfusionMatrix, Mistake
from w2vcli.errors import UsageError, W2vError
from w2vcli.io.opening import Source, name_of, open_text
from w2vcli.plots.confusion import draw_confusion
from w2vcli.plots.figure import check_picture
from w2vcli.report import note
from w2vcli.settings import Range, entry_point
from w2vcli.vectors.embedding import Coverage

MIN_UNSEEN_SHARE = 0.02  # with fewer unseen rows, the data is taken for the training data
_TRUTH_HEADERS = {"truth", "true", "gold", "actual", "label", "y_true"}


@entry_point
def confusion_matrix(
    classifier: Classifier | Source | None = None,
    *paths: Source,
    texts: Iterable[str] | None = None,
    labels: Iterable[Any] | None = None,
    pairs: Iterable[tuple[Any, Any]] | Source | None = None,
    all_rows: bool = False,
    normalize: bool = False,
    mistakes: Annotated[int, Range(0)] = DEFAULT_MISTAKES,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    output: Source | None = None,
    progress: bool = False,
) -> ConfusionMatrix:
    """Score a classifier on labelled data, or count `pairs` of true and predicted labels.

    `pairs` may be a file of truth<TAB>prediction lines. `output` is a picture of the matrix.
    """
    has_data = bool(paths) or texts is not None
    if has_data == (classifier is None) or has_data == (pairs is not None):
        raise UsageError("Give a classifier and labelled data, or `pairs` alone.")
    if output:
        check_picture(output, files_in([classifier, pairs, *paths]))
    if classifier is None:
        found = _count_pairs(pairs, encoding)
    else:
        classifier = as_classifier(classifier)
        origin = classifier.origin
        options = ReadOptions(
            text_column or origin.text_column, label_column or origin.label_column, encoding
        )
        data = _with_known_labels(load_dataset(paths, texts, labels, options), classifier)
        found = score(classifier, _rows_to_score(data, classifier, all_rows))[0]
    found = replace(found, mistakes=found.mistakes[:mistakes], normalize=normalize)
    if output:
        draw_confusion(found.labels, found.counts, found.summary, normalize, output)
    return found


def score(classifier: Classifier, examples: list[Example]) -> tuple[ConfusionMatrix, Coverage]:
    found = classifier.predict(example.text for example in examples)
    truth = labels_of(examples)
    rows = zip(truth, found.labels, found.confidences, found.texts, strict=True)
    mistakes = [Mistake(*row) for row in rows if row[0] != row[1]]
    mistakes.sort(key=lambda mistake: -mistake.probability)
    return replace(ConfusionMatrix.of(truth, found.labels), mistakes=mistakes), found.coverage


def _rows_to_score(data: Dataset, classifier: Classifier, all_rows: bool) -> list[Example]:
    """The data's test rows, as training rows would inflate the scores."""
    if not all_rows and data.test:
        note(f"Scoring the {len(data.test)} rows of the test split; `all_rows=True` scores all.")
        return data.test
    rows = data.examples
    unseen = [example for example in rows if text_hash(example) not in classifier.origin.trained]
    if len(unseen) == len(rows):
        return rows
    if all_rows or len(unseen) < MIN_UNSEEN_SHARE * len(rows):
        note(
            f"{len(rows) - len(unseen)} of these {len(rows)} rows were its training or dev rows, "
            "so the classifier will do worse on new text."
        )
        return rows
    note(
        f"Scoring the {len(unseen)} of {len(rows)} rows that were not training or dev rows; "
        "`all_rows=True` scores every row."
    )
    return unseen


def _with_known_labels(data: Dataset, classifier: Classifier) -> Dataset:
    """Spell the labels as the classifier does, and merge them as its training did."""
    known = {label: label for label in classifier.labels} | classifier.origin.relabelling
    meaning = {label_key(label): name for label, name in known.items()}
    sizes = Counter(labels_of(data.examples))
    unknown = in_order(label for label in sizes if label_key(label) not in meaning)
    data = relabel(data, {label: meaning.get(label_key(label), label) for label in sizes})
    if len(unknown) == len(sizes) or not data.examples:
        raise W2vError(
            f"The data's labels ({listing(in_order(sizes))}) are none of the classifier's "
            f"({listing(classifier.labels)}). Name the classes as in its training data."
        )
    if unknown:
        note(f"The classifier has no label {listing(unknown)}; those rows count as errors.")
    return data


def _prediction_lines(path: Source, encoding: str | None) -> list[list[str]]:
    """Lines of `truth<TAB>prediction`. Further columns, such as a probability, are passed over."""
    with open_text(path, encoding) as file:
        lines = [(number, line.rstrip("\n")) for number, line in enumerate(file, 1) if line.strip()]
    pairs = []
    for number, line in lines:
        cells = [
            cell.strip()
            for cell in next(csv.reader([line[: csv.field_size_limit()]], delimiter="\t"))[:2]
        ]
        if len(cells) < 2 or not all(cells):
            raise W2vError(
                f"{name_of(path)}, line {number}: expected the true label, a tab and the "
                f"predicted label, but found: {listing([line])}"
            )
        pairs.append(cells)
    if pairs and _is_header(pairs):
        note(f"Took {listing(pairs.pop(0))} for the names of the columns.")
    if not pairs:
        raise W2vError(
            f"{name_of(path)} is empty. Pipe truth<TAB>prediction lines in, or give MODEL and DATA."
        )
    return pairs


def _count_pairs(pairs: Any, encoding: str | None) -> ConfusionMatrix:
    if isinstance(pairs, str | PathLike):
        pairs = _prediction_lines(pairs, encoding)
    rows = [list(map(label_text, pair)) if isinstance(pair, tuple | list) else [] for pair in pairs]
    if not rows or not all(len(row) == 2 and all(row) for row in rows):
        raise UsageError("`pairs` must hold one or more pairs of a true and a predicted label.")
    both = unify_spellings(Dataset([Example("", label) for row in rows for label in row]))
    labels = labels_of(both.train)
    return ConfusionMatrix.of(labels[::2], labels[1::2])


def _is_header(pairs: list[list[str]]) -> bool:
    truth, prediction = (cell.lower() for cell in pairs[0])
    comes_again = any(pairs[0][0] in pair for pair in pairs[1:])
    return (truth in _TRUTH_HEADERS or "pred" in prediction) and not comes_again
