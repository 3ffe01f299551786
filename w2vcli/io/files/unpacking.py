"""An archive as a temporary folder, for readers that go by the names of all its files."""

import logging
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from w2vcli.errors import W2vError
from w2vcli.io.files import archives
from w2vcli.io.files.contents import contents_of
from w2vcli.io.files.folders import is_clutter
from w2vcli.io.files.temporary import needing_room
from w2vcli.io.opening import Source, open_bytes
from w2vcli.report import logger


@contextmanager
def as_folders(paths: Sequence[Source]) -> Iterator[list[Path]]:
    """The paths, with a folder in place of each zip or tar file. Messages name the archive."""
    names: dict[str, str] = {}

    def renamed(message: str) -> str:
        for folder, name in names.items():
            message = message.replace(folder, name)
        return message

    def rename_note(record: logging.LogRecord) -> bool:
        record.msg = renamed(record.msg)
        return True

    with tempfile.TemporaryDirectory(prefix="w2v-") as scratch:
        found = []
        for number, path in zip(count(), map(Path, paths)):
            folder = Path(scratch, str(number), path.name)
            if path.is_file() and _unpack(path, folder):
                names[str(folder)], path = str(path), _without_wrapper(folder)
            found.append(path)
        logger.addFilter(rename_note)
        try:
            yield found
        except W2vError as error:
            error.args = (renamed(str(error)),)
            raise
        finally:
            logger.removeFilter(rename_note)


def _unpack(path: Path, folder: Path) -> bool:
    """Whether the file was an archive."""
    with open_bytes(path) as stream, contents_of(stream, str(path)) as contents:
        if contents.members:
            _write(contents.members, folder, str(path))
    return folder.exists()


def _write(members: archives.Members, folder: Path, name: str) -> None:
    folder.mkdir(parents=True)
    for member, stream in members:
        # With no root, drive or `..` left in it, a name cannot lead out of the folder.
        parts = [part for part in re.split(r"[/\\:]", member) if part.strip(". ")]
        if not parts or any(map(is_clutter, parts)):
            continue
        with needing_room(
            f"unpack {name} in", "Unpack it yourself, or set TMPDIR to a folder with room."
        ):
            folder.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
            with folder.joinpath(*parts).open("wb") as file:
                shutil.copyfileobj(stream, file)


def _without_wrapper(folder: Path) -> Path:
    while folder.is_dir() and len(inside := list(folder.iterdir())) == 1:
        folder = inside[0]
    return folder
