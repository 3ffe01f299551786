"""The train, dev and test parts of labelled rows or tagged sentences: as given, or drawn.

A draw is seeded and stratified, and keeps each group of rows, such as near-copies, in one part.
So do the folds of cross-validation.
"""

from collections.abc import Callable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.classify.settings import MOST_CLASSES, ClassifierSettings
from w2vcli.errors import W2vError
from w2vcli.io.containers import as_folders
from w2vcli.io.labelled.examples import Dataset, Examples
from w2vcli.io.labelled.files import split_paths
from w2vcli.io.labelled.labels import are_scores, in_order
from w2vcli.io.opening import Source, name_of
from w2vcli.io.options import TagOptions
from w2vcli.io.tagged import Sentence, read_sentences
from w2vcli.report import listing, note, progress, quietly, warn
from w2vcli.text.copies import copy_groups, fingerprints, is_among
from w2vcli.threads import map_threads

Result = TypeVar("Result")

HELD_OUT_SHARE = 0.1  # for dev, and again for test
FOLDS, FOLDS_OF_FEWEST_ROWS, FEWEST_ROWS = 5, 10, 400
FEWEST_GROUPS = 3  # one for each part
# A column is an id if it has this many values, and rows that repeat one nearly always its label.
FEWEST_IDS, LEAST_REPEATS, LEAST_KAPPA = 12, 0.1, 0.8
FEWEST_DOCUMENTS = 20  # with fewer, a tenth of them is no sample


@dataclass(frozen=True)
class Split:
    train: Examples
    dev: Examples
    test: Examples
    groups: Longs  # of each row of the parts' store
    dev_is_drawn: bool = False  # from the training rows, so that a final fit may use it

    @cached_property
    def labels(self) -> list[str]:
        return in_order(self.train.class_sizes)

    @property
    def is_multi_label(self) -> bool:
        """Whether any row has several labels, or none."""
        return any(part.is_multi_label for part in (self.train, self.dev, self.test))

    def with_drawn(self, names: list[str], seed: int) -> "Split":
        """With these parts taken out of the training rows."""
        drawn = _draw_parts(names, _rarest_labels(self.train), self.groups[self.train.rows], seed)
        parts: dict[str, Any] = {name: self.train.take(rows) for name, rows in drawn.items()}
        return replace(self, **parts, dev_is_drawn="dev" in names)

    def folds(self, settings: ClassifierSettings) -> list[Longs]:
        """The training rows of each fold. Each class's groups are dealt out in turn.

        More folds than a class has rows would only leave it short where the others are not.
        """
        is_small = FOLDS_OF_FEWEST_ROWS * len(self.labels) <= len(self.train) <= FEWEST_ROWS
        usual = FOLDS_OF_FEWEST_ROWS if is_small and not settings.needs_vectors else FOLDS
        most, seed = settings.folds or usual, settings.seed
        groups, strata = _number_groups(self.groups[self.train.rows], _rarest_labels(self.train))
        order = np.lexsort([np.random.default_rng(seed).random(len(strata)), strata])
        folds = (np.argsort(order) % most)[groups]
        return [np.flatnonzero(folds == fold) for fold in range(min(most, len(order)))]


def cross_validate(
    work: Callable[[Longs], Result], folds: list[Longs], threads: int
) -> Iterator[Result]:
    """`work` on each fold, side by side. Only its warnings get out."""
    run = quietly()(work)  # type: ignore[operator]
    with progress("Cross-validating", len(folds), "folds") as advance:
        for result in map_threads(run, folds, threads):
            advance(1)
            yield result


def given_split(data: Dataset, group_column: str | None = None) -> Split:
    """The parts that the data has, and the groups of its training rows."""
    groups = np.arange(len(data.train.store))
    groups[data.train.rows] = data.train.rows[_row_groups(data.train, group_column)]
    return Split(*data.parts, groups)


def split_dataset(
    data: Dataset, seed: int, group_column: str | None = None, draw: bool = True
) -> Split:
    """Check the data's parts, and with `draw`, take the missing ones out of its training rows."""
    missing = [name for name in ("test", "dev") if not getattr(data, name)]
    _check_classes(data.train, missing)
    split = given_split(data, group_column)
    if draw:
        split = split.with_drawn(missing, seed) if missing else split
        if not (split.dev and split.test):
            raise W2vError(
                "Too few rows to split. Add rows, or give the split with `dev` and `test`."
            )
        _note_sizes(vars(split), "rows", missing, f"from each class, seed {seed}")
    _check_held_out(split)
    return split


