"""JSON Lines and JSON documents as tables. A nested field is a column such as `user.name`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from w2vcli.errors import W2vError
from w2vcli.io.lines import unify_line_ends
from w2vcli.io.table import Batch, Table

MAX_COLUMNS = 1000
_MAX_DEPTH = 6
_MAX_INNER_KEYS = 100  # an object with more is a mapping, not a record
_ARRAY = re.compile(r"\s*\[\s*\{")
_OBJECT = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)
Path = tuple[str, ...]
Records = tuple[Sequence[int], list[Any], list[str] | None]  # lines, records, and their text


def json_format(sample: str) -> str | None:
    lines = [line for line in map(str.strip, sample.split("\n", 10)[:10]) if line]
    if _ARRAY.match(sample):
        return "json"
    objects = sum(bool(_OBJECT.match(line)) for line in lines)
    return "jsonl" if lines and 2 * objects >= len(lines) else None


def json_lines_table(blocks: Iterable[str], name: str) -> Table:
    return _table(_json_lines(blocks, name), name, "jsonl")


def json_table(blocks: Iterable[str], name: str) -> Table:
    records = _parse("".join(blocks), 1, name)
    return _table(iter([(range(1, len(records) + 1), records, None)]), name, "json")


def paths_in(values: list[Any], path: Path = ()) -> list[Path]:
    """The keys that lead to each field of these values, through any lists."""
    objects = [item for item in _flatten(values) if isinstance(item, dict)]
    keys = dict.fromkeys(key for item in objects for key in item)
    if not keys or (path and len(keys) > _MAX_INNER_KEYS) or len(path) == _MAX_DEPTH:
        return [path]
    inner = (paths_in([item.get(key) for item in objects], (*path, key)) for key in keys)
    return list(chain.from_iterable(inner))


def follow(values: list[Any], path: Path) -> list[Any]:
    for key in path:
        values = [v.get(key) if type(v) is dict else _follow_list(v, key) for v in values]
    return values


def _follow_list(value: Any, key: str) -> list[Any] | None:
    return follow(value, (key,)) if isinstance(value, list) else None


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


def _parse(text: str, first_line: int, name: str) -> Any:
    try:
        return _DECODER.decode(text.lstrip("\ufeff"))  # files that were joined keep their marks
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", "too long a number, or nested too deeply")
        raise W2vError(f"{name}, line {line}: not JSON ({cause}). Mend or remove it.") from error


def _table(groups: Iterator[Records], name: str, kind: str) -> Table:
    first: Records = next((group for group in groups if group[1]), ([], [], None))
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
