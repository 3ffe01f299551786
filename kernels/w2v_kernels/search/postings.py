"""Postings: for each of V words, the texts that hold it. They are a sparse matrix (V, T)."""

import numpy as np

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Floats, Ids, Longs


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
