"""A sentence on each row of a table, as a list of words and a list of tags."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from w2vcli.classify.data.cells import list_items
from w2vcli.classify.data.tagged.columns import TAG_NAMES, WORD_NAMES
from w2vcli.classify.data.tagged.word_rows import Tagged
from w2vcli.errors import W2vError
from w2vcli.io.tables.columns import find_column, name_key
from w2vcli.io.tables.table import Table, cell_text
from w2vcli.report import listing, note

NAME_FILES = ("dataset_info.json", "label.json")
_MOST_BYTES = 1 << 20


def holds_lists(table: Table) -> bool:
    words = _named(table, WORD_NAMES)
    cells = [] if words is None else table.first.values(words)[:100]
    has_several_words = 2 * sum(len(_items(cell)) > 1 for cell in cells) > len(cells)
    return has_several_words or table.format in ("json", "jsonl")


def listed_sentences(table: Table, folder: Path, tag_column: str | None) -> list[Tagged]:
    words, tags = _named(table, WORD_NAMES), _named(table, TAG_NAMES)
    if tag_column:
        tags = find_column(table.names, tag_column, "tag_column", table.name)[0]
    if words is None or tags is None:
        raise W2vError(
            f"{table.name} needs a list of words named tokens, and a list of tags named ner_tags "
            f"or by `tag_column`, but has {listing(table.names, 12)}."
        )
    sentences = list(_sentences(table, words, tags))
    distinct = {tag for sentence in sentences for tag in sentence.tags}
    if not distinct or not all(re.fullmatch("[0-9]{1,4}", tag) for tag in distinct):
        return sentences
    names = _stored_names(table, table.names[tags], folder) or _usual_names(sentences, table.name)
    if max(map(int, distinct)) >= len(names):
        raise W2vError(f"{table.name} has more tags than names for them ({listing(names)}).")
    return [s._replace(tags=[names[int(tag)] for tag in s.tags]) for s in sentences]


def _named(table: Table, names: tuple[str, ...]) -> int | None:
    keys = list(map(name_key, table.names))
    return next((keys.index(name) for name in names if name in keys), None)


def _items(value: Any) -> list[str]:
    if isinstance(value, list):
        return list(map(cell_text, value))
    text = cell_text(value).strip()
    return list_items(text) if text[:1] + text[-1:] == "[]" and len(text) > 1 else text.split()


def _sentences(table: Table, words: int, tags: int) -> Iterator[Tagged]:
    for batch in table.batches:
        for line, *cells in zip(batch.lines, batch.values(words), batch.values(tags), strict=True):
            found = Tagged(_items(cells[0]), _items(cells[1]))
            if len(found.words) != len(found.tags) or any(t[:1] in "[{" for t in found.tags):
                raise W2vError(
                    f"{table.name}, line {line}: expected a tag for each of {len(found.words)} "
                    f"words, but found {len(found.tags)}: {listing(found.tags)}"
                )
            if found.words:
                yield found


def _stored_names(table: Table, column: str, folder: Path) -> list[str]:
    """Hugging Face has them in Parquet's metadata or dataset_info.json, T-NER in label.json."""
    documents = [(getattr(table.heading, "metadata", None) or {}).get(b"huggingface", b"")]
    for path in (folder / name for name in NAME_FILES):
        if path.is_file() and path.stat().st_size < _MOST_BYTES:
            documents.append(path.read_bytes())
    for document in documents:
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            found = json.loads(document)
            if "O" in found:
                return sorted(found, key=found.get)
            feature = found.get("info", found)["features"][column]
            feature = feature[0] if isinstance(feature, list) else feature["feature"]
            return list(map(str, feature["names"]))
    return []


def _usual_names(sentences: list[Tagged], name: str) -> list[str]:
    """Most exports number O, B-x, I-x, B-y, I-y and so on. Then no I follows another type."""
    numbers = [list(map(int, sentence.tags)) for sentence in sentences]
    steps = {step for row in numbers for step in zip([0, *row], row, strict=False)}
    inside = [(before, tag) for before, tag in steps if tag and tag % 2 == 0]
    if not inside or any(before not in (tag - 1, tag) for before, tag in inside):
        raise W2vError(
            f"{name} has numbers for tags, and no names for them. Write the tags as O, B-PER and "
            'so on, or put a label.json such as {"O": 0, "B-PER": 1} beside it.'
        )
    note(f"{name} has numbers for tags: took 0 for O, 1 and 2 for B and I of type 1, and so on.")
    return ["O", *(f"{'BI'[n % 2]}-{n // 2 + 1}" for n in range(max(map(max, numbers))))]
