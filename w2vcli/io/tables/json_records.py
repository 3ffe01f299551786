"""JSON Lines and JSON documents as tables. A nested field is a column such as `user.name`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.lines import unify_line_ends, whole_lines
from w2vcli.io.tables.json_documents import document_records, find_wrapping, unfold
from w2vcli.io.tables.table import Batch, Table

MAX_COLUMNS = 1000
_MAX_DEPTH = 6
_SAMPLE = 1 << 20
_MAX_INNER_KEYS = 100  # an object with more is a mapping, not a record
_START = re.compile(r'\s*(?:\[\s*)*\{\s*"[^\n]*?"\s*:|\s*(?:\[\s*)+"(?:[^"\\\n]|\\.)*+"\s*[,\]]')
_OBJECT_LINE = re.compile(r'\{\s*"')
_STRING_LINE = re.compile(r'"(?:[^"\\]|\\["\\/bfnrtu])*+"')
_ESCAPE = re.compile(r'\\(?:u[\da-fA-F]{4}|[n"])')
_DECODER = json.JSONDecoder(strict=False)
Keys = tuple[str, ...]


class Records(NamedTuple):
    lines: Sequence[int]
    records: list[Any]
    stored: list[str] | None = None  # the text of each
    sections: Sequence[str] = ()


def json_format(sample: str) -> str | None:
    """`jsonl` for a record a line, `json` for any other JSON of objects or of strings."""
    if "{" not in sample and not sample.lstrip().startswith(("[", '"')):
        return None
    start = unify_line_ends(sample[:_SAMPLE]).lstrip()
    lines = [line for line in map(str.strip, start.split("\n", 10)[:10]) if line]
    objects = sum(bool(_OBJECT_LINE.match(line)) for line in lines)
    if lines and all(map(_STRING_LINE.fullmatch, lines)):  # without escapes they may be speech
        return "jsonl" if _ESCAPE.search(start) else None
    if not _START.match(start):
        return "jsonl" if objects > 1 and 2 * objects >= len(lines) else None
    if len(lines) > 1 and lines[0][-1] in "}]" and lines[1][0] == lines[0][0]:
        return "jsonl"
    with suppress(ValueError, RecursionError):
        first = _DECODER.decode(lines[0])
        if isinstance(first, dict) and unfold(first) == [first] and not find_wrapping(start):
            return "jsonl"
    return "json"


def json_table(kind: str, blocks: Iterator[str], name: str, sample: str) -> Table:
    if kind == "jsonl":
        return _table(_json_lines(whole_lines(blocks, name), name), name, kind)
    return _table(_json_document(blocks, name, sample), name, kind)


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
    return _flatten([v.get(key) if isinstance(v, dict) else None for v in _flatten(value)])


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
        records = [_parse(line, at, name) for at, line in kept.items()]
        yield Records(list(kept), records, list(kept.values()))
        first += len(lines) - 1


def _json_document(blocks: Iterable[str], name: str, sample: str) -> Iterator[Records]:
    done = 0
    for records, sections in document_records(blocks, name, sample[:_SAMPLE]):
        yield Records(range(done + 1, (done := done + len(records)) + 1), records, None, sections)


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
    first = next((group for group in groups if group.records), Records([], []))
    if first.records and not isinstance(first.records[0], dict):
        groups = (
            group._replace(records=list(map(_as_object, group.records)), stored=None)
            for group in chain([first], groups)
        )
        first = next(groups)
    keys = {key for record in first.records if isinstance(record, dict) for key in record}
    if len(keys) > MAX_COLUMNS:
        raise W2vError(f"{name} has over {MAX_COLUMNS:,} keys. Keep only those that are needed.")
    paths = paths_in(first.records) if keys else []

    def batch(group: Records) -> Batch:
        lines, records, stored, sections = group
        for line, record in zip(lines, records, strict=True):
            if type(record) is not dict:
                raise W2vError(f'{name}, record {line}: expected an object, as {{"text": ...}}.')
        return Batch(
            lines, lambda column: follow(records, paths[column]), (stored, records), sections
        )

    header = [".".join(path) for path in paths]
    return Table(name, kind, header, len(paths), map(batch, chain([first], groups)))
