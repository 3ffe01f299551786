"""A deep averaging network (Iyyer et al. 2015): dense layers over the mean word vector.

    loss = Σ −log softmax(layers([mean of vectors; mean of term rows; is a phrase]))[label]

Word dropout takes a random part of each text out of its means at every epoch. Fine-tuning learns
the term rows, which extend each seen word's vector and give runs of words one of their own.

The network is trained alone, and its scores are then blended with the linear classifier's, by
weights that are fitted on the dev rows. The two err differently.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.classify.data.examples import Example
from w2vcli.classify.network.layers import Layer
from w2vcli.classify.network.training import EmbeddingBag, NetworkTrainer, Weights
from w2vcli.classify.settings import DEFAULT_NGRAMS, ClassifierSettings
from w2vcli.classify.text.calibration import Blend
from w2vcli.classify.text.classifier import Classifier
from w2vcli.classify.text.encoded import EncodedSplit
from w2vcli.classify.text.heads import Head, PooledModel, TermEmbedding
from w2vcli.classify.text.report import Trial
from w2vcli.classify.text.sweep import Sweep
from w2vcli.report import note
from w2vcli.vectors.bags import Bags

HIDDEN_SIZES = (64, 64)
LEARNING_RATE, TERM_LEARNING_RATE = 2e-3, 0.05
WORD_DROPOUT, TERM_DROPOUT = 0.2, 0.4
TERM_DIM, MIN_TERM_COUNT = 32, 2
PHRASES_PER_ROW = 6  # sampled for each epoch


def with_phrases(data: EncodedSplit) -> EncodedSplit:
    """Add the labelled phrases inside the training rows, each once. Never those of dev or test."""
    labels = set(data.labels)
    found = (
        Example(example.text[start:end].strip(), label)
        for example in data.split.train
        for start, end, label in example.phrases
        if label in labels
    )
    phrases = list(dict.fromkeys(found))
    if not phrases:
        return data
    note(f"Training also on {len(phrases):,} labelled phrases inside the training rows.")
    return EncodedSplit(data.split, data.vectors, phrases)


def fit_deep(data: EncodedSplit, linear: Sweep, settings: ClassifierSettings) -> Sweep:
    """Add a network to a linear classifier. The network is fine-tuned if the linear one is."""
    fine_tune, ngrams = linear.best.fine_tuned, settings.ngrams or DEFAULT_NGRAMS["deep"]
    rng = np.random.default_rng(settings.seed)
    slots = np.arange(len(data.targets))[:, None]
    table = data.lookup.centred(data.centre)
    scale = np.float32(1 / (data.lookup.bags.take(data.train).pooled(table, power=1).std() or 1))
    embeddings = [EmbeddingBag(table * scale, data.lookup.bags, slots, dropout=WORD_DROPOUT)]
    terms = None
    if fine_tune:
        terms, bags = data.term_bags(data.train, ngrams, MIN_TERM_COUNT, TERM_DIM)
        rows = np.zeros((len(terms.rows), TERM_DIM), np.float32)
        embeddings.append(
            EmbeddingBag(rows, bags, slots, dropout=TERM_DROPOUT, learning_rate=TERM_LEARNING_RATE)
        )
    embeddings.append(_phrase_flags(data))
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
    tuning = TermEmbedding(terms, weights.tables[1], power=1) if terms else None
    head = Head(False, _for_whole_texts(weights.layers, data.vectors.dim, scale), tuning)
    shares = blend(weights).weights.tolist()
    return Sweep(trials, lambda with_dev: _joined(linear.build(with_dev), head, shares, data))


def _phrase_flags(data: EncodedSplit) -> EmbeddingBag:
    """An input that is nonzero for phrases. They are neutral far more often than whole texts, and
    this input absorbs the difference in class priors."""
    is_phrase = np.zeros((len(data.targets), 1), np.int64)
    is_phrase[data.phrases] = 1
    one_row_each = Bags.of([[0], [1]])
    return EmbeddingBag(np.array([[0], [2]], np.float32), one_row_each, is_phrase)


def _sampler(data: EncodedSplit, rng: np.random.Generator) -> Callable[[], Longs]:
    """Each epoch has all training rows and a sample of phrases, the longer ones more likely."""
    first: dict[tuple[str, ...], int] = {}  # without punctuation many phrases are the same
    for row in [*data.train.tolist(), *data.phrases.tolist()]:
        first.setdefault(tuple(data.words[row]), row)
    is_new = np.isin(data.phrases, list(first.values()))
    odds = is_new * np.sqrt(data.lookup.bags.sizes[data.phrases])
    if not odds.any():
        return lambda: data.train
    size = min(PHRASES_PER_ROW * len(data.train), len(data.phrases))
    return lambda: np.concatenate([data.train, rng.choice(data.phrases, size, p=odds / odds.sum())])


def _for_whole_texts(layers: list[Layer], dim: int, scale: np.float32) -> list[Layer]:
    """Fold the scaling of the vectors into the first layer, and drop the phrase flag."""
    weights = layers[0].weights[:-1].copy()
    weights[:dim] *= scale
    return [Layer(weights, layers[0].bias), *layers[1:]]


def _joined(linear: Classifier, head: Head, shares: list[float], data: EncodedSplit) -> Classifier:
    """A classifier adds the scores of its two models, and a `PooledModel` averages its heads'."""
    heads = [own.scaled(shares[0]) for own in linear.pooled.heads] if linear.pooled else []
    heads.append(head.scaled(shares[1]))
    pooled = PooledModel(data.vectors, data.centre, [own.scaled(len(heads)) for own in heads])
    return replace(linear, pooled=pooled, ngrams=linear.ngrams and linear.ngrams.scaled(shares[0]))
