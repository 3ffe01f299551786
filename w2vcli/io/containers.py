"""What holds other files or tables: folders, zip and tar archives, workbooks and Parquet."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, takewhile
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any, Literal, NamedTuple
from urllib.parse import unquote

from w2vcli.errors import W2vError
from w2vcli.io import opening
from w2vcli.io.decoding import NotTextError
from w2vcli.io.opening import Source, blocks_of, is_standard_stream, reader_of, reporting_damage

MAX_MEMBERS = 5_000_000
MAX_NESTING = 3
Members = Iterator[tuple[PurePosixPath, io.BufferedReader]]
_ZIP = b"PK\3\4", b"PK\5\6"
_ARROW = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"  # Parquet, Arrow's file, Arrow's stream
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_NOT_EXCEL = [name.encode("utf-16-le") for name in ("WordDocument", "PowerPoint", "Catalog")]
# `LICENSE-MIT` is about the data, but not `license_plates.txt`. The JSON is Hugging Face's.
_ABOUT_THE_DATA = (
    r"(?i:read[_ ]?me([._-].*)?|(licen[cs]e|copying)(\..*)?)|(LICEN[CS]E|COPYING)[_-].*"
    r"|mimetype|(dataset_(infos?|dict)|state)\.json"
)
_CLUTTER = (
    r"(?is)(\.|~\$).*|__macosx|thumbs\.db|desktop\.ini"
    r"|_success|_(common_)?metadata|_temporary|_(started|committed)_\d+"
)
# A number or a hash in the name of a part, as in part-00001-c000.snappy.parquet.
_SERIAL = r"(?<![^\W_])([\da-f]{8}(-[\da-f]{4}){3}-)?[a-f]*\d[\da-f]*(?![^\W_])"


def is_clutter(name: str) -> bool:
    """Hidden, or left behind by an operating system, by Excel or by Spark."""
    return re.fullmatch(_CLUTTER, name) is not None


def is_partition(name: str) -> bool:
    """A folder such as `label=neg`, which holds the rows of a table that have that value."""
    return "=" in name[1:]


def partitions_of(path: PurePath) -> dict[str, str]:
    """The columns that the folders around a file give it."""
    folders = list(takewhile(is_partition, reversed(path.parent.parts)))
    pairs = (folder.partition("=") for folder in reversed(folders))
    return {unquote(column): unquote(value) for column, _, value in pairs}


def parts_pattern(path: PurePath) -> PurePath:
    """What the parts of one table share: `data/train-*.parquet`, or `data/*/part-*.parquet`."""
    depth = len(partitions_of(path))
    return path.parents[depth].joinpath(*"*" * depth, re.sub(_SERIAL, "*", path.name))


def is_about_the_data(name: str) -> bool:
    return re.fullmatch(_ABOUT_THE_DATA, name) is not None


def files_of(paths: Sequence[Source]) -> list[Source]:
    """The files named, and those under the folders named, in order of name."""
    files: list[Source] = []
    for path in paths:
        if not (is_standard_stream(path) or Path(path).exists()):
            raise W2vError(f"Cannot read {path}: there is no such file or folder.")
        is_folder = Path(path).is_dir() and not is_standard_stream(path)
        files += _files_under(Path(path)) if is_folder else [path]
    return files


def _files_under(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise W2vError(f"Cannot read {error.filename}: {error.strerror}.")

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if "_delta_log" in folders:  # only its log tells which of the files are current
            raise W2vError(f"{parent} is a Delta table. Save it as plain Parquet first.")
        here = Path(parent).resolve()  # a link back up would be followed for ever
        visible = (name for name in folders if not is_clutter(name))
        folders[:] = [name for name in visible if not here.is_relative_to((here / name).resolve())]
        files += [Path(parent, name) for name in names if not is_clutter(name)]
    return sorted(files)


class Contents(NamedTuple):
    kind: Literal["text", "archive", "workbook", "arrow"]
    start: bytes  # the first block
    blocks: Iterator[bytes]  # of text, from its start
    file: IO[bytes]  # seekable, for a workbook or Arrow
    members: Members = iter(())


@contextmanager
def open_contents(stream: IO[bytes], name: str, streaming: bool = False) -> Iterator[Contents]:
    """What a stream holds, judged by its first bytes."""
    rest = blocks_of(stream, streaming)
    start = next(rest, b"")
    blocks = chain([start], rest)
    is_arrow = start.startswith(_ARROW) and b"\0" in start
    is_xls = start.startswith(_OLD_OFFICE) and not any(mark in start for mark in _NOT_EXCEL)
    if b"\0" in start[:512] and _is_tar(start):
        yield Contents("archive", start, blocks, stream, _tar_members(blocks, name))
    elif not (is_arrow or is_xls or start.startswith(_ZIP)):
        yield Contents("text", start, blocks, stream)
    else:
        with _seekable(stream, blocks, name) as file:
            if is_arrow or is_xls or _is_workbook(archive := _open_zip(file, name), name):
                yield Contents("arrow" if is_arrow else "workbook", start, blocks, file)
            else:
                yield Contents("archive", start, blocks, file, _zip_members(archive, name))


@contextmanager
def _seekable(stream: IO[bytes], blocks: Iterator[bytes], name: str) -> Iterator[IO[bytes]]:
    """Zip, Parquet and Excel are read from their end, so a pipe is copied to a file."""
    if stream.seekable():
        stream.seek(0)
        yield stream
        return
    with tempfile.TemporaryFile(prefix="w2v-") as copy:
        with opening.needing_room(f"copy {name} to"):
            copy.writelines(blocks)
            copy.seek(0)
        yield copy


def _is_tar(start: bytes) -> bool:
    """By the checksum of its first header, as the oldest layout has no other mark."""
    import tarfile

    with suppress(tarfile.HeaderError):
        return bool(tarfile.TarInfo.frombuf(start[:512], "utf-8", "replace"))
    return False


def _is_workbook(archive: Any, name: str) -> bool:
    """Whether a zip file is Excel's or an OpenDocument sheet. Other documents are refused."""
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


