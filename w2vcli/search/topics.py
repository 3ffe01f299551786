"""What a file is about: clusters of its texts, or a column's classes, and their telling words."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import chain, compress
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.random import Generator

from w2v_kernels.senses.clusters import spherical_kmeans
from w2v_kernels.simd.operations import LANES
from w2vcli.arrays import Floats, Ids, Longs, row_blocks, unit_rows
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.opening import Source, paths_among
from w2vcli.io.options import ReadOptions
from w2vcli.plots.charts import check_picture, draw_topics
from w2vcli.report import busy, note
from w2vcli.search.index import Rows, Texts, check_files
from w2vcli.search.ranking import Postings, directions, tokenizer_for, totals
from w2vcli.settings import Count, Seed, entry_point
from w2vcli.text.subwords import LONGEST_WORD
from w2vcli.threads import one_blas_thread
from w2vcli.vectors.embedding import Bags, Lookup, Words, word_summands
from w2vcli.vectors.vectors import Vectors

NO_TOPIC = -1
TELLING_WORDS = 6
MOST_DEFAULT_TOPICS = 25
MOST_CLASSES = 1000
SAMPLE_CHARACTERS = 10_000_000  # from which topics are learned and described
DIM = 64  # of the vectors that are learned
WHITENING = (0.5, 0.5, 0.5, 0.5, 0.3)  # in each round; the last lets the main directions stand out
KMEANS_POWER, KMEANS_TRIALS = 2, 5
_SHORTNESS = 3  # what a word of half the usual length loses of its score
_ENGLISH = """about above across after again against all almost along already also although always
am among an and another any anyone anything around as at be because been before behind being below
between both but by can cannot down during each either else enough even ever every everything few
for from further get go he her here hers herself him himself his how however if in into it its
itself just least less ll made many may me might more most much must my myself neither never no
none nor not nothing now of off often on once one only onto or other others our out over own per
perhaps please put rather same see seem seems several she since so some someone something still such
take than that the their them themselves then there therefore these they this those though three
through thus to together too toward two under until up upon us ve very via we well what when where
whether which while who whom whose why will with within without yet you your yourself"""
_VERBS = "are ca could did do does had has have is should was were wo would"
_CHINESE = {*"的了很太是就都也还给才在有和不我你他吧啊呢", "就是", "还是", "可以", "有点", "非常"}
STOP_WORDS = {verb + end for verb in _VERBS.split() for end in ("", "n", "nt")}
STOP_WORDS |= {"", *ascii_lowercase, *_ENGLISH.split(), *_CHINESE}


@dataclass(frozen=True)
class Topic:
    topic: int | str  # its number from 1, the largest first; or the name of a class
    size: int
    words: list[str]
    example: str


@dataclass(frozen=True)
class Topics:
    topics: list[Topic]
    labels: Ids  # each row's place in `topics`, or -1

    def to_json(self) -> dict[str, Any]:
        return {"rows": len(self.labels), "topics": list(map(asdict, self.topics))}


@entry_point
def topics(
    texts: Texts,
    k: Count | None = None,
    *,
    by: str | None = None,
    vectors: VectorsSource | None = None,
    output: Source | None = None,
    plot: Source | None = None,
    seed: Seed = 1,
    progress: bool = False,
    **reading: Any,
) -> Topics:
    """Cluster the texts into `k` topics, or describe the classes of the column `by`.

    Without `vectors`, the texts teach their own. `output` gets the rows with a column `topic`.
    """
    if by and k:
        raise UsageError("The classes of `by` are the topics, so leave out `k`.")
    check_files(output, vectors, texts)
    check_picture(plot, paths_among(vectors, texts))
    loaded = None if by or vectors is None else as_vectors(vectors)
    rows = Rows(texts, ReadOptions.of(reading))
    names, labels = _classes(rows, by) if by else ([], np.zeros(0, np.int32))
    random = np.random.default_rng(seed)
    sample, size = _sample(rows, labels, random)
    tokenizer = tokenizer_for(sampled := list(sample.values()))
    words = Words.cut(sampled, tokenizer)
    if len(words.distinct) < 2:
        raise W2vError("There are no topics to find: the texts have fewer than two words.")
    if not by:
        with one_blas_thread():
            labels, assign = _cluster(words, k, loaded, random)
            if len(sample) < size:
                batches = (Words.cut(batch, tokenizer) for batch in rows.batches("Assigning"))
                labels = np.concatenate(list(map(assign, batches)))

    sizes = np.bincount(labels[labels != NO_TOPIC])
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    described = _describe(sampled, words, labels[list(sample)], order)
    found = [
        Topic(names[label] if by else number, int(sizes[label]), *description)
        for number, (label, description) in enumerate(zip(order, described, strict=True), 1)
    ]
    places = np.full(len(sizes) + 1, NO_TOPIC, np.int32)
    places[order] = np.arange(len(order))
    labels = places[labels]
    if left := len(labels) - sizes.sum():
        note(f"{left:,} of {len(labels):,} rows have no {'class' if by else 'known word'}.")
    if output:
        rows.save(output, {"topic": (None if at < 0 else found[at].topic for at in labels)})
    if plot:
        titles = [f"{topic.topic}: {', '.join(topic.words[:4])}" for topic in found]
        draw_topics(titles, [topic.size for topic in found], plot)
    return Topics(found, labels)


def _classes(rows: Rows, by: str) -> tuple[list[str], Ids]:
    """The values of a column, and each row's place among them."""
    if not (table := rows.open().table):
        raise W2vError("`by` names a column, and the texts are not those of one table.")
    column, places = table.column(by, "by"), {"": NO_TOPIC}
    cells = chain.from_iterable(batch.cells(column) for batch in table.batches)
    labels = np.fromiter((places.setdefault(c.strip(), len(places) - 1) for c in cells), np.int32)
    if not 1 < len(places) <= MOST_CLASSES + 1:
        raise W2vError(
            f"Column {by} has {len(places) - 1:,} values, and `by` takes 1 to {MOST_CLASSES:,}."
        )
    return list(places)[1:], labels