def _row_groups(examples: Examples, column: str | None) -> Longs:
    """The first row of each row's group: of the rows that ids and near-copies link to it."""
    rows, strata = np.arange(len(examples)), _rarest_labels(examples)
    groups = _copy_groups(examples, strata, "whole" if column == "none" else "pattern")
    codes = {name: own if column else _ids(own, strata) for name, own in examples.groups.items()}
    if not (ids := {name: _firsts(own) for name, own in codes.items() if column or own.any()}):
        return groups
    # The coarsest within files: a row's number repeats too, but only in other files.
    files = np.asarray(examples.store.files.codes, np.int64)[examples.rows]
    name = min(ids, key=lambda name: len(np.unique(files * len(rows) + ids[name])))
    if (count := np.count_nonzero(ids[name] == rows)) < FEWEST_GROUPS:
        raise W2vError(f"The column {name} has too few groups to split. Check `group_column`.")
    why = "" if column else " It settles their labels; `group_column='none'` turns this off."
    note(f"Rows with the same {name} stay in one part ({count:,} groups).{why}")
    return _linked(ids[name], groups)


def _linked(ids: Longs, copies: Longs) -> Longs:
    """Ids that share a text become one group, unless that makes it too large to hold out."""
    parents, sizes, apart = np.arange(len(ids)), np.bincount(ids), 0
    for pair in np.stack([ids, ids[copies]], axis=1)[ids != ids[copies]]:
        while (parents[pair] != pair).any():
            pair = parents[pair]
        if pair[0] != pair[1] and sizes[pair].sum() > HELD_OUT_SHARE * len(ids):
            apart += 1
        elif pair[0] != pair[1]:
            larger = pair[sizes[pair].argmax()]
            parents[pair], sizes[larger] = larger, sizes[pair].sum()
    if apart:
        warn(f"{apart:,} rows have a near-copy in another group, which may inflate the score.")
    while (parents[ids] != ids).any():
        ids = parents[ids]
    return ids


def _copy_groups(examples: Examples, strata: Longs, key: Literal["whole", "pattern"]) -> Longs:
    """A class with too few groups to fill the parts gets finer ones, down to single rows."""
    rows, prints = np.arange(len(examples)), examples.fingerprints

    def are_too_few(groups: Longs) -> np.ndarray:
        return (np.bincount(strata, groups == rows) < FEWEST_GROUPS)[strata]

    groups = copy_groups(prints, key)
    if (alike := are_too_few(groups)).any():
        groups = np.where(alike, copy_groups(prints), groups)
        groups = np.where(are_too_few(groups), rows, groups)
    if count := (alike & (np.bincount(strata) > FEWEST_GROUPS)[strata]).sum():
        warn(
            f"{count:,} rows are in classes that hold near-copies of only one or two texts. They "
            "are split all the same, so the score may not hold for other texts."
        )
    return groups


def _firsts(codes: Longs) -> Longs:
    """The first row with each row's code. A blank, whose code is 0, is its own first."""
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    return np.where(codes == 0, np.arange(len(codes)), firsts[places])


def _ids(codes: Longs, labels: Longs) -> Longs:
    """The codes if they are many, repeat, and settle the label by Cohen's kappa. Else all blank."""
    firsts, rows, sizes = _firsts(codes), np.arange(len(codes)), np.bincount(labels)
    uses, values = np.bincount(firsts)[firsts], (firsts == rows) & (codes != 0)
    if values.sum() < max(FEWEST_IDS, 2 * np.count_nonzero(sizes)):
        return 0 * codes
    # A refund of 0 in most rows of a class is a default. As a group, it could not be split.
    is_default = uses > np.maximum(sizes[labels[firsts]] / 2, 10 * np.median(uses[values]))
    repeats, shares = (firsts != rows) & ~is_default, sizes / len(rows)
    most_differing = (1 - LEAST_KAPPA) * (1 - shares @ shares) * repeats.sum()
    is_settled = (labels != labels[firsts])[repeats].sum() <= most_differing
    return np.where(is_default, 0, codes) * (is_settled and repeats.mean() >= LEAST_REPEATS)


def _number_groups(groups: Longs, strata: Longs) -> tuple[Longs, Longs]:
    """Each row's group, from 0, and each group's stratum. Mixed groups have one of their own."""
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    of_groups = strata[firsts]
    of_groups[numbers[strata != of_groups[numbers]]] = -1
    return numbers, of_groups


