from pathlib import Path

import numpy as np
import pytest
from planted_senses import AMBIGUOUS, lines, topic_of

from w2vcli import api
from w2vcli.formats.loading import as_vectors, load_model
from w2vcli.senses.training import learned_offsets


@pytest.fixture
def train(planted, w2v, monkeypatch):
    monkeypatch.setattr(
        "w2vcli.train.word2vec.settings.RecipeSettings.defaults_for", lambda *_: {"epochs": 20}
    )

    def run(*options, corpus=planted / "corpus.txt", base=planted / "base.w2v"):
        return w2v(
            "train-senses", corpus, "--vectors", base, "-o", "out.w2v", "--threads", 1, *options
        )

    return run


def describe(vectors, word):
    return api.senses(vectors, word).senses


def topics_of_senses(path, word):
    return [topic_of(sense.neighbours[0].word) for sense in describe(as_vectors(path), word)]


def test_each_planted_meaning_gets_a_sense_and_other_words_keep_one(planted):
    path = planted / "senses.w2v"
    assert topics_of_senses(path, "bank") == AMBIGUOUS["bank"]
    assert sorted(topics_of_senses(path, "star")) == sorted(AMBIGUOUS["star"])
    vectors = as_vectors(path)
    assert {vectors.vocabulary[row] for row in vectors.senses.owners} == AMBIGUOUS.keys()
    assert [s.share for s in describe(vectors, "bank")] == pytest.approx([2 / 3, 1 / 3], abs=0.02)


def test_the_base_model_stays_as_it_was(planted):
    base, senses = load_model(planted / "base.w2v"), load_model(planted / "senses.w2v")
    assert np.array_equal(base.vectors.matrix, senses.vectors.matrix)
    assert (base.settings, base.losses) == (senses.settings, senses.losses)


def test_a_fixed_number_of_senses_goes_to_every_frequent_word(train):
    assert train("--senses", 4).code == 0
    vectors = as_vectors("out.w2v")
    assert [len(describe(vectors, word)) for word in ("bank", "moneya", "seldom")] == [4, 4, 1]


def test_seed_and_window_change_the_result_and_nothing_else_does(train, monkeypatch):
    def result(*options):
        assert train(*options).code == 0
        return Path("out.w2v").read_bytes()

    usual = result()
    assert usual != result("--seed", 2) and usual != result("--window", 2)
    assert as_vectors("out.w2v").senses.space.window == 2
    monkeypatch.setattr("w2vcli.senses.text._WORDS_AT_ONCE", 7)
    assert usual == result()


def test_foreign_vectors_a_cased_corpus_and_threads(train, planted, w2v):
    assert w2v("export", planted / "base.w2v", "-o", "base.bin").code == 0
    cased = (line.title() + " Unknown." if k % 3 else line for k, line in enumerate(lines()))
    Path("cased.txt").write_text("\n".join(cased), encoding="utf-16")
    assert train("--threads", 2, "--json", corpus="cased.txt", base="base.bin").json["words"] >= 2
    assert topics_of_senses("out.w2v", "Bank") == AMBIGUOUS["bank"]


def test_a_corpus_without_ambiguity_says_so_and_its_model_works(train, w2v):
    plain = ([w for w in line.split() if w not in ("the", *AMBIGUOUS)] for line in lines())
    Path("plain.txt").write_text("\n".join(map(" ".join, plain)))
    assert train(corpus="plain.txt").fails_with("No word's contexts support", code=0)
    assert [row[0] for row in w2v("senses", "bank", "--vectors", "out.w2v").rows] == ["bank"]
    assert w2v("disambiguate", "plain.txt", "--vectors", "out.w2v").out.count("\n") == 3000


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("der fluss hat ein bank\n" * 99, ["know only 20%", "'der'", "w2v train"]),
        ("bank rivera riverb\n" * 9, ["No word occurs the 80 times", "Add text"]),
    ],
)
def test_an_unfit_corpus_is_refused(train, text, phrases):
    Path("unfit.txt").write_text(text)
    assert train(corpus="unfit.txt").fails_with(*phrases) and not Path("out.w2v").exists()


def test_bad_options_are_refused(train, planted):
    assert train("--senses", 1).fails_with("--senses must be from 2", code=2)
    assert train("--window", 0).fails_with("--window must be", code=2)
    assert train("-o", planted / "base.w2v").fails_with("is an input")


def test_senses_are_carried_from_a_turned_space_into_the_base():
    random = np.random.default_rng(0)
    true = random.normal(size=(302, 6))
    true /= np.linalg.norm(true, axis=1, keepdims=True)
    shares, owners = np.array([0.75, 0.25], np.float32), np.array([5, 5])
    base = 3 * true[:300]
    base[5] = 3 * shares @ true[300:] / np.linalg.norm(shares @ true[300:])
    learned = (true @ np.linalg.qr(random.normal(size=(6, 6)))[0]).astype(np.float32)
    found = learned_offsets(base, np.full(300, 9), learned, owners, shares)
    np.testing.assert_allclose(shares @ found, 0, atol=1e-5)
    np.testing.assert_allclose(found[0] - found[1], true[300] - true[301], atol=0.02)


def test_the_commonest_words_of_a_large_vocabulary_keep_one_sense(train, w2v, monkeypatch):
    texts = [line.replace("the", "bank" if "bank" in line else "") for line in lines()]
    Path("large.txt").write_text("\n".join([*texts, *(f"rare{k} rare{k}" for k in range(99))]))
    assert w2v("train", "large.txt", "--min-count", 1, "--dim", 20, "--epochs", 9).code == 0
    for commonest, senses in (150, 1), (0, 2):
        monkeypatch.setattr("w2vcli.senses.training._COMMONEST", commonest)
        assert train(corpus="large.txt", base="vectors.w2v").code == 0
        assert len(describe(as_vectors("out.w2v"), "bank")) == senses


def test_new_senses_replace_the_rows_of_exported_ones(train, planted, w2v):
    assert w2v("export", planted / "senses.w2v", "-o", "old.txt").code == 0
    assert train("--senses", 2, "-o", "new.txt", base="old.txt").fails_with("5 rows", code=0)
    old, new = (as_vectors(name) for name in ("old.txt", "new.txt"))
    assert "star#3" in old.vocabulary and "star#3" not in new.vocabulary
    assert (old.matrix[old.find("star#1")] != new.matrix[new.find("star#1")]).all()
