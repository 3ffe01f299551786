"""Texts and labels that a program passes in: lists, arrays, columns of a data frame, generators."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress, islice, zip_longest
from numbers import Real
from typing import Any

import numpy as np

from w2vcli.classify.data.examples import NO_LABEL, Collector, Dataset, Examples, Labels
from w2vcli.classify.data.labels import unify_spellings
from w2vcli.classify.data.reading import read_dataset
from w2vcli.errors import UsageError
from w2vcli.io.opening import Source
from w2vcli.io.options import LabelOptions
from w2vcli.io.texts import checked_texts
from w2vcli.report import listing, note

Labelled = tuple[Iterable[str], Iterable[Any]]  # texts, and their labels
_BATCH_ROWS = 10_000


def load_dataset(
    paths: Sequence[Source],
    texts: Iterable[str] | None,
    labels: Iterable[Any] | None,
    options: LabelOptions,
    **held_out: Labelled | Source | None,
) -> Dataset:
    """The data of files or of `texts` and `labels`, with any `dev` and `test` of either kind."""
    if bool(paths) == (texts is not None or labels is not None):
        raise UsageError("Give either the paths of labelled data, or `texts` and `labels`.")
    parts = {} if paths else {"train": examples_of(texts, labels)}
    files = {}
    for name, part in held_out.items():
        if isinstance(part, tuple):
            if len(part) != 2:
                raise UsageError(f"`{name}` must be a path, or a pair of texts and labels.")
            parts[name] = examples_of(*part)
        elif part is not None:
            files[name] = part
    return unify_spellings(replace(read_dataset(paths, options, **files), **parts))


def examples_of(texts: Iterable[str] | None, labels: Iterable[Any] | None) -> Examples:
    """As in a file, a label is text, and a row without a text or a label is left out."""
    if texts is None or labels is None or isinstance(texts, str) or isinstance(labels, str):
        raise UsageError("Give `texts` and `labels` together, each as a list.")
    if getattr(labels, "ndim", 1) != 1:
        raise UsageError("`labels` must be one column: a label or a list of labels for each text.")
    rows = zip_longest(map(str.strip, checked_texts(texts)), map(_labels_in, labels))
    collector, empty, text_count, label_count = Collector(), list[int](), 0, 0
    while batch := list(islice(rows, _BATCH_ROWS)):
        is_whole = [text and found not in (None, NO_LABEL) for text, found in batch]
        empty += [at for at, whole in enumerate(is_whole, text_count) if not whole]
        own_texts, own_labels = zip(*batch, strict=True)  # the shorter is padded with None
        text_count += len(batch) - own_texts.count(None)
        label_count += len(batch) - own_labels.count(None)
        collector.add(list(compress(own_texts, is_whole)), compress(own_labels, is_whole))
    if text_count != label_count or not text_count:
        raise UsageError(f"There are {text_count:,} `texts` and {label_count:,} `labels`.")
    if empty:
        note(f"Left out {len(empty)} rows with no text or no label, at index {listing(empty)}.")
    return collector.finish()


def _labels_in(given: Any) -> Labels:
    if isinstance(given, list | tuple | set | frozenset | np.ndarray):
        return tuple(sorted(set(filter(None, map(label_text, given)))))
    return (label_text(given),)


def label_text(label: Any) -> str:
    if label is not None and not isinstance(label, str | Real | np.bool_):
        raise UsageError(f"A label must be a string or a number, not {label!r:.60}.")
    return "" if label is None or label != label else str(label).strip()  # NaN differs from itself
