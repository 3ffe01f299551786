"""fastText's `.bin` and `.ftz` files, and the word vectors in them. docs/formats.md has the layout.

The file has no checksum, so each size in it is checked against the others and against its length.
"""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from w2vcli.arrays import MAX_VALUE, Floats, Ids, Longs
from w2vcli.errors import W2vError
from w2vcli.formats.container import ArrayFile
from w2vcli.formats.foreign import MAX_DIM, mend_stray_bytes
from w2vcli.io.decoding import codec_for
from w2vcli.io.opening import Source
from w2vcli.report import note
from w2vcli.text.subwords import MAX_NGRAM, HashedSubwords, ngram_buckets
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.embedding import ABSENT
from w2vcli.vectors.pooling import in_blocks
from w2vcli.vectors.vectors import Model, Vectors

LABEL_PREFIX = "__label__"  # a file does not record any other
CENTROIDS = 256  # of each part of a quantised row
_LOSSES = {1: "hs", 2: "ns", 3: "softmax", 4: "ova"}
_SUPERVISED = 3  # CBOW and skip-gram are 1 and 2
_ENTRY_TAIL = 9  # after an entry's NUL: its count, and whether it is a label
_MAX_COUNT = 1e15  # of all labels together; fastText's Huffman tree relies on it
_BLOCK_ROWS = 8192
_SLOW_VALUES = 1 << 26  # composing more than these takes long enough to mention
_CACHED_VALUES = 1 << 18  # so many are gathered at a time, and summed while still in the cache


class Quantised(NamedTuple):
    """Product quantisation: part m of row r is `norms[r] * centroids[m, codes[r, m]]`."""

    codes: NDArray[np.uint8]  # (rows, parts)
    centroids: Floats  # (parts, 256, width); a narrower last part is padded with zeros
    norms: Floats  # (rows,)

    def directions(self) -> Floats:
        """Every row, without its norm and with its padding."""
        parts = self.centroids[np.arange(len(self.centroids)), self.codes]
        return parts.reshape(len(self.codes), -1)


class Entries(NamedTuple):
    lines: bytes  # a line feed after each
    counts: Longs


class FastTextFile(NamedTuple):
    name: str
    dim: int
    supervised: bool
    loss: str
    word_ngrams: int
    lengths: tuple[int, ...]  # of character n-grams
    buckets: int  # into which both kinds of n-gram are hashed
    words: Entries
    labels: Entries
    kept: Ids | None  # if pruned: each bucket's place among the kept, from 1, or 0; it ends in 0
    inputs: Floats | Quantised  # a row for each word, then for each bucket; perhaps unaligned
    outputs: Floats | Quantised

    def rows_of(self, buckets: Ids) -> Ids:
        """The input row of each bucket, or ABSENT if it was pruned."""
        if self.kept is None:
            return buckets + len(self.words.counts)
        places = self.kept.take(buckets, mode="clip")
        return np.where(places > 0, places + (len(self.words.counts) - 1), ABSENT)


def check_numbers(values: Floats, name: str) -> None:
    """A query does not scan the matrices as the file opens, so what it reads is checked."""
    if not (values.min(initial=0) >= -MAX_VALUE and values.max(initial=0) <= MAX_VALUE):
        raise _damaged(name, f"it holds NaN, infinity or a number beyond {MAX_VALUE:g}")


def _damaged(name: str, cause: object) -> W2vError:
    return W2vError(f"{name} is a damaged or cut fastText model ({cause}). Fetch or save it again.")


def read_fasttext(path: Source) -> FastTextFile:
    try:
        with ArrayFile(path) as file:
            return _read(_Cursor(file), str(path))
    except ValueError as error:
        raise _damaged(str(path), error) from None


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


class _Cursor:
    def __init__(self, file: ArrayFile) -> None:
        self._file, self.data, self.at = file, file.bytes, 0

    def _skip(self, size: int) -> int:
        _require(0 <= size <= len(self.data) - self.at, "it ends too early")
        self.at += size
        return self.at - size

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self.data, self._skip(struct.calcsize(layout)))

    def array(self, dtype: str, rows: int, columns: int, unread: bool = False) -> NDArray[Any]:
        start = self._skip(rows * columns * np.dtype(dtype).itemsize)
        return self._file.array(dtype, (rows, columns), start, unread)

    def entries(self, size: int, kind: int) -> Entries:
        """Two passes of a pattern cut millions of entries, where a loop would take seconds."""
        tail = b"\0.{8}%c" % kind
        fits = 0 <= size * (_ENTRY_TAIL + 1) <= len(self.data) - self.at
        pattern = b"(?s)(?:[^\0]*+%s){%d}+" % (tail, size)
        if not (found := fits and re.compile(pattern).match(self.data, self.at)):
            raise ValueError("its dictionary is incomplete")
        block, self.at = found[0], found.end()
        lines = re.sub(b"(?s)" + tail, b"\n", block)
        ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
        _require(len(ends) == size, "a word holds a line feed")
        at_every_byte = np.ndarray(max(len(block) - 7, 0), "<i8", block, strides=(1,))
        counts = at_every_byte[ends + 1 + _ENTRY_TAIL * np.arange(size)]
        _require((counts >= 0).all(), "a count is negative")
        return Entries(lines, counts)


