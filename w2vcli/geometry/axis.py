"""`axis`: words ranked along a direction that pairs of words define."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from w2vcli.arrays import Floats, unit_rows
from w2vcli.errors import UnknownWordError, UsageError, W2vError
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.benchmarks import read_words
from w2vcli.io.opening import Source, check_one_stream, paths_among
from w2vcli.io.options import ReadOptions
from w2vcli.plots.charts import check_picture, draw_axis
from w2vcli.report import listing, warn
from w2vcli.settings import Count, check, entry_point
from w2vcli.text.subwords import WordPieces
from w2vcli.vectors.query import DEFAULT_COUNT, Match, Query
from w2vcli.vectors.vectors import Term, Vectors, find_term, look_up

# Rare words reach an end of any axis by noise. By default at most the commonest CANDIDATES are
# ranked, and beyond the first _ALWAYS only those that were seen LEAST_COUNT times.
CANDIDATES, LEAST_COUNT, _ALWAYS = 20_000, 20, 300
_TESTED, _LEAST_TESTED = 2_000, 20  # words; over fewer, a column may fall by chance
_ROUNDING = 1e-3


@dataclass(frozen=True)
class Axis:
    pairs: list[tuple[str, str]]
    direction: Floats  # of length 1, from the first words of the pairs to the second
    words: list[Match]  # each with its cosine to `direction`, the largest first
    counts: dict[str, int | None]  # in the corpus; None if it is composed or the file has no counts
    composed: list[str]  # the words whose vectors came from subwords
    unknown: list[str]  # those that were asked for and left out

    def __repr__(self) -> str:
        shown = [f"{word!r} {score:.2f}" for word, score in self.words]
        return f"Axis({listing(shown, 2 * DEFAULT_COUNT)})"

    def rows(self) -> list[tuple[str, float, int | str | None]]:
        counts = {**self.counts, **dict.fromkeys(self.composed, "composed")}
        return [(word, score, counts[word]) for word, score in self.words]

    def to_json(self) -> dict[str, Any]:
        results = [match._asdict() | {"count": self.counts[match.word]} for match in self.words]
        fields = {name: getattr(self, name) for name in ("pairs", "composed", "unknown")}
        return fields | {"results": results}


@entry_point
def axis(
    vectors: VectorsSource,
    *pairs: str | Sequence[str],
    words: Iterable[str] | Source | None = None,
    n: Count | None = None,
    composed: bool = False,
    limit: Count | None = None,
    encoding: str | None = None,
    output: Source | None = None,
) -> Axis:
    """Rank words along the direction from `he` to `she`, given `"he:she"` or `("he", "she")`.

    `words` is a list or a file with one on each line; without it the common words are ranked.
    `n` keeps that many at each end: by default all of `words`, or else 10. `output` gets a plot.
    A word that the vocabulary lacks is left out, unless `composed` lets its spelling stand in.
    """
    if not (poles := [_split(pair) for pair in pairs]):
        raise UsageError("Give at least one pair of words, such as he:she.")
    check_picture(output, paths_among(vectors, words))
    check_one_stream(*paths_among(vectors, words))
    loaded = as_vectors(vectors, limit)
    warn_of_teacher(loaded)
    mask = meaning_mask(loaded)
    ends = [_pole(loaded, word, composed, mask) for pair in poles for word in pair]
    direction = Query(ends[1::2], ends[::2]).searchable().directions[0]
    if isinstance(words, str | PathLike):
        words = read_words(words, ReadOptions(encoding=encoding))
    if words is None:
        terms, unknown, n = _common_terms(loaded, ends), list[str](), n or DEFAULT_COUNT
    else:
        terms, unknown = _named(loaded, check("words", list(words), list[str]), composed)
    units = np.array([term.unit for term in terms]).reshape(-1, loaded.dim)
    scores = unit_rows(units * mask) @ direction
    order = np.argsort(-scores, kind="stable").tolist()
    if n and 2 * n < len(order):
        order = order[:n] + order[-n:]
    ranked = [Match(terms[at].word, float(scores[at])) for at in order]
    counts = {terms[at].word: count_of(loaded, terms[at].row) for at in order}
    if spelt := [term.word for term in ends + terms if term.row is None]:
        warn(f"Placed by their spelling, and not by their use in the corpus: {listing(spelt)}.")
    found = Axis(poles, direction, ranked, counts, spelt, unknown)
    if output is not None:
        draw_axis(poles, found.rows(), output)
    return found


def warn_of_teacher(*sets: Vectors) -> None:
    if any(isinstance(vectors.subwords, WordPieces) for vectors in sets):
        warn("Vectors from a teacher show its use of words. To study a corpus, train without one.")


def meaning_mask(vectors: Vectors) -> Floats:
    """1 for each dimension, but 0 for the default recipe's confidence, which is only a count.

    It is known by its values, so that exported vectors lose it too: they are in the last column,
    above zero, and never rise from a word to a rarer one.
    """
    last, mask = vectors.matrix[:_TESTED][:, -1], np.ones(vectors.dim, np.float32)
    if (counts := vectors.vocabulary.counts) is not None:
        last = last[np.argsort(-counts[:_TESTED], kind="stable")]
    mask[-1] = len(last) < _LEAST_TESTED or last.min() <= 0 or np.diff(last).max() > _ROUNDING
    return mask


def count_of(vectors: Vectors, row: int | None) -> int | None:
    counts = vectors.vocabulary.counts
    return None if counts is None or row is None else int(counts[row])


def _pole(vectors: Vectors, word: str, composed: bool, mask: Floats) -> Term:
    if not composed and word not in vectors:
        raise UnknownWordError(vectors.explain_unknown(word))
    term = look_up(vectors, word)
    return term._replace(unit=unit_rows(term.unit * mask))


def _split(pair: str | Sequence[str]) -> tuple[str, str]:
    parts = [part.strip() for part in (re.split("[:：]", pair) if isinstance(pair, str) else pair)]
    if len(parts) != 2 or not all(parts):
        raise UsageError(f"A pair is two words with a colon between, as he:she, not {pair!r:.60}.")
    return parts[0], parts[1]


def _common_terms(vectors: Vectors, poles: list[Term]) -> list[Term]:
    left_out = {term.row for term in poles}
    if (counts := vectors.vocabulary.counts) is not None:
        left_out |= {*(_ALWAYS + np.flatnonzero(counts[_ALWAYS:CANDIDATES] < LEAST_COUNT)).tolist()}
    units = unit_rows(vectors.matrix[:CANDIDATES])
    terms = map(Term, vectors.vocabulary, range(len(units)), units)
    return [term for term in terms if term.row not in left_out]


def _named(vectors: Vectors, words: list[str], composed: bool) -> tuple[list[Term], list[str]]:
    """The terms to rank, and the words that are left out."""
    found = {w: find_term(vectors, w) if composed or w in vectors else None for w in words}
    terms = {term.word: term for term in found.values() if term}
    unknown = [word for word, term in found.items() if term is None]
    advice = " `composed=True` uses their spelling." if vectors.subwords and not composed else ""
    if not terms:
        raise W2vError(
            f"Nothing in `words` is in the vocabulary ({listing(unknown) or 'it is empty'}). "
            f"Give one word on each line.{advice}"
        )
    if unknown:
        warn(f"Left out, as the vocabulary lacks them: {listing(unknown)}.{advice}")
    return list(terms.values()), unknown
