"""Labels: their spellings and order, what a cell of them means, and the two sides of a scale."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.labelled.examples import Dataset, Labels, Relabelling
from w2vcli.io.options import NaMeaning
from w2vcli.io.tables.cells import is_list, is_number, list_items, name_words
from w2vcli.io.tables.table import name_key
from w2vcli.report import listing, note, warn

_POLARITY = {
    "verynegative": -2, "extremelynegative": -2, "negative": -1, "neg": -1, "somewhatnegative": -.5,
    "neutral": 0, "neu": 0,
    "somewhatpositive": .5, "positive": 1, "pos": 1, "verypositive": 2, "extremelypositive": 2,
}  # fmt: skip
_ANSWERS = {"yes", "no", "true", "false", "real", "fake", "spam", "ham"}
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]00?)?(?:e\+00)?")
_SCORE = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?%?", re.IGNORECASE)
_HUNDREDTHS = r"[.,]\d+[1-9]"
# The most classes on a scale of half steps, of quarter steps, and of whole points (0 to 20).
_MOST_HALVES, _MOST_QUARTERS, _MOST_POINTS = 12, 5, 21
_MEASURES = {"score", "rating", "points", "grade", "percent", "price", "sentiment", "polarity"}
_CLASS_WORDS = {"class", "category", "intent", "topic", "id", "code"}
_STRAY_SHARE = 0.01
_NO_VALUE = {"#N/A", "NaN", "null", "NULL", "<NA>", "\\N"}
_MAYBE_NO_VALUE = {"NA", "N/A", "n/a", "nan"}  # also North America, and the code of Min Nan
_NA_SPELLINGS = _NO_VALUE | _MAYBE_NO_VALUE
_RARE_SHARE = 0.05
_LONGEST_CODE = 5


def label_text(label: Any) -> str:
    """As in a file, a label that a program gives is text."""
    if label is not None and not isinstance(label, str | Real | np.bool_):
        raise UsageError(f"A label must be a string or a number, not {label!r:.60}.")
    return "" if label is None or label != label else str(label).strip()  # NaN differs from itself


def given_labels(given: Any) -> str | Labels:
    if isinstance(given, list | tuple | set | frozenset | np.ndarray):
        return tuple(sorted(set(filter(None, map(label_text, given)))))
    return label_text(given)


def label_key(label: str) -> str:
    """What all spellings of a label share: `Positive ` and `positive`, or `1.0` and `1`."""
    key = " ".join(unicodedata.normalize("NFKC", label).lower().split())
    whole = _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key.rstrip(".") or key


def in_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels: along their scale if they form one, else alphabetically."""
    distinct = sorted(set(labels))
    scale = _scale(distinct)
    return sorted(distinct, key=scale.__getitem__) if scale else distinct


def are_verdicts(labels: Iterable[str]) -> bool:
    """Whether all are words such as positive or spam, beside which `NA` cannot be a class."""
    return all(name_key(label) in _POLARITY.keys() | _ANSWERS for label in labels)


def are_scores(sizes: Counter[str], column: str = "") -> bool:
    """Whether the labels are too many numbers for a scale, or have decimals and seldom repeat."""
    numbers = list(filter(_SCORE.fullmatch, sizes))
    wholes = {float(key) for key in map(label_key, sizes) if _WHOLE_NUMBER.fullmatch(key)}
    if len(wholes) > max(_MOST_POINTS, 0.9 * len(sizes)):
        # They are ids of classes, unless the column is a `score` or they end at 100.
        words = set(name_words(column)) & (_MEASURES | _CLASS_WORDS)
        return words <= _MEASURES if words else max(wholes) == 100 and wholes != set(range(1, 101))
    fractions = sum(not _WHOLE_NUMBER.fullmatch(number) for number in numbers)
    steps = _MOST_QUARTERS if any(map(re.compile(_HUNDREDTHS).search, numbers)) else _MOST_HALVES
    is_fine = len(sizes) > steps or 2 * len(sizes) > sizes.total()
    return is_fine and len(numbers) > 0.9 * len(sizes) and 2 * fractions > len(numbers)


