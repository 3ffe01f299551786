"""Search beside scikit-learn's character tf-idf, and on a million rows.

    python tests/benchmarks/search.py intents VECTORS train.csv test.csv
    python tests/benchmarks/search.py million VECTORS wiki.txt

The tables have a header, then a text and its label in each row, as Banking77 does. A query scores
if its best row has its label. The million rows are the corpus in pieces of 20 words.
"""

import argparse
import csv
import statistics
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from processes import W2V, run

from w2vcli import api
from w2vcli.arrays import unit_rows

ROUNDS = 3
ROW_WORDS = 20
TF_IDF = """
import csv, sys
from sklearn.feature_extraction.text import TfidfVectorizer
texts = [row[0] for row in csv.reader(open(sys.argv[1], encoding="utf-8", newline=""))][1:]
queries = sys.stdin.read().split("\\n")[:-1]
vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
rows = vectorizer.fit_transform(texts)
best = (vectorizer.transform(queries) @ rows.T).toarray().argmax(axis=1)
print("\\n".join(f"{query}\\t{row + 1}" for query, row in zip(queries, best)))
"""


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[1:]
    return [" ".join(row[0].split()) for row in rows], np.array([row[1] for row in rows])


def asked(command, queries):
    with queries.open() as file:
        return run(command, stdin=file)


def intents(vectors, train, test, scratch):
    (texts, labels), (queries, wanted) = read(train), read(test)
    scratch.write_text("\n".join([*queries, ""]), "utf-8")
    commands = {
        "w2v search": [*W2V, "search", train, "--vectors", vectors, "-n", 1, "-q"],
        "character tf-idf": [sys.executable, "-c", TF_IDF, train],
    }
    rounds = [[asked(command, scratch) for command in commands.values()] for _ in range(ROUNDS)]
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        seconds, megabytes, output = statistics.median_low(runs)
        best = [int(line.split("\t")[1]) - 1 for line in output.split("\n")[:-1]]
        print(f"{name}: {np.mean(labels[best] == wanted):.1%}, {seconds:.2f} s, {megabytes:.0f} MB")
    for pooling in ("best", "mean"):
        rows, ours = (unit_rows(api.embed(vectors, t, pooling=pooling)) for t in (texts, queries))
        best = (ours @ rows.T).argmax(axis=1)
        print(f"embed --pooling {pooling}: {np.mean(labels[best] == wanted):.1%}")


def pieces(corpus):
    with corpus.open(encoding="utf-8") as file:
        for words in map(str.split, file):
            yield from (
                " ".join(words[at : at + ROW_WORDS]) for at in range(0, len(words), ROW_WORDS)
            )


def million(vectors, corpus, scratch):
    with scratch.open("w", encoding="utf-8") as file:
        file.writelines(f"{row}\n" for row in islice(cycle(pieces(corpus)), 1_000_000))
    whole = run([*W2V, "search", scratch, "a query", "--vectors", vectors, "-q"])
    print(f"reading, indexing and one query: {whole.seconds:.1f} s, {whole.megabytes:.0f} MB")
    index, times = api.SearchIndex(vectors, scratch), []
    for text in index.texts[::10_000]:
        start = time.perf_counter()
        index.search(" ".join(text.split()[::2]))
        times.append(1000 * (time.perf_counter() - start))
    print(f"a query: {statistics.median(times):.0f} ms at the median, {max(times):.0f} at most")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["intents", "million"])
    parser.add_argument("paths", type=Path, nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        job = intents if arguments.job == "intents" else million
        job(*arguments.paths, Path(folder, "rows.txt"))


if __name__ == "__main__":
    main()
