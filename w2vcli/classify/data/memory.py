"""Texts and labels that a program passes in: lists, arrays, columns of a data frame, generators."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from w2vcli.classify.data.examples import Dataset, Example, Examples, ReadOptions, listing
from w2vcli.classify.data.labels import unify_spellings
from w2vcli.classify.data.reading import read_dataset, read_split
from w2vcli.errors import UsageError
from w2vcli.io.opening import Source
from w2vcli.report import note

Labelled = tuple[Iterable[str], Iterable[Any]]  # texts, and their labels


def load_dataset(
    paths: Sequence[Source],
    texts: Iterable[str] | None,
    labels: Iterable[Any] | None,
    options: ReadOptions,
    **held_out: Labelled | Source | None,
) -> Dataset:
    """The data of files or of `texts` and `labels`, with any `dev` and `test` of either kind."""
    if bool(paths) == (texts is not None or labels is not None):
        raise UsageError("Give either the paths of labelled data, or `texts` and `labels`.")
    parts, files = {}, {}
    for name, part in held_out.items():
        if isinstance(part, tuple):
            if len(part) != 2:
                raise UsageError(f"`{name}` must be a path, or a pair of texts and labels.")
            parts[name] = examples_of(*part)
        elif part is not None:
            files[name] = part
    if paths:
        data = read_dataset(paths, options, **files)
    else:
        data = Dataset(examples_of(texts, labels))
        parts |= {name: read_split(path, name, options) for name, path in files.items()}
    return unify_spellings(replace(data, **parts))


def checked_texts(texts: Iterable[Any]) -> Iterator[str]:
    if getattr(texts, "ndim", 1) != 1:  # iterating a data frame would give its column names
        raise UsageError("`texts` must be one column of texts, not a table.")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise UsageError(f"Item {row} of `texts` is not a string but {text!r:.60}.")
        yield text


def examples_of(texts: Iterable[str] | None, labels: Iterable[Any] | None) -> Examples:
    """As in a file, a label is text, and a row without a text or a label is left out."""
    if texts is None or labels is None or isinstance(texts, str) or isinstance(labels, str):
        raise UsageError("Give `texts` and `labels` together, each as a list.")
    texts, labels = [text.strip() for text in checked_texts(texts)], list(map(label_text, labels))
    if len(texts) != len(labels) or not texts:
        raise UsageError(f"There are {len(texts):,} `texts` and {len(labels):,} `labels`.")
    rows = list(map(Example, texts, labels))
    if empty := [at for at, row in enumerate(rows) if not (row.text and row.label)]:
        note(f"Left out {len(empty)} rows with no text or no label, at index {listing(empty)}.")
    return Examples.of(row for row in rows if row.text and row.label)


def label_text(label: Any) -> str:
    if label is not None and not isinstance(label, str | Real | np.bool_):
        raise UsageError(f"A label must be a string or a number, not {label!r:.60}.")
    return "" if label is None or label != label else str(label).strip()  # NaN differs from itself
