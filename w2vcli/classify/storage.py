"""A saved classifier: its vectors as in any `.w2v` file, and its own record and arrays."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from w2vcli.classify.data.examples import Example, ReadOptions
from w2vcli.classify.model import Classifier, Tuning
from w2vcli.classify.network import Layer
from w2vcli.errors import W2vError
from w2vcli.formats.container import Container, reading_container, write_container
from w2vcli.formats.native import pack_vectors, unpack_vectors
from w2vcli.formats.opening import Source
from w2vcli.vocabulary import Vocabulary


@dataclass(frozen=True)
class Origin:
    """How a classifier was made: enough to score it later on the rows that it never saw."""

    settings: dict[str, Any] = field(default_factory=dict)
    relabelling: dict[str, str | None] = field(default_factory=dict)  # what --binary did
    digest: str = ""  # of the rows that were read for training, before any were held out
    test_rows: list[int] = field(default_factory=list)  # those of them held out for the test
    text_column: str | None = None
    label_column: str | None = None

    def read_with(self, options: ReadOptions) -> "Origin":
        return replace(self, text_column=options.text_column, label_column=options.label_column)


def digest_of(examples: Sequence[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps([example.text, example.label]).encode())
    return digest.hexdigest()


def save_classifier(classifier: Classifier, origin: Origin, path: Source) -> None:
    container = pack_vectors(classifier.vectors)
    record: dict[str, Any] = {
        "labels": classifier.labels,
        "unit_length": classifier.unit_length,
        "layers": len(classifier.layers),
    }
    arrays: dict[str, Any] = {"shares": classifier.shares, "centre": classifier.centre}
    for depth, layer in enumerate(classifier.layers):
        arrays |= {f"weights.{depth}": layer.weights, f"bias.{depth}": layer.bias}
    if tuning := classifier.tuning:
        record["tuning"] = {"ngrams": tuning.ngrams, "power": tuning.power}
        arrays |= {"terms": Vocabulary(tuning.index).to_bytes(), "term_rows": tuning.table}
    container.record["classifier"] = record | {"origin": asdict(origin)}
    container.arrays |= {f"classifier.{name}": array for name, array in arrays.items()}
    write_container(container, path)


def load_classifier(path: Source) -> tuple[Classifier, Origin]:
    with reading_container(path) as container:
        if "classifier" not in container.record:
            raise W2vError(
                f"{path} holds vectors but no classifier. Train one with "
                f"`w2v sentiment DATA --vectors {path} -o MODEL`."
            )
        classifier = _unpack(container)
        _check(classifier)
        return classifier, Origin(**container.record["classifier"]["origin"])


def _unpack(container: Container) -> Classifier:
    record = container.record["classifier"]
    arrays = {name.removeprefix("classifier."): array for name, array in container.arrays.items()}
    layers = [Layer(arrays[f"weights.{d}"], arrays[f"bias.{d}"]) for d in range(record["layers"])]
    tuning = None
    if "tuning" in record:
        index = {term: row for row, term in enumerate(Vocabulary.from_bytes(arrays["terms"]))}
        tuning = Tuning(index, arrays["term_rows"], **record["tuning"])
    parts = record["labels"], arrays["shares"], arrays["centre"], record["unit_length"]
    return Classifier(unpack_vectors(container), *parts, layers, tuning)


def _check(classifier: Classifier) -> None:
    """Arrays that do not fit together raise ValueError here, not in the middle of a stream."""
    tuning = classifier.tuning
    if tuning and len(tuning.index) != len(tuning.table):
        raise ValueError(f"{len(tuning.index)} terms but {len(tuning.table)} rows")
    learned = [array for layer in classifier.layers for array in layer]
    if not all(np.isfinite(array).all() for array in learned + ([tuning.table] if tuning else [])):
        raise ValueError("a weight is not a number")
    classifier.predict([""])
