"""The word-context counts of a corpus, and `cooccur`, which shows two words' rows of them."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, cast

import numpy as np

from w2v_kernels.counts.cooccurrence import (
    CELL,
    Cells,
    DistanceWeights,
    RowSums,
    count_rows,
    sort_positions,
)
from w2vcli.arrays import Longs
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.corpus import Corpus, spans
from w2vcli.corpus.reading import read_corpus
from w2vcli.errors import UnknownWordError, UsageError, W2vError
from w2vcli.io.opening import Source, paths_among
from w2vcli.io.texts import corpus_files
from w2vcli.report import progress
from w2vcli.settings import Count, entry_point
from w2vcli.text.vocabulary import suggest
from w2vcli.train.settings import GloveSettings, Sides, Window, keep_probabilities
from w2vcli.vectors.vectors import find_word

STRIP = 1 << 21  # cells; a strip ends with the row that reaches this
LEAST_INDEX = 1 << 20  # positions; with fewer, passes over the corpus would take all the time
RANDOM_WORD_COUNT = 0.1
_PAIRS_AT_ONCE = 1 << 23  # so that Ctrl-C acts soon
_PRIOR_COUNT = 2.0  # added when choosing probes, or one chance meeting would top the list


def harmonic_window(reach: int, context: Sides, smoothing: int = 0) -> DistanceWeights:
    """GloVe's: a word at distance d counts 1/d. `smoothing` random words count a little too."""
    weights, random = 1 / np.arange(1, reach + 1), np.full(smoothing, RANDOM_WORD_COUNT)
    return DistanceWeights(weights, weights if context == "symmetric" else weights[:0], random)


def subsampled(corpus: Corpus, sample: float, seed: int) -> Corpus:
    """Frequent words subsampled as in word2vec, so that windows reach past them."""
    if sample == 0:
        return corpus
    keep, random = keep_probabilities(corpus.counts, sample), np.random.default_rng(seed)
    counts = np.zeros_like(corpus.counts)
    with tempfile.TemporaryFile(prefix="w2v-") as spool:
        for _, ids in spans(corpus.ids):
            kept = ids[(ids < 0) | (random.random(len(ids), np.float32) < keep[ids])]
            counts += np.bincount(kept[kept >= 0], minlength=len(counts))
            spool.write(kept.data)
        spool.flush()
        return replace(corpus, ids=np.asarray(np.memmap(spool, np.int32, "r+")), counts=counts)


