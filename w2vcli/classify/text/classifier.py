"""A trained text classifier, and its file: the vectors as in any `.w2v`, plus its own arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.classify.network.layers import class_scores, softmax
from w2vcli.classify.settings import DEFAULT_K, Threshold
from w2vcli.classify.text.heads import Head
from w2vcli.classify.text.predictions import Predictions
from w2vcli.classify.text.report import ClassifierReport
from w2vcli.errors import W2vError
from w2vcli.formats.container import reading_container, write_container
from w2vcli.formats.native import pack_vectors, unpack_vectors
from w2vcli.io.atomic import check_output
from w2vcli.io.opening import Source
from w2vcli.io.texts import checked_texts
from w2vcli.report import listing
from w2vcli.settings import Count, entry_point
from w2vcli.vectors.bags import Words
from w2vcli.vectors.embedding import BATCH_TEXTS, Coverage, Lookup
from w2vcli.vectors.vectors import Vectors


@dataclass(frozen=True)
class Origin:
    """How a classifier was made: enough to score it later on the rows that it never saw."""

    settings: dict[str, Any] = field(default_factory=dict)
    text_column: str | Sequence[str] | None = None
    label_column: str | None = None
    relabelling: dict[str, str | None] = field(default_factory=dict)  # what `binary` did
    trained: Longs = field(default_factory=lambda: np.empty(0, np.int64))  # see `trained_hashes`


@dataclass(frozen=True, repr=False, eq=False)
class Classifier:
    """Linear or deep, frozen or fine-tuned: the softmax of the mean of its heads' scores."""

    vectors: Vectors
    labels: list[str]
    priors: Floats  # each label's share of the training rows
    centre: Floats  # is subtracted from each word's vector
    heads: list[Head]
    origin: Origin = field(default_factory=Origin)
    report: ClassifierReport | None = None  # a saved file does not keep it

    @entry_point
    def predict(
        self, texts: Iterable[str], k: Count = DEFAULT_K, threshold: Threshold = None
    ) -> Predictions:
        """The `k` likeliest labels of each text, less those below `threshold`."""
        texts = list(checked_texts(texts))
        probabilities = np.empty((len(texts), len(self.labels)), np.float32)
        blank, coverage = np.empty(len(texts), bool), Coverage()
        for start in range(0, len(texts), BATCH_TEXTS):
            batch = slice(start, start + BATCH_TEXTS)
            probabilities[batch], blank[batch], covered = self._forward(texts[batch])
            coverage += covered
        probabilities[blank] = self.priors
        return Predictions.of(texts, self.labels, probabilities, blank, coverage, k, threshold)

    def _forward(self, texts: list[str]) -> tuple[Floats, Any, Coverage]:
        words = Words.of(map(self.vectors.tokenize, texts))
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
        return softmax(np.mean(scores, axis=0)), blank, lookup.coverage

    @entry_point
    def save(self, path: Source) -> None:
        """Write one file, vectors included, for `load_classifier` and `w2v predict`."""
        check_output(path)
        container, origin = pack_vectors(self.vectors), dict(vars(self.origin))
        container.arrays |= {
            "classifier.trained": origin.pop("trained"),
            "classifier.shares": self.priors,
            "classifier.centre": self.centre,
        }
        heads = [head.pack(container, f"classifier.{at}") for at, head in enumerate(self.heads)]
        container.record["classifier"] = {"labels": self.labels, "heads": heads, "origin": origin}
        write_container(container, path)

    def __repr__(self) -> str:
        score = f"; test accuracy {self.report.test_accuracy:.1%}" if self.report else ""
        return f"<Classifier of {len(self.labels):,} labels ({listing(self.labels)}){score}>"


def read_classifier(path: Source) -> Classifier:
    with reading_container(path) as container:
        if "classifier" not in container.record:
            raise W2vError(
                f"{path} holds vectors but no classifier. Train one with "
                f"`w2v sentiment DATA --vectors {path} -o MODEL`."
            )
        record, arrays = container.record["classifier"], container.arrays
        origin = record["origin"] | {"trained": np.array(arrays["classifier.trained"])}
        classifier = Classifier(
            unpack_vectors(container),
            record["labels"],
            arrays["classifier.shares"],
            arrays["classifier.centre"],
            [Head.unpack(container, f"classifier.{n}", h) for n, h in enumerate(record["heads"])],
            Origin(**origin),
        )
        classifier.predict([""])  # arrays that do not fit must fail here, not amid a stream
        return classifier
