"""Rerun the classic word-vector experiments on any corpus, and draw them.

usage: python examples/experiments.py CORPUS... --analogy FILE --similarity FILE -o FOLDER

Each run's scores are kept in FOLDER/runs.json, so a stopped script goes on where it was.
Each experiment gives a picture, and a Markdown table on standard output.
"""

import argparse
import json
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from w2vcli import api
from w2vcli.corpus.text import text_blocks
from w2vcli.errors import W2vError
from w2vcli.evaluate.analogy import score_analogies
from w2vcli.evaluate.similarity import score_pairs
from w2vcli.io.atomic import replacing
from w2vcli.io.benchmarks import read_pairs, read_questions
from w2vcli.io.options import ReadOptions
from w2vcli.plots.charts import drawing
from w2vcli.train.settings import Combine, combine
from w2vcli.vectors.vectors import Vectors

Run = dict[str, Any]  # the scores, the seconds of training, and each epoch's loss
SCORES = ("semantic", "syntactic", "similarity")
COMBINES: tuple[Combine, ...] = ("input", "sum", "concat")
CANDIDATES = 30_000
# The softmax and batch descent need a small problem.
SMALL: dict[str, Any] = {"model": "cbow", "max_vocab": 2000, "dim": 32}
SMALL_WORDS = 1_000_000


def opening_lines(corpus: list[Path], wanted: int) -> tuple[list[str], int]:
    """Lines that hold the corpus's first `wanted` words, and how many of those it has."""
    blocks, found = [], 0
    for block in text_blocks(corpus, ReadOptions()):
        blocks.append(block)
        found += len(block.split())
        if found >= wanted:
            break
    return "".join(blocks).split("\n"), min(found, wanted)


