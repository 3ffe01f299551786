"""The figures of docs/classifiers.md and docs/ner.md. Each command prints a Markdown table.

python tests/benchmarks/downstream.py accuracy VECTORS DATA... [any option of `w2v sentiment`]
python tests/benchmarks/downstream.py ner VECTORS TRAIN [any option of `w2v ner`]
"""

import json
import sys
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


if __name__ == "__main__":
    commands = {command.__name__: command for command in (accuracy, ner)}
    if len(sys.argv) < 4 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](sys.argv[2], sys.argv[3:])
