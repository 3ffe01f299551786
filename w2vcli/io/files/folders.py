"""The files under a folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from w2vcli.errors import W2vError
from w2vcli.io.opening import Source, is_standard_stream

# `LICENSE-MIT` is, but not `license_plates.txt`. The JSON files are Hugging Face's.
_ABOUT_THE_DATA = re.compile(
    r"(?i:read[_ ]?me([._-].*)?|(licen[cs]e|copying)(\..*)?)|(LICEN[CS]E|COPYING)[_-].*"
    r"|mimetype|(dataset_(infos?|dict)|state)\.json"
)
_PAGE_ASSET = re.compile(r".*\.(css|m?js)(\.map|\.download)?|robots\.txt", re.IGNORECASE)
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}


def is_clutter(name: str) -> bool:
    """Hidden, or left behind by an operating system or by Excel."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def is_about_the_data(name: str) -> bool:
    return _ABOUT_THE_DATA.fullmatch(name) is not None


def is_page_asset(name: str) -> bool:
    """What a saved website holds beside its pages."""
    return _PAGE_ASSET.fullmatch(name) is not None


def files_of(paths: Sequence[Source]) -> list[Source]:
    """The files named, and those under the folders named, in order of name."""
    files: list[Source] = []
    for path in paths:
        if is_standard_stream(path):
            files.append(path)
        elif not Path(path).exists():
            raise W2vError(f"Cannot read {path}: there is no such file or folder.")
        else:
            files += _files_under(Path(path)) if Path(path).is_dir() else [path]
    return files


def _files_under(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise W2vError(f"Cannot read {error.filename}: {error.strerror}.")

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(parent).resolve()  # a link back up would be followed for ever
        folders[:] = [
            name
            for name in folders
            if not is_clutter(name) and not here.is_relative_to((here / name).resolve())
        ]
        files += [Path(parent, name) for name in names if not is_clutter(name)]
    return sorted(files)
