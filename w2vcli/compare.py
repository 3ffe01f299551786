"""Several sets of vectors on the same items of the same tasks, with bootstrap intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2vcli.classify.config import NerConfig
from w2vcli.classify.data.conll import TaggedSplit
from w2vcli.classify.data.examples import labels_of, texts_of
from w2vcli.classify.data.splitting import Split
from w2vcli.classify.entities import count_matches, precision_recall_f1
from w2vcli.errors import W2vError
from w2vcli.evaluate.analogy import evaluate_analogies
from w2vcli.evaluate.pairs import Pair
from w2vcli.evaluate.questions import Question
from w2vcli.evaluate.similarity import evaluate_pairs, spearman
from w2vcli.report import note
from w2vcli.vectors import Vectors

RESAMPLES = 1000
CONFIDENCE = 0.95

Results = NDArray[Any]  # an entry or a row for each item
Interval = tuple[float, float]


class Outcome(NamedTuple):
    results: Results
    covered: NDArray[np.bool_]


@dataclass(frozen=True)
class Task:
    """How to try one set of vectors, and how to make a score of any sample of the items."""

    name: str
    metric: str
    run: Callable[[Vectors], Outcome]
    score: Callable[[Results], float | None]


@dataclass(frozen=True)
class Score:
    score: float
    interval: Interval
    difference: float  # from the first set of vectors
    difference_interval: Interval
    covered: int  # the items that this set covers by itself

    @property
    def differs(self) -> bool:
        return not self.difference_interval[0] <= 0 <= self.difference_interval[1]


@dataclass(frozen=True)
class Column:
    task: Task
    shared: int
    total: int
    scores: list[Score]  # one for each set of vectors


def analogy_task(name: str, questions: Sequence[Question]) -> Task:
    def run(vectors: Vectors) -> Outcome:
        result = evaluate_analogies(vectors, questions)
        return Outcome(result.correct, result.answered)

    return Task(name, "accuracy", run, np.mean)


def similarity_task(name: str, pairs: Sequence[Pair]) -> Task:
    def run(vectors: Vectors) -> Outcome:
        result = evaluate_pairs(vectors, pairs)
        return Outcome(np.column_stack([result.ratings, result.cosines]), result.answered)

    return Task(name, "spearman", run, lambda results: spearman(*results.T))


def sentiment_task(name: str, split: Split) -> Task:
    """The linear classifier on frozen vectors, which has nothing else to go by."""
    from w2vcli.classify.linear import fit_frozen
    from w2vcli.classify.task import TextTask

    def run(vectors: Vectors) -> Outcome:
        found = fit_frozen(TextTask(split, vectors)).finish().predict(texts_of(split.test))
        return Outcome(np.equal(found.labels, labels_of(split.test)), ~found.blank)

    return Task(name, "accuracy", run, np.mean)


def ner_task(name: str, split: TaggedSplit, seed: int) -> Task:
    """Every sentence counts: names that the vectors lack are part of the task."""
    from w2vcli.classify.ner import tag_test_sentences

    def run(vectors: Vectors) -> Outcome:
        found = tag_test_sentences(split, vectors, NerConfig(seed=seed)).entities
        counts = count_matches([sentence.entities for sentence in split.test], found)
        return Outcome(counts, np.ones(len(counts), bool))

    return Task(name, "f1", run, lambda counts: precision_recall_f1(counts)[2])


def compare_vectors(
    loaders: Sequence[tuple[str, Callable[[], Vectors]]], tasks: Sequence[Task], seed: int
) -> list[Column]:
    """Each set is loaded in its turn, so that only one is in memory."""
    outcomes = [_run(name, load(), tasks) for name, load in loaders]
    return [_column(task, found, seed) for task, *found in zip(tasks, *outcomes, strict=True)]


def _run(name: str, vectors: Vectors, tasks: Sequence[Task]) -> list[Outcome]:
    outcomes = []
    for task in tasks:
        note(f"Scoring {name} on {task.name}.")
        try:
            outcomes.append(task.run(vectors))
        except W2vError as error:
            raise W2vError(f"{name} on {task.name}: {error}") from error
    return outcomes


def _column(task: Task, outcomes: list[Outcome], seed: int) -> Column:
    shared = np.logical_and.reduce([outcome.covered for outcome in outcomes])
    results = [outcome.results[shared] for outcome in outcomes]
    covered = [int(outcome.covered.sum()) for outcome in outcomes]
    size = int(shared.sum())
    scores = _scores(task, results, np.arange(size)) if size else np.array([np.nan])
    if np.isnan(scores).any():
        raise W2vError(
            f"{task.name} has no score: all the vectors cover {size} of its {len(shared)} items "
            f"(each alone: {', '.join(map(str, covered))}). Leave out the task, or the odd file."
        )
    # Every set gets the same resamples, so that the luck of the draw cancels in a difference.
    rng = np.random.default_rng(seed)
    draws = np.array([_scores(task, results, rng.choice(size, size)) for _ in range(RESAMPLES)])
    figures = scores.tolist(), _intervals(draws), (scores - scores[0]).tolist()
    rows = zip(*figures, _intervals(draws - draws[:, :1]), covered, strict=True)
    return Column(task, size, len(shared), [Score(*row) for row in rows])


def _scores(task: Task, results: list[Results], items: NDArray[Any]) -> NDArray[np.float64]:
    """NaN where a sample has no score, as when all its pairs have one rating."""
    return np.array([task.score(result[items]) for result in results], np.float64)


def _intervals(draws: NDArray[np.float64]) -> list[Interval]:
    tail = (1 - CONFIDENCE) / 2
    return [(low, high) for low, high in np.nanquantile(draws, [tail, 1 - tail], axis=0).T.tolist()]
