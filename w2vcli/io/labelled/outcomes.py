"""True and predicted labels that were made elsewhere: as pairs, or as two columns of a table."""

import re
from collections import Counter
from os import PathLike
from typing import Any

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.labelled.examples import Labels
from w2vcli.io.labelled.labels import label_text, merged_spellings, several_labels
from w2vcli.io.labelled.reading import labels_in
from w2vcli.io.opening import Source, name_of
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_tables
from w2vcli.io.roles import Column, find_roles, flag_columns
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.table import Table
from w2vcli.report import listing, note, warn

_TRUTH = "(y|ground)?(truth|true|gold|actual)(label|class)?|labels?|class|y"
_PREDICTION = "y?pred(ict(ed|ions?))?(label|class)?"
_PROBABILITY = r"[01]\.\d"
_MOST_UNSHARED = 20  # labels; more on the two sides, and none on both, show wrong columns
_EXPECTED = Expected(f"{_TRUTH}|{_PREDICTION}|probability", cells=2)


def read_outcomes(pairs: Any, options: ReadOptions) -> tuple[list[Labels], list[Labels]]:
    """Each row's true labels and its predicted ones, in one spelling. Either may be none."""
    if isinstance(pairs, str | PathLike):
        rows = _read_pairs(pairs, options)
    else:
        rows = [tuple(map(label_text, row)) if type(row) in (tuple, list) else () for row in pairs]
        if not rows or not all(len(row) == 2 and all(row) for row in rows):
            raise UsageError("`pairs` must hold one or more pairs of a true and a predicted label.")
    truth, predicted = (Counter(filter(None, cells)) for cells in zip(*rows, strict=True))
    lists = several_labels(truth) | several_labels(predicted)
    if lists:  # as `predict` joins them
        lists = {cell: cell.split("|") for cell in predicted} | lists
    elif unlabelled := len(rows) - truth.total():
        warn(f"Left out {unlabelled:,} of {len(rows):,} rows, which have no true label.")
        rows = [row for row in rows if row[0]]
    lists = {cell: [cell] for cell in truth + predicted} | lists | {"": []}
    names = merged_spellings(label for labels in lists.values() for label in labels)
    meant = {cell: tuple(map(names.get, labels, labels)) for cell, labels in lists.items()}
    return [meant[row[0]] for row in rows], [meant[row[1]] for row in rows]


def _read_pairs(path: Source, options: ReadOptions) -> list[tuple[str, ...]]:
    pairs = list[tuple[str, ...]]()
    for table in open_tables([path], options, _EXPECTED):
        truth, predicted = _columns(table, options) if table.first else ([0], [1])
        for batch in table.batches:
            own, found = labels_in(table, batch, truth), labels_in(table, batch, predicted)
            for row, labels, cell in zip(table.rows([batch]), own, found, strict=True):
                if len(row.cells) > max(truth + predicted) and any(row.cells):
                    pairs.append((labels if isinstance(labels, str) else str(list(labels)), cell))
                elif "".join(row.cells).strip():
                    raise row.unlike("the true label, a tab and the predicted label", table.name)
    truths, predictions = ({pair[at] for pair in pairs} - {""} for at in (0, 1))
    is_unshared = truths.isdisjoint(predictions) and len(truths | predictions) > _MOST_UNSHARED
    if not truths or is_unshared:
        fault = "has no prediction that is a true label" if truths else "is empty"
        advice = "Pipe truth<TAB>prediction lines in, or give MODEL and DATA."
        raise W2vError(f"{name_of(path)} {fault}. {advice}")
    return pairs


def _columns(table: Table, options: ReadOptions) -> tuple[list[int], list[int]]:
    """Of the truth and the prediction: by their names, as `predict` writes, or the first two."""

    def like_predictions(table: Table, free: list[Column]) -> list[Column]:
        values = set(table.first.cells(predicted[0])) - {""}
        free = [column for column in free if column.at not in predicted]
        alike = [c for c in free if 2 * sum(map(values.__contains__, c.cells)) > c.filled]
        return alike if len(alike) == 1 else flag_columns(free)

    predicted, truth = find_roles(table, options, prediction=[_PREDICTION], label=[_TRUTH])
    numeric = [
        at for at in range(3, table.width) if re.match(_PROBABILITY, table.first.cells(at)[0])
    ]
    if not table.header and numeric:  # `predict` has added its columns to a table without names
        predicted = [numeric[-1] - 1]
    if table.width <= 2 or not (truth or predicted):
        return ([1], [0]) if truth == [1] or predicted == [0] else ([0], [1])
    if predicted and not truth:
        [truth] = find_roles(table, options, label=like_predictions)
    if not (truth and predicted):
        names = listing(table.names, 12)
        raise W2vError(f"{table.name} has {names}. Name one of them truth, and one prediction.")
    true, found = (listing([table.names[at] for at in own]) for own in (truth, predicted))
    note(f"Took column {true} for the truth, and {found} for predictions.")
    return truth, predicted
