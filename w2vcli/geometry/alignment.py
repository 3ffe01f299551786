"""`align`: one set of vectors turned into the space of another, and the words that moved."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.formats.export import check_export, choose_format, save
from w2vcli.formats.loading import VectorsSource, as_model, as_vectors, paths_among
from w2vcli.geometry.change import distances, neighbour_overlap
from w2vcli.geometry.shared import Pairs, SharedWords
from w2vcli.io.atomic import note_saved
from w2vcli.io.opening import Source, check_one_stream
from w2vcli.report import busy, listing, note
from w2vcli.settings import Count, entry_point
from w2vcli.vectors.lookup import term_at
from w2vcli.vectors.query import Query, search
from w2vcli.vectors.vectors import Vectors

DEFAULT_MOVED = 50
ANCHORS = 5_000  # the commonest shared words fix the rotation; given pairs all do
_SHOWN_NEIGHBOURS = 5
_SHOWN_AMONG = 10_000  # the commonest words; rarer neighbours are mostly other spellings


@dataclass(frozen=True)
class Moved:
    word: str
    counterpart: str  # as the second vectors spell it
    distance: float  # from 0 to 1, discounted for rarity
    cosine: float  # of its two vectors, once they are aligned
    neighbours_a: list[str]
    neighbours_b: list[str]


@dataclass(frozen=True)
class Alignment:
    vectors: Vectors  # the second, in the space of the first
    rotation: Floats  # `vectors.matrix` is the second's matrix times this
    shared_words: int
    neighbour_overlap: float
    moved: list[Moved]  # the largest distance first

    def __repr__(self) -> str:
        return (
            f"Alignment({self.shared_words:,} shared words, neighbour overlap "
            f"{self.neighbour_overlap:.3f}, moved: {listing([m.word for m in self.moved])})"
        )

    def to_json(self) -> dict[str, Any]:
        figures = {"shared_words": self.shared_words, "neighbour_overlap": self.neighbour_overlap}
        return figures | {"moved": [asdict(moved) for moved in self.moved]}


@entry_point
def align(
    first: VectorsSource,
    second: VectorsSource,
    *,
    pairs: Pairs | None = None,
    n: Count = DEFAULT_MOVED,
    limit: Count | None = None,
    encoding: str | None = None,
    output: Source | None = None,
    force: bool = False,
    progress: bool = False,
) -> Alignment:
    """Rotate `second` into the space of `first`, and list the `n` words that moved most.

    `pairs`, a list or a file, matches the words of two languages. `output` gets the turned vectors.
    """
    inputs = paths_among(first, second, pairs)
    check_one_stream(*inputs)
    if output is not None:
        kind = choose_format(output, otherwise="w2v")
        check_export(Path(output), kind, inputs, force)
    models = as_model(first, limit), as_model(second, limit)
    a, b = (model.vectors for model in models)
    with busy("Aligning"):
        shared = SharedWords.of(a, b, pairs, encoding)
        units_a, units_b = unit_rows(a.matrix[shared.rows_a]), unit_rows(b.matrix[shared.rows_b])
        anchors = slice(ANCHORS if pairs is None else None)
        rotation = procrustes(units_b[anchors], units_a[anchors])
        turned = _turned(b, rotation)
    if output is not None:
        save(turned, output, kind)
        note_saved(output)

    distance = distances(*models, shared)
    farthest = np.argsort(-distance, kind="stable")[:n]
    rows_a, rows_b = shared.rows_a[farthest], shared.rows_b[farthest]
    moved = map(
        Moved,
        [a.vocabulary[row] for row in rows_a],
        [b.vocabulary[row] for row in rows_b],
        distance[farthest].tolist(),
        np.vecdot(units_a[farthest], unit_rows(turned.matrix[rows_b])).tolist(),
        _neighbours(a, rows_a),
        _neighbours(b, rows_b),
    )
    overlap = neighbour_overlap(units_a, units_b)
    return Alignment(turned, rotation, len(shared), overlap, list(moved))


def procrustes(source: Floats, target: Floats) -> Floats:
    """The orthogonal R that minimises ‖source R − target‖: U Vᵀ, where sourceᵀ target = U Σ Vᵀ."""
    u, _, vt = np.linalg.svd((source.T @ target).astype(float), full_matrices=False)
    return np.asarray(u @ vt, np.float32)


def _turned(vectors: Vectors, rotation: Floats) -> Vectors:
    if (dim := rotation.shape[1]) < vectors.dim:
        note(f"The second vectors go from {vectors.dim} dimensions to {dim}, so cosines change.")
    if vectors.senses:
        note("The aligned vectors have no senses; `w2v train-senses` adds them again.")
    subwords = vectors.subwords
    subwords = subwords and replace(subwords, matrix=subwords.matrix @ rotation)
    return replace(vectors, matrix=vectors.matrix @ rotation, subwords=subwords, senses=None)


def _neighbours(vectors: Vectors, rows: Longs) -> list[list[str]]:
    common = as_vectors(vectors, _SHOWN_AMONG)
    terms = [term_at(vectors, row) for row in rows.tolist()]
    queries = [
        Query([term if row < len(common) else term._replace(row=None)])
        for row, term in zip(rows, terms, strict=True)
    ]
    return [[word for word, _ in near] for near in search(common, queries, _SHOWN_NEIGHBOURS)]
