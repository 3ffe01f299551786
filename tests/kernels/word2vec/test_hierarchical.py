import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from w2v_kernels.word2vec.hierarchical import hierarchical_softmax

COUNTS = st.lists(st.integers(1, 10**9), min_size=2, max_size=60).map(np.array)


@given(COUNTS)
def test_the_paths_are_as_short_as_huffmans_code(counts):
    heap, least = sorted(counts.tolist()), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged)
        least += merged
    assert hierarchical_softmax(counts, counts).depth * counts.sum() == pytest.approx(least)


@given(COUNTS)
def test_the_words_probabilities_add_up_to_one(counts):
    nodes, signs, first = hierarchical_softmax(counts, counts).paths
    turns = expit(signs * np.random.default_rng(0).normal(size=len(counts) - 1)[nodes])
    assert np.multiply.reduceat(turns, first[:-1]).sum() == pytest.approx(1)


@given(COUNTS)
def test_the_busiest_nodes_come_first(counts):
    uses = hierarchical_softmax(counts, counts).output_uses(counts)
    assert uses[0] == pytest.approx(counts.sum())
    assert (np.diff(uses) <= 0).all()
