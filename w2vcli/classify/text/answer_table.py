"""A table written back with a model's answers as further columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from w2vcli.classify.ner.mentions import TaggedTexts
from w2vcli.classify.text.predictions import Predictions
from w2vcli.errors import UsageError
from w2vcli.io.atomic import replacing
from w2vcli.io.opening import Source
from w2vcli.io.tables.table import Batch, Table
from w2vcli.io.tables.writing import as_sheet, write_table
from w2vcli.report import Advance, progress
from w2vcli.vectors.embedding import BATCH_TEXTS

_SUFFIXES = {
    "csv": (".csv",),
    "tsv": (".tsv",),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "json": (".json",),
    "parquet": (".parquet", ".csv"),
    "excel": (".csv",),
}
_OTHER_SUFFIXES = {".xls", ".ods", ".arrow", ".feather", ".gz", ".bz2", ".xz", ".zst", ".zip"}


@dataclass(frozen=True, repr=False)
class AnswerTable:
    table: Table
    text_columns: tuple[int, ...]
    names: tuple[str, ...]  # of the new columns
    answer: Callable[[list[str]], Predictions | TaggedTexts]
    finish: Callable[[], None]
    shows_progress: bool

    def write(self, file: IO[bytes], as_text: bool = True) -> None:
        """Each row as soon as it arrives. With `as_text`, Parquet and Excel become CSV."""
        with progress("Predicting", None, "texts", self.shows_progress) as advance:
            write_table(self.table, file, self.names, partial(self._columns, advance), as_text)
        self.finish()

    def save(self, path: Source) -> None:
        suffix, allowed = Path(path).suffix.lower(), _SUFFIXES[self.table.format]
        if suffix in _OTHER_SUFFIXES.union(*_SUFFIXES.values()) and suffix not in allowed:
            raise UsageError(
                f"A table keeps its format or becomes a sheet, so end `output` in {allowed[0]} "
                "or .xlsx."
            )
        saved = replace(self, table=as_sheet(self.table)) if suffix == ".xlsx" else self
        with replacing(path) as scratch, scratch.open("wb") as file:
            saved.write(file, as_text=suffix not in (".parquet", ".xlsx"))

    def _columns(self, advance: Advance, batch: Batch) -> list[tuple[Any, ...]]:
        """A row without text gets empty cells."""
        every = batch.texts(self.text_columns)
        texts, rows = list(filter(str.strip, every)), []
        has_lists = self.table.format in ("json", "jsonl")
        for start in range(0, len(texts), BATCH_TEXTS):
            found = self.answer(texts[start : start + BATCH_TEXTS])
            cells: Any = _entity_cells if isinstance(found, TaggedTexts) else _label_cells
            rows += cells(found, has_lists)
            advance(len(found))
        answers, empty = iter(rows), (None,) * len(self.names)
        return list(zip(*(next(answers) if text.strip() else empty for text in every), strict=True))


def _label_cells(found: Predictions, has_lists: bool) -> list[tuple[Any, ...]]:
    """Several labels are a list, or are joined by bars, and so are their probabilities."""
    if found.best.shape[1] == 1:
        best = zip(found.labels, found.confidences, strict=True)
        return [(label, round(p, 4)) if label else (None, None) for label, p in best]
    rows = ((row.labels, [round(p, 4) for p in row.probabilities]) for row in found)
    return [row if has_lists else ("|".join(row[0]), "|".join(map(str, row[1]))) for row in rows]


def _entity_cells(found: TaggedTexts, has_lists: bool) -> list[tuple[Any, ...]]:
    if has_lists:
        return [(row["entities"],) for row in found.to_json()]
    return [("|".join(f"{mention.type}: {mention.text}" for mention in row),) for row in found]
