"""From paths to a data set: one file of any known layout, several files, or a folder."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from w2vcli.classify.data.columns import texts_without_labels
from w2vcli.classify.data.examples import (
    Dataset,
    Example,
    Examples,
    NoLabelsError,
    ReadOptions,
    SplitName,
    listing,
)
from w2vcli.classify.data.labels import are_polarities, unify_spellings
from w2vcli.classify.data.layouts import labelled_table, numbered_lines, parse_labelled
from w2vcli.errors import W2vError
from w2vcli.formats.loading import paths_among
from w2vcli.io.columns import TEXT_NAMES, name_key
from w2vcli.io.opening import Source, name_of, open_text
from w2vcli.report import note, progress

# fmt: off
_SPLIT_WORDS: dict[str, SplitName] = {
    "train": "train", "training": "train", "test": "test", "testing": "test",
    "dev": "dev", "val": "dev", "valid": "dev", "validation": "dev", "eval": "dev",
}
# fmt: on
_NOT_DATA = re.compile(r"(readme|licen[cs]e|unsup)(\..*)?|.*\.(md|w2v|png|svg)|__MACOSX", re.I)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CLUTTER = {"thumbs.db", "desktop.ini"}
_TABLE_SUFFIXES = {".csv", ".tsv"}


def read_dataset(
    paths: Sequence[Source],
    options: ReadOptions,
    dev: Source | None = None,
    test: Source | None = None,
) -> Dataset:
    """`dev` and `test` take the place of a folder's own files of those names."""
    given = {name: path for name, path in (("dev", dev), ("test", test)) if path is not None}
    found = split_paths([Path(path) for path in paths])
    parts = {
        name: Examples.of(_read_part(own, options))
        for name, own in found.items()
        if name not in given
    }
    parts |= {name: read_split(path, name, options) for name, path in given.items()}
    return unify_spellings(Dataset(**parts))


def read_split(path: Source, name: str, options: ReadOptions) -> Examples:
    """The part of this name if `path` has a split of its own, and otherwise all of it."""
    return Examples.of(_read_part(split_paths([Path(path)]).get(name, [Path(path)]), options))


def files_in(paths: Sequence[object]) -> list[Path]:
    """Every file that reading the paths among these may open, which no output may replace."""
    given = [Path(path) for path in paths_among(*paths)]
    inside = [file for path in given if path.is_dir() for file in path.rglob("*")]
    return given + [file for file in inside if not _NOT_DATA.fullmatch(file.name)]


def split_paths(paths: list[Path]) -> dict[str, list[Path]]:
    """Files or folders named train and dev or test are the data's own split."""
    entries = _entries(paths[0]) if len(paths) == 1 and paths[0].is_dir() else paths
    parts: dict[str | None, list[Path]] = {}
    for entry in entries:
        words = [re.sub("(set|data)$", "", w.lower()) for w in _NAME_WORD.findall(entry.name)]
        named = {_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS}
        parts.setdefault(named.pop() if len(named) == 1 else None, []).append(entry)
    if "train" not in parts or not parts.keys() & {"dev", "test"}:
        return {"train": paths}
    if others := parts.get(None):
        note(f"Left out {listing(others)}: not named train, dev or test.")
    return {split: found for split, found in parts.items() if split}


def _entries(folder: Path) -> list[Path]:
    visible = (entry for entry in folder.iterdir() if not _is_hidden(entry.name))
    return sorted(entry for entry in visible if not _NOT_DATA.fullmatch(entry.name))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def _read_part(paths: list[Path], options: ReadOptions) -> list[Example]:
    if len(paths) == 1 and paths[0].is_dir():
        folder, paths = paths[0], _entries(paths[0])
        if skipped := sorted(e.name for e in folder.iterdir() if _NOT_DATA.fullmatch(e.name)):
            note(f"{folder}: left out {listing(skipped)}, as not being labelled data.")
        if not paths:
            raise W2vError(f"The folder {folder} holds no data.")
    if folders := [path for path in paths if path.is_dir()]:
        _refuse_nested_classes(folders)
        if files := [path.name for path in paths if path not in folders]:
            note(f"Each folder is a class; left out the files beside them: {listing(files)}.")
        return [example for folder in folders for example in _read_class_folder(folder, options)]
    return _read_files(paths, options)


