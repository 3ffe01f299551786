"""Labelled texts, whatever file they came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from w2vcli.errors import W2vError
from w2vcli.report import listing, note

SplitName = Literal["train", "dev", "test"]


class Phrase(NamedTuple):
    """A stretch of an example's text that has a label of its own."""

    start: int
    end: int
    label: str


class Example(NamedTuple):
    text: str
    label: str
    phrases: tuple[Phrase, ...] = ()


@dataclass(frozen=True)
class Dataset:
    """Data without a split of its own is all in `train`."""

    train: list[Example]
    dev: list[Example] = field(default_factory=list)
    test: list[Example] = field(default_factory=list)

    @property
    def examples(self) -> list[Example]:
        return self.train + self.dev + self.test


@dataclass(frozen=True)
class ReadOptions:
    """A column is given by its name, or by its number from 1."""

    text_column: str | None = None
    label_column: str | None = None
    encoding: str | None = None


class NoLabelsError(W2vError):
    """A file of plain text, which among other such files stands for one class."""


def texts_of(examples: Iterable[Example]) -> list[str]:
    return [example.text for example in examples]


def labels_of(examples: Iterable[Example]) -> list[str]:
    return [example.label for example in examples]


def complete_examples(rows: Sequence[tuple[int, Example]], name: str) -> list[Example]:
    """The examples that have a text and a label; a note gives the lines of the rest."""
    for part in ("label", "text"):
        if lines := [line for line, example in rows if not getattr(example, part)]:
            note(f"{name}: left out {len(lines)} rows with no {part}, at line {listing(lines)}.")
    return [example for _, example in rows if example.text and example.label]
