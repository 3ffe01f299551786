"""Time `w2v train` beside gensim or another w2v: whole processes, in alternating runs.

usage: python tests/benchmarks/training.py CORPUS [--cases ...] [--rounds N] [--scorer SCRIPT]
                                           [--against W2V]

CORPUS is plain, prepared text. Our jobs run before and after each of the other's, and every two
neighbours give a ratio. SCRIPT is run on each result as a word2vec binary. W2V is another
installation's program, which takes gensim's place, on the jobs in RELEASE_CASES.
"""

import argparse
import json
import statistics
import sys
import tempfile
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from processes import W2V, run

GENSIM = """
import sys, gensim
corpus, out, model, dim, negative, epochs, min_count, window, loss = sys.argv[1:]
gensim.models.Word2Vec(
    corpus_file=corpus, sg=model == "skipgram", alpha=0.025 if model == "skipgram" else 0.05,
    vector_size=int(dim), epochs=int(epochs), min_count=int(min_count),
    hs=loss == "hierarchical", negative=int(negative) if loss == "negative" else 0,
    window=int(window), sample=1e-3, workers=2,
).wv.save_word2vec_format(out, binary=True)
"""
GENSIM_SCAN = """
import sys, time, gensim
model = gensim.models.Word2Vec()
start = time.perf_counter()
model.scan_vocab(corpus_file=sys.argv[1])
print(time.perf_counter() - start)
"""
OUR_READ = """
import sys, time
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.text import Texts
from w2vcli.corpus.reading import read_corpus
read_corpus(Texts(["load the kernels"]), CorpusConfig(min_count=1))
start = time.perf_counter()
read_corpus([sys.argv[1]], CorpusConfig())
print(time.perf_counter() - start)
"""


def short_lines(number, words):
    return "".join(" ".join(words[at : at + 8]) + "\n" for at in range(0, len(words), 8))


def many_words(number, words):
    """Each word is spelled in one of 16 ways, by its line."""
    return " ".join(f"{word}_{number % 16}" for word in words) + "\n"


class Case(NamedTuple):
    """A job that both tools have."""

    model: str
    dim: int = 100
    negative: int = 5
    epochs: int = 1
    min_count: int = 5
    window: int = 5
    loss: str = "negative"
    rewrite: object = None  # makes another corpus, line by line
    others: tuple = ()  # names and options of more jobs of ours, to set beside gensim's

    def options(self):
        loss = f"--negative {self.negative}" if self.loss == "negative" else f"--loss {self.loss}"
        return (
            f"--model {self.model} --dim {self.dim} {loss} "
            f"--epochs {self.epochs} --min-count {self.min_count} --window {self.window}"
        )


def standard(model, *others):
    case = Case(model, epochs=5)
    return case._replace(others=(("one thread", f"{case.options()} --threads 1"), *others))


VARIANTS = {
    "wide": {"dim": 300, "negative": 15},
    "one-epoch": {},
    "hierarchical": {"loss": "hierarchical"},
    "narrow": {"dim": 50},
    "odd": {"dim": 101, "negative": 6},
    "short-lines": {"rewrite": short_lines},
    "many-words": {"rewrite": many_words, "min_count": 1},
}
GLOVE = "--window 10 --x-max 10 --epochs 15 --lr 0.05 --no-decay --sample 0 --smoothing 0"
CASES = {
    "cbow": standard("cbow", ("default", "")),
    "skipgram": standard("skipgram"),
    **{
        f"{model}-{name}": Case(model, **changes)
        for name, changes in VARIANTS.items()
        for model in ("cbow", "skipgram")
    },
    "skipgram-window": Case("skipgram", window=10),
    "lsa": Case("cbow", epochs=5, others=(("lsa", "--model lsa"),)),
    "glove": Case("skipgram", epochs=5, others=(("glove", f"--model glove {GLOVE}"),)),
}
RELEASE_CASES = {
    "skipgram": "--model skipgram",
    "cbow": "--model cbow",
    "skipgram-wide": "--model skipgram --dim 300 --negative 15",
    "cbow-wide": "--model cbow --dim 300 --negative 15",
    "skipgram-window": "--model skipgram --window 10",
    "skipgram-sum": "--model skipgram --combine sum",
    "glove": "--model glove",
    "lsa": "--model lsa",
}


def spread(values):
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def measured(script, *arguments):
    """In a process of its own: a child's peak memory would count what this one has held."""
    return float(run([sys.executable, "-c", script, *arguments]).output)


def report(name, result, vectors, scorer):
    line = f"  {name}: {result.seconds:.1f} s, {result.megabytes:.0f} MB"
    if result.output:
        figures = json.loads(result.output)
        line += f", training {figures['train_seconds']:.1f} s, {figures['vocabulary']} words"
    if scorer:
        binary = vectors.with_suffix(".bin")
        if vectors != binary:
            run([*W2V, "export", "--vectors", vectors, "-qo", binary])
        line += "; " + run([sys.executable, scorer, binary]).output.strip()
    print(line, flush=True)


