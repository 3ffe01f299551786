"""Training a tagger with the vectors and without, and scoring both on the test sentences."""

from dataclasses import asdict, dataclass
from typing import Any

from w2vcli.classify.data.conll import read_tagged
from w2vcli.classify.ner.entities import count_matches, precision_recall_f1
from w2vcli.classify.ner.tagger import tag_test_sentences
from w2vcli.classify.settings import TaggerSettings
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.opening import Source
from w2vcli.settings import DEFAULT_VECTORS, entry_point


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


@entry_point
def train_tagger(
    path: Source,
    *,
    vectors: VectorsSource = DEFAULT_VECTORS,
    dev: Source | None = None,
    test: Source | None = None,
    encoding: str | None = None,
    progress: bool = False,
    **options: Any,
) -> TaggerReport:
    """Measure what vectors add to a tagger of a CoNLL file. `options`: see `TaggerSettings`."""
    settings = TaggerSettings.of(options)
    split = read_tagged(path, dev, test, settings.seed, encoding)
    tagged, baseline = (tag_test_sentences(split, v, settings) for v in (as_vectors(vectors), None))
    tagged.coverage.report()
    truth = [sentence.entities for sentence in split.test]

    def scores(kind: str | None) -> EntityScores:
        counts = count_matches(truth, tagged.entities, kind)
        baseline_f1 = precision_recall_f1(count_matches(truth, baseline.entities, kind))[2]
        return EntityScores(*precision_recall_f1(counts), baseline_f1, int(counts[:, 2].sum()))

    kinds = sorted({entity.kind for entities in truth + tagged.entities for entity in entities})
    per_type = {kind: scores(kind) for kind in kinds}
    unknown_rate = tagged.coverage.unknown_rate
    return TaggerReport(scores(None), per_type, tagged.dev_f1, baseline.dev_f1, unknown_rate)
