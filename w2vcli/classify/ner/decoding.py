"""From the scores of each word's tags to the entities of the best sequence that BIO allows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from w2v_kernels.classify.viterbi import best_paths
from w2vcli.arrays import Floats, Longs
from w2vcli.classify.ner.entities import Entity

Spans = tuple[Longs, Longs, list[str]]  # each entity's first row, the row after its last, its type


def best_spans(scores: Floats, starts: Longs, tags: Sequence[str], outside_penalty: float) -> Spans:
    """Sentence s has the rows starts[s] to starts[s + 1] of `scores`. Tag 0 is `O`."""
    may_follow = np.array([[tag[0] != "I" or tag[2:] == last[2:] for tag in tags] for last in tags])
    totals, path = scores.copy(), np.zeros(len(scores), np.int64)
    totals[:, 0] -= outside_penalty
    best_paths(totals, starts, may_follow, path)
    places, kinds = np.array([tag[0] for tag in tags])[path], [tag[2:] for tag in tags]
    goes_on = np.append(places == "I", False)
    goes_on[starts] = False
    firsts, breaks = np.flatnonzero(places == "B"), np.flatnonzero(~goes_on)
    ends = breaks[breaks.searchsorted(firsts, "right")]
    return firsts, ends, [kinds[tag] for tag in path[firsts].tolist()]


def by_sentence(spans: Spans, starts: Longs) -> list[list[Entity]]:
    """With rows counted from each sentence's start."""
    firsts, ends, kinds = spans
    bounds = firsts.searchsorted(starts)
    offsets = np.repeat(starts[:-1], np.diff(bounds))
    entities = list(map(Entity, (firsts - offsets).tolist(), (ends - offsets).tolist(), kinds))
    return [entities[start:stop] for start, stop in pairwise(bounds.tolist())]
