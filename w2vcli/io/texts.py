"""The texts of files or of a list. Every command gets the same ones from a file."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.containers import files_of
from w2vcli.io.decoding import AS_TEXT, NotTextError, arriving_lines
from w2vcli.io.markup import holds_vectors
from w2vcli.io.opening import Source, is_typed, name_of, open_bytes
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_tables, passing_over
from w2vcli.io.roles import other_prose, text_columns, with_likely
from w2vcli.io.tables.cells import LABEL_NAMES, name_words, share
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.labelled_lines import LINE_FORMATS
from w2vcli.io.tables.table import Table
from w2vcli.report import listing, note, warn

TextTable = tuple[Table, list[int]]  # with its columns of text
_MOST_NOTES = 10
_FEWEST_LISTED = 100  # lines
# Several words, a script that may have no spaces, or a blank line, which ends a document.
_NOT_LISTED = r"\S[\s,;|]+\S|[^\0-\u0dff\ufeff]|^\s*$"
_FORMAT_NAMES = {
    "html": "HTML, without its tags, scripts and menus",
    "subtitles": "subtitles, without their time codes",
    "conll": "CoNLL, without its annotations",
    "wikiextractor": "WikiExtractor's output, without its tags",
    "fasttext": "fastText lines",
    "labelled": "lines with a label at one end",
    "trees": "a treebank",
    "jsonl": "JSON Lines",
    "parquet": "Parquet or Arrow",
    "excel": "a spreadsheet",
    "mail": "mail",
    "chat": "a chat log",
}


class NotTextsError(UsageError, ValueError):
    """scikit-learn expects a ValueError."""


def checked_column(texts: Iterable[Any]) -> Iterable[Any]:
    """The items of a list, an array, or a data frame with one column."""
    if isinstance(texts, str):
        raise NotTextsError("`texts` is one string. Put it in a list of texts.")
    if isinstance(texts, Mapping):  # iterating it would give its keys
        raise NotTextsError("`texts` is a dictionary. Give its list of texts, or its values.")
    if getattr(texts, "ndim", 1) != 1:  # iterating a data frame would give its column names
        if np.shape(cells := np.asarray(texts))[1:] != (1,):
            raise NotTextsError("`texts` must be one column of texts, not a table.")
        return cells[:, 0]
    return texts


def checked_texts(texts: Iterable[Any]) -> Iterator[str]:
    def checked(row: int, text: Any) -> str:
        if not isinstance(text, str):
            raise NotTextsError(f"Item {row} of `texts` is not a string but {text!r:.60}.")
        return text

    are_strings = type(texts) is list and set(map(type, texts)) == {str}  # far quicker to tell
    return iter(texts) if are_strings else map(checked, count(), checked_column(texts))


def reading_of(table: Table, texts: Sequence[int]) -> str:
    """What a table was taken for, to follow "Reading FILE"."""
    reading = f"as {_FORMAT_NAMES.get(table.format, table.format.upper())}"
    if table.prose is None and table.format not in LINE_FORMATS:
        reading += f", with the text in column {listing([table.names[at] for at in texts])}"
        if others := other_prose(table, texts):
            reading += f" (not in {listing(others)}; see `text_column`)"
    return reading


def note_reading(table: Table, texts: list[int], reading: str, labels: Sequence[Any] = ()) -> None:
    """With the first text and any labels that it has, so that a misreading is seen at once."""
    rows = () if table.prose else zip_longest(table.first.texts(texts), labels, fillvalue="")
    text, own = next((row for row in rows if row[0] and (row[1] or not labels)), ("", ""))
    first = f' The first text is "{listing([" ".join(text[:200].split())])}"'
    first += f", labelled {listing([own] if isinstance(own, str) else own)}." if own else "."
    note(f"Reading {table.name} {reading}.{first if text else ''}")


def text_tables(
    tables: Iterable[Table], options: ReadOptions, likely: Sequence[str] = (), corpus: bool = False
) -> Iterator[TextTable]:
    """Each table that has texts, with their columns. A note names the others."""
    told, usual = set[str](), ReadOptions(text_column=likely)

    def with_texts(table: Table) -> TextTable | NotTextError:
        try:
            if options.format == "auto" and holds_labels(table, corpus):
                return NotTextError(table.name, "a list of labels, words or links", AS_TEXT)
            columns = text_columns(table, with_likely(options, usual, table))
        except NotTextError as error:
            return error
        reading = "" if table.format == "text" else reading_of(table, columns)
        if reading and reading not in told and len(told) < _MOST_NOTES:
            note_reading(table, columns, reading)
            told.add(reading)
        return table, columns

    return passing_over(map(with_texts, tables))


def holds_labels(table: Table, is_corpus: bool = True) -> bool:
    """Whether a file among others is a list such as train_labels.txt, and holds no texts.

    In a corpus, so is any long list of one word a line, as no word in it has a neighbour.
    """
    if table.is_alone:
        return False
    lines = table.start[: 1 << 16].split("\n", 1000)[:-1] if is_corpus and table.prose else []
    if len(lines) > _FEWEST_LISTED and share(lines, re.compile(_NOT_LISTED).search) < 0.02:
        return True
    return not LABEL_NAMES.isdisjoint(name_words(table.path.name)) and lists_labels(table)


def lists_labels(table: Table) -> bool:
    """Whether it has a word on each line, and few different ones."""
    lines = table.start.split("\n", 1000)[:1000]
    return 4 * len(set(lines)) <= len(lines) and all(len(line.split()) < 2 for line in lines)


def corpus_files(paths: Sequence[Source]) -> list[Source]:
    """The files named, and those under the folders named but for what an earlier run wrote."""
    found = ((path, file) for path in paths for file in files_of([path]))
    return [file for path, file in found if file is path or not _is_output(Path(file))]


def _is_output(path: Path) -> bool:
    """Whether an earlier run wrote it. As an input, it could not be replaced by the next."""
    if path.suffix in (".w2v", ".partial", ".checkpoint"):
        return True
    if path.is_file() and {".txt", ".vec"} & set(path.suffixes):
        with open_bytes(path) as file:
            if holds_vectors(file.read(1 << 16).decode(errors="replace")):
                note(f"Leaving {path} out of the corpus: it holds word vectors.")
                return True
    return False


def corpus_text(paths: Sequence[Source], options: ReadOptions) -> Iterator[str]:
    """The text in pieces. A blank line follows each file and each row, as each is a document."""
    tables = open_tables(corpus_files(paths), options, Expected())
    for table, columns in text_tables(tables, options, corpus=True):
        rows = blank = 0
        yield from table.prose or ()
        for batch in () if table.prose else table.batches:
            texts = batch.texts(columns)
            rows, blank = rows + len(texts), blank + texts.count("")
            yield "\n\n".join(texts) + "\n\n"
        if not (rows or table.prose) and table.is_alone:
            raise NotTextError(table.name, "a table without rows")
        if blank > rows / 10:
            warn(f"{table.name}: {blank:,} of {rows:,} rows have no text.")
        yield "\n\n"


@dataclass(eq=False, repr=False)
class OpenedTexts:
    """Read once: either `batches`, or the rows of `table`."""

    arrivals: Iterable[Iterable[str]]  # the texts, in the groups in which they were read
    table: Table | None = None  # if they are those of one table that can be written back
    columns: tuple[int, ...] = ()
    files: list[tuple[int, str]] = field(default_factory=list)  # if several: first rows and names

    def batches(self, most: int) -> Iterator[list[str]]:
        """A batch never waits for texts that have not yet arrived."""
        for texts in map(iter, self.arrivals):
            while batch := list(islice(texts, most)):
                yield batch


def open_texts(
    given: Iterable[str] | Source,
    options: ReadOptions,
    likely: str | Sequence[str] | None = None,
    many: bool = False,
) -> OpenedTexts:
    """A text for every line or row, blank ones too, so that the answers line up with them.

    The `likely` columns are the text if a table has them all, and no others are asked for. With
    `many`, a folder, an archive or a workbook may hold several tables.
    """
    if not isinstance(given, str | PathLike):
        return OpenedTexts([checked_texts(given)])
    if is_typed(given):
        return OpenedTexts(arriving_lines(given, options.encoding))
    is_file = Path(given).is_file()
    expected = Expected(is_streamed=not (many or is_file))
    tables = text_tables(open_tables([given], options, expected), options, likely or ())
    if not (found := next(tables, None)):
        raise W2vError(f"{name_of(given)} is empty.")
    is_only = found[0].is_alone or not many
    if is_file and found[0].format == "excel" and found[0].path.parent == Path(given):
        found, *others = _main_sheets([found, *tables])  # a workbook is in memory
        tables, is_only = iter(others if many else list(_no_more(others))), not others
    if not is_only:
        files: list[tuple[int, str]] = []
        return OpenedTexts(_joined(chain([found], tables), files), files=files)
    table, columns = found
    table.batches = chain(table.batches, _no_more(tables))
    is_lines = table.prose is not None or table.format in LINE_FORMATS
    return OpenedTexts(_joined([found], []), None if is_lines else table, tuple(columns))


def _joined(tables: Iterable[TextTable], files: list[tuple[int, str]]) -> Iterator[list[str]]:
    rows = 0
    for table, columns in tables:
        files.append((rows, table.name))
        for batch in table.batches:
            rows += len(batch)
            yield batch.texts(columns)


def _main_sheets(sheets: list[TextTable]) -> list[TextTable]:
    """Those with a header over texts and other columns, unlike a cover or a summary."""
    found = [(t, texts) for t, texts in sheets if t.header and t.width > 1 and other_prose(t)]
    if found and (others := [sheet[0].path.name for sheet in sheets if sheet not in found]):
        note(f"Passed over the sheet{'s' * (len(others) > 1)} {listing(others)}.")
    return found or sheets


def _no_more(tables: Iterable[TextTable]) -> Iterator[Any]:
    """Yields nothing. Chained after a table, it keeps the file open, and refuses a second."""
    for table, _ in tables:
        raise W2vError(f"There is more to read, in {table.name}. Give one file or sheet at a time.")
    yield from ()
