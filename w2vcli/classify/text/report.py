"""What training a classifier found: the sweep on the dev rows, and the scores on the test rows."""

from dataclasses import asdict, dataclass
from typing import Any

from w2vcli.classify.settings import ClassifierSettings
from w2vcli.classify.text.testing import Scores


@dataclass(frozen=True)
class Trial:
    """One value of the swept setting, and how it did on the dev rows."""

    fine_tuned: bool
    setting: str
    value: float
    dev_accuracy: float
    dev_loss: float

    @property
    def variant(self) -> str:
        return "fine-tuned" if self.fine_tuned else "frozen"


@dataclass(frozen=True, repr=False)
class ClassifierReport:
    settings: ClassifierSettings
    labels: list[str]
    sweep: list[Trial]
    chosen: Trial
    fine_tune_reason: str
    multi_label: bool
    test: Scores
    unknown_rate: float
    examples: int  # before `binary` left any out
    train_rows: int
    dev_rows: int

    @property
    def test_accuracy(self) -> float:
        return self.test.accuracy

    @property
    def figures(self) -> dict[str, Any]:
        return {
            "test_accuracy": self.test_accuracy,
            "dev_accuracy": self.chosen.dev_accuracy,
            **({"micro_f1": self.test.micro_f1} if self.multi_label else {}),
            "macro_f1": self.test.macro_f1,
            "majority_baseline": self.test.majority_baseline,
            "calibration_error": self.test.calibration_error,
            "fine_tuned": self.chosen.fine_tuned,
            "unknown_rate": self.unknown_rate,
            "examples": self.examples,
            "train_rows": self.train_rows,
            "dev_rows": self.dev_rows,
            "test_rows": self.test.rows,
        }

    def to_json(self) -> dict[str, Any]:
        return self.figures | {
            "multi_label": self.multi_label,
            "labels": self.labels,
            "settings": asdict(self.settings),
            "fine_tune_reason": self.fine_tune_reason,
            "sweep": [asdict(trial) | {"chosen": trial is self.chosen} for trial in self.sweep],
        }

    def __repr__(self) -> str:
        return (
            f"<ClassifierReport: {self.chosen.variant}. Accuracy {self.test.accuracy:.1%} on "
            f"{self.test.rows} rows; macro F1 {self.test.macro_f1:.1%}; "
            f"majority baseline {self.test.majority_baseline:.1%}>"
        )
