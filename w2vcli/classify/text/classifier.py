"""A trained text classifier, its `.w2v` file, and opening any classifier or tagger."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.classify.ngrams.model import NgramModel
from w2vcli.classify.predictions import (
    Explanation,
    Flags,
    Predictions,
    Verdict,
    activate,
    by_class,
    explanations,
    in_batches,
    ranked,
)
from w2vcli.classify.settings import Threshold
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.container import (
    OTHER_ENDINGS,
    Container,
    check_names,
    mapped_format,
    reading_container,
    write_container,
)
from w2vcli.formats.older import first_text_hashes, hash_listed_terms
from w2vcli.io.atomic import check_output
from w2vcli.io.opening import Source
from w2vcli.io.texts import checked_texts
from w2vcli.report import listing
from w2vcli.settings import Count, check, entry_point
from w2vcli.text.copies import is_among
from w2vcli.vectors.embedding import ABSENT, BATCH_TEXTS, Coverage

if TYPE_CHECKING:
    from w2vcli.classify.text.heads import PooledModel
    from w2vcli.classify.text.report import ClassifierReport

BATCH_SCORES = 1 << 22
TRAINED_ON = (
    "were its training or dev rows, so the classifier will do worse on new text. "
    "The fair score is the one that `w2v classify` printed."
)


def check_model_output(path: Source, inputs: Iterable[Source] = ()) -> None:
    """As `check_output`, for a classifier or tagger. Its name must not promise another format."""
    if re.fullmatch(OTHER_ENDINGS, suffix := Path(path).suffix.lower()):
        raise UsageError(
            f"A classifier or tagger is saved only in w2v's own format, not as {suffix}. "
            "End `output` in .w2v."
        )
    check_output(path, inputs)


@dataclass(frozen=True)
class Origin:
    """How a classifier was made: enough to score it later on the rows that it never saw."""

    settings: dict[str, Any] = field(default_factory=dict)
    text_column: str | Sequence[str] | None = None
    label_column: str | None = None
    relabelling: dict[str, str | None] = field(default_factory=dict)  # what `binary` did
    trained: Longs = field(default_factory=lambda: np.empty(0, np.int64))  # see `trained_hashes`
    # If it was cross-validated: by each text's hash, the answer of the fold that left it out.
    held_out: dict[int, Verdict] | None = None

    def __post_init__(self) -> None:
        for own in fields(self):
            check(own.name, getattr(self, own.name), own.type)
        check("relabelling", list(self.relabelling.values()), list[str | None])

    def were_trained_on(self, prints: np.ndarray, texts: Iterable[str]) -> Flags:
        """Whether each of these texts, with these `fingerprints`, or a near-copy was trained on."""
        found = is_among(prints["whole"], self.trained)
        if found.any() or not len(self.trained):
            return found
        return is_among(first_text_hashes(texts), self.trained)


class Predictor:
    """What `predict` can run: a classifier of ours or of fastText's, or a tagger."""

    labels: list[str]
    origin: Origin
    predict: Callable[..., Any]
    finds_entities = False

    @property
    def batch_size(self) -> int:
        return min(BATCH_TEXTS, BATCH_SCORES // len(self.labels) or 1)

    def linear_model(self) -> "NgramModel | PooledModel":
        raise UsageError(
            "`explain` needs a linear classifier of `w2v classify`, which adds up words' scores. "
            "It cannot explain a deep one, a fine-tuned one of 0.1.0, a tagger or fastText's files."
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.labels):,} labels ({listing(self.labels)})>"


