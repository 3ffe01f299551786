"""A result for each line of a file of any length, in constant memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.lib.format import write_array_header_1_0

from w2vcli.arrays import Floats
from w2vcli.classify.text.model import Classifier, Predictions
from w2vcli.errors import UsageError
from w2vcli.io.atomic import replacing
from w2vcli.io.lines import arriving_lines
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.report import note
from w2vcli.vectors.embedding import BATCH_TEXTS, Coverage, embed_texts
from w2vcli.vectors.vectors import Vectors


def predict_lines(
    classifier: Classifier, path: Source, encoding: str | None = None
) -> Iterator[tuple[list[str], Predictions]]:
    """Batches of lines with their predictions, as soon as the lines arrive."""
    coverage, blank = Coverage(), 0
    for lines in _batches(path, encoding):
        found = classifier.predict(lines)
        coverage, blank = coverage + found.coverage, blank + int(found.blank.sum())
        yield lines, found
    coverage.report()
    if blank:
        note(f"Lines with no known word get the commonest label and its share: {blank:,} did.")


def embed_lines(
    vectors: Vectors, path: Source, normalize: bool = False, encoding: str | None = None
) -> Iterator[Floats]:
    coverage, blank = Coverage(), 0
    for lines in _batches(path, encoding):
        rows, covered = embed_texts(lines, vectors, normalize)
        coverage, blank = coverage + covered, blank + int((~rows.any(axis=1)).sum())
        yield rows
    coverage.report()
    if blank:
        note(f"Lines with no known word get a vector of zeros: {blank:,} did.")


def _batches(path: Source, encoding: str | None) -> Iterator[list[str]]:
    for lines in arriving_lines(path, encoding):
        for start in range(0, len(lines), BATCH_TEXTS):
            yield lines[start : start + BATCH_TEXTS]


def as_tsv(rows: Floats) -> str:
    line = "\t".join(["%.6g"] * rows.shape[1]) + "\n"
    return "".join(line % tuple(row) for row in rows.tolist())


def save_rows(batches: Iterable[Floats], dim: int, path: Source) -> None:
    """As a NumPy array, or as TSV if the name asks for that."""
    suffix = ".npy" if is_standard_stream(path) else Path(path).suffix.lower()
    if suffix not in (".npy", ".tsv", ".txt"):
        raise UsageError(f"Cannot tell how to write {path}: end its name in .npy or .tsv.")
    with replacing(path) as scratch, scratch.open("wb") as file:
        if suffix != ".npy":
            file.writelines(as_tsv(rows).encode() for rows in batches)
            return
        header = {"descr": np.dtype(np.float32).str, "fortran_order": False}
        write_array_header_1_0(file, header | {"shape": (0, dim)})
        count = 0
        for rows in batches:
            file.write(rows.tobytes())
            count += len(rows)
        file.seek(0)  # NumPy pads the header, so that the number of rows can grow in place
        write_array_header_1_0(file, header | {"shape": (count, dim)})
