"""What holds other files or tables: folders, zip and tar archives, workbooks and Parquet."""

import io
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, takewhile
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Literal, NamedTuple
from urllib.parse import unquote

from w2vcli.errors import W2vError
from w2vcli.io import opening
from w2vcli.io.decoding import NotTextError
from w2vcli.io.opening import Source, blocks_of, is_standard_stream, reader_of, reporting_damage

MAX_MEMBERS = 5_000_000
MAX_NESTING = 3
_Stored = Iterator[tuple[str, IO[bytes]]]  # an archive's files, with the names that it gives them
_ZIP = b"PK\3\4", b"PK\5\6"
_ARROW = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"  # Parquet, Arrow's file, Arrow's stream
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_NOT_EXCEL = [name.encode("utf-16-le") for name in ("WordDocument", "PowerPoint", "Catalog")]
# A number or a hash in the name of a part, as in part-00001-c000.snappy.parquet.
_SERIAL = r"(?<![^\W_])([\da-f]{8}(-[\da-f]{4}){3}-)?[a-f]*\d[\da-f]*(?![^\W_])"
# Three tests of a name. `LICENSE-MIT` is about the data, but not `license_plates.txt`.
is_about_the_data = re.compile(
    r"(?i:read[_ ]?me([._-].*)?|(licen[cs]e|copying)(\..*)?)|(LICEN[CS]E|COPYING)[_-].*"
    r"|mimetype|(dataset_(infos?|dict)|state)\.json"  # the JSON is Hugging Face's
).fullmatch
is_clutter = re.compile(  # hidden, or left behind by an operating system, by Excel or by Spark
    r"(?is)(\.|~\$).*|__macosx|thumbs\.db|desktop\.ini"
    r"|_success|_(common_)?metadata|_temporary|_(started|committed)_\d+"
).fullmatch
is_partition = re.compile(r".=").search  # a folder `label=neg` has a table's rows with that value


def partitions_of(path: PurePath) -> dict[str, str]:
    """The columns that the folders around a file give it."""
    folders = list(takewhile(is_partition, reversed(path.parent.parts)))
    pairs = (folder.partition("=") for folder in reversed(folders))
    return {unquote(column): unquote(value) for column, _, value in pairs}


def parts_pattern(path: PurePath) -> PurePath:
    """What the parts of one table share: `data/train-*.parquet`, or `data/*/part-*.parquet`."""
    depth = len(partitions_of(path))
    return path.parents[depth].joinpath(*"*" * depth, re.sub(_SERIAL, "*", path.name))


def files_of(paths: Sequence[Source]) -> list[Source]:
    """The files named, and those under the folders named, in order of name."""
    return [file for path in paths for file in _files_at(path)]


def _files_at(path: Source) -> Sequence[Source]:
    def fail(error: OSError) -> None:
        is_missing = isinstance(error, FileNotFoundError)
        cause = "there is no such file or folder" if is_missing else error.strerror
        raise W2vError(f"Cannot read {error.filename}: {cause}.")

    if is_standard_stream(path) or (Path(path).exists() and not Path(path).is_dir()):
        return [path]
    files = []
    for parent, folders, names in os.walk(path, onerror=fail, followlinks=True):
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
    members: Iterable[tuple[PurePosixPath, io.BufferedReader]] = ()


@contextmanager
def open_contents(stream: IO[bytes], name: str, streaming: bool = False) -> Iterator[Contents]:
    """What a stream holds, judged by its first bytes."""
    rest = blocks_of(stream, streaming)
    start = next(rest, b"")
    blocks = chain([start], rest)
    is_arrow = start.startswith(_ARROW) and b"\0" in start
    is_xls = start.startswith(_OLD_OFFICE) and not any(mark in start for mark in _NOT_EXCEL)
    if b"\0" in start[:512] and _is_tar(start):
        yield Contents("archive", start, blocks, stream, _members(_in_tar(blocks, name), name))
    elif not (is_arrow or is_xls or start.startswith(_ZIP)):
        yield Contents("text", start, blocks, stream)
    else:
        with _seekable(stream, blocks, name) as file:
            if is_arrow or is_xls or not (stored := _open_zip(file, name)):
                yield Contents("arrow" if is_arrow else "workbook", start, blocks, file)
            else:
                yield Contents("archive", start, blocks, file, _members(stored, name))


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


def _open_zip(file: IO[bytes], name: str) -> _Stored | None:
    """Its files in order of name, as a folder is read. None if it is a workbook."""
    from zipfile import ZipFile

    with reporting_damage(name):
        names = set((archive := ZipFile(file)).namelist())
        kind = archive.open("mimetype").read(100) if "mimetype" in names else b""
    members = sorted(archive.filelist, key=lambda member: member.filename.split("/"))
    opening.check_expansion(file.seek(0, io.SEEK_END), sum(m.file_size for m in members), name)
    if {"xl/workbook.xml", "xl/workbook.bin"} & names or b"opendocument.spreadsheet" in kind:
        return None
    if {"[Content_Types].xml", "content.xml"} & names:
        raise NotTextError(name, "an office document, not plain text", "Save it as text.")
    if any(member.flag_bits & 1 for member in members):
        raise W2vError(f"{name} needs a password. Unpack it first.")
    files = (m for m in members if not (m.is_dir() or stat.S_ISLNK(m.external_attr >> 16)))
    return ((member.filename, archive.open(member)) for member in files)


def _in_tar(blocks: Iterator[bytes], name: str) -> _Stored:
    """In stored order, which needs no second pass over a compressed archive or a pipe."""
    import tarfile

    with tarfile.open(fileobj=reader_of(blocks, name), mode="r|") as archive:
        for member in iter(archive.next, None):
            archive.members.clear()  # type: ignore[attr-defined]
            if member.isfile() and (file := archive.extractfile(member)):
                opening.check_expansion(archive.offset, member.size, name)  # a sparse file
                yield member.name, file
        # `tarfile` takes a damaged or missing header for the end, which is really marked by zeros.
        if {any(block) for block in blocks_of(archive.fileobj)} != {False}:
            raise EOFError("a member's header is bad or missing")


def _members(stored: _Stored, name: str) -> Iterator[tuple[PurePosixPath, io.BufferedReader]]:
    """Those that are not hidden. Without a root, a drive or `..`, no path leads out of a folder."""
    with reporting_damage(name):
        for count, (path, file) in enumerate(stored, 1):
            opening.check_limit(count, MAX_MEMBERS, f"{name} has", "members. Unpack it first.")
            parts = [p for p in re.split(r"[/\\]", path.replace(":", "_")) if p.strip(". ")]
            if parts and not any(map(is_clutter, parts)):
                yield PurePosixPath(*parts), reader_of(blocks_of(file), name)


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
