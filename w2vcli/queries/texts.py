"""A vector for each text of a list, or for each line or row of a file of any length."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import write_array_header_1_0

from w2vcli.arrays import Floats
from w2vcli.errors import UsageError
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.atomic import check_output, replacing
from w2vcli.io.opening import Source, check_one_stream, is_standard_stream, paths_among
from w2vcli.io.options import ReadOptions
from w2vcli.io.texts import open_texts
from w2vcli.machine import usable_cores
from w2vcli.report import counted, note
from w2vcli.settings import entry_point
from w2vcli.threads import map_ahead, one_blas_thread
from w2vcli.vectors.embedding import BATCH_TEXTS, DEFAULT_POOLING, Embedder, Pooling

TextsSource = Iterable[str] | Source
_JOINED_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class SavedRows:
    path: Path
    rows: int
    dim: int


@entry_point
def embed(
    vectors: VectorsSource,
    texts: TextsSource,
    *,
    pooling: Pooling = DEFAULT_POOLING,
    normalize: bool = False,
    output: Source | None = None,
    progress: bool = False,
    **reading: Any,
) -> Floats | SavedRows:
    """A vector for each text, or zeros. `texts` is a list, a file of lines, or a table.

    `best` pooling weights words by rarity and takes out what all share; `mean` is the plain mean.
    With `output` (.npy or .tsv) the rows are saved as they are made, in constant memory.
    """
    if output is not None:
        check_output(output, paths_among(vectors, texts))
        if not _is_npy(output) and Path(output).suffix.lower() not in (".tsv", ".txt"):
            raise UsageError(f"Cannot tell how to write {output}: end its name in .npy or .tsv.")
    check_one_stream(*paths_among(vectors, texts))
    embedder = Embedder(loaded := as_vectors(vectors), normalize, pooling)
    opened = open_texts(texts, ReadOptions.of(reading))
    batches = counted(opened.batches(BATCH_TEXTS), "Embedding", "texts")
    if output is not None:
        made = map_ahead(embedder.embed_block, _joined(batches), usable_cores())
        blocks = _reported(embedder, made)
        with one_blas_thread():
            return SavedRows(Path(output), _save(blocks, loaded.dim, output), loaded.dim)
    [rows] = _reported(embedder, [embedder.embed(list(chain.from_iterable(batches)))])
    return rows


@entry_point
def embed_batches(
    vectors: VectorsSource,
    texts: TextsSource,
    *,
    pooling: Pooling = DEFAULT_POOLING,
    normalize: bool = False,
    **reading: Any,
) -> Iterator[Floats]:
    """The rows of `embed`, a block at a time, as soon as their lines arrive."""
    check_one_stream(*paths_among(vectors, texts))
    embedder = Embedder(as_vectors(vectors), normalize, pooling)
    batches = open_texts(texts, ReadOptions.of(reading)).batches(BATCH_TEXTS)
    return _reported(embedder, map(embedder.embed, batches))


def as_tsv(rows: Floats) -> str:
    line = "\t".join(["%.6g"] * rows.shape[1]) + "\n"
    return "".join(line % tuple(row) for row in rows.tolist())


def _joined(batches: Iterable[list[str]]) -> Iterator[list[str]]:
    """A pipe or a table gives its texts in batches too small to be worth a thread."""
    texts, characters = list[str](), 0
    for batch in batches:
        texts += batch
        characters += sum(map(len, batch))
        if len(texts) >= BATCH_TEXTS or characters > _JOINED_CHARACTERS:
            yield texts
            texts, characters = [], 0
    yield texts


def _reported(embedder: Embedder, blocks: Iterable[Floats]) -> Iterator[Floats]:
    yield from blocks
    embedder.coverage.report()
    if embedder.blank:
        note(f"Lines with no known word get a vector of zeros: {embedder.blank:,} did.")


def _is_npy(path: Source) -> bool:
    return is_standard_stream(path) or Path(path).suffix.lower() == ".npy"


def _save(batches: Iterable[Floats], dim: int, path: Source) -> int:
    header, count = {"descr": np.dtype(np.float32).str, "fortran_order": False}, 0
    with replacing(path) as scratch, scratch.open("wb") as file:
        if npy := _is_npy(path):
            write_array_header_1_0(file, header | {"shape": (0, dim)})
        for rows in batches:
            file.write(rows.data if npy else as_tsv(rows).encode())
            os.fsync(file.fileno())  # while later rows are made, and not all at the end
            count += len(rows)
        if npy:
            file.seek(0)  # NumPy pads the header, so that the number of rows can grow in place
            write_array_header_1_0(file, header | {"shape": (count, dim)})
    return count
