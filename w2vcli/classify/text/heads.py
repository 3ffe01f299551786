"""The heads of a classifier, each of which scores every class, and how they lie in a saved file."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.classify.network.layers import Layer
from w2vcli.classify.text.terms import Terms
from w2vcli.formats.container import Container
from w2vcli.text.vocabulary import Vocabulary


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
        def array(name: str) -> Any:
            values = container.arrays[f"{prefix}.{name}"]
            if not np.isfinite(values).all():
                raise ValueError("a weight is not a number")
            return values

        layers = [Layer(array(f"weights.{d}"), array(f"bias.{d}")) for d in range(record["layers"])]
        if "tuning" not in record:
            return cls(record["unit_length"], layers)
        table, power = array("term_rows"), record["tuning"]["power"]
        rows = dict(zip(Vocabulary.from_bytes(array("terms")), range(len(table)), strict=True))
        return cls(record["unit_length"], layers, TermEmbedding(Terms(rows), table, power))
