"""A classifier's answers, for one text and for a batch, and the words that carried them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import accumulate, islice, pairwise, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.machine import usable_cores
from w2vcli.text.segmenting import segment_with_jieba
from w2vcli.threads import map_ahead
from w2vcli.vectors.embedding import ABSENT, Coverage, Words

Labels = tuple[str, ...]  # of one text
Flags = NDArray[np.bool_]
Verdict = tuple[Labels, float]  # the labels given, the likeliest first, and the confidence in them

BATCH_CHARACTERS = 1 << 22
MOST_THREADS = 8  # each holds a batch, and one thread reads and prints for all
REASONS, LEAST_REASON = 5, 0.2  # at most so many are named, down to this share of the heaviest
_SEPARATORS = set(",.:;、。")  # which a list of reasons would not show
_WEIGHT = itemgetter(1)
_SPACE_IN_CHINESE = "(?<=[\u3040-\u9fff]) (?=[\u3040-\u9fff])"  # compiling it takes 3 ms


class Contributions(NamedTuple):
    """The terms of some texts' scores."""

    biases: Floats
    words: Words
    weights: Floats  # of each word alone
    spans: Ids = np.empty((0, 2), np.int32)  # the first and last word of features of several words
    span_weights: Floats = np.empty(0, np.float32)


class Evidence(NamedTuple):
    text: str
    weight: float  # a negative one speaks against the label


class Explanation(NamedTuple):
    """score = bias + the weights of the evidence"""

    evidence: list[Evidence]  # the heaviest first
    bias: float
    score: float

    @property
    def because(self) -> str:
        """The strongest evidence for the label."""
        words = [item for item in self.evidence if item.text not in _SEPARATORS][:REASONS]
        least = max(LEAST_REASON * words[0].weight, 0) if words else 0
        return ", ".join([text for text, weight in words if weight > least])


def explanations(found: Contributions, scores: Floats) -> list[Explanation]:
    """A feature of several words is shared between its first and its last."""
    bags, halves = found.words.bags, np.repeat(found.span_weights / 2, 2)
    words = np.array(found.words.distinct, object)[bags.rows].tolist()
    starts = _phrase_starts(found, words)
    shares = found.weights + np.bincount(found.spans.ravel(), halves, len(words))
    bounds, results = pairwise([*starts.tolist(), len(words)]), []
    phrases = (words[at] if at + 1 == end else _spelt(words[at:end]) for at, end in bounds)
    items = zip(phrases, np.add.reduceat(shares, starts).tolist(), strict=True)
    sizes = np.diff(starts.searchsorted(bags.starts)).tolist()
    for size, bias, score in zip(sizes, found.biases.tolist(), scores.tolist(), strict=True):
        totals = defaultdict[str, float](float)
        for phrase, share in islice(items, size):
            totals[phrase] += share
        heaviest = sorted(filter(_WEIGHT, totals.items()), key=_WEIGHT, reverse=True)
        results.append(Explanation(list(map(Evidence._make, heaviest)), bias, score))
    return results


def _spelt(words: list[str]) -> str:
    return re.sub(_SPACE_IN_CHINESE, "", " ".join(words))


def _phrase_starts(found: Contributions, words: list[str]) -> Longs:
    """Chinese characters are put together as words. Then two words that weigh more as a pair than
    either does alone, such as `not good`, become a phrase."""
    (first, last), bags, distinct = found.spans.T, found.words.bags, found.words.distinct
    is_start, is_chinese = np.ones(len(words), bool), ["\u3040" <= x < "\ua000" for x in distinct]
    for text in np.unique(bags.owners[np.array(is_chinese, bool)[bags.rows]]):
        own = slice(*bags.starts[text : text + 2])
        cuts = {0, *accumulate(map(len, segment_with_jieba(_spelt(words[own])).split(" ")))}
        is_start[own] = [at in cuts for at in accumulate(map(len, words[own][:-1]), initial=0)]
    starts = np.flatnonzero(is_start)
    is_word = np.array([word[0].isalnum() for word in distinct], bool)[bags.rows]
    alone, seconds = np.abs(np.add.reduceat(found.weights, starts)), starts[1:]
    links = np.abs(np.bincount(last, found.span_weights * (last == first + 1), len(words)))[seconds]
    may_join = (links > np.maximum(alone[:-1], alone[1:])) & is_word[seconds - 1] & is_word[seconds]
    joined, pairs = set[int](), np.flatnonzero(may_join)
    for at in pairs[np.argsort(-links[pairs], kind="stable")].tolist():
        if not joined & {at, at + 2}:
            joined.add(at + 1)
    return np.delete(starts, list(joined))


