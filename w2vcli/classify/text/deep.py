"""A deep averaging network (Iyyer et al. 2015): dense layers over the mean word vector.

    loss = Σ −log softmax(layers([mean of vectors; mean of term rows; is a phrase]))[label]

Word dropout takes a random part of each text out of its means at every round. Fine-tuning learns
the term rows, which extend each seen word's vector and give runs of words one of their own.

The network is trained alone, and then its scores are averaged with the linear classifier's. The
two err differently, and with few rows the linear one is the better.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from w2vcli.arrays import Floats, Longs
from w2vcli.classify.config import NGRAMS, DeepConfig, SentimentConfig
from w2vcli.classify.data.examples import Example
from w2vcli.classify.descent import Channel, Descent, Weights
from w2vcli.classify.network import Layer
from w2vcli.classify.text.model import Classifier, Head, Tuning
from w2vcli.classify.text.task import Fit, TextTask, Trial
from w2vcli.report import note
from w2vcli.vectors.bags import Bags


def with_phrases(task: TextTask) -> TextTask:
    """Add the labelled phrases inside the training rows, each once. Never those of dev or test."""
    labels = set(task.labels)
    found = (
        Example(example.text[start:end].strip(), label)
        for example in task.split.train
        for start, end, label in example.phrases
        if label in labels
    )
    phrases = list(dict.fromkeys(found))
    if not phrases:
        return task
    note(f"Training also on {len(phrases):,} labelled phrases inside the training rows.")
    return TextTask(task.split, task.vectors, phrases)


def fit_deep(task: TextTask, linear: Fit, config: SentimentConfig) -> Fit:
    """Add a network to a linear fit. It is fine-tuned if that is."""
    fine_tune, ngrams = linear.best.fine_tuned, config.ngrams or NGRAMS["deep"]
    deep, rng = config.deep, np.random.default_rng(config.seed)
    slots = np.arange(len(task.targets))[:, None]
    table = task.lookup.centred(task.centre)
    scale = np.float32(1 / (task.lookup.bags.take(task.train).pooled(table, power=1).std() or 1))
    channels = [Channel(table * scale, task.lookup.bags, slots, dropout=deep.word_dropout)]
    terms = None
    if fine_tune:
        terms, bags = task.term_bags(task.train, ngrams, deep.least_term_count, deep.term_dim)
        rows = np.zeros((len(terms.rows), deep.term_dim), np.float32)
        channels.append(Channel(rows, bags, slots, dropout=deep.term_dropout, rate=deep.term_rate))
    channels.append(_phrase_flags(task))
    descent = Descent(channels, task.targets, len(task.labels), deep.descent, rng)
    sweep: list[Trial] = []

    def dev_scores(weights: Weights) -> Floats:
        return (descent.scores(weights, task.dev) + linear.dev_scores) / 2

    def dev_loss(weights: Weights) -> float:
        sweep.append(Trial(fine_tune, "round", len(sweep) + 1, *task.judge(dev_scores(weights))))
        return sweep[-1].dev_loss

    title = "Fine-tuning the network" if fine_tune else "Training the network"
    weights = descent.train(_drawing(task, deep, rng), dev_loss, title)
    tuning = Tuning(terms, weights.tables[1], power=1) if terms else None
    head = Head(False, _for_whole_texts(weights.layers, task.vectors.dim, scale), tuning)
    return Fit(sweep, dev_scores(weights), lambda: _joined(linear.finish(), head))


def _phrase_flags(task: TextTask) -> Channel:
    """Phrases are neutral far more often than whole texts. Told which is which, the network
    learns their words without taking on their odds."""
    is_phrase = np.zeros((len(task.targets), 1), np.int64)
    is_phrase[task.phrases] = 1
    one_row_each = Bags.of([[0], [1]])
    return Channel(np.array([[0], [2]], np.float32), one_row_each, is_phrase)


def _drawing(task: TextTask, deep: DeepConfig, rng: np.random.Generator) -> Callable[[], Longs]:
    """Each round has all training rows and a sample of phrases, the longer ones more likely."""
    first: dict[tuple[str, ...], int] = {}  # without punctuation many phrases are the same
    for row in [*task.train.tolist(), *task.phrases.tolist()]:
        first.setdefault(tuple(task.words[row]), row)
    is_new = np.isin(task.phrases, list(first.values()))
    odds = is_new * task.lookup.bags.sizes[task.phrases] ** deep.length_power
    if not odds.any():
        return lambda: task.train
    size = min(deep.phrases_per_row * len(task.train), len(task.phrases))
    return lambda: np.concatenate([task.train, rng.choice(task.phrases, size, p=odds / odds.sum())])


def _for_whole_texts(layers: list[Layer], dim: int, scale: np.float32) -> list[Layer]:
    """The first layer takes over the scaling of the vectors, and loses its input for phrases."""
    weights = layers[0].weights[:-1].copy()
    weights[:dim] *= scale
    return [Layer(weights, layers[0].bias), *layers[1:]]


def _joined(linear: Classifier, head: Head) -> Classifier:
    return replace(linear, heads=[*linear.heads, head])
