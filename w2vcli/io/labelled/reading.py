"""Labelled texts, from files of any layout or from memory.

Every layout becomes tables. The labels are a column of one, or the name of its file or folder.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, repeat
from pathlib import Path
from typing import Any

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.errors import UsageError, W2vError
from w2vcli.io import roles
from w2vcli.io.containers import as_folders
from w2vcli.io.decoding import MAX_LINE_CHARACTERS, NotTextError
from w2vcli.io.labelled import files
from w2vcli.io.labelled.examples import Collector, Dataset, Labels
from w2vcli.io.labelled.labels import are_verdicts, given_labels, read_labels
from w2vcli.io.opening import Source, check_limit, name_of, paths_among
from w2vcli.io.options import LabelOptions, ReadOptions
from w2vcli.io.records import is_named_as, open_tables
from w2vcli.io.roles import FLAGS, NoLabelsError, names_its_labels, part_named, with_likely
from w2vcli.io.tables.cells import TEXT_NAMES
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.labelled_lines import LINE_FORMATS
from w2vcli.io.tables.table import Batch, CodedColumn, Table, batches_of, name_key, numbered
from w2vcli.io.texts import checked_texts, lists_labels, note_reading, reading_of, text_tables
from w2vcli.report import counted, listing, note, warn

MAX_TEXT_CHARACTERS = MAX_LINE_CHARACTERS
_SAMPLE_ROWS = 20_000  # by which the column of labels is chosen
_SHORTEN = "characters. Shorten or remove it."
_Places = Sequence[int]  # of columns
Labelled = tuple[Iterable[str], Iterable[Any]]  # texts, and their labels


def load_dataset(
    paths: Sequence[Source],
    texts: Iterable[str] | None,
    labels: Iterable[Any] | None,
    options: LabelOptions,
    whole_rows: bool = False,
    likely: ReadOptions | None = None,
    **held_out: Labelled | Source | None,
) -> Dataset:
    """The data of files or of `texts` and `labels`, with any `dev` and `test` of either kind.

    Those take the place of the data's own parts. With `whole_rows`, all columns are kept.
    """
    if bool(paths) == (texts is not None or labels is not None):
        raise UsageError("Give either the paths of labelled data, or `texts` and `labels`.")
    if odd := [name for name, part in held_out.items() if type(part) is tuple and len(part) != 2]:
        raise UsageError(f"`{odd[0]}` must be a path, or a pair of texts and labels.")
    reader = _Reader(options, likely, whole_rows)
    given = {name: part for name, part in held_out.items() if part is not None}
    try:
        parts = reader.own_parts(paths, given) if paths else {"train": reader.lists(texts, labels)}
        for name, part in given.items():
            parts[name] = reader.lists(*part) if type(part) is tuple else reader.part(part, name)
    except NoLabelsError as error:
        raise W2vError(
            f"{error}. Text without labels is one class only: give a file for each class (or their "
            "folder), or a table with a column of labels, which `label_column` can name."
        ) from error
    return reader.finish(parts)


def read_dataset(paths: Sequence[Source], options: LabelOptions, **held_out: Any) -> Dataset:
    return load_dataset(paths, None, None, options, **held_out)


def files_in(paths: Sequence[object]) -> list[Path]:
    """Every file that reading the paths among these may open, which no output may replace."""
    given = [Path(path) for path in paths_among(*paths)]
    inside = [file for path in given if path.is_dir() for file in path.rglob("*")]
    return given + list(filter(files.is_data, inside))


class _Reader:
    """Collects the rows of one data set. Later tables are read by the columns of the first."""

    def __init__(self, options: LabelOptions, likely: ReadOptions | None, whole_rows: bool) -> None:
        self._options, self._likely, self._whole_rows = options, likely, whole_rows
        self._store = Collector()
        self._first: Table | None = None  # that had a column of labels
        self._chosen = ReadOptions()  # its text and label columns
        self._classes: dict[str, str | None] = {"": None}  # of the files that each hold one class
        self._sections = CodedColumn()  # each row's sheet, JSON key or cell, which may name a part

    def finish(self, parts: dict[str, Longs]) -> Dataset:
        every = replace(self._store.finish(), column=self._chosen.label_column or "")
        labelled = {name: every.take(rows).renamed(self._classes) for name, rows in parts.items()}
        for name in "dev", "test":
            if name in labelled and labelled[name].class_sizes.keys() == {"-1"}:  # as on the hub
                note(f"The {name} rows have no labels, only -1, so they come from the rest.")
                del labelled[name]
        na = self._options.na if self._first else None
        data = read_labels(Dataset(**labelled), na)  # type: ignore[arg-type]
        is_left = np.diff(self._store.texts.offsets) > 0
        is_left[data.examples.rows] = False
        names = self._chosen.text_names if self._first and self._first.header else []
        return replace(data, unlabelled=every.take(is_left), text_columns=names)

    def own_parts(self, paths: Sequence[Source], given: Collection[str]) -> dict[str, Longs]:
        """Training files may hold all three parts. A competition's test part has no labels."""
        with as_folders(paths) as folders:
            split = files.split_paths(folders)
            parts = self._read(split.pop("train"))
            for name in (name for name in split if name not in given):
                try:
                    found = self._read(split[name]).values()
                    parts[name] = np.concatenate([parts.get(name, np.arange(0)), *found])
                except NoLabelsError:
                    shown = listing([path.name for path in split[name]])
                    note(f"{shown} has no labels, so the {name} rows come from the rest.")
        return parts

    def part(self, path: Any, name: str) -> Longs:
        """The part of that name, if the data has a split of its own; otherwise all its rows."""
        with as_folders([path]) as folders:
            found = self._read(files.split_paths(folders).get(name, folders))
        return found[name] if name in found else np.sort(np.concatenate(list(found.values())))

    def lists(self, texts: Iterable[str] | None, labels: Iterable[Any] | None) -> Longs:
        if texts is None or labels is None or isinstance(texts, str) or isinstance(labels, str):
            raise UsageError("Give `texts` and `labels` together, each as a list.")
        if getattr(labels, "ndim", 1) != 1:
            raise UsageError("`labels` must be one column: a label or a list of them for a text.")
        start, own = len(self._store), list(map(given_labels, labels))
        rows = zip(checked_texts(texts), chain(own, repeat(())), strict=False)
        batches = numbered(batches_of(rows, is_plain=True), first=0)
        self._add(Table("`texts`", "lists", ["text", "label"], 2, batches), [1], [0])
        if (count := len(self._store) - start) != len(own) or not own:
            raise UsageError(f"There are {count:,} `texts` and {len(own):,} `labels`.")
        return self._rows_from(start)

    def _rows_from(self, start: int) -> Longs:
        """Those that have a text."""
        return start + np.flatnonzero(np.diff(self._store.texts.offsets[start:]))

    def _read(self, given: list[Path]) -> dict[str, Longs]:
        """The rows of each part of the split that lies inside the files. With none, of `train`."""
        start, is_folder = len(self._store), len(given) == 1 and given[0].is_dir()
        if not (paths := files.entries(given[0], noted=True) if is_folder else given):
            raise W2vError(f"The folder {name_of(given[0])} holds no data.")
        if folders := files.class_folders(paths):
            for folder in folders:
                batches = batches_of(_documents(folder, self._options), size=200, is_plain=True)
                table = Table(name_of(folder), "documents", ["text"], 1, batches)
                self._add(table, folder.resolve().name, [0])
        elif pairs := files.parallel_files(paths):
            for pair in pairs:
                self._add_labelled(files.side_by_side(*pair, self._options))
        else:
            self._read_files(paths)
        rows = self._rows_from(start)
        if not np.array(self._store.labels.codes)[rows].any():
            shown = listing(list(map(name_of, given)))
            raise NoLabelsError(f"No row of {shown} has both a text and a label")
        names = np.array([part_named(name) or "" for name in self._sections.values])
        parts = names[np.array(self._sections.codes)[rows]]
        if not ("train" in parts and ("dev" in parts or "test" in parts)):
            return {"train": rows}
        if unnamed := np.count_nonzero(parts == ""):
            note(f"{unnamed:,} rows are not named train, dev or test, and count as train.")
        parts[parts == ""] = "train"
        return {name: rows[parts == name] for name in ("train", "dev", "test") if name in parts}

    def _read_files(self, paths: list[Path]) -> None:
        """Files with labels are joined. Of files without, each is a class."""
        # In `pos.csv` a column such as `source` is no label: the file's name is.
        are_classes = len(paths) > 1 and are_verdicts(files.class_names(paths))
        labelled, plain, spare_sheets = list[Table](), list[Table](), list[Table]()
        for table in open_tables(paths, self._options, Expected(has_labels=True)):
            has_labels = self._options.label_column or names_its_labels(table)
            try:
                if are_classes and table.header and not has_labels:
                    plain.append(self._add_class(table))
                else:
                    labelled.append(self._add_labelled(table))
            except NoLabelsError:
                if table.is_alone:
                    raise
                if table.format == "excel":
                    spare_sheets.append(table)  # a cover, or a class: the other sheets will tell
                else:
                    plain.append(self._add_class(table))
        if joined := [t.name for t in labelled[1:] if not part_named(t.path.name)]:
            note(f"The rows of {listing(joined)} are joined to those of {labelled[0].name}.")
        if labelled and spare_sheets:
            note(f"Left out {listing([t.name for t in spare_sheets])}: no labelled texts.")
        plain += [] if labelled else map(self._add_class, spare_sheets)
        _check_class_files(plain, [table.path.name for table in labelled])
        found = [table.path for table in plain]
        self._classes |= zip(map(str, found), files.class_names(found), strict=True)

    def _add_class(self, table: Table) -> Table:
        """Its rows are labelled with its path, until the names of all the classes are known."""
        texts = roles.text_columns(table, self._options) if table.header else range(table.width)
        groups = roles.group_columns(table, self._options) if table.header else []
        if table.prose and table.first and name_key(table.first.values(0)[0]) in TEXT_NAMES:
            table.first.values(0)[0] = ""  # the name of its one column
        self._add(table, str(table.path), texts, groups=groups)
        return table

    def _add_labelled(self, table: Table) -> Table:
        is_named_so = table.is_alone or is_named_as(table.path, ".csv", ".tsv")
        if table.is_alone and table.prose and not table.start.strip():
            raise W2vError(f"{table.name} is empty.")
        if table.prose or (table.format == "csv" and not (table.header or is_named_so)):
            raise NoLabelsError(f"{table.name} has no labels")  # a class's texts may have commas
        if not table.first:
            raise W2vError(f"{table.name} has a header but no rows.")
        found = [[1], [0]] if table.format in LINE_FORMATS else self._columns(table)
        if not self._store:
            names = listing([table.names[at] for at in found[0]])
            column = "" if table.format in LINE_FORMATS else f" and the label in {names}"
            labels = labels_in(table, table.first, found[0])
            note_reading(table, found[1], reading_of(table, found[1]) + column, labels)
        self._add(table, *found)
        return table

    def _columns(self, table: Table) -> list[list[int]]:
        """Of the labels, texts, split and groups. Those of the first table are tried first."""
        likely = self._likely
        if self._first:
            is_narrower = table.width < self._first.width
            is_shifted = is_narrower and not table.header  # its numbers name other columns
            likely = with_likely(ReadOptions(), None if is_shifted else self._chosen, table)
            has_labels = likely.label_column or names_its_labels(table)
            if not has_labels and (likely.text_column or is_narrower):
                if likely.text_column and table.is_alone:
                    self._add(table, "", roles.text_columns(table, likely))  # as unlabelled rows
                raise NoLabelsError(f"{table.name} has no column {self._chosen.label_column}")
        options = with_likely(self._options, likely, table)
        try:
            found = roles.find_roles(table, options, _SAMPLE_ROWS, **roles.LABELLED)
        except NotTextError as error:  # among sheets, it may be a summary
            is_spare = table.width == 1 or (table.format == "excel" and not table.is_alone)
            raise NoLabelsError(f"{table.name} is {error.kind}") if is_spare else error from None
        if not self._first:
            labels, texts = ([table.names[at] for at in own] for own in found[:2])
            self._first = table
            self._chosen = ReadOptions(text_column=texts, label_column=",".join(labels))
        return found

    def _add(
        self,
        table: Table,
        label: _Places | str,
        text: _Places,
        split: _Places = (),
        groups: _Places = (),
    ) -> None:
        """All its rows. A warning names those that have a text or a label, but not both."""
        store, start = self._store, len(self._store)
        names = ["text"] if table.prose else table.names
        unit = {"lists": "index", "documents": "file"}.get(table.format, "line")
        sheet = table.path.name if table.format == "excel" else ""
        lacking = {"label": list[int](), "text": list[int]()}
        for batch in counted(table.batches, f"Reading {table.name}", "rows"):
            texts, labels = batch.texts(text), labels_in(table, batch, label)
            if table.format == "trees":  # its phrases are places in its text as it is
                store.trees.update(enumerate(batch.values(2), len(store)))
            elif batch.is_plain:
                texts = list(map(str.strip, texts))
            longest = max(texts, key=len)
            place = f"{table.name}, {unit} {batch.lines[texts.index(longest)]}"
            check_limit(len(longest), MAX_TEXT_CHARACTERS, f"{place}: a text of", _SHORTEN)
            if "" in labels or not (all(texts) or table.prose):
                for line, own, its in zip(batch.lines, texts, labels, strict=True):
                    if bool(own) == (its == ""):
                        lacking["label" if own else "text"].append(line)
            for at in groups:
                store.add_ids(names[at], batch.cells(at))
            sections = batch.cells(split[0]) if split else batch.sections
            own_files = batch.values(1) if unit == "file" else ()
            self._sections.add(sections or [sheet], 1 if sections else len(batch))
            store.files.add(own_files or [table.name], 1 if own_files else len(batch))
            store.add(texts, labels)
            if self._whole_rows:
                store.header |= dict.fromkeys(names)
                rows = (zip(names, row, strict=True) for row in batch.cell_rows(table.width))
                store.records.add([json.dumps(dict(row)) for row in rows])
        for what, places in lacking.items():
            if 0 < len(places) < (total := len(store) - start):
                share = f"{len(places):,} of {total:,} rows"
                warn(f"{table.name}: {share} have no {what}, at {unit} {listing(places)}.")


