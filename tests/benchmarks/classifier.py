"""The classifier beside the `fasttext` program: the figures of docs/classifiers.md.

python tests/benchmarks/classifier.py FOLDER [--fasttext=OPTIONS] [any option of `w2v classify`]
python tests/benchmarks/classifier.py --make FOLDER ROWS CORPUS...

FOLDER has train.csv and test.csv, each with a header and the columns text and label; a bar parts
several labels. OPTIONS are added to fastText's tuned settings, and without them it is not run.
--make writes such a folder from rows of 25 words, each labelled with the name of its corpus.
"""

import csv
import json
import random
import re
import sys
import tempfile
from itertools import chain, islice
from pathlib import Path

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


if __name__ == "__main__":
    if sys.argv[1] == "--make":
        make(*sys.argv[2:])
    elif sys.argv[1] == "--prepare":
        prepare(*map(Path, sys.argv[2:]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(sys.argv[1]), sys.argv[2:], Path(scratch))