@dataclass(frozen=True, repr=False, eq=False)
class Classifier(Predictor):
    """Its scores are the sum of its models'. The default has `ngrams` alone."""

    labels: list[str]
    priors: Floats  # each label's share of the training rows
    pooled: "PooledModel | None" = None
    ngrams: NgramModel | None = None
    thresholds: Floats | None = None  # of each label, if a text may have several
    may_give_none: bool = False  # whether some training rows had no label
    origin: Origin = field(default_factory=Origin)
    report: "ClassifierReport | None" = None  # a saved file does not keep it

    @property
    def multi_label(self) -> bool:
        return self.thresholds is not None

    @entry_point
    def predict(
        self,
        texts: Iterable[str],
        k: Count | None = None,
        threshold: Threshold = None,
        explain: bool = False,
    ) -> Predictions:
        """The `k` likeliest labels of each text, less those below `threshold`.

        Without `k` that is one label. If a text may have several, it is all that reach
        `threshold`, or without that, all that reach their own. `explain` adds the evidence.
        """
        answer = partial(self._answer, k=k, threshold=threshold, explain=explain)
        return in_batches(answer, list(checked_texts(texts)), self.batch_size)

    def _answer(
        self, texts: list[str], k: int | None, threshold: float | None, explain: bool
    ) -> Predictions:
        """A text with nothing known has the priors."""
        scores, blank, coverage = self.scores(texts)
        probabilities = activate(scores, self.multi_label)
        probabilities[blank] = self.priors
        found = self.decide(probabilities, k, threshold)
        why = self._explanations(texts, found, scores) if explain else ()
        return replace(found, texts=texts, blank=blank, coverage=coverage, explanations=why)

    def decide(
        self, probabilities: Floats, k: int | None = None, threshold: float | None = None
    ) -> Predictions:
        """The labels that these probabilities give. Two columns of `best` make each a list."""
        eligible = probabilities
        if self.thresholds is not None and not k:
            given = probabilities >= (self.thresholds if threshold is None else threshold)
            if threshold is None and not self.may_give_none:
                given[np.arange(len(given)), probabilities.argmax(axis=1)] |= ~given.any(axis=1)
            eligible, k = np.where(given, probabilities, -1), given.sum(axis=1).max(initial=2)
        best, chances = ranked(eligible, k or 1, threshold or 0)
        return Predictions(self.labels, best, chances, lambda: probabilities)

    def _explanations(
        self, texts: list[str], found: Predictions, scores: Floats
    ) -> list[Explanation]:
        """Only differences count in a softmax, so the score is the likeliest label's less the mean
        of the others'. If a text may have several labels, it is the sum of its labels' log odds."""
        classes, best = len(self.labels), found.best[:, : None if self.multi_label else 1]
        contrasts = by_class(best, 1, classes)
        if not self.multi_label:
            contrasts = (classes * contrasts - (best != ABSENT)) / (classes - 1)
        terms = self.linear_model().contributions(texts, contrasts)
        return explanations(terms, (scores * contrasts).sum(axis=1))

    def linear_model(self) -> "NgramModel | PooledModel":
        if self.ngrams and not self.pooled:
            return self.ngrams
        if self.pooled and self.pooled.is_frozen and not self.ngrams:
            return self.pooled
        return super().linear_model()

    def scores(self, texts: Sequence[str]) -> tuple[Floats, Flags, Coverage]:
        found = [model.scores(texts) for model in (self.pooled, self.ngrams) if model]
        scores, blanks, coverages = zip(*found, strict=True)
        return sum(scores[1:], scores[0]), np.all(blanks, axis=0), coverages[0]

    @entry_point
    def save(self, path: Source) -> None:
        """Write one file, which is all that `load_classifier` and `w2v predict` need."""
        check_model_output(path)
        write_container(self.to_container(), path)

    def to_container(self) -> Container:
        container, heads = self.pooled.pack() if self.pooled else (Container(), [])
        origin = dict(vars(self.origin))
        held_out = origin.pop("held_out", None)
        container.arrays["classifier.trained"] = origin.pop("trained")
        container.arrays["classifier.shares"] = self.priors
        record: dict[str, Any] = {"labels": self.labels, "heads": heads, "origin": origin}
        if held_out:
            record["held_out"] = list(held_out.items())
        if self.ngrams:
            record["ngrams"] = self.ngrams.pack(container)
        if self.thresholds is not None:
            record["may_give_none"] = self.may_give_none
            container.arrays["classifier.thresholds"] = self.thresholds
        container.record["classifier"] = record
        return container

    def __repr__(self) -> str:
        score = f"; test accuracy {self.report.test_accuracy:.1%}" if self.report else ""
        return f"{super().__repr__()[:-1]}{score}>"


@entry_point
def load_classifier(path: Source) -> Predictor:
    """Open what `w2v classify -o` or `w2v ner -o` wrote, or fastText's `.bin` or `.ftz`."""
    if mapped_format(path) == "fasttext":
        from w2vcli.classify.fasttext import FastTextClassifier  # the default starts sooner without

        return FastTextClassifier(path)
    with reading_container(path) as container:
        hash_listed_terms(container.arrays)
        if "tagger" in container.record:
            from w2vcli.classify.ner.tagger import unpack_tagger

            return unpack_tagger(container)
        if "classifier" in container.record:
            return _unpack(container)
    raise W2vError(
        f"{path} holds vectors but no classifier. Train one with "
        f"`w2v classify DATA --vectors {path} -o MODEL`."
    )


def as_classifier(given: Predictor | Source) -> Predictor:
    return given if isinstance(given, Predictor) else load_classifier(given)


def _unpack(container: Container) -> Classifier:
    record, arrays = container.record["classifier"], container.arrays
    labels = check_names(record["labels"])
    trained = container.array("classifier.trained", None, dtype="int64")
    priors, thresholds = container.array("classifier.shares", len(labels)), None
    if "classifier.thresholds" in arrays:
        thresholds = container.array("classifier.thresholds", len(labels))
    if not 0 <= priors.min() <= priors.max() <= 1:
        raise ValueError("the shares of its labels are not from 0 to 1")
    folds = record.get("held_out", ())
    held_out = {int(np.int64(key)): (tuple(given), float(p)) for key, (given, p) in folds}
    if not all(0 <= chance <= 1 for _, chance in held_out.values()):
        raise ValueError("its folds gave a probability that is not from 0 to 1")
    if not set(labels).issuperset(label for given, _ in held_out.values() for label in given):
        raise ValueError("its folds gave labels that it lacks")
    ngrams = NgramModel.unpack(container, record["ngrams"]) if "ngrams" in record else None
    pooled = None
    if record["heads"]:
        from w2vcli.classify.text.heads import PooledModel  # the default starts sooner without

        pooled = PooledModel.unpack(container, record["heads"])
    may_give_none = check("may_give_none", record.get("may_give_none", False), bool)
    origin = Origin(**record["origin"], trained=np.array(trained), held_out=held_out)
    classifier = Classifier(labels, priors, pooled, ngrams, thresholds, may_give_none, origin)
    # Arrays that do not fit must fail here, not amid a stream.
    if classifier.scores([""])[0].shape != (1, len(labels)):
        raise ValueError("it has not one score for each label")
    return classifier
