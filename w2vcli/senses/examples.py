"""For each sense, the passage of a corpus whose context is nearest to the sense's centre."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from w2vcli.arrays import Floats, Ids
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.choices import FileFormat
from w2vcli.io.opening import Source
from w2vcli.io.options import ReadOptions
from w2vcli.senses.choosing import inventory_of
from w2vcli.senses.text import SharedText, read_shared_text
from w2vcli.settings import entry_point
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.lookup import find_term
from w2vcli.vectors.vectors import Vectors

_REACH = 7  # words on each side


@entry_point
def with_examples(
    vectors: VectorsSource,
    corpus: Source | Sequence[Source],
    *,
    words: Sequence[str] | None = None,
    encoding: str | None = None,
    text_column: str | Sequence[str] | None = None,
    format: FileFormat = "auto",
) -> Vectors:
    """The vectors with examples from this corpus only: for the senses of `words`, or for all."""
    vectors = as_vectors(vectors)
    inventory = inventory_of(vectors)
    rows = [t.row for word in words or () if (t := find_term(vectors, word)) and t.row is not None]
    owners = np.where(words is None or np.isin(inventory.owners, rows), inventory.owners, -1)
    reading = ReadOptions(encoding=encoding, text_column=text_column, format=format)
    text = read_shared_text(corpus, vectors, inventory.space, reading)
    examples = find_examples(text, owners, inventory.centres)
    return replace(vectors, senses=replace(inventory, examples=examples))


def find_examples(text: SharedText, owners: Ids, centres: Floats) -> Vocabulary:
    """`owners` are rows of the vectors. A sense that the text never uses gets an empty passage."""
    examples = [""] * len(owners)
    for samples in text.samples(np.isin(text.rows, owners)):
        for word, sample in samples:
            senses = np.flatnonzero(owners == text.rows[word])
            contexts, positions = text.contexts(sample)
            cosines = contexts[:, : centres.shape[1]] @ centres[senses].T
            labels = cosines.argmax(axis=1)
            for label in np.unique(labels):
                best = np.where(labels == label, cosines[:, label], -np.inf).argmax()
                examples[senses[label]] = _passage(text, positions[best])
    return Vocabulary(examples)


def _passage(text: SharedText, position: int) -> str:
    start = max(0, position - _REACH)
    ids = text.corpus.ids[start : position + _REACH + 1]
    lines = np.cumsum(ids < 0)
    own_line = ids[(lines == lines[position - start]) & (ids >= 0)]
    return " ".join(text.corpus.vocabulary[word] for word in own_line.tolist())