def count_strips(
    corpus: Corpus, window: DistanceWeights, words: Longs, index_bytes: int
) -> Iterator[Cells]:
    """The rows of `words`, in that order. A strip is valid until the next is asked for.

    `index_bytes` sets how many passes the corpus takes, and has no effect on the strips.
    """
    contexts, counts = len(window.documents) or len(corpus.vocabulary), corpus.counts[words]
    seen = np.zeros(contexts + 1, np.int32)
    row = RowSums(np.zeros(contexts), seen, np.zeros(1, np.int64), corpus.counts.copy())
    cells, size = np.empty(STRIP + contexts, CELL), 0
    at_once = _PAIRS_AT_ONCE // (1 + sum(map(len, window[:3])))
    in_a_pass = max(index_bytes // 8, LEAST_INDEX)
    with progress("Counting", int(counts.sum()), "words") as advance:
        for positions in sorted_positions(corpus, words, counts, in_a_pass):
            while len(positions):
                used, size = count_rows(corpus.ids, positions[:at_once], window, row, cells, size)
                positions = positions[used:]
                advance(used)
                if size >= STRIP:
                    yield cells[:size]
                    size = 0
    if size:
        yield cells[:size]


def sorted_positions(corpus: Corpus, words: Longs, sizes: Longs, most: int) -> Iterator[Longs]:
    """`sizes` evenly spaced positions of each of `words` in turn. Every `most` take one pass."""
    total = int(sizes.sum())
    index, table = np.empty(min(most, total), np.int64), np.zeros((len(corpus.counts), 4), np.int64)
    for done in range(0, total, most):
        table[words] = np.c_[sizes.cumsum() - sizes - done, sizes, corpus.counts[words], 0 * sizes]
        for at, span in spans(corpus.ids):
            sort_positions(span, at, table, index[: total - done])
        yield index[: total - done]


class Probe(NamedTuple):
    """A context word k of both words i: P(k|i) = X_ik / Σ X_i, the first over the second, and X."""

    word: str
    first: float
    second: float
    ratio: float
    first_count: float
    second_count: float


@dataclass(frozen=True)
class Cooccurrence:
    words: tuple[str, str]
    probes: list[Probe]

    def to_json(self) -> dict[str, Any]:
        return {"words": list(self.words), "probes": [probe._asdict() for probe in self.probes]}


@entry_point
def cooccur(
    corpus: Source | Sequence[Source],
    first: str,
    second: str,
    *,
    probe: Sequence[str] = (),
    n: Count = 5,
    window: Window = GloveSettings.window,
    context: Sides = GloveSettings.context,
    progress: bool = False,
    **reading: Any,
) -> Cooccurrence:
    """How likely each `probe` is near two words; by default, some of every kind.

    `reading` takes the options of `train` that say how text is read. `min_count` is 1 here.
    """
    of_text = {field.name for field in fields(CorpusConfig)} - set(CorpusConfig.OF_ITEMS)
    if unknown := sorted(reading.keys() - of_text):
        raise UsageError(f"cooccur does not use `{unknown[0]}`. Leave it out.")
    config = CorpusConfig.pick({"min_count": 1} | reading)
    text = read_corpus(corpus_files(paths_among(corpus) or cast(list[Source], corpus)), config)
    rows = [_row(text, word) for word in [first, second, *probe]]
    counts, weights = np.zeros((2, len(text.vocabulary))), harmonic_window(window, context)
    for own, row in zip(counts, rows, strict=False):
        for cells in count_strips(text, weights, np.array([row]), index_bytes=0):
            own[cells["context"]] = cells["count"]
        if not own.any():
            raise W2vError(f"{text.vocabulary[row]!r} has no word in its window. Choose another.")
    chances = counts / counts.sum(axis=1, keepdims=True)
    # A count of 0 only shows that a chance is too small to measure. Both are then raised to that of
    # one meeting with the rarer word at the window's edge.
    floors = np.where(counts.all(axis=0), 0, 1 / window / counts.sum(axis=1).min())
    table = np.c_[chances.T, np.divide(*np.maximum(chances, floors)), counts.T]
    chosen = rows[2:] or _telling_words(counts, text.counts, rows, n)
    probes = [Probe(text.vocabulary[k], *table[k].tolist()) for k in chosen]
    return Cooccurrence((first, second), probes)


def _row(corpus: Corpus, word: str) -> int:
    row = find_word(word, corpus.vocabulary, corpus.tokenizer)
    if row is None:
        rare = f", or occurs under {corpus.min_count} times" if corpus.min_count > 1 else ""
        close = ", ".join(suggest(corpus.vocabulary, word))
        advice = f"Did you mean {close}?" if close else "Choose another word."
        raise UnknownWordError(f"{word[:60]!r} is not in the corpus{rare}. {advice}")
    return row


def _telling_words(counts: np.ndarray, overall: Longs, own_rows: list[int], n: int) -> list[int]:
    """As in GloVe's paper: words that go with the first, with the second, with both and neither."""
    met = np.setdiff1d(np.flatnonzero(counts.any(axis=0)), own_rows)
    totals = counts.sum(axis=1, keepdims=True)
    prior = _PRIOR_COUNT / totals.min()
    # How much likelier each word is near the two than anywhere in the corpus, as a logarithm.
    lifts = np.log((counts[:, met] / totals + prior) / (overall[met] / overall.sum() + prior))
    leanings = lifts[0] - lifts[1]
    order, balance = np.argsort(-leanings, kind="stable"), np.abs(leanings)
    both = np.argsort(balance / 2 - lifts.min(axis=0), kind="stable")[:1]
    # Of those with enough meetings for a ratio, the nearest to its usual share.
    neither = np.lexsort((np.abs(lifts).sum(axis=0), counts[:, met].min(axis=0) < _PRIOR_COUNT))[:1]
    return list(dict.fromkeys(met[np.r_[order[:n], order[-n:], both, neither]].tolist()))
