"""A corpus as blocks of text, whatever it came from."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from w2vcli.errors import W2vError
from w2vcli.io.opening import Source, is_standard_stream, open_bytes, open_text
from w2vcli.report import note
from w2vcli.text.tokenizer import unicode_pattern

BLOCK = 1 << 20  # characters
_VECTORS = re.compile(rb"\d+ \d+\n\S+(?: -?\d[\d.e+-]*)+\n")  # a header and a row of text


@dataclass(frozen=True)
class Texts:
    """A corpus that is not in files: each text is a line. It is read once."""

    texts: Iterable[str]


def corpus_files(paths: Sequence[Source]) -> list[Source]:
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
            if not name.startswith(".") and not here.is_relative_to((here / name).resolve())
        ]
        files += [Path(parent, name) for name in names if _may_be_text(Path(parent, name))]
    return sorted(files)


def _may_be_text(path: Path) -> bool:
    """Not a hidden file, nor what an earlier run wrote into the corpus's folder."""
    if path.name.startswith(".") or path.suffix in (".w2v", ".partial", ".checkpoint"):
        return False
    if path.is_file() and {".txt", ".vec"} & set(path.suffixes):
        with open_bytes(path) as file:
            if _VECTORS.match(file.peek()):
                note(f"Leaving {path} out of the corpus: it holds word vectors.")
                return False
    return True


def text_blocks(source: Sequence[Source] | Texts, encoding: str | None) -> Iterator[str]:
    """Blocks of about `BLOCK` characters, cut between words. A blank line follows each file."""
    pieces = _from_texts(source) if isinstance(source, Texts) else _from_files(source, encoding)
    waiting: list[str] = []
    size = 0
    for piece in pieces:
        waiting.append(piece)
        size += len(piece)
        if size >= BLOCK:
            text = "".join(waiting)
            cut = _last_gap(text)
            yield text[:cut]
            waiting, size = [text[cut:]], len(text) - cut
    yield "".join(waiting) + "\n\n"


def _from_files(paths: Sequence[Source], encoding: str | None) -> Iterator[str]:
    for path in corpus_files(paths):
        with open_text(path, encoding) as file:
            while piece := file.read(BLOCK):
                yield piece
        yield "\n\n"


def _from_texts(source: Texts) -> Iterator[str]:
    for text in source.texts:
        text = text if text.isascii() else text.encode(errors="replace").decode()  # surrogates
        yield from (text[at : at + BLOCK] for at in range(0, len(text), BLOCK))
        yield "\n"


def _last_gap(text: str) -> int:
    """After the last white space; Chinese may have none, and is cut after punctuation."""
    for gap in (r"(?r)[ \t\n]", r"(?r)[^\p{L}\p{M}\p{N}_]"):
        if found := unicode_pattern(gap).search(text):
            return int(found.end())
    return len(text)