def _read(cursor: _Cursor, name: str) -> FastTextFile:
    _, version = cursor.numbers("<2i")
    _require(version in (11, 12), f"its version is {version}, where 11 and 12 are known")
    dim, word_ngrams, loss, model, buckets, shortest, longest = cursor.numbers("<i16x6i12x")
    supervised = model == _SUPERVISED
    if version == 11 and supervised:
        longest = 0  # those classifiers had no character n-grams, whatever their header says
    _require(0 < dim <= MAX_DIM and buckets >= 0, f"{dim:,} dimensions and {buckets:,} buckets")
    _require(loss in _LOSSES and 1 <= model <= _SUPERVISED, "its loss or model is unknown")
    _require(max(word_ngrams, longest) <= MAX_NGRAM, f"its n-grams are longer than {MAX_NGRAM}")

    size, word_count, label_count, _, kept_count = cursor.numbers("<3i2q")
    _require(size == word_count + label_count, "its dictionary's sizes differ")
    words, labels = cursor.entries(word_count, kind=0), cursor.entries(label_count, kind=1)
    _require(labels.counts.sum(dtype=float) < _MAX_COUNT, "a label's count is too large")
    kept = None if kept_count == -1 else _kept_rows(cursor, kept_count, buckets)

    _require(word_count + buckets < 2**31, "it has too many buckets")
    (quantised,) = cursor.numbers("<?")
    _require(quantised or kept is None, "it is pruned but not quantised")
    inputs = _matrix(cursor, word_count + (buckets if kept is None else kept_count), dim, quantised)
    (quantised_outputs,) = cursor.numbers("<?")
    targets = label_count if supervised else word_count
    _require(targets or not supervised, "it has no labels")
    unread = not supervised  # word vectors are made of the inputs alone
    outputs = _matrix(cursor, targets, dim, quantised and quantised_outputs, unread)

    lengths = tuple(range(max(shortest, 1), longest + 1)) if buckets else ()
    word_ngrams = max(word_ngrams, 1) if buckets else 1
    settings = dim, supervised, _LOSSES[loss], word_ngrams, lengths, buckets
    return FastTextFile(name, *settings, words, labels, kept, inputs, outputs)


def _kept_rows(cursor: _Cursor, count: int, buckets: int) -> Ids:
    bucket, row = cursor.array("<i4", count, 2).T
    inside = (bucket >= 0) & (bucket < buckets) & (row >= 0) & (row < count)
    _require(inside.all(), "its index of n-grams points outside it")
    kept = np.zeros(bucket.max(initial=0).item() + 2, np.int32)
    kept[bucket] = row + 1
    return kept


