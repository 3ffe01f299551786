"""Choosing settings by small trial runs, which are scored on held-out parts of the corpus."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.text.intern import LINE_END
from w2vcli.arrays import Ids, Longs
from w2vcli.corpus import Corpus
from w2vcli.report import note
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.train.items.fitting import with_popularity
from w2vcli.train.items.settings import ItemSettings
from w2vcli.train.word2vec import fitting as word2vec
from w2vcli.vectors.next_items import NextItems, hits
from w2vcli.vectors.query import DEFAULT_COUNT
from w2vcli.vectors.vectors import Model

WINDOWS = (1, 2, 5, 10)
EXPONENTS = (0.0, 1.0)  # beside the default
AXES = (0.0, 0.6, 0.8)
AFFINITIES, BOOSTS = (0.0, 0.1, 0.4), (0.0, 0.04)

_PIECE = 200  # ids that are held out or sampled together
_MOST_HELD_OUT = 200_000  # ids
_LEAST_PAIRS = 500  # with fewer, chance would choose
_MARGIN = 1.01  # times the best hit rate so far, which a rival must reach
# A trial reads this many ids, or enough for each item: a thinner sample favours wide windows.
_TRIAL_IDS, _IDS_PER_ITEM = 1_000_000, 50
_TRIAL_DIM = 32
_SCORES, _FEWEST_QUERIES = 6_000_000, 500  # in one scoring: first items times candidates


class _Trial(NamedTuple):
    hit_rate: float
    settings: ItemSettings
    model: Model


def tuned(corpus: Corpus, settings: ItemSettings, given: Collection[str]) -> ItemSettings:
    """The best settings found, one at a time. Those whose names are `given` stay."""
    sample, pairs = _split(corpus, settings.seed)
    if len(pairs) < _LEAST_PAIRS:
        note("There are too few sequences to hold some out, so the settings are not tuned.")
        return settings
    trials = _Trials(sample, pairs, {*given, *settings.unused()})
    windows = [settings.window] if "window" in given else WINDOWS
    best = trials.run(trials.with_window(settings, windows[0]))
    for window in windows[1:]:
        trial = trials.run(trials.with_window(settings, window))
        if trial.hit_rate < best.hit_rate:
            break
        best = trial
    for exponent in () if "ns_exponent" in given else EXPONENTS:
        trial = trials.run(replace(best.settings, ns_exponent=exponent))
        if trial.hit_rate > _MARGIN * best.hit_rate:
            best = trial
            break
    note(f"Chose among {trials.count} trial runs by {len(pairs):,} held-out pairs.")
    return trials.with_ranking(trials.with_axis(best))


@dataclass
class _Trials:
    sample: Corpus
    pairs: Longs
    given: set[str]
    count: int = 0

    def with_window(self, settings: ItemSettings, window: int) -> ItemSettings:
        settings = replace(settings, window=window)
        return self._changed(settings, lr=settings.defaults_for(self.sample.counts)["lr"])

    def run(self, settings: ItemSettings) -> _Trial:
        """A short run with small vectors, scored with a middling axis unless that is settled."""
        self.count += 1
        epochs = min(settings.epochs, max(1, round(_TRIAL_IDS / self.sample.kept_tokens)))
        small = replace(settings, dim=min(settings.dim, _TRIAL_DIM), epochs=epochs, cluster=None)
        model = word2vec.fit(self.sample, small)
        axis = self._changed(settings, popularity_axis=AXES[1]).popularity_axis
        return _Trial(self._hit_rate(model, axis), settings, model)

    def with_axis(self, best: _Trial) -> _Trial:
        """The axis costs pure likeness something, so a longer one must win by the margin."""
        if "popularity_axis" in self.given:
            return best
        best = best._replace(hit_rate=-1.0)
        for axis in AXES:
            if (rate := self._hit_rate(best.model, axis)) > _MARGIN * best.hit_rate:
                best = _Trial(rate, replace(best.settings, popularity_axis=axis), best.model)
        return best

    def with_ranking(self, best: _Trial) -> ItemSettings:
        """With these shares of log count, the products estimate the log of P(b | a)."""
        settings, model, counts = best.settings, best.model, self.sample.lifetime_counts
        assert model.inputs is not None and model.outputs is not None
        inputs, outputs = model.inputs, model.outputs
        units = with_popularity(model.vectors.matrix, counts, settings.popularity_axis)
        share = max(1 + settings.ns_exponent, 0) / 2

        def hit_count(choice: ItemSettings) -> int:
            ranking = NextItems(inputs, outputs, counts, choice.affinity, choice.popularity)
            return int(hits(units, self.pairs, DEFAULT_COUNT, ranking.bonus).sum())

        choices = (
            self._changed(
                settings, affinity=affinity, popularity=round(affinity * share + boost, 4)
            )
            for affinity in AFFINITIES
            for boost in BOOSTS
        )
        return max(choices, key=hit_count)

    def _changed(self, settings: ItemSettings, **changes: Any) -> ItemSettings:
        return replace(settings, **{k: v for k, v in changes.items() if k not in self.given})

    def _hit_rate(self, model: Model, axis: float) -> float:
        units = with_popularity(model.vectors.matrix, self.sample.lifetime_counts, axis)
        return float(hits(units, self.pairs, DEFAULT_COUNT).mean())


def _split(corpus: Corpus, seed: int) -> tuple[Corpus, Longs]:
    """A sample to train on, and pairs of neighbours from up to a tenth that it lacks."""
    random, items = np.random.default_rng([seed, _PIECE]), len(corpus.vocabulary)
    order = random.permutation(len(corpus.ids) // _PIECE)
    held = min(len(order) // 10, _MOST_HELD_OUT // _PIECE)
    most = max(_TRIAL_IDS, _IDS_PER_ITEM * items) // _PIECE
    ids, held_out = _pieces(corpus.ids, order[held:][:most]), _pieces(corpus.ids, order[:held])
    counts = np.bincount(ids[ids >= 0], minlength=items)
    sample = replace(
        corpus, ids=ids, counts=counts, vocabulary=Vocabulary(corpus.vocabulary, counts)
    )

    pairs = np.stack([held_out[:-1], held_out[1:]], axis=1).astype(np.int64)
    pairs = pairs[(pairs >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])]
    queries = random.permutation(np.unique(pairs[:, 0]))[: max(_FEWEST_QUERIES, _SCORES // items)]
    return sample, pairs[np.isin(pairs[:, 0], queries)]


def _pieces(ids: Ids, chosen: Longs) -> Ids:
    pieces = ids[: len(ids) // _PIECE * _PIECE].reshape(-1, _PIECE)[np.sort(chosen)]
    return np.pad(pieces, ((0, 0), (0, 1)), constant_values=LINE_END).ravel()
