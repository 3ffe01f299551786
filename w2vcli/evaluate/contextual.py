"""Similarity of words in context, as measured on SCWS (Reisinger and Mooney 2010, Huang 2012).

For senses a of one word and b of the other, with p the probability of a sense in its context:

    AvgSim = mean cos(a, b)    AvgSimC = Σ p(a) p(b) cos(a, b)    MaxSimC = cos(likeliest a and b)
"""

import numpy as np

from w2vcli.arrays import Floats, unit_rows
from w2vcli.evaluate.pairs import Context, Pair
from w2vcli.evaluate.similarity import SimilarityResult, spearman
from w2vcli.senses.choosing import context_between, inventory_of, known_rows, probabilities
from w2vcli.vectors.lookup import find_term
from w2vcli.vectors.vectors import Vectors

MEASURES = {"avg_sim": "AvgSim", "avg_sim_c": "AvgSimC", "max_sim_c": "MaxSimC"}


def contextual_scores(vectors: Vectors, result: SimilarityResult) -> dict[str, float | None]:
    """Spearman's correlation for each measure, on the pairs that one vector a word answered.

    Without contexts there are none, and without senses all equal the one-vector score.
    """
    if not result.pairs[0].contexts:
        return {}
    if vectors.senses is None:
        return dict.fromkeys(MEASURES, result.spearman)
    pairs = [pair for pair, known in zip(result.pairs, result.answered, strict=True) if known]
    values = np.array([similarities(vectors, pair) for pair in pairs]).reshape(-1, len(MEASURES))
    ratings = result.ratings[result.answered]
    return {name: spearman(ratings, values[:, k]) for k, name in enumerate(MEASURES)}


def similarities(vectors: Vectors, pair: Pair) -> tuple[float, float, float]:
    """AvgSim, AvgSimC and MaxSimC of a pair of known words with contexts."""
    assert pair.contexts
    first, p = _senses_in(vectors, pair.first, pair.contexts[0])
    second, q = _senses_in(vectors, pair.second, pair.contexts[1])
    # Rounded, so that a vector with itself gives exactly 1 and such pairs tie.
    cosines = (unit_rows(first) @ unit_rows(second).T).round(5)
    return float(cosines.mean()), float(p @ cosines @ q), float(cosines[p.argmax(), q.argmax()])


def _senses_in(vectors: Vectors, word: str, context: Context) -> tuple[Floats, Floats]:
    """A word's sense vectors and their probabilities. A label such as `bank#2` names just one."""
    row, inventory = vectors.find(word), inventory_of(vectors)
    if row is None or not len(senses := inventory.vectors[inventory.of(row)]):
        term = find_term(vectors, word)
        assert term, "only answered pairs are scored"
        return term.unit[None], np.ones(1, np.float32)
    before, after = known_rows(vectors, context.before), known_rows(vectors, context.after)
    return senses, probabilities(inventory, row, context_between(vectors, before, row, after))
