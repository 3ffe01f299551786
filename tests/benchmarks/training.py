"""Time `w2v train` beside gensim: whole process against whole process, in alternating runs.

usage: python tests/benchmarks/training.py CORPUS [--jobs ...] [--rounds N] [--epochs N]

CORPUS is plain, prepared text. `--scorer SCRIPT` is run on each result as a word2vec binary, and
`--probe SCRIPT` (arguments: corpus, sg or cbow, epochs) prints seconds to set beside our training.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from processes import W2V, run

GENSIM = """
import sys, gensim
corpus, out, model, dim, negative, epochs, threads = sys.argv[1:]
gensim.models.Word2Vec(
    corpus_file=corpus, sg=model == "skipgram", alpha=0.025 if model == "skipgram" else 0.05,
    vector_size=int(dim), negative=int(negative), epochs=int(epochs), workers=int(threads),
    window=5, sample=1e-3, min_count=5,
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
from w2vcli.corpus import CorpusConfig, Texts, read_corpus
read_corpus(Texts(["load the kernels"]), CorpusConfig(min_count=1))
start = time.perf_counter()
read_corpus([sys.argv[1]], CorpusConfig())
print(time.perf_counter() - start)
"""
# Jobs without a twin in gensim: their options, and the job of gensim's that they are set beside.
OTHER_JOBS = {
    "default": ("", "cbow"),
    "lsa": ("--model lsa", "cbow"),
    "glove": (
        "--model glove --window 10 --x-max 10 --epochs 15 --lr 0.05 "
        "--no-decay --sample 0 --smoothing 0",
        "skipgram",
    ),
}


def ratios(theirs, ours):
    each = [a / b for a, b in zip(theirs, ours, strict=True)]
    return f"{statistics.median(each):.2f}x ({min(each):.2f} to {max(each):.2f})"


def report(name, result, model, arguments):
    line = f"{name}: {result.seconds:.1f} s, {result.megabytes:.0f} MB"
    if result.output:
        line += f", training {json.loads(result.output)['train_seconds']:.1f} s"
        run([*W2V, "export", "--vectors", model, "-o", model.with_suffix(".bin"), "-q"])
    if arguments.scorer:
        line += "; " + run([sys.executable, arguments.scorer, model.with_suffix(".bin")]).output
    print(line.strip(), flush=True)


def time_compilation(folder):
    tiny = folder / "tiny.txt"
    tiny.write_text("a few words to compile the kernels on\n" * 100)
    command = [
        "env",
        f"NUMBA_CACHE_DIR={folder}/cache",
        *W2V,
        "train",
        tiny,
        "-q",
        "--epochs",
        1,
        "-o",
        folder / "tiny.w2v",
    ]
    cold, warm = (run(command).seconds for _ in range(2))
    print(f"first-run compilation: {cold - warm:.1f} s", flush=True)


def time_reading(corpus, rounds):
    seconds = [
        [
            float(run([sys.executable, "-c", script, corpus]).output)
            for script in (GENSIM_SCAN, OUR_READ)
        ]
        for _ in range(rounds)
    ]
    theirs, ours = zip(*seconds, strict=True)
    print(
        f"reading: {min(ours):.2f} s against {min(theirs):.2f} s, {ratios(theirs, ours)}",
        flush=True,
    )


def time_beside_gensim(twin, jobs, arguments, folder):
    """`jobs` maps names to options. Each round runs all of them, and then gensim's `twin`."""
    sizes = arguments.dim, arguments.negative, arguments.epochs, arguments.threads
    seconds = {name: [] for name in [*jobs, "gensim"]}
    model, small = folder / "model.w2v", folder / "small.txt"
    with Path(arguments.corpus).open("rb") as corpus:
        small.write_bytes(corpus.read(300_000).rpartition(b" ")[0])
    for _ in range(arguments.rounds):
        for name, options in jobs.items():
            train = [*W2V, "train", *options.split(), "--threads", arguments.threads, "-qo", model]
            run([*train, small, *["--epochs", 1] * (name != "lsa")])  # compiles the kernels
            result = run([*train, arguments.corpus, "--json"])
            seconds[name].append(result.seconds)
            report(f"w2v {name}", result, model, arguments)
            if arguments.probe and name == twin:
                kind = "sg" if twin == "skipgram" else "cbow"
                probe = run(
                    [sys.executable, arguments.probe, arguments.corpus, kind, arguments.epochs]
                )
                print(f"probe {twin}: training {float(probe.output):.1f} s", flush=True)
        binary = model.with_suffix(".bin")
        result = run([sys.executable, "-c", GENSIM, arguments.corpus, binary, twin, *sizes])
        seconds["gensim"].append(result.seconds)
        report(f"gensim {twin}", result, model, arguments)
    for name in jobs:
        print(
            f"{name} against gensim {twin}: {ratios(seconds['gensim'], seconds[name])}", flush=True
        )


def main():
    everything = ["compile", "read", "cbow", "skipgram", *OTHER_JOBS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--jobs", nargs="+", choices=everything, default=everything)
    for name, default in {
        "rounds": 3,
        "epochs": 5,
        "dim": 100,
        "negative": 5,
        "threads": 2,
    }.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--scorer")
    parser.add_argument("--probe")
    arguments = parser.parse_args()
    standard = f"--dim {arguments.dim} --negative {arguments.negative} --epochs {arguments.epochs}"
    known = {
        m: (f"--model {m} --min-count 5 {standard}", m) for m in ("cbow", "skipgram")
    } | OTHER_JOBS
    with tempfile.TemporaryDirectory() as folder:
        if "compile" in arguments.jobs:
            time_compilation(Path(folder))
        if "read" in arguments.jobs:
            time_reading(arguments.corpus, arguments.rounds)
        for twin in "cbow", "skipgram":
            jobs = {
                name: options
                for name, (options, beside) in known.items()
                if beside == twin and name in arguments.jobs
            }
            if jobs:
                time_beside_gensim(twin, jobs, arguments, Path(folder))


if __name__ == "__main__":
    main()
