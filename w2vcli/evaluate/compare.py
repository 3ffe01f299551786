"""Several sets of vectors on the same items of the same tasks, with bootstrap intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2vcli.classify.config import NerConfig
from w2vcli.classify.data.conll import read_tagged
from w2vcli.classify.data.examples import ReadOptions, labels_of, texts_of
from w2vcli.classify.data.labels import relabel, two_sides
from w2vcli.classify.data.reading import read_dataset
from w2vcli.classify.data.splitting import split_dataset
from w2vcli.classify.ner.entities import count_matches, precision_recall_f1
from w2vcli.errors import W2vError
from w2vcli.evaluate.analogy import evaluate_analogies
from w2vcli.evaluate.bootstrap import Estimate, Metric, Results, estimate
from w2vcli.evaluate.pairs import read_pairs
from w2vcli.evaluate.questions import read_questions
from w2vcli.evaluate.similarity import evaluate_pairs, spearman
from w2vcli.io.opening import Source
from w2vcli.report import note
from w2vcli.vectors.vectors import Vectors


class Outcome(NamedTuple):
    results: Results
    covered: NDArray[np.bool_]


@dataclass(frozen=True)
class Task:
    """How to try one set of vectors, and how to make a score of any sample of the items."""

    name: str
    metric: str
    run: Callable[[Vectors], Outcome]
    score: Metric


@dataclass(frozen=True)
class Column:
    task: Task
    shared: int  # the items that all sets cover, on which they are scored
    total: int
    scores: list[Estimate]  # one for each set of vectors
    covered: list[int]  # the items that each set covers by itself


def analogy_task(name: str, path: Source, encoding: str | None) -> Task:
    questions = read_questions(path, encoding)

    def run(vectors: Vectors) -> Outcome:
        result = evaluate_analogies(vectors, questions)
        return Outcome(result.correct, result.answered)

    return Task(name, "accuracy", run, np.mean)


def similarity_task(name: str, path: Source, encoding: str | None) -> Task:
    pairs = read_pairs(path, encoding)

    def run(vectors: Vectors) -> Outcome:
        result = evaluate_pairs(vectors, pairs)
        return Outcome(np.column_stack([result.ratings, result.cosines]), result.answered)

    return Task(name, "spearman", run, lambda results: spearman(*results.T))


def sentiment_task(name: str, path: Source, options: ReadOptions, binary: bool, seed: int) -> Task:
    """The linear classifier on frozen vectors, which has nothing else to go by."""
    from w2vcli.classify.text.linear import fit_frozen
    from w2vcli.classify.text.task import TextTask

    data = read_dataset([path], options)
    split = split_dataset(relabel(data, two_sides(data) if binary else {}), seed)

    def run(vectors: Vectors) -> Outcome:
        found = fit_frozen(TextTask(split, vectors)).finish().predict(texts_of(split.test))
        return Outcome(np.equal(found.labels, labels_of(split.test)), ~found.blank)

    return Task(name, "accuracy", run, np.mean)


def ner_task(name: str, path: Source, encoding: str | None, seed: int) -> Task:
    """Every sentence counts: names that the vectors lack are part of the task."""
    from w2vcli.classify.ner.tagger import tag_test_sentences

    split = read_tagged(path, None, None, seed, encoding)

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
    size, covered = int(shared.sum()), [int(outcome.covered.sum()) for outcome in outcomes]
    scores = estimate(task.score, [outcome.results[shared] for outcome in outcomes], seed)
    if scores is None:
        raise W2vError(
            f"{task.name} has no score: all the vectors cover {size} of its {len(shared)} items "
            f"(each alone: {', '.join(map(str, covered))}). Leave out the task, or the odd file."
        )
    return Column(task, size, len(shared), scores, covered)
