"""A tagger's answers: the entities of each text, by their places in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


class Mention(NamedTuple):
    """An entity in a text: `text` is that text's `[start:end]`."""

    start: int
    end: int
    type: str
    text: str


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

    def __repr__(self) -> str:
        found = sum(map(len, self.entities))
        return f"<TaggedTexts: {found:,} entities in {len(self):,} texts>"
