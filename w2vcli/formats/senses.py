"""Senses in files: a part of their own in a `.w2v`, and rows such as `bank#2` for other tools."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from w2vcli.formats.container import Container
from w2vcli.report import note
from w2vcli.settings import Range, check
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.inventory import ContextSpace, Inventory, sense_label, split_label
from w2vcli.vectors.vectors import Vectors


def pack_senses(senses: Inventory, container: Container) -> None:
    container.record["senses"] = {"window": senses.space.window}
    container.arrays |= {
        "senses.owners": senses.owners,
        "senses.vectors": senses.vectors,
        "senses.centres": senses.centres,
        "senses.shares": senses.shares,
        "senses.examples": senses.examples.to_bytes(),
        "senses.idf": senses.space.idf,
        "senses.mean": senses.space.mean,
        "senses.whitening": senses.space.whitening,
    }


def unpack_senses(container: Container, vectors: Vectors) -> Inventory | None:
    if "senses" not in container.record:
        return None
    examples = container.words("senses.examples")
    size, dim = len(examples), vectors.dim
    owners = container.array("senses.owners", size, dtype="int32")
    if np.diff(owners.astype(int), prepend=0, append=len(vectors) - 1).min() < 0:
        raise ValueError("the words of its senses are out of order or of range")
    space = ContextSpace(
        check("window", container.record["senses"]["window"], Annotated[int, Range(1, 1_000)]),
        container.array("senses.idf", len(vectors)),
        container.array("senses.mean", dim),
        container.array("senses.whitening", dim, dim),
    )
    rows, centres = (container.array(f"senses.{n}", size, dim) for n in ("vectors", "centres"))
    return Inventory(owners, rows, centres, container.array("senses.shares", size), examples, space)


def with_sense_rows(vectors: Vectors) -> Vectors:
    """The words, and then their senses. A real word that is spelt like a sense keeps its row."""
    senses, words = vectors.senses, vectors.vocabulary
    if senses is None or not len(senses.owners):
        return vectors
    indices = np.arange(len(senses.owners)) - np.searchsorted(senses.owners, senses.owners)
    labels = [sense_label(words[row], k) for row, k in zip(senses.owners, indices, strict=True)]
    free = [at for at, label in enumerate(labels) if label not in words]
    note(f"After the words come {len(free):,} senses, as rows such as {labels[0]}.")
    return replace(
        vectors,
        vocabulary=Vocabulary([*words, *(labels[at] for at in free)]),
        matrix=np.concatenate([vectors.matrix, senses.vectors[free]]),
        senses=None,
    )


def without_sense_rows(vectors: Vectors) -> Vectors:
    """The reverse, for an exported file that is to get new senses."""
    words = vectors.vocabulary

    def is_sense(word: str) -> bool:
        label = split_label(word) if "#" in word else None
        return label is not None and all(
            needed in words
            for needed in (label[0], sense_label(label[0], 0), sense_label(label[0], 1))
        )

    kept = [row for row, word in enumerate(words) if not is_sense(word)]
    if len(kept) == len(words):
        return vectors
    note(f"Leaving out the {len(words) - len(kept):,} rows of the vectors' earlier senses.")
    return Vectors(Vocabulary(words[row] for row in kept), vectors.matrix[kept])
