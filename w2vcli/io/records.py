"""The one reader under every command: files, folders, archives and pipes in, tables out."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import PurePath
from typing import TypeVar

from w2vcli.errors import W2vError
from w2vcli.io import containers
from w2vcli.io.decoding import NotTextError, decode, line_batches, with_line_feeds
from w2vcli.io.markup import prose_of, text_format
from w2vcli.io.opening import Source, decompressed, name_of, open_bytes
from w2vcli.io.options import ReadOptions
from w2vcli.io.tables import delimited, json_records, labelled_lines, messages
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.table import Batch, Table, numbered
from w2vcli.report import note

_SEPARATORS = {"tsv": delimited.SEPARATORS[:1], "csv": delimited.SEPARATORS[1:]}
_BINARY_FORMATS = {"parquet": "neither Parquet nor Arrow", "excel": "no workbook"}
_PAGE_ASSET = r"(?i).*\.(css|m?js)(\.map|\.download)?|robots\.txt"
Found = TypeVar("Found")


def open_tables(
    paths: Sequence[Source], options: ReadOptions, expected: Expected
) -> Iterator[Table]:
    """Whatever holds text. Parquet files that differ only in their numbers are one table."""
    files, expected = containers.files_of(paths), expected._replace(asked=options.column_names)

    def tables() -> Iterator[Table | NotTextError]:
        for path in files:
            file = _File(name_of(path), PurePath(path), len(files) == 1, options, expected)
            with open_bytes(path) as stream:
                yield from file.tables(stream)

    def whole(table: Table) -> object:
        if table.format == "parquet" and not table.is_alone:
            return containers.parts_pattern(table.path), table.heading
        return object()  # equal to no other

    for key, parts in groupby(passing_over(tables()), whole):
        table = next(parts)
        if isinstance(key, tuple):  # each part is read before the next is opened
            batches = numbered(batch for part in chain([table], parts) for batch in part.batches)
            table = replace(table, name=name_of(key[0]), path=key[0], batches=batches)
            table.is_alone = all(containers.parts_pattern(PurePath(f)) == key[0] for f in files)
        yield table


def passing_over(items: Iterable[Found | NotTextError]) -> Iterator[Found]:
    """Yields all but the errors. Those get one note, or are raised if there was nothing else."""
    errors, is_all = [], True
    for item in items:
        if isinstance(item, NotTextError):
            errors.append(item.with_traceback(None))
        else:
            is_all = False
            yield item
    shown = "; ".join(f"{error.name} ({error.kind})" for error in errors[:6])
    shown += f"; and {len(errors) - 6:,} more" if errors[6:] else ""
    if errors and is_all:
        message = f"There is no text to read in {shown}. {errors[0].advice}".strip()
        raise W2vError(message) if errors[1:] else errors[0]
    if errors:
        note(f"Passed over {shown}.")


def is_named_as(path: PurePath, *suffixes: str) -> bool:
    return any(suffix.lower() in suffixes for suffix in path.suffixes)


@dataclass(eq=False, repr=False)
class _File:
    """A file or a member of an archive, and how it is to be read."""

    name: str
    path: PurePath
    is_alone: bool
    options: ReadOptions
    expected: Expected

    def tables(self, stream: io.BufferedReader, depth: int = 0) -> Iterator[Table | NotTextError]:
        name, is_streamed = self.name, self.expected.is_streamed
        try:
            if not self.is_alone and self.options.format != "text":
                is_about = containers.is_about_the_data(self.path.name)
                if is_about or re.fullmatch(_PAGE_ASSET, self.path.name):
                    kind = "about the data" if is_about else "a website's code"
                    raise NotTextError(name, kind, "`format='text'` reads it too.")
            with containers.open_contents(stream, name, is_streamed) as found:
                if found.kind != "archive":
                    yield from map(self._placed, self._parsed(found))
                elif depth == containers.MAX_NESTING:
                    raise W2vError(f"{name} lies inside {depth} other archives. Unpack it first.")
                for path, data in found.members:
                    member = replace(self, name=f"{name}/{path}", path=self.path / path)
                    member.is_alone = False
                    yield from member.tables(decompressed(data, member.name), depth + 1)
        except NotTextError as error:
            yield error

    def _placed(self, table: Table) -> Table | NotTextError:
        """The table with the file's path before its own, which only one of several sheets has."""
        if containers.is_about_the_data(sheet := table.path.name):
            return NotTextError(table.name, "about the data")
        table.path, table.is_alone = self.path / sheet, self.is_alone and not sheet
        if table.prose is None:
            table.peek(1)  # its first rows may show that it is to be passed over
        return table

    def _parsed(self, found: containers.Contents) -> Iterable[Table]:
        name, kind = self.name, self.options.format
        if found.kind == "arrow":
            from w2vcli.io.tables.arrow import arrow_table

            partitions = containers.partitions_of(self.path)
            return [arrow_table(found.file, name, partitions)]
        if found.kind == "workbook":
            from w2vcli.io.tables.workbooks import sheet_tables

            return sheet_tables(found.file, name, self.expected)
        if kind in _BINARY_FORMATS and self.is_alone:
            raise W2vError(f"{name} is {_BINARY_FORMATS[kind]}. Leave out `format`.")
        kind = "auto" if kind in _BINARY_FORMATS else kind
        if kind == "mail" or (kind == "auto" and messages.is_mail(found.start)):
            return [messages.mail_table(found.blocks, found.start, name)]
        rest = with_line_feeds(decode(found.blocks, name, self.options.encoding))
        blocks = chain([start := next(rest, "")], rest)
        if kind == "auto" and is_named_as(self.path, ".xls", ".xlsx") and start.lstrip()[:1] == "<":
            from w2vcli.io.tables.workbooks import web_sheet_tables

            return web_sheet_tables(blocks, name, self.expected)
        table = self._decoded(blocks, start, kind)
        # Tables are written back as UTF-8. If this was not plain UTF-8, Excel needs to be told.
        is_plain_utf8 = start.encode(errors="replace").startswith(found.start[:-4])
        table.dialect, table.start = table.dialect._replace(has_bom=not is_plain_utf8), start
        return [table]

    def _decoded(self, blocks: Iterator[str], start: str, kind: str) -> Table:
        name, expected = self.name, self.expected
        if expected.has_lists and re.match(r"\s*\[\s*\[", start):
            kind = "json"
        elif kind == "auto":  # rows of words or ids may look like CoNLL, vectors or a chat
            marked = None if expected.cells else text_format(start, name)
            kind = marked or json_records.json_format(start) or "auto"
        if kind in ("jsonl", "json"):
            table = json_records.json_table(kind, blocks, name, start, expected)
            return messages.slack_table(table, keeps_nested=bool(self.options.text_names)) or table
        if kind in ("auto", "fasttext", "chat") and not expected.cells:
            if kind == "chat" or (kind == "auto" and messages.is_chat(start)):
                return messages.chat_table(blocks, name)
            if found := labelled_lines.line_format(start, kind, self.is_alone):
                return labelled_lines.labelled_table(blocks, name, *found)
        layout, is_named_so = None, is_named_as(self.path, ".csv", ".tsv")
        if kind in _SEPARATORS or (kind == "auto" and expected.cells):
            separators = _SEPARATORS.get(kind, delimited.SEPARATORS)
            layout = delimited.find_layout(start, expected, separators)
        elif kind == "auto":
            has_labels = expected.has_labels and (self.is_alone or is_named_so)
            expected = expected._replace(has_labels=has_labels)
            layout = delimited.table_layout(start, expected, is_named_so)
        if layout:
            return delimited.delimited_table(blocks, name, layout, expected)
        prose = prose_of(kind := "text" if kind == "auto" else kind, blocks, name)
        lines = line_batches(prose, name)
        batches = (Batch(own, [own].__getitem__, is_plain=True) for own in lines)
        return Table(name, kind, None, 1, numbered(batches), prose=prose)
