"""What a file's first bytes say that it is. No reader is imported, so a query loads only one."""

import os
import struct
from pathlib import Path
from typing import Literal

from w2vcli.errors import W2vError
from w2vcli.io.opening import Source, is_standard_stream

START_BYTES = 32
FASTTEXT_MAGIC = struct.pack("<i", 793712314)
MappedFormat = Literal["w2v", "fasttext"]

_PAGE_STARTS = (b"<!DOCTYPE", b"<!doctype", b"<html", b"<HTML", b"<?xml")
_MISTAKEN_FOR_VECTORS = {
    _PAGE_STARTS: "a web page, so its download failed. Fetch it again",
    (b"version https://git-lfs",): "a Git LFS pointer. Fetch the file with `git lfs pull`",
    (b"PK\x03\x04",): "a zip archive. Unpack it, and give one of its files",
    (b"\x93NUMPY",): "a NumPy array, which has no words. Save it as word2vec text",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a Python pickle, which could run code. In gensim, save with `save_word2vec_format`"
    ),
}


def format_of(start: bytes) -> MappedFormat | None:
    if start[8:].startswith(b'{"__metadata__":{"w2v"'):  # after the length of safetensors' header
        return "w2v"
    return "fasttext" if start.startswith(FASTTEXT_MAGIC) else None


def mapped_format(path: Source) -> MappedFormat | None:
    """The format of a file that is to be mapped into memory. A pipe is left unread."""
    if is_standard_stream(path) or not Path(path).is_file() or not os.access(path, os.R_OK):
        return None
    with Path(path).open("rb") as file:
        return format_of(file.read(START_BYTES))


def check_may_be_rows(start: bytes, name: str) -> None:
    """Refuse a stream that is known not to be word2vec's or GloVe's rows."""
    if found := format_of(start):
        kind = "a .w2v file" if found == "w2v" else "a fastText model"
        raise W2vError(
            f"{name} is {kind}, which is mapped into memory and cannot be piped or "
            "compressed. Give the path of the decompressed file."
        )
    opening = start[:100].lstrip()
    for signatures, description in _MISTAKEN_FOR_VECTORS.items():
        if opening.startswith(signatures):
            raise W2vError(f"{name} holds no vectors: it is {description}.")