@dataclass(frozen=True, repr=False)
class Prediction:
    """A text's likeliest labels, the best first."""

    labels: list[str]
    probabilities: list[float]
    explanation: Explanation | None = None  # on request

    @property
    def label(self) -> str:
        """Empty if no label reached the threshold."""
        return self.labels[0] if self.labels else ""

    @property
    def probability(self) -> float:
        return self.probabilities[0] if self.labels else 0.0

    def __repr__(self) -> str:
        pairs = zip(self.labels, self.probabilities, strict=True)
        return f"<Prediction: {', '.join(f'{label!r} {p:.3f}' for label, p in pairs)}>"


@dataclass(frozen=True, repr=False, eq=False)
class Predictions(Sequence[Prediction]):
    """A `Prediction` for each text, and every class's probability as an array."""

    classes: list[str]
    best: Ids  # (texts, k) places in `classes`, the likeliest first, and then ABSENT
    best_probabilities: Floats  # 0 for ABSENT
    all_probabilities: Callable[[], Floats]  # called on demand, as classes may be many
    texts: Sequence[str] = ()
    blank: Flags = field(default_factory=lambda: np.empty(0, bool))  # no word or term is known
    coverage: Coverage = field(default_factory=Coverage)
    explanations: Sequence[Explanation] = ()

    @cached_property
    def probabilities(self) -> Floats:
        """(texts, classes)"""
        return self.all_probabilities()

    @cached_property
    def labels(self) -> list[str]:
        """The likeliest label of each text."""
        return list(np.array([*self.classes, ""], object)[self.best[:, 0]].tolist())

    @cached_property
    def confidences(self) -> list[float]:
        """The probability of each of `labels`."""
        return list(self.best_probabilities[:, 0].tolist())

    @cached_property
    def given(self) -> list[Labels]:
        """All the labels of each text."""
        names = np.array(self.classes, object)[self.best].tolist()
        sizes = (self.best != ABSENT).sum(axis=1).tolist()
        return [tuple(row[:size]) for row, size in zip(names, sizes, strict=True)]

    @property
    def verdicts(self) -> list[Verdict]:
        """No label is as likely as it is that the likeliest label does not apply."""
        chances, has_none = self.best_probabilities[:, 0], self.best[:, 0] == ABSENT
        if has_none.any():
            chances = np.where(has_none, 1 - self.probabilities.max(axis=1), chances)
        return list(zip(self.given, chances.tolist(), strict=True))

    @cached_property
    def _rows(self) -> list[Prediction]:
        rows = zip_longest(self.given, self.best_probabilities.tolist(), self.explanations)
        return [Prediction(list(names), chances[: len(names)], why) for names, chances, why in rows]

    def __len__(self) -> int:
        return len(self.best)

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    def to_json(self) -> list[dict[str, Any]]:
        items = []
        for row, chances in zip(self, self.probabilities.tolist(), strict=True):
            item: dict[str, Any] = {"label": row.label, "probability": row.probability}
            item["probabilities"] = dict(zip(self.classes, chances, strict=True))
            if why := row.explanation:
                item |= why._asdict() | {"evidence": [each._asdict() for each in why.evidence]}
            items.append(item | {"labels": row.labels} if self.best.shape[1] > 1 else item)
        return items

    def cells(self) -> list[tuple[Any, ...]]:
        """For a table: each text's label and probability, or a list of each, and any reasons."""
        rows: list[tuple[Any, ...]]
        if self.best.shape[1] > 1:
            rows = [(row.labels, [round(p, 4) for p in row.probabilities]) for row in self]
        else:
            best = zip(self.labels, self.confidences, strict=True)
            rows = [(label, round(p, 4)) if label else (None, None) for label, p in best]
        for at, why in enumerate(self.explanations):
            rows[at] += (why.because,)
        return rows

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self[:5]))}{f', … {len(self):,} in all' * (len(self) > 5)}]"


