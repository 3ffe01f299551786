"""Which words a map shows, and how they belong together."""

from collections.abc import Sequence
from dataclasses import dataclass

from w2vcli.errors import UsageError
from w2vcli.vectors import query
from w2vcli.vectors.lookup import Term, look_up, senses_of, term_at
from w2vcli.vectors.vectors import Vectors

MAX_WORDS = 1000
DEFAULT_COMMONEST = 150
DEFAULT_NEIGHBOURS = 10
FEW_WORDS = 5  # more than these make a map by themselves, and get no neighbours unless asked


@dataclass(frozen=True)
class Selection:
    title: str
    terms: Sequence[Term]
    groups: Sequence[int] = ()  # a colour for each term; none: all alike
    bold: int = 0  # how many of the first terms stand out
    arrows: Sequence[tuple[int, int]] = ()  # from one term to another


def commonest_words(vectors: Vectors, count: int | None = None) -> Selection:
    count = min(DEFAULT_COMMONEST if count is None else count, len(vectors.vocabulary))
    _check_size(count)
    terms = [term_at(vectors, row) for row in range(count)]
    return Selection(f"The {count:,} commonest words", terms)


def words_and_neighbours(vectors: Vectors, words: Sequence[str], n: int | None = None) -> Selection:
    """A neighbour of several words takes the colour of the one that it is nearest to."""
    if n is None:
        n = DEFAULT_NEIGHBOURS if len(words) <= FEW_WORDS else 0
    _check_size(len(words) * (1 + min(n, len(vectors.vocabulary))))
    chosen = _distinct([term for word in words for term in _word_or_senses(vectors, word)])
    _check_size(len(chosen) * (1 + min(n, len(vectors.vocabulary))))
    if n == 0:
        return Selection(f"{len(chosen):,} words", chosen)
    found = query.search(vectors, [query.Query([term]) for term in chosen], n)
    terms = _distinct([*chosen, *(look_up(vectors, m.word) for matches in found for m in matches)])
    groups = [
        max(range(len(chosen)), key=lambda group: query.cosine(term, chosen[group]))
        for term in terms
    ]
    named = ", ".join(term.word for term in chosen) if len(chosen) <= FEW_WORDS else "each word"
    return Selection(f"Neighbours of {named}", terms, groups, bold=len(chosen))


def word_pairs(vectors: Vectors, words: Sequence[str]) -> Selection:
    """An arrow from the first word to the second, from the third to the fourth, and so on."""
    if not words or len(words) % 2:
        raise UsageError("`arrows` takes words in pairs, such as `man king woman queen`.")
    _check_size(len(words))
    return _with_arrows("Word pairs", [look_up(vectors, word) for word in words])


def analogy_words(vectors: Vectors, words: Sequence[str]) -> Selection:
    if len(words) != 3:
        raise UsageError("`analogy` takes three words, such as `king man woman`.")
    asked = query.Query.analogy([look_up(vectors, word) for word in words]).searchable()
    a, c, b = asked.terms
    if not (matches := next(query.search(vectors, [asked], 1))):
        raise UsageError("The vectors have no fourth word to answer with.")
    answer = look_up(vectors, matches[0].word)
    return _with_arrows(f"{a.word} − {b.word} + {c.word} ≈ {answer.word}", [b, a, c, answer])


def _check_size(count: int) -> None:
    if not 0 < count <= MAX_WORDS:
        raise UsageError(
            f"A map holds 1 to {MAX_WORDS:,} words, not {count:,}. Change `n`, or see more with "
            "`w2v export --format projector`."
        )


def _word_or_senses(vectors: Vectors, word: str) -> list[Term]:
    row = vectors.find(word)
    return ([] if row is None else senses_of(vectors, row)) or [look_up(vectors, word)]


def _with_arrows(title: str, ends: Sequence[Term]) -> Selection:
    terms = _distinct(ends)
    places = {term.word: at for at, term in enumerate(terms)}
    order = [places[term.word] for term in ends]
    groups = [int(at not in order[::2]) for at in range(len(terms))]
    return Selection(title, terms, groups, arrows=list(zip(order[::2], order[1::2], strict=True)))


def _distinct(terms: Sequence[Term]) -> list[Term]:
    return list({term.word: term for term in terms}.values())
