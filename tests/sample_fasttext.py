"""Random fastText models: a writer of their files, and their answers worked out naively."""

import heapq
import re
import struct
from pathlib import Path

import numpy as np

WORDS = ["</s>", "the", "cat", "dog", "naïve", "北京", "😀", "a", "Paris", "no\xa0gap"]
LOSSES = {"hs": 1, "ns": 2, "softmax": 3, "ova": 4}
DIM, BUCKETS, WIDTH = 7, 97, 2


def fnv(data):
    value = 2166136261
    for byte in data:
        value = (value ^ (byte - 256 if byte > 127 else byte)) * 16777619 % 2**32
    return value


class Sample:
    def __init__(
        self,
        loss="softmax",
        word_ngrams=1,
        lengths=(0, 0),
        quantised=False,
        norms=False,
        quantised_outputs=False,
        pruned=False,
        labels=9,  # 0 makes a skip-gram model
        words=WORDS,
    ):
        self.loss, self.word_ngrams, self.lengths, self.words = loss, word_ngrams, lengths, words
        self.rng = rng = np.random.default_rng(0)
        self.labels = [f"__label__é{n}" for n in range(labels)]
        self.counts = [1 + 20 // (n + 1) for n in range(labels)]
        kept = rng.permutation(BUCKETS)[:40].tolist() if pruned else range(BUCKETS)
        self.bucket_rows = {bucket: len(words) + at for at, bucket in enumerate(kept)}
        model, sizes = 3 if labels else 2, (len(words) + labels, len(words), labels)
        settings = DIM, 5, 5, 1, 5, word_ngrams, LOSSES[loss], model, BUCKETS, *lengths, 100, 1e-4
        data = struct.pack("<14id3i2q", 793712314, 12, *settings, *sizes, 999, 40 if pruned else -1)
        for at, word in enumerate(words):
            data += word.encode() + struct.pack("<xqb", 256 * (len(words) - at), 0)
        for label, count in zip(self.labels, self.counts, strict=True):
            data += label.encode() + struct.pack("<xqb", count, 1)
        data += b"".join(struct.pack("<2i", b, at) for at, b in enumerate(kept) if pruned)
        self.inputs, inputs = self._matrix(len(words) + len(kept), quantised, norms)
        self.outputs, outputs = self._matrix(labels or len(words), quantised_outputs, norms)
        self.data = data + inputs + outputs

    def _numbers(self, *shape):
        return self.rng.normal(0, 1.5, shape).astype("<f4")

    def _matrix(self, rows, quantised, norms):
        if not quantised:
            matrix = self._numbers(rows, DIM)
            return matrix.astype(float), struct.pack("<?2q", False, rows, DIM) + matrix.tobytes()
        parts = [self._numbers(256, min(WIDTH, DIM - at)) for at in range(0, DIM, WIDTH)]
        codes = self.rng.integers(0, 256, (rows, len(parts)), np.uint8)
        matrix = np.hstack([part[codes[:, m]] for m, part in enumerate(parts)]).astype(float)
        data = struct.pack("<??2qi", True, norms, rows, DIM, codes.size) + codes.tobytes()
        data += struct.pack("<4i", DIM, len(parts), WIDTH, parts[-1].shape[1])
        data += b"".join(part.tobytes() for part in parts)
        if norms:
            values, chosen = abs(self._numbers(256, 1)), self.rng.integers(0, 256, rows, np.uint8)
            matrix *= values[chosen]
            data += chosen.tobytes() + struct.pack("<4i", 1, 1, 1, 1) + values.tobytes()
        return matrix, data

    def write(self, path="model.bin"):
        Path(path).write_bytes(self.data)
        return path

    def _rows(self, hashes):
        return [self.bucket_rows[h % BUCKETS] for h in hashes if h % BUCKETS in self.bucket_rows]

    def rows_of(self, word):
        marked, (shortest, longest) = f"<{word}>", self.lengths
        ngrams = [
            marked[at : at + n]
            for at in range(len(marked))
            for n in range(max(shortest, 1), longest + 1)
            if at + n <= len(marked) and (n > 1 or 0 < at <= len(word)) and word != "</s>"
        ]
        own = [self.words.index(word)] if word in self.words else []
        return own + self._rows(fnv(ngram.encode()) for ngram in ngrams)

    def vector(self, word):
        return self.inputs[self.rows_of(word)].mean(axis=0)

    def probabilities(self, text):
        words = [w for w in re.findall(r"[^ \t\n\r\v\f\0]+", text) if not w.startswith("__label__")]
        words.append("</s>")
        rows = [row for word in words for row in self.rows_of(word)]
        hashes = [(fnv(word.encode()) + 2**31) % 2**32 - 2**31 for word in words]
        for at, value in enumerate(hashes):
            for following in hashes[at + 1 : at + self.word_ngrams]:
                value = (value * 116049371 + following) % 2**64
                rows += self._rows([value])
        x = self.outputs @ self.inputs[rows].mean(axis=0)
        if self.loss == "softmax":
            return np.exp(x) / np.exp(x).sum()
        if self.loss == "hs":
            return self._tree_probabilities(1 / (1 + np.exp(-x)))
        return np.where(abs(x) > 8, x > 0, 1 / (1 + np.exp(-np.floor(x * 32) / 32)))

    def _tree_probabilities(self, second):
        found = np.ones(len(self.labels))
        # On equal counts: inner nodes first, the oldest of them, and then the last label.
        heap = [(count, 1, -at, [at]) for at, count in enumerate(self.counts)]
        heapq.heapify(heap)
        for node in range(len(found) - 1):
            left, right = heapq.heappop(heap), heapq.heappop(heap)
            found[left[3]] *= 1 - second[node]
            found[right[3]] *= second[node]
            heapq.heappush(heap, (left[0] + right[0], 0, node, left[3] + right[3]))
        return found
