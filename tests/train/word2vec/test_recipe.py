from pathlib import Path

import numpy as np
import pytest
from gensim.test.utils import datapath

from w2vcli import api
from w2vcli.arrays import unit_rows
from w2vcli.train.word2vec.finishing import remove_rarity, reshape

RELEASE = Path(__file__).parents[2] / "released" / "0.1.0"
PARTS_OFF = {
    "subsampled_noise": False,
    "adjacent_words": 0,
    "output_damping": 0,
    "own_row_weight": 1,
    "ngram_share": 1,
    "ngram_half_count": 20,
    "output_share": 0.45,
    "confidence_axis": 0,
}


def train(**options):
    return api.train(datapath("lee_background.cor"), **{"epochs": 1, "threads": 1} | options)


@pytest.fixture(scope="module")
def usual():
    return train()


@pytest.mark.parametrize("part", PARTS_OFF)
def test_each_part_changes_the_vectors(usual, part):
    without = train(**{part: PARTS_OFF[part]})
    assert not np.allclose(without.vectors.matrix, usual.vectors.matrix, atol=1e-4)


def test_only_a_blend_learns_from_adjacent_words(usual):
    assert usual.adjacent_inputs.any(axis=1).mean() > 0.9
    assert train(combine="input").adjacent_inputs is None


def test_a_model_learns_on_from_its_adjacent_rows(usual):
    api.save(usual, "base.w2v")
    again = train(init="base.w2v", lr=1e-12)
    np.testing.assert_allclose(again.adjacent_inputs, usual.adjacent_inputs, atol=1e-6)


@pytest.mark.parametrize(
    "start", [{"init": "recipe.w2v"}, {"resume": "recipe-16-lanes.w2v.checkpoint"}], ids=str
)
def test_a_released_run_goes_on_without_the_later_parts(start):
    ((keyword, name),) = start.items()
    Path(name).write_bytes((RELEASE / name).read_bytes())
    model = api.train(RELEASE / "corpus.txt", **{keyword: name}, output="more.w2v")
    assert {part: model.settings[part] for part in PARTS_OFF} == PARTS_OFF
    assert model.adjacent_inputs is None


def random_rows(words=3000, dim=60):
    random = np.random.default_rng(0)
    rows = random.normal(size=(words, dim)) * np.linspace(3, 0.5, dim) ** 2
    return unit_rows(rows).astype(np.float32), 1 + 30_000 // np.arange(1, words + 1) ** 1.2


def test_removing_rarity_agrees_with_its_formula():
    matrix, counts = random_rows()
    matrix[:, 0] += 20 / (counts + 20)
    line, weights = np.stack([counts**0, counts / (counts + 20)], axis=1), counts[:, None] ** 0.25
    fit = np.linalg.lstsq(weights * line, weights * matrix, rcond=None)[0]
    expected = unit_rows(matrix - line @ fit)
    remove_rarity(matrix, counts)
    np.testing.assert_allclose(matrix, expected, atol=1e-4)


def test_reshaping_agrees_with_its_formula():
    matrix, counts = random_rows()
    _, strengths, directions = np.linalg.svd(counts[:, None] ** 0.375 * matrix, False)
    limited = matrix @ directions.T * np.minimum(1, strengths[4] / strengths) @ directions
    h = (0.3 * counts / (counts + 10))[:, None]
    expected = np.hstack([np.sqrt(1 - h * h) * unit_rows(limited[:, :-1]), h])
    reshape(matrix, counts, 0.3)
    np.testing.assert_allclose(matrix, expected, atol=1e-3)


def test_composing_a_known_word_comes_close_to_its_vector():
    vectors = train(epochs=10).vectors
    words = [word for word in vectors.vocabulary if len(word) > 7]
    pairs = [(vectors.compose(word), vectors[word]) for word in words]
    assert np.mean([unit_rows(made) @ own for made, own in pairs if made is not None]) > 0.7
