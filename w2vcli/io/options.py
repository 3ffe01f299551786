"""The options of reading, which settle what a file leaves in doubt. They travel as one object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from w2vcli.settings import Settings

FileFormat = Literal[
    "auto", "text", "csv", "tsv", "jsonl", "json", "parquet", "excel", "html", "subtitles", "conll",
    "fasttext", "wikiextractor", "mail", "chat",
]  # fmt: skip
NaMeaning = Literal["auto", "class", "missing"]
NO_COLUMN = "none"  # as the name of a column of groups or of times


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Settings):
    """A column is given by its name, or by its number from 1."""

    encoding: str | None = None  # detected
    format: FileFormat = "auto"
    text_column: str | Sequence[str] | None = None  # several are joined in order
    label_column: str | None = None

    @property
    def text_names(self) -> list[str]:
        asked = self.text_column
        return [asked] if isinstance(asked, str) else list(asked or ())

    @property
    def column_names(self) -> list[str]:
        """All that are asked for, whatever their role."""
        named = (value for name, value in vars(self).items() if name.endswith("_column"))
        names = [name for name in named if isinstance(name, str) and name != NO_COLUMN]
        return [*self.text_names, *names, *(part for name in names for part in name.split(","))]


@dataclass(frozen=True, kw_only=True)
class LabelOptions(ReadOptions):
    """For labelled data."""

    na: NaMeaning = "auto"  # of a label such as NA
    group_column: str | None = None  # of rows that stay in one part of a split, or "none"


@dataclass(frozen=True, kw_only=True)
class ItemOptions(ReadOptions):
    """The columns of a table of events."""

    item_column: str | None = None
    group_column: str | None = None
    order_column: str | None = None


@dataclass(frozen=True, kw_only=True)
class TagOptions(ReadOptions):
    tag_column: str | None = None
