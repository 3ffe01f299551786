"""The one way out: an output is checked before work starts, and appears whole or not at all."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from w2vcli.errors import W2vError
from w2vcli.io.opening import Source, is_standard_stream


def check_output(path: Source, inputs: Iterable[Source] = ()) -> None:
    """Refuse an output that cannot be written, or that is one of the command's own inputs."""
    if is_stream(path):
        return
    target = Path(path).resolve()
    if target.is_dir():
        raise W2vError(f"{path} is a folder. Give `output` the name of a file.")
    if not target.parent.is_dir():
        raise W2vError(
            f"Cannot write {path}: its folder does not exist. Make it, or change `output`."
        )
    if not os.access(target.parent, os.W_OK) or (
        target.exists() and not os.access(target, os.W_OK)
    ):
        raise W2vError(f"Cannot write {path}: permission denied. Change `output`.")
    if target.exists() and any(_is_same_file(target, source) for source in inputs):
        raise W2vError(f"{path} is an input of this command and would be lost. Change `output`.")


@contextmanager
def replacing(path: Source) -> Iterator[Path]:
    """Yield a scratch path to write. On success it becomes `path`, or is sent to `-` or a pipe."""
    try:
        with (_streaming if is_stream(path) else _renaming)(path) as scratch:
            yield scratch
    except BrokenPipeError:
        raise
    except OSError as error:
        raise W2vError(
            f"Cannot write {path}: {error.strerror or error}. Any earlier file is intact. "
            "Make room, or choose another place with `output`."
        ) from error


@contextmanager
def _renaming(path: Source) -> Iterator[Path]:
    target = Path(path).resolve()  # a link keeps pointing at the new file
    scratch = target.with_name(f"{target.name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        scratch.touch(exist_ok=False)
        mode = (target if target.exists() else scratch).stat().st_mode
        scratch.chmod(0o600)
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.chmod(mode)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _streaming(path: Source) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="w2v-") as folder:
        scratch = Path(folder) / "output"
        yield scratch
        with scratch.open("rb") as file:
            if is_standard_stream(path):
                shutil.copyfileobj(file, sys.stdout.buffer)
                sys.stdout.buffer.flush()
            else:
                with Path(path).open("wb") as pipe:
                    shutil.copyfileobj(file, pipe)


def is_stream(path: Source) -> bool:
    return is_standard_stream(path) or Path(path).is_fifo() or Path(path).is_char_device()


def _is_same_file(target: Path, source: Source) -> bool:
    try:
        status = os.fstat(0) if is_standard_stream(source) else Path(source).stat()
    except OSError:
        return False
    return os.path.samestat(target.stat(), status)
