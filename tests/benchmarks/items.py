"""Hit rate and whole-process time of `train --items`, beside counting and a tuned gensim.

usage: items.py TRAIN TEST [--gensim]      (plain text, ids between spaces; see item_data.py)
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from w2vcli import api

GENSIM = """
import os, sys
from gensim.models import Word2Vec
lines = [line.split() for line in open(sys.argv[1], encoding="utf-8")]
model = Word2Vec(lines, sg=1, epochs=30, window=3, ns_exponent=0.5, workers=os.cpu_count())
model.wv.save_word2vec_format(sys.argv[2], binary=True)
"""


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def pairs_in(path):
    with Path(path).open(encoding="utf-8") as lines:
        return [pair for line in lines for pair in pairwise(line.split())]


def counting(train, test):
    """The ten items most often seen next to each, on either side."""
    beside = defaultdict(Counter)
    for a, b in pairs_in(train):
        if a != b:
            beside[a][b] += 1
            beside[b][a] += 1
    best = {a: dict(counts.most_common(10)) for a, counts in beside.items()}
    pairs = pairs_in(test)
    return sum(b in best.get(a, ()) for a, b in pairs) / len(pairs)


if __name__ == "__main__":
    train, test = sys.argv[1:3]
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = f"{folder}/items.w2v", f"{folder}/gensim.bin"
        took = seconds("-m", "w2vcli", "train", "--items", train, "-o", ours)
        for ranking in "cosine", "next":
            result = api.evaluate_next(ours, test, ranking=ranking)
            print(f"w2v, {ranking}\t{result.hit_rate:.3f}\t{took:.1f} s")
        if "--gensim" in sys.argv:
            took = seconds("-c", GENSIM, train, theirs)
            print(f"gensim\t{api.evaluate_next(theirs, test).hit_rate:.3f}\t{took:.1f} s")
    print(f"counting\t{counting(train, test):.3f}\npopularity\t{result.popularity_baseline:.3f}")
