"""Scoring a saved classifier on labelled data, or predictions that were made elsewhere."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from w2vcli.classify.data.examples import (
    Dataset,
    Example,
    ReadOptions,
    labels_of,
    listing,
    texts_of,
)
from w2vcli.classify.data.labels import in_order, label_key, relabel, unify_spellings
from w2vcli.classify.data.layouts import numbered_lines
from w2vcli.classify.text.metrics import Confusion
from w2vcli.classify.text.model import Classifier
from w2vcli.classify.text.storage import Origin, text_hash
from w2vcli.errors import W2vError
from w2vcli.io.opening import Source, name_of, open_text
from w2vcli.report import note

LEAST_UNSEEN_SHARE = 0.02  # with fewer, the file is training data and those are strays
_TRUTH_HEADERS = {"truth", "true", "gold", "actual", "label", "y_true"}


@dataclass(frozen=True)
class Mistake:
    truth: str
    prediction: str
    probability: float
    text: str


@dataclass(frozen=True)
class Scored:
    truth: list[str]
    predicted: list[str]
    mistakes: list[Mistake]  # the most confident first

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.of(self.truth, self.predicted)


def score_examples(classifier: Classifier, examples: list[Example]) -> Scored:
    found = classifier.predict(texts_of(examples))
    mistakes = [
        Mistake(example.label, label, confidence, example.text)
        for example, label, confidence in zip(
            examples, found.labels, found.confidences, strict=True
        )
        if label != example.label
    ]
    mistakes.sort(key=lambda mistake: -mistake.probability)
    return Scored(labels_of(examples), found.labels, mistakes)


def read_as_trained(options: ReadOptions, origin: Origin) -> ReadOptions:
    """The columns that training was told to use, where none are named now."""
    return replace(
        options,
        text_column=options.text_column or origin.text_column,
        label_column=options.label_column or origin.label_column,
    )


def rows_to_score(
    data: Dataset, classifier: Classifier, origin: Origin, all_rows: bool = False
) -> list[Example]:
    """The data's test rows, labelled as in training. Training rows would flatter the model."""
    data = _in_models_terms(data, classifier, origin)
    if not all_rows and data.test:
        note(f"Scoring the {len(data.test)} rows of the test split; `all_rows=True` scores all.")
        return data.test
    rows = data.examples
    unseen = [example for example in rows if text_hash(example) not in origin.trained]
    if len(unseen) == len(rows):
        return rows
    if all_rows or len(unseen) < LEAST_UNSEEN_SHARE * len(rows):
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


def _in_models_terms(data: Dataset, classifier: Classifier, origin: Origin) -> Dataset:
    known = {label: label for label in classifier.labels} | origin.relabelling
    meaning = {label_key(label): name for label, name in known.items()}
    sizes = Counter(labels_of(data.examples))
    strange = in_order(label for label in sizes if label_key(label) not in meaning)
    data = relabel(data, {label: meaning.get(label_key(label), label) for label in sizes})
    if len(strange) == len(sizes) or not data.examples:
        raise W2vError(
            f"The data's labels ({listing(in_order(sizes))}) are none of the classifier's "
            f"({listing(classifier.labels)}). Name the classes as in its training data."
        )
    if strange:
        note(f"The classifier has no label {listing(strange)}; those rows count as errors.")
    return data


def read_pairs(path: Source, encoding: str | None = None) -> Scored:
    """Lines of `truth<TAB>prediction`. Further columns, such as a probability, are passed over."""
    with open_text(path, encoding) as file:
        lines = numbered_lines(file.read())
    pairs = []
    for number, line in lines:
        cells = [cell.strip() for cell in line.split("\t")[:2]]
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
    both = unify_spellings(Dataset([Example("", label) for pair in pairs for label in pair]))
    labels = labels_of(both.train)
    return Scored(labels[::2], labels[1::2], [])


def _is_header(pairs: list[list[str]]) -> bool:
    truth, prediction = (cell.lower() for cell in pairs[0])
    comes_again = any(pairs[0][0] in pair for pair in pairs[1:])
    return (truth in _TRUTH_HEADERS or "pred" in prediction) and not comes_again
