"""Vectors with a teacher, and `embed` beside model2vec. They need the extra `teacher`.

    python tests/benchmarks/teacher.py train CORPUS MODEL OUTPUT
    python tests/benchmarks/teacher.py intents VECTORS train.csv test.csv
    python tests/benchmarks/teacher.py sentences VECTORS pairs.csv
    python tests/benchmarks/teacher.py speed VECTORS CORPUS MODEL

`train` times a whole run. `intents` gives each test text the label of its nearest training text;
both files have a header, then a text and its label in each row. `sentences` is Spearman's
correlation on rows of two sentences and a rating. `speed` embeds 200,000 texts of 20 words, with
VECTORS and with a static model of the same width that has MODEL's tokenizer, while model2vec uses
that model. panel.py and search.py score the rest.
"""

import csv
import statistics
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from model2vec import StaticModel
from processes import W2V, run
from scipy.stats import spearmanr
from tokenizers import Tokenizer

from w2vcli import api
from w2vcli.formats.model2vec import model_folder

ROUNDS = 5
TEXTS, TEXT_WORDS = 200_000, 20
PEER = """
import sys, numpy, model2vec
model, texts, output = sys.argv[1:]
lines = open(texts, encoding="utf-8").read().split("\\n")[:-1]
numpy.save(output, model2vec.StaticModel.from_pretrained(model).encode(lines))
"""


def columns(path, header):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return [list(column) for column in zip(*list(csv.reader(file))[header:], strict=True)]


def train(corpus, model, output):
    done = run([*W2V, "train", corpus, "--teacher", model, "-o", output, "-q"])
    print(f"{done.seconds:.1f} s, {done.megabytes:.0f} MB")


def intents(vectors, *files):
    (known, labels), (asked, truth) = (columns(file, header=True) for file in files)
    known, asked = (api.embed(vectors, texts, normalize=True) for texts in (known, asked))
    print(f"{100 * np.mean(np.array(labels)[(asked @ known.T).argmax(axis=1)] == truth):.1f}")


def sentences(vectors, file):
    *sides, ratings = columns(file, header=False)
    cosines = np.vecdot(*(api.embed(vectors, texts, normalize=True) for texts in sides))
    print(f"{100 * spearmanr(cosines, np.array(ratings, float))[0]:.1f}")


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def speed(vectors, corpus, model):
    with Path(corpus).open(encoding="utf-8") as file:
        words = list(islice((word for line in file for word in line.split()), TEXTS * TEXT_WORDS))
    texts = [" ".join(words[at : at + TEXT_WORDS]) for at in range(0, len(words), TEXT_WORDS)]
    loaded = api.load(vectors).vectors
    tokenizer = Tokenizer.from_file(str(model_folder(model) / "tokenizer.json"))
    rows = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), loaded.dim), "f4")
    peer = StaticModel(rows, tokenizer)
    with tempfile.TemporaryDirectory() as folder:
        static, file, output = (Path(folder, name) for name in ("static", "texts.txt", "rows.npy"))
        peer.save_pretrained(static)
        file.write_text("\n".join([*texts, ""]), "utf-8")
        theirs = run, [sys.executable, "-c", PEER, static, file, output]
        for kind, path in ("w2v", vectors), ("static", static):
            ours = run, [*W2V, "embed", file, "--vectors", path, "-o", output, "-q"]
            calls = (api.embed, api.load(path).vectors, texts), (peer.encode, texts)
            for name, pair in ("command", (ours, theirs)), ("call", calls):
                times = [[seconds(*job) for job in pair] for _ in range(ROUNDS)]
                own, other = map(statistics.median, zip(*times, strict=True))
                print(f"{kind} {name}: {own:.2f} s against {other:.2f} s, {other / own:.2f} times")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (train, intents, sentences, speed)}
    jobs[sys.argv[1]](*sys.argv[2:])
