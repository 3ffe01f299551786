"""Loading large foreign files against gensim, whole process against whole process.

usage: python tests/benchmarks/large_files.py FOLDER binary|text [WORDS] [ROUNDS]

The files are generated in FOLDER and deleted afterwards: 7.3 GB for `binary`, 2.5 GB for `text`.
They have the sizes of GoogleNews (3M x 300) and of GloVe 6B (400k x 300), with random numbers.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from processes import W2V, alternate, gensim, run

DIM = 300
DISTINCT_ROWS = 5000  # parsing costs the same when rows repeat, and generating costs far less
ASK = "print(vectors.most_similar(['word_1', 'word_3'], ['word_2'])[0][1])"
ANALOGY = [*W2V, "analogy", "word_1", "word_2", "word_3", "-n", 1, "--vectors"]


def generate(path, kind, words, header):
    numbers = np.random.default_rng(0).normal(0, 0.4, (DISTINCT_ROWS, DIM)).astype("<f4")
    if kind == "binary":
        rows = [row.tobytes() for row in numbers]
    else:
        rows = [" ".join(f"{value:.5g}" for value in row).encode() for row in numbers.tolist()]
    with path.open("wb", buffering=1 << 22) as file:
        file.write(f"{words} {DIM}\n".encode() if header else b"")
        file.writelines(b"word_%d %b\n" % (at, rows[at % DISTINCT_ROWS]) for at in range(words))


def measure(folder, kind, words, rounds):
    foreign, native = folder / "vectors", folder / "vectors.w2v"
    generate(foreign, kind, words, header=kind == "binary")
    # Without a header gensim first counts the lines, so it gets a copy that has one.
    with_header = foreign if kind == "binary" else folder / "with-header"
    if kind == "text":
        generate(with_header, kind, words, header=True)
    option = f"binary={kind == 'binary'}"
    theirs = gensim(
        f"vectors = KeyedVectors.load_word2vec_format(sys.argv[1], {option}); {ASK}", with_header
    )
    title = f"load and ask, {words:,} x {DIM} {kind}"
    us, them = alternate(title, [*ANALOGY, foreign], theirs, rounds + 1, their_rounds=rounds)
    assert abs(float(us.output.split()[1]) - float(them.output)) < 1e-3
    print(f"our peak is {us.megabytes / (words * DIM * 4e-6):.2f} times the matrix")
    print(f"with --limit 100000: {run([*ANALOGY, foreign, '--limit', 100_000]).seconds:.2f} s")
    export = run([*W2V, "export", foreign, "-o", native, "--quiet"])
    print(f"export to .w2v: {export.seconds:.1f} s, {export.megabytes:.0f} MB")
    seconds = sorted(run([*ANALOGY, native]).seconds for _ in range(3))[1]
    print(f"ask the .w2v: {seconds:.2f} s; {them.seconds / seconds:.1f} times as fast as gensim")


def main(parent, kind, words=None, rounds=1):
    words = int(words or {"binary": 3_000_000, "text": 400_000}[kind])
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        measure(Path(folder), kind, words, int(rounds))


if __name__ == "__main__":
    main(*sys.argv[1:])
