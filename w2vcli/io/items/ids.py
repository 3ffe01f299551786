"""From a line, a list or a cell to whole ids."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

from w2vcli.errors import W2vError
from w2vcli.io.tables.table import cell_text

_SEPARATORS = "\t;|,"
_GAPS = re.compile(r"[ \t\n\r\f\v]+")
_DECIMAL = re.compile(r"\d+\.\d+")
_PYTHON_LIST = re.compile(r"[\[({].*[\])}]")
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s,]+)""")


def joined(name: str) -> str:
    """An id as a vocabulary holds it, since files of vectors allow no spaces: `whole_milk`."""
    return _GAPS.sub("_", name.strip())


def are_floats(cells: Iterable[str]) -> bool:
    """Whether whole numbers were saved as 101.0. Beside 101.5, that is a code of its own."""
    decimals = [cell for cell in map(str.strip, cells) if _DECIMAL.fullmatch(cell)]
    return bool(decimals) and all(cell.endswith(".0") for cell in decimals)


class ItemIds(dict[str, str]):
    """The id for each cell, worked out once. A blank cell has the empty id."""

    def __init__(self, floats: bool = False) -> None:
        self._floats = floats
        self._names: dict[str, str] = {}

    def __missing__(self, cell: str) -> str:
        name = " ".join(_GAPS.split(cell_text(cell).strip()))
        name = name.removesuffix(".0") if self._floats and _DECIMAL.fullmatch(name) else name
        self[cell] = whole = joined(name)
        if "_" in whole and (other := self._names.setdefault(whole, name)) != name:
            raise W2vError(
                f"The items {other[:50]!r} and {name[:50]!r} would both be {whole[:50]}, since an "
                "id cannot hold spaces. Rename one of them."
            )
        return whole

    def line(self, values: Iterable[Any]) -> str:
        """Strings or numbers, as ids between spaces. Missing values are left out."""
        cells = (
            v if type(v) is str else str(v) if type(v) is int else cell_text(v) for v in values
        )
        return " ".join(filter(None, map(self.__getitem__, cells)))


class Splitter(NamedTuple):
    """How the ids of a line are separated. Between tabs or commas, an id may have spaces."""

    separator: str = " "
    is_list: bool = False  # as Python and JSON write one

    @classmethod
    def of(cls, sample: Sequence[str]) -> Self:
        lines = [line for line in map(str.strip, sample) if line]
        if 2 * sum(bool(_PYTHON_LIST.fullmatch(line)) for line in lines) > len(lines):
            return cls(is_list=True)
        counts = {mark: sum(mark in line for line in lines) for mark in _SEPARATORS}
        mark = max(counts, key=counts.__getitem__)
        only_spaced = sum(" " in line and mark not in line for line in lines)
        # A line without the mark may be one item whose name has spaces; then others have too.
        has_names = any(" " in cell.strip() for x in lines if mark in x for cell in x.split(mark))
        is_usual = counts[mark] * (2 if has_names else 1) > only_spaced
        return cls(mark if is_usual else " ")

    def split(self, line: str) -> list[str]:
        if self.is_list:
            with suppress(ValueError, TypeError, RecursionError):
                return [cell_text(value) for value in json.loads(line)]
            return ["".join(groups) for groups in _QUOTED.findall(line.strip().strip("[](){}"))]
        if '"' in line:
            with suppress(csv.Error):
                rows = csv.reader([line], delimiter=self.separator, skipinitialspace=True)
                return next(rows)
        return _GAPS.split(line) if self.separator == " " else line.split(self.separator)
