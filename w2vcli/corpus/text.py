"""A corpus as blocks of text, whatever it came from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from w2vcli.corpus.files import file_texts
from w2vcli.errors import W2vError
from w2vcli.io.opening import Source
from w2vcli.io.options import ReadOptions
from w2vcli.text.patterns import unicode_pattern

BLOCK = 1 << 20  # characters
MAX_WORD_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Texts:
    """A corpus that is not in files: each text is a line. It is read once."""

    texts: Iterable[str]


def text_blocks(source: Sequence[Source] | Texts, options: ReadOptions) -> Iterator[str]:
    """Blocks of about `BLOCK` characters, cut between words. A blank line follows each file."""
    pieces = _from_texts(source) if isinstance(source, Texts) else file_texts(source, options)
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
    for text in source.texts:
        text = text if text.isascii() else text.encode(errors="replace").decode()  # surrogates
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