def _sample(rows: Rows, classes: Ids, random: Generator) -> tuple[dict[int, str], int]:
    """By row: all texts, or a random share of about SAMPLE_CHARACTERS; and each class's first.

    The number of rows comes second.
    """
    firsts = np.unique(classes, return_index=True)[1]
    found: list[tuple[int, str, float]] = []
    size = characters = 0
    for batch in rows.batches("Reading"):
        numbers, size = np.arange(size, size + len(batch)), size + len(batch)
        characters += int(np.sum(np.minimum(list(map(len, batch)), 20_000) + 20))
        draws = random.random(len(batch)) * ~np.isin(numbers, firsts)
        drawn = zip(numbers.tolist(), batch, draws.tolist(), strict=True)
        found += compress(drawn, draws * characters < SAMPLE_CHARACTERS)  # the share only falls
    return {row: text for row, text, draw in found if draw * characters < SAMPLE_CHARACTERS}, size


def _cluster(
    words: Words, k: int | None, given: Vectors | None, random: Generator
) -> tuple[Ids, Callable[[Words], Ids]]:
    """The cluster of each of these texts, and a function that gives those of others."""
    term_of = str if given else _stem
    terms = {term: at for at, term in enumerate(dict.fromkeys(map(term_of, words.distinct)))}

    def terms_in(cut: Words) -> tuple[Bags, Bags]:
        """Each text's terms, once each, and each term's texts. The last stands for all others."""
        numbers = np.array([terms.get(term_of(w), len(terms)) for w in cut.distinct], np.int32)
        postings = Postings.invert(Bags(cut.bags.starts, numbers[cut.bags.rows]), len(terms) + 1)
        return Postings.invert(postings, len(cut.bags)), postings

    texts, postings = terms_in(words)
    with busy("Clustering"):
        if given:
            Lookup.of(words, given).coverage.require_enough()
            padding = (0, 1), (0, -given.dim % LANES)
            summands = np.pad(word_summands(words.distinct, given), padding)
            sums = postings.pooled(directions(texts, summands)[0], power=0)
            summands = unit_rows(summands) * _topicality(sums, postings.sizes)
        else:
            summands = _learned(texts, postings, random)
        points, mean = directions(texts, summands)
        centres = _centres(points[points.any(axis=1)], k, random)

    def assign(others: Words) -> Ids:
        return _nearest(directions(terms_in(others)[0], summands, mean)[0], centres)

    return _nearest(points, centres), assign


def _stem(word: str) -> str:
    """`charged` and `charges` share theirs. A code such as `e10023` stays whole."""
    return word.removesuffix("s")[:5] if word.isalpha() else word


