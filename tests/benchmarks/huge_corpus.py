"""The default recipe's time and memory on a synthetic corpus with a Zipf vocabulary.

usage: python tests/benchmarks/huge_corpus.py [--tokens N] [--words N] [--share S]

The text comes through a pipe, and only its ids reach the disk. Only a share of one epoch is
learned, and the time of the whole run is extrapolated from that.
"""

import argparse
import math
import os
import subprocess
import sys
import threading
import time
from unittest.mock import patch

import numba
import numpy as np
import psutil

BATCH, LINE = 1_000_000, 50  # tokens
SYLLABLES = np.array([[c, v] for c in b"bcdfghjklmnprstvwxyz" for v in b"aeiou"], np.uint8)


@numba.njit
def spell(ranks, out):
    """A word is its rank in base 100, with a syllable for each digit."""
    size = 0
    for k, rank in enumerate(ranks):
        while rank:
            out[size], out[size + 1] = SYLLABLES[rank % 100, 0], SYLLABLES[rank % 100, 1]
            size, rank = size + 2, rank // 100
        out[size] = ord(" ") if (k + 1) % LINE else ord("\n")
        size += 1
    return size


def write_text(tokens, words):
    """A rank whose logarithm is uniform comes with a chance of about 1 / rank."""
    random, out = np.random.default_rng(1), np.empty(12 * BATCH, np.uint8)
    for _ in range(tokens // BATCH):
        ranks = np.exp(random.random(BATCH) * math.log(words)).astype(np.uint32)
        sys.stdout.buffer.write(out[: spell(ranks, out)].data)


class Stages:
    """Prints each stage's time, and its peak of memory apart from mapped files."""

    def __init__(self):
        self.peak, self.wall, self.cpu = 0, time.perf_counter(), time.process_time()
        threading.Thread(target=self.watch, daemon=True).start()

    def watch(self):
        while True:
            memory = psutil.Process().memory_info()
            self.peak = max(self.peak, memory.rss - memory.shared)
            time.sleep(0.1)

    def end(self, name):
        wall, cpu = time.perf_counter() - self.wall, time.process_time() - self.cpu
        print(f"{name}: {wall:.1f} s, {cpu:.1f} CPU s, {self.peak / 1e9:.2f} GB", flush=True)
        self.peak, self.wall, self.cpu = 0, self.wall + wall, self.cpu + cpu
        return cpu


def measure(share):
    from w2vcli import api
    from w2vcli.train import loop
    from w2vcli.train.word2vec import fitting

    def fit(corpus, *rest, fit=fitting.fit):
        stages.end(f"reading {corpus.tokens:,} tokens, of {len(corpus.vocabulary):,} words")
        return fit(corpus, *rest)

    def learn_a_share(trainer, engine, epochs, seed, _):
        count = math.ceil(share * trainer.chunks)
        jobs = loop._jobs(0, epochs, trainer.chunks, seed, range(2 * count))
        list(engine.run(jobs[:count], threading.Event()))  # touches the model's pages
        rows = sum(map(len, trainer.parameters.values()))
        stages.end(f"making {rows:,} rows, and a first {share:.1%} of an epoch")
        list(engine.run(jobs[count:], threading.Event()))
        seconds = stages.end(f"the next {share:.1%}")
        print(f"{epochs} epochs, extrapolated: {seconds / share * epochs:.0f} CPU s")
        return [0.0]

    stages = Stages()
    with patch.object(fitting, "fit", fit), patch.object(fitting, "run_epochs", learn_a_share):
        api.train("-")
    stages.end("finishing")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=10**9)
    parser.add_argument("--words", type=int, default=3 * 10**6)
    parser.add_argument("--share", type=float, default=0.015)
    parser.add_argument("--write", action="store_true", help="only print the text")
    options = parser.parse_args()
    if options.write:
        write_text(options.tokens, options.words)
        return
    with subprocess.Popen([sys.executable, *sys.argv, "--write"], stdout=subprocess.PIPE) as text:
        os.dup2(text.stdout.fileno(), sys.stdin.fileno())
        measure(options.share)


if __name__ == "__main__":
    main()
