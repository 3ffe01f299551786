"""The figures of docs/classifiers.md and docs/ner.md. Each command prints a Markdown table.

python tests/benchmarks/downstream.py accuracy VECTORS DATA... [any option of `w2v sentiment`]
python tests/benchmarks/downstream.py ner VECTORS TRAIN [any option of `w2v ner`]
python tests/benchmarks/downstream.py crossover VECTORS DATA [--binary] [--classifier deep]
python tests/benchmarks/downstream.py predict MODEL DATA
"""

import argparse
import json
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

from processes import W2V, run

SEEDS = (1, 2, 3)
SIZES = (30, 100, 300, 1000, 3000)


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


def crossover(vectors, rest):
    """Train on samples of the training rows, without their phrases; dev and test stay whole."""
    import numpy as np

    from w2vcli.classify.config import SentimentConfig
    from w2vcli.classify.data.examples import Dataset, Example, ReadOptions
    from w2vcli.classify.data.labels import relabel, two_sides
    from w2vcli.classify.data.reading import read_dataset
    from w2vcli.classify.data.splitting import split_dataset
    from w2vcli.classify.text.sentiment import train_sentiment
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
            seconds, peak, _ = w2v("predict", model, path)
            row(f"{count:,} lines", f"{count / seconds:,.0f} a second", f"{peak:.0f} MB")


if __name__ == "__main__":
    commands = {command.__name__: command for command in (accuracy, ner, crossover, predict)}
    if len(sys.argv) < 4 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](sys.argv[2], sys.argv[3:])
