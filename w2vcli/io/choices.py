"""The choices of the options for reading. Every command imports them, so they stand alone."""

from typing import Literal

# fmt: off
FileFormat = Literal[
    "auto", "text", "csv", "tsv", "jsonl", "json", "parquet", "excel", "html", "subtitles", "conll",
    "fasttext", "wikiextractor",
]
# fmt: on
NaMeaning = Literal["auto", "class", "missing"]
