"""Labelled texts, whatever they came from. The texts lie in a temporary file, to save memory."""

import json
import tempfile
import threading
import weakref
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from w2vcli.arrays import Ids, Longs
from w2vcli.io.opening import needing_room
from w2vcli.io.tables.labelled_lines import Phrase, tree_phrases
from w2vcli.io.tables.table import CodedColumn, name_key
from w2vcli.text.copies import FINGERPRINT, fingerprints

IN_MEMORY_BYTES = 1 << 24
BATCH_BYTES = 1 << 20
Labels = tuple[str, ...]  # of one row
# What a label becomes: another, a list of several, or None to be left out.
Relabelling = Mapping[str, Any]


class TextStore:
    """Texts are numbered as they are added. Add them all before reading any."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, prefix="w2v-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.offsets = array("q", [0])

    def add(self, texts: Sequence[str]) -> None:
        encoded = [text.encode("utf-8", "replace") for text in texts]
        self.offsets.extend(accumulate(map(len, encoded), initial=self.offsets.pop()))
        with needing_room("keep the texts in"):
            self._file.write(b"".join(encoded))
            self._file.flush()

    def batches(self, rows: Longs) -> Iterator[list[str]]:
        """The texts of these rows, with one read for neighbours that lie in the same megabyte."""
        offsets = np.frombuffer(self.offsets, np.int64)
        cuts = np.flatnonzero(np.diff(offsets[rows] // BATCH_BYTES, prepend=-1))
        for start, stop in pairwise([*cuts, len(rows)]):
            starts, ends = offsets[rows[start:stop]], offsets[rows[start:stop] + 1]
            first = int(starts.min())
            with self._lock:
                self._file.seek(first)
                data = self._file.read(int(ends.max()) - first)
            spans = zip((starts - first).tolist(), (ends - first).tolist(), strict=True)
            yield [data[begin:end].decode() for begin, end in spans]


class Collector:
    """All the rows of a data set, numbered as they are added. `Examples` are some of them."""

    def __init__(self) -> None:
        self.texts, self.prints, self.labels = TextStore(), bytearray(), CodedColumn()
        # A reader of files fills in the rest.
        self.files, self.groups = CodedColumn(), dict[str, "array[int]"]()
        self.trees: dict[int, str] = {}  # by row
        self.records = TextStore()  # each row's columns as JSON, if they were asked for
        self.header: dict[str, None] = {}  # the names of those columns

    def __len__(self) -> int:
        return len(self.labels.codes)

    def add(self, texts: Sequence[str], labels: Iterable[str | Labels]) -> None:
        """An empty string is a label that is missing, but () says that none of them applies."""
        self.texts.add(texts)
        self.prints += fingerprints(texts).tobytes()
        self.labels.add(labels)

    def add_ids(self, column: str, cells: list[str]) -> None:
        """Of the rows that are added next. Hashes take little memory, and a blank's is 0."""
        name = next((own for own in self.groups if name_key(own) == name_key(column)), column)
        hashes = self.groups.setdefault(name, array("q"))
        hashes.extend([0] * (len(self) - len(hashes)))  # for tables without this column
        hashes[len(self) :] = array("q", map(hash, map(str.strip, cells)))

    def finish(self) -> "Examples":
        sets = [(own,) if isinstance(own, str) else own for own in self.labels.values]
        return Examples(self, np.arange(len(self)), np.array(self.labels.codes, np.int32), sets)


class Example(NamedTuple):
    text: str
    label: str  # several are joined by commas
    phrases: Iterable[Phrase] = ()


