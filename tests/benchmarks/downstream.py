"""The figures of docs/classifiers.md and docs/ner.md. Each command prints a Markdown table.

python tests/benchmarks/downstream.py accuracy VECTORS DATA... [any option of `w2v sentiment`]
python tests/benchmarks/downstream.py ner VECTORS TRAIN [any option of `w2v ner`]
python tests/benchmarks/downstream.py crossover VECTORS DATA [--binary] [--classifier deep]
python tests/benchmarks/downstream.py predict MODEL DATA
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

SEEDS = (1, 2, 3)
SIZES = (30, 100, 300, 1000, 3000)


def run(*arguments, keep_output=True):
    """A whole command's output, seconds and peak megabytes."""
    command = [sys.executable, "-m", "w2vcli", *map(str, arguments), "--quiet"]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL
    )
    output = process.stdout.read() if keep_output else b""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def over_seeds(command, figures, vectors, rest):
    runs = [run(command, *rest, "--vectors", vectors, "--seed", seed, "--json") for seed in SEEDS]
    documents = [json.loads(output) for output, _, _ in runs]
    cells = []
    for figure in figures:
        values = [100 * document[figure] for document in documents]
        cells.append(f"{figure} {fmean(values):.1f} ({', '.join(f'{v:.1f}' for v in values)})")
    seconds = fmean(seconds for _, seconds, _ in runs)
    row(" ".join(rest), *cells, f"{seconds:.0f} s", f"{max(peak for *_, peak in runs):.0f} MB")


def accuracy(vectors, rest):
    over_seeds("sentiment", ["test_accuracy", "dev_accuracy", "fine_tuned"], vectors, rest)


def ner(vectors, rest):
    over_seeds("ner", ["test_f1", "baseline_f1"], vectors, rest)


def crossover(vectors, rest):
    """Train on samples of the training rows, without their phrases; dev and test stay whole."""
    import numpy as np

    from w2vcli.classify.config import SentimentConfig
    from w2vcli.classify.data.examples import Dataset, Example, ReadOptions
    from w2vcli.classify.data.labels import relabel, two_sides
    from w2vcli.classify.data.reading import read_dataset
    from w2vcli.classify.data.splitting import split_dataset
    from w2vcli.classify.sentiment import train_sentiment
    from w2vcli.formats.loading import load_vectors

    parser = argparse.ArgumentParser()
    parser.add_argument("data", nargs="+")
    parser.add_argument("--binary", action="store_true")
    parser.add_argument("--classifier", default="linear")
    options = parser.parse_args(rest)
    data, loaded = read_dataset(options.data, ReadOptions()), load_vectors(vectors)
    split = split_dataset(relabel(data, two_sides(data) if options.binary else {}), seed=1)

    def trial(size, seed):
        chosen = np.random.default_rng(seed).permutation(len(split.train))[:size]
        sample = Dataset([Example(*split.train[at][:2]) for at in chosen], split.dev, split.test)
        configs = (
            SentimentConfig(options.classifier, way, seed=seed) for way in ("never", "always")
        )
        return [train_sentiment(sample, loaded, config) for config in configs]

    row("Training rows", "Frozen", "Fine-tuned", "`auto` fine-tunes")
    for size in [*(size for size in SIZES if size < len(split.train)), len(split.train)]:
        pairs = [trial(size, seed) for seed in SEEDS]
        means = (fmean(r.confusion.accuracy for r in side) for side in zip(*pairs, strict=True))
        wins = sum(tuned.chosen.dev_loss < frozen.chosen.dev_loss for frozen, tuned in pairs)
        row(size, *(f"{100 * mean:.1f}" for mean in means), f"{wins} of {len(SEEDS)}")


def predict(model, rest):
    """The whole command on the data's texts, repeated up to each length."""
    from w2vcli.classify.data.examples import ReadOptions
    from w2vcli.classify.data.reading import read_dataset

    lines = [" ".join(e.text.split()) + "\n" for e in read_dataset(rest, ReadOptions()).examples]
    with tempfile.TemporaryDirectory() as folder:
        for count in (100_000, 400_000):
            with (path := Path(folder) / "lines.txt").open("w", encoding="utf-8") as file:
                file.writelines(islice(cycle(lines), count))
            _, seconds, peak = run("predict", model, path, keep_output=False)
            row(f"{count:,} lines", f"{count / seconds:,.0f} a second", f"{peak:.0f} MB")


if __name__ == "__main__":
    commands = {command.__name__: command for command in (accuracy, ner, crossover, predict)}
    if len(sys.argv) < 4 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](sys.argv[2], sys.argv[3:])
