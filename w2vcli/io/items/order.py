"""Putting events in order by a column of numbers, dates or times."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from itertools import takewhile

import numpy as np

from w2vcli.arrays import Longs

_NUMBER = re.compile(r"[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d{1,3})?")
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b,?(.*)")
_CLOCK_OR_YEAR = re.compile(r"\d:\d\d|\b\d{4}\b|\d[- ][A-Za-z]{3}[- ]\d")
_SUMMER_TIME = re.compile(r"\w+DT|[CEW]EST|BST")
_NO_DAY = datetime(2000, 1, 1)  # for a time alone
_LONGEST = 60  # characters


class UnorderedError(ValueError):
    """Its argument is the place of the first cell that is no number or date."""


class MixedZonesError(UnorderedError):
    """That cell is in another time zone than the first, and one of the two has no offset."""


def is_timestamp(cell: str) -> bool:
    """A date, a time, or the seconds or milliseconds since 1970 of a recent one."""
    if _NUMBER.fullmatch(cell):
        return bool(re.fullmatch(r"(9\d{8}|8\d{8}|1\d{9})(\d{3})?(\.\d+)?", cell))
    return bool(re.match(r"\d{4}-\d\d-\d\d|\d\d?:\d\d", cell) or _YEAR_LAST.fullmatch(cell))


def possible_ranks(cells: Sequence[str]) -> list[Longs]:
    """The cells' ranks under each reading that fits them all: 01/02/2024 and 1,234 have two."""
    cells = [cell.strip() for cell in cells]
    is_numeric = re.fullmatch(r"[-+\d.,eE ]+", cells[0]) and not _is_date(cells[0])
    ranks, failures = [], []
    for style in True, False:  # a decimal point or comma; the day or the month first
        parsed = ((_number if is_numeric else _timestamp)(cell, style) for cell in cells)
        keys = list(takewhile(lambda key: key is not None, parsed))
        if len(keys) < len(cells):
            failures.append(len(keys))
            continue
        _check_zones(keys)
        places = {key: at for at, key in enumerate(sorted(set(keys)))}  # type: ignore[type-var]
        ranks.append(np.array([places[key] for key in keys]))
        if not any("," in cell if is_numeric else _YEAR_LAST.match(cell) for cell in cells):
            break
    if not ranks:
        raise UnorderedError(max(failures))
    return ranks


def _zone(name: str | None, seconds: int | None) -> timezone:
    """CST and IST have several meanings, so a name alone tells only whether it is summer time."""
    if seconds is not None or not name:
        return timezone(timedelta(seconds=seconds or 0))
    shift = timedelta(hours=bool(_SUMMER_TIME.fullmatch(name)))
    return timezone(shift) if name == "BST" else timezone(shift, name)  # BST alternates with GMT


def _check_zones(keys: Sequence[object]) -> None:
    """Times under one name, or under two such as EST and EDT, compare only with each other."""
    names = (key.tzname() or "UTC" for key in keys if isinstance(key, datetime))
    zones = ["" if name.startswith("UTC") else name[0] for name in names]
    if others := [at for at, zone in enumerate(zones) if zone != zones[0]]:
        raise MixedZonesError(others[0])


def _is_date(cell: str) -> bool:
    return bool(re.match(r"\d{4}[-.]\d\d?[-.]\d|\d{4}-\d\d$", cell) or _YEAR_LAST.match(cell))


def _number(cell: str, decimal_point: bool) -> Decimal | int | None:
    """Exact, since floats cannot tell nanoseconds apart."""
    if len(cell) > _LONGEST:
        return None
    if cell.isdecimal():
        return int(cell)
    thousands = "," if decimal_point else r"\."
    cell = re.sub(rf"(?<=\d)[{thousands} \xa0\u202f'](?=\d{{3}}(?!\d))", "", cell)
    cell = cell if decimal_point else cell.replace(",", ".")
    return Decimal(cell) if _NUMBER.fullmatch(cell) else None


def _timestamp(cell: str, day_first: bool) -> datetime | None:
    if found := _YEAR_LAST.fullmatch(cell):
        first, mark, second, year, rest = found.groups()
        day, month = (first, second) if day_first or mark == "." else (second, first)
        year = year if len(year) == 4 else f"{19 if year >= '69' else 20}{year}"  # as POSIX does
        cell = f"{year}-{month:0>2}-{day:0>2}" + re.sub(r"^ (\d:)", r" 0\1", rest)
        if int(month) > 12:
            return None
    moment = None
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        from dateutil import parser

        if len(cell) <= _LONGEST and _CLOCK_OR_YEAR.search(cell):
            with suppress(ValueError, OverflowError):
                moment = parser.parse(cell, default=_NO_DAY, tzinfos=_zone)
    return moment and (moment if moment.tzinfo else moment.replace(tzinfo=UTC))
