"""w2v on fastText's own files, beside the `fasttext` program, which must be on the PATH.

    python tests/benchmarks/fasttext_files.py predict MODEL TEXTS [K [THRESHOLD]]
    python tests/benchmarks/fasttext_files.py vectors MODEL WORDS
    python tests/benchmarks/fasttext_files.py large FILE [SHORTEST LONGEST]

`predict` and `vectors` compare the answers. `large` writes a 7 GB model of random numbers, shaped
as fastText's published ones are, and times queries on it.
"""

import struct
import sys
from pathlib import Path

import numpy as np
from processes import W2V, run

from w2vcli import api


def predict(model, texts, k="1", threshold="0"):
    ours = run([*W2V, "predict", model, texts, "-k", k, "--threshold", threshold])
    theirs = run(["fasttext", "predict-prob", model, texts, k, threshold])
    lines = list(zip(ours.output.split("\n"), theirs.output.split("\n"), strict=True))[:-1]
    different, gap = 0, 0.0
    for a, b in (map(str.split, pair) for pair in lines):
        if a[::2] != b[::2]:
            different += 1
        else:
            gap = max(
                [gap, *(abs(float(p) - float(q)) for p, q in zip(a[1::2], b[1::2], strict=True))]
            )
    print(
        f"{Path(model).name}: other labels on {different:,} of {len(lines):,} lines, probabilities "
        f"within {gap:.1e}; w2v {ours.seconds:.2f} s, {ours.megabytes:.0f} MB; fasttext "
        f"{theirs.seconds:.2f} s, {theirs.megabytes:.0f} MB; "
        f"{theirs.seconds / ours.seconds:.1f} times"
    )


def vectors(model, words):
    with Path(words).open("rb") as file:
        lines = run(["fasttext", "print-word-vectors", model], stdin=file).output.split("\n")[:-1]
    loaded, gap = api.load(model).vectors, 0.0
    for word, *numbers in (line.rstrip(" ").split(" ") for line in lines):
        row, expected = loaded.vocabulary.row(word), np.array(numbers, float)
        found = loaded.compose(word) if row is None else loaded.matrix[row]
        error = np.abs((0 if found is None else found) - expected).max()
        gap = max(gap, error / (np.abs(expected).max() or 1))
    print(f"{len(lines):,} vectors within {gap:.1e} of their largest number; 5 digits are printed")


def write_large(path, shortest, longest, size=2_000_000, dim=300):
    rng = np.random.default_rng(0)
    letters = rng.integers(97, 123, (size, 14), np.uint8)
    words = [row[:n].tobytes() for row, n in zip(letters, rng.integers(6, 13, size), strict=True)]
    words[:3] = b"</s>", b"cat", b"dog"
    with Path(path).open("wb") as file:
        settings = dim, 5, 5, 5, 5, 1, 2, 2, size, shortest, longest, 100
        file.write(
            struct.pack("<14id3i2q", 793712314, 12, *settings, 1e-4, size, size, 0, size, -1)
        )
        file.writelines(word + struct.pack("<xqx", size - at) for at, word in enumerate(words))
        for rows in (2 * size, size):
            file.write(struct.pack("<?2q", False, rows, dim))
            for _ in range(100):
                file.write(rng.random((rows // 100, dim), np.float32) - np.float32(0.5))


def large(path, shortest="5", longest="5"):
    if not Path(path).exists():
        write_large(path, int(shortest), int(longest))
    for query in ("similarity cat doggy", "similar cat --limit 200000", "similar cat"):
        print(f"w2v {query}: {run([*W2V, *query.split(), '--vectors', path, '-q']).seconds:.2f} s")


if __name__ == "__main__":
    {"predict": predict, "vectors": vectors, "large": large}[sys.argv[1]](*sys.argv[2:])
