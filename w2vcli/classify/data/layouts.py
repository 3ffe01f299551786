"""The examples in one file, whose layout is told by its content."""

import re
from collections.abc import Callable, Iterable

from w2vcli.classify.data.columns import Table, examples_in, in_memory
from w2vcli.classify.data.examples import Example, NoLabelsError, ReadOptions, complete_examples
from w2vcli.classify.data.trees import TREE_START, read_trees
from w2vcli.errors import W2vError
from w2vcli.io.delimited import delimited_table, find_layout
from w2vcli.io.header import regularity
from w2vcli.io.json_records import json_format, json_lines_table, json_table
from w2vcli.io.markup import FASTTEXT_LINE
from w2vcli.report import listing

FASTTEXT_LABEL = re.compile(r"(?:^|(?<=\s))__label__(\S+)")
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
    if kind := json_format(content):
        table = (
            json_table([content], name, content)
            if kind == "json"
            else json_lines_table([content], name)
        )
        return examples_in(in_memory(table), options)
    sample = [line for _, line in lines[:_SAMPLE_LINES]]
    if _half_of(sample, FASTTEXT_LINE.search):
        return _read_fasttext(lines, name)
    if _half_of(sample, TREE_START.match):
        return read_trees(lines, name)
    return examples_in(labelled_table(content, name, options, surely_table), options)


def labelled_table(content: str, name: str, options: ReadOptions, surely_table: bool) -> Table:
    """Unless `surely_table`, commas need a header: without one they are taken for prose."""
    layout = find_layout(content, list(filter(None, (options.text_column, options.label_column))))
    may_lack_header = surely_table or layout.dialect.separator == "\t"
    is_table = layout.head.named or (may_lack_header and regularity(layout.rows) > 0.5)
    if layout.width < 2 or not is_table:
        raise NoLabelsError(f"{name} has no labels")
    return in_memory(delimited_table([content], name, layout))


def _read_fasttext(lines: Iterable[tuple[int, str]], name: str) -> list[Example]:
    rows = []
    for number, line in lines:
        labels = list(dict.fromkeys(FASTTEXT_LABEL.findall(line)))
        if len(labels) > 1:
            raise W2vError(
                f"{name}, line {number}: {len(labels)} labels ({listing(labels)}), but a "
                "classifier gives each text one. Keep one label a line."
            )
        rows.append((number, Example(FASTTEXT_LABEL.sub("", line).strip(), "".join(labels))))
    return complete_examples(rows, name)


def _half_of(lines: list[str], matches: Callable[[str], object]) -> bool:
    return 2 * sum(bool(matches(line)) for line in lines) >= len(lines)
