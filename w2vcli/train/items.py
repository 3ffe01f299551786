"""Choosing the settings for sequences of ids, by trial runs on a sample."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from w2v_kernels.text.intern import LINE_END
from w2vcli.arrays import Ids, Longs
from w2vcli.corpus.corpus import Corpus
from w2vcli.report import note
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.train.word2vec import fitting as word2vec
from w2vcli.train.word2vec.finishing import with_popularity
from w2vcli.train.word2vec.settings import ItemSettings
from w2vcli.vectors.query import DEFAULT_COUNT, NextItems, hits
from w2vcli.vectors.vectors import Model

WINDOWS = (1, 2, 5, 10)
EXPONENTS = (0.0, 1.0)  # beside the default
AXES = (0.0, 0.6, 0.8)
WEIGHTS = ((0.0, 0.04), (0.05, 0.03), (0.15, 0.0), (0.5, 0.0))  # affinity, and more popularity

_PIECE = 200  # ids that are held out or sampled together
_MOST_HELD_OUT = 200_000  # ids
_LEAST_PAIRS = 500  # with fewer, chance would choose
_MARGIN = 1.01  # times the best hit rate so far, which a rival must reach
_LEAST_DIRECTED = 0.96  # of the hit rate by cosine, which left contexts must keep
# A trial reads this many ids, or enough for each item: a thinner sample favours wide windows.
_TRIAL_IDS, _IDS_PER_ITEM = 1_000_000, 70
_TRIAL_DIM = 32
_SCORES, _FEWEST_QUERIES = 6_000_000, 800  # in one scoring: first items times candidates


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
    search = _Search(sample, pairs, {*given, *settings.unused()})
    best = search.with_exponent(search.with_window(settings))
    best = search.with_direction(search.with_axis(best))
    note(f"Tried {search.runs} small models on {len(pairs):,} held-out pairs.")
    return best.settings


@dataclass
class _Search:
    sample: Corpus
    pairs: Longs
    given: set[str]
    runs: int = 0

    def with_window(self, settings: ItemSettings) -> _Trial:
        """Wider and wider, until one is worse than the best by more than a standard error."""
        trials: list[_Trial] = []
        for window in [settings.window] if "window" in self.given else WINDOWS:
            trials.append(self._run(self._changed(settings, window=window)))
            best = max(trials, key=lambda trial: trial.hit_rate)
            error = math.sqrt(best.hit_rate * (1 - best.hit_rate) / len(self.pairs))
            if trials[-1].hit_rate < best.hit_rate - error:
                break
        return best

    def with_exponent(self, best: _Trial) -> _Trial:
        for exponent in () if "ns_exponent" in self.given else EXPONENTS:
            trial = self._run(replace(best.settings, ns_exponent=exponent))
            if trial.hit_rate > _MARGIN * best.hit_rate:
                return trial
        return best

    def with_axis(self, trial: _Trial) -> _Trial:
        """The axis costs pure likeness something, so a longer one must win by the margin."""
        best = trial._replace(hit_rate=-1.0)
        for axis in [trial.settings.popularity_axis] if "popularity_axis" in self.given else AXES:
            if (rate := self._hit_rate(trial.model, axis)) > _MARGIN * best.hit_rate:
                best = _Trial(rate, replace(trial.settings, popularity_axis=axis), trial.model)
        return best

    def with_direction(self, best: _Trial) -> _Trial:
        """Left contexts tell `next` which item comes first. They may cost the cosine little."""
        ranked = self._with_weights(best)
        if "context" in self.given:
            return ranked
        window = 2 * best.settings.window  # as many neighbours as before
        left = self._changed(best.settings, context="left", window=window)
        trial = self._run(left, left.popularity_axis)
        if trial.hit_rate < _LEAST_DIRECTED * best.hit_rate:
            return ranked
        directed = self._with_weights(trial)
        return directed if directed.hit_rate > ranked.hit_rate else ranked

    def _with_weights(self, trial: _Trial) -> _Trial:
        """The trial with the best `affinity` and `popularity`, scored by the ranking `next`."""
        settings = trial.settings
        # With this share of log count, the products estimate the log of P(b | a).
        share = 1 if settings.context == "left" else max(1 + settings.ns_exponent, 0) / 2
        rivals = []
        for affinity, boost in WEIGHTS:
            popularity = round(affinity * share + boost, 4)
            choice = self._changed(settings, affinity=affinity, popularity=popularity)
            ranking = NextItems.of(replace(trial.model, settings=choice.in_use()))
            rate = self._hit_rate(trial.model, settings.popularity_axis, ranking)
            rivals.append(_Trial(rate, choice, trial.model))
        return max(rivals, key=lambda rival: rival.hit_rate)

    def _run(self, settings: ItemSettings, axis: float = AXES[1]) -> _Trial:
        """A short run with small vectors, scored with that axis unless one was given."""
        self.runs += 1
        settings = self._changed(settings, lr=settings.defaults_for(self.sample.counts)["lr"])
        passes = max(1, round(_trial_size(self.sample) / len(self.sample.ids)))
        dim, epochs = min(settings.dim, _TRIAL_DIM), min(settings.epochs, passes)
        small = replace(settings, dim=dim, epochs=epochs, cluster=None)
        model = word2vec.fit(self.sample, replace(small, popularity_axis=0.0))
        axis = self._changed(settings, popularity_axis=axis).popularity_axis
        return _Trial(self._hit_rate(model, axis), settings, model)

    def _changed(self, settings: ItemSettings, **changes: Any) -> ItemSettings:
        return replace(settings, **{k: v for k, v in changes.items() if k not in self.given})

    def _hit_rate(self, model: Model, axis: float, ranking: NextItems | None = None) -> float:
        units = with_popularity(model.vectors.matrix, self.sample.lifetime_counts, axis)
        return float(hits(units, self.pairs, DEFAULT_COUNT, ranking).mean())


def _trial_size(corpus: Corpus) -> int:
    return max(_TRIAL_IDS, _IDS_PER_ITEM * len(corpus.vocabulary))


def _split(corpus: Corpus, seed: int) -> tuple[Corpus, Longs]:
    """A sample to train on, and pairs of neighbours from up to a tenth that it lacks."""
    random, items = np.random.default_rng([seed, _PIECE]), len(corpus.vocabulary)
    order = random.permutation(len(corpus.ids) // _PIECE)
    held = min(len(order) // 10, _MOST_HELD_OUT // _PIECE)
    most = _trial_size(corpus) // _PIECE
    ids, held_out = _pieces(corpus.ids, order[held:][:most]), _pieces(corpus.ids, order[:held])
    counts = np.bincount(ids[ids >= 0], minlength=items)
    vocabulary = Vocabulary(corpus.vocabulary, counts)
    sample = replace(corpus, ids=ids, counts=counts, vocabulary=vocabulary)

    pairs = np.stack([held_out[:-1], held_out[1:]], axis=1).astype(np.int64)
    pairs = pairs[(pairs >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])]
    queries = random.permutation(np.unique(pairs[:, 0]))[: max(_FEWEST_QUERIES, _SCORES // items)]
    return sample, pairs[np.isin(pairs[:, 0], queries)]


def _pieces(ids: Ids, chosen: Longs) -> Ids:
    pieces = ids[: len(ids) // _PIECE * _PIECE].reshape(-1, _PIECE)[np.sort(chosen)]
    return np.pad(pieces, ((0, 0), (0, 1)), constant_values=LINE_END).ravel()
