"""The examples in one file, whose layout is told by its content."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from w2vcli.classify.data.columns import FLAGS, choose_columns, names_its_labels
from w2vcli.classify.data.examples import Labels, NoLabelsError, Phrase
from w2vcli.classify.data.own_split import split_column
from w2vcli.classify.data.trees import TREE_START, read_trees
from w2vcli.errors import W2vError
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import RecordSource
from w2vcli.io.sniffing import table_layout
from w2vcli.io.tables.columns import TEXT_NAMES, is_known_name, name_key
from w2vcli.io.tables.table import Batch, Table
from w2vcli.report import listing, note

_PREFIX = "__label__"
_FASTTEXT_LABEL = re.compile(r"__label__(?<!\S__label__)(\S+)")
# TREC's `LOC:city Where …`, `1 a fine film`, and the Financial PhraseBank's `Sales rose@positive`.
_LABEL_AT_AN_END = [
    re.compile(r"(?P<label>[-+]?\d\d?|[A-Z]+:\w+) (?P<text>.*)"),
    re.compile(r"(?P<text>.*)@(?P<label>[a-z]+)"),
]
NO_LABEL: Labels = ("",)  # is missing, whereas () says that none of the labels applies


class Rows(NamedTuple):
    lines: Sequence[int]
    texts: list[str]
    labels: list[Labels]
    phrases: Sequence[Iterable[Phrase]] = ()
    sections: Sequence[str] = ()  # what may name each row's part of a split


class TableReader:
    """Reads the tables of one data set. Later ones are read by the columns of the first."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._first: tuple[list[str], ReadOptions] | None = None

    @property
    def label_column(self) -> str | None:
        """None until a table is read."""
        return self._first[1].label_column if self._first else None

    def rows(self, table: Table, sheet: str = "") -> Iterator[Rows]:
        texts, labels = choose_columns(table, self._options_for(table))
        text_names, label_names = ([table.names[at] for at in found] for found in (texts, labels))
        if not self._first:
            chosen = replace(
                self._options, text_column=text_names, label_column=",".join(label_names)
            )
            self._first = table.names, chosen
            if table.width > 2 or (table.header and not is_known_name(label_names[0])):
                note(
                    f"{table.name}: the text is column {listing(text_names)}, the label "
                    f"{listing(label_names)}."
                )
        split = split_column(table, [*texts, *labels])
        for batch in table.batches:
            if len(labels) > 1:
                found = _flagged(batch, labels, label_names, table.name)
            else:
                found = list(zip(map(str.strip, batch.cells(labels[0]))))
            sections = batch.sections if split is None else batch.cells(split)
            own_texts = list(map(str.strip, batch.texts(texts)))
            yield Rows(batch.lines, own_texts, found, sections=sections or [sheet] * len(batch))

    def _options_for(self, table: Table) -> ReadOptions:
        if not self._first:
            return self._options
        names, chosen = self._first
        lacking = set(names) - set(table.names)
        if not lacking or (table.header and lacking.isdisjoint(_names_in(chosen))):
            return chosen
        has_the_texts = table.header and lacking.isdisjoint(chosen.text_names)
        if not names_its_labels(table) and (has_the_texts or table.width < len(names)):
            raise NoLabelsError(f"{table.name} has no column {chosen.label_column}")
        return self._options


def _names_in(options: ReadOptions) -> list[str]:
    return [*options.column_names, *(options.label_column or "").split(",")]


def _flagged(batch: Batch, columns: list[int], names: list[str], source: str) -> list[Labels]:
    """Competitions write -1 or NONE in the rows that have no labels."""
    rows = list(zip(*map(batch.cells, columns), strict=True))
    meanings = {}
    for row in dict.fromkeys(rows):
        cells = [cell.strip().lower() for cell in row]
        if set(cells) in ({""}, {"-1"}, {"none"}):
            meanings[row] = NO_LABEL
        elif odd := [at for at, cell in enumerate(cells) if cell not in FLAGS]:
            raise W2vError(
                f"{source}, line {batch.lines[rows.index(row)]}: column {names[odd[0]]} holds "
                f"{listing([row[odd[0]]])}, but a column for each label holds only 0 and 1."
            )
        else:
            meanings[row] = tuple(compress(names, map(FLAGS.get, cells)))
    return list(map(meanings.__getitem__, rows))


