"""Neighbours, analogies and cosines, for one query or for many.

An answer is a plain list or number that also knows what was asked.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, Self

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.container import mapped_format, mapping_files
from w2vcli.formats.loading import VectorsSource, as_model, load_model
from w2vcli.io.decoding import arriving_lines
from w2vcli.io.opening import Source, check_one_stream, paths_among
from w2vcli.report import answering, quietly
from w2vcli.senses.choosing import sense_in
from w2vcli.settings import Count, check, entry_point
from w2vcli.vectors import query
from w2vcli.vectors.inventory import split_label
from w2vcli.vectors.query import DEFAULT_COUNT, DEFAULT_METHOD, Matches, Method, Query, Ranking
from w2vcli.vectors.vectors import RAW, Term, Vectors, look_up, raw_term

Kind = Literal["similar", "analogy", "similarity"]
Word = str | int | np.ndarray | Sequence[float]  # or the id of an item, or a raw vector

_EXAMPLES = {"similar": "paris", "analogy": "king man woman", "similarity": "cat dog"}
_WORD_COUNTS = {"analogy": 3, "similarity": 2}
_SPACES = re.compile("[ \u3000]+")  # Chinese keyboards type the wide one
_SHOWN = 10  # of the matches, by `repr`


@dataclass(frozen=True)
class Asked:
    query: list[str]  # as it was given
    minus: list[str]
    senses: list[str]  # those that were named, or chosen by the context
    composed: list[str]  # the words whose vectors came from subwords

    def to_json(self) -> dict[str, Any]:
        return {key: words for key, words in vars(self).items() if words or key == "composed"}


class _Answer:
    asked: Asked

    @property
    def composed(self) -> list[str]:
        """The query's words that are not in the vocabulary, and got a vector from subwords."""
        return self.asked.composed

    def _repr(self, value: str) -> str:
        flag = f", composed={self.composed}" if self.composed else ""
        return f"{type(self).__name__}({value}{flag})"


class Neighbours(_Answer, Matches):
    """Pairs of a `word` and its `score`, the best first. `counts` has each word's count."""

    _score_key: str

    @classmethod
    def of(cls, asked: Asked, matches: Matches, score_key: str) -> Self:
        answer = cls(matches)
        answer.asked, answer.counts, answer._score_key = asked, matches.counts, score_key
        return answer

    def __repr__(self) -> str:
        shown = [f"{word!r} {score:.4f}" for word, score in self[:_SHOWN]]
        more = [f"and {len(self) - _SHOWN:,} more"] if len(self) > _SHOWN else []
        return self._repr(", ".join(shown + more))

    def to_json(self) -> dict[str, Any]:
        results = [{"word": word, self._score_key: score} for word, score in self]
        return self.asked.to_json() | {"results": results}


class Similarity(_Answer, float):
    """A cosine."""

    @classmethod
    def of(cls, asked: Asked, cosine: float) -> Self:
        answer = cls(cosine)
        answer.asked = asked
        return answer

    def __repr__(self) -> str:
        return self._repr(str(self)) if self.composed else str(self)

    def __str__(self) -> str:
        return str(float(self))

    def to_json(self) -> dict[str, Any]:
        return self.asked.to_json() | {"cosine": float(self)}


@dataclass(frozen=True)
class Unanswered:
    """A query of a batch that failed."""

    number: int  # its line, or its place in the list, from 1
    error: W2vError


Answer = Neighbours | Similarity


@entry_point
def similar(
    vectors: VectorsSource,
    *words: Word,
    minus: Sequence[Word] = (),
    n: Count = DEFAULT_COUNT,
    context: str | None = None,
    ranking: Ranking = "cosine",
    limit: Count | None = None,
) -> Neighbours:
    """The words nearest to the sum of `words`, less those in `minus`, all at length 1.

    In a model with senses, each word takes the sense that it has in the text `context`.
    In one of items, `ranking='next'` gives those likeliest to come next.
    """
    asking = _Asking("similar", limit, n, minus=minus, context=context, ranking=ranking)
    return asking.one(vectors, words)


@entry_point
def analogy(
    vectors: VectorsSource,
    a: Word,
    b: Word,
    c: Word,
    n: Count = DEFAULT_COUNT,
    method: Method = DEFAULT_METHOD,
    *,
    limit: Count | None = None,
) -> Neighbours:
    """The words nearest to a − b + c: `king`, `man`, `woman` gives `queen`."""
    return _Asking("analogy", limit, n, method).one(vectors, (a, b, c))


@entry_point
def similarity(
    vectors: VectorsSource, first: Word, second: Word, *, limit: Count | None = None
) -> Similarity:
    """The cosine of two words, from −1 to 1."""
    return _Asking("similarity", limit).one(vectors, (first, second))


@entry_point
def answer_queries(
    vectors: VectorsSource,
    kind: Kind,
    queries: Iterable[str | Sequence[Word]] | Source,
    *,
    minus: Sequence[Word] = (),
    n: Count = DEFAULT_COUNT,
    method: Method = DEFAULT_METHOD,
    context: str | None = None,
    ranking: Ranking = "cosine",
    limit: Count | None = None,
    encoding: str | None = None,
    progress: bool = False,
) -> Iterator[Answer | Unanswered]:
    """An answer for each query of a list, or for each line of a file that is not blank.

    A query is a line such as `king man woman`, or a list of words. Queries that arrive together
    share one pass over the matrix. One that fails gives `Unanswered`, and the rest go on.
    """
    if kind != "similar" and (minus or context is not None or ranking != "cosine"):
        raise UsageError("`ranking`, `minus` and `context` are for queries of the kind similar.")
    if kind != "analogy" and method != DEFAULT_METHOD:
        raise UsageError("`method` is for queries of the kind analogy.")
    check_one_stream(*paths_among(vectors, queries))
    asking = _Asking(kind, limit, n, method, minus, context, ranking)
    loaded = asking.open(vectors)
    if isinstance(queries, str | PathLike):
        prompt = f"one query a line, such as `{_EXAMPLES[kind]}`"
        answers = asking.many(loaded, arriving_lines(queries, encoding, prompt), skip_blank=True)
    else:
        answers = asking.many(loaded, [queries], skip_blank=False)
    return answering(answers, progress)


