"""A corpus as blocks of text, and its files cut into pieces that other processes can read apart."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePath

from w2vcli.errors import W2vError
from w2vcli.io.decoding import unify_line_ends
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_tables
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.table import Table
from w2vcli.io.texts import corpus_text, holds_labels
from w2vcli.text.patterns import unicode_pattern
from w2vcli.text.tokenizer import without_surrogates

BLOCK = 1 << 20  # characters
MAX_WORD_CHARACTERS = 1_000_000
Stamp = tuple[int, int]  # a file's size, and when it was written


@dataclass(frozen=True)
class Texts:
    """A corpus that is not in files: each text is a line. It is read once."""

    texts: Iterable[str]


def text_blocks(source: Sequence[Source] | Texts, options: ReadOptions) -> Iterator[str]:
    """Blocks of about `BLOCK` characters, cut between words. A blank line follows each file."""
    pieces = _from_texts(source) if isinstance(source, Texts) else corpus_text(source, options)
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


def _from_texts(source: Texts) -> Iterator[str]:
    for text in map(without_surrogates, source.texts):
        yield from (text[at : at + BLOCK] for at in range(0, len(text), BLOCK))
        yield "\n"


def _last_gap(text: str) -> int:
    """After the last white space; Chinese may have none, and is cut after punctuation."""
    for gap in (r"(?r)[ \t\n]", r"(?r)[^\p{L}\p{M}\p{N}_]"):
        if found := unicode_pattern(gap).search(text):
            return int(found.end())
    if len(text) > MAX_WORD_CHARACTERS:
        raise W2vError(
            f"The corpus has a word of over {MAX_WORD_CHARACTERS:,} characters, which starts "
            f"{text[:30]!r}. Is this the right file?"
        )
    return len(text)


@dataclass(frozen=True)
class Piece:
    """Whole files or, with `span`, those bytes of one file: whole lines of plain UTF-8."""

    files: dict[Path, Stamp]
    span: tuple[int, int] | None = None

    @property
    def size(self) -> int:
        return self.span[1] - self.span[0] if self.span else sum(n for n, _ in self.files.values())

    def is_here(self) -> bool:
        """Whether this machine has the same files under the same names."""
        try:
            return all(_stamp(path) == stamp for path, stamp in self.files.items())
        except OSError:
            return False

    def blocks(self, options: ReadOptions) -> Iterator[str]:
        source = Texts(self._lines(*self.span)) if self.span else list(self.files)
        return text_blocks(source, options)

    def _lines(self, start: int, stop: int) -> Iterator[str]:
        with next(iter(self.files)).open("rb") as file:
            file.seek(start)
            while (left := stop - file.tell()) > 0 and (data := file.read(min(left, BLOCK))):
                data += b"" if data.endswith(b"\n") else file.readline()
                yield unify_line_ends(data.decode()).removesuffix("\n")


def cut_pieces(files: Sequence[Source], options: ReadOptions, size: int) -> list[Piece]:
    """Pieces of about `size` bytes, in order.

    There are none if a file cannot be read apart: a pipe, an archive, or labels to be passed over.
    """
    if any(is_standard_stream(file) or not Path(file).is_file() for file in files):
        return []
    given, pieces, room = set(map(PurePath, files)), list[Piece](), 0
    for table in open_tables(files, options, Expected()):
        if table.path not in given or holds_labels(table):
            return []
        path = Path(table.path).resolve()
        stamp = _stamp(path)
        if stamp[0] > size and (edges := _line_starts(path, table, size)):
            pieces += [Piece({path: stamp}, span) for span in pairwise([*edges, stamp[0]])]
            room = 0
        elif room and stamp[0] <= room and path not in pieces[-1].files:
            pieces[-1].files[path] = stamp
            room -= stamp[0]
        else:
            pieces.append(Piece({path: stamp}))
            room = size - stamp[0]
    return pieces


def _line_starts(path: Path, table: Table, size: int) -> list[int]:
    """About every `size` bytes. There are none unless the bytes are the text itself."""
    with path.open("rb") as file:
        starts = [len(codecs.BOM_UTF8) * file.peek().startswith(codecs.BOM_UTF8)]
        file.seek(starts[0])
        sample = table.start.encode()
        if table.format != "text" or not sample or file.read(len(sample)) != sample:
            return []
        length = path.stat().st_size
        count = round(length / size)
        for k in range(1, count):
            file.seek(max(length * k // count, starts[-1]))
            if file.readline(BLOCK).endswith(b"\n"):
                starts.append(file.tell())
    return starts


def _stamp(path: Path) -> Stamp:
    with path.open("rb"):  # it must be readable too
        return path.stat().st_size, int(path.stat().st_mtime)
