"""The classifier beside the `fasttext` program: the figures of docs/classifiers.md.

python tests/benchmarks/classifier.py FOLDER [--fasttext=OPTIONS] [any option of `w2v classify`]
python tests/benchmarks/classifier.py --make FOLDER ROWS CORPUS...
python tests/benchmarks/classifier.py --few DATA [ROWS [DRAWS]]
python tests/benchmarks/classifier.py --shots FOLDER ROWS [VECTORS]
python tests/benchmarks/classifier.py --audit FOLDER

FOLDER has train.csv and test.csv, each with a header and the columns text and label; a bar parts
several labels. OPTIONS are added to fastText's tuned settings, and without them it is not run.
--make writes such a folder from rows of 25 words, each labelled with the name of its corpus.
--few trains on random rows of any labelled DATA and scores the others, beside balanced tf-idf.
--shots trains on that many rows of each class. --audit changes 5% of the labels and finds them.
"""

import csv
import json
import random
import re
import sys
import tempfile
import time
import warnings
from itertools import chain, islice
from pathlib import Path

import numpy as np
from processes import W2V, run

TUNED = "-lr 0.5 -wordNgrams 2 -minn 3 -maxn 5 -bucket 500000 -thread 2 -verbose 0"
WORDS = 25


def make(folder, rows, *corpora):
    def pieces(path):
        with Path(path).open(encoding="utf-8") as file:
            for words in map(str.split, file):
                for at in range(0, len(words) - WORDS + 1, WORDS):
                    yield " ".join(words[at : at + WORDS]), Path(path).stem

    found = [row for path in corpora for row in islice(pieces(path), int(rows) // len(corpora))]
    random.Random(1).shuffle(found)
    Path(folder).mkdir(exist_ok=True)
    for name, part in ("test", found[: len(found) // 10]), ("train", found[len(found) // 10 :]):
        with Path(folder, f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(chain([("text", "label")], part))


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        yield from islice(csv.reader(file), 1, None)


def prepare(folder, scratch):
    """As fastText's tutorial does: lower case, punctuation split off, rows shuffled."""
    with (scratch / "lines").open("w", encoding="utf-8") as lines:
        for name in ("train", "test"):
            rows = []
            for text, labels in rows_of(folder / f"{name}.csv"):
                words = " ".join(re.findall(r"\w+|\S", text.lower()))
                rows.append("".join(f"__label__{x} " for x in labels.split("|")) + f"{words}\n")
                lines.write(f"{words}\n")
            random.Random(1).shuffle(rows)
            (scratch / name).write_text("".join(rows), encoding="utf-8")


def show(title, done, rest=""):
    print(f"{title}: {done.seconds:.2f} s, {done.megabytes:.0f} MB {rest}", flush=True)


def compare(folder, options, scratch):
    flags = [option.partition("=")[2] for option in options if option.startswith("--fasttext=")]
    options = [option for option in options if not option.startswith("--fasttext=")]
    ours = run([*W2V, "classify", folder, "-o", scratch / "w2v", "--json", "--quiet", *options])
    keys, found = (
        ("test_accuracy", "micro_f1", "macro_f1", "calibration_error"),
        json.loads(ours.output),
    )
    scores = ", ".join(f"{key} {found[key]:.4f}" for key in keys if key in found)
    show("w2v classify", ours, f"({scores}; {(scratch / 'w2v').stat().st_size / 1e6:.1f} MB saved)")
    run([sys.executable, __file__, "--prepare", folder, scratch])  # a child's peak starts at ours
    show("w2v predict", run([*W2V, "predict", scratch / "w2v", scratch / "lines", "--quiet"]))
    if flags:
        files, model = (
            ["-input", scratch / "train", "-output", scratch / "peer"],
            scratch / "peer.bin",
        )
        theirs = run(["fasttext", "supervised", *files, *TUNED.split(), *flags[0].split()])
        tested = " ".join(run(["fasttext", "test", model, scratch / "test"]).output.split())
        show(
            "fasttext supervised", theirs, f"({tested}; {theirs.seconds / ours.seconds:.1f} times)"
        )
        show("fasttext predict", run(["fasttext", "predict-prob", model, scratch / "lines"]))


def tf_idf(*, characters):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline, make_union

    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    letters = TfidfVectorizer(sublinear_tf=True, ngram_range=characters, analyzer="char_wb")
    features = make_union(words, letters) if characters else words
    return make_pipeline(features, LogisticRegression(C=10, class_weight="balanced"))


def columns(*paths):
    from w2vcli.io.labelled.reading import load_dataset
    from w2vcli.io.options import LabelOptions

    rows = load_dataset(paths, None, None, LabelOptions()).examples
    return np.array([row[:2] for row in rows], object).T


def few(data, rows=200, draws=10):
    from sklearn.metrics import f1_score

    from w2vcli import api

    (texts, labels), found = columns(*data.split(",")), []
    shortest = 2 if "".join(texts).count(" ") > 3 * len(texts) else 1  # Chinese has no spaces
    for seed in range(int(draws)):
        own, rest = np.split(np.random.default_rng(seed).permutation(len(texts)), [int(rows)])
        alone, helped = (
            api.train_classifier(
                texts=texts[np.r_[own, more]],
                labels=[*labels[own], *[None] * len(more)],
                vectors=None,
            )
            for more in (rest[:0], rest)
        )
        peer = tf_idf(characters=(shortest, 5)).fit(texts[own], labels[own])
        rest = rest[:3000]
        given = [
            peer.predict(texts[rest]),
            *(m.predict(texts[rest]).labels for m in (alone, helped)),
        ]
        low, high = alone.report.test.interval
        holds = low <= np.mean(labels[rest] == given[1]) <= high
        found.append(
            [*(f1_score(labels[rest], g, average="macro") for g in given), holds, high - low]
        )
    peer, alone, helped, holds, widths = np.transpose(found)
    print(
        f"{data}: macro F1 {alone.mean():.3f}, tf-idf {peer.mean():.3f} (worst gap "
        f"{min(alone - peer):+.3f}), with unlabelled rows {helped.mean():.3f} (worst gap "
        f"{min(helped - alone):+.3f}); {holds.sum():.0f} intervals hold, at most {max(widths):.3f}"
    )


def shots(folder, rows, vectors=None):
    from w2vcli import api

    (texts, labels), test, scores = columns(f"{folder}/train.csv"), f"{folder}/test.csv", []
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(len(texts))
        own = np.concatenate([order[labels[order] == x][: int(rows)] for x in sorted(set(labels))])
        found = api.train_classifier(
            texts=texts[own], labels=labels[own], test=test, vectors=vectors
        )
        scores.append(found.report.test_accuracy)
    print(f"Accuracy {np.mean(scores):.3f}, from {min(scores):.3f} to {max(scores):.3f}")


def audit(folder):
    from sklearn.model_selection import cross_val_predict

    from w2vcli import api

    (texts, labels), rng = columns(f"{folder}/train.csv"), np.random.default_rng(1)
    names, codes = np.unique(labels, return_inverse=True)
    changed = rng.choice(len(texts), len(texts) // 20, replace=False)
    codes[changed] = (codes[changed] + rng.integers(1, len(names), len(changed))) % len(names)

    def ours():
        return [row.row - 1 for row in api.audit(texts=texts, labels=codes, n=len(changed)).rows]

    def peer():
        found = cross_val_predict(tf_idf(characters=None), texts, codes, method="predict_proba")
        return found[np.arange(len(codes)), codes].argsort()[: len(changed)]

    for rank in (ours, peer):
        start, share = time.perf_counter(), np.isin(rank(), changed).mean()
        print(f"{rank.__name__}: {share:.1%} were changed, in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if job := {"--make": make, "--few": few, "--shots": shots, "--audit": audit}.get(sys.argv[1]):
        job(*sys.argv[2:])
    elif sys.argv[1] == "--prepare":
        prepare(*map(Path, sys.argv[2:]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(sys.argv[1]), sys.argv[2:], Path(scratch))
