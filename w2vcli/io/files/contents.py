"""Whether a stream is an archive, a workbook or anything else."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, NamedTuple

from w2vcli.io.files import archives
from w2vcli.io.files.streams import blocks_of, unpacking
from w2vcli.io.tables import binary_tables


class Contents(NamedTuple):
    start: bytes  # the first of the blocks
    blocks: Iterator[bytes]
    members: archives.Members | None = None  # of a zip or tar file
    workbook: IO[bytes] | None = None  # the whole file, if it is a zip file of sheets


@contextmanager
def contents_of(stream: io.BufferedReader, name: str, patient: bool = True) -> Iterator[Contents]:
    rest = blocks_of(stream, patient)
    start = next(rest, b"")
    blocks = chain([start], rest)
    if not archives.is_zip(start):
        members = archives.tar_members(blocks, name) if archives.is_tar(start) else None
        yield Contents(start, blocks, members)
        return
    with archives.seekable(stream, blocks, name) as file:
        archive = archives.open_zip(file, name)
        with unpacking(name):
            is_workbook = binary_tables.is_workbook(archive)
            binary_tables.check_sheet_sizes(archive, name)
        if is_workbook:
            yield Contents(start, blocks, workbook=file)
        else:
            yield Contents(start, blocks, archives.zip_members(archive, name))
