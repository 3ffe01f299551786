"""Texts in a temporary file, so that millions of rows take little memory."""

import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.io.files.temporary import needing_room
from w2vcli.text.copies import FINGERPRINT, fingerprints

IN_MEMORY_BYTES = 1 << 24
BATCH_BYTES = 1 << 20


class TextStore:
    """Texts are numbered as they are added. Add them all before reading any."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, prefix="w2v-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._offsets, self._prints = array("q", [0]), bytearray()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @property
    def fingerprints(self) -> np.ndarray:
        return np.frombuffer(self._prints, FINGERPRINT)

    def add(self, texts: Sequence[str]) -> None:
        encoded = [text.encode("utf-8", "replace") for text in texts]
        self._offsets.extend(accumulate(map(len, encoded), initial=self._offsets.pop()))
        self._prints += fingerprints(texts).tobytes()
        with needing_room("keep the texts in"):
            self._file.write(b"".join(encoded))
            self._file.flush()

    def batches(self, rows: Longs) -> Iterator[list[str]]:
        """The texts of these rows, with one read for neighbours that lie in the same megabyte."""
        offsets = np.frombuffer(self._offsets, np.int64)
        cuts = np.flatnonzero(np.diff(offsets[rows] // BATCH_BYTES, prepend=-1))
        for start, stop in pairwise([*cuts, len(rows)]):
            starts, ends = offsets[rows[start:stop]], offsets[rows[start:stop] + 1]
            first = int(starts.min())
            with self._lock:
                self._file.seek(first)
                data = self._file.read(int(ends.max()) - first)
            spans = zip((starts - first).tolist(), (ends - first).tolist(), strict=True)
            yield [data[begin:end].decode() for begin, end in spans]
