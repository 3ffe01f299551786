"""From a teacher and the corpus's own vectors to one model. docs/teacher.md gives the method."""

from dataclasses import replace
from itertools import compress, islice

import numpy as np
from scipy.linalg import svd
from scipy.sparse import csr_array

from w2vcli.arrays import Floats, unit_rows
from w2vcli.corpus.corpus import Corpus
from w2vcli.report import busy
from w2vcli.text.patterns import SPACELESS, WORD, unicode_pattern
from w2vcli.text.subwords import CONTINUES, WordPieces
from w2vcli.text.tokenizer import PHRASE_JOINER
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.train.teacher import Teacher
from w2vcli.train.word2vec.ngrams import ridge
from w2vcli.vectors.embedding import Bags
from w2vcli.vectors.pooling import FittedRows, Whitening
from w2vcli.vectors.vectors import Vectors

MOST_PIECES = 40_000  # these three bound the teacher's time
MOST_SPLIT_WORDS = 5000
MOST_WORDS = 360_000  # running words of the corpus
_PASSAGE_WORDS = 64  # at most; a longer line is cut into equal parts
_SAMPLED_WORDS = 12  # in a passage of a sample: short ones teach more for the teacher's time
_ENOUGH_USES = 40  # more passages than this about a word teach little more
_HALF_WEIGHT_SHARE = 1e-3  # a piece that is this share of the corpus starts at half its length
_RIDGE, _STEPS = 0.3, 10
_HALF_TRUST_TOKENS = 300_000  # the size of corpus whose own vectors count half
_SPLIT_WORD_SHARE = 0.3  # the teacher's weight in a word that it splits


