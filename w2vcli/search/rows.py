"""The texts that are searched: a list, the lines of a file or the rows of a table."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike

from w2vcli.io.lines import line_batches
from w2vcli.io.opening import Source
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_sources
from w2vcli.io.texts import checked_texts, table_texts
from w2vcli.report import counted, note, progress
from w2vcli.vectors.embedding import BATCH_TEXTS


def read_rows(texts: Iterable[str] | Source, options: ReadOptions) -> list[str]:
    """Blank rows stay, so that a row's number is its place in the file."""
    if not isinstance(texts, str | PathLike):
        return list(checked_texts(texts))
    rows: list[str] = []
    for source in open_sources([texts], options):
        if not source.is_alone:
            note(f"The rows of {source.name} start at number {len(rows) + 1:,}.")
        if table := source.as_table(options.text_names) if options.text_names else source.table:
            batches = table_texts(table, options).arrivals
        elif source.format == "text":
            batches = source.lines()
        else:
            batches = line_batches(source.prose(), source.name)
        for batch in counted(map(list, batches), "Reading", "rows"):
            rows += batch
    return rows


def in_batches(rows: Sequence[str], title: str) -> Iterator[Sequence[str]]:
    """With a bar that follows them."""
    with progress(title, len(rows), "rows") as advance:
        for start in range(0, len(rows), BATCH_TEXTS):
            yield (batch := rows[start : start + BATCH_TEXTS])
            advance(len(batch))
