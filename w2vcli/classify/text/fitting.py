"""Fitting the default classifier: a model of features and one of vectors, blended as one table.

With many rows, dev rows choose the epochs and the blend. With few, the scores that each row gets
from the models of the other folds do.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate, islice, repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.classify.calibration import Blend, Decision, DevRows, label_bags
from w2vcli.classify.ngrams import learners
from w2vcli.classify.ngrams.features import Features, word_features
from w2vcli.classify.ngrams.learners import FeatureLearner, Output, Pretrained, VectorLearner
from w2vcli.classify.ngrams.model import NgramModel, quantised
from w2vcli.classify.predictions import activate
from w2vcli.classify.settings import DEFAULT_NGRAMS, FEW_ROWS, ClassifierSettings
from w2vcli.classify.splitting import Split, cross_validate
from w2vcli.classify.text.classifier import Classifier
from w2vcli.classify.text.report import Answers, Sweep, Trial
from w2vcli.errors import UsageError, W2vError
from w2vcli.io.labelled.examples import texts_of
from w2vcli.report import note
from w2vcli.threads import Pool
from w2vcli.vectors.embedding import LEAST_COVERAGE, Coverage
from w2vcli.vectors.vectors import Vectors

MOST_SCORES, FEWEST_DEV_ROWS, MOST_DEV_ROWS = 1 << 23, 500, 10_000
LEAST_SHARE_TO_REFIT = 0.03  # that dev rows must add to the training rows
MOST_EPOCHS, EPOCHS_OF_FOLDS = 20, (2, 4, 6)
LEAST_GAIN = 0.12  # the share of the dev loss that an epoch must save for each million rows
NO_LOSS = 1e-3  # dev rows that are all right with this certainty have no more to tell
FEW_DEV_ROWS = 2000  # with fewer, one epoch without a gain may be chance
HEADER_BYTES = 2000  # is more than the arrays' names, shapes and checksums take
LEAST_ROWS = 100  # of a pruned table
LEAST_F1_TO_ADVISE = 0.02
LEAST_VECTOR_WEIGHT = 0.05  # below it, the vectors' words are not worth their room


def has_few_rows(split: Split, settings: ClassifierSettings) -> bool:
    """Whether folds of the training rows make the choices, and not dev rows."""
    needs_dev = settings.max_bytes or settings.needs_vectors
    is_small = len(split.train) <= FEW_ROWS and len(split.labels) <= learners.MOST_COLUMNS
    return is_small and not (split.dev or needs_dev)


class LinearData:
    """The training rows and then the dev rows, encoded once for any number of fits."""

    def __init__(self, split: Split, vectors: Vectors | None, settings: ClassifierSettings) -> None:
        self.split, self.settings, rng = split, settings, np.random.default_rng(settings.seed)
        # Dev rows beyond what choosing needs are not read, or go back to training if drawn from it.
        self.most_dev = min(max(MOST_SCORES // len(split.labels), FEWEST_DEV_ROWS), MOST_DEV_ROWS)
        kept = rng.permutation(len(split.dev)) < self.most_dev
        train, classes = split.train + split.dev.take(~kept & split.dev_is_drawn), split.labels
        self.examples = train + split.dev.take(kept)
        self.dev = np.arange(len(train), len(self.examples))
        self.labels = label_bags(self.examples, classes)
        self.output = Output.of(label_bags(train, classes), len(classes), split.is_multi_label, rng)
        longest, width = settings.ngrams or DEFAULT_NGRAMS["linear"], self.output.width
        self.features = Features(self.examples.text_batches(), longest, width, settings.workers)
        # New text has about as many new words as this has words that occur once (Good 1953).
        counts = self.features.words.counts
        self.coverage = Coverage(int(counts.sum()), missing=int((counts == 1).sum()))
        self.vectors = Pretrained.of(vectors, self.features.words, width) if vectors else None
        if self.vectors:
            self.coverage, share = self.vectors.coverage, 1 - self.vectors.coverage.unknown_rate
            if share < LEAST_COVERAGE:
                note(f"Left the vectors out: they have only {share:.1%} of the texts' words.")
                self.vectors = None

    def dev_rows(self, rows: Longs) -> DevRows:
        return DevRows(self.labels.take(rows), len(self.split.labels), self.output.multi_label)

    def classifier(self, decision: Decision, model: NgramModel | None = None) -> Classifier:
        """Without a model, it can only tell the labels that probabilities give."""
        labels, none = self.split.labels, () in self.split.train.set_sizes
        return Classifier(labels, self.output.priors, None, model, decision.thresholds, none)

    def model(
        self, weights: Floats | None, matrix: Floats | None, bias: Floats, decision: Decision
    ) -> NgramModel:
        """From the weights of the features, from row 1 on, and the matrix of the vectors."""
        features, output, gains = self.features, self.output, decision.gains
        rows = np.empty((0, output.width), np.float32) if weights is None else weights[1:]
        buckets, uses = features.buckets[: len(rows)], np.float32(1) * features.counts[: len(rows)]
        if self.vectors and matrix is not None:
            buckets, rows, uses = self._with_word_rows(self.vectors, matrix, buckets, rows, uses)
        saved = buckets, *quantised(rows), gains, bias * gains + decision.offsets, output.signs
        model = NgramModel(features.longest, *saved, np.einsum("rc,rc->r", rows, rows) * uses)
        return model.only(np.flatnonzero(model.steps))  # what only dev rows have was not learned

    def _with_word_rows(
        self, vectors: Pretrained, matrix: Floats, buckets: Ids, rows: Floats, uses: Floats
    ) -> tuple[Ids, Floats, Floats]:
        """With the vectors' part of the scores, as a row for each of their words."""
        of_words = word_features(self.features.words.words.lines_from(0))[1]
        # The commoner word keeps a shared bucket.
        own, ranks = np.unique(of_words.rows[of_words.starts[vectors.words]], return_index=True)
        more, at = (vectors.table[1:] @ matrix)[ranks], np.searchsorted(buckets, own)
        new = ~np.isin(own, buckets, kind="table")
        rows[at[~new]] += more[~new]
        at, by_zipf = at[new], len(self.labels) / (ranks[new] + 100) / 10
        rows = np.insert(rows, at, more[new], axis=0)
        return np.insert(buckets, at, own[new]), rows, np.insert(uses, at, by_zipf)


