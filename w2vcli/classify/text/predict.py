"""Predictions for any number of texts, in constant memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from w2vcli.classify.fasttext.classifier import FastTextClassifier
from w2vcli.classify.models import AnyClassifier, as_classifier
from w2vcli.classify.ner.tagger import Tagger
from w2vcli.classify.settings import Threshold
from w2vcli.classify.text.answer_table import AnswerTable
from w2vcli.classify.text.classifier import Classifier
from w2vcli.classify.text.predictions import PredictionStream
from w2vcli.errors import UsageError
from w2vcli.formats.loading import paths_among
from w2vcli.io.atomic import check_output
from w2vcli.io.choices import FileFormat
from w2vcli.io.opening import Source
from w2vcli.io.options import ReadOptions
from w2vcli.io.texts import open_texts
from w2vcli.machine import usable_cores
from w2vcli.report import counted, note
from w2vcli.settings import Count, entry_point
from w2vcli.threads import map_ahead
from w2vcli.vectors.embedding import BATCH_TEXTS, Coverage

MOST_THREADS = 8  # each holds a batch, and one thread reads and prints for all


@entry_point
def predict(
    classifier: AnyClassifier | Source,
    texts: Iterable[str] | Source,
    *,
    k: Count | None = None,
    threshold: Threshold = None,
    text_column: str | Sequence[str] | None = None,
    format: FileFormat = "auto",
    encoding: str | None = None,
    output: Source | None = None,
    progress: bool = False,
) -> PredictionStream:
    """The `k` likeliest labels of each text, line or row of a table, as soon as it arrives.

    Labels below `threshold` are left out. A tagger gives each text's entities instead.
    `output` saves a table with the answers as further columns, which leaves the result empty.
    """
    if output is not None:
        check_output(output, paths_among(classifier, texts))
    model = as_classifier(classifier)
    if isinstance(model, Tagger) and (k is not None or threshold is not None):
        raise UsageError("A tagger gives all the entities that it finds. Drop `k` and `threshold`.")
    options = ReadOptions(text_column=text_column, format=format, encoding=encoding)
    trained_on = model.origin.text_column if isinstance(model, Classifier) else None
    given, answers = open_texts(texts, options, trained_on), _Answers(model, k, threshold)
    names = ("entities",) if isinstance(model, Tagger) else ("prediction", "probability")
    table = None
    if given.table:
        table = AnswerTable(given.table, given.columns, names, answers, answers.report, progress)
    if output is None:
        ahead = isinstance(texts, list) or any(Path(path).is_file() for path in paths_among(texts))
        found = answers.stream(given.batches(BATCH_TEXTS), ahead, progress)
        return PredictionStream(found, table)
    if table is None:
        raise UsageError("`output` saves a table with its answers, but these texts are no table.")
    table.save(output)
    return PredictionStream(iter(()))


@dataclass
class _Answers:
    """Answers batches of texts, and counts what the notes at the end report."""

    model: AnyClassifier
    k: int | None
    threshold: float | None
    coverage: Coverage = field(default_factory=Coverage)
    blank: int = 0

    def __call__(self, texts: list[str]) -> Any:
        return self._tallied(self._answer(texts))

    def stream(self, batches: Iterator[list[str]], ahead: bool, progress: bool) -> Iterator[Any]:
        """`ahead` is not for a pipe, whose next batch may wait for the answer to this one."""
        answer = self._answer
        found = map_ahead(answer, batches, self._threads) if ahead else map(answer, batches)
        yield from counted(map(self._tallied, found), "Predicting", "texts", progress)
        self.report()

    @property
    def _threads(self) -> int:
        """Several only for the models that threads may share."""
        model = self.model
        shares = isinstance(model, FastTextClassifier) or (
            isinstance(model, Classifier) and not model.pooled
        )
        return min(usable_cores(), MOST_THREADS) if shares else 1

    def _answer(self, texts: list[str]) -> Any:
        if isinstance(self.model, Tagger):
            return self.model.predict(texts)
        return self.model.predict(texts, self.k, self.threshold)

    def _tallied(self, found: Any) -> Any:
        if not isinstance(self.model, Tagger):
            self.coverage += found.coverage
            self.blank += int(found.blank.sum())
        return found

    def report(self) -> None:
        self.coverage.report()
        if self.blank and isinstance(self.model, Classifier):
            note(f"Texts with no known word get the commonest label: {self.blank:,} did.")
