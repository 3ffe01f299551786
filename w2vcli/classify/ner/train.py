"""Training a tagger with the vectors and without, and scoring both on the test sentences."""

from dataclasses import replace
from typing import Any

from w2vcli.classify.data.reading import files_in
from w2vcli.classify.data.tagged.splitting import read_tagged
from w2vcli.classify.ner.entities import count_matches, entity_scores
from w2vcli.classify.ner.fitting import tag_test_sentences
from w2vcli.classify.ner.report import EntityScores, TaggerReport
from w2vcli.classify.ner.tagger import Tagger
from w2vcli.classify.settings import TaggerSettings
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.atomic import check_output
from w2vcli.io.opening import Source
from w2vcli.settings import DEFAULT_VECTORS, entry_point


@entry_point
def train_tagger(
    path: Source,
    *,
    vectors: VectorsSource = DEFAULT_VECTORS,
    dev: Source | None = None,
    test: Source | None = None,
    tag_column: str | int | None = None,
    encoding: str | None = None,
    output: Source | None = None,
    progress: bool = False,
    **options: Any,
) -> Tagger:
    """Train a tagger on a CoNLL file. Its `report` tells what the vectors add to it.

    `options` are the fields of `TaggerSettings`.
    """
    settings = TaggerSettings.of(options)
    if output:
        check_output(output, files_in([path, vectors, dev, test]))
    column = None if tag_column is None else str(tag_column)
    split = read_tagged(path, dev, test, settings.seed, encoding, column)
    tagged, baseline = (tag_test_sentences(split, v, settings) for v in (as_vectors(vectors), None))
    tagged.coverage.report()
    truth = [sentence.entities for sentence in split.test]

    def scores(kind: str | None) -> EntityScores:
        counts = count_matches(truth, tagged.entities, kind)
        baseline_f1 = entity_scores(count_matches(truth, baseline.entities, kind))[2]
        return EntityScores(*entity_scores(counts), baseline_f1, int(counts[:, 2].sum()))

    kinds = sorted({entity.kind for entities in truth + tagged.entities for entity in entities})
    per_type = {kind: scores(kind) for kind in kinds}
    unknown_rate = tagged.coverage.unknown_rate
    report = TaggerReport(scores(None), per_type, tagged.dev_f1, baseline.dev_f1, unknown_rate)
    if output:
        tagged.tagger.save(output)
    return replace(tagged.tagger, report=report)
