"""Writing files: an output is checked before work starts, and appears whole or not at all."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from w2vcli.errors import W2vError
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.report import note


def check_output(path: Source, inputs: Iterable[Source] = ()) -> None:
    """Refuse an output that cannot be written, or that is one of the command's own inputs."""
    if is_stream(path):
        return
    target = Path(path).resolve()
    if target.is_dir():
        raise W2vError(f"{path} is a folder. Give `output` the name of a file.")
    if not target.parent.is_dir():
        raise W2vError(f"Cannot write {path}: its folder does not exist. Change `output`.")
    if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
        raise W2vError(f"Cannot write {path}: permission denied. Change `output`.")
    for source in inputs if target.exists() else ():
        with suppress(OSError):  # the command itself reports an input that is missing
            status = os.fstat(0) if is_standard_stream(source) else Path(source).stat()
            if os.path.samestat(target.stat(), status):
                fault = f"{path} is an input of this command and would be lost"
                raise W2vError(f"{fault}. Change `output`.")


@contextmanager
def replacing(path: Source) -> Iterator[Path]:
    """Yield a scratch path to write. On success it becomes `path`, or is sent to `-` or a pipe."""
    try:
        target = None if is_stream(path) else Path(path).resolve()  # a link stays a link
        with _scratch_in(target.parent if target else Path(tempfile.gettempdir())) as scratch:
            mode = (target if target and target.exists() else scratch).stat().st_mode
            yield scratch
            if not target:
                output = nullcontext(sys.stdout.buffer) if is_standard_stream(path) else None
                with scratch.open("rb") as file, output or Path(path).open("wb") as pipe:
                    shutil.copyfileobj(file, pipe)
                    pipe.flush()
                return
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
            scratch.chmod(mode)
            scratch.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise W2vError(
            f"Cannot write {path}: {error.strerror or error}. Any earlier file is intact. "
            "Make room, or choose another place with `output`."
        ) from error


def note_saved(path: Source) -> None:
    if not is_standard_stream(path):
        note(f"Saved {path}.")


@contextmanager
def _scratch_in(parent: Path) -> Iterator[Path]:
    """An empty file in a private folder, which also catches a library's own temporary files.

    A lock shows that the folder is in use. A kill frees the lock, and the next save clears up.
    """
    for marker in parent.glob("w2v-*.partial/in-use"):
        with suppress(OSError, ImportError), marker.with_name("lock").open("r+b") as lock:
            _lock(lock)
            shutil.rmtree(marker.parent)
    with (
        tempfile.TemporaryDirectory(".partial", "w2v-", parent) as folder,
        Path(folder, "lock").open("wb") as lock,
    ):
        with suppress(OSError, ImportError):  # where nothing can be locked, nothing is cleared up
            _lock(lock)
            Path(folder, "in-use").touch()
        (scratch := Path(folder, "output")).touch()
        yield scratch


def _lock(file: IO[bytes]) -> None:
    import fcntl  # which Windows lacks

    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def is_stream(path: Source) -> bool:
    return is_standard_stream(path) or Path(path).is_fifo() or Path(path).is_char_device()