AnyLearner = FeatureLearner | VectorLearner
_LOSS = attrgetter("blend.loss")


class _Model(NamedTuple):
    """A learner after some epochs. The held-out rows' `scores` are factor · its own − offsets."""

    learner: AnyLearner
    epoch: int
    scores: Floats
    weights: Floats | None = None  # unless each fold had its own
    factor: float = 1
    offsets: Floats | float = 0


class _Mix(NamedTuple):
    models: list[_Model]
    blend: Blend  # its weights are those of the bias and of each model's scores
    trials: list[Trial]  # of the sweep that it won


class LinearFit(ABC):
    """Some rows are held out. Those of them that make a choice are `judges`, given as places."""

    _kind: type[FeatureLearner]
    _least: tuple[float, float]  # weights of the bias, and of a model that is alone
    _refits = False  # whether the models' weights were learned from the held-out rows too

    def __init__(self, data: LinearData, held: Longs, trained: Longs, threads: int) -> None:
        self.data, self._held, self._trained, self._threads = data, held, trained, threads
        given = data.features, data.labels, data.output, data.settings.seed
        self._tuned = self._kind(*given)
        self._frozen = data.vectors and VectorLearner(*given, data.vectors)
        self._all = np.arange(len(held))

    @abstractmethod
    def _models(self, learner: AnyLearner, trials: list[Trial]) -> Iterable[_Model]:
        """To choose from. Each has joined `trials` before the next is asked for."""

    def sweeps(self) -> list[Sweep]:
        return [Sweep(mix.trials, partial(self._build, mix)) for mix in self._mixes(self._all)]

    def _mixes(self, judges: Longs) -> list[_Mix]:
        """The best epoch of the vectors, and then that of the features beside it."""
        if not self._frozen:
            return [self._best_mix(self._tuned, [], judges)]
        frozen = self._best_mix(self._frozen, [], judges)
        tuned = self._best_mix(self._tuned, frozen.models, judges)
        return [frozen, tuned] if self.data.settings.fine_tune == "auto" else [tuned]

    def _best_mix(self, learner: AnyLearner, others: list[_Model], judges: Longs) -> _Mix:
        dev, trials = self.data.dev_rows(self._held[judges]), list[Trial]()
        usual = [1, 0.6, 0.6] if others else [1, 1]
        least = (self._least[0], 0.1, 0) if others else self._least

        def mix(model: _Model) -> _Mix:
            blend = dev.blend(self._parts([model, *others], judges), usual, least)
            is_tuned = learner is self._tuned
            trials.append(Trial(is_tuned, "epoch", model.epoch, blend.accuracy, blend.loss))
            return _Mix([model, *others], blend, trials)

        return min(map(mix, self._models(learner, trials)), key=_LOSS)

    def _parts(self, models: list[_Model], places: Longs) -> list[Floats]:
        return [self.data.output.bias, *(model.scores[places] for model in models)]

    def _decide(self, judges: Longs, scores: Floats) -> Decision:
        sizes, balance = self.data.output.priors * len(self._trained), self.data.settings.balance
        return self.data.dev_rows(self._held[judges]).decide(scores, sizes, balance)

    def _build(self, mix: _Mix, with_dev: bool) -> Classifier:
        (of_bias, *factors), output, tables = mix.blend.weights, self.data.output, {}
        bias = of_bias * output.bias
        for model, factor in zip(mix.models, factors, strict=True):
            if factor >= LEAST_VECTOR_WEIGHT:
                if (weights := model.weights) is None or (self._refits and not with_dev):
                    epochs = model.learner.epochs(self._trained, self._threads)
                    weights = reduce(_averaged, islice(epochs, model.epoch), None)
                assert weights is not None
                tables[model.learner] = weights[:, : output.width] * (factor * model.factor)
                bias -= factor * model.offsets
        decision = self._decide(self._all, mix.blend.scores)
        if decision.lost_f1 >= LEAST_F1_TO_ADVISE:
            note(
                "Small classes are often missed. `balance=True` would add about "
                f"{decision.lost_f1:.2f} to the macro F1, perhaps at some cost in accuracy."
            )
        weights, matrix = tables.pop(self._tuned, None), next(iter(tables.values()), None)
        return self.data.classifier(decision, self.data.model(weights, matrix, bias, decision))

    def pruned(self, whole: Classifier, twin: Classifier, max_size: int) -> Classifier:
        """Pruning lowers the scores. `twin`, not fitted on the held-out rows, shows by how much."""
        pruned, bias = _shrunk(whole, max_size), self.data.output.bias
        assert pruned.ngrams and twin.ngrams
        model = twin.ngrams.pruned(len(pruned.ngrams.buckets))
        parts = bias, model.scores(texts_of(self.data.examples.take(self._held)))[0] - model.bias
        blend = self.data.dev_rows(self._held).blend(parts, [1, 1], self._least)
        gains, offsets, thresholds, _ = self._decide(self._all, blend.scores)
        bias, gains = blend.weights[0] * bias * gains + offsets, blend.weights[1] * gains
        model = replace(pruned.ngrams, gains=pruned.ngrams.gains * gains, bias=bias)
        return replace(pruned, ngrams=model, thresholds=thresholds)