def _scale(labels: list[str]) -> dict[str, float] | None:
    """Each label's signed distance from the middle, if all are numbers or like `positive`."""
    if labels and all(map(is_number, labels)):
        values = {label: float(label.replace(",", ".")) for label in labels}
        middle = (min(values.values()) + max(values.values())) / 2
        return {label: value - middle for label, value in values.items()}
    if all(name_key(label) in _POLARITY for label in labels):
        return {label: _POLARITY[name_key(label)] for label in labels}
    return None


def merged_spellings(labels: Iterable[str]) -> dict[str, str]:
    """One name for each label that is spelt in several ways."""
    spellings: dict[str, list[str]] = {}
    for label in sorted(set(labels)):
        spellings.setdefault(label_key(label), []).append(label)
    if mixed := {key: found for key, found in spellings.items() if len(found) > 1}:
        merged = listing([" = ".join(found) for found in mixed.values()])
        note(f"Merged the spellings of a label: {merged}.")
    return {label: key for key, found in mixed.items() for label in found}


def two_sides(data: Dataset) -> Relabelling:
    """The middle of a scale is left out, and the labels on each side of it are merged."""
    sizes = data.class_sizes
    distinct = in_order(sizes)
    if len(distinct) <= 2 and "neutral" not in map(label_key, distinct):
        return {}
    if not (scale := _scale(distinct)):
        raise W2vError(
            "`binary` needs labels on a scale, such as 1 to 5 or negative, neutral and positive, "
            f"but these are {listing(distinct)}. Leave it out, or rename them."
        )
    common = _scale([x for x in distinct if sizes[x] >= _STRAY_SHARE * sizes.total()]) or {}
    if any(np.sign(value) != np.sign(scale[label]) for label, value in common.items()):
        strays = [f"{x} ({sizes[x]} rows)" for x in (distinct[0], distinct[-1]) if x not in common]
        raise W2vError(
            f"`binary` cannot tell the middle of the scale: it depends on the rare label "
            f"{listing(strays)}. Remove those rows, or label the two sides yourself."
        )
    negative, positive = ([x for x in distinct if side * scale[x] > 0] for side in (-1, 1))
    note(f"Negative: {listing(negative)}. Positive: {listing(positive)}.")
    sides = dict.fromkeys(negative, "negative") | dict.fromkeys(positive, "positive")
    return {label: sides.get(label) for label in distinct}


def relabel(data: Dataset, names: Relabelling) -> Dataset:
    result = data.renamed(names)
    if left_out := len(data) - len(result):
        neutral = [label for label, name in names.items() if name is None]
        note(f"Left out {left_out} neutral rows (label {listing(neutral)}).")
    return result


def read_labels(data: Dataset, na: NaMeaning | None) -> Dataset:
    """Drops cells such as NaN, splits those of several labels, and merges spellings.

    All parts are judged together. `na` is None for labels that are not a table's cells.
    """
    if na and (missing := _missing_values(data.class_sizes, na)):
        rows = sum(data.class_sizes[cell] for cell in missing)
        warn(f"{rows:,} rows have no label but {listing(missing)}.")
        data = data.renamed(dict.fromkeys(missing))
    data = data.renamed(several_labels(data.class_sizes)) if na else data
    return data.renamed(merged_spellings(data.class_sizes))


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
    """Whether most other labels are spelt as it is: `NA` beside `EU`, or `nan` beside `eng`."""
    if cell == "nan":
        return 2 * sum(len(x) == len(cell) and x.islower() for x in others) >= len(others)
    alike = sum(cell == "NA" and len(x) <= _LONGEST_CODE and x.isupper() for x in others)
    return 2 * alike >= len(others)


def several_labels(sizes: Counter[str]) -> dict[str, list[str]]:
    """The cells that hold several labels, or a list as JSON, Python and NumPy write it."""
    lists = {cell: list_items(cell) for cell in sizes if is_list(cell)}
    lengths, values = set(map(len, lists.values())), set().union(*lists.values())
    if len(lengths) == 1 and min(lengths) > 2 and values <= {"0", "1", "0.0", "1.0"}:  # one-hot
        return {c: [str(n) for n, v in enumerate(row) if v[0] == "1"] for c, row in lists.items()}
    return lists or _joined(sizes)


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
