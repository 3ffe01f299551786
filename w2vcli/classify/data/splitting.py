"""A seeded, stratified split for data that brings none."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from w2vcli.classify.data.examples import Dataset, Example, labels_of, listing
from w2vcli.classify.data.labels import in_order
from w2vcli.errors import W2vError
from w2vcli.report import note

Item = TypeVar("Item")

HELD_OUT_SHARE = 0.1  # for dev, and again for test
MOST_CLASSES = 1000


@dataclass(frozen=True)
class Split:
    train: list[Example]
    dev: list[Example]
    test: list[Example]
    dev_is_drawn: bool  # from the training rows, so that a final fit may use it

    @property
    def labels(self) -> list[str]:
        return in_order(labels_of(self.train))


def split_dataset(data: Dataset, seed: int) -> Split:
    """Keep the parts that the data has, and take the missing ones out of its training rows."""
    missing = [name for name in ("test", "dev") if not getattr(data, name)]
    _check_classes(data.train, missing)
    rows = _stratify(data.train, missing, np.random.default_rng(seed))
    train, dev, test = ([data.train[at] for at in rows[name]] for name in ("train", "dev", "test"))
    split = Split(train, data.dev or dev, data.test or test, not data.dev)
    how = f" ({' and '.join(missing)} drawn from each class, seed {seed})" if missing else ""
    note(f"{len(train)} train, {len(split.dev)} dev and {len(split.test)} test rows{how}.")
    _check_held_out(split)
    return split


def _check_classes(examples: list[Example], missing: list[str]) -> None:
    sizes = Counter(labels_of(examples))
    if len(sizes) < 2:
        raise W2vError(
            f"The training rows have one class only ({listing(list(sizes)) or 'none'}), and a "
            "classifier needs two or more. Add rows of another, or check `label_column`."
        )
    if len(sizes) > MOST_CLASSES:
        raise W2vError(
            f"The rows have {len(sizes)} different labels, and the limit is {MOST_CLASSES}. "
            "Check `label_column`, or group the labels into classes."
        )
    if small := [f"{label} ({size})" for label, size in sizes.items() if size <= len(missing)]:
        raise W2vError(
            f"Too few rows to split in class {listing(small)}: each class needs "
            f"{len(missing) + 1}, for {', '.join(missing)} and train. Add rows, mend the label if "
            "it is a slip, or give the split with `dev` and `test`."
        )


def split_groups(
    groups: Sequence[list[Item]], held_out: list[str], rng: np.random.Generator
) -> dict[str, list[Item]]:
    """A random share of the groups for each part that is held out, and the rest for `train`."""
    size = max(1, round(HELD_OUT_SHARE * len(groups)))
    assigned: dict[str, list[Item]] = {name: [] for name in ["train", *held_out]}
    for place, at in enumerate(rng.permutation(len(groups))):
        assigned[held_out[place // size] if place < size * len(held_out) else "train"] += groups[at]
    return assigned


def _stratify(
    examples: list[Example], parts: list[str], rng: np.random.Generator
) -> dict[str, list[int]]:
    """The row numbers of each part. Copies of a text stay together, so that none leaks to test."""
    copies: dict[str, list[int]] = {}
    for row, example in enumerate(examples):
        copies.setdefault(text_key(example), []).append(row)
    classes: dict[str, list[list[int]]] = {label: [] for label in in_order(labels_of(examples))}
    for group in copies.values():
        classes[examples[group[0]].label].append(group)
    if min(map(len, classes.values())) <= len(parts):  # too few different texts to keep apart
        classes = {label: [] for label in classes}
        for row, example in enumerate(examples):
            classes[example.label].append([row])
    assigned: dict[str, list[int]] = {"train": [], "dev": [], "test": []}
    for groups in classes.values():
        for name, rows in split_groups(groups, parts, rng).items():
            assigned[name] += rows
    return {name: sorted(rows) for name, rows in assigned.items()}


def text_key(example: Example) -> str:
    return " ".join(example.text.lower().split())


def text_hash(example: Example) -> int:
    digest = hashlib.sha256(text_key(example).encode()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


def _check_held_out(split: Split) -> None:
    known = set(split.labels)
    for name, examples in (("dev", split.dev), ("test", split.test)):
        strange = [label for label in labels_of(examples) if label not in known]
        if len(strange) == len(examples):
            raise W2vError(
                f"The {name} labels ({listing(in_order(strange))}) are none of the training "
                f"labels ({listing(split.labels)}). Name the classes alike in both."
            )
        if strange:
            note(
                f"{len(strange)} {name} rows have a label that training lacks "
                f"({listing(in_order(strange))}); they count as errors."
            )
    trained = set(map(text_key, split.train))
    if seen := sum(text_key(example) in trained for example in split.test):
        note(f"{seen} of the {len(split.test)} test texts are also training texts.")
