"""Files that mark their own fields: JSON Lines, a JSON array, and fastText's `__label__` lines."""

import json
import re
from collections.abc import Iterable
from typing import Any

from w2vcli.classify.data.columns import Row, Table
from w2vcli.classify.data.examples import Example, complete_examples, listing
from w2vcli.errors import W2vError

JSON_LINE_START = re.compile(r'\{\s*"')
JSON_ARRAY_START = re.compile(r"\s*\[\s*\{")
FASTTEXT_LABEL = re.compile(r"(?:^|(?<=\s))__label__(\S+)")
FASTTEXT_LINE = re.compile(r"(^|\s)__label__[^\s,;|]+(\s|$)")  # not such a cell of a CSV file
MOST_KEYS = 1000


def read_fasttext(lines: Iterable[tuple[int, str]], name: str) -> list[Example]:
    rows = []
    for number, line in lines:
        labels = list(dict.fromkeys(FASTTEXT_LABEL.findall(line)))
        if len(labels) > 1:
            raise W2vError(
                f"{name}, line {number}: {len(labels)} labels ({listing(labels)}), but a "
                "classifier gives each text one. Keep one label a line."
            )
        rows.append((number, Example(FASTTEXT_LABEL.sub("", line).strip(), "".join(labels))))
    return complete_examples(rows, name)


def json_lines_table(lines: Iterable[tuple[int, str]], name: str) -> Table:
    return _table([(number, _parse(line, number, name)) for number, line in lines], name)


def json_array_table(content: str, name: str) -> Table:
    return _table(list(enumerate(_parse(content, 1, name), 1)), name)


def _parse(text: str, first_line: int, name: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)
    except (json.JSONDecodeError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", "nested too deeply")
        raise W2vError(f"{name}, line {line}: not JSON ({cause}). Mend or remove it.") from error


def _table(records: list[tuple[int, Any]], name: str) -> Table:
    for number, record in records:
        if not isinstance(record, dict):
            raise W2vError(f'{name}, record {number}: expected {{"text": ..., "label": ...}}.')
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    if len(keys) > MOST_KEYS:
        raise W2vError(f"{name} has over {MOST_KEYS} keys. Keep the text and the label alone.")
    rows = [Row(number, [_cell(record.get(key)) for key in keys]) for number, record in records]
    return Table(name, keys, rows)


def _cell(value: Any) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value)
    return text.encode(errors="replace").decode().strip()  # JSON can spell half a character
