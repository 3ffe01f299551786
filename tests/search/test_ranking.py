"""The ranking, against a naive one in float64, and what it finds in several scripts."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from sample_vectors import random_vectors

from w2vcli import api
from w2vcli.search import ranking
from w2vcli.text.subwords import WordPieces
from w2vcli.vectors.embedding import Bags

WORDS = [f"{stem}{end}" for stem in ("card", "cart", "bank", "pay", "a") for end in "aeiouxyz"]
VECTORS = random_vectors(WORDS[:-2])  # the rest have a spelling only


def random_texts(count, seed):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS, rng.integers(3, 9))) for _ in range(count)]


def counts_of(texts):
    return np.array([list(map(text.split().count, WORDS)) for text in texts], float)


def unit(matrix):
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def naive_scores(query, rows, vectors):
    grams = [Counter(f"<{w}>"[at : at + 4] for at in range(len(w) - 1)) for w in WORDS]
    every = set().union(*grams)
    spellings = np.array([[of[gram] for gram in every] for of in grams], float)
    counts, size = counts_of(rows), len(rows) + 1
    tf, shares = counts @ spellings, (counts > 0).sum(axis=0) / size
    having = size * (1 - np.prod((1 - shares[:, None]) ** spellings, axis=0))
    weights = np.log((size + 1) / (having + 0.5)) * np.sqrt((tf.sum(axis=0) + 1) / (having + 1))
    asked = counts_of([query])[0] / np.sqrt(spellings.sum(axis=1)) @ spellings * weights
    lengths = tf.sum(axis=1, keepdims=True)
    terms = 2.2 * tf / (tf + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))
    own = terms @ asked / asked.sum()
    if vectors:
        content = -counts.sum(axis=0) * np.log(shares)
        units = unit(api.embed(vectors, [query, *rows]).astype(float))
        centred = unit(units - units[1:].sum(axis=0) / (len(rows) + 10))
        own += (content[:-2].sum() / content.sum()) ** 8 * (centred[1:] @ centred[0])
    says, units = own.clip(0) ** 12, unit(terms * weights)
    scores = np.tanh((own + 2 * own.max() * units @ units.T @ says / says.sum()) / 3)
    return np.where(own != 0, scores, -np.inf)


@pytest.mark.parametrize("vectors", [None, VECTORS])
def test_the_ranking_is_the_naive_one_across_batches(monkeypatch, vectors):
    monkeypatch.setattr(ranking, "_BATCH_QUERIES", 3)
    rows, queries = random_texts(50, 0), random_texts(7, 1)
    for query, hits in zip(queries, api.search_many(vectors, rows, queries, 10), strict=True):
        scores = naive_scores(query, rows, vectors)
        assert [hit.row - 1 for hit in hits] == np.argsort(-scores)[:10].tolist()
        assert [hit.score for hit in hits] == pytest.approx(np.sort(scores)[:-11:-1], abs=5e-5)


@pytest.mark.parametrize("vectors", [None, VECTORS])
def test_the_candidates_of_a_large_file_hold_its_best_row(vectors):
    rows, queries = random_texts(600, 0), random_texts(7, 1)
    for query, hits in zip(queries, api.search_many(vectors, rows, queries, 1), strict=True):
        assert hits[0].row - 1 in np.argsort(-naive_scores(query, rows, vectors))[:3]


def test_the_same_words_score_1_and_a_tie_goes_to_the_earlier_row():
    rows = ["carda carda banka banka"] + ["carda banka"] * 20
    hits = api.search(VECTORS, rows, "banka carda", n=3)
    assert [hit[:2] for hit in hits] == [(2, 1), (3, 1), (4, 1)]


@pytest.mark.parametrize(
    ("query", "row"),
    [
        ("transferring", "Two transfers failed"),
        ("Karte", "Meine Kreditkartennummer"),
        ("переводы", "Не вижу перевода"),
        ("送餐", "今天送餐员很慢"),
        ("카드", "카드를 잃어버렸어요"),
        ("บัตร", "ฉันทำบัตรหาย"),
    ],
)
def test_without_vectors_only_rows_with_a_form_of_the_word_are_found(query, row):
    rows = ["The soup is cold", "Суп остыл", "汤很凉", "국이 식었다", "", row]
    assert [hit.text for hit in api.search(None, rows, query)] == [row]


def test_vectors_that_know_few_of_the_words_leave_the_order_to_spelling(monkeypatch):
    rows = [f"{word} fremd{at} wort{at % 7} satz{at % 9}" for at, word in enumerate(WORDS)]

    def best_rows(vectors):
        return {hit.row for hit in api.search(vectors, rows, "wort3 ax", 5)}

    assert best_rows(VECTORS) == best_rows(None)
    monkeypatch.setattr(ranking, "FIT_POWER", 0)
    assert best_rows(VECTORS) != best_rows(None)


def test_words_among_a_teachers_pieces_count_as_known():
    rows = random_texts(50, 0)
    pieces = WordPieces(VECTORS.vocabulary, VECTORS.matrix)
    taught = replace(random_vectors(["other", "words"]), subwords=pieces)
    assert ranking.Ranker(rows, taught)._fit == ranking.Ranker(rows, VECTORS)._fit > 0.5


def test_a_stray_chinese_row_is_found_unsegmented():
    rows = [*random_texts(200, 0), "今天送餐员很慢"]
    assert not ranking.tokenizer_for(rows).segment_chinese
    assert [hit.row for hit in api.search(None, rows, "送餐")] == [201]


def test_postings_are_the_transposed_counts():
    texts = [*random_texts(30, 0), ""]
    bags = Bags.of(map(WORDS.index, text.split()) for text in texts)
    postings, counts = ranking.Postings.invert(bags, len(WORDS)), counts_of(texts).T
    assert np.array_equal([postings.owners, postings.rows], counts.nonzero())
    weights = np.arange(len(WORDS)) % 3
    assert postings.add_to(np.ones(31, np.float32), weights) == pytest.approx(1 + weights @ counts)
