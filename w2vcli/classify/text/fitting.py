"""Fitting the kind of classifier that the settings ask for, frozen and fine-tuned."""

from dataclasses import dataclass

from w2vcli.classify.data.splitting import Split
from w2vcli.classify.settings import DEFAULT_NGRAMS, ClassifierSettings
from w2vcli.classify.text.encoded import EncodedSplit
from w2vcli.classify.text.sweep import Sweep
from w2vcli.vectors.embedding import Coverage
from w2vcli.vectors.vectors import Vectors


@dataclass(frozen=True)
class Fit:
    sweeps: list[Sweep]  # the frozen one comes first
    coverage: Coverage  # by the vectors; without them, of the dev rows by the training rows

    @property
    def winner(self) -> Sweep:
        return min(self.sweeps, key=lambda sweep: sweep.best.dev_loss)

    def reason(self, settings: ClassifierSettings) -> str:
        if settings.fine_tune != "auto":
            return f"Fine-tuning was set to {settings.fine_tune}."
        if len(self.sweeps) == 1:
            return "With no vectors, all is learned from the labels."
        frozen, tuned = (sweep.best for sweep in self.sweeps)
        lowers = self.winner.best is tuned
        return (
            f"{'Fine-tuned: it lowers' if lowers else 'Frozen: fine-tuning does not lower'} the "
            f"loss on the dev rows ({frozen.dev_loss:.4f} frozen, {tuned.dev_loss:.4f} fine-tuned; "
            f"accuracy {frozen.dev_accuracy:.1%} and {tuned.dev_accuracy:.1%})."
        )


def fit(split: Split, vectors: Vectors | None, settings: ClassifierSettings) -> Fit:
    """scikit-learn and Numba are each imported only by the kinds that use them."""
    settings.check_vectors(vectors)
    if not settings.needs_vectors:
        return _fit_ngrams(split, vectors, settings)
    from w2vcli.classify.text.linear import fit_frozen

    assert vectors is not None
    data = EncodedSplit(split, vectors)
    sweeps = [] if settings.fine_tune == "always" else [fit_frozen(data)]
    if settings.fine_tune != "never":
        sweeps.append(_fit_ngrams(split, vectors, settings).sweeps[-1])
    if settings.classifier == "deep":
        from w2vcli.classify.text.deep import fit_deep, with_phrases

        phrases = with_phrases(data)
        sweeps = [fit_deep(phrases, linear, settings) for linear in sweeps]
    return Fit(sweeps, data.lookup.coverage)


def _fit_ngrams(split: Split, vectors: Vectors | None, settings: ClassifierSettings) -> Fit:
    from w2vcli.classify.ngrams.fitting import NgramFit

    found = NgramFit(split, vectors, settings.ngrams or DEFAULT_NGRAMS["linear"], settings.seed)
    frozen = [found.frozen] if found.frozen and settings.fine_tune == "auto" else []
    return Fit([*frozen, found.tuned], found.coverage)
