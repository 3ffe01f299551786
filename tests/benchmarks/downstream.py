"""The figures of docs/classifiers.md and docs/ner.md. Each command prints a Markdown table.

python tests/benchmarks/downstream.py accuracy VECTORS DATA... [any option of `w2v sentiment`]
python tests/benchmarks/downstream.py ner VECTORS TRAIN [any option of `w2v ner`]
python tests/benchmarks/downstream.py predict MODEL DATA
"""

import json
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

from processes import W2V, run

SEEDS = (1, 2, 3)


def w2v(*arguments):
    return run([*W2V, *arguments, "--quiet"])


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def over_seeds(command, figures, vectors, rest):
    runs = [w2v(command, *rest, "--vectors", vectors, "--seed", seed, "--json") for seed in SEEDS]
    documents = [json.loads(done.output) for done in runs]
    cells = []
    for figure in figures:
        values = [100 * document[figure] for document in documents]
        cells.append(f"{figure} {fmean(values):.1f} ({', '.join(f'{v:.1f}' for v in values)})")
    seconds = fmean(done.seconds for done in runs)
    row(
        " ".join(rest), *cells, f"{seconds:.0f} s", f"{max(done.megabytes for done in runs):.0f} MB"
    )


def accuracy(vectors, rest):
    over_seeds("sentiment", ["test_accuracy", "dev_accuracy", "fine_tuned"], vectors, rest)


def ner(vectors, rest):
    over_seeds("ner", ["test_f1", "baseline_f1"], vectors, rest)


def predict(model, rest):
    """The whole command on the data's texts, repeated up to each length."""
    from w2vcli.classify.data.reading import read_dataset
    from w2vcli.io.options import ReadOptions

    lines = [" ".join(e.text.split()) + "\n" for e in read_dataset(rest, ReadOptions()).examples]
    with tempfile.TemporaryDirectory() as folder:
        for count in (100_000, 400_000):
            with (path := Path(folder) / "lines.txt").open("w", encoding="utf-8") as file:
                file.writelines(islice(cycle(lines), count))
            seconds, peak, _ = w2v("predict", model, path)
            row(f"{count:,} lines", f"{count / seconds:,.0f} a second", f"{peak:.0f} MB")


if __name__ == "__main__":
    commands = {command.__name__: command for command in (accuracy, ner, predict)}
    if len(sys.argv) < 4 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](sys.argv[2], sys.argv[3:])
