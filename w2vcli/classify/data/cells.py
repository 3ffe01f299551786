"""What a table's label cell means: a label, a list of them, or a missing value."""

import ast
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from w2vcli.classify.data.examples import Dataset, Labels
from w2vcli.classify.data.labels import are_verdicts, label_key, renamed
from w2vcli.errors import W2vError
from w2vcli.io.choices import NaMeaning
from w2vcli.io.tables.columns import is_number
from w2vcli.report import listing, note

_NO_VALUE = {"#N/A", "NaN", "null", "NULL", "<NA>", "\\N"}
_MAYBE_NO_VALUE = {"NA", "N/A", "n/a", "nan"}  # also North America, and the code of Min Nan
_NA_SPELLINGS = _NO_VALUE | _MAYBE_NO_VALUE
_RARE_SHARE = 0.05
_LONGEST_CODE = 5
_LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


def read_label_cells(data: Dataset, na: NaMeaning) -> Dataset:
    """Judged on all the cells at once, so that every part is read alike."""
    if missing := _missing_values(data.class_sizes, na):
        rows = sum(data.class_sizes[cell] for cell in missing)
        note(f"Left out {rows:,} rows with no label ({listing(missing)}).")
        data = data.map(lambda part: renamed(part, dict.fromkeys(missing)))
    sizes = data.class_sizes
    lists = _lists(sizes) or _joined(sizes)

    def labels_in(cells: Labels) -> Labels:
        return tuple(dict.fromkeys(label for cell in cells for label in lists.get(cell, [cell])))

    if not lists:
        return data
    return data.map(lambda part: replace(part, label_sets=list(map(labels_in, part.label_sets))))


def na_spellings(labels: Collection[str]) -> set[str]:
    """The labels that may mean no label. SNLI writes - or -1, which elsewhere are classes."""
    found = _NA_SPELLINGS.intersection(labels)
    keys = {label: label_key(label) for label in labels if label not in found}
    others = set(keys.values()) - {"-", "-1"}
    are_named = not any(map(is_number, others))
    are_numbered = len(others) > 2 and others == set(map(str, range(len(others))))
    marks = {"-": "+" not in others, "-1": are_named or are_numbered} if len(others) > 1 else {}
    return found | {label for label, key in keys.items() if marks.get(key)}


def _missing_values(sizes: Counter[str], na: NaMeaning) -> list[str]:
    spellings = na_spellings(sizes)
    if na != "auto":
        return sorted(spellings) if na == "missing" else []
    others = sizes.keys() - spellings
    is_closed = are_verdicts(cell for cell in others if not is_number(cell))
    missing = sorted(spellings & _NO_VALUE)
    for cell in sorted(spellings - _NO_VALUE):
        if is_closed and not (is_number(cell) and any(map(is_number, others))):
            missing.append(cell)
        elif _is_a_code_among(cell, others):
            note(f"Took {cell} for a class ({sizes[cell]:,} rows), as it is spelt like the others.")
        elif sizes[cell] < _RARE_SHARE * sizes.total():
            missing.append(cell)
        else:
            raise W2vError(
                f"{sizes[cell]:,} rows have the label {cell}, beside {listing(sorted(others))}. "
                "Say what it is, with `na='class'` or `na='missing'`."
            )
    return missing


def _is_a_code_among(cell: str, others: Collection[str]) -> bool:
    if cell == "nan":
        alike = [x for x in others if len(x) == len(cell) and x.islower()]
    else:
        alike = [x for x in others if cell == "NA" and len(x) <= _LONGEST_CODE and x.isupper()]
    return 2 * len(alike) >= len(others)


def _lists(cells: Collection[str]) -> dict[str, list[str]]:
    """Cells that are lists as JSON, Python and NumPy write them, one-hot lists included."""
    lists = {cell: list_items(cell) for cell in cells if cell[0] == "[" and cell[-1] == "]"}
    lengths, values = set(map(len, lists.values())), set().union(*lists.values())
    if len(lengths) == 1 and min(lengths) > 2 and values <= {"0", "1", "0.0", "1.0"}:
        return {c: [str(n) for n, v in enumerate(row) if v[0] == "1"] for c, row in lists.items()}
    return lists


def list_items(cell: str) -> list[str]:
    """Of a cell between square brackets."""
    items = ["".join(found) for found in _LIST_ITEM.findall(cell[1:-1])]
    if "\\" in cell:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = list(map(str, ast.literal_eval(cell)))
    elif "'" not in cell and '"' not in cell and not all(map(is_number, items)):
        items = cell[1:-1].split(",")
    return list(filter(None, map(str.strip, items)))


def _joined(sizes: Counter[str]) -> dict[str, list[str]]:
    """`a, b` is two labels if a and b also come otherwise; `Arts, Culture` alone is one."""
    if all(map(is_number, sizes)):  # with a decimal comma
        return {}
    for mark in ("|", ";", ",", " "):
        split = {cell: [*filter(None, map(str.strip, cell.split(mark)))] for cell in sizes}
        joined = {cell: parts for cell, parts in split.items() if mark in cell and parts}
        uses = Counter(part for parts in split.values() for part in set(parts))
        # Names such as `very good` share words too, so those between spaces must also come alone.
        known = sizes.keys() if mark == " " else {part for part, n in uses.items() if n > 1}
        recombined = sum(sizes[cell] for cell, parts in joined.items() if known >= set(parts))
        are_enough = mark != " " or len(joined) > 2
        if are_enough and 2 * recombined > sum(sizes[cell] for cell in joined):
            note(f"Took cells such as {listing(list(joined)[:1])} for several labels.")
            return joined
    return {}