def _matrix(
    cursor: _Cursor, rows: int, dim: int, quantised: bool, unread: bool = False
) -> Floats | Quantised:
    has_norms = quantised and cursor.numbers("<?")[0]
    _require(cursor.numbers("<2q") == (rows, dim), f"a matrix is not {rows:,} by {dim:,}")
    if not quantised:
        return cursor.array("<f4", rows, dim, unread)
    (size,) = cursor.numbers("<i")
    codes = cursor.array("u1", rows, size // max(rows, 1))
    centroids = _centroids(cursor, dim)
    _require(size == rows * len(centroids), "its codes do not fit their centroids")
    if not has_norms:
        return Quantised(codes, centroids, np.ones(rows, np.float32))
    norm_codes = cursor.array("u1", rows, 1).ravel()
    return Quantised(codes, centroids, _centroids(cursor, 1).ravel()[norm_codes])


def _centroids(cursor: _Cursor, dim: int) -> Floats:
    own_dim, parts, width, last_width = cursor.numbers("<4i")
    fits = own_dim == dim == (parts - 1) * width + last_width
    _require(fits and parts > 0 and 0 < last_width <= width, "its centroids do not fit its rows")
    width = min(width, dim)
    first = cursor.array("<f4", (parts - 1) * CENTROIDS, width).reshape(-1, CENTROIDS, width)
    last = np.pad(cursor.array("<f4", CENTROIDS, last_width), [(0, 0), (0, width - last_width)])
    return np.concatenate([first, last[None]])


def read_fasttext_model(path: Source, encoding: str | None) -> Model:
    """A word's vector is the mean of its own row and its n-grams' rows."""
    file = read_fasttext(path)
    if isinstance(file.inputs, Quantised):
        raise W2vError(
            f"{path} is a quantised classifier, which is for `w2v predict`. For its vectors, "
            "give the .bin file that it was made from."
        )
    if not (size := len(file.words.counts)):
        raise W2vError(f"{path} holds n-grams but no words. Train it with a lower -minCount.")
    matrix = ComposedMatrix(file, file.inputs)
    subwords = HashedSubwords(file.lengths, file.inputs[size:]) if file.lengths else None
    return Model(Vectors(_vocabulary(file, encoding), cast(Floats, matrix), None, subwords))


def _vocabulary(file: FastTextFile, encoding: str | None) -> Vocabulary:
    """fastText takes any bytes for a word. Its n-grams are of those, however it is spelt here."""
    lines, counts = file.words.lines, file.words.counts
    if encoding is None:
        with suppress(UnicodeError):
            return Vocabulary.from_bytes(np.frombuffer(lines, np.uint8), counts)
    words = lines.decode(codec_for(encoding or "utf-8"), "surrogateescape").split("\n")[:-1]
    if len(words) != len(counts):
        raise W2vError(f"The words of {file.name} are not {encoding}. Change `encoding`.")
    return Vocabulary(mend_stray_bytes(words, file.name, encoding), counts)


class ComposedMatrix(NDArrayOperatorsMixin):
    """Stands in for the words' matrix, of which a query may need only two rows.

    Any use but indexing by rows composes it whole, once.
    """

    dtype, ndim = np.dtype(np.float32), 2

    def __init__(self, file: FastTextFile, inputs: Floats) -> None:
        self._file, self.shape = file, (len(file.words.counts), file.dim)
        self._ends = np.flatnonzero(np.frombuffer(b"\n" + file.words.lines, np.uint8) == ord("\n"))
        self._bytes: Any = inputs.view(np.uint8)  # NumPy would copy unaligned floats whole
        self._numbers = np.arange(len(self))
        self._composed = 0  # rows; once they outnumber the matrix's, keeping it is cheaper

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        if self._composed >= len(self) or isinstance(index, tuple):
            return self._whole[index]
        chosen = self._numbers[index]
        return self._rows(chosen.ravel()).reshape(*chosen.shape, self.shape[1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._whole, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        arrays = (np.asarray(x) if isinstance(x, ComposedMatrix) else x for x in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._whole, name)

    def __reduce__(self) -> Any:
        return np.asarray, (self._whole,)

    def visit(self, visit: Callable[[slice, Floats], None]) -> None:
        """Show each block's place and rows to `visit`, on threads. The first pass keeps none."""
        if self._composed >= len(self):
            visit(slice(None), self._whole)
            return
        if self.shape[0] * self.shape[1] > _SLOW_VALUES:
            note(
                f"Composing {len(self):,} vectors from subwords. To save that time, give `limit`, "
                f"or convert once with `w2v export --vectors {self._file.name} -o FILE.w2v`."
            )
        in_blocks(lambda at: visit(at, self._compose(self._numbers[at])), len(self), _BLOCK_ROWS)

    @cached_property
    def _whole(self) -> Floats:
        return self._rows(self._numbers)

    def _rows(self, chosen: Longs) -> Floats:
        rows = np.empty((len(chosen), self.shape[1]), np.float32)
        in_blocks(lambda at: np.copyto(rows[at], self._compose(chosen[at])), len(rows), _BLOCK_ROWS)
        return rows

    def _compose(self, words: Longs) -> Floats:
        self._composed += len(words)
        file = self._file
        sizes, buckets = ngram_buckets(self._lines_of(words), file.lengths, file.buckets)
        starts, rows = np.cumsum(sizes) - sizes, file.rows_of(buckets)
        means = np.empty((len(words), file.dim), np.float32)
        # Words with equally many n-grams make one box of rows, which a single product averages.
        order = np.argsort(sizes, kind="stable")
        for alike in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
            size = sizes[alike[0]]
            own = np.column_stack([words[alike], rows[starts[alike, None] + np.arange(size)]])
            weights = np.full(size + 1, 1 / (size + 1), np.float32)
            step = max(1, _CACHED_VALUES // (len(weights) * file.dim))
            for at in range(0, len(alike), step):
                box = self._bytes.take(own[at : at + step], axis=0).view("<f4")
                with np.errstate(all="ignore"):
                    means[alike[at : at + step]] = weights @ box
        check_numbers(means, file.name)
        return means

    def _lines_of(self, words: Longs) -> bytes:
        lines, starts, stops = self._file.words.lines, self._ends[words], self._ends[words + 1]
        if (starts[1:] == stops[:-1]).all():
            return lines[starts[0] : stops[-1]]
        return b"".join(lines[start:stop] for start, stop in zip(starts, stops, strict=True))
