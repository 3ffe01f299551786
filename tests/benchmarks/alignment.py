"""Whether `align` finds planted changes of meaning, and how stable neighbours are between seeds.

    python tests/benchmarks/alignment.py wiki.txt FOLDER

Every other line of the corpus goes to each half, and in the second half 20 pairs of words of
middling frequency swap places. The three models are kept in FOLDER and trained only once.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

from w2vcli import api

PAIRS = 20
MIDDLING = slice(1_000, 10_000)  # ranks by frequency
LISTED = 50


def planted_swaps(lines):
    counts = Counter(word for line in lines for word in line.split())
    middling = [word for word, _ in counts.most_common()[MIDDLING] if word.isalpha()]
    words = random.Random(0).sample(middling, 2 * PAIRS)
    return dict(zip(words, words[PAIRS:] + words[:PAIRS], strict=True))


def trained(path, lines, seed):
    if not path.exists():
        api.train(texts=lines, seed=seed, output=path)
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    lines = arguments.corpus.read_text("utf-8").split("\n")
    swaps = planted_swaps(lines[1::2])
    changed = (" ".join(swaps.get(word, word) for word in line.split()) for line in lines[1::2])
    first = trained(arguments.folder / "first.w2v", lines[::2], seed=1)
    second = trained(arguments.folder / "second.w2v", changed, seed=2)
    again = trained(arguments.folder / "again.w2v", lines[::2], seed=2)

    halves = api.align(first, second, n=LISTED)
    found = sum(moved.word in swaps for moved in halves.moved)
    print(f"planted words among the first {LISTED}: {found} of {len(swaps)}")
    print(f"neighbour overlap between the halves: {halves.neighbour_overlap:.3f}")
    print(f"neighbour overlap between two seeds: {api.align(first, again).neighbour_overlap:.3f}")


if __name__ == "__main__":
    main()
