"""Contexts, sampling, relabelling and k-means, each against a naive float64 version."""

import numpy as np
import pytest

from w2v_kernels.senses.clusters import (
    ROUNDS,
    Text,
    gather_contexts,
    refine_centres,
    seed_centres,
    spherical_kmeans,
)
from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.arrays import unit_rows
from w2vcli.corpus.corpus import Corpus
from w2vcli.senses import training
from w2vcli.senses.choosing import contexts_at
from w2vcli.senses.text import SharedText, context_space
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.train.counts.counting import sorted_positions
from w2vcli.vectors.inventory import Inventory
from w2vcli.vectors.vectors import Vectors

WORDS, DIM = 12, 13


def padded(values):
    matrix = zero_matrix(*values.shape)
    matrix[:, : values.shape[1]] = values
    return matrix


def random_text(window, seed=0):
    random = np.random.default_rng(seed)
    ids = random.integers(WORDS, size=300).astype(np.int32)
    ids[[20, 22, 25, 90, 200]] = -1  # 21 is alone on its line
    ids[23] = ids[24]  # and these have only each other
    table = padded(random.normal(size=(WORDS, DIM)))
    return Text(ids, np.arange(WORDS, dtype=np.int32), table, window)


def naive_context(text, position):
    total = np.zeros(text.table.shape[1])
    for side in -1, 1:
        for distance in range(1, text.window + 1):
            at = position + side * distance
            if not 0 <= at < len(text.ids) or text.ids[at] < 0:
                break
            if text.ids[at] != text.ids[position]:
                total += text.table[text.ids[at]].astype(np.float64) / distance
    return unit_rows(total)


@pytest.mark.parametrize("window", [1, 5, 400])
def test_gathered_contexts_match_the_formula_and_empty_ones_are_dropped(window):
    text = random_text(window)
    positions = np.flatnonzero(text.ids >= 0)
    expected = {at: c for at in positions if (c := naive_context(text, at)).any()}
    out = zero_matrix(len(positions), DIM)
    count = gather_contexts(text, positions, out)
    assert list(positions[:count]) == list(expected) and not {21, 23, 24} & expected.keys()
    np.testing.assert_allclose(out[:count], list(expected.values()), atol=1e-5)


@pytest.mark.parametrize("window", [1, 5, 400])
def test_queries_read_contexts_as_training_does(window, monkeypatch):
    monkeypatch.setattr("w2vcli.senses.choosing._BLOCK_NEIGHBOURS", 14 * window)
    text, rows = random_text(window), np.arange(WORDS)
    matrix = text.table[:, :DIM]
    space = context_space(matrix, rows, rows + 1, window)
    senses = Inventory(rows[:0], matrix[:0], matrix[:0], matrix[:0, 0], Vocabulary([]), space)
    vectors = Vectors(Vocabulary(map(str, rows)), matrix, senses=senses)
    text, positions = (
        text._replace(table=space.project(matrix, rows)),
        np.flatnonzero(text.ids >= 0),
    )
    expected = [naive_context(text, at) for at in positions]
    np.testing.assert_allclose(contexts_at(vectors, text.ids, positions), expected, atol=1e-5)


def test_the_context_space_centres_and_whitens_and_weighs_rare_words_more():
    random = np.random.default_rng(0)
    matrix = (random.normal(size=(5000, 4)) * [1.6, 1, 1, 0.7] + 1).astype(np.float32)
    counts = random.integers(1, 100, 5000)
    space = context_space(matrix, np.arange(5000), counts, 5)
    np.testing.assert_allclose(space.idf, np.log((counts.sum() + 1) / counts), rtol=1e-5)
    moved = (unit_rows(matrix) - space.mean) @ space.whitening
    np.testing.assert_allclose(np.average(moved, 0, counts * space.idf), 0, atol=1e-5)
    covariance = np.cov(moved.T, aweights=counts * space.idf)
    np.testing.assert_allclose(covariance / covariance[0, 0], np.eye(4), atol=1e-3)


