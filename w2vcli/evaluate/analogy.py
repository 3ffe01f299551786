"""`evaluate-analogy`: questions scored by gensim's rules, with a result for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.benchmarks import Question, read_questions
from w2vcli.io.opening import Source, check_one_stream, paths_among
from w2vcli.report import progress
from w2vcli.settings import Count, entry_point
from w2vcli.text.vocabulary import fold
from w2vcli.vectors.query import DEFAULT_METHOD, Method, log_factor
from w2vcli.vectors.vectors import Term, Vectors, find_term, term_at

Flags = NDArray[np.bool_]
DEFAULT_RESTRICT = 300_000
NO_ROW = -1

_WORDS_AT_ONCE = 400  # each has up to two rows of scores, as long as a block of candidates
_CANDIDATES_AT_ONCE = 8192
_SIGNS = np.array([-1, 1, 1], np.float32)  # of a, b and c


class Tally(NamedTuple):
    correct: int
    answered: int
    total: int

    @property
    def accuracy(self) -> float | None:
        """With unknown questions skipped."""
        return self.correct / self.answered if self.answered else None

    @property
    def accuracy_all(self) -> float | None:
        """With unknown questions counted wrong."""
        return self.correct / self.total if self.total else None

    def to_json(self) -> dict[str, Any]:
        return {"accuracy": self.accuracy, "accuracy_all": self.accuracy_all} | self._asdict()


@dataclass(frozen=True)
class AnalogyResult:
    """Each array has an entry for each question, in order."""

    questions: Sequence[Question]
    answered: Flags  # all four words are among the candidates
    composed: Flags  # not answered, but could be tried with vectors from subwords
    correct: Flags  # of the answered and the composed
    predicted: Longs  # the row of the best candidate, or NO_ROW
    method: Method
    candidates: int

    def __repr__(self) -> str:
        correct, answered, total = self.tally()
        return f"AnalogyResult({correct:,} right of {answered:,} answered, {total:,} questions)"

    @property
    def accuracy(self) -> float | None:
        return self.tally().accuracy

    @property
    def rules(self) -> str:
        return (
            f"3Cos{self.method.title()} among the first {self.candidates:,} words, case folded, "
            "the question's words excluded. Accuracy skips questions with an unknown word; "
            "'of all' counts them wrong."
        )

    def to_json(self) -> dict[str, Any]:
        kinds, sections = self.kinds().items(), self.sections().items()
        return self.tally().to_json() | {
            **{kind: counts.accuracy for kind, counts in kinds},
            "kinds": {kind: counts.to_json() for kind, counts in kinds},
            "sections": [{"name": name} | counts.to_json() for name, counts in sections],
            "composed": self.composed_tally().to_json() if self.composed.any() else None,
            "method": self.method,
            "candidates": self.candidates,
            "rules": self.rules,
        }

    def tally(self, among: Sequence[bool] | Flags | None = None) -> Tally:
        """Of all questions, or of those flagged. One with a composed word is not answered."""
        chosen = np.ones_like(self.answered) if among is None else np.asarray(among, bool)
        answered = self.answered & chosen
        return Tally(int((self.correct & answered).sum()), int(answered.sum()), int(chosen.sum()))

    def kinds(self) -> dict[str, Tally]:
        syntactic = np.array([question.is_syntactic for question in self.questions], bool)
        return {"semantic": self.tally(~syntactic), "syntactic": self.tally(syntactic)}

    def sections(self) -> dict[str, Tally]:
        numbers: dict[str, int] = {}
        section = [numbers.setdefault(q.section, len(numbers)) for q in self.questions]
        counts = [self.correct & self.answered, self.answered, None]
        table = np.transpose([np.bincount(section, weights) for weights in counts]).astype(int)
        return {name: Tally(*row) for name, row in zip(numbers, table.tolist(), strict=True)}

    def composed_tally(self) -> Tally:
        """The questions that have an unknown word, tried with vectors composed from subwords."""
        correct = self.correct & self.composed
        return Tally(int(correct.sum()), int(self.composed.sum()), int((~self.answered).sum()))


@entry_point
def evaluate_analogies(
    vectors: VectorsSource,
    questions: Source | Sequence[Source] | Sequence[Question],
    method: Method = DEFAULT_METHOD,
    restrict: Count = DEFAULT_RESTRICT,
    *,
    limit: Count | None = None,
    encoding: str | None = None,
    progress: bool = False,
) -> AnalogyResult:
    """Ask and answer among the first `restrict` words. Several files are pooled."""
    files = files_given("questions", questions, vectors)
    asked: Any = [q for file in files for q in read_questions(file, encoding)] or questions
    result = score_analogies(as_vectors(vectors, limit), asked, method, restrict)
    if not result.answered.any():
        raise W2vError(
            f"None of the {len(asked):,} questions has all its words among the first "
            f"{result.candidates:,} of the vectors. Check the language, or raise `restrict` or "
            "`limit`."
        )
    return result


def files_given(
    name: str, given: Source | Sequence[object], vectors: VectorsSource
) -> list[Source]:
    """The files that an argument names: none, if it holds the questions or pairs themselves."""
    if not given:
        raise UsageError(f"`{name}` is empty.")
    files = [given] if isinstance(given, str | PathLike) else paths_among(*given)
    check_one_stream(*paths_among(vectors), *files)
    return files


def score_analogies(
    vectors: Vectors,
    questions: Sequence[Question],
    method: Method = DEFAULT_METHOD,
    restrict: int = DEFAULT_RESTRICT,
) -> AnalogyResult:
    """Candidates are the first `restrict` words. Case is folded, and the earliest form wins."""
    first: dict[str, int] = {}
    candidates = enumerate(vectors.vocabulary.words[:restrict])
    earliest = np.array([first.setdefault(fold(word), row) for row, word in candidates])
    words = dict.fromkeys(word for q in questions for word in (q.a, q.b, q.c, q.d, *q.also_right))
    terms = {w: t for w in words if (t := _earliest_term(vectors, w)) and (t.row or 0) < restrict}
    row_of = {word: term.row for word, term in terms.items() if term.row is not None}
    answers = [{row_of[w] for w in (q.d, *q.also_right) if w in row_of} for q in questions]
    index = {word: at for at, word in enumerate(terms)}
    triples = np.array([[index.get(w, -1) for w in (q.a, q.b, q.c)] for q in questions], int)
    tried = (triples >= 0).all(axis=1) & np.array(list(map(bool, answers)))
    answered = tried & np.array([row_of.keys() >= {q.a, q.b, q.c} for q in questions])
    predicted = np.full(len(questions), NO_ROW)
    predicted[tried] = _solve(vectors, earliest, list(terms.values()), triples[tried], method)
    given = zip(earliest[predicted].tolist(), answers, strict=True)
    correct = (predicted != NO_ROW) & np.array([row in right for row, right in given])
    return AnalogyResult(
        questions, answered, tried & ~answered, correct, predicted, method, len(earliest)
    )


def _earliest_term(vectors: Vectors, word: str) -> Term | None:
    """The word as the file first spells it: `Paris` stands for `paris` if it comes first."""
    term = find_term(vectors, word)
    if term is None or term.row is None:
        return term
    spelling = vectors.vocabulary[term.row]
    row = vectors.vocabulary.folded_row(spelling)
    assert row is not None
    # A sense such as `bank#2` keeps its own vector.
    return term_at(vectors, row) if term.word == spelling else term._replace(row=row)


def _solve(
    vectors: Vectors, earliest: Longs, terms: list[Term], triples: Longs, method: Method
) -> Longs:
    """The best row for each question, whose a, b and c are places in `terms`.

    Where questions reuse a few words, cosines are taken once a word and not once a question.
    """
    units, batches = np.array([term.unit for term in terms]), list(_batches(triples))
    own_rows = np.array([term.row for term in terms])[triples].tolist()

    def scores_of(candidates: Floats) -> Iterator[Floats]:
        """A candidate scores gain(b) − loss(a) + gain(c); logarithms give 3CosMul that form."""
        for words, places in batches:
            if method == "add" and len(words) > len(places):
                yield from _SIGNS @ units[words[places]] @ candidates.T
                continue
            gains = losses = units[words] @ candidates.T
            if method == "mul":
                gains = log_factor(losses)
                for a in set(places[:, 0].tolist()):
                    losses[a] = log_factor(losses[a], divisor=True)
            for (a, b), same_pair in groupby(places.tolist(), itemgetter(0, 1)):  # as in files
                offsets = gains[b] - losses[a]
                yield from (offsets + gains[c] for _, _, c in same_pair)

    best_scores, best_rows = [-np.inf] * len(triples), [NO_ROW] * len(triples)
    with progress("Answering", len(triples), "questions") as advance:
        for start in range(0, len(earliest), _CANDIDATES_AT_ONCE):
            forms = earliest[start : start + _CANDIDATES_AT_ONCE].tolist()
            candidates = unit_rows(vectors.matrix[start : start + len(forms)])
            for question, scores in enumerate(scores_of(candidates)):
                while scores[best := int(scores.argmax())] > best_scores[question]:
                    if forms[best] not in own_rows[question]:  # in any letter case
                        best_scores[question], best_rows[question] = scores[best], start + best
                        break
                    scores[best] = -np.inf
            advance(len(triples) * len(forms) / len(earliest))
    return np.array(best_rows, np.int64)


def _batches(triples: Longs) -> Iterator[tuple[Longs, Longs]]:
    """Runs of questions with few distinct words: those words, and the questions as their places."""
    words, places = np.unique(triples, return_inverse=True)
    if len(words) > _WORDS_AT_ONCE:
        for half in np.array_split(triples, 2):
            yield from _batches(half)
    elif len(words):
        yield words, places.reshape(-1, 3)
