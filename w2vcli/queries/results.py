"""Answers to queries: a plain list or number that also knows what was asked."""

from dataclasses import dataclass
from typing import Any, Self

from w2vcli.errors import W2vError
from w2vcli.vectors.query import Match

_SHOWN = 10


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


class Neighbours(_Answer, list[Match]):
    """Pairs of a `word` and its `score`, the best first."""

    _score_key: str

    @classmethod
    def of(cls, asked: Asked, matches: list[Match], score_key: str) -> Self:
        answer = cls(matches)
        answer.asked, answer._score_key = asked, score_key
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