def _open_zip(file: IO[bytes], name: str) -> Any:
    from zipfile import ZipFile

    with reporting_damage(name):
        archive = ZipFile(file)
    _check_members(len(archive.filelist), name)
    unpacked = sum(member.file_size for member in archive.filelist)
    opening.check_expansion(file.seek(0, io.SEEK_END), unpacked, name)
    return archive


def _zip_members(archive: Any, name: str) -> Members:
    """In order of name, as a folder is read."""
    for member in sorted(archive.filelist, key=lambda member: member.filename.split("/")):
        if member.flag_bits & 1:
            raise W2vError(f"{name} needs a password. Unpack it first.")
        is_link = member.external_attr >> 28 == 0xA
        if (path := _safe_path(member.filename)) and not member.is_dir() and not is_link:
            with reporting_damage(name), archive.open(member) as file:
                yield path, reader_of(_blocks(file, name))


def _tar_members(blocks: Iterator[bytes], name: str) -> Members:
    """In stored order, which needs no second pass over a compressed archive or a pipe."""
    import tarfile

    with reporting_damage(name), tarfile.open(fileobj=reader_of(blocks), mode="r|") as archive:
        for count, member in enumerate(iter(archive.next, None), 1):
            _check_members(count, name)
            archive.members.clear()  # type: ignore[attr-defined]
            path = _safe_path(member.name)
            if path and member.isfile() and (file := archive.extractfile(member)):
                opening.check_expansion(archive.offset, member.size, name)  # a sparse file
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


@contextmanager
def as_folders(paths: Sequence[Source]) -> Iterator[list[Path]]:
    """The paths, with a folder in place of each zip or tar file. Messages name the archive."""
    with tempfile.TemporaryDirectory(prefix="w2v-") as scratch:
        folders = (Path(scratch, f"{at}{opening.UNPACKED}") for at in range(len(paths)))
        yield list(map(_unpacked, map(Path, paths), folders))


def _unpacked(path: Path, scratch: Path) -> Path:
    """Where an archive's files now are, without the folders that only wrap them."""
    if not path.is_file():
        return path
    advice = "Unpack it yourself, or set TMPDIR to a folder with room."
    with opening.open_bytes(path) as stream, open_contents(stream, str(path)) as contents:
        for member, data in contents.members:
            with opening.needing_room(f"unpack {path} in", advice):
                (target := scratch / path.name / member).parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(data, file)
    found = scratch if scratch.exists() else path
    while found.is_dir() and len(inside := list(found.iterdir())) == 1:
        found = inside[0]
    return found
