"""The one reader under every command: paths, folders and archives in, tables and texts out."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import PurePath
from typing import IO

from w2vcli.errors import W2vError
from w2vcli.io.files import archives
from w2vcli.io.files.contents import contents_of
from w2vcli.io.files.decoding import NotTextError, decode
from w2vcli.io.files.folders import files_of, is_about_the_data, is_clutter, is_page_asset
from w2vcli.io.files.streams import decompressed
from w2vcli.io.lines import line_batches, whole_lines
from w2vcli.io.markup import prose_of
from w2vcli.io.opening import Source, name_of, open_raw
from w2vcli.io.options import ReadOptions
from w2vcli.io.sniffing import is_plain_to_see, table_layout, text_format
from w2vcli.io.tables import binary_tables
from w2vcli.io.tables.delimited import SEPARATORS, Layout, delimited_table, find_layout
from w2vcli.io.tables.json_records import json_format, json_table
from w2vcli.io.tables.late_fields import refusing_late_texts
from w2vcli.io.tables.table import Table
from w2vcli.report import note

_SEPARATORS = {"tsv": "\t", "csv": SEPARATORS.replace("\t", "")}


@dataclass(frozen=True)
class RecordSource:
    """A file, a member of an archive or a sheet. Read it once, before asking for the next."""

    name: str  # for messages
    path: PurePath  # an archive or a workbook counts as a folder
    is_alone: bool  # it is all that was given, so it cannot be passed over
    format: str = "text"
    table: Table | None = None
    blocks: Iterator[str] = field(default_factory=lambda: iter(()))  # what is no table, untouched
    sample: str = ""  # the first of those blocks

    @property
    def is_named_as_table(self) -> bool:
        return not {".csv", ".tsv"}.isdisjoint(map(str.lower, self.path.suffixes))

    def lines(self) -> Iterator[list[str]]:
        """Batches of all the lines, markup included."""
        return line_batches(self.blocks, self.name)

    def prose(self) -> Iterator[str]:
        """Blocks of text without markup, which may end anywhere."""
        return prose_of(self.format, self.blocks, self.name)

    def undelimited_table(self) -> Table | None:
        """JSON too, for a caller that asked for `text` in order to part the lines itself."""
        kind = json_format(self.sample)
        return json_table(kind, self.blocks, self.name, self.sample) if kind else self.table

    def as_table(self, asked: Sequence[str] = (), separators: str = SEPARATORS) -> Table:
        """For a caller that knows it to be a table, however much it looks like prose."""
        if self.table:
            return self.table
        layout = find_layout(self.sample, asked, separators)
        return delimited_table(whole_lines(self.blocks, self.name), self.name, layout)


def open_sources(
    paths: Sequence[Source], options: ReadOptions, patient: bool = True
) -> Iterator[RecordSource]:
    """Whatever holds text. The rest is an error if it is all there is, or else gets a note.

    A reader that answers line by line is not `patient`: it judges a pipe on what has arrived.
    """
    opener, files = _Opener(options, patient), files_of(paths)
    is_empty = True
    for path in files:
        with open_raw(path) as stream:
            place = RecordSource(name_of(path), PurePath(path), is_alone=len(files) == 1)
            for source in opener.sources(stream, place, depth=0):
                is_empty = False
                yield source
    report_passed_over(opener.passed_over, is_all=is_empty)


def report_passed_over(errors: list[NotTextError], is_all: bool) -> None:
    if is_all and len(errors) == 1:
        raise errors[0]
    if errors:
        shown = "; ".join(f"{error.name} ({error.kind})" for error in errors[:6])
        shown += f"; and {len(errors) - 6:,} more" if errors[6:] else ""
        if is_all:
            raise W2vError(f"There is no text to read in {shown}.")
        note(f"Passed over {shown}.")


class _Opener:
    def __init__(self, options: ReadOptions, patient: bool) -> None:
        self._options, self._patient = options, patient
        self.passed_over: list[NotTextError] = []

    def sources(
        self, stream: io.BufferedReader, place: RecordSource, depth: int
    ) -> Iterator[RecordSource]:
        try:
            self._check_name(place)
            yield from self._by_content(decompressed(stream, place.name), place, depth)
        except NotTextError as error:
            self.passed_over.append(error.with_traceback(None))

    def _check_name(self, place: RecordSource) -> None:
        if place.is_alone or self._options.format == "text":
            return
        if is_about_the_data(place.path.name):
            raise NotTextError(place.name, "about the data", "`format='text'` reads it too.")
        if is_page_asset(place.path.name):
            raise NotTextError(place.name, "a website's code", "`format='text'` reads it too.")

    def _by_content(
        self, stream: io.BufferedReader, place: RecordSource, depth: int
    ) -> Iterator[RecordSource]:
        name, kind = place.name, self._options.format
        with contents_of(stream, name, self._patient) as (start, blocks, members, workbook):
            if members:
                yield from self._members(members, place, depth)
            elif workbook:
                yield from self._sheets(workbook, place)
            elif binary_tables.is_old_workbook(start) or (kind == "excel" and place.is_alone):
                with archives.seekable(stream, blocks, name) as file:
                    yield from self._sheets(file, place)
            elif binary_tables.is_arrow(start) or (kind == "parquet" and place.is_alone):
                with archives.seekable(stream, blocks, name) as file:
                    yield _holding(place, binary_tables.arrow_table(file, name, start[:4]))
            else:
                yield self._text(start, blocks, place)

    def _members(
        self, members: archives.Members, archive: RecordSource, depth: int
    ) -> Iterator[RecordSource]:
        if depth == archives.MAX_NESTING:
            raise W2vError(f"{archive.name} lies inside {depth} other archives. Unpack it first.")
        for name, stream in members:
            parts = [part for part in name.split("/") if part not in ("", ".", "..")]
            if not any(map(is_clutter, parts)):
                place = RecordSource(
                    "/".join([archive.name, *parts]), archive.path.joinpath(*parts), False
                )
                yield from self.sources(stream, place, depth + 1)

    def _sheets(self, file: IO[bytes], book: RecordSource) -> Iterator[RecordSource]:
        for title, table in binary_tables.sheet_tables(file, book.name, self._options.column_names):
            place = RecordSource(table.name, book.path / title, book.is_alone and not title)
            if title and is_about_the_data(title):
                self.passed_over.append(NotTextError(table.name, "about the data"))
            else:
                yield _holding(place, table)

    def _text(self, start: bytes, data: Iterator[bytes], place: RecordSource) -> RecordSource:
        name, asked = place.name, self._options.column_names
        rest = decode(data, name, self._options.encoding)
        sample = next(rest, "")
        blocks = chain([sample], rest)
        kind: str | None = self._options.format
        if kind in ("auto", "excel", "parquet"):
            kind = text_format(sample, name)
        if kind in ("jsonl", "json"):
            table = json_table(kind, blocks, name, sample)
            return _holding(
                place, table if self._options.text_names else refusing_late_texts(table)
            )
        layout: Layout | None
        if kind in _SEPARATORS:
            layout = find_layout(sample, asked, _SEPARATORS[kind])
        else:
            is_named_so = place.is_named_as_table
            layout = None if kind else table_layout(sample, asked, is_named_so)
            if layout and not (self._patient or is_named_so or asked or is_plain_to_see(layout)):
                layout = None
        if layout is None:
            return replace(place, format=kind or "text", blocks=blocks, sample=sample)
        # Tables are written back as UTF-8. If this was not plain UTF-8, Excel needs to be told.
        has_mark = not sample.encode(errors="replace").startswith(start[:-4])
        layout = layout._replace(dialect=layout.dialect._replace(has_mark=has_mark))
        return _holding(place, delimited_table(whole_lines(blocks, name), name, layout))


def _holding(place: RecordSource, table: Table) -> RecordSource:
    return replace(place, format=table.format, table=table)
