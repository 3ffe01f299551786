"""The settings that settle what a file leaves in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass

from w2vcli.io.choices import FileFormat, NaMeaning
from w2vcli.settings import Settings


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
        return self.text_names + ([self.label_column] if self.label_column else [])


@dataclass(frozen=True, kw_only=True)
class LabelOptions(ReadOptions):
    """For labelled data."""

    na: NaMeaning = "auto"  # of a label such as NA


@dataclass(frozen=True, kw_only=True)
class ItemOptions(ReadOptions):
    """The columns of a table of events."""

    item_column: str | None = None
    group_column: str | None = None
    order_column: str | None = None

    @property
    def item_names(self) -> list[str]:
        return list(filter(None, [self.item_column, self.group_column, self.order_column]))
