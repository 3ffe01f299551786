"""`train-senses`: cluster each word's contexts, relabel the corpus, and train again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, cast

import numpy as np

from w2v_kernels.senses.clusters import spherical_kmeans
from w2vcli.arrays import Floats, Ids, Longs, unit_rows
from w2vcli.corpus.corpus import Corpus, spans
from w2vcli.corpus.text import Texts
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.export import check_export, choose_format, save
from w2vcli.formats.loading import VectorsSource, as_model
from w2vcli.formats.native import without_sense_rows
from w2vcli.io.atomic import note_saved
from w2vcli.io.opening import Source, check_one_stream, paths_among
from w2vcli.io.options import ReadOptions
from w2vcli.io.texts import checked_texts, corpus_files
from w2vcli.machine import usable_cores
from w2vcli.report import note, progress
from w2vcli.senses.choosing import DEFAULT_WINDOW, nearest_senses
from w2vcli.senses.text import SAMPLE, SharedText, find_examples, read_shared_text
from w2vcli.settings import Range, Seed, entry_point
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.threads import map_ahead, map_threads, one_blas_thread
from w2vcli.train.word2vec import fitting as word2vec
from w2vcli.train.word2vec.settings import RecipeSettings
from w2vcli.vectors.inventory import Inventory
from w2vcli.vectors.vectors import Model

LEAST_USES = 80  # a rarer word has too few contexts to tell its senses from chance
LEAST_SUPPORT = 20  # contexts behind a sense
MOST_SENSES = 12
POWER = 8  # of k-means++: a high one gives a rare sense a good chance of a centre
SAME_SENSE = 0.4  # centres with a higher cosine are merged
LEAST_LIFT = 4.0
GENERAL_SHARE = 0.2  # with so many of the contexts, the clusters without lift make one sense
TIGHT = 0.65  # a cluster whose members' median cosine is so high needs less lift
_SOME_LIFT, _SAME_TOPIC, _MAIN_TOPIC_SHARE = 1.4, 0.45, 0.4
LEARNED_WEIGHT = CONTEXT_WEIGHT = 0.5
BACKGROUND = 4_000  # contexts of any words
_COMMONEST = 150  # words that keep one sense
_RELABEL_STEP = 20_000  # ids
_RIDGE = 1e-3

Senses = tuple[Ids, Floats, Floats]  # each one's word, centre, and share of that word's uses


@entry_point
def train_senses(
    corpus: Source | Sequence[Source] | None = None,
    *,
    vectors: VectorsSource,
    texts: Iterable[str] | None = None,
    output: Source | None = None,
    senses: Annotated[int, Range(2, SAMPLE // LEAST_SUPPORT)] | None = None,
    window: Annotated[int, Range(1, 1_000)] = DEFAULT_WINDOW,
    examples: bool = False,  # a stored passage would reach everyone who gets the model
    threads: int | None = None,
    seed: Seed = 1,
    force: bool = False,
    progress: bool = False,
    **reading: Any,
) -> Model:
    """The model with senses, from files or from `texts`. Its word vectors stay as they are."""
    threads, options = usable_cores() if threads is None else threads, ReadOptions.of(reading)
    # The default recipe, less its subwords: a word's senses would share them all.
    recipe = RecipeSettings(threads=threads, seed=seed, subwords=False)
    if (corpus is None) == (texts is None):
        raise UsageError("Give either `corpus` or `texts`.")
    files = corpus_files(paths_among(corpus) or cast(list[Source], corpus or []))
    check_one_stream(*(inputs := paths_among(*files, vectors)))
    if output is not None:
        kind = choose_format(output, otherwise="w2v")
        check_export(Path(output), kind, inputs, force)
    source = files if texts is None else Texts(checked_texts(texts))
    model = as_model(vectors)
    words = model.vectors if model.vectors.tokenizer else without_sense_rows(model.vectors)
    text = read_shared_text(source, words, window, options)
    found = owners, centres, shares = _induce(text, senses, recipe)
    rows = text.rows[owners]
    passages = find_examples(text, rows, centres) if examples else Vocabulary([""] * len(rows))
    matrix = _sense_vectors(text, words.matrix[text.rows], found, recipe)
    inventory = Inventory(rows, matrix, centres[:, : words.dim], shares, passages, text.space)
    model = replace(model, vectors=replace(words, senses=inventory))
    if output is not None:
        save(model, output, kind)
        note_saved(output)
    return model


def _induce(text: SharedText, fixed: int | None, recipe: RecipeSettings) -> Senses:
    """The senses of the words that have several; a word's commonest comes first."""
    ids, counts = text.corpus.ids, text.corpus.counts
    least = LEAST_SUPPORT * fixed if fixed else LEAST_USES
    if not (wanted := counts >= least).any():
        raise W2vError(
            f"No word occurs the {least} times that it takes to tell its senses apart. Add text"
            + ("." if fixed == 2 else ", or ask for a small fixed number: `senses=2`.")
        )
    if not fixed:
        # These are function words, whose clusters are set phrases: `on 4 July`, `based on`.
        wanted[np.argsort(-counts, kind="stable")[: min(_COMMONEST, len(counts) // 200)]] = False
    anywhere = np.random.default_rng(recipe.seed).integers(len(ids), size=BACKGROUND)
    background, _ = text.contexts(anywhere[ids[anywhere] >= 0])

    def cluster(sample: tuple[int, Longs]) -> list[tuple[int, Floats, float]]:
        word, (contexts, _) = sample[0], text.contexts(sample[1])
        random, found = np.random.default_rng([recipe.seed, word]), None
        if not fixed:
            found = supported_senses(contexts, background, random)
        elif len(contexts) >= fixed:
            found = Clusters(*spherical_kmeans(contexts, fixed, random, POWER))
        if found is None or (used := np.count_nonzero(shares := found.sizes / len(contexts))) < 2:
            return []
        return [(word, found.centres[k], shares[k]) for k in (-shares).argsort(stable=True)[:used]]

    senses = []
    with one_blas_thread(), progress("Clustering", int(wanted.sum()), "words") as advance:
        for own in map_ahead(cluster, text.samples(wanted), recipe.threads):
            senses += own
            advance(1)
    if not senses:
        note("No word's contexts support several senses. Add text, or ask for some with `senses`.")
        return np.zeros(0, np.int32), background[:0], np.zeros(0, np.float32)
    owners, centres, shares = zip(*senses, strict=True)
    note(f"Found {len(owners):,} senses of {len(set(owners)):,} words; the others keep one.")
    return np.array(owners, np.int32), np.array(centres), np.array(shares, np.float32)


class Clusters(NamedTuple):
    centres: Floats
    labels: Ids

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=len(self.centres))

    def sums(self, contexts: Floats) -> Floats:
        members = self.labels == np.arange(len(self.centres))[:, None]
        return members.astype(np.float32) @ contexts


def supported_senses(
    contexts: Floats, background: Floats, random: np.random.Generator
) -> Clusters | None:
    """As many senses as the contexts support, or None for one. `background` is any words' contexts.

    K-means splits any word, `however` too, by the topics of the corpus. So it is asked for too many
    clusters; those that are alike are merged, and those that do not favour the word are pooled.
    """
    if len(contexts) < LEAST_USES:
        return None
    count = min(MOST_SENSES, len(contexts) // LEAST_SUPPORT)
    found = _merge_alike(contexts, Clusters(*spherical_kmeans(contexts, count, random, POWER)))
    sizes, sums = found.sizes, found.sums(contexts)
    specific = (sizes >= LEAST_SUPPORT) & _are_specific(contexts, found, sums, background)
    centres = found.centres[specific]
    if sizes[~specific].sum() >= max(LEAST_SUPPORT, GENERAL_SHARE * len(contexts)):
        centres = np.vstack([centres, unit_rows(sums[~specific].sum(axis=0))])
    if len(centres) < 2:
        return None
    # No more k-means: the pooled contexts would shift a rare sense's centre.
    return Clusters(centres, (contexts @ centres.T).argmax(axis=1))


def _merge_alike(contexts: Floats, found: Clusters) -> Clusters:
    """Clusters without members are dropped too."""
    sums, group = found.sums(contexts), found.labels.copy()
    while True:
        units = unit_rows(sums)
        cosines = np.triu(units @ units.T, 1)
        kept, gone = divmod(int(cosines.argmax()), len(sums))
        if cosines[kept, gone] < SAME_SENSE:
            left, numbers = np.unique(group, return_inverse=True)
            return Clusters(units[left], numbers.astype(np.int32))
        sums[kept] += sums[gone]
        sums[gone] = 0
        group[group == gone] = kept


def _are_specific(
    contexts: Floats, found: Clusters, sums: Floats, background: Floats
) -> np.ndarray:
    """Whether each cluster's contexts are typical of this word, and not of the whole corpus.

    Draw a circle around the centre through the median member. The lift is the share of the word's
    contexts in that circle, divided by the share of all words' contexts in it.
    """
    # A member is compared with the sum of the others, or every small cluster would seem tight.
    dots = (contexts @ sums.T)[np.arange(len(contexts)), found.labels]
    squares = np.vecdot(sums, sums)[found.labels] - 2 * dots + 1
    fits = (dots - 1) / np.sqrt(np.maximum(squares, 1e-3))
    sizes = found.sizes
    medians = fits[np.lexsort((fits, found.labels))][np.cumsum(sizes) - 1 - sizes // 2]
    shares, usual = sizes / len(contexts), background @ found.centres.T
    lifts = shares / 2 * len(usual) / (1 + np.count_nonzero(usual >= medians, axis=0))
    # A corpus of a few sharp topics allows little lift, and one of two allows none.
    topic_shares = np.count_nonzero(usual >= _SAME_TOPIC, axis=0) / len(usual)
    favoured = (shares >= _SOME_LIFT * topic_shares) | (topic_shares >= _MAIN_TOPIC_SHARE)
    return (lifts >= LEAST_LIFT) | ((medians >= TIGHT) & favoured)


def _sense_vectors(text: SharedText, base: Floats, found: Senses, recipe: RecipeSettings) -> Floats:
    """sense = unit(unit(word) + learned offset / 2 + unit(centre, unwhitened) / 2) × |word|"""
    owners, centres, shares = found
    if not len(words := base[owners]):
        return words
    corpus = relabelled(text, owners, centres, recipe.threads)
    defaults = recipe.defaults_for(corpus.counts)
    # A small corpus gets no further epochs: they hardly change the offsets.
    defaults["epochs"] = min(defaults["epochs"], recipe.epochs)
    learned = word2vec.fit(corpus, replace(recipe, **defaults)).vectors.matrix
    offsets = learned_offsets(base, text.corpus.counts, learned, owners, shares)
    topics = unit_rows(centres[:, : base.shape[1]] @ np.linalg.inv(text.space.whitening))
    units = unit_rows(unit_rows(words) + LEARNED_WEIGHT * offsets + CONTEXT_WEIGHT * topics)
    return units * np.linalg.norm(words, axis=1, keepdims=True)


def relabelled(text: SharedText, owners: Ids, centres: Floats, threads: int) -> Corpus:
    """The corpus with an id for each sense after those of the words. Its ids change in place."""
    corpus, words = text.corpus, len(text.rows)
    word_of, ids = np.concatenate([text.for_kernels.word_of, owners]), corpus.ids
    text = replace(text, for_kernels=text.for_kernels._replace(word_of=word_of))
    first_senses = words + np.searchsorted(owners, np.arange(words))

    def work(start: int) -> None:
        uses = start + np.flatnonzero(np.isin(ids[start : start + _RELABEL_STEP], owners))
        ids[uses] = first_senses[ids[uses]]  # a use without a context keeps the commonest sense
        contexts, uses = text.contexts(uses)
        ids[uses] += nearest_senses(owners, centres, word_of[ids[uses]], contexts)

    with progress("Relabelling", len(ids), "words") as advance:
        for _ in map_threads(work, range(0, len(ids), _RELABEL_STEP), threads):
            advance(_RELABEL_STEP)
    counts = np.zeros(words + len(owners), np.int64)
    for _, span in spans(corpus.ids):
        counts += np.bincount(span[span >= 0], minlength=len(counts))
    counts = np.maximum(counts, 1)  # a split word's own id is gone, and samplers divide by counts
    return replace(corpus, vocabulary=Vocabulary(map(str, range(len(counts)))), counts=counts)


def learned_offsets(
    base: Floats, counts: Longs, learned: Floats, owners: Ids, shares: Floats
) -> Floats:
    """How each learned sense differs from the mean of its word's senses, in the base's unit space.

    `learned` has the words' rows and then the senses', in a space of its own. A ridge regression
    over all words maps that space to the base's.
    """
    words, senses = np.split(unit_rows(learned), [len(base)])
    words[owners] = 0
    np.add.at(words, owners, shares[:, None] * senses)
    weighted = words.T * np.log(counts + 1, dtype=np.float32) ** 2  # rare words' rows are noisy
    gram = weighted @ words
    gram += _RIDGE * np.trace(gram) / len(gram) * np.eye(len(gram), dtype=np.float32)
    return (senses - words[owners]) @ np.linalg.solve(gram, weighted @ unit_rows(base))