def distil(teacher: Teacher, corpus: Corpus, own: Vectors, dim: int, seed: int) -> Vectors:
    """`own` are the vectors that the corpus alone gave."""
    pieces = _embed_pieces(teacher, corpus)
    sizes, rows = pieces.rows_of(corpus.vocabulary.words)
    entries = pieces.weights(sizes, rows), rows, np.cumsum([0, *sizes])
    spelling = csr_array(entries, (len(sizes), len(pieces.matrix)))
    passages, texts = _passages(corpus, min(_PASSAGE_WORDS, teacher.max_length // 2 or 1), seed)
    targets = teacher.embed(teacher.cut(texts), "Asking the teacher about texts")
    with busy("Fitting"):
        words = _word_rows(spelling @ pieces.matrix, teacher, own, corpus.kept_tokens, dim)
        start = pieces.matrix * _rarity(spelling.T @ corpus.counts)[:, None]
        counts = passages.matrix(len(words), power=0.5) @ spelling
        fitted = _fit_pieces(counts, targets, start, dim, teacher.threads)
        # Turned towards the words, a sum of pieces can stand for a word that the corpus lacks.
        summands = spelling @ fitted
        left, _, right = svd(unit_rows(summands).T @ words, full_matrices=False)
        fitted, summands = fitted @ (left @ right), summands @ (left @ right)
        # In a text, a word that the teacher cannot spell has what the corpus taught.
        summands[sizes == 0] = words[sizes == 0] * np.median(np.linalg.norm(fitted, axis=1))
    subwords, pooling = replace(pieces, matrix=fitted), FittedRows(summands)
    return Vectors(own.vocabulary, words, own.tokenizer, subwords, pooling=pooling)


def _embed_pieces(teacher: Teacher, corpus: Corpus) -> WordPieces:
    """Each piece that could be part of a word in the corpus's letters, embedded alone; centred.

    The commonest words that the teacher splits become pieces too, as it knows them best whole.
    """
    names, unknown = teacher.tokenizer.names, teacher.tokenizer.unknown
    words = corpus.vocabulary.words
    spaced = [word.replace(PHRASE_JOINER, " ") for word in words[:MOST_PIECES]]
    cuts = zip(words, teacher.cut(spaced), strict=False)
    known = {word: cut for word, cut in cuts if cut and unknown not in cut}
    chosen = dict(islice(((w, cut) for w, cut in known.items() if len(cut) > 1), MOST_SPLIT_WORDS))
    chosen |= {names[piece]: [piece] for cut in known.values() for piece in cut}
    used, letters = len(chosen), {*"".join(words), *map(chr, range(128))}
    is_word = unicode_pattern(WORD).fullmatch
    for piece, name in enumerate(names):  # a vocabulary lists its common pieces early
        if letters.issuperset(name) and is_word(name.removeprefix(CONTINUES)):
            chosen.setdefault(name, [piece])
    asked = list(chosen.values())[:MOST_PIECES]
    rows = teacher.embed(asked, "Asking the teacher about words", are_words=True)
    centre = rows[:used].sum(axis=0) / (len(rows[:used]) + 1)
    return WordPieces(Vocabulary(islice(chosen, MOST_PIECES)), rows - centre)


def _rarity(uses: Floats) -> Floats:
    """Smooth inverse frequency, a / (a + a piece's share). Among few pieces, none is too common."""
    half = max(_HALF_WEIGHT_SHARE, 1 / max(int(np.count_nonzero(uses)), 1))
    return np.asarray(half / (half + uses / max(uses.sum(), 1)), np.float32)


def _passages(corpus: Corpus, longest: int, seed: int) -> tuple[Bags, list[str]]:
    """The corpus's distinct short passages, or a sample of them: as bags of words, and as text."""
    ids, width, random = corpus.ids, _SAMPLED_WORDS, np.random.default_rng(seed)
    if corpus.kept_tokens > MOST_WORDS:
        starts = random.choice(len(ids) // width, MOST_WORDS // width, False)
        windows = ids[np.sort(starts)[:, None] * width + np.arange(width)]
        ids = np.pad(windows, [(0, 0), (0, 1)], constant_values=-1).ravel()
    numbers, ends = ids.tolist(), np.flatnonzero(ids < 0).tolist()
    found: dict[tuple[int, ...], None] = {}
    for start, stop in zip([-1, *ends], ends, strict=False):
        line = numbers[start + 1 : stop]
        parts = -(-len(line) // longest)
        for part in range(parts):
            found[tuple(line[part * len(line) // parts : (part + 1) * len(line) // parts])] = None
    bags, words = Bags.of(found), corpus.vocabulary.words
    rarest = np.minimum.reduceat(np.bincount(bags.rows)[bags.rows], bags.starts[:-1])
    lots = random.permutation(len(found)) / len(found)  # one is 0, so one passage always stays
    kept = list(compress(found, lots * rarest < _ENOUGH_USES))
    text = "\n".join(" ".join(words[word] for word in passage) for passage in kept)
    text = unicode_pattern(f"(?<={SPACELESS}) (?={SPACELESS})").sub("", text)
    return Bags.of(kept), text.replace(PHRASE_JOINER, " ").split("\n")


def _word_rows(taught: Floats, teacher: Teacher, own: Vectors, tokens: int, dim: int) -> Floats:
    """The teacher's unit vector of each word beside the corpus's, along their main directions."""
    Whitening.of(taught).apply(taught)
    # Of a word that it splits, the teacher knows more about the spelling than about the meaning.
    taught[Vocabulary(teacher.tokenizer.names).rows(own.vocabulary.words) < 0] *= _SPLIT_WORD_SHARE
    trust = np.float32(tokens / (tokens + _HALF_TRUST_TOKENS))
    joint = np.hstack([taught, trust * unit_rows(own.matrix)])
    return unit_rows(joint @ _main_directions(joint[:30_000], dim))


def _main_directions(rows: Floats, count: int) -> Floats:
    """(D, count): the orthonormal columns that keep most of the rows' length; beyond D, zeros."""
    axes = np.linalg.eigh((rows.T @ rows).astype(float))[1][:, ::-1][:, :count]
    return np.pad(axes, [(0, 0), (0, count - axes.shape[1])]).astype(np.float32)


def _fit_pieces(
    counts: csr_array, targets: Floats, start: Floats, dim: int, threads: int
) -> Floats:
    """The rows E (pieces, dim) that minimise |X E − Y|² + λ |E − c E₀|².

    X (texts, pieces) has each text's counts over the root of its length, and Y are the `targets`,
    centred. E₀ is `start`, and c its best scale. Y and E₀ are first cut to their main directions.
    """
    targets = targets - targets.sum(axis=0) / (len(targets) + 1)  # so that one text is not zero
    axes = _main_directions(np.vstack([targets[:20_000], start[:: 1 + len(start) // 2000]]), dim)
    targets, start = targets @ axes, start @ axes
    pooled = counts @ start
    centred = pooled - pooled.sum(axis=0) / (len(pooled) + 1)
    scale = np.float32(abs(np.vdot(centred, targets)) / (np.vdot(centred, centred) or 1))
    used = np.flatnonzero(counts.sum(axis=0))
    fitted, weights = scale * start, np.full((len(targets), 1), 1 / _RIDGE, np.float32)
    fitted[used] += ridge(counts[:, used], targets - scale * pooled, weights, _STEPS, threads)
    return np.asarray(fitted, np.float32)