def _draw_parts(held_out: list[str], strata: Longs, groups: Longs, seed: int) -> dict[str, Longs]:
    """The rows of each part that is held out, a tenth of each stratum's groups, and of `train`."""
    rng, train = np.random.default_rng(seed), len(held_out)
    groups, strata = _number_groups(groups, strata)
    order, parts = np.argsort(strata, kind="stable"), np.full(len(strata), train)
    for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        if len(members) > train:
            size = max(1, round(HELD_OUT_SHARE * len(members)))
            parts[rng.permutation(members)] = np.minimum(np.arange(len(members)) // size, train)
    names = enumerate([*held_out, "train"])
    return {name: np.flatnonzero(parts[groups] == at) for at, name in names}


def _note_sizes(parts: Mapping[str, Sized], unit: str, drawn: list[str], how: str) -> None:
    sizes = f"{len(parts['train'])} train, {len(parts['dev'])} dev and {len(parts['test'])} test"
    note(f"{sizes} {unit}" + (f" ({' and '.join(drawn)} drawn {how})." if drawn else "."))


def _check_classes(examples: Examples, missing: list[str]) -> None:
    sizes = examples.class_sizes
    if len(sizes) < 2:
        raise W2vError(
            f"The training rows have one class only ({listing(list(sizes)) or 'none'}), and a "
            "classifier needs two or more. Add rows of another, or check `label_column`."
        )
    if are_scores(sizes, examples.column):
        raise W2vError(
            f"The labels are scores, not classes: {len(sizes):,} different numbers, such as "
            f"{listing(list(sizes)[:3])}. Round them into a few classes, or check `label_column`. "
            "Whole numbers in a column named class are classes."
        )
    if len(sizes) > MOST_CLASSES:
        raise W2vError(
            f"The rows have {len(sizes):,} different labels, and the limit is {MOST_CLASSES:,}. "
            "Check `label_column`, or group the labels into classes."
        )
    small = {label: size for label, size in sizes.items() if size <= len(missing)}
    shown = listing([f"{label} ({size})" for label, size in small.items()])
    if len(sizes) - len(small) < 2 or 2 * sum(small.values()) > sizes.total():
        raise W2vError(
            f"Too few rows to split in class {shown}, of {len(sizes)} different labels: a class "
            f"needs {len(missing) + 1}, for {', '.join(missing)} and train. Add rows, check "
            "`label_column`, or give the split with `dev` and `test`."
        )
    if small:
        warn(f"Too few rows to test in class {shown}. Mend the label if it is a slip.")


def _rarest_labels(examples: Examples) -> Longs:
    """The number of each row's rarest label, from 1. A row with no label has 0."""
    sizes = examples.class_sizes
    numbers = {label: at for at, label in enumerate(in_order(sizes), 1)}
    rarest = (min(labels, key=sizes.__getitem__, default="") for labels in examples.label_sets)
    return np.array([numbers.get(label, 0) for label in rarest])[examples.codes]


def _check_held_out(split: Split) -> None:
    known = set(split.labels)
    for name, examples in (("dev", split.dev), ("test", split.test)):
        strange = in_order(examples.class_sizes.keys() - known)
        if strange and len(strange) == len(examples.class_sizes):
            raise W2vError(
                f"The {name} labels ({listing(strange)}) are none of the training "
                f"labels ({listing(split.labels)}). Name the classes alike in both."
            )
        if strange:
            sets = examples.set_sizes.items()
            warn(
                f"{sum(size for labels, size in sets if not known.issuperset(labels))} {name} rows "
                f"have a label that training lacks ({listing(strange)}); they count as errors."
            )
    if seen := is_among(split.test.fingerprints["whole"], split.train.fingerprints["whole"]).sum():
        warn(f"{seen} of the {len(split.test)} test texts are also training texts, or nearly.")


def trained_hashes(split: Split) -> Longs:
    """Of the train and dev texts, but for those that are test texts too."""
    train, dev, test = (part.fingerprints["whole"] for part in (split.train, split.dev, split.test))
    hashes = np.sort(np.r_[train, dev])
    return hashes[~is_among(hashes, test)]


class TaggedSplit(NamedTuple):
    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]


def read_tagged(
    train: Source,
    dev: Source | None,
    test: Source | None,
    seed: int,
    encoding: str | None = None,
    tag_column: str | None = None,
) -> TaggedSplit:
    """Read the given parts, and take the missing ones out of the training file."""
    options = TagOptions(encoding=encoding, tag_column=tag_column)
    with as_folders([train, *filter(None, (dev, test))]) as (first, *given):
        paths = split_paths([first])
        names = [name for name, path in (("dev", dev), ("test", test)) if path]
        for name, path in zip(names, given, strict=True):
            paths[name] = split_paths([path]).get(name, [path])
        parts = {name: read_sentences(own, options) for name, own in paths.items()}
    missing = [name for name in ("test", "dev") if name not in parts]
    sentences, unit = parts["train"], ""
    if missing:
        groups, unit = _sentence_groups(sentences)
        drawn = _draw_parts(missing, np.zeros_like(groups), groups, seed)
        parts |= {name: [sentences[row] for row in rows] for name, rows in drawn.items()}
        if empty := [name for name, part in parts.items() if not any(s.entities for s in part)]:
            raise W2vError(
                f"{name_of(train)} is too small to split: no entity is left for {listing(empty)}. "
                "Add sentences, or give the split with `dev` and `test`."
            )
    _note_sizes(parts, "sentences", missing, f"as whole {unit}, seed {seed}")
    return TaggedSplit(**parts)


def _sentence_groups(sentences: list[Sentence]) -> tuple[Longs, str]:
    """A document repeats its names, so it must not lie on both sides of the split."""
    _, firsts, documents = np.unique([sentence.document for sentence in sentences], True, True)
    if len(firsts) >= FEWEST_DOCUMENTS:
        return firsts[documents], "documents"
    groups = copy_groups(fingerprints([" ".join(sentence.words) for sentence in sentences]))
    return groups if len(set(groups)) >= FEWEST_GROUPS else np.arange(len(groups)), "sentences"
