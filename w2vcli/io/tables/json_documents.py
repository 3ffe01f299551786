"""The records of one JSON document, streamed: an array of them, or arrays under its keys."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from w2vcli.errors import W2vError
from w2vcli.io.lines import MAX_RECORD_CHARACTERS
from w2vcli.report import listing, note

_MAX_NESTING = 3000  # ijson's memory grows with the square of the depth
_MAX_DIGITS = 4300  # Python refuses a longer integer, and ijson then crashes the process
_MOST_TEXT_FIELDS = 100  # an object with more strings maps ids to texts
_UNFINISHED = {"start_map", "start_array", "map_key"}
_NOT_BRACKETS = bytes(range(256)).translate(None, b"[]{}")
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


class Wrapping(NamedTuple):
    """Where most text lies in a document such as `{"data": [{"body": ...}]}`."""

    array: str  # ijson's name for it
    field: str  # the key in a record, or `item` if records are lists

    def holds(self, array: str, record: Any) -> bool:
        """Arrays side by side, as `train` and `test` are, hold records if they have the field."""
        keys = record if isinstance(record, dict) else ["item"] if isinstance(record, list) else []
        is_beside = array.rpartition(".")[0] == self.array.rpartition(".")[0]
        return array == self.array or (is_beside and self.field in keys)


def find_wrapping(sample: str) -> Wrapping | None:
    import ijson

    start = sample.encode()
    if sample.lstrip().startswith("[") or _nesting(start) > _MAX_NESTING or _has_huge_number(start):
        return None
    sizes = Counter[Wrapping]()
    with suppress(ijson.JSONError, ValueError):  # the sample ends anywhere
        for path, event, value in ijson.parse(start):
            if event == "string":
                sizes[_place(path)] += len(value)
    most = max(sizes, key=sizes.__getitem__, default=Wrapping("", ""))
    arrays = {place.array for place in sizes if place.field == most.field}
    inside = sum(size for place, size in sizes.items() if place.array in arrays)
    return most if most.field and 2 * inside > sizes.total() else None


def document_records(
    blocks: Iterable[str], name: str, sample: str
) -> Iterator[tuple[list[Any], list[str]]]:
    """The records that each block completes, and the keys of their arrays if they have any."""
    import ijson

    found, wrapping = ijson.sendable_list(), find_wrapping(sample)
    prefix = "item" if sample.lstrip().startswith("[") else ""
    if wrapping:
        parser = ijson.parse_coro(found, multiple_values=True)
    else:
        parser = ijson.items_coro(found, prefix, multiple_values=True)
    items, arrays = _Items(ijson.ObjectBuilder), dict[str, None]()
    done = unfinished = nesting = 0
    before = b""  # a number may lie across blocks
    for block in chain(filter(None, blocks), [""]):
        nesting += _nesting(data := block.encode())
        try:
            if nesting > _MAX_NESTING:
                raise ValueError("nested too deeply")
            if _has_huge_number(before := before[-_MAX_DIGITS:] + data):
                raise ValueError(f"over {_MAX_DIGITS:,} digits in a row")
            if data:
                parser.send(data)
            else:
                parser.close()
        except (ijson.JSONError, ValueError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            number = done + len(list(items.of(found)) if wrapping else found) + 1
            raise W2vError(
                f"{name}, record {number}: not JSON ({cause}). Mend or remove it, or read the "
                "file as prose with `format='text'`."
            ) from error
        values = list(items.of(found) if wrapping else found)
        found.clear()
        unfinished, nesting = (0, 0) if values else (unfinished + len(block), nesting)
        if unfinished > MAX_RECORD_CHARACTERS:
            raise W2vError(
                f"{name}, record {done + 1} has over {MAX_RECORD_CHARACTERS:,} characters. "
                "Save the data as an array of records, or as JSON Lines."
            )
        sections = []
        if wrapping:
            values = [pair for pair in values if wrapping.holds(*pair)]
            sections, values = [array for array, _ in values], [record for _, record in values]
            arrays |= dict.fromkeys(sections)
        elif not prefix:
            values = [record for value in values for record in unfold(value)]
        yield values, sections
        done += len(values)
    if len(arrays) > 1:
        note(f"{name}: read the records under {listing(list(arrays))}.")


class _Items:
    """Builds the items of every outermost array from ijson's events."""

    def __init__(self, new_builder: Callable[[], Any]) -> None:
        self._new_builder, self._builder = new_builder, new_builder()

    def of(self, events: list[tuple[str, str, Any]]) -> Iterator[tuple[str, Any]]:
        for path, event, value in events:
            array, field = _place(path)
            if array:
                self._builder.event(event, value)
                if not field and event not in _UNFINISHED and path == f"{array}.item":
                    yield array, self._builder.value
                    self._builder = self._new_builder()


@lru_cache(1000)
def _place(path: str) -> Wrapping:
    """ijson's path `data.item.body.text` is the array `data` and the field `body`."""
    array, is_item, inner = f"{path}.".partition(".item.")
    return Wrapping(array if is_item else "", inner.partition(".")[0])


def _nesting(data: bytes) -> int:
    """How deep the brackets go, roughly: those inside strings count too."""
    brackets = np.frombuffer(data.translate(None, _NOT_BRACKETS), np.uint8)
    return int(np.cumsum(np.where(np.isin(brackets, list(b"[{")), 1, -1)).max(initial=0))


def _has_huge_number(data: bytes) -> bool:
    return b"0" * (_MAX_DIGITS + 1) in data.translate(_DIGITS_AS_ZEROS)


def unfold(value: Any) -> list[Any]:
    """The records in an object of columns, as pandas writes, or of records or texts by id."""
    parts = list(value.values()) if isinstance(value, dict) else []
    if parts and all(isinstance(part, dict) for part in parts):
        if not all(map(str.isdigit, parts[0])):
            return parts if len(parts) > 1 and parts[0].keys() == parts[1].keys() else [value]
        return [{name: column.get(row) for name, column in value.items()} for row in parts[0]]
    if len(parts) > _MOST_TEXT_FIELDS and all(isinstance(part, str) for part in parts):
        return [{"id": key, "text": text} for key, text in value.items()]
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return [value]
