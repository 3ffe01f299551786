"""From paths to a data set: one file of any known layout, several files, a folder or an archive."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from w2vcli.classify.data.cells import read_label_cells
from w2vcli.classify.data.examples import Dataset, Examples, NoLabelsError
from w2vcli.classify.data.labels import unify_spellings
from w2vcli.classify.data.names import is_data, split_paths
from w2vcli.classify.data.parts import PartReader
from w2vcli.classify.data.table_rows import TableReader
from w2vcli.errors import W2vError
from w2vcli.formats.loading import paths_among
from w2vcli.io.files.unpacking import as_folders
from w2vcli.io.opening import Source
from w2vcli.io.options import LabelOptions
from w2vcli.report import listing, note


def read_dataset(
    paths: Sequence[Source],
    options: LabelOptions,
    dev: Source | None = None,
    test: Source | None = None,
) -> Dataset:
    """`dev` and `test` take the place of the data's own parts of those names."""
    given = {name: path for name, path in (("dev", dev), ("test", test)) if path is not None}
    tables, parts = TableReader(options), defaultdict[str, Examples](lambda: Examples.of([]))
    with as_folders(paths) as folders:
        for name, own in split_paths(folders).items():
            if own and name not in given:
                for part, rows in _read_own_part(own, name, options, tables):
                    parts[part] += rows
    for name, path in given.items():
        parts[name] = _read_given_part(path, name, options, tables)
    data = Dataset(parts["train"], parts["dev"], parts["test"])
    return unify_spellings(read_label_cells(data, options.na) if tables.label_column else data)


def files_in(paths: Sequence[object]) -> list[Path]:
    """Every file that reading the paths among these may open, which no output may replace."""
    given = [Path(path) for path in paths_among(*paths)]
    inside = [file for path in given if path.is_dir() for file in path.rglob("*")]
    return given + list(filter(is_data, inside))


def _read_own_part(
    paths: list[Path], name: str, options: LabelOptions, tables: TableReader
) -> Iterator[tuple[str, Examples]]:
    """Training files may hold all three parts. A competition's test part has no labels."""
    files = listing([path.name for path in paths])
    try:
        found = PartReader(options, tables).read(paths)
    except NoLabelsError as error:
        if name == "train":
            raise _one_class_only(error) from error
        note(f"{files} has no labels, so a {name} part is drawn from the rest.")
        return
    for inner, rows in found.items():
        part = inner if name == "train" else name
        if part != "train" and rows.class_sizes.keys() == {"-1"}:  # Hugging Face hides them so
            note(f"{files} has no labels for its {part} rows, only -1. Left them out.")
        else:
            yield part, rows


def _read_given_part(
    path: Source, name: str, options: LabelOptions, tables: TableReader
) -> Examples:
    """The part of that name, if the data has a split of its own; otherwise all its rows."""
    with as_folders([path]) as folders:
        try:
            found = PartReader(options, tables).read(split_paths(folders).get(name, folders))
        except NoLabelsError as error:
            raise _one_class_only(error) from error
    return found.get(name) or Dataset(**found).examples


def _one_class_only(error: NoLabelsError) -> W2vError:
    return W2vError(
        f"{error}. Text without labels is one class only: give a file for each class (or their "
        "folder), or a table with a column of labels, which `label_column` can name."
    )
