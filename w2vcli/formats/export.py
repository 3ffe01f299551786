"""Writing vectors for other tools."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from w2vcli.arrays import Floats
from w2vcli.errors import UsageError
from w2vcli.formats.atomic import replacing
from w2vcli.formats.native import save_model
from w2vcli.formats.opening import Source, is_standard_stream, name_of
from w2vcli.formats.senses import with_sense_rows
from w2vcli.report import note, progress
from w2vcli.vectors import Model, Vectors

Format = Literal["word2vec-text", "word2vec-binary", "glove", "projector", "w2v"]

_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".txt": "word2vec-text",
    ".vec": "word2vec-text",
    ".bin": "word2vec-binary",
    ".tsv": "projector",
    ".w2v": "w2v",
}
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
_BLOCK_VALUES = 1 << 18
_ENDS_A_WORD = re.compile("[ \t\r\0]")
# Without a header the first word starts the file, where these would announce another format.
_MISLEADS = re.compile(r"\ufeff|BZh|PK\x03|<(?i:!doctype|html|\?xml)")


def choose_format(
    path: Source, chosen: Format | None = None, otherwise: Format | None = None
) -> Format:
    """The format that was asked for, or else the one that the name's suffix stands for."""
    compression = _compression(path)
    suffix = Path(str(path).lower().removesuffix(compression)).suffix
    kind = chosen or _FORMAT_OF_SUFFIX.get(
        ".txt" if is_standard_stream(path) else suffix, otherwise
    )
    if kind is None:
        raise UsageError(
            f"The name {path} tells no format. End it in {', '.join(_FORMAT_OF_SUFFIX)}, "
            "or give --format."
        )
    if compression and kind in ("w2v", "projector"):
        raise UsageError(f"The {kind} format cannot be compressed. Drop {compression} from -o.")
    return kind


def export(model: Model, path: Source, chosen: Format | None = None) -> None:
    """Save in any format. A name that ends in .gz, .bz2, .xz or .zst is compressed."""
    kind, vectors = choose_format(path, chosen), model.vectors
    if kind == "w2v":
        save_model(model, path)
        return
    if vectors.subwords:
        note("Only .w2v files hold subwords, so in this one unseen words will have no vector.")
    vectors = with_sense_rows(vectors)
    if kind == "projector":
        from w2vcli.formats.projector import write_projector

        write_projector(vectors, path)
    else:
        _write_rows(vectors, path, kind)


def blocks_of(vectors: Vectors, path: Source) -> Iterator[slice]:
    """Ranges of rows that are small enough to format at once, with progress shown."""
    size, step = len(vectors.matrix), max(1, _BLOCK_VALUES // vectors.dim)
    title = "Writing" if is_standard_stream(path) else f"Writing {name_of(path)}"
    with progress(title, size, "words") as advance:
        for start in range(0, size, step):
            yield slice(start, start + step)
            advance(min(step, size - start))


def spell_numbers(rows: Floats, separator: str) -> list[str]:
    """Nine digits give every float32 back exactly."""
    # A lone whole number after a word like `5` would make the row look like a header.
    template = separator.join(["%.9g" if rows.shape[1] > 1 else "%.8e"] * rows.shape[1])
    return [template % tuple(row) for row in rows.tolist()]


def _write_rows(vectors: Vectors, path: Source, kind: Format) -> None:
    from xopen import xopen

    words = _writable_words(vectors.vocabulary.words, has_header=kind != "glove")
    encode: Callable[[Sequence[str], Floats], bytes]
    encode = _binary_rows if kind == "word2vec-binary" else _text_rows
    compression = _compression(path)[1:] or None
    with replacing(path) as scratch, xopen(scratch, "wb", threads=0, format=compression) as file:
        if kind != "glove":
            file.write(f"{len(words)} {vectors.dim}\n".encode())
        for block in blocks_of(vectors, path):
            file.write(encode(words[block], vectors.matrix[block]))


def _text_rows(words: Sequence[str], rows: Floats) -> bytes:
    pairs = zip(words, spell_numbers(rows, " "), strict=True)
    return "".join(f"{word} {numbers}\n" for word, numbers in pairs).encode()


def _binary_rows(words: Sequence[str], rows: Floats) -> bytes:
    pairs = zip(words, rows.astype("<f4", copy=False), strict=True)
    return b"".join(b"%b %b\n" % (word.encode(), row.tobytes()) for word, row in pairs)


def _writable_words(words: list[str], has_header: bool) -> list[str]:
    """A space ends a word in these formats, so it becomes `_`, as in their phrases."""
    odd = [row for row, word in enumerate(words) if not word or _ENDS_A_WORD.search(word)]
    misleads = not has_header and _MISLEADS.match(words[0])
    if misleads and odd[:1] != [0]:
        odd.insert(0, 0)
    if not odd:
        return words
    spellings, taken = list(words), set(words)
    for row in odd:
        spelling = _ENDS_A_WORD.sub("_", words[row])
        if not spelling or (row == 0 and misleads):
            spelling = "_" + spelling
        while spelling in taken:
            spelling += "_"
        taken.add(spelling)
        spellings[row] = spelling
    note(
        f"This format cannot hold every word as it is, so {words[odd[0]]!r} is written as "
        f"{spellings[odd[0]]!r} ({len(odd):,} in all). A .w2v file keeps them."
    )
    return spellings


def _compression(path: Source) -> str:
    suffix = Path(path).suffix.lower()
    return suffix if suffix in _COMPRESSIONS else ""