def check_count(kind: Kind, words: Sequence[Word]) -> None:
    if len(words) != (wanted := _WORD_COUNTS.get(kind, len(words))):
        raise UsageError(f"Give {wanted} words, such as `{_EXAMPLES[kind]}`, not {len(words)}.")
    if not words:
        raise UsageError("Give at least one word.")


@dataclass
class _Asking:
    kind: Kind
    limit: int | None
    n: int = DEFAULT_COUNT
    method: Method = DEFAULT_METHOD
    minus: Sequence[Word] = ()
    context: str | None = None
    ranking: Ranking = "cosine"
    bonus: Callable[[Sequence[Query]], Floats] | None = None  # what the ranking adds to cosines

    def open(self, source: VectorsSource, *unread: str) -> Vectors:
        if self.ranking == "cosine" and isinstance(source, str | PathLike):
            return load_model(source, self.limit, scan=False, unread=unread).vectors
        model = as_model(source, self.limit)
        if self.ranking == "next":
            self.bonus = query.NextItems.of(model).bonus
        return model.vectors

    def one(self, source: VectorsSource, words: Sequence[Word]) -> Any:
        """Of a file's matrices, those are verified that a search reads or a word is composed of."""
        check_count(self.kind, words)
        unread = ["vectors"] if self.kind == "similarity" else []
        typed = [word for word in (*words, *self.minus) if isinstance(word, str)]
        with mapping_files():
            vectors = self.open(source, "subwords.", *unread)
            composes = vectors.subwords and not all(word in vectors for word in typed)
            if composes and isinstance(source, str | PathLike) and mapped_format(source) == "w2v":
                with quietly():
                    vectors = self.open(source, *unread)
        return next(self._answers(vectors, [self._read(vectors, words)]))

    def many(
        self, vectors: Vectors, batches: Iterable[Iterable[Any]], skip_blank: bool
    ) -> Iterator[Answer | Unanswered]:
        number = 0
        for batch in batches:
            read: list[tuple[Asked, Query] | Unanswered] = []
            for line in batch:
                number += 1
                try:
                    if (words := self._words_of(line, vectors)) or not skip_blank:
                        check_count(self.kind, words)
                        read.append(self._read(vectors, words))
                except W2vError as error:
                    read.append(Unanswered(number, error))
            answers = self._answers(vectors, [r for r in read if not isinstance(r, Unanswered)])
            yield from (r if isinstance(r, Unanswered) else next(answers) for r in read)

    def _words_of(self, line: str | Sequence[Word], vectors: Vectors) -> Sequence[Word]:
        """Tabs, if there are any, part words that may have spaces; `new york` may be one word."""
        if not isinstance(line, str):
            return check("queries", line, Sequence[Word])
        line, wanted = line.strip(" \t"), _WORD_COUNTS.get(self.kind)
        words = line.split("\t") if "\t" in line else _SPACES.split(line)
        if len(words) > 1 and not wanted and vectors.find(line) is not None:
            return [line]
        if len(words) != (wanted or len(words)) and "\t" not in line:
            # As a spreadsheet or a web page parts them.
            words = max(*map(line.split, ",;\xa0"), words, key=len)
        words = [word.strip(" ") for word in words if word.strip(" ")]
        return [w[:-1] if w[1:].endswith(",") and w not in vectors else w for w in words]

    def _read(self, vectors: Vectors, words: Sequence[Word]) -> tuple[Asked, Query]:
        terms, minus = ([self._term(vectors, w) for w in side] for side in (words, self.minus))
        built = Query.analogy(terms, self.method) if self.kind == "analogy" else Query(terms, minus)
        asked = Asked(
            _spellings(words),
            _spellings(self.minus),
            senses=[term.word for term in built.terms if split_label(term.word)],
            composed=[term.word for term in built.terms if term.row is None and term.word != RAW],
        )
        return asked, built if self.kind == "similarity" else built.searchable()

    def _term(self, vectors: Vectors, word: Word) -> Term:
        if not isinstance(word := vectors.spelt(word), str):
            return raw_term(vectors, word)
        if self.context is not None:
            word = sense_in(vectors, word, self.context)
        return look_up(vectors, word)

    def _answers(self, vectors: Vectors, read: list[tuple[Asked, Query]]) -> Iterator[Answer]:
        if self.kind == "similarity":
            return (Similarity.of(asked, query.cosine(*pair.terms)) for asked, pair in read)
        found = query.search(vectors, [built for _, built in read], self.n, self.bonus)
        score = "score" if self.kind == "analogy" or self.bonus else "cosine"
        return (Neighbours.of(asked, next(found), score) for asked, _ in read)


def _spellings(words: Sequence[Word]) -> list[str]:
    return [str(word) if isinstance(word, str | int) else RAW for word in words]
