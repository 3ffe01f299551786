"""The examples in one file, whose layout is told by its content."""

from collections.abc import Callable

from w2vcli.classify.data import records
from w2vcli.classify.data.columns import examples_in
from w2vcli.classify.data.delimited import delimited_table
from w2vcli.classify.data.examples import Example, ReadOptions
from w2vcli.classify.data.trees import TREE_START, read_trees
from w2vcli.errors import W2vError

_SAMPLE_LINES = 10


def numbered_lines(content: str) -> list[tuple[int, str]]:
    stripped = (line.strip() for line in content.split("\n"))
    return [(number, line) for number, line in enumerate(stripped, 1) if line]


def parse_labelled(
    content: str, name: str, options: ReadOptions, surely_table: bool = True
) -> list[Example]:
    lines = numbered_lines(content)
    if not lines:
        raise W2vError(f"{name} is empty.")
    if records.JSON_ARRAY_START.match(content):
        return examples_in(records.json_array_table(content, name), options)
    sample = [line for _, line in lines[:_SAMPLE_LINES]]
    if _half_of(sample, records.JSON_LINE_START.match):
        return examples_in(records.json_lines_table(lines, name), options)
    if _half_of(sample, records.FASTTEXT_LINE.search):
        return records.read_fasttext(lines, name)
    if _half_of(sample, TREE_START.match):
        return read_trees(lines, name)
    return examples_in(delimited_table(content, name, options, surely_table), options)


def _half_of(lines: list[str], matches: Callable[[str], object]) -> bool:
    return 2 * sum(bool(matches(line)) for line in lines) >= len(lines)
