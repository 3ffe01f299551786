"""The quality panel: five benchmark scores times 100, their mean, and `neighbours`.

usage: python tests/benchmarks/panel.py FOLDER VECTORS... [--json]

FOLDER holds Google's analogy questions, WordSim-353, MEN and SimLex-999, under names that contain
`questions-words`, `353`, `men` and `simlex`. docs/evaluation.md defines the figures.
"""

import argparse
import json
import re
from pathlib import Path
from statistics import fmean

from w2vcli import api

CANDIDATES = 30_000
PAIR_SETS = {"ws353": "353", "men": "(?<![a-z])men(?![a-z])", "simlex": "simlex"}


def file_in(folder, pattern):
    for path in sorted(Path(folder).iterdir()):
        if re.search(pattern, path.name.lower()):
            return path
    raise SystemExit(f"{folder} has no file whose name matches {pattern}.")


def close_pairs(result):
    """The quarter of a set's answered pairs that people rated highest."""
    answered = [pair for pair, known in zip(result.pairs, result.answered, strict=True) if known]
    return sorted(answered, key=lambda pair: pair.rating, reverse=True)[: len(answered) // 4]


def neighbour_share(vectors, pairs):
    """How often one word of a pair is among the ten nearest of the other."""
    rows = {(vectors.find(pair.first), vectors.find(pair.second)) for pair in pairs}
    both_ways = [(a, b) for a, b in rows | {(b, a) for a, b in rows} if a != b]
    words = vectors.vocabulary
    answers = api.answer_queries(vectors, "similar", [[words[a]] for a, _ in both_ways], n=10)
    return fmean(words[b] in dict(near) for (_, b), near in zip(both_ways, answers, strict=True))


def panel(vectors, folder):
    analogies = api.evaluate_analogies(
        vectors, file_in(folder, "questions-words"), restrict=CANDIDATES
    )
    results = api.evaluate_pairs(vectors, [file_in(folder, name) for name in PAIR_SETS.values()])
    scores = {kind: counts.accuracy for kind, counts in analogies.kinds().items()}
    scores |= {name: part.spearman for name, part in zip(PAIR_SETS, results.files, strict=True)}
    scores["mean"] = fmean(scores.values())
    close = [pair for part in results.files for pair in close_pairs(part)]
    scores["neighbours"] = neighbour_share(vectors, close)
    return {name: round(100 * score, 1) for name, score in scores.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("vectors", nargs="+")
    parser.add_argument("--json", action="store_true", help="one document on each line")
    options = parser.parse_args()
    for path in options.vectors:
        scores = panel(api.load(path).vectors, options.folder)
        figures = (f"{name} {score}" for name, score in scores.items())
        print(json.dumps(scores) if options.json else "  ".join([path, *figures]))


if __name__ == "__main__":
    main()
