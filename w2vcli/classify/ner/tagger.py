"""A window classifier for named entities (Collobert et al. 2011), with vectors and without.

Each word's tag is predicted from the words around it. Each of those brings its pretrained vector,
and a learned one for its spelling, shape and affixes. The baseline has the learned one alone.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from w2v_kernels.classify.viterbi import best_paths
from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.classify.data.conll import Sentence, TaggedSplit
from w2vcli.classify.ner.entities import (
    OUTSIDE,
    Entity,
    bio_tags,
    count_matches,
    entities_in,
    precision_recall_f1,
)
from w2vcli.classify.network.training import EmbeddingBag, NetworkTrainer, Weights
from w2vcli.classify.settings import TaggerSettings
from w2vcli.classify.text.terms import index_terms
from w2vcli.vectors.bags import Bags, Words
from w2vcli.vectors.embedding import Coverage, Lookup
from w2vcli.vectors.vectors import Vectors

# Most words are outside any entity, so the likeliest tags find too few for the best F1.
OUTSIDE_PENALTIES = (0, 1, 2, 3, 4)
HIDDEN_SIZE = 128
LEARNING_RATE, SPELLING_LEARNING_RATE = 1e-3, 0.1
SPELLING_DIM, SPELLING_DROPOUT = 16, 0.3
MIN_FEATURE_COUNT = 2  # rarer words stay unknown, so that training sees unknown words too
VECTOR_SCALE = 0.25  # the root mean square of a pretrained vector's numbers
_REPEATS = re.compile(r"(.)\1+")


@dataclass(frozen=True)
class Tagging:
    entities: list[list[Entity]]  # of each test sentence
    dev_f1: float
    coverage: Coverage


def tag_test_sentences(
    split: TaggedSplit, vectors: Vectors | None, settings: TaggerSettings
) -> Tagging:
    """Train on the training sentences, with the epoch and the penalty chosen by F1 on dev."""
    sentences = [*split.train, *split.dev, *split.test]
    words = [word for sentence in sentences for word in sentence.words]
    ends = np.cumsum([sum(len(s.words) for s in part) for part in (split.train, split.dev)])
    train, dev, test = np.split(np.arange(len(words)), ends)
    windows, rng = _windows(sentences, settings.window), np.random.default_rng(settings.seed)
    embeddings, coverage = [_spellings(words, len(train), windows, rng)], Coverage()
    if vectors is not None:
        lookup = _look_up(words, vectors)
        embeddings.append(_pretrained(lookup, windows))
        coverage = lookup.coverage
    tags = _Tags(split.train)
    sizes = [HIDDEN_SIZE, len(tags.names)]
    trainer = NetworkTrainer(embeddings, tags.targets, sizes, LEARNING_RATE, rng)

    def evaluate(weights: Weights) -> tuple[float, int]:
        scores, truth = trainer.scores(weights, dev), [s.entities for s in split.dev]
        found = (tags.decode(scores, split.dev, penalty) for penalty in OUTSIDE_PENALTIES)
        f1s = [precision_recall_f1(count_matches(truth, entities))[2] for entities in found]
        return max(f1s), OUTSIDE_PENALTIES[int(np.argmax(f1s))]

    title = "Tagger with vectors" if vectors is not None else "Tagger without vectors"
    weights = trainer.train(lambda: train, lambda weights: -evaluate(weights)[0], title)
    dev_f1, penalty = evaluate(weights)
    entities = tags.decode(trainer.scores(weights, test), split.test, penalty)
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
    """The indices of each word's neighbours. One past the last word stands for padding."""
    starts = _starts(sentences)
    first, end = (np.repeat(bound, np.diff(starts))[:, None] for bound in (starts[:-1], starts[1:]))
    places = np.arange(starts[-1])[:, None] + np.arange(-radius, radius + 1)
    return np.where((first <= places) & (places < end), places, starts[-1])


def _spellings(
    words: list[str], train_words: int, windows: Longs, rng: np.random.Generator
) -> EmbeddingBag:
    features = {word: _features_of(word) for word in dict.fromkeys(words)}
    terms, edge = [features[word] for word in words], ["edge"]
    index = index_terms([*terms[:train_words], *[edge] * MIN_FEATURE_COUNT], MIN_FEATURE_COUNT)
    table = rng.normal(0, 0.1, (len(index), SPELLING_DIM)).astype(np.float32)
    bags = Bags.of([index[term] for term in own if term in index] for own in [*terms, edge])
    return EmbeddingBag(
        table,
        bags,
        windows,
        power=0,
        dropout=SPELLING_DROPOUT,
        learning_rate=SPELLING_LEARNING_RATE,
    )


def _features_of(word: str) -> list[str]:
    marks = (
        "X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in word
    )
    shape, lower = _REPEATS.sub(r"\1", "".join(marks)), word.lower()
    return [f"={lower}", f"#{shape}", f"#{shape[0]}…", f"<{lower[:3]}", f">{lower[-3:]}"]


def _pretrained(lookup: Lookup, windows: Longs) -> EmbeddingBag:
    """Centred and of one length, so that the vectors of any tool suit the same learning rate."""
    table = unit_rows(lookup.table - lookup.table[np.unique(lookup.bags.rows)].mean(axis=0))
    table *= VECTOR_SCALE * table.shape[1] ** 0.5
    return EmbeddingBag(table, lookup.bags, windows)


def _look_up(words: list[str], vectors: Vectors) -> Lookup:
    """A word without a row of its own, such as `U.S.`, gets the mean of its pieces."""
    pieces = {w: vectors.tokenize(w) if vectors.find(w) is None else [w] for w in set(words)}
    lookup = Lookup.of(Words.of([*(pieces[word] for word in words), []]), vectors)
    lookup.coverage.require_enough()
    return lookup
