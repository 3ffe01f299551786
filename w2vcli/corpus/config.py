"""The settings that turn files into a corpus."""

from dataclasses import dataclass
from typing import Annotated

from w2vcli.io.options import ReadOptions
from w2vcli.settings import Count, Range
from w2vcli.text.tokenizer import TokenizerKind


@dataclass(frozen=True, kw_only=True)
class CorpusConfig(ReadOptions):
    tokenizer: TokenizerKind = "words"
    keep_case: bool = False
    phrases: bool = False
    min_count: Count | None = None  # follows the corpus's size
    max_vocab: Annotated[int, Range(2)] | None = None
