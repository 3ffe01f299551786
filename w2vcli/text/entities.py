"""Named entities: in tagged sentences, in raw text, and the F1 of whole entities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from w2vcli.arrays import Longs

OUTSIDE = "O"


def precision_recall_f1(right: int, predicted: int, true: int) -> tuple[float, float, float]:
    """From the counts of right answers, of all answers and of true ones. 0 / 0 is 0."""
    return right / max(predicted, 1), right / max(true, 1), 2 * right / max(predicted + true, 1)


class Mention(NamedTuple):
    """An entity in a text: `text` is that text's `[start:end]`."""

    start: int
    end: int
    type: str
    text: str


class _MentionCell(dict[str, Any]):
    """An object in JSON, and `PER: Ada Lovelace` in other tables."""

    def __str__(self) -> str:
        return f"{self['type']}: {self['text']}"


@dataclass(frozen=True, repr=False, eq=False)
class TaggedTexts(Sequence[list[Mention]]):
    """A list of `Mention` for each text."""

    texts: list[str]
    entities: list[list[Mention]]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: Any) -> Any:
        return self.entities[index]

    def to_json(self) -> list[dict[str, Any]]:
        return [{"entities": [mention._asdict() for mention in own]} for own in self.entities]

    def cells(self) -> list[tuple[Any, ...]]:
        """For a table: each text's list of entities."""
        return [([_MentionCell(found._asdict()) for found in own],) for own in self.entities]

    def __repr__(self) -> str:
        found = sum(map(len, self.entities))
        return f"<TaggedTexts: {found:,} entities in {len(self):,} texts>"


class Entity(NamedTuple):
    start: int
    end: int  # one past its last word
    kind: str


def entities_in(tags: Sequence[str]) -> list[Entity]:
    """Read IO, IOB1, BIO, BIOES or BILOU tags: an `I-` that continues nothing starts an entity."""
    entities: list[Entity] = []
    open_kind = None
    for at, tag in enumerate(tags):
        place, kind = tag[0].upper(), tag[2:]
        if place in "IEL" and kind == open_kind:
            entities[-1] = entities[-1]._replace(end=at + 1)
        elif place != OUTSIDE:
            entities.append(Entity(at, at + 1, kind))
        open_kind = kind if place in "BI" else None
    return entities


def bio_tags(entities: Sequence[Entity], length: int) -> list[str]:
    tags = [OUTSIDE] * length
    for start, end, kind in entities:
        tags[start:end] = [f"B-{kind}"] + [f"I-{kind}"] * (end - start - 1)
    return tags


def count_matches(
    truth: Sequence[Sequence[Entity]], found: Sequence[Sequence[Entity]], kind: str | None = None
) -> Longs:
    """For each sentence, its entities: right in both bounds and kind, found, and true."""
    counts = []
    for sentence in zip(truth, found, strict=True):
        true, guessed = ({e for e in side if kind in (None, e.kind)} for side in sentence)
        counts.append((len(true & guessed), len(guessed), len(true)))
    return np.array(counts, np.int64).reshape(-1, 3)


def entity_scores(counts: Longs) -> tuple[float, float, float]:
    """Precision, recall and F1 over all the sentences of `count_matches`."""
    return precision_recall_f1(*counts.sum(axis=0).tolist())
