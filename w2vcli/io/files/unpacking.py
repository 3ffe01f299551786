"""An archive as a temporary folder, for readers that go by the names of all its files."""

import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from w2vcli.errors import W2vError
from w2vcli.io.files import archives
from w2vcli.io.files.contents import open_contents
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
        for number, path in enumerate(map(Path, paths)):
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
    with open_bytes(path) as stream, open_contents(stream, str(path)) as contents:
        if contents.kind == "archive":
            _write(contents.members, folder, str(path))
    return folder.exists()


def _write(members: archives.Members, folder: Path, name: str) -> None:
    folder.mkdir(parents=True)
    advice = "Unpack it yourself, or set TMPDIR to a folder with room."
    for member, stream in members:
        with needing_room(f"unpack {name} in", advice):
            (folder / member).parent.mkdir(parents=True, exist_ok=True)
            with (folder / member).open("wb") as file:
                shutil.copyfileobj(stream, file)


def _without_wrapper(folder: Path) -> Path:
    while folder.is_dir() and len(inside := list(folder.iterdir())) == 1:
        folder = inside[0]
    return folder
