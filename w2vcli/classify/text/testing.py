"""A classifier's scores on labelled rows, counted batch by batch for any number of classes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats
from w2vcli.classify.data.examples import Examples
from w2vcli.classify.metrics import f1
from w2vcli.classify.text.calibration import BINS, calibration_gaps, indicators, label_bags

LEAST_CALIBRATED = 0.1  # with several labels a row, the mass of near zeros would hide any error


@dataclass(frozen=True)
class Scores:
    """A true label that the classifier lacks counts as missed."""

    accuracy: float  # the share of rows whose likeliest label is right
    micro_f1: float
    macro_f1: float
    majority_baseline: float  # the accuracy of the best constant answer
    calibration_error: float  # the mean gap between stated probability and share of right answers
    rows: int

    @classmethod
    def of(
        cls,
        examples: Examples,
        classes: list[str],
        answers: Iterable[tuple[Floats, NDArray[np.bool_]]],
        multi_label: bool,
    ) -> Self:
        """`answers` has batches of probabilities (rows, classes), with the labels given."""
        labels, done = label_bags(examples, classes), 0
        right, said = np.zeros((2, len(classes)), np.int64)
        gaps, judged, hits = np.zeros(BINS), 0, 0
        for probabilities, given in answers:
            rows = np.arange(len(given))
            truth = indicators(labels.take(done + rows), len(classes)) > 0
            best = rows, probabilities.argmax(axis=1)
            stated = probabilities >= LEAST_CALIBRATED if multi_label else best
            gaps += calibration_gaps(probabilities[stated], truth[stated])
            right += (given & truth).sum(axis=0)
            said += given.sum(axis=0)
            judged, hits = judged + len(truth[stated]), hits + int(truth[best].sum())
            done += len(rows)
        sizes = examples.class_sizes
        true = np.array([sizes[label] for label in classes])
        in_play = np.count_nonzero(said + true) + len(sizes.keys() - set(classes))
        return cls(
            hits / done,
            f1(int(right.sum()), int(said.sum()), sizes.total()),
            sum(map(f1, right.tolist(), said.tolist(), true.tolist())) / max(int(in_play), 1),
            max(sizes.values(), default=0) / done,
            float(np.abs(gaps).sum() / max(judged, 1)),
            done,
        )
