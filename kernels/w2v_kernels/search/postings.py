"""T texts of V words, which have G n-grams. Postings (V, T) list the texts that hold each word."""

from typing import NamedTuple

import numpy as np

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Floats, Ids, Longs

K1 = 1.2  # BM25's usual setting
FEEDBACK = 2.0  # the weight of a text's likeness to the best texts, beside its own score
FEEDBACK_POWER = 12  # a text with 0.9 of the best score has 0.28 of the best text's say


@kernel
def list_texts(starts: Longs, words: Ids, places: Longs, last: Ids, texts: Ids, tf: Floats) -> None:
    """List text t once under each of `words[starts[t] : starts[t + 1]]`, and count its uses in tf.

    places (V,): where each word's next text goes. last (V,): -1 at first. If `texts` is empty,
    only `places` moves on, which measures the lists.
    """
    for text in range(len(starts) - 1):
        for word in words[starts[text] : starts[text + 1]]:
            places[word] += last[word] != text
            last[word] = text
            if len(texts):
                texts[places[word] - 1] = text
                tf[places[word] - 1] += 1


@kernel
def add_postings(starts: Longs, texts: Ids, tf: Floats, weights: Floats, sums: Floats) -> None:
    """sums (T,) += weights (V,) @ postings. A word of weight 0 costs next to nothing."""
    for word, weight in enumerate(weights):
        if weight:
            for at in range(starts[word], starts[word + 1]):
                sums[np.uint32(texts[at])] += weight * tf[at]


class Index(NamedTuple):
    text_starts: Longs  # (T + 1,) in `words`
    words: Ids
    word_starts: Longs  # (V + 1,) in `grams`
    grams: Ids
    damping: Floats  # (T,)
    weights: Floats  # (G,)


@kernel
def score_texts(
    index: Index,
    texts: Longs,
    query: Floats,
    own: Floats,
    scratch: tuple[Floats, Longs, Ids, Floats],
) -> None:
    """Add BM25 for a query (G,) to the scores `own` of C texts, and then feedback unless 0.

        terms (C, G) = tf (K1 + 1) / (tf + damping)      own += terms @ query
        units = unit(terms × weights)                    says ∝ max(0, own)^FEEDBACK_POWER
        own = (own + FEEDBACK · max(own) · units @ units.T @ says) / (1 + FEEDBACK)

    Scratch, all zeros: (G,), and `units` in compressed rows, with room for each use of an n-gram.
    Unsigned indices spare a check for negative ones.
    """
    (sums, starts, grams, units), size, best, all_says = scratch, 0, 1e-9, np.float32(0)
    for c, text in enumerate(texts):
        for word in index.words[index.text_starts[text] : index.text_starts[text + 1]]:
            for gram in index.grams[index.word_starts[word] : index.word_starts[word + 1]]:
                grams[size] = gram
                size += sums[np.uint32(gram)] == 0  # keeps it only if it is new
                sums[np.uint32(gram)] += 1
        starts[c + 1], unit, damping = size, units[starts[c] : size], index.damping[text]
        score = square = np.float32(0)
        for at, gram in enumerate(grams[starts[c] : size]):
            term, sums[gram] = sums[gram] * np.float32(K1 + 1) / (sums[gram] + damping), 0
            unit[at] = term * index.weights[gram]
            score, square = score + term * query[gram], square + unit[at] * unit[at]
        for at in range(len(unit)):
            unit[at] /= np.sqrt(square)
        own[c] += score
        best = max(best, own[c])
    for c in range(len(texts)):
        say = np.float32((max(own[c], 0) / best) ** FEEDBACK_POWER)
        all_says += say
        for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
            sums[grams[at]] += say * units[at]
    for c in range(len(texts)):
        likeness = np.float32(0)
        for at in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
            likeness += units[at] * sums[grams[at]]
        feedback = FEEDBACK * best * likeness / max(float(all_says), 1)
        own[c] = own[c] and (own[c] + feedback) / (1 + FEEDBACK)
