"""Whether a stream is an archive, a workbook, Parquet or text, by its first bytes."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Literal, NamedTuple
from zipfile import ZipFile

from w2vcli.io.files import archives
from w2vcli.io.files.decoding import NotTextError
from w2vcli.io.files.streams import blocks_of, reporting_damage
from w2vcli.io.files.temporary import needing_room

_ZIP = b"PK\3\4", b"PK\5\6"
_ARROW = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"  # Parquet, Arrow's file, Arrow's stream
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_NOT_EXCEL = [name.encode("utf-16-le") for name in ("WordDocument", "PowerPoint", "Catalog")]


class Contents(NamedTuple):
    kind: Literal["text", "archive", "workbook", "arrow"]
    start: bytes  # the first block
    blocks: Iterator[bytes]  # of text, from its start
    file: IO[bytes]  # seekable, for a workbook or Arrow
    members: archives.Members = iter(())


@contextmanager
def open_contents(
    stream: io.BufferedReader, name: str, streaming: bool = False
) -> Iterator[Contents]:
    rest = blocks_of(stream, streaming)
    start = next(rest, b"")
    blocks = chain([start], rest)
    is_arrow = start.startswith(_ARROW) and b"\0" in start
    is_xls = start.startswith(_OLD_OFFICE) and not any(mark in start for mark in _NOT_EXCEL)
    if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]:
        yield Contents("archive", start, blocks, stream, archives.tar_members(blocks, name))
    elif is_arrow or is_xls:
        with _seekable(stream, blocks, name) as file:
            yield Contents("arrow" if is_arrow else "workbook", start, blocks, file)
    elif start.startswith(_ZIP):
        with _seekable(stream, blocks, name) as file:
            archive = archives.open_zip(file, name)
            if _is_workbook(archive, name):
                yield Contents("workbook", start, blocks, file)
            else:
                yield Contents("archive", start, blocks, file, archives.zip_members(archive, name))
    else:
        yield Contents("text", start, blocks, stream)


@contextmanager
def _seekable(stream: io.BufferedReader, blocks: Iterator[bytes], name: str) -> Iterator[IO[bytes]]:
    """Zip, Parquet and Excel are read from their end, so a pipe is copied to a file."""
    if stream.seekable():
        stream.seek(0)
        yield stream
        return
    with tempfile.TemporaryFile(prefix="w2v-") as copy:
        with needing_room(f"copy {name} to"):
            copy.writelines(blocks)
            copy.seek(0)
        yield copy


def _is_workbook(archive: ZipFile, name: str) -> bool:
    """Any other office document is refused."""
    members = set(archive.namelist())
    if {"xl/workbook.xml", "xl/workbook.bin"} & members:
        return True
    if "mimetype" in members:
        with reporting_damage(name), archive.open("mimetype") as file:
            if b"opendocument.spreadsheet" in file.read(100):
                return True
    if {"[Content_Types].xml", "content.xml"} & members:
        raise NotTextError(name, "an office document, not plain text", "Save it as text.")
    return False