def time_compilation(folder):
    tiny = folder / "tiny.txt"
    tiny.write_text("a few words to compile the kernels on\n" * 100)
    train = [*W2V, "train", tiny, "--epochs", 1, "-qo", folder / "tiny.w2v"]
    cold, warm = (run(["env", f"NUMBA_CACHE_DIR={folder}/cache", *train]).seconds for _ in range(2))
    print(f"first-run compilation: {cold - warm:.1f} s", flush=True)


def time_reading(corpus, rounds):
    ours, theirs = [measured(OUR_READ, corpus)], []
    for _ in range(rounds):
        theirs.append(measured(GENSIM_SCAN, corpus))
        ours.append(measured(OUR_READ, corpus))
    print_ratio("reading", ours, theirs)


def print_ratio(name, ours, theirs):
    ratios = [their / our for k, their in enumerate(theirs) for our in ours[k : k + 2]]
    print(f"{name}: {spread(ours)} s against {spread(theirs)} s, {spread(ratios)} x", flush=True)


def rewritten(corpus, rewrite, folder):
    path = folder / "corpus.txt"
    with corpus.open(encoding="utf-8") as lines, path.open("w", encoding="utf-8") as out:
        out.writelines(rewrite(number, line.split()) for number, line in enumerate(lines))
    return path


def compile_kernels(train, corpus):
    """On the whole corpus, as the kernels that a run needs depend on its vocabulary."""
    brief = {} if "lsa" in train else {"--epochs": 1, "--sample": 1e-6}
    kept = [word for before, word in pairwise(["", *train]) if not {before, word} & brief.keys()]
    run([*kept, corpus, *chain(*brief.items())])


def time_release(name, arguments, folder):
    programs, model = (
        {"ours": W2V, "theirs": ["env", "-u", "PYTHONPATH", arguments.against]},
        folder / "model.w2v",
    )
    train = ["train", "--threads", 2, *RELEASE_CASES[name].split(), "-qo", model]
    for program in programs.values():
        compile_kernels([*program, *train], arguments.corpus)
    print(name, flush=True)
    whole, around = ({side: [] for side in programs} for _ in range(2))
    for side in ["ours", "theirs"] * arguments.rounds + ["ours"]:
        result = run([*programs[side], *train, arguments.corpus, "--json"])
        whole[side].append(result.seconds)
        around[side].append(result.seconds - json.loads(result.output)["train_seconds"])
        report(side, result, model, arguments.scorer)
    print_ratio(name, *whole.values())
    print_ratio(f"{name}, start-up, reading and saving", *around.values())


def time_case(name, arguments, folder):
    case, model = CASES[name], folder / "model.w2v"
    corpus = rewritten(arguments.corpus, case.rewrite, folder) if case.rewrite else arguments.corpus
    scorer = None if case.rewrite is many_words else arguments.scorer
    jobs = {case.model: case.options(), **dict(case.others)}
    train = {job: [*W2V, "train", "--threads", 2, *jobs[job].split(), "-qo", model] for job in jobs}
    for job in jobs:
        compile_kernels(train[job], corpus)

    print(name, flush=True)
    ours, theirs = {job: [] for job in jobs}, []
    for turn in range(arguments.rounds + 1):
        for job in jobs:
            result = run([*train[job], corpus, "--json"])
            ours[job].append(result.seconds)
            report(job, result, model, scorer if job != "one thread" else None)
        if turn < arguments.rounds:
            binary = model.with_suffix(".bin")
            result = run([sys.executable, "-c", GENSIM, corpus, binary, *case[:7]])
            theirs.append(result.seconds)
            report("gensim", result, binary, scorer)

    for job in jobs:
        if job == "one thread":
            gains = [one / two for one, two in zip(ours[job], ours[case.model], strict=True)]
            print(f"{name}, two threads against one: {spread(gains)} x")
        else:
            print_ratio(f"{name}, {job}", ours[job], theirs)


def main():
    everything = ["compile", "read", *CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--cases", nargs="+", choices=sorted({*everything, *RELEASE_CASES}))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--scorer")
    parser.add_argument("--against")
    arguments = parser.parse_args()
    usual = RELEASE_CASES if arguments.against else everything
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.cases or usual:
            if arguments.against:
                time_release(name, arguments, Path(folder))
            elif name == "compile":
                time_compilation(Path(folder))
            elif name == "read":
                time_reading(arguments.corpus, arguments.rounds)
            else:
                time_case(name, arguments, Path(folder))


if __name__ == "__main__":
    main()
