"""Seconds to read and encode a corpus as plain text, and as tables made from its lines.

python tests/benchmarks/reading.py CORPUS
"""

import csv
import json
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.reading import read_corpus
from w2vcli.corpus.text import Texts


def write_tables(texts, folder):
    """Every text is quoted in the CSV, as real ones with commas are."""
    columns = {"id": range(len(texts)), "text": texts, "label": ["x"] * len(texts)}
    rows = list(zip(*columns.values(), strict=True))
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([list(columns), *rows])
    with (folder / "table.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
    pq.write_table(pa.table(columns), folder / "table.parquet")
    (folder / "fasttext.txt").write_text("".join(f"__label__x {t}\n" for t in texts), "utf-8")
    return sorted(folder.iterdir())


def seconds(path):
    start = time.perf_counter()
    read_corpus([path], CorpusConfig())
    return time.perf_counter() - start


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    read_corpus(Texts(["load the kernels"]), CorpusConfig(min_count=1))
    with tempfile.TemporaryDirectory() as folder:
        texts = corpus.read_text(encoding="utf-8").split("\n")
        for path in [corpus, *write_tables(texts, Path(folder))]:
            print(f"{path.name}\t{min(seconds(path) for _ in range(2)):.2f}")
