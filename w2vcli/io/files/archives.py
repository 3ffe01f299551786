"""The members of zip and tar archives, as streams. None is ever written under its own name."""

import io
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from w2vcli.errors import W2vError
from w2vcli.io.files.decoding import NotTextError
from w2vcli.io.files.streams import SAMPLE_BYTES, check_expansion, reader_of, unpacking
from w2vcli.io.files.temporary import needing_room

MAX_MEMBERS = 5_000_000
MAX_NESTING = 3
Members = Iterator[tuple[str, io.BufferedReader]]


def is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]


def is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\3\4", b"PK\5\6"))


@contextmanager
def seekable(stream: io.BufferedReader, blocks: Iterator[bytes], name: str) -> Iterator[IO[bytes]]:
    """The whole file. Zip, Parquet and Excel are read from the end, so a pipe is copied."""
    if stream.seekable():
        stream.seek(0)
        yield stream
        return
    with tempfile.TemporaryFile(prefix="w2v-") as copy:
        with needing_room(f"copy {name} to"):
            copy.writelines(blocks)
            copy.seek(0)
        yield copy


def open_zip(file: IO[bytes], name: str) -> zipfile.ZipFile:
    with unpacking(name):
        archive = zipfile.ZipFile(file)
    _check_members(len(archive.filelist), name)
    unpacked = sum(member.file_size for member in archive.filelist)
    check_expansion(file.seek(0, io.SEEK_END), unpacked, name)
    return archive


def zip_members(archive: zipfile.ZipFile, name: str) -> Members:
    """In order of name, as a folder is read."""
    if "[Content_Types].xml" in archive.NameToInfo or "content.xml" in archive.NameToInfo:
        raise NotTextError(name, "an office document, not plain text", "Save it as text.")
    for member in sorted(archive.filelist, key=lambda member: member.filename.split("/")):
        if member.flag_bits & 1:
            raise W2vError(f"{name} needs a password. Unpack it first.")
        is_link = member.external_attr >> 28 == 0xA
        if not member.is_dir() and not is_link:
            with unpacking(name), archive.open(member) as file:
                yield member.filename, reader_of(_blocks(file, name))


def tar_members(blocks: Iterator[bytes], name: str) -> Members:
    """In stored order, which needs no second pass over a compressed archive or a pipe."""
    with unpacking(name), tarfile.open(fileobj=reader_of(blocks), mode="r|") as archive:
        for count, member in enumerate(iter(archive.next, None), 1):
            _check_members(count, name)
            archive.members.clear()  # type: ignore[attr-defined]
            if member.isfile() and (file := archive.extractfile(member)):
                check_expansion(archive.offset, member.size, name)  # a sparse file
                yield member.name, reader_of(_blocks(file, name))
        # `tarfile` takes a damaged or missing header for the end, which is really marked by zeros.
        rest = {any(block) for block in iter(partial(archive.fileobj.read, SAMPLE_BYTES), b"")}
        if rest != {False}:
            raise EOFError("a member's header is bad or missing")


def _blocks(file: IO[bytes], name: str) -> Iterator[bytes]:
    with unpacking(name):
        yield from iter(partial(file.read, SAMPLE_BYTES), b"")


def _check_members(count: int, name: str) -> None:
    if count > MAX_MEMBERS:
        raise W2vError(f"{name} has over {MAX_MEMBERS:,} members. Unpack it first.")
