"""Rows of the word2vec binary format: a word, a space, float32s, and perhaps a line feed."""

import re
from collections.abc import Iterator

import numpy as np

from w2vcli.errors import W2vError
from w2vcli.formats.text_rows import Batch

MAX_WORD_BYTES = 10_000


def binary_rows(
    blocks: Iterator[bytes], header_bytes: int, dim: int, name: str, codec: str, limit: int | None
) -> Iterator[Batch]:
    # The second branch takes all that follows the last whole row, so nothing is ever skipped.
    row = rb"\n*+([^ \n\0]{0,%d}+) (.{%d})|(.+)" % (MAX_WORD_BYTES, 4 * dim)
    find_rows = re.compile(row, re.DOTALL).findall
    rest, done = b"", 0
    for block in blocks:
        rows = find_rows(rest + block[header_bytes:])
        rest = rows.pop()[2] if rows and rows[-1][2] else b""
        header_bytes = 0
        if rows := rows[: None if limit is None else limit - done]:
            words, values, _ = zip(*rows, strict=True)
            yield (
                b"\n".join(words).decode(codec, "surrogateescape").split("\n"),
                np.frombuffer(b"".join(values), "<f4").reshape(-1, dim),
            )
            done += len(rows)
        if done == limit:
            return
        if len(rest.strip()) > MAX_WORD_BYTES + 4 * dim or len(rest) > 2 * len(block) + 10**6:
            break
    if rest.strip():
        raise W2vError(
            f"{name}, row {done + 1:,}: a word and {dim} float32 values should follow, but the "
            "file is cut short or damaged there. Fetch or make it again."
        )
