"""The settings that turn files into a corpus."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from w2vcli.io.options import ItemOptions
from w2vcli.settings import Count, Range
from w2vcli.text.tokenizer import TokenizerKind


@dataclass(frozen=True, kw_only=True)
class CorpusConfig(ItemOptions):
    OF_ITEMS: ClassVar = ("items", "item_column", "group_column", "order_column")

    items: bool = False  # sequences of ids, not text
    tokenizer: TokenizerKind = "words"
    keep_case: bool = False
    phrases: bool = False
    min_count: Count | None = None  # follows the corpus's size
    max_vocab: Annotated[int, Range(2)] | None = None
