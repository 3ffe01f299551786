"""JSON Lines and JSON documents as tables. A nested field is a column such as `user.name`."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress, groupby, islice
from operator import not_
from typing import Any, NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.decoding import MAX_RECORD_CHARACTERS, unify_line_ends, whole_lines
from w2vcli.io.opening import check_limit
from w2vcli.io.tables.cells import TEXT_NAMES, is_prose
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.table import Batch, Table, cell_text, name_key, text_of
from w2vcli.report import listing, note

Keys = tuple[str, ...]  # ("user", "name") is the column user.name
_MAX_DEPTH = 6
_MAX_INNER_KEYS = 100  # an object with more is a mapping, not a record
_MOST_TEXT_FIELDS = 100  # an object with more strings maps ids to texts
MAX_COLUMNS = 1000
_SAMPLE = 1 << 20
_START = r'\s*(?:\[\s*)*\{\s*"[^\n]*?"\s*:|\s*(?:\[\s*)+"(?>[^"\\\n]|\\.)*+"\s*[,\]]'
_OBJECT_LINE = r'\{\s*"'
_STRING_LINE = r'"(?>[^"\\]|\\["\\/bfnrtu])*+"'
_ESCAPE = r'\\(?:u[\da-fA-F]{4}|[n"])'
_DECODER = json.JSONDecoder(strict=False)
# A block's lines, records, verbatim and sections, as a Batch has them.
_Records = tuple[Sequence[int], list[Any], Sequence[str], Sequence[str]]
_MARK = re.compile(r"[^\s,:\ufeff]")  # joined files keep their byte-order marks


def json_format(sample: str) -> str | None:
    """`jsonl` for a record a line, `json` for any other JSON of objects or of strings."""
    if "{" not in sample and not sample.lstrip().startswith(("[", '"')):
        return None
    start = unify_line_ends(sample[:_SAMPLE]).lstrip()
    lines = [line for line in map(str.strip, start.split("\n", 10)[:10]) if line]
    objects = sum(bool(re.match(_OBJECT_LINE, line)) for line in lines)
    if lines and all(re.fullmatch(_STRING_LINE, line) for line in lines):
        return "jsonl" if re.search(_ESCAPE, start) else None  # without escapes they may be speech
    if not re.match(_START, start):
        return "jsonl" if objects > 1 and 2 * objects >= len(lines) else None
    if len(lines) > 1 and lines[0][-1] in "}]" and lines[1][0] == lines[0][0]:
        return "jsonl"
    with suppress(ValueError, RecursionError):
        first = _DECODER.decode(lines[0])
        if isinstance(first, dict) and _unfolded(first) == [first] and not _wrapping(start):
            return "jsonl"
    return "json"


def json_table(
    kind: str, blocks: Iterator[str], name: str, start: str, expected: Expected
) -> Table:
    """The columns are the fields of the records in the first block."""

    def as_object(record: Any) -> Any:
        """A string, or a list of tokens or of ids, is one cell. Any other list is a row."""
        is_row = isinstance(record, list) and not expected.has_lists
        if is_row and not all(type(cell) is str and " " not in cell for cell in record):
            return {str(at): cell for at, cell in enumerate(record, 1)}
        return {"text": record} if isinstance(record, str | list) else record

    groups = _json_lines(blocks, name) if kind == "jsonl" else _json_document(blocks, name, start)
    first = next((group for group in groups if group[1]), ([], [], (), ()))
    objects = [record for record in map(as_object, first[1]) if type(record) is dict]
    keys = set().union(*objects)
    check_limit(len(keys), MAX_COLUMNS, f"{name} has", "keys. Keep only those that are needed.")
    paths, are_objects = paths_in(objects) if keys else [], objects[:1] == first[1][:1]

    def batch(group: _Records) -> Batch:
        lines, records, verbatim, sections = group
        if not are_objects:
            records, verbatim = list(map(as_object, records)), ()
        for line, record in zip(lines, records, strict=True):
            if type(record) is not dict:
                raise W2vError(f'{name}, record {line}: expected an object, as {{"text": ...}}.')
        return Batch(lines, lambda at: follow(records, paths[at]), records, verbatim, sections)

    header = [cell_text(".".join(path)) for path in paths]
    table = Table(name, kind, header, len(paths), map(batch, chain([first], groups)))
    return table if expected.asked or expected.cells else _refusing_late_texts(table)


def _json_lines(blocks: Iterator[str], name: str) -> Iterator[_Records]:
    first = 1
    for block in whole_lines(blocks, name):
        lines = unify_line_ends(block).split("\n")
        kept = {at: line for at, line in enumerate(lines, first) if line and not line.isspace()}
        records = []
        with suppress(ValueError, RecursionError):  # twice as fast as a line at a time
            records = _DECODER.decode(f"[{','.join(kept.values())}]")
        if len(records) != len(kept):
            records = []
            for at, line in kept.items():
                try:
                    records.append(_DECODER.decode(line.lstrip("\ufeff")))
                except (ValueError, RecursionError) as error:
                    raise _not_json(f"{name}, line {at}", error) from error
        yield list(kept), records, list(kept.values()), ()
        first += len(lines) - 1


def _not_json(place: str, error: Exception) -> W2vError:
    cause = getattr(error, "msg", "too long a number, or nested too deeply")
    return W2vError(f"{place}: not JSON ({cause}). Mend it, or give `format='text'` for prose.")


def _json_document(blocks: Iterator[str], name: str, sample: str) -> Iterator[_Records]:
    """The records in an array, in arrays under the keys of an object, or in the object itself."""
    document, wrapping = _Document(blocks, name), _wrapping(sample[:_SAMPLE])
    arrays = dict.fromkeys([wrapping.array] if wrapping else [])
    done = 0

    def records() -> Iterator[tuple[int, str, Any]]:
        nonlocal done
        for array, value in document.items(enters_objects=bool(wrapping)):
            if wrapping and array and (array in arrays or wrapping.has_its_like(array, value)):
                arrays[array] = None
            elif wrapping:
                continue
            for record in _unfolded(value) if array is None else [value]:
                yield (done := done + 1), ".".join(array or ()), record

    try:
        for _, group in groupby(records(), lambda _: document.blocks_read):
            lines, sections, found = zip(*group, strict=True)
            yield lines, list(found), (), sections if wrapping else ()
    except (ValueError, RecursionError) as error:
        raise _not_json(f"{name}, record {done + 1}", error) from error
    if len(arrays) > 1:
        note(f"{name}: read the records under {listing(list(map('.'.join, arrays)))}.")


class _Wrapping(NamedTuple):
    """Where most text lies in a document such as `{"data": [{"body": ...}]}`."""

    array: Keys
    field: str | None  # None if the records are lists, or too long to be sampled

    def has_its_like(self, array: Keys, record: Any) -> bool:
        """Whether a record of another array, such as `test` beside `train`, is to be read too."""
        has_field = isinstance(record, dict) and self.field in record
        is_like = isinstance(record, dict | list) if self.field is None else has_field
        return is_like and len(array) == len(self.array)


def _wrapping(sample: str) -> _Wrapping | None:
    """None unless the object only wraps records: most of its text lies in arrays of them."""
    if not sample.lstrip().startswith("{"):
        return None
    document, sizes, items = _Document([sample], ""), Counter[_Wrapping](), []
    with suppress(ValueError, RecursionError):  # the sample ends anywhere
        for array, value in document.items(enters_objects=True):
            items.append((array or (), value, _text_size(value)))
            if array and isinstance(value, dict | list):
                for field, part in value.items() if isinstance(value, dict) else [(None, value)]:
                    sizes[_Wrapping(array, field)] += _text_size(part)
    if not sizes:
        return _Wrapping(document.unfinished, None) if document.unfinished else None
    most = max(sizes, key=sizes.__getitem__)
    inside = sum(size for array, value, size in items if most.has_its_like(array, value))
    return most if 2 * inside > sum(size for _, _, size in items) else None


def _text_size(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_text_size, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 0


def _unfolded(value: Any) -> list[Any]:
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


class _Document:
    """Streams JSON: it steps over the outer brackets, and the standard library parses each item."""

    def __init__(self, blocks: Iterable[str], name: str) -> None:
        self._blocks, self._name, self._text, self._at = filter(None, blocks), name, "", 0
        self.blocks_read = 0
        self.unfinished: Keys = ()  # the array in which an object is being parsed

    def items(self, enters_objects: bool) -> Iterator[tuple[Keys | None, Any]]:
        """The items of the outermost arrays, with the keys that lead there. Others have None."""
        while self._peek():
            yield from self._walk((), enters_objects)

    def _walk(self, keys: Keys, enters_objects: bool) -> Iterator[tuple[Keys | None, Any]]:
        """Commas and colons are passed over, as the brackets say all that is needed."""
        opening = self._peek()
        if not (opening == "[" or (opening == "{" and enters_objects)):
            yield None, self._value()
            return
        self._at += 1
        while (mark := self._peek()) != ("]" if opening == "[" else "}"):
            if opening == "[":
                self.unfinished = keys if mark == "{" else ()
                yield keys, self._value()
            else:
                yield from self._walk((*keys, str(self._value())), enters_objects)
        self._at += 1

    def _value(self) -> Any:
        """The one that `_peek` has found."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._text) - 12 or error.msg.startswith("Unterminated")
                if not (is_cut and self._read_more()):
                    raise
            else:
                may_go_on = type(value) in (int, float) and end > len(self._text) - 3
                if not (may_go_on and self._read_more()):
                    self._at = end
                    return value

    def _peek(self) -> str:
        """The next character that starts or ends a value, or none at the end."""
        while not (found := _MARK.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _read_more(self) -> bool:
        size, subject = len(self._text) - self._at, f"{self._name} has a record of"
        advice = "characters. Save the data as an array of records, or as JSON Lines."
        check_limit(size, MAX_RECORD_CHARACTERS, subject, advice)
        if block := next(self._blocks, ""):
            self._text, self._at = self._text[self._at :] + block, 0
            self.blocks_read += 1
        return bool(block)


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
    return _flatten(follow(_flatten(value), (key,))) if isinstance(value, list) else None


def _flatten(values: list[Any]) -> list[Any]:
    for _ in range(_MAX_DEPTH):
        if list in map(type, values):
            values = [item for v in values for item in (v if type(v) is list else [v])]
    return values


def _refusing_late_texts(table: Table) -> Table:
    """Keys that the first block lacks are no columns, so text under one would be lost in silence.

    That is an error if the key is named like `text`, or its record has no text under a known key.
    """
    known, keys = set(table.names), set().union(*table.first.rows)
    texts = [at for at, name in enumerate(table.names) if _is_text(name, table.first.values(at))]

    def checked(batch: Batch) -> Batch:
        new = [(key,) for key in set().union(*batch.rows) - keys if name_key(key) in TEXT_NAMES]
        has_texts = map(any, zip(*map(batch.values, texts), strict=True))
        textless = list(compress(batch.rows, map(not_, has_texts)))
        for path in sorted(filter(None, [*new, *paths_in(textless)])):
            if (name := ".".join(path)) not in known and _is_text(name, follow(batch.rows, path)):
                line = next(compress(batch.lines, follow(batch.rows, path)))
                raise W2vError(
                    f"{table.name}, record {line} has text under {name}, a key that the first "
                    "records lack. Move that record to the top to read it too, or name what to "
                    "read with `text_column`."
                )
        return batch

    return replace(table, batches=map(checked, table.batches))


def _is_text(name: str, values: list[Any]) -> bool:
    cells = list(islice((text_of(v) for v in values if v and isinstance(v, str | list)), 200))
    return bool(cells) and (name_key(name.rpartition(".")[2]) in TEXT_NAMES or is_prose(cells))


def stored_classes(info: Any) -> dict[str, list[str]]:
    """Hugging Face stores classes as numbers. This gives their names, for each column."""
    found = {}
    for column, feature in (info.get("info", info).get("features") or {}).items():
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(feature, dict) and isinstance(feature.get("names"), list):
            found[column] = list(map(str, feature["names"]))
    return found