def test_relabelling_takes_the_nearest_centre_and_reads_labelled_neighbours_as_their_words(
    monkeypatch,
):
    text, owners = random_text(4), np.array([2, 2, 7, 7, 7], np.int32)
    centres = padded(unit_rows(np.random.default_rng(1).normal(size=(5, DIM))))
    expected = text.ids.copy()
    for at in np.flatnonzero(np.isin(text.ids, owners)):
        own = np.flatnonzero(owners == text.ids[at])
        expected[at] = WORDS + own[(centres[own] @ naive_context(text, at)).argmax()]
    monkeypatch.setattr(training, "_RELABEL_STEP", 150)
    corpus = Corpus(text.ids, None, None, None, 0, 1)
    training.relabelled(SharedText(corpus, text.word_of, None, text), owners, centres, 1)
    assert list(text.ids) == list(expected) and len(set(expected[expected >= WORDS])) == 5


def test_a_sample_is_spread_evenly_over_a_words_occurrences(monkeypatch):
    monkeypatch.setattr("w2vcli.corpus.corpus.SPAN", 150)
    ids = random_text(1).ids
    counts = np.bincount(ids[ids >= 0])
    corpus, sizes = Corpus(ids, None, counts, None, 0, 1), np.array([4, counts[2]])
    (positions,) = sorted_positions(corpus, np.array([0, 2]), sizes, 100)
    ends_of_quarters = -(-np.arange(1, 5) * counts[0] // 4) - 1
    assert list(positions[:4]) == list(np.flatnonzero(ids == 0)[ends_of_quarters])
    assert list(positions[4:]) == list(np.flatnonzero(ids == 2))


@pytest.mark.parametrize(("size", "count"), [(41, 2), (203, 9), (400, 19)])
def test_k_means_matches_lloyds_algorithm_on_the_sphere(size, count):
    points = padded(unit_rows(np.random.default_rng(size).normal(size=(size, DIM))))
    centres = points[:count].astype(np.float64)
    for _ in range(ROUNDS):
        labels = (points @ centres.T).argmax(axis=1)
        centres = unit_rows(
            np.array([points[labels == k].sum(axis=0) for k in range(count)], float)
        )
    found = training.Clusters(points[:count].copy(), np.full(size, -1, np.int32))
    refine_centres(points, *found, ROUNDS)
    assert list(found.labels) == list(labels)
    np.testing.assert_allclose(found.centres, centres, atol=1e-5)


@pytest.mark.parametrize(("power", "trials"), [(8, 1), (2, 5)])
def test_seeding_matches_greedy_k_means_plus_plus(power, trials):
    random = np.random.default_rng(power)
    points = padded(unit_rows(random.normal(size=(150, DIM))))
    draws, chosen = random.random((9, trials), np.float32), []
    distances, gaps = 1 - points.astype(float) @ points.T, np.full(len(points), 2.0)
    for row in draws:
        tried = np.searchsorted(np.cumsum(gaps**power), row * np.sum(gaps**power))
        chosen.append(tried[np.minimum(gaps, distances[tried]).sum(axis=1).argmin()])
        gaps = np.minimum(gaps, distances[chosen[-1]])
    centres = zero_matrix(len(draws), DIM)
    seed_centres(points, draws, power, centres, np.full(len(points), 2, np.float32))
    np.testing.assert_array_equal(centres, points[chosen])


def test_seeding_finds_a_small_distant_cluster_and_survives_identical_points():
    random = np.random.default_rng(0)
    points = np.eye(DIM)[[0] * 495 + [1] * 5] + random.normal(0, 0.05, (500, DIM))
    _, labels = spherical_kmeans(padded(unit_rows(points)), 2, random, training.POWER)
    assert sorted(np.bincount(labels)) == [5, 495]
    _, labels = spherical_kmeans(padded(np.eye(DIM)[[0] * 9]), 3, random, training.POWER)
    assert not labels.any()


def test_clusters_that_any_word_would_have_are_no_senses():
    random, dim = np.random.default_rng(0), 100

    def contexts(topics, size):
        noise = random.normal(0, 0.15, (size, dim))
        return padded(unit_rows(np.eye(dim)[random.choice(topics, size)] + noise))

    background = contexts([0, 1, 2] * 30 + [3, 4], 4000)
    assert training.supported_senses(contexts([0, 1, 2], 600), background, random) is None
    assert training.supported_senses(contexts([3], 600), background, random) is None
    assert len(training.supported_senses(contexts([3, 4], 600), background, random).centres) == 2
    general = training.supported_senses(contexts([0, 1, 2, 3, 3], 600), background, random)
    assert sorted(general.sizes / 600) == pytest.approx([0.4, 0.6], abs=0.07)
