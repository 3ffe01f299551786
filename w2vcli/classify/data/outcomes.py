"""True and predicted labels that were made elsewhere: as pairs, or as two columns of a table."""

import re
from collections.abc import Iterator
from os import PathLike
from typing import Any

from w2vcli.classify.data.labels import merged_spellings
from w2vcli.classify.data.memory import label_text
from w2vcli.errors import UsageError, W2vError
from w2vcli.io.lines import whole_lines
from w2vcli.io.opening import Source, name_of
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import RecordSource, open_sources
from w2vcli.io.tables.columns import name_key
from w2vcli.io.tables.delimited import find_layout
from w2vcli.io.tables.preamble import MAX_TITLE_ROWS
from w2vcli.io.tables.rows import split_rows
from w2vcli.report import listing, note

_TRUTH = re.compile("(y|ground)?(truth|true|gold|actual)(label|class)?|labels?|class|y")
_PREDICTION = re.compile("y?pred(ict(ed|ions?))?(label|class)?")


def read_outcomes(pairs: Any, encoding: str | None) -> tuple[list[str], list[str]]:
    """The true labels and the predicted ones, in one spelling."""
    if isinstance(pairs, str | PathLike):
        pairs = _read_pairs(pairs, encoding)
    rows = [list(map(label_text, pair)) if isinstance(pair, tuple | list) else [] for pair in pairs]
    if not rows or not all(len(row) == 2 and all(row) for row in rows):
        raise UsageError("`pairs` must hold one or more pairs of a true and a predicted label.")
    names = merged_spellings(label for row in rows for label in row)
    truth, predicted = ([names.get(row[at], row[at]) for row in rows] for at in (0, 1))
    return truth, predicted


def _read_pairs(path: Source, encoding: str | None) -> list[tuple[str, str]]:
    """Two columns that are named so, as in what `predict` writes, or else the first two."""
    pairs = []
    for source in open_sources([path], ReadOptions(encoding=encoding, format="text")):
        rows = [(line, cells) for line, cells in _rows(source) if any(cells)]
        start, columns = _find_columns([cells for _, cells in rows], source.name)
        for line, cells in rows[start:]:
            if len(cells) <= max(columns) or not (cells[columns[0]] and cells[columns[1]]):
                raise W2vError(
                    f"{source.name}, line {line}: expected the true label, a tab and the "
                    f"predicted label, but found: {listing([' '.join(cells)])}"
                )
            pairs.append((cells[columns[0]], cells[columns[1]]))
    if not pairs:
        raise W2vError(
            f"{name_of(path)} is empty. Pipe truth<TAB>prediction lines in, or give MODEL and DATA."
        )
    return pairs


def _rows(source: RecordSource) -> Iterator[tuple[int, list[str]]]:
    """They may differ in width: a probability need have no name in the header."""
    if table := source.undelimited_table():
        yield from table.rows()
        return
    layout = find_layout(source.sample, ["truth", "prediction"])
    blocks = whole_lines(source.blocks, source.name)
    for rows in split_rows(blocks, layout.dialect, source.name, 1, layout.width):
        yield from zip(rows.lines, ([c.strip() for c in row] for row in rows.cells), strict=True)


def _find_columns(rows: list[list[str]], name: str) -> tuple[int, tuple[int, int]]:
    """The number of rows above the pairs, and the columns of the truth and the prediction."""
    for at, row in enumerate(rows[:MAX_TITLE_ROWS]):
        truth, predicted = (
            [column for column, cell in enumerate(row) if pattern.fullmatch(name_key(cell))]
            for pattern in (_TRUTH, _PREDICTION)
        )
        body = rows[at + 1 :]
        if not (truth or predicted) or any(row[c] in r for c in truth + predicted for r in body):
            continue
        if len(row) == 2:
            truth, predicted = ([1], [0]) if truth == [1] or predicted == [0] else ([0], [1])
        elif len(predicted) == 1 and not truth:
            truth = _columns_like(predicted[0], body, len(row))
        if len(truth) != 1 or len(predicted) != 1:
            raise W2vError(
                f"{name} has the columns {listing(row, 12)}. Name one of them truth, and one "
                "prediction."
            )
        note(f"Took column {row[truth[0]]} for the truth, and {row[predicted[0]]} for predictions.")
        return at + 1, (truth[0], predicted[0])
    return 0, (0, 1)


def _columns_like(column: int, rows: list[list[str]], width: int) -> list[int]:
    """The others that mostly hold its values."""
    whole = [row for row in rows if len(row) >= width]
    values = {row[column] for row in whole}
    shared = {at: sum(row[at] in values for row in whole) for at in range(width) if at != column}
    return [at for at, count in shared.items() if 2 * count > len(whole)]
