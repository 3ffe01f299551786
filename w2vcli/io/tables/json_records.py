"""JSON Lines and JSON documents as tables. A nested field is a column such as `user.name`."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from w2vcli.errors import W2vError
from w2vcli.io.lines import MAX_RECORD_CHARACTERS, unify_line_ends
from w2vcli.io.tables.table import Batch, Table

MAX_COLUMNS = 1000
_MAX_DEPTH = 6
_MAX_NESTING = 3000  # ijson needs memory for its square
_SAMPLE = 1 << 20
_MAX_INNER_KEYS = 100  # an object with more is a mapping, not a record
_START = re.compile(r'\s*(?:\[\s*)*\{\s*"[^\n]*?"\s*:|\s*(?:\[\s*)+"(?:[^"\\\n]|\\.)*+"\s*[,\]]')
_OBJECT_LINE = re.compile(r'\{\s*"')
_NOT_BRACKETS = bytes(range(256)).translate(None, b"[]{}")
_DECODER = json.JSONDecoder(strict=False)
Keys = tuple[str, ...]
Records = tuple[Sequence[int], list[Any], list[str] | None]  # lines, records, and their text


def json_format(sample: str) -> str | None:
    """`jsonl` for a record a line, `json` for any other JSON of objects or of strings."""
    if "{" not in sample and "[" not in sample:
        return None
    start = unify_line_ends(sample[:_SAMPLE]).lstrip()
    lines = [line for line in map(str.strip, start.split("\n", 10)[:10]) if line]
    objects = sum(bool(_OBJECT_LINE.match(line)) for line in lines)
    if not _START.match(start):
        return "jsonl" if objects > 1 and 2 * objects >= len(lines) else None
    if len(lines) > 1 and lines[0][-1] in "}]" and lines[1][0] == lines[0][0]:
        return "jsonl"
    with suppress(ValueError, RecursionError):
        first = _DECODER.decode(lines[0])
        if isinstance(first, dict) and _unfold(first) == [first] and not _records_prefix(sample):
            return "jsonl"
    return "json"


def json_lines_table(blocks: Iterable[str], name: str) -> Table:
    return _table(_json_lines(blocks, name), name, "jsonl")


def json_table(blocks: Iterable[str], name: str, sample: str) -> Table:
    return _table(_json_document(blocks, name, _records_prefix(sample)), name, "json")


def paths_in(values: list[Any], path: Keys = ()) -> list[Keys]:
    """The keys that lead to each field of these values, through any lists."""
    objects = [item for item in _flatten(values) if isinstance(item, dict)]
    keys = dict.fromkeys(key for item in objects for key in item)
    if not keys or (path and len(keys) > _MAX_INNER_KEYS) or len(path) == _MAX_DEPTH:
        return [path]
    inner = (paths_in([item.get(key) for item in objects], (*path, key)) for key in keys)
    return list(chain.from_iterable(inner))


def follow(values: list[Any], path: Keys) -> list[Any]:
    for key in path:
        values = [v.get(key) if type(v) is dict else _follow_list(v, key) for v in values]
    return values


def _follow_list(value: Any, key: str) -> list[Any] | None:
    if not isinstance(value, list):
        return None
    return [item.get(key) if isinstance(item, dict) else None for item in _flatten(value)]


def _flatten(values: list[Any]) -> list[Any]:
    for _ in range(_MAX_DEPTH):
        if any(isinstance(value, list) for value in values):
            values = [item for v in values for item in (v if isinstance(v, list) else [v])]
    return values


def _json_lines(blocks: Iterable[str], name: str) -> Iterator[Records]:
    first = 1
    for block in blocks:
        lines = unify_line_ends(block).split("\n")
        kept = {at: line for at, line in enumerate(lines, first) if line and not line.isspace()}
        yield list(kept), [_parse(line, at, name) for at, line in kept.items()], list(kept.values())
        first += len(lines) - 1


def _json_document(blocks: Iterable[str], name: str, prefix: str) -> Iterator[Records]:
    import ijson

    found = ijson.sendable_list()
    parser = ijson.items_coro(found, prefix, multiple_values=True)
    done = waiting = nesting = 0
    for block in chain(filter(None, blocks), [""]):
        nesting += _nesting(data := block.encode())
        try:
            if nesting > _MAX_NESTING:
                raise ValueError("nested too deeply")
            parser.send(data) if data else parser.close()
        except (ijson.JSONError, ValueError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise W2vError(
                f"{name}, record {done + len(found) + 1}: not JSON ({cause}). Mend or remove it."
            ) from error
        waiting, nesting = (0, 0) if found else (waiting + len(block), nesting)
        if waiting > MAX_RECORD_CHARACTERS:
            raise W2vError(
                f"{name}, record {done + 1} has over {MAX_RECORD_CHARACTERS:,} characters. "
                "Save the data as an array of records, or as JSON Lines."
            )
        records = list(found) if prefix else [row for value in found for row in _unfold(value)]
        yield range(done + 1, done + 1 + len(records)), records, None
        done += len(records)
        found.clear()


def _records_prefix(sample: str) -> str:
    """ijson's name for the items of the array that holds most text, as in `{"data": [...]}`."""
    import ijson

    if sample.lstrip().startswith("["):
        return "item"
    if _nesting(start := sample[:_SAMPLE].encode()) > _MAX_NESTING:
        return ""
    sizes, of_objects = Counter[str](), set()
    with suppress(ijson.JSONError, ValueError):  # the sample ends anywhere
        for path, event, value in ijson.parse(start):
            array, is_item, inner = f"{path}.".partition(".item.")
            if event == "string":
                sizes[array + ".item" if is_item else ""] += len(value)
                of_objects.update([array + ".item"] if inner else [])
    prefix = max(sizes, key=sizes.__getitem__, default="")
    return prefix if prefix in of_objects and sizes[prefix] > sizes.total() / 2 else ""


