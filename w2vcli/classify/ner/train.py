"""Training a tagger with the vectors and without, and scoring both on the test sentences.

The epoch and the penalty on `O` are chosen by F1 on the dev sentences.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Longs
from w2vcli.classify.ner import tagger
from w2vcli.classify.ner.tagger import EntityScores, Tagger, TaggerReport
from w2vcli.classify.network.training import EmbeddingBag, NetworkTrainer, Weights
from w2vcli.classify.settings import TaggerSettings
from w2vcli.classify.splitting import TaggedSplit, read_tagged
from w2vcli.classify.text.classifier import check_model_output
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.labelled.reading import files_in
from w2vcli.io.opening import Source
from w2vcli.io.tagged import Sentence
from w2vcli.settings import DEFAULT_VECTORS, entry_point
from w2vcli.text.entities import Entity, bio_tags, count_matches, entities_in, entity_scores
from w2vcli.text.terms import common_terms
from w2vcli.vectors.embedding import Coverage
from w2vcli.vectors.vectors import Vectors

# Most words are outside any entity, so the likeliest tags find too few for the best F1.
OUTSIDE_PENALTIES = (0, 1, 2, 3, 4)
# Of the words with no entity in their window, each epoch draws a share: faster, and a better F1.
FAR_SHARE, FEWEST_FAR = 0.25, 10_000
HIDDEN_SIZE = 128
LEARNING_RATE, SPELLING_LEARNING_RATE = 1e-3, 0.1
SPELLING_DIM, SPELLING_DROPOUT = 16, 0.3
MIN_FEATURE_COUNT = 2  # rarer words stay unknown, so that training sees unknown words too


class Tagging(NamedTuple):
    tagger: Tagger | None  # the baseline, which has the spellings alone, is only scored
    entities: list[list[Entity]]  # of each test sentence
    dev_f1: float
    coverage: Coverage


def tag_test_sentences(
    split: TaggedSplit, vectors: Vectors | None, settings: TaggerSettings
) -> Tagging:
    sentences = [*split.train, *split.dev, *split.test]
    words = [word for sentence in sentences for word in sentence.words]
    starts = np.cumsum([0, *(len(sentence.words) for sentence in sentences)], dtype=np.int64)
    dev, test = starts[len(split.train) :][: len(split.dev) + 1], starts[-len(split.test) - 1 :]
    windows, rng = tagger.windows_of(starts, settings.window), np.random.default_rng(settings.seed)

    of_words = map(cache(tagger.features_of), words[: dev[0]])
    uses = chain([tagger.EDGE] * MIN_FEATURE_COUNT, *of_words)
    features = common_terms(np.fromiter(uses, np.uint64), MIN_FEATURE_COUNT)
    table = rng.normal(0, 0.1, (len(features), SPELLING_DIM)).astype(np.float32)
    bags = tagger.spelling_bags(words, features)
    embeddings = [EmbeddingBag(table, bags, windows, 0, SPELLING_DROPOUT, SPELLING_LEARNING_RATE)]
    if vectors is not None:
        lookup = tagger.look_up(words, vectors)
        lookup.coverage.require_enough()
        centre = lookup.table[np.unique(lookup.bags.rows)].mean(axis=0)
        table = tagger.standardised(lookup.table, centre)
        embeddings.append(EmbeddingBag(table, lookup.bags, windows))
    tags, targets = _number_tags(split.train)
    trainer = NetworkTrainer(embeddings, targets, [HIDDEN_SIZE, len(tags)], LEARNING_RATE, rng)
    near_entity = np.asarray(np.isin(windows[: dev[0]], np.flatnonzero(targets)).any(axis=1))
    sample = partial(epoch_words, near_entity, rng.spawn(1)[0])

    offsets = zip((dev[:-1] - dev[0]).tolist(), split.dev, strict=True)
    truth = {(at + first, at + end, kind) for at, s in offsets for first, end, kind in s.entities}

    def evaluate(weights: Weights) -> tuple[float, int]:
        """The highest dev F1 under any of the penalties, and that penalty."""
        scores, f1s = trainer.scores(weights, np.arange(dev[0], dev[-1])), []
        for penalty in OUTSIDE_PENALTIES:
            path = tagger.best_tags(scores, dev - dev[0], tags, penalty)
            firsts, ends, kinds = tagger.spans_of(path, tags)
            right = truth.intersection(zip(firsts.tolist(), ends.tolist(), kinds, strict=True))
            f1s.append(2 * len(right) / max(len(kinds) + len(truth), 1))
        return max(f1s), OUTSIDE_PENALTIES[int(np.argmax(f1s))]

    title = "Tagger with vectors" if vectors is not None else "Tagger without vectors"
    weights = trainer.train(sample, lambda weights: -evaluate(weights)[0], title)
    dev_f1, penalty = evaluate(weights)
    scores = trainer.scores(weights, np.arange(test[0], test[-1]))
    found = [tags[tag] for tag in tagger.best_tags(scores, test - test[0], tags, penalty)]
    entities = [entities_in(found[start:stop]) for start, stop in pairwise(test - test[0])]
    if vectors is None:
        return Tagging(None, entities, dev_f1, Coverage())
    learned = features, weights.tables[0], weights.layers, vectors, centre
    model = Tagger(tags, settings.window, penalty, *learned)
    return Tagging(model, entities, dev_f1, lookup.coverage)


def epoch_words(near_entity: NDArray[np.bool_], rng: np.random.Generator) -> Longs:
    share = max(FAR_SHARE, FEWEST_FAR / max(int((~near_entity).sum()), 1))
    return np.flatnonzero(near_entity | (rng.random(len(near_entity)) < share))


def _number_tags(sentences: Sequence[Sentence]) -> tuple[list[str], Longs]:
    """The BIO tags of the sentences with `O` first, and the number of each word's."""
    tags = [tag for s in sentences for tag in bio_tags(s.entities, len(s.words))]
    names = ["O", *sorted(set(tags) - {"O"})]
    index = {name: at for at, name in enumerate(names)}
    return names, np.array([index[tag] for tag in tags], np.int64)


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
        check_model_output(output, files_in([path, vectors, dev, test]))
    column = None if tag_column is None else str(tag_column)
    split = read_tagged(path, dev, test, settings.seed, encoding, column)
    given, beside = as_vectors(vectors), ThreadPoolExecutor(1)
    coming = beside.submit(tag_test_sentences, split, None, settings)
    beside.shutdown(wait=False)  # or Ctrl-C would wait for the whole of that training
    tagged, baseline = tag_test_sentences(split, given, settings), coming.result()
    assert tagged.tagger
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
