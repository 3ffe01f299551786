"""The one error for a temporary folder that is full or cannot be written."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from w2vcli.errors import W2vError


@contextmanager
def needing_room(task: str, advice: str = "Set TMPDIR to a folder with room.") -> Iterator[None]:
    """`task` leads up to the folder's name, as in "keep the counts in"."""
    try:
        yield
    except OSError as error:
        raise W2vError(
            f"Cannot {task} {tempfile.gettempdir()}: {error.strerror}. {advice}"
        ) from error
