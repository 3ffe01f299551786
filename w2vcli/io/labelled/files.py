"""What the names of files and folders tell: the parts of a split, classes, and files of labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile, zip_longest
from pathlib import Path, PurePath

from w2vcli.errors import W2vError
from w2vcli.io.containers import is_about_the_data, is_clutter, is_partition
from w2vcli.io.opening import name_of
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import is_named_as, open_tables
from w2vcli.io.roles import part_named
from w2vcli.io.tables.cells import name_words
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.table import Table, batches_of
from w2vcli.report import listing, note, warn

_NOT_DATA = r"(?i)unsup\..*|.*\.(md|w2v|png|svg)|sample.?submission.*"
_LABEL_WORDS = {"label", "labels", "y", "target", "targets", "classes", "gold"}
_TEXT_WORDS = {"text", "texts", "x", "sentences", "data", "input", "inputs", "seq", "in", "tweets"}
_TABLES = ".csv", ".tsv", ".json", ".jsonl"
_SUFFIX_WORDS = {"txt", "csv", "tsv", "gz", "bz", "xz", "zst"}


def entries(folder: Path, noted: bool = False) -> list[Path]:
    """The files and folders in it that may be data. If `noted`, a note names the others."""
    visible = sorted(entry for entry in folder.iterdir() if not is_clutter(entry.name))
    if noted and (skipped := [entry.name for entry in visible if not is_data(entry)]):
        note(f"{name_of(folder)}: left out {listing(skipped)}, as not being labelled data.")
    return list(filter(is_data, visible))


def is_data(path: Path) -> bool:
    """A folder named `license` is a class, but IMDB's `unsup` holds texts without one."""
    if path.is_dir():
        return path.name.lower() != "unsup"
    return not (is_about_the_data(path.name) or re.fullmatch(_NOT_DATA, path.name))


def split_paths(paths: list[Path]) -> dict[str, list[Path]]:
    """Files or folders named train and dev or test are the data's own split."""
    found = paths
    while len(found) == 1 and found[0].is_dir():
        found = entries(found[0])
    parts: dict[str | None, list[Path]] = {}
    for entry in found:
        parts.setdefault(part_named(entry.name), []).append(entry)
    if "train" not in parts or not parts.keys() & {"dev", "test"}:
        return {"train": paths}
    if others := parts.get(None):
        warn(f"Left out {listing([path.name for path in others])}: not named train, dev or test.")
    return {name: parts[name] for name in ("train", "dev", "test") if name in parts}


def class_folders(paths: list[Path]) -> list[Path]:
    folders = [path for path in paths if path.is_dir() and not is_partition(path.name)]
    inner = [{entry.name for entry in entries(folder) if entry.is_dir()} for folder in folders]
    if folders and len(shared := set.intersection(*inner)) > 1:
        raise W2vError(
            f"The classes could be {listing([f.name for f in folders])} or the folders in each, "
            f"{listing(sorted(shared))}. Name the outer ones train and test, or give one."
        )
    if folders and (others := [path.name for path in paths if path not in folders]):
        warn(f"Each folder is a class; left out the files beside them: {listing(others)}.")
    return folders


def class_names(paths: Sequence[PurePath]) -> list[str]:
    """The part of each name that the others lack: `pos` of `rt-polarity.pos`."""
    pieces = [re.split(r"([-_. /\\])", str(path)) for path in paths]
    for _ in "start", "end":  # each turn takes off what all start with, and reverses the rest
        alike = (len(set(column)) == 1 for column in zip(*pieces, strict=False))
        shared = sum(takewhile(bool, alike))
        pieces = [name[shared:][::-1] for name in pieces]
    names = ("".join(name).strip("-_. ") for name in pieces)
    return [name or path.stem for name, path in zip(names, paths, strict=True)]


def parallel_files(paths: list[Path]) -> list[tuple[Path, Path]]:
    """Pairs such as train_text.txt and train_labels.txt, X.csv and y.csv, or seq.in and label."""
    words = {path: set(name_words(path.name)) - _SUFFIX_WORDS for path in paths}
    labels = [path for path in paths if words[path] & _LABEL_WORDS]

    def stem(path: Path) -> tuple[set[str], list[str]]:
        return words[path] - _LABEL_WORDS - _TEXT_WORDS, list(filter(str.isdigit, path.stem))

    pairs = []
    for label in labels:
        texts = [path for path in paths if path not in labels and stem(path) == stem(label)]
        is_one_of_two_classes = words[label] <= {"y"} and len(paths) > 2
        if len(texts) == 1 and not is_one_of_two_classes:
            pairs.append((texts[0], label))
    if pairs and (others := [path.name for path in paths if path not in chain(*pairs)]):
        warn(f"Left out {listing(others)}: no file of labels goes with it.")
    return pairs


def side_by_side(texts: Path, labels: Path, options: ReadOptions) -> Table:
    """The columns of both files. Those of one name, such as `id`, must agree in every row."""
    left, right = _rows(texts, "text", options), _rows(labels, "label", options)
    names, others = next(left, ("text",)), next(right, ("label",))
    name = f"{name_of(texts)} with {labels.name}"
    shared = [(names.index(name), at) for at, name in enumerate(others) if name in names]
    added = [at for at, name in enumerate(others) if name not in names]

    def rows() -> Iterator[tuple[str, ...]]:
        for number, (text, label) in enumerate(zip_longest(left, right), 1):
            if text and label and all(text[at] == label[other] for at, other in shared):
                yield text + tuple(label[at] for at in added)
            elif "".join(chain(text or (), label or ())).strip():
                fault = f"one ends after {number - 1:,} rows"
                if text and label:
                    fault = f"they differ in column {names[shared[0][0]]} at row {number:,}"
                raise W2vError(f"{name}: {fault}. Give each text and its label the same row.")

    header = [*names, *(others[at] for at in added)]
    batches = batches_of(rows(), is_plain=not is_named_as(texts, *_TABLES))
    return Table(name, "tsv", header, len(header), batches)


def _rows(path: Path, role: str, options: ReadOptions) -> Iterator[tuple[str, ...]]:
    """The names of the columns, and then the rows. Only its suffix makes such a file a table."""
    options = options if is_named_as(path, *_TABLES) else replace(options, format="text")
    for table in open_tables([path], options, Expected()):
        rows = chain.from_iterable(batch.cell_rows(table.width) for batch in table.batches)
        if table.prose is None:
            yield tuple(table.header or (f"{role} {name}" for name in table.names))
        else:
            yield (role,)
            first = next(rows, ("",))
            is_known = role == "text" or first[0].lower().startswith(role)  # `class` may be one
            rows = rows if is_known and Expected().is_name(first[0]) else chain([first], rows)
        yield from rows
        return
