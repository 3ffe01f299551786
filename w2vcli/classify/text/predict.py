"""Answering any number of texts with a classifier or tagger, in constant memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import IO, Any

from w2vcli.classify.predictions import MOST_THREADS, Prediction, Predictions
from w2vcli.classify.settings import Threshold
from w2vcli.classify.text.classifier import TRAINED_ON, Classifier, Predictor, as_classifier
from w2vcli.errors import UsageError
from w2vcli.io.atomic import check_output
from w2vcli.io.opening import Source, paths_among
from w2vcli.io.options import ReadOptions
from w2vcli.io.tables.table import Batch
from w2vcli.io.tables.writing import save_table, write_table
from w2vcli.io.texts import OpenedTexts, open_texts
from w2vcli.machine import usable_cores
from w2vcli.report import Advance, counted, note, progress, warn
from w2vcli.settings import Count, entry_point
from w2vcli.text.copies import fingerprints
from w2vcli.text.entities import Mention, TaggedTexts
from w2vcli.threads import map_ahead
from w2vcli.vectors.embedding import BATCH_TEXTS, Coverage

AnyPredictions = Predictions | TaggedTexts
SAMPLE_TEXTS = 1000  # that are looked for among the training rows
LEAST_TRAINED_ROWS, LEAST_TRAINED_SHARE = 10, 0.1  # fewer may be chance: short texts recur


@entry_point
def predict(
    classifier: Predictor | Source,
    texts: Iterable[str] | Source,
    *,
    k: Count | None = None,
    threshold: Threshold = None,
    explain: bool = False,
    output: Source | None = None,
    progress: bool | None = False,
    **reading: Any,
) -> "PredictionStream":
    """The `k` likeliest labels of each text, line or row of a table, as soon as it arrives.

    Labels below `threshold` are left out. A tagger gives each text's entities instead.
    `explain` adds the words that carried each answer, as its `explanation`.
    `output` saves a table with the answers as further columns, which leaves the result empty.
    """
    if output is not None:
        check_output(output, paths_among(classifier, texts))
    options, model = ReadOptions.of(reading), as_classifier(classifier)
    wishes = {"k": k, "threshold": threshold, "explain": explain or None}
    asked: dict[str, Any] = {name: wish for name, wish in wishes.items() if wish is not None}
    if explain:
        model.linear_model()  # refuses before any text is read
    if model.finds_entities and asked:
        raise UsageError("A tagger gives all the entities that it finds. Drop `k` and `threshold`.")
    answer = partial(model.predict, **asked)
    trained_on = None if model.finds_entities else model.origin.text_column
    columns = ["entities"] if model.finds_entities else ["prediction", "probability"]
    columns += ["because"] * explain
    # A pipe is not read ahead, as its next batch may wait for the answer to this one.
    ahead = isinstance(texts, list) or any(Path(path).is_file() for path in paths_among(texts))
    given = open_texts(texts, options, trained_on)
    stream = PredictionStream(model, answer, columns, given, ahead, progress)
    if output is not None:
        stream.write_table(output)
    return stream


@dataclass(repr=False)
class PredictionStream:
    """Iterate once, for the answer to each text, or over `batches`, which is faster."""

    model: Predictor
    answer: Callable[[list[str]], AnyPredictions]
    columns: list[str]  # that a table gains
    texts: OpenedTexts
    reads_ahead: bool
    shows_progress: bool | None  # None leaves it to the caller's own setting

    def __post_init__(self) -> None:
        self._coverage, self._blank = Coverage(), 0
        self._sample, self._stride = list[str](), 1
        self.batches = self._batches()

    def __iter__(self) -> Iterator[Prediction | list[Mention]]:
        return (prediction for batch in self.batches for prediction in batch)

    def to_json(self) -> Iterator[dict[str, Any]]:
        return (item for batch in self.batches for item in batch.to_json())

    def write_table(self, output: Source | IO[bytes]) -> None:
        """In place of iterating: the texts' table, with the answers as further columns."""
        if not (table := self.texts.table):
            raise UsageError("`output` saves a table with its answers, but this input is no table.")
        with progress("Predicting", None, "texts", self.shows_progress) as advance:
            cells = partial(self._cells, advance)
            if isinstance(output, str | PathLike):
                save_table(table, output, self.columns, cells)
            else:
                write_table(table, output, self.columns, cells)
        self.batches = iter(())
        self._report()

    def _cells(self, advance: Advance, batch: Batch) -> list[tuple[Any, ...]]:
        """A row without text gets empty cells."""
        every = batch.texts(self.texts.columns)
        texts, rows = list(filter(str.strip, every)), []
        for start in range(0, len(texts), BATCH_TEXTS):
            rows += self._tallied(self.answer(texts[start : start + BATCH_TEXTS])).cells()
        advance(len(every))
        answers, empty = iter(rows), (None,) * len(self.columns)
        return list(zip(*(next(answers) if text.strip() else empty for text in every), strict=True))

    def _batches(self) -> Iterator[AnyPredictions]:
        model, answer, batches = self.model, self.answer, self.texts.batches(BATCH_TEXTS)
        in_python = model.finds_entities or (isinstance(model, Classifier) and model.pooled)
        threads = 1 if in_python else min(usable_cores(), MOST_THREADS)
        found = map_ahead(answer, batches, threads) if self.reads_ahead else map(answer, batches)
        yield from counted(map(self._tallied, found), "Predicting", "texts", self.shows_progress)
        self._report()

    def _tallied(self, found: AnyPredictions) -> AnyPredictions:
        if isinstance(found, Predictions):
            self._coverage += found.coverage
            self._blank += int(found.blank.sum())
            self._sample += filter(None, found.texts[:: self._stride])
            while len(self._sample) > SAMPLE_TEXTS:
                self._sample, self._stride = self._sample[::2], 2 * self._stride
        return found

    def _report(self) -> None:
        if not isinstance(self.model, Classifier):
            return
        self._coverage.report()
        if self._blank:
            note(f"Texts with no known word get the commonest label: {self._blank:,} did.")
        seen = self.model.origin.were_trained_on(fingerprints(self._sample), self._sample)
        if seen.sum() >= max(LEAST_TRAINED_ROWS, LEAST_TRAINED_SHARE * len(seen)):
            warn(f"About {seen.mean():.0%} of these texts {TRAINED_ON}")

    def __repr__(self) -> str:
        return "<PredictionStream: iterate for a Prediction of each text>"
