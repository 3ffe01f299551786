"""How a tagger scored on the test sentences, beside the same tagger without vectors."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class EntityScores:
    precision: float
    recall: float
    f1: float
    baseline_f1: float  # of the tagger without vectors
    entities: int


@dataclass(frozen=True, repr=False)
class TaggerReport:
    test: EntityScores
    per_type: dict[str, EntityScores]
    dev_f1: float
    baseline_dev_f1: float
    unknown_rate: float

    @property
    def figures(self) -> dict[str, Any]:
        test = asdict(self.test)
        dev = {name: getattr(self, name) for name in ("dev_f1", "baseline_dev_f1", "unknown_rate")}
        return {"test_f1": test.pop("f1"), "baseline_f1": test.pop("baseline_f1")} | test | dev

    def to_json(self) -> dict[str, Any]:
        return self.figures | {"per_type": asdict(self)["per_type"]}

    def __repr__(self) -> str:
        test = self.test
        return f"<TaggerReport: test F1 {test.f1:.1%}, and {test.baseline_f1:.1%} without vectors>"
