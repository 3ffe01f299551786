"""Classifiers over the mean of a text's word vectors, and how they lie in a saved file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, unit_rows
from w2vcli.classify.network.layers import Layer, class_scores
from w2vcli.classify.text.terms import Terms
from w2vcli.formats.container import Container
from w2vcli.formats.native import pack_vectors, unpack_vectors
from w2vcli.settings import Range, check
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.bags import Words
from w2vcli.vectors.embedding import Coverage, Lookup
from w2vcli.vectors.vectors import Vectors


@dataclass(frozen=True)
class TermEmbedding:
    """What fine-tuning learned: a row for each term of the training texts."""

    terms: Terms
    table: Floats
    power: float  # a text's rows are summed and divided by their number to this power


@dataclass(frozen=True)
class Head:
    """Scores a text's classes as layers([mean of the word vectors; pooled rows of the terms])."""

    unit_length: bool  # whether the mean is scaled to length 1
    layers: list[Layer]
    tuning: TermEmbedding | None = None

    def scaled(self, factor: float) -> Self:
        *inner, last = self.layers
        return replace(self, layers=[*inner, Layer(last.weights * factor, last.bias * factor)])

    def pack(self, container: Container, prefix: str) -> dict[str, Any]:
        """Add the arrays to the container, and return the head's record."""
        record: dict[str, Any] = {"unit_length": self.unit_length, "layers": len(self.layers)}
        arrays: dict[str, Any] = {}
        for depth, layer in enumerate(self.layers):
            arrays |= {f"weights.{depth}": layer.weights, f"bias.{depth}": layer.bias}
        if tuning := self.tuning:
            record["tuning"] = {"power": tuning.power}
            arrays |= {"terms": Vocabulary(tuning.terms.rows).to_bytes(), "term_rows": tuning.table}
        container.arrays |= {f"{prefix}.{name}": array for name, array in arrays.items()}
        return record

    @classmethod
    def unpack(cls, container: Container, prefix: str, record: dict[str, Any]) -> Self:
        layers = [
            Layer.unpack(container, f"{prefix}.weights.{depth}", f"{prefix}.bias.{depth}")
            for depth in range(record["layers"])
        ]
        if "tuning" not in record:
            return cls(record["unit_length"], layers)
        terms = container.index(f"{prefix}.terms")
        table = container.array(f"{prefix}.term_rows", len(terms), None)
        power = check("power", record["tuning"]["power"], Annotated[float, Range(0, 1)])
        return cls(record["unit_length"], layers, TermEmbedding(Terms(terms), table, power))


@dataclass(frozen=True, eq=False)
class PooledModel:
    """The mean of its heads' scores."""

    vectors: Vectors
    centre: Floats  # is subtracted from each word's vector
    heads: list[Head]

    def scores(self, texts: Sequence[str]) -> tuple[Floats, NDArray[np.bool_], Coverage]:
        """The scores (texts, classes), and which texts have no known word or term."""
        words = Words.cut(texts, self.vectors.text_tokenizer)
        lookup = Lookup.of(words, self.vectors)
        means, blank = lookup.means(self.centre), lookup.bags.sizes == 0
        scores = []
        for head in self.heads:
            inputs = unit_rows(means) if head.unit_length else means
            if tuning := head.tuning:
                bags = tuning.terms.bags(texts, words)
                inputs = np.hstack([inputs, bags.pooled(tuning.table, tuning.power)])
                blank &= bags.sizes == 0
            scores.append(class_scores(head.layers, inputs))
        return np.mean(scores, axis=0), blank, lookup.coverage

    def pack(self) -> tuple[Container, list[dict[str, Any]]]:
        """A container with the vectors and the arrays, and the heads' records."""
        container = pack_vectors(self.vectors)
        container.arrays["classifier.centre"] = self.centre
        heads = [head.pack(container, f"classifier.{at}") for at, head in enumerate(self.heads)]
        return container, heads

    @classmethod
    def unpack(cls, container: Container, records: list[dict[str, Any]]) -> Self:
        heads = [Head.unpack(container, f"classifier.{at}", r) for at, r in enumerate(records)]
        vectors = unpack_vectors(container)
        return cls(vectors, container.array("classifier.centre", vectors.dim), heads)
