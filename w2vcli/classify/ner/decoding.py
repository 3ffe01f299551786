"""From the scores of each word's tags to the entities of the best sequence that BIO allows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from w2v_kernels.classify.viterbi import best_paths
from w2vcli.arrays import Floats, Longs
from w2vcli.classify.ner.entities import Entity, entities_in


def decode(
    scores: Floats, starts: Longs, tags: Sequence[str], outside_penalty: float
) -> list[list[Entity]]:
    """Sentence s has the rows starts[s] to starts[s + 1] of `scores`. Tag 0 is `O`."""
    may_follow = np.array([[tag[0] != "I" or tag[2:] == last[2:] for tag in tags] for last in tags])
    totals, path = scores.copy(), np.zeros(len(scores), np.int64)
    totals[:, 0] -= outside_penalty
    best_paths(totals, starts, may_follow, path)
    names = [tags[tag] for tag in path.tolist()]
    return [entities_in(names[start:end]) for start, end in pairwise(starts.tolist())]
