"""Writing a row for each word: word2vec text or binary, and GloVe."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.io.atomic import replacing
from w2vcli.io.opening import Source, is_standard_stream, name_of
from w2vcli.report import note, progress
from w2vcli.vectors.vectors import Vectors

_BLOCK_VALUES = 1 << 18
_ENDS_A_WORD = re.compile("[ \t\r\0]")
# Without a header the first word starts the file, where these would announce another format.
_MISLEADS = re.compile(r"\ufeff|BZh|PK\x03|<(?i:!doctype|html|\?xml)")


def write_rows(
    vectors: Vectors, path: Source, *, binary: bool, header: bool, compression: str | None
) -> None:
    from xopen import xopen

    words = _writable_words(vectors.vocabulary.words, header)
    encode = _binary_rows if binary else _text_rows
    with replacing(path) as scratch, xopen(scratch, "wb", threads=0, format=compression) as file:
        if header:
            file.write(f"{len(words)} {vectors.dim}\n".encode())
        for block in blocks_of(vectors, path):
            file.write(encode(words[block], vectors.matrix[block]))


def blocks_of(vectors: Vectors, path: Source) -> Iterator[slice]:
    """Ranges of rows that are small enough to format at once, with progress shown."""
    size, step = len(vectors.matrix), max(1, _BLOCK_VALUES // vectors.dim)
    title = "Writing" if is_standard_stream(path) else f"Writing {name_of(path)}"
    with progress(title, size, "words") as advance:
        for start in range(0, size, step):
            yield slice(start, start + step)
            advance(min(step, size - start))


def spell_numbers(rows: Floats, separator: str) -> bytes:
    """A line for each row, each number in the fewest digits that give its float32 back exactly."""
    import orjson  # several times as fast as Python at spelling numbers

    lists = orjson.dumps(np.ascontiguousarray(rows), option=orjson.OPT_SERIALIZE_NUMPY)
    text = lists[2:-2].replace(b"],[", b"\n").replace(b",", separator.encode()) + b"\n"
    # Readers that parse to float64 first round this one spelling to the wrong float32.
    return text.replace(b"7.038531e-26", b"7.0385307e-26")


def _text_rows(words: Sequence[str], rows: Floats) -> bytes:
    pairs = zip(words, spell_numbers(rows, " ").splitlines(), strict=True)
    return b"".join(b"%b %b\n" % (word.encode(), numbers) for word, numbers in pairs)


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
