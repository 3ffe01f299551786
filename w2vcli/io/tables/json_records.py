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
from w2vcli.io.tables.nested import follow, paths_in
from w2vcli.io.tables.table import Batch, Table, cell_text

MAX_COLUMNS = 1000
_SAMPLE = 1 << 20
_START = re.compile(r'\s*(?:\[\s*)*\{\s*"[^\n]*?"\s*:|\s*(?:\[\s*)+"(?>[^"\\\n]|\\.)*+"\s*[,\]]')
_OBJECT_LINE = re.compile(r'\{\s*"')
_STRING_LINE = re.compile(r'"(?>[^"\\]|\\["\\/bfnrtu])*+"')
_ESCAPE = re.compile(r'\\(?:u[\da-fA-F]{4}|[n"])')
_DECODER = json.JSONDecoder(strict=False)


class Records(NamedTuple):
    lines: Sequence[int]
    records: list[Any]
    verbatim: Sequence[str] = ()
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
        yield Records(range(done + 1, done + len(records) + 1), records, sections=sections)
        done += len(records)


def _as_object(record: Any) -> Any:
    """A string or a list of tokens is a text, and any other list a row."""
    if isinstance(record, list) and not all(isinstance(w, str) and " " not in w for w in record):
        return {str(at): cell for at, cell in enumerate(record, 1)}
    return {"text": record} if isinstance(record, str | list) else record


def _parse(text: str, line: int, name: str) -> Any:
    try:
        if text[0] == "{" and (found := _DECODER.raw_decode(text))[1] == len(text):
            return found[0]  # for a short line, twice as fast as `decode`
        return _DECODER.decode(text.lstrip("\ufeff"))  # joined files keep their BOMs
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too long a number, or nested too deeply")
        raise W2vError(f"{name}, line {line}: not JSON ({cause}). Mend or remove it.") from error


def _table(groups: Iterator[Records], name: str, kind: str) -> Table:
    first = next((group for group in groups if group.records), Records([], []))
    if first.records and not isinstance(first.records[0], dict):
        groups = (
            group._replace(records=list(map(_as_object, group.records)), verbatim=())
            for group in chain([first], groups)
        )
        first = next(groups)
    keys = {key for record in first.records if isinstance(record, dict) for key in record}
    if len(keys) > MAX_COLUMNS:
        raise W2vError(f"{name} has over {MAX_COLUMNS:,} keys. Keep only those that are needed.")
    paths = paths_in(first.records) if keys else []

    def batch(group: Records) -> Batch:
        lines, records, verbatim, sections = group
        for line, record in zip(lines, records, strict=True):
            if type(record) is not dict:
                raise W2vError(f'{name}, record {line}: expected an object, as {{"text": ...}}.')
        return Batch(lines, lambda at: follow(records, paths[at]), records, verbatim, sections)

    header = [cell_text(".".join(path)) for path in paths]
    return Table(name, kind, header, len(paths), map(batch, chain([first], groups)))