@dataclass(frozen=True, repr=False, eq=False)
class Examples:
    """Rows whose texts stay on disk. `text_batches` makes no object for a row."""

    store: Collector
    rows: Longs  # in the store
    codes: Ids  # each row's place in `label_sets`
    label_sets: list[Labels]
    renamings: tuple[Relabelling, ...] = ()  # all so far, for the labels of phrases
    column: str = ""  # of the labels, if they came from a table

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Example]:
        names = [", ".join(labels) for labels in self.label_sets]
        texts = chain.from_iterable(self.text_batches())
        for text, row, code in zip(texts, self.rows, self.codes, strict=True):
            tree = self.store.trees.get(row)
            yield Example(text, names[code], self._phrases(tree) if tree else ())

    def _phrases(self, tree: str) -> Iterator[Phrase]:
        """Found only if they are iterated, as they are many and only the deep classifier asks."""
        for start, end, label in tree_phrases(tree):
            if label := reduce(lambda old, names: names.get(old, old), self.renamings, label):
                yield start, end, label

    def __add__(self, other: "Examples") -> "Examples":
        if not (self and other):
            return self or other
        assert self.store is other.store and self.label_sets == other.label_sets, "two data sets"
        rows, codes = np.r_[self.rows, other.rows], np.r_[self.codes, other.codes]
        return replace(self, rows=rows, codes=codes)

    def take(self, which: np.ndarray) -> "Examples":
        """By a mask or by places. Rising places are much the fastest to read."""
        return replace(self, rows=self.rows[which], codes=self.codes[which])

    def renamed(self, names: Relabelling) -> "Examples":
        """A row is left out if all its labels become None."""
        if not names:
            return self
        changed = [[names.get(label, label) for label in old] for old in self.label_sets]
        lists = ([x if type(x) is list else [x] for x in new if x] for new in changed)
        sets = [tuple(dict.fromkeys(chain(*parts))) for parts in lists]
        is_kept = np.array([not new or any(x or x == [] for x in new) for new in changed])
        whole = replace(self, label_sets=sets, renamings=(*self.renamings, names))
        return whole.take(is_kept[self.codes])

    def text_batches(self) -> Iterator[list[str]]:
        """The texts in order, about a megabyte at a time."""
        return self.store.texts.batches(self.rows)

    @cached_property
    def set_sizes(self) -> Counter[Labels]:
        """The number of rows with each set of labels."""
        sizes = Counter[Labels]()
        for labels, size in zip(self.label_sets, np.bincount(self.codes).tolist(), strict=False):
            sizes[labels] += size
        return +sizes

    @cached_property
    def class_sizes(self) -> Counter[str]:
        sizes = Counter[str]()
        for labels, size in self.set_sizes.items():
            sizes.update(dict.fromkeys(labels, size))
        return sizes

    @property
    def is_multi_label(self) -> bool:
        return any(len(labels) != 1 for labels in self.set_sizes)

    @property
    def fingerprints(self) -> np.ndarray:
        return np.frombuffer(self.store.prints, FINGERPRINT)[self.rows]

    @property
    def files(self) -> list[str]:
        """The name of each row's file. All are empty unless the data has several files."""
        files = self.store.files
        return files.at(self.rows) if len(files.values) > 2 else [""] * len(self)

    @property
    def numbers(self) -> Longs:
        """Of each row in its file, from 1."""
        starts = np.flatnonzero(np.diff(self.store.files.codes, prepend=-1))
        return self.rows + 1 - starts[np.searchsorted(starts, self.rows, "right") - 1]

    @property
    def groups(self) -> dict[str, Longs]:
        """For each column of groups, the hash of each row's cell; 0 if it is blank."""
        columns, rows = self.store.groups.items(), len(self.store)
        return {name: np.pad(own, (0, rows - len(own)))[self.rows] for name, own in columns}

    def whole_rows(self) -> tuple[list[str], list[list[Any]]]:
        """A header, and each row's file (if there are several), number and cells."""
        records = map(json.loads, chain.from_iterable(self.store.records.batches(self.rows)))
        places = zip(files := self.files, self.numbers.tolist(), records, strict=True)
        names, start = list(self.store.header), 0 if any(files) else 1
        rows = ([file, at, *(row.get(name, "") for name in names)] for file, at, row in places)
        return ["file", "row", *names][start:], [row[start:] for row in rows]


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Data without a split of its own is all in `train`."""

    train: Examples
    dev: Examples = field(default_factory=lambda: Collector().finish())
    test: Examples = field(default_factory=lambda: Collector().finish())
    unlabelled: Examples = field(default_factory=lambda: Collector().finish())
    text_columns: Sequence[str] = ()  # as the header of the first table names them

    @property
    def parts(self) -> tuple[Examples, Examples, Examples]:
        return self.train, self.dev, self.test

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def renamed(self, names: Relabelling) -> "Dataset":
        train, dev, test = (part.renamed(names) for part in self.parts)
        return replace(self, train=train, dev=dev, test=test)

    @property
    def examples(self) -> Examples:
        return self.train + self.dev + self.test

    @property
    def class_sizes(self) -> Counter[str]:
        return sum((part.class_sizes for part in self.parts), Counter())


def texts_of(examples: Iterable[Example]) -> list[str]:
    return [example.text for example in examples]


def labels_of(examples: Iterable[Example]) -> list[str]:
    return [example.label for example in examples]