class Lab:
    """Trains and scores a model once for each set of options."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self._path = arguments, arguments.output / "runs.json"
        self._questions = read_questions(arguments.analogy)
        self._pairs = read_pairs(arguments.similarity)
        self._runs = json.loads(self._path.read_text()) if self._path.exists() else {}
        self._lines, self.words = opening_lines(arguments.corpus, arguments.words)

    def run(self, words: int | None = None, **options: Any) -> Run:
        given = {"epochs": self._arguments.epochs, "threads": self._arguments.threads}
        options = {name: value for name, value in given.items() if value} | options
        if options["model"] == "lsa":
            options.pop("epochs", None)
        text = self._first(words or self.words)
        inputs = zlib.crc32(repr((text, self._questions, self._pairs)).encode())
        key = json.dumps(options | {"inputs": inputs}, sort_keys=True)
        if key not in self._runs:
            self._runs[key] = self._train(text, options)
            with replacing(self._path) as scratch:
                scratch.write_text(json.dumps(self._runs, indent=1))
        return self._runs[key]

    def _first(self, words: int) -> list[str]:
        lines = []
        for line in self._lines:
            if words > 0:
                lines.append(" ".join(kept := line.split()[:words]))
                words -= len(kept)
        return lines

    def _train(self, text: list[str], options: dict[str, Any]) -> Run:
        warm_up = [" ".join("abcde"[k % 5 :] * 30) for k in range(9)]
        api.train(texts=warm_up, **options)  # kernels compile off the clock
        model = api.train(texts=text, **options)
        counts = model.vectors.vocabulary.counts
        run = self._score(model.vectors) | {"seconds": model.train_seconds, "loss": model.losses}
        plain = options.keys() <= {"model", "epochs", "threads", "combine"}
        if plain and model.inputs is not None and model.outputs is not None and counts is not None:
            for how in COMBINES:
                matrix = combine(model.inputs, model.outputs, how, counts)
                run[how] = self._score(replace(model.vectors, matrix=matrix, subwords=None))
        return run

    def _score(self, vectors: Vectors) -> Run:
        analogies = score_analogies(vectors, self._questions, restrict=CANDIDATES)
        pairs = score_pairs(vectors, self._pairs)
        shares = [*(tally.accuracy for tally in analogies.kinds().values()), pairs.spearman]
        scores = [float("nan") if share is None else 100 * share for share in shares]
        coverage = {"questions": analogies.tally().answered, "pairs": int(pairs.answered.sum())}
        return dict(zip(SCORES, scores, strict=True)) | coverage


def models(lab: Lab) -> dict[Any, Run]:
    runs = {name: lab.run(model=name) for name in ("default", "skipgram", "cbow", "glove", "lsa")}
    return runs | {"lsa, documents": lab.run(model="lsa", matrix="term-document")}


def dimension(lab: Lab) -> dict[Any, Run]:
    return {dim: lab.run(model="cbow", dim=dim) for dim in (12, 25, 50, 100, 300)}


def window(lab: Lab) -> dict[Any, Run]:
    return {size: lab.run(model="cbow", window=size) for size in (1, 2, 5, 10, 20)}


def words(lab: Lab) -> dict[Any, Run]:
    return {lab.words // part: lab.run(lab.words // part, model="cbow") for part in (8, 4, 2, 1)}


def epochs(lab: Lab) -> dict[Any, Run]:
    return {passes: lab.run(model="cbow", epochs=passes) for passes in (1, 2, 5, 15)}


def context(lab: Lab) -> dict[Any, Run]:
    return {
        f"{model}, {name}": lab.run(None, model=model, **options)
        for model in ("cbow", "glove")
        for name, options in [("symmetric", {}), ("left", {"context": "left"})]
    }


def matrices(lab: Lab) -> dict[Any, Run]:
    # Skip-gram takes less care of its outputs unless they are asked for.
    runs = {"skipgram": lab.run(model="skipgram", combine="sum"), "glove": lab.run(model="glove")}
    return {f"{model}, {how}": run | run[how] for model, run in runs.items() for how in COMBINES}


def optimizer(lab: Lab) -> dict[Any, Run]:
    size = min(lab.words, SMALL_WORDS)
    return {name: lab.run(size, **SMALL, optimizer=name, epochs=40) for name in ("sgd", "batch")}


def loss(lab: Lab) -> dict[Any, Run]:
    size = min(lab.words, SMALL_WORDS)
    runs = {f"{k} negatives": lab.run(size, **SMALL, negative=k, epochs=3) for k in (2, 5, 15)}
    return runs | {"softmax": lab.run(size, **SMALL, loss="softmax", epochs=3)}


TITLES: dict[Callable[[Lab], dict[Any, Run]], str] = {
    models: "Prediction against counting",
    dimension: "CBOW by its number of dimensions",
    window: "CBOW by its window",
    words: "CBOW by the size of its corpus",
    epochs: "CBOW by its number of epochs",
    context: "Context on both sides against the left alone",
    matrices: "Input vectors, alone and with the output vectors",
    optimizer: "SGD against batch descent",
    loss: "Negative sampling against the exact softmax",
}
EXPERIMENTS = {experiment.__name__: experiment for experiment in TITLES}


def draw(name: str, runs: dict[Any, Run], path: Path) -> None:
    with drawing(path, [], (5.5, 3.1)) as figure:
        axes = figure.subplots()
        if name == "optimizer":
            for label, run in runs.items():
                axes.plot(range(1, 1 + len(run["loss"])), run["loss"], ".-", label=label)
            axes.set(xlabel="passes over the corpus", ylabel="loss")
        elif all(isinstance(label, int) for label in runs):
            for score in SCORES:
                axes.semilogx(list(runs), [run[score] for run in runs.values()], "o-", label=score)
            axes.set_xticks(list(runs), [f"{label:,}" for label in runs])
            axes.minorticks_off()
            axes.set(xlabel=name, ylabel="score × 100")
        else:
            for k, score in enumerate(SCORES):
                places = [at + (k - 1) / 4 for at in range(len(runs))]
                axes.bar(places, [run[score] for run in runs.values()], 1 / 4, label=score)
            axes.set_xticks(range(len(runs)), [label.replace(", ", "\n") for label in runs])
            axes.set(ylabel="score × 100")
        axes.set_title(TITLES[EXPERIMENTS[name]])
        figure.legend(loc="outside lower center", ncols=3, frameon=False)


def table(name: str, runs: dict[Any, Run]) -> str:
    rows = [[name, *SCORES, "seconds", "questions", "pairs"], ["---", *["--:"] * 6]]
    for label, run in runs.items():
        figures = [f"{run[column]:.1f}" for column in (*SCORES, "seconds")]
        rows.append([str(label), *figures, f"{run['questions']:,}", f"{run['pairs']:,}"])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--analogy", required=True, type=Path, help="analogy questions")
    parser.add_argument("--similarity", required=True, type=Path, help="rated word pairs")
    parser.add_argument("-o", "--output", required=True, type=Path, help="a folder")
    parser.add_argument("--words", type=int, default=5_000_000, help="how much text to use")
    parser.add_argument("--epochs", type=int, help="instead of each model's default")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    arguments = parser.parse_args()
    try:
        arguments.output.mkdir(parents=True, exist_ok=True)
        lab = Lab(arguments)
        for name in arguments.only:
            runs = EXPERIMENTS[name](lab)
            draw(name, runs, arguments.output / f"{name}.svg")
            print(table(name, runs), flush=True)
    except (W2vError, OSError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
