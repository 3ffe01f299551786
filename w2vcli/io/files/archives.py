"""The members of zip and tar archives, as streams with safe relative paths."""

import io
import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from w2vcli.errors import W2vError
from w2vcli.io.files.folders import is_clutter
from w2vcli.io.files.streams import blocks_of, check_expansion, reader_of, reporting_damage

MAX_MEMBERS = 5_000_000
MAX_NESTING = 3
Members = Iterator[tuple[PurePosixPath, io.BufferedReader]]


def open_zip(file: IO[bytes], name: str) -> zipfile.ZipFile:
    with reporting_damage(name):
        archive = zipfile.ZipFile(file)
    _check_members(len(archive.filelist), name)
    unpacked = sum(member.file_size for member in archive.filelist)
    check_expansion(file.seek(0, io.SEEK_END), unpacked, name)
    return archive


def zip_members(archive: zipfile.ZipFile, name: str) -> Members:
    """In order of name, as a folder is read."""
    for member in sorted(archive.filelist, key=lambda member: member.filename.split("/")):
        if member.flag_bits & 1:
            raise W2vError(f"{name} needs a password. Unpack it first.")
        is_link = member.external_attr >> 28 == 0xA
        if (path := _safe_path(member.filename)) and not member.is_dir() and not is_link:
            with reporting_damage(name), archive.open(member) as file:
                yield path, reader_of(_blocks(file, name))


def tar_members(blocks: Iterator[bytes], name: str) -> Members:
    """In stored order, which needs no second pass over a compressed archive or a pipe."""
    with reporting_damage(name), tarfile.open(fileobj=reader_of(blocks), mode="r|") as archive:
        for count, member in enumerate(iter(archive.next, None), 1):
            _check_members(count, name)
            archive.members.clear()  # type: ignore[attr-defined]
            path = _safe_path(member.name)
            if path and member.isfile() and (file := archive.extractfile(member)):
                check_expansion(archive.offset, member.size, name)  # a sparse file
                yield path, reader_of(_blocks(file, name))
        # `tarfile` takes a damaged or missing header for the end, which is really marked by zeros.
        if {any(block) for block in blocks_of(archive.fileobj)} != {False}:
            raise EOFError("a member's header is bad or missing")


def _safe_path(member: str) -> PurePosixPath | None:
    """Without a root, a drive or `..`, it cannot lead out of a folder. None for a hidden file."""
    parts = [part for part in re.split(r"[/\\]", member.replace(":", "_")) if part.strip(". ")]
    return PurePosixPath(*parts) if parts and not any(map(is_clutter, parts)) else None


def _blocks(file: IO[bytes], name: str) -> Iterator[bytes]:
    with reporting_damage(name):
        yield from blocks_of(file)


def _check_members(count: int, name: str) -> None:
    if count > MAX_MEMBERS:
        raise W2vError(f"{name} has over {MAX_MEMBERS:,} members. Unpack it first.")