def _refuse_nested_classes(folders: list[Path]) -> None:
    inner = [{entry.name for entry in _entries(folder) if entry.is_dir()} for folder in folders]
    if len(shared := set.intersection(*inner)) > 1:
        raise W2vError(
            f"The classes could be {listing(folders)} or the folders in each, "
            f"{listing(sorted(shared))}. Name the outer ones train and test, or give one of them."
        )


def _read_class_folder(folder: Path, options: ReadOptions) -> list[Example]:
    """Each file is one text."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not any(map(_is_hidden, file.relative_to(folder).parts))
    ]
    texts = []
    with progress(f"Reading {folder}", len(files), "files") as advance:
        for file in files:
            texts.append(_content(file, options).strip())
            advance(1)
    if empty := [file.name for file, text in zip(files, texts, strict=True) if not text]:
        note(f"{folder}: left out {len(empty)} empty files: {listing(empty)}.")
    return [Example(text, folder.resolve().name) for text in texts if text]


def _read_files(paths: list[Path], options: ReadOptions) -> list[Example]:
    """Labelled files are joined. Of plain files, each is a class with a text on each line."""
    examples: list[Example] = []
    plain: dict[Path, list[str]] = {}
    named_as_classes = len(paths) > 1 and are_polarities(_class_names(paths))
    for path in paths:
        content = _content(path, options)
        if named_as_classes and (texts := _column_of_texts(content, name_of(path), options)):
            plain[path] = texts
            continue
        surely_table = len(paths) == 1 or not _TABLE_SUFFIXES.isdisjoint(path.suffixes)
        try:
            examples += parse_labelled(content, name_of(path), options, surely_table)
        except NoLabelsError as error:
            if len(paths) == 1:
                raise W2vError(
                    f"{error}, so it is one class only. Give a file for each class (or their "
                    "folder), or a table with a text and a label column."
                ) from error
            lines = [line for _, line in numbered_lines(content)]
            plain[path] = lines[name_key(lines[0]) in TEXT_NAMES :]  # one column, with its name
    if plain and len(plain) < len(paths):
        labelled = [path.name for path in paths if path not in plain]
        raise W2vError(
            f"These are different data sets: {listing(labelled)} with labels, and "
            f"{listing([path.name for path in plain])} without. Name the files of one."
        )
    for texts, label in zip(plain.values(), _class_names(list(plain)), strict=True):
        examples += [Example(text, label) for text in texts]
    if not examples:
        raise W2vError(f"No row of {listing(paths)} has both a text and a label.")
    return examples


def _column_of_texts(content: str, name: str, options: ReadOptions) -> list[str] | None:
    """In `pos.csv` a column such as `source` is no label: the file's name is."""
    try:
        table = labelled_table(content, name, options, surely_table=False)
    except W2vError:
        return None  # reading it as labelled data will say what it is
    return texts_without_labels(table, options) if table.rows else None


def _class_names(paths: list[Path]) -> list[str]:
    """The part of each name that the others lack: `pos` of `rt-polarity.pos`."""
    pieces = [re.split(r"([-_. /\\])", str(path)) for path in paths]
    start = _shared_length(pieces)
    end = _shared_length([name[start:][::-1] for name in pieces])
    names = ("".join(name[start : len(name) - end]).strip("-_. ") for name in pieces)
    return [name or path.stem for name, path in zip(names, paths, strict=True)]


def _shared_length(names: list[list[str]]) -> int:
    alike = (len(set(column)) == 1 for column in zip(*names, strict=False))
    return sum(takewhile(bool, alike))


def _content(path: Path, options: ReadOptions) -> str:
    with open_text(path, options.encoding) as file:
        return file.read()