def table_in(source: RecordSource, options: ReadOptions, surely_table: bool) -> Table | None:
    """Unless `surely_table`, commas need a header: without one they are taken for prose."""
    if table := source.table:
        return table if surely_table or table.header or table.format != "csv" else None
    if options.format != "auto" or marked_rows(source):
        return None
    layout = table_layout(source.sample, options.column_names, is_named_so=True, has_labels=True)
    if not layout or layout.width < 2:
        return None
    is_table = surely_table or layout.head.named or layout.dialect.separator == "\t"
    return source.as_table(options.column_names) if is_table else None


def marked_rows(source: RecordSource) -> Iterator[Rows] | None:
    """Of fastText lines, trees, or lines with a label at one end; None for any other text."""
    if source.format == "fasttext":
        return (_fasttext_rows(*batch) for batch in numbered_lines(source))
    sample = list(filter(None, map(str.strip, source.sample[: 1 << 16].split("\n")[:200])))
    if 2 * sum(bool(TREE_START.match(line)) for line in sample[:10]) >= len(sample[:10]) > 0:
        return (_tree_rows(*batch, source.name) for batch in numbered_lines(source))
    for pattern in _LABEL_AT_AN_END * source.is_alone:
        labels = [found["label"] for found in map(pattern.fullmatch, sample) if found]
        if len(labels) > 0.95 * len(sample) and 2 * len(set(labels)) < len(labels):
            return (_matched_rows(*batch, pattern) for batch in numbered_lines(source))
    return None


def plain_rows(source: RecordSource, label: str) -> Iterator[Rows]:
    """A text on each line, perhaps below the name of that one column."""
    for at, (numbers, lines) in enumerate(numbered_lines(source)):
        skip = at == 0 and name_key(lines[0]) in TEXT_NAMES
        yield Rows(numbers[skip:], lines[skip:], [(label,)] * (len(lines) - skip))


def numbered_lines(source: RecordSource) -> Iterator[tuple[Sequence[int], list[str]]]:
    """Batches of the lines that are not blank, stripped."""
    done = 0
    for batch in source.lines():
        lines = list(map(str.strip, batch))
        numbers = range(done + 1, (done := done + len(lines)) + 1)
        if all(lines):
            yield numbers, lines
        elif any(lines):
            yield list(compress(numbers, lines)), list(filter(None, lines))


def _matched_rows(numbers: Sequence[int], lines: list[str], pattern: re.Pattern[str]) -> Rows:
    found = list(map(pattern.fullmatch, lines))
    texts = [row["text"].strip() if row else line for row, line in zip(found, lines, strict=True)]
    return Rows(numbers, texts, [(row["label"],) if row else NO_LABEL for row in found])


def _tree_rows(numbers: Sequence[int], lines: list[str], name: str) -> Rows:
    texts, labels, phrases = zip(*read_trees(zip(numbers, lines, strict=True), name), strict=True)
    return Rows(numbers, list(texts), list(zip(labels)), phrases)


def _fasttext_rows(numbers: Sequence[int], lines: list[str]) -> Rows:
    texts, labels, first_words = [], [], dict[str, Labels]()
    for line in lines:
        word, _, text = line.partition(" ")
        found = first_words.get(word)
        if found is None or _PREFIX in text:  # else one label, first, as on an earlier line
            found = tuple(dict.fromkeys(_FASTTEXT_LABEL.findall(line))) or NO_LABEL
            text = _FASTTEXT_LABEL.sub("", line)
            if word == _PREFIX + found[0] and found[0]:
                first_words[word] = found[:1]
        texts.append(text.strip())
        labels.append(found)
    return Rows(numbers, texts, labels)
