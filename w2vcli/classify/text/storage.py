"""A saved classifier: its vectors as in any `.w2v` file, and its own record and arrays."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from w2vcli.classify.data.examples import Example, ReadOptions
from w2vcli.classify.data.splitting import text_key
from w2vcli.classify.network import Layer
from w2vcli.classify.terms import Terms
from w2vcli.classify.text.model import Classifier, Head, Tuning
from w2vcli.errors import W2vError
from w2vcli.formats.container import Container, reading_container, write_container
from w2vcli.formats.native import pack_vectors, unpack_vectors
from w2vcli.io.opening import Source
from w2vcli.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Origin:
    """How a classifier was made: enough to score it later on the rows that it never saw."""

    settings: dict[str, Any] = field(default_factory=dict)
    relabelling: dict[str, str | None] = field(default_factory=dict)  # what --binary did
    trained: frozenset[int] = frozenset()  # `text_hash` of each train or dev text not in the test
    text_column: str | None = None
    label_column: str | None = None

    def read_with(self, options: ReadOptions) -> "Origin":
        return replace(self, text_column=options.text_column, label_column=options.label_column)


def text_hash(example: Example) -> int:
    digest = hashlib.sha256(text_key(example).encode()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


def save_classifier(classifier: Classifier, origin: Origin, path: Source) -> None:
    container = pack_vectors(classifier.vectors)
    container.arrays["classifier.shares"] = classifier.shares
    container.arrays["classifier.centre"] = classifier.centre
    container.arrays["classifier.trained"] = np.array(sorted(origin.trained), np.int64)
    container.record["classifier"] = {
        "labels": classifier.labels,
        "heads": [_pack_head(head, at, container) for at, head in enumerate(classifier.heads)],
        "origin": {key: value for key, value in vars(origin).items() if key != "trained"},
    }
    write_container(container, path)


def _pack_head(head: Head, number: int, container: Container) -> dict[str, Any]:
    """Add the head's arrays to the container, and return its record."""
    record: dict[str, Any] = {"unit_length": head.unit_length, "layers": len(head.layers)}
    arrays: dict[str, Any] = {}
    for depth, layer in enumerate(head.layers):
        arrays |= {f"weights.{depth}": layer.weights, f"bias.{depth}": layer.bias}
    if tuning := head.tuning:
        record["tuning"] = {"power": tuning.power}
        arrays |= {"terms": Vocabulary(tuning.terms.rows).to_bytes(), "term_rows": tuning.table}
    container.arrays |= {f"classifier.{number}.{name}": array for name, array in arrays.items()}
    return record


def load_classifier(path: Source) -> tuple[Classifier, Origin]:
    with reading_container(path) as container:
        if "classifier" not in container.record:
            raise W2vError(
                f"{path} holds vectors but no classifier. Train one with "
                f"`w2v sentiment DATA --vectors {path} -o MODEL`."
            )
        classifier = _unpack(container)
        classifier.predict([""])  # arrays that do not fit must fail here, not amid a stream
        trained = frozenset(container.arrays["classifier.trained"].tolist())
        return classifier, Origin(**container.record["classifier"]["origin"], trained=trained)


def _unpack(container: Container) -> Classifier:
    record = container.record["classifier"]
    shares, centre = (container.arrays[f"classifier.{name}"] for name in ("shares", "centre"))
    heads = [_unpack_head(head, at, container) for at, head in enumerate(record["heads"])]
    return Classifier(unpack_vectors(container), record["labels"], shares, centre, heads)


def _unpack_head(record: dict[str, Any], number: int, container: Container) -> Head:
    def array(name: str) -> Any:
        values = container.arrays[f"classifier.{number}.{name}"]
        if not np.isfinite(values).all():
            raise ValueError("a weight is not a number")
        return values

    layers = [Layer(array(f"weights.{d}"), array(f"bias.{d}")) for d in range(record["layers"])]
    if "tuning" not in record:
        return Head(record["unit_length"], layers)
    terms, table = Vocabulary.from_bytes(array("terms")), array("term_rows")
    index = dict(zip(terms, range(len(table)), strict=True))
    return Head(
        record["unit_length"], layers, Tuning(Terms(index), table, record["tuning"]["power"])
    )