def labels_in(table: Table, batch: Batch, columns: _Places | str) -> list[Any]:
    """Each row's label, or its tuple of several. A string for `columns` is every row's label."""
    if isinstance(columns, str):
        return [columns] * len(batch)
    if table.format in (*LINE_FORMATS, "lists"):
        return batch.values(columns[0])
    parts = [list(map(str.strip, batch.cells(at))) for at in columns]
    if len(parts) == 1:
        return parts[0]
    names, rows = [table.names[at] for at in columns], list(zip(*parts, strict=True))
    meanings = dict[Labels, str | Labels]()  # of a row of 0 and 1
    for row in dict.fromkeys(rows):
        cells = list(map(str.lower, row))
        is_hidden = set(cells) in ({""}, {"-1"}, {"none"})  # as in a competition's test part
        if not is_hidden and (odd := [at for at, cell in enumerate(cells) if cell not in FLAGS]):
            raise W2vError(
                f"{table.name}, line {batch.lines[rows.index(row)]}: column {names[odd[0]]} holds "
                f"{listing([row[odd[0]]])}, but a column for each label holds only 0 and 1."
            )
        meanings[row] = "" if is_hidden else tuple(compress(names, map(FLAGS.get, cells)))
    return list(map(meanings.__getitem__, rows))


def _documents(folder: Path, options: ReadOptions) -> Iterator[tuple[str, str]]:
    """Each text with its file's name. A file of prose is one text; a table has one in each row."""
    for table, columns in text_tables(open_tables([folder], options, Expected()), options):
        if table.prose:
            text = ""
            for block in table.prose:
                text += block
                check_limit(len(text), MAX_TEXT_CHARACTERS, f"{table.name}: a text of", _SHORTEN)
            yield text, table.name
        else:
            yield from ((text, table.name) for b in table.batches for text in b.texts(columns))


def _check_class_files(tables: list[Table], labelled: list[str]) -> None:
    plain = [table.path.name for table in tables]
    label_lists = [table.path.name for table in tables if table.start and lists_labels(table)]
    if plain and labelled:
        raise W2vError(
            f"These are different data sets: {listing(labelled)} with labels, and "
            f"{listing(plain)} without. Name the files of one."
        )
    if len(plain) == 1:
        raise NoLabelsError(f"{plain[0]} has no labels")
    if 0 < len(label_lists) < len(plain):
        raise W2vError(
            f"{label_lists[0]} holds labels, not the texts of a class. If they are those of "
            "another file's lines, name the two alike, as in train_text.txt and train_labels.txt."
        )
