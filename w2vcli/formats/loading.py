"""Opening vectors of any format. The content tells which it is, never the name."""

import os
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from w2vcli.errors import W2vError
from w2vcli.formats.container import is_container
from w2vcli.formats.fasttext import MAGIC, is_fasttext
from w2vcli.formats.fasttext_vectors import read_fasttext_model
from w2vcli.formats.foreign import read_foreign
from w2vcli.formats.native import TRAINING_ARRAYS, read_model
from w2vcli.io.opening import SAMPLE_BYTES, Source, is_standard_stream, name_of, open_bytes
from w2vcli.settings import Count, entry_point
from w2vcli.vectors.vectors import Model, Vectors, check_values

VectorsSource = Vectors | Model | Source

# How the files start that people mistake for vectors.
_NOT_VECTORS = {
    (
        b"<!DOCTYPE",
        b"<!doctype",
        b"<html",
        b"<HTML",
        b"<?xml",
    ): "a web page, so its download failed. Fetch it again",
    (b"version https://git-lfs",): "a Git LFS pointer. Fetch the file with `git lfs pull`",
    (b"PK\x03\x04",): "a zip archive. Unpack it, and give one of its files",
    (b"\x93NUMPY",): "a NumPy array, which has no words. Save it as word2vec text",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a Python pickle, which could run code. In gensim, save with `save_word2vec_format`"
    ),
}


@entry_point
def load(
    path: Source, limit: Count | None = None, encoding: str | None = None, *, progress: bool = False
) -> Model:
    """Open a .w2v, word2vec text or binary, GloVe or fastText file, or its first words."""
    return load_model(path, limit, encoding)


def as_vectors(vectors: VectorsSource, limit: int | None = None) -> Vectors:
    """What a public function does with its `vectors` argument."""
    return as_model(vectors, limit).vectors


def as_model(source: VectorsSource, limit: int | None = None, encoding: str | None = None) -> Model:
    if isinstance(source, Vectors | Model):
        return _first_words(Model(source) if isinstance(source, Vectors) else source, limit)
    return load_model(source, limit, encoding)


def paths_among(*arguments: object) -> list[Source]:
    """The arguments that name files, which an output must not replace."""
    return [argument for argument in arguments if isinstance(argument, str | os.PathLike)]


def load_vectors(path: Source, limit: int | None = None, encoding: str | None = None) -> Vectors:
    return load_model(path, limit, encoding).vectors


def load_model(
    path: Source,
    limit: int | None = None,
    encoding: str | None = None,
    *,
    scan: bool = True,
    unread: tuple[str, ...] = (),
) -> Model:
    """Vectors with their training record, if any. `limit` keeps the first words only.

    `scan=False` is for queries, which look for NaN in the rows that they use. It leaves the
    training arrays of a .w2v file unverified, as it does any that `unread` names.
    """
    if not is_standard_stream(path) and not Path(path).exists():
        raise W2vError(
            f"Cannot read {path}: no such file. Name your vectors with `vectors`, or make "
            "some with `w2v train CORPUS`."
        )
    if is_fasttext(path):
        return _first_words(read_fasttext_model(path, encoding), limit)
    if not _is_native(path):
        return Model(_load_foreign(path, limit, encoding))
    model = _first_words(read_model(path, () if scan else TRAINING_ARRAYS + unread), limit)
    if scan:
        check_values(model.vectors.matrix, model.vectors.vocabulary, name_of(path))
    return model


def _is_native(path: Source) -> bool:
    """Not through `open_bytes`, whose decompressors would add a tenth to a query's time."""
    if is_standard_stream(path) or not Path(path).is_file() or not os.access(path, os.R_OK):
        return False
    with Path(path).open("rb") as file:
        return is_container(file.read(32))


def _load_foreign(path: Source, limit: int | None, encoding: str | None) -> Vectors:
    with open_bytes(path) as stream:
        start = stream.read(SAMPLE_BYTES)
        _refuse_other_files(start, path)
        blocks = chain([start], iter(partial(stream.read, SAMPLE_BYTES), b""))
        return read_foreign(start, blocks, name_of(path), limit, encoding)


def _refuse_other_files(start: bytes, path: Source) -> None:
    if is_container(start) or start.startswith(MAGIC):
        kind = "a .w2v file" if is_container(start) else "a fastText model"
        raise W2vError(
            f"{name_of(path)} is {kind}, which is mapped into memory and cannot be piped or "
            "compressed. Give the path of the decompressed file."
        )
    opening = start[:100].lstrip()
    for signatures, description in _NOT_VECTORS.items():
        if opening.startswith(signatures):
            raise W2vError(f"{name_of(path)} holds no vectors: it is {description}.")


def _first_words(model: Model, limit: int | None) -> Model:
    vectors = model.vectors
    if limit is None or limit >= len(vectors.vocabulary):
        return model
    return replace(
        model,
        vectors=replace(
            vectors,
            vocabulary=vectors.vocabulary.first(limit),
            matrix=vectors.matrix[:limit],
            senses=vectors.senses and vectors.senses.first(limit),
        ),
        inputs=None if model.inputs is None else model.inputs[:limit],
        outputs=None if model.outputs is None else model.outputs[:limit],
    )