def _learned(texts: Bags, postings: Bags, random: Generator) -> Floats:
    """What each term adds to a text. From a random start, texts and terms define each other:

        text = centred unit(Σ its terms)      term = unit(whitened Σ its texts) × topicality

    This is subspace iteration, as for an SVD, in which the weights are learned too.
    """
    counts = postings.sizes
    summands = random.random((len(postings), DIM), np.float32) - 0.5
    # The first weights are idf, but less for rare terms.
    summands *= (np.log((len(texts) + 1) / counts.clip(1)) * counts / (counts + 10))[:, None]
    for power in WHITENING:
        points = directions(texts, summands)[0]
        variances, axes = np.linalg.eigh(points.T @ points)
        whitening = axes * (variances.clip(0) + 1e-3) ** -power
        sums = postings.pooled(points, power=0)
        summands = unit_rows(sums @ whitening) * _topicality(sums, counts)
    return summands


def _topicality(sums: Floats, counts: np.ndarray) -> Floats:
    """Weights (V, 1) that grow with the mean cosine of two texts with the term, and their number.

    sums (V, D): of those texts' unit vectors.
    """
    cosines = (np.vecdot(sums, sums) - counts) / np.maximum(counts * (counts - 1), 1)
    weights = np.maximum(cosines.clip(0) ** 0.7 * counts / (counts + 1), 0.01)
    return np.asarray(weights[:, None], np.float32)


def _centres(points: Floats, k: int | None, random: Generator) -> Floats:
    """By our own k-means, as importing scikit-learn's would take longer than clustering."""
    keys = np.einsum("ij,j", points, random.random(points.shape[1]))  # equal only for equal points
    different = len(np.unique(keys))
    k = k or max(2, min(different, round(len(points) ** (1 / 3)), MOST_DEFAULT_TOPICS))
    if different < k:
        raise W2vError(f"Different texts with known words: {different}, too few for {k} topics.")
    return spherical_kmeans(points, k, random, KMEANS_POWER, KMEANS_TRIALS)[0]


def _nearest(points: Floats, centres: Floats) -> Ids:
    labels = np.concatenate([(points[at] @ centres.T).argmax(axis=1) for at in row_blocks(points)])
    return np.where(np.vecdot(points, points), labels, NO_TOPIC).astype(np.int32)


def _describe(
    texts: list[str], words: Words, labels: Ids, wanted: Longs
) -> Iterator[tuple[list[str], str]]:
    """Each topic's telling words, and its row whose tf-idf has most of them.

    A word in the share p of a topic's rows and q of the others scores √(its rows) · log(p / q).
    In a few rows, a function word can score well by chance. Those are short in any language, so a
    short word needs a higher score.
    """
    postings = Postings.invert(words.bags, len(words.distinct))
    present, having, size = Postings.invert(postings, len(texts)), postings.sizes, len(texts)
    heads = (word.partition("'")[0] for word in words.distinct)
    can_tell = np.array([not (head.isdigit() or head in STOP_WORDS) for head in heads])
    letters = np.array(list(map(len, words.distinct)))
    can_tell &= letters <= LONGEST_WORD  # not a hash or a blob
    doubts = _SHORTNESS * np.maximum(np.median(letters) / letters, 1)
    idf = np.log((size + 1) / having)
    lengths = np.sqrt(totals(present, idf**2)).clip(1e-9)
    for label in wanted:
        own = present.take(members := np.flatnonzero(labels == label))
        used, places, counts = np.unique(own.rows, return_inverse=True, return_counts=True)
        outside = (having[used] - counts + 1) / ((size - len(own) or size) + 2)
        lift = np.maximum((counts - 0.5) / len(own) / outside, 1)  # a lone use tells little
        scores = can_tell[used] * np.sqrt(counts) * np.log(lift)
        stems: dict[str, str] = {}  # `charge` adds nothing to `charged`
        order = np.argsort(doubts[used] - scores, kind="stable")
        for at in used[order[scores[order] > 0][:50]]:
            stems.setdefault(_stem(words.distinct[at]), words.distinct[at])
        told = np.bincount(own.owners, (idf[used] * scores)[places], len(own))
        typical = members[np.argmax(told / lengths[members])]
        yield list(stems.values())[:TELLING_WORDS], texts[typical]