def in_batches(
    answer: Callable[[list[str]], Predictions], texts: list[str], most: int
) -> Predictions:
    """Threads answer at most so many texts at a time.

    All texts' probabilities may not fit in memory, so they are found again on demand.
    """
    sizes = np.maximum(np.fromiter(map(len, texts), np.int64), BATCH_CHARACTERS // most)
    cuts = np.flatnonzero(np.diff((sizes.cumsum() - sizes) // BATCH_CHARACTERS)) + 1
    if not len(cuts):
        return answer(texts)
    batches = [texts[start:stop] for start, stop in pairwise([0, *cuts, len(texts)])]

    def again() -> Floats:
        return np.vstack([answer(batch).probabilities for batch in batches])

    found = map_ahead(answer, batches, min(usable_cores(), MOST_THREADS))
    parts = [replace(part, all_probabilities=again) for part in found]  # which frees their own
    width = max(part.best.shape[1] for part in parts)

    def widened(table: Any, filler: int) -> Any:
        return np.pad(table, [(0, 0), (0, width - table.shape[1])], constant_values=filler)

    return Predictions(
        parts[0].classes,
        np.vstack([widened(part.best, ABSENT) for part in parts]),
        np.vstack([widened(part.best_probabilities, 0) for part in parts]),
        again,
        texts,
        np.concatenate([part.blank for part in parts]),
        sum((part.coverage for part in parts), Coverage()),
        [why for part in parts for why in part.explanations],
    )


def row_maxima(values: Floats) -> Floats:
    """By columns if they are few: NumPy takes as long to start on a row as to reduce dozens."""
    return np.asarray(reduce(np.maximum, values.T) if values.shape[1] <= 16 else values.max(axis=1))


def activate(scores: Floats, multi_label: bool = False) -> Floats:
    """The softmax of each row, or for several labels a row, the logistic function of each score."""
    if multi_label:
        return 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
    powers: Floats = np.exp(scores - row_maxima(scores)[:, None])
    powers /= np.einsum("nc->n", powers)[:, None]
    return powers


def ranked(probabilities: Floats, k: int, threshold: float) -> tuple[Ids, Floats]:
    """`best` and `best_probabilities` for `Predictions`, less the labels below `threshold`."""
    if k == 1:
        best = probabilities.argmax(axis=1, keepdims=True)
    else:
        k = min(k, probabilities.shape[1])
        best = np.sort(np.argpartition(-probabilities, k - 1, axis=1)[:, :k], axis=1)
        order = np.argsort(-np.take_along_axis(probabilities, best, 1), axis=1, kind="stable")
        best = np.take_along_axis(best, order, axis=1)
    chances = np.take_along_axis(probabilities, best, axis=1)
    too_low = chances < threshold
    best[too_low], chances[too_low] = ABSENT, 0
    return best.astype(np.int32), chances


def by_class(best: Ids, values: Floats | float, classes: int) -> Floats:
    """(texts, classes), with the values at the places in `best` and zeros elsewhere."""
    table = np.zeros((len(best), classes + 1), np.float32)  # the last is ABSENT's
    np.put_along_axis(table, best, values, axis=1)
    return table[:, :-1]
