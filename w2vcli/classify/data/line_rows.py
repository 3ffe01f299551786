"""Examples with one on each line: fastText lines, trees, a label at one end, or plain text."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress

from w2vcli.classify.data.examples import NO_LABEL, LabelledBatch, Labels
from w2vcli.classify.data.trees import TREE_START, read_trees
from w2vcli.io.records import RecordSource
from w2vcli.io.tables.columns import TEXT_NAMES, name_key, share

_PREFIX = "__label__"
_FASTTEXT_LABEL = re.compile(r"__label__(?<!\S__label__)(\S+)")
# TREC's `LOC:city Where …`, `1 a fine film`, and the Financial PhraseBank's `Sales rose@positive`.
_LABEL_AT_AN_END = [
    re.compile(r"(?P<label>[-+]?\d\d?|[A-Z]+:\w+) (?P<text>.*)"),
    re.compile(r"(?P<text>.*)@(?P<label>[a-z]+)"),
]


def labelled_lines(source: RecordSource) -> Iterator[LabelledBatch] | None:
    """Of fastText lines, trees, or lines with a label at one end; None for any other text."""
    if source.format == "fasttext":
        return (_fasttext_rows(*batch) for batch in numbered_lines(source))
    sample = list(filter(None, map(str.strip, source.sample[: 1 << 16].split("\n")[:200])))
    if share(sample[:10], TREE_START.match) >= 0.5:
        return (_tree_rows(*batch, source.name) for batch in numbered_lines(source))
    for pattern in _LABEL_AT_AN_END if source.is_alone else ():
        labels = [found["label"] for found in map(pattern.fullmatch, sample) if found]
        if len(labels) > 0.95 * len(sample) and 2 * len(set(labels)) < len(labels):
            return (_matched_rows(*batch, pattern) for batch in numbered_lines(source))
    return None


def plain_lines(source: RecordSource, label: str) -> Iterator[LabelledBatch]:
    """A text on each line, perhaps below the name of that one column."""
    for at, (numbers, lines) in enumerate(numbered_lines(source)):
        skip = 1 if at == 0 and name_key(lines[0]) in TEXT_NAMES else 0
        yield LabelledBatch(numbers[skip:], lines[skip:], [(label,)] * (len(lines) - skip))


def numbered_lines(source: RecordSource) -> Iterator[tuple[Sequence[int], list[str]]]:
    """Batches of the lines that are not blank, stripped."""
    done = 0
    for batch in source.lines():
        lines = list(map(str.strip, batch))
        numbers = range(done + 1, done + len(lines) + 1)
        done += len(lines)
        if all(lines):
            yield numbers, lines
        elif any(lines):
            yield list(compress(numbers, lines)), list(filter(None, lines))


def _matched_rows(
    numbers: Sequence[int], lines: list[str], pattern: re.Pattern[str]
) -> LabelledBatch:
    found = list(map(pattern.fullmatch, lines))
    texts = [row["text"].strip() if row else line for row, line in zip(found, lines, strict=True)]
    return LabelledBatch(numbers, texts, [(row["label"],) if row else NO_LABEL for row in found])


def _tree_rows(numbers: Sequence[int], lines: list[str], name: str) -> LabelledBatch:
    texts, labels, phrases = zip(*read_trees(zip(numbers, lines, strict=True), name), strict=True)
    return LabelledBatch(numbers, list(texts), list(zip(labels)), phrases)


def _fasttext_rows(numbers: Sequence[int], lines: list[str]) -> LabelledBatch:
    """A line that starts with a known label, and has no other, needs no search."""
    texts, labels, first_words = [], [], dict[str, Labels]()
    for line in lines:
        word, _, text = line.partition(" ")
        found = first_words.get(word)
        if found is None or _PREFIX in text:
            found = tuple(dict.fromkeys(_FASTTEXT_LABEL.findall(line))) or NO_LABEL
            text = _FASTTEXT_LABEL.sub("", line)
            if word == _PREFIX + found[0] and found[0]:
                first_words[word] = found[:1]
        texts.append(text.strip())
        labels.append(found)
    return LabelledBatch(numbers, texts, labels)
