"""From labelled texts to a scored classifier: split, fit, decide on fine-tuning, test."""

from dataclasses import asdict, dataclass
from typing import Any

from w2vcli.classify.config import NGRAMS, SentimentConfig
from w2vcli.classify.data.examples import Dataset, labels_of, texts_of
from w2vcli.classify.data.labels import relabel, two_sides
from w2vcli.classify.data.splitting import split_dataset
from w2vcli.classify.text.linear import fit_frozen, fit_tuned
from w2vcli.classify.text.metrics import Confusion
from w2vcli.classify.text.model import Classifier
from w2vcli.classify.text.storage import Origin, text_hash
from w2vcli.classify.text.task import Fit, TextTask, Trial
from w2vcli.report import note
from w2vcli.vectors.vectors import Vectors


@dataclass(frozen=True)
class SentimentResult:
    classifier: Classifier
    origin: Origin
    sweep: list[Trial]
    chosen: Trial
    reason: str  # why the vectors were fine-tuned or left frozen
    confusion: Confusion  # of the test rows
    unknown_rate: float
    rows: dict[str, int]

    @property
    def figures(self) -> dict[str, Any]:
        return {
            "test_accuracy": self.confusion.accuracy,
            "dev_accuracy": self.chosen.dev_accuracy,
            "macro_f1": self.confusion.macro_f1,
            "majority_baseline": self.confusion.majority_baseline,
            "fine_tuned": self.chosen.fine_tuned,
            "unknown_rate": self.unknown_rate,
        } | self.rows

    def to_json(self) -> dict[str, Any]:
        return self.figures | {
            "labels": self.classifier.labels,
            "settings": self.origin.settings,
            "fine_tune_reason": self.reason,
            "sweep": [asdict(trial) | {"chosen": trial is self.chosen} for trial in self.sweep],
        }


def train_sentiment(data: Dataset, vectors: Vectors, config: SentimentConfig) -> SentimentResult:
    """Every choice is made on the dev rows. The test rows are scored once, at the end."""
    relabelling = dict(two_sides(data)) if config.binary else {}
    split = split_dataset(relabel(data, relabelling), config.seed)
    task = TextTask(split, vectors)
    fits = _fit(task, config)
    winner = min(fits, key=lambda fit: fit.best.dev_loss)
    reason = _reason(fits, winner, config)
    if config.fine_tune == "auto":
        note(reason)
    classifier = winner.finish()
    found = classifier.predict(texts_of(split.test))
    coverage = task.lookup.coverage + found.coverage
    coverage.report()
    confusion = Confusion.of(labels_of(split.test), found.labels)
    if confusion.accuracy <= confusion.majority_baseline < 1:
        note("This is no better than always giving the commonest label. More rows may help.")
    trained = frozenset(map(text_hash, split.train + split.dev))
    sizes = {f"{part}_rows": len(getattr(split, part)) for part in ("train", "dev", "test")}
    return SentimentResult(
        classifier,
        Origin(asdict(config), relabelling, trained - set(map(text_hash, split.test))),
        [trial for fit in fits for trial in fit.sweep],
        winner.best,
        reason,
        confusion,
        coverage.unknown_rate,
        {"examples": len(data.examples)} | sizes,
    )


def _fit(task: TextTask, config: SentimentConfig) -> list[Fit]:
    """The frozen fit, the fine-tuned one, or both."""
    frozen = fit_frozen(task)
    fits = [] if config.fine_tune == "always" else [frozen]
    if config.fine_tune != "never":
        fits.append(fit_tuned(task, frozen.best.value, config.ngrams or NGRAMS["linear"]))
    if config.classifier == "linear":
        return fits
    from w2vcli.classify.text.deep import fit_deep, with_phrases  # only this needs Numba

    task = with_phrases(task)
    return [fit_deep(task, linear, config) for linear in fits]


def _reason(fits: list[Fit], winner: Fit, config: SentimentConfig) -> str:
    if config.fine_tune != "auto":
        return f"`fine_tune='{config.fine_tune}'`"
    frozen, tuned = (fit.best for fit in fits)
    verdict = (
        "Fine-tuned: it lowers" if winner.best is tuned else "Frozen: fine-tuning does not lower"
    )
    return (
        f"{verdict} the loss on the dev rows ({frozen.dev_loss:.4f} frozen, {tuned.dev_loss:.4f} "
        f"fine-tuned; accuracy {frozen.dev_accuracy:.1%} and {tuned.dev_accuracy:.1%})."
    )
