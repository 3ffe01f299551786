"""The settings that were tried on the dev rows, and the classifier that the best one gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from w2vcli.classify.text.classifier import Classifier
from w2vcli.classify.text.report import Trial


@dataclass(frozen=True)
class Sweep:
    trials: list[Trial]
    # The classifier of the best trial. Given True, it may be fitted again with the dev rows.
    build: Callable[[bool], Classifier]

    @property
    def best(self) -> Trial:
        return best_of(self.trials)


def best_of(trials: Sequence[Trial]) -> Trial:
    """By loss: on a dev set of the usual size, accuracy is too noisy to rank close trials."""
    return min(trials, key=lambda trial: trial.dev_loss)