class ManyRowsFit(LinearFit):
    """One run. An epoch joins the mean of the weights only if that lowers the dev loss."""

    _kind, _least = FeatureLearner, (0, 0.1)

    def __init__(self, data: LinearData, held: Longs, threads: int | None = None) -> None:
        self._every, dev = np.arange(len(data.labels)), held[:: -(-len(held) // data.most_dev)]
        super().__init__(data, dev, np.delete(self._every, held), threads or data.settings.workers)
        # A twin run, with the dev rows too, is made only where it is short and they add enough.
        adds_much = len(dev) >= LEAST_SHARE_TO_REFIT * len(self._trained)
        self._refits = data.split.dev_is_drawn and adds_much and bool(data.features.kept)

    def _models(self, learner: AnyLearner, trials: list[Trial]) -> Iterator[_Model]:
        window, each = self.data.features.window(self._held), self._threads // (1 + self._refits)
        epochs, twin = (learner.epochs(rows, each or 1) for rows in (self._trained, self._every))
        hidden, mean, codes = None, None, self.data.output.codes
        with Pool(self._threads) as pool:
            while not trials or self._may_gain([trial.dev_loss for trial in trials]):
                coming = pool.map(next, [twin] * self._refits)
                # Scores are linear in the weights, so the new mean is judged before it is made.
                candidate = _averaged(hidden, learner.hidden(own := next(epochs), window))
                if not np.isfinite(candidate).all():
                    raise W2vError("Training diverged. Check the vectors for huge values.")
                newest, mean = next(coming, own), np.zeros_like(own) if mean is None else mean
                scores = candidate if codes is None else candidate @ codes.T
                yield _Model(learner, len(trials) + 1, scores, mean)
                if min(trials, key=attrgetter("dev_loss")) is trials[-1]:
                    mean += newest
                    mean *= 1 if hidden is None else 0.5
                    hidden = candidate

    def _may_gain(self, losses: list[float]) -> bool:
        gain, lowest = min(losses[:-1], default=np.inf) - losses[-1], min(losses)
        too_slow = 0 < gain < LEAST_GAIN * len(self._trained) / 1e6 * lowest
        is_recent = lowest in losses[-2 if len(self._held) < FEW_DEV_ROWS else -1 :]
        return is_recent and not too_slow and lowest >= NO_LOSS and len(losses) < MOST_EPOCHS


class FewRowsFit(LinearFit):
    """Each fold is held out in turn, and then the saved model learns from all."""

    _kind, _least = learners.FewRowsLearner, (1, 0.3)

    def __init__(self, data: LinearData, settings: ClassifierSettings) -> None:
        every = np.arange(len(data.labels))
        super().__init__(data, every, every, settings.workers)
        self._folds, self._found = data.split.folds(settings), dict[AnyLearner, list[_Model]]()

    def _models(self, learner: AnyLearner, trials: list[Trial]) -> list[_Model]:
        """Found once. Their scores are centred for each class, and have a deviation of 1."""
        if models := self._found.setdefault(learner, []):
            return models

        def held_scores(held: Longs) -> list[Floats]:
            epochs = learner.epochs(np.delete(self._all, held), 1)
            path = map(learner.hidden, epochs, repeat(self.data.features.window(held)))
            return list(accumulate(islice(path, EPOCHS_OF_FOLDS[-1]), _averaged))

        found = np.hstack(list(cross_validate(held_scores, self._folds, self._threads)))
        for epoch in EPOCHS_OF_FOLDS:
            scores = found[epoch - 1, np.argsort(np.concatenate(self._folds))]
            factor = 1 / (float((scores - scores.mean(axis=0)).std()) or 1)
            offsets = scores.mean(axis=0) * factor
            models.append(_Model(learner, epoch, scores * factor - offsets, None, factor, offsets))
        return models

    def answers(self) -> Iterator[Answers]:
        """Each fold's, by the choices that the other folds make."""
        for fold in self._folds:
            judges, data = np.delete(self._all, fold), self.data
            mix = min(self._mixes(judges), key=_LOSS)
            scores = sum(map(np.multiply, mix.blend.weights, self._parts(mix.models, fold)))
            decision = self._decide(judges, mix.blend.scores)
            found = activate(scores * decision.gains + decision.offsets, data.output.multi_label)
            yield Answers(data.examples.take(fold), data.classifier(decision).decide(found))


def _averaged(mean: Floats | None, newest: Floats) -> Floats:
    """A running mean over the epochs, of weights or of the scores that they give."""
    return newest.copy() if mean is None else (mean + newest) / 2


def _shrunk(classifier: Classifier, max_size: int) -> Classifier:
    """Without the features that change the scores least, so that its file has at most that size."""
    model, origin = classifier.ngrams, classifier.origin
    assert model is not None
    if origin.trained.nbytes > max_size / 4:
        note("`max_size` leaves no room to remember which rows were trained on.")
        origin = replace(origin, trained=origin.trained[:0])
    empty = replace(classifier, ngrams=model.pruned(0), origin=origin).to_container()
    record = json.dumps(json.dumps(empty.record))  # the file holds it as a string
    fixed = HEADER_BYTES + len(record) + sum(array.nbytes for array in empty.arrays.values())
    row_bytes = model.buckets.itemsize + model.steps.itemsize + model.levels.shape[1]
    rows, total = (max_size - fixed) // row_bytes, len(model.buckets)
    if rows < min(LEAST_ROWS, total):
        least = fixed + min(LEAST_ROWS, total) * row_bytes
        raise UsageError(f"`max_size` must be at least {-(-least // 1000)}K for these classes.")
    if rows < total:
        note(f"Kept the {rows:,} most telling of {total:,} features, to fit {max_size:,} bytes.")
    return replace(classifier, ngrams=model.pruned(rows), origin=origin)
