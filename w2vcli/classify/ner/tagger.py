"""A window classifier for named entities (Collobert et al. 2011), with vectors and without.

Each word's tag is predicted from the words around it. Each of those brings its pretrained vector,
and a learned one for its spelling, shape and affixes. The baseline has the learned one alone.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from w2v_kernels.classify.viterbi import best_paths
from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.classify.config import NerConfig
from w2vcli.classify.data.conll import Sentence, TaggedSplit
from w2vcli.classify.descent import Channel, Descent, Weights
from w2vcli.classify.ner.entities import (
    OUTSIDE,
    Entity,
    bio_tags,
    count_matches,
    entities_in,
    precision_recall_f1,
)
from w2vcli.classify.terms import index_terms
from w2vcli.vectors.bags import Bags, Words
from w2vcli.vectors.embedding import Coverage, Lookup
from w2vcli.vectors.vectors import Vectors

# Most words are outside any entity, so the likeliest tags find too few for the best F1.
OUTSIDE_PENALTIES = (0, 1, 2, 3, 4)
_REPEATS = re.compile(r"(.)\1+")


@dataclass(frozen=True)
class Tagging:
    entities: list[list[Entity]]  # of each test sentence
    dev_f1: float
    coverage: Coverage


@dataclass(frozen=True)
class NerResult:
    figures: dict[str, Any]
    per_type: dict[str, dict[str, Any]]


def evaluate_ner(split: TaggedSplit, vectors: Vectors, config: NerConfig) -> NerResult:
    tagged, baseline = (tag_test_sentences(split, v, config) for v in (vectors, None))
    tagged.coverage.report()
    truth = [sentence.entities for sentence in split.test]

    def scores(kind: str | None) -> dict[str, Any]:
        counts = count_matches(truth, tagged.entities, kind)
        precision, recall, f1 = precision_recall_f1(counts)
        return {
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "baseline_f1": precision_recall_f1(count_matches(truth, baseline.entities, kind))[2],
            "entities": int(counts[:, 2].sum()),
        }

    overall = scores(None)
    figures = {"test_f1": overall.pop("f1"), "baseline_f1": overall.pop("baseline_f1")} | overall
    figures |= {"dev_f1": tagged.dev_f1, "baseline_dev_f1": baseline.dev_f1}
    kinds = sorted({entity.kind for entities in truth + tagged.entities for entity in entities})
    return NerResult(
        figures | {"unknown_rate": tagged.coverage.unknown_rate},
        {kind: scores(kind) for kind in kinds},
    )


def tag_test_sentences(split: TaggedSplit, vectors: Vectors | None, config: NerConfig) -> Tagging:
    """Train on the training sentences, with the round and the penalty chosen by F1 on dev."""
    sentences = [*split.train, *split.dev, *split.test]
    words = [word for sentence in sentences for word in sentence.words]
    ends = np.cumsum([sum(len(s.words) for s in part) for part in (split.train, split.dev)])
    train, dev, test = np.split(np.arange(len(words)), ends)
    windows, rng = _windows(sentences, config.window), np.random.default_rng(config.seed)
    channels, coverage = [_spellings(words, len(train), windows, config, rng)], Coverage()
    if vectors is not None:
        lookup = _look_up(words, vectors)
        channels.append(_pretrained(lookup, windows, config))
        coverage = lookup.coverage
    tags = _Tags(split.train)
    descent = Descent(channels, tags.targets, len(tags.names), config.descent, rng)

    def judge(weights: Weights) -> tuple[float, int]:
        scores, truth = descent.scores(weights, dev), [s.entities for s in split.dev]
        found = (tags.decode(scores, split.dev, penalty) for penalty in OUTSIDE_PENALTIES)
        f1s = [precision_recall_f1(count_matches(truth, entities))[2] for entities in found]
        return max(f1s), OUTSIDE_PENALTIES[int(np.argmax(f1s))]

    title = "Tagger with vectors" if vectors else "Tagger without vectors"
    weights = descent.train(lambda: train, lambda weights: -judge(weights)[0], title)
    dev_f1, penalty = judge(weights)
    entities = tags.decode(descent.scores(weights, test), split.test, penalty)
    return Tagging(entities, dev_f1, coverage)


class _Tags:
    """The BIO tags of the training sentences. Tag 0 is `O`."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        tags = [tag for s in sentences for tag in bio_tags(s.entities, len(s.words))]
        self.names = [OUTSIDE, *sorted(set(tags) - {OUTSIDE})]
        index = {name: at for at, name in enumerate(self.names)}
        self.targets = np.array([index[tag] for tag in tags], np.int64)
        self._may_follow = np.array(
            [[tag[0] != "I" or tag[2:] == last[2:] for tag in self.names] for last in self.names]
        )

    def decode(
        self, scores: Floats, sentences: Sequence[Sentence], outside_penalty: float
    ) -> list[list[Entity]]:
        totals, path = scores.copy(), np.zeros(len(scores), np.int64)
        totals[:, 0] -= outside_penalty
        starts = _starts(sentences)
        best_paths(totals, starts, self._may_follow, path)
        tags = [self.names[tag] for tag in path.tolist()]
        return [entities_in(tags[start:end]) for start, end in pairwise(starts.tolist())]


def _starts(sentences: Sequence[Sentence]) -> Longs:
    return np.cumsum([0, *(len(sentence.words) for sentence in sentences)], dtype=np.int64)


def _windows(sentences: Sequence[Sentence], radius: int) -> Longs:
    """The places of each word's neighbours. One past the last word stands for a sentence's edge."""
    starts = _starts(sentences)
    first, end = (np.repeat(bound, np.diff(starts))[:, None] for bound in (starts[:-1], starts[1:]))
    places = np.arange(starts[-1])[:, None] + np.arange(-radius, radius + 1)
    return np.where((first <= places) & (places < end), places, starts[-1])


def _spellings(
    words: list[str], train_words: int, windows: Longs, config: NerConfig, rng: np.random.Generator
) -> Channel:
    features = {word: _features_of(word) for word in dict.fromkeys(words)}
    terms, edge = [features[word] for word in words], ["edge"]
    least = config.least_term_count
    index = index_terms([*terms[:train_words], *[edge] * least], least)
    table = rng.normal(0, 0.1, (len(index), config.term_dim)).astype(np.float32)
    bags = Bags.of([index[term] for term in own if term in index] for own in [*terms, edge])
    return Channel(
        table, bags, windows, power=0, dropout=config.term_dropout, rate=config.term_rate
    )


def _features_of(word: str) -> list[str]:
    marks = (
        "X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in word
    )
    shape, lower = _REPEATS.sub(r"\1", "".join(marks)), word.lower()
    return [f"={lower}", f"#{shape}", f"#{shape[0]}…", f"<{lower[:3]}", f">{lower[-3:]}"]


def _pretrained(lookup: Lookup, windows: Longs, config: NerConfig) -> Channel:
    """Centred and of one length, so that the vectors of any tool suit the same rates."""
    table = unit_rows(lookup.table - lookup.table[np.unique(lookup.bags.rows)].mean(axis=0))
    table *= config.vector_scale * table.shape[1] ** 0.5
    return Channel(table, lookup.bags, windows)


def _look_up(words: list[str], vectors: Vectors) -> Lookup:
    """A word that the vectors would cut, such as `U.S.`, gets the mean of its pieces."""
    pieces = {w: [w] if w in vectors.vocabulary else vectors.tokenize(w) for w in set(words)}
    lookup = Lookup.of(Words.of([*(pieces[word] for word in words), []]), vectors)
    lookup.coverage.require_enough()
    return lookup
