"""True and predicted labels that were made elsewhere: as pairs, or as two columns of a table."""

import csv
from os import PathLike
from typing import Any

from w2vcli.classify.data.labels import merged_spellings
from w2vcli.classify.data.memory import label_text
from w2vcli.errors import UsageError, W2vError
from w2vcli.io.opening import Source, name_of, open_text
from w2vcli.report import listing, note

_TRUTH_HEADERS = {"truth", "true", "gold", "actual", "label", "y_true"}


def read_outcomes(pairs: Any, encoding: str | None) -> tuple[list[str], list[str]]:
    """The true labels and the predicted ones, in one spelling."""
    if isinstance(pairs, str | PathLike):
        pairs = _prediction_lines(pairs, encoding)
    rows = [list(map(label_text, pair)) if isinstance(pair, tuple | list) else [] for pair in pairs]
    if not rows or not all(len(row) == 2 and all(row) for row in rows):
        raise UsageError("`pairs` must hold one or more pairs of a true and a predicted label.")
    names = merged_spellings(label for row in rows for label in row)
    truth, predicted = ([names.get(row[at], row[at]) for row in rows] for at in (0, 1))
    return truth, predicted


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


def _is_header(pairs: list[list[str]]) -> bool:
    truth, prediction = (cell.lower() for cell in pairs[0])
    comes_again = any(pairs[0][0] in pair for pair in pairs[1:])
    return (truth in _TRUTH_HEADERS or "pred" in prediction) and not comes_again
