"""Training the two kinds of classifier that pool word vectors.

The frozen kind is softmax regression on a text's mean vector x, scaled to length 1. Only the
vectors carry information here, so this is also how vectors are compared. The dev rows choose C.

    loss = Σ −log softmax(x W + b)[label] + |W|² / 2C

The deep kind is a deep averaging network (Iyyer et al. 2015), blended with a linear classifier.

    loss = Σ −log softmax(layers([mean of vectors; mean of term rows; is a phrase]))[label]

Word dropout takes a random part of each text out of its means at every epoch. Fine-tuning learns
the term rows, which extend each seen word's vector and give runs of words one of their own.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.classify.calibration import Blend, DevRows, label_bags
from w2vcli.classify.network.layers import Layer, class_scores
from w2vcli.classify.network.training import EmbeddingBag, NetworkTrainer, Weights
from w2vcli.classify.settings import DEFAULT_NGRAMS, ClassifierSettings
from w2vcli.classify.splitting import Split
from w2vcli.classify.text.classifier import Classifier
from w2vcli.classify.text.heads import Head, PooledModel, TermEmbedding, TextTerms
from w2vcli.classify.text.report import Sweep, Trial
from w2vcli.errors import W2vError
from w2vcli.io.labelled.examples import Example, texts_of
from w2vcli.report import note, progress
from w2vcli.threads import one_blas_thread
from w2vcli.vectors.embedding import ABSENT, Bags, Lookup, Words
from w2vcli.vectors.vectors import Vectors


class EncodedSplit:
    """The training rows, then the dev rows, then any phrases: cut into words and looked up."""

    def __init__(self, split: Split, vectors: Vectors, phrases: Sequence[Example] = ()) -> None:
        if split.is_multi_label:
            raise W2vError(
                "Some rows have several labels, which only the default classifier can learn. "
                "Leave out `classifier='deep'` and `fine_tune='never'`."
            )
        self.split, self.vectors, self.labels = split, vectors, split.labels
        examples = [*split.train, *split.dev, *phrases]
        ends = np.cumsum([len(split.train), len(split.dev)])
        self.train, self.dev, self.phrases = np.split(np.arange(len(examples)), ends)
        index = {label: at for at, label in enumerate(self.labels)}
        self.targets = np.array([index.get(e.label, ABSENT) for e in examples], np.int64)
        self.texts = texts_of(examples)
        self.words = Words.cut(self.texts, vectors.text_tokenizer)
        self.lookup = lookup = Lookup.of(self.words, vectors)
        lookup.coverage.require_enough()
        self.priors = (np.bincount(self.targets[self.train]) / len(self.train)).astype(np.float32)
        self.dev_rows = DevRows(label_bags(split.dev, self.labels), len(self.labels), False)
        # The centre is the weighted mean vector of the training rows' words.
        uses = np.bincount(lookup.bags.take(self.train).rows, minlength=len(lookup.table))
        weights = uses * lookup.weights
        self.centre = np.asarray(weights @ lookup.table / (weights.sum() or 1), np.float32)


CS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


def fit_frozen(data: EncodedSplit) -> Sweep:
    means, trials = unit_rows(data.lookup.means(data.centre)), []
    with progress("Sweeping C", len(CS), "fits") as advance:
        for c in CS:
            layer = solve(means[data.train], data.targets[data.train], c)
            judged = data.dev_rows.evaluate(class_scores([layer], means[data.dev]))
            trials.append(Trial(False, "C", c, *judged))
            advance(1)

    def build(with_dev: bool) -> Classifier:
        rows = np.concatenate([data.train, data.dev]) if with_dev else data.train
        head = Head(True, [solve(means[rows], data.targets[rows], sweep.best.value)])
        return Classifier(data.labels, data.priors, PooledModel(data.vectors, data.centre, [head]))

    sweep = Sweep(trials, build)
    return sweep


def solve(means: Floats, targets: Longs, c: float) -> Layer:
    model = LogisticRegression(solver="newton-cg", tol=min(1e-4, 1 / len(means)), max_iter=200)
    scale = np.float32(np.sqrt(c))  # on the inputs it has the effect of that C
    with one_blas_thread():  # the products are too small to share, and one is reproducible
        model.fit(means * scale, targets)
    weights, bias = model.coef_.T * scale, model.intercept_
    if len(bias) == 1:  # for two classes scikit-learn keeps the difference of their scores
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    return Layer(weights.astype(np.float32), bias.astype(np.float32))


HIDDEN_SIZES = (64, 64)
LEARNING_RATE, TERM_LEARNING_RATE = 2e-3, 0.05
WORD_DROPOUT, TERM_DROPOUT = 0.2, 0.4
TERM_DIM, MIN_TERM_COUNT, MAX_TERMS = 32, 2, 500_000
PHRASES_PER_ROW = 6  # sampled for each epoch


def with_phrases(data: EncodedSplit) -> EncodedSplit:
    """Add the labelled phrases inside the training rows, each once. Never those of dev or test."""
    found = (
        Example(example.text[start:end].strip(), label)
        for example in data.split.train
        for start, end, label in example.phrases
        if label in data.labels
    )
    phrases = list(dict.fromkeys(found))
    if not phrases:
        return data
    note(f"Training also on {len(phrases):,} labelled phrases inside the training rows.")
    return EncodedSplit(data.split, data.vectors, phrases)


def fit_deep(data: EncodedSplit, linear: Sweep, settings: ClassifierSettings) -> Sweep:
    """Add a network to a linear classifier. The network is fine-tuned if the linear one is.

    The network is trained alone. The two err differently, so the dev rows weigh their scores.
    """
    fine_tune, ngrams = linear.best.fine_tuned, settings.ngrams or DEFAULT_NGRAMS["deep"]
    rng = np.random.default_rng(settings.seed)
    slots = np.arange(len(data.targets))[:, None]
    table = data.lookup.centred(data.centre)
    scale = np.float32(1 / (data.lookup.bags.take(data.train).pooled(table, power=1).std() or 1))
    embeddings = [EmbeddingBag(table * scale, data.lookup.bags, slots, dropout=WORD_DROPOUT)]
    terms = None
    if fine_tune:
        found = TextTerms(data.texts, data.words)
        terms = found.common(len(data.train), ngrams, MIN_TERM_COUNT, MAX_TERMS)
        rows, bags = np.zeros((len(terms), TERM_DIM), np.float32), found.bags(terms)
        embeddings.append(
            EmbeddingBag(rows, bags, slots, dropout=TERM_DROPOUT, learning_rate=TERM_LEARNING_RATE)
        )
    # Phrases are neutral far more often than whole texts. An input that marks them absorbs that.
    marks, is_phrase = np.array([[0], [2]], np.float32), np.isin(slots, data.phrases).astype(int)
    embeddings.append(EmbeddingBag(marks, Bags.of([[0], [1]]), is_phrase))
    sizes = [*HIDDEN_SIZES, len(data.labels)]
    trainer = NetworkTrainer(embeddings, data.targets, sizes, LEARNING_RATE, rng)
    trials: list[Trial] = []

    of_linear = linear.build(False).scores([data.texts[row] for row in data.dev])[0]

    def blend(weights: Weights) -> Blend:
        parts = [of_linear, trainer.scores(weights, data.dev)]
        return data.dev_rows.blend(parts, usual=[0.5, 0.5], least=[0, 0])

    def dev_loss(weights: Weights) -> float:
        found = blend(weights)
        trials.append(Trial(fine_tune, "epoch", len(trials) + 1, found.accuracy, found.loss))
        return found.loss

    title = "Fine-tuning the network" if fine_tune else "Training the network"
    weights = trainer.train(_sampler(data, rng), dev_loss, title)
    tuning = TermEmbedding(terms, weights.tables[1], power=1) if terms is not None else None
    # The scaling of the vectors goes into the first layer, and the mark of phrases is dropped.
    first, *others = weights.layers
    unmarked = first.weights[:-1].copy()
    unmarked[: data.vectors.dim] *= scale
    of_base, of_network = blend(weights).weights.tolist()
    head = Head(False, [Layer(unmarked, first.bias), *others], tuning).scaled(of_network)

    def build(with_dev: bool) -> Classifier:
        """A classifier adds the scores of its two models, and `PooledModel` averages its heads'."""
        base, heads = linear.build(with_dev), [head]
        if base.pooled:
            heads = [base.pooled.heads[0].scaled(2 * of_base), head.scaled(2)]
        if ngrams := base.ngrams:
            ngrams = replace(ngrams, gains=ngrams.gains * of_base, bias=ngrams.bias * of_base)
        return replace(base, pooled=PooledModel(data.vectors, data.centre, heads), ngrams=ngrams)

    return Sweep(trials, build)


def _sampler(data: EncodedSplit, rng: np.random.Generator) -> Callable[[], Longs]:
    """Each epoch has all training rows and a sample of phrases, the longer ones more likely."""
    words, starts = data.words.bags.rows, data.words.bags.starts
    first: dict[bytes, int] = {}  # without punctuation many phrases are the same
    for row in [*data.train.tolist(), *data.phrases.tolist()]:
        first.setdefault(words[starts[row] : starts[row + 1]].tobytes(), row)
    is_new = np.isin(data.phrases, list(first.values()))
    odds = is_new * np.sqrt(data.lookup.bags.sizes[data.phrases])
    if not odds.any():
        return lambda: data.train
    size = min(PHRASES_PER_ROW * len(data.train), len(data.phrases))
    return lambda: np.concatenate([data.train, rng.choice(data.phrases, size, p=odds / odds.sum())])