def _nesting(data: bytes) -> int:
    """How deep the brackets go, roughly: those inside strings count too."""
    brackets = np.frombuffer(data.translate(None, _NOT_BRACKETS), np.uint8)
    return int(np.cumsum(np.where(np.isin(brackets, list(b"[{")), 1, -1)).max(initial=0))


def _unfold(value: Any) -> list[Any]:
    """The records in an object of columns, as pandas writes by default, or of records by id."""
    parts = list(value.values()) if isinstance(value, dict) else []
    if parts and all(isinstance(part, dict) for part in parts):
        if not all(map(str.isdigit, parts[0])):
            return parts if len(parts) > 1 and parts[0].keys() == parts[1].keys() else [value]
        return [{name: column.get(row) for name, column in value.items()} for row in parts[0]]
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return [value]


def _as_object(record: Any) -> Any:
    """A string or a list of tokens is a text, and any other list a row."""
    if isinstance(record, list) and not all(isinstance(w, str) and " " not in w for w in record):
        return {str(at): cell for at, cell in enumerate(record, 1)}
    return {"text": record} if isinstance(record, str | list) else record


def _parse(text: str, first_line: int, name: str) -> Any:
    try:
        if text[0] == "{" and (found := _DECODER.raw_decode(text))[1] == len(text):
            return found[0]  # as below, but in half the time for a short line
        return _DECODER.decode(text.lstrip("\ufeff"))  # files that were joined keep their marks
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", "too long a number, or nested too deeply")
        raise W2vError(f"{name}, line {line}: not JSON ({cause}). Mend or remove it.") from error


def _table(groups: Iterator[Records], name: str, kind: str) -> Table:
    first: Records = next((group for group in groups if group[1]), ([], [], None))
    if first[1] and not isinstance(first[1][0], dict):
        groups = ((g[0], list(map(_as_object, g[1])), None) for g in chain([first], groups))
        first = next(groups)
    keys = {key for record in first[1] if isinstance(record, dict) for key in record}
    if len(keys) > MAX_COLUMNS:
        raise W2vError(f"{name} has over {MAX_COLUMNS:,} keys. Keep only those that are needed.")
    paths = paths_in(first[1]) if keys else []

    def batch(group: Records) -> Batch:
        lines, records, stored = group
        for line, record in zip(lines, records, strict=True):
            if type(record) is not dict:
                raise W2vError(f'{name}, record {line}: expected an object, as {{"text": ...}}.')
        return Batch(lines, lambda column: follow(records, paths[column]), (stored, records))

    header = [".".join(path) for path in paths]
    return Table(name, kind, header, len(paths), map(batch, chain([first], groups)))
