"""`senses`: each sense of a word, with its share of the uses and its neighbours."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from typing import Any, NamedTuple

from w2vcli.errors import W2vError
from w2vcli.formats.container import mapping_files
from w2vcli.formats.loading import VectorsSource, as_vectors, load_model
from w2vcli.io.decoding import arriving_lines
from w2vcli.io.opening import Source, check_one_stream, paths_among
from w2vcli.io.options import ReadOptions
from w2vcli.queries.words import Unanswered
from w2vcli.senses.choosing import inventory_of
from w2vcli.settings import Count, entry_point
from w2vcli.vectors import query
from w2vcli.vectors.vectors import Vectors, look_up, senses_of

DEFAULT_NEIGHBOURS = 6
FAMILIAR = 20_000  # neighbours come from the commonest words, by which a reader can name a sense


class Sense(NamedTuple):
    label: str
    share: float
    neighbours: Sequence[query.Match]
    example: str | None

    def row(self) -> tuple[str, float, str, str]:
        neighbours = ", ".join(match.word for match in self.neighbours)
        return self.label, self.share, neighbours, self.example or ""

    def to_json(self) -> dict[str, Any]:
        near = [{"word": match.word, "cosine": match.score} for match in self.neighbours]
        figures = {"sense": self.label, "share": self.share}
        return figures | {"neighbours": near, "example": self.example}


@dataclass(frozen=True)
class WordSenses:
    word: str
    senses: list[Sense]  # the commonest first

    def __repr__(self) -> str:
        return "\n".join("{}  {:4.0%}  {}  {}".format(*s.row()).rstrip() for s in self.senses)

    def to_json(self) -> dict[str, Any]:
        return {"word": self.word, "senses": [sense.to_json() for sense in self.senses]}


@entry_point
def senses(vectors: VectorsSource, word: str, **options: Any) -> WordSenses:
    """All senses of a word, or the one that a label names. `options` are those of `senses_many`."""
    (answer,) = senses_many(vectors, [word], **options)
    if isinstance(answer, Unanswered):
        raise answer.error
    return answer


@entry_point
def senses_many(
    vectors: VectorsSource,
    words: Sequence[str] | Source,
    *,
    n: Count = DEFAULT_NEIGHBOURS,
    corpus: Source | Sequence[Source] | None = None,
    **reading: Any,
) -> Iterator[WordSenses | Unanswered]:
    """The senses of each word of a list or line of a file. `corpus` supplies their examples.

    A word that fails gives `Unanswered`, and the rest go on.
    """
    files: Any = paths_among(corpus) or corpus or []
    check_one_stream(*paths_among(vectors, words, *files))
    encoding, is_file = ReadOptions.of(reading).encoding, isinstance(words, str | PathLike)
    with nullcontext() if files or is_file else mapping_files():  # a quick answer reads in place
        model = load_model(vectors, scan=False) if isinstance(vectors, str | PathLike) else vectors
    inventory_of(loaded := as_vectors(model))
    if files:
        from w2vcli.senses.text import with_examples  # it loads kernels

        named = None if isinstance(words, str | PathLike) else words
        loaded = with_examples(loaded, files, words=named, **reading)
    if not isinstance(words, str | PathLike):
        return iter([_answer(loaded, number, word, n) for number, word in enumerate(words, 1)])
    lines = chain.from_iterable(arriving_lines(words, encoding, "one query a line, such as `bank`"))
    numbered = enumerate((line.strip(" \t") for line in lines), 1)
    return (_answer(loaded, number, word, n) for number, word in numbered if word)


def _answer(vectors: Vectors, number: int, word: str, n: int) -> WordSenses | Unanswered:
    try:
        return WordSenses(word, _senses(vectors, word, n))
    except W2vError as error:
        return Unanswered(number, error)


def _senses(vectors: Vectors, word: str, n: int) -> list[Sense]:
    inventory, asked = inventory_of(vectors), look_up(vectors, word)
    if asked.row is None:
        raise W2vError(f"{word[:60]!r} has no senses: only words of the vocabulary have.")
    terms, first = senses_of(vectors, asked.row), inventory.of(asked.row).start
    familiar = replace(vectors, matrix=vectors.matrix[: max(FAMILIAR, asked.row + 1)])
    neighbours = query.search(familiar, [query.Query([term]) for term in terms or [asked]], n)
    found = [] if terms else [Sense(asked.word, 1.0, next(neighbours), None)]
    for at, term in enumerate(terms, first):
        share, example = float(inventory.shares[at]), inventory.examples[at]
        found.append(Sense(term.word, share, next(neighbours), example or None))
    return [sense for sense in found if sense.label == asked.word] or found
