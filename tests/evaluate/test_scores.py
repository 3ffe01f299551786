"""Scores against gensim and SciPy, and the two commands."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from sample_vectors import ROYALS, random_vectors, royals_with_subwords, save, vectors_of
from scipy.stats import spearmanr

from w2vcli import api
from w2vcli.api import evaluate_analogies
from w2vcli.evaluate import analogy
from w2vcli.evaluate.similarity import spearman
from w2vcli.io.benchmarks import Question, read_questions
from w2vcli.vectors.inventory import Inventory

QUESTIONS = """: family
Man King Woman Queen
man king woman apple
man kings woman queen
: gram1
woman queen man king
man king woman empress
"""
PAIRS = "king man 9\nking queen 7\nking apple 1\nkings woman 9.5\nzzz man 3\n"


@pytest.fixture(autouse=True)
def files(monkeypatch):
    monkeypatch.setattr(analogy, "_CANDIDATES_AT_ONCE", 7)
    monkeypatch.setattr(analogy, "_WORDS_AT_ONCE", 12)
    Path("questions.txt").write_text(QUESTIONS)
    Path("pairs.txt").write_text(PAIRS)
    save(vectors_of(ROYALS))


@pytest.mark.parametrize("restrict", [24, 1000])
def test_the_same_questions_are_right_as_in_gensim_on_a_cased_file(restrict):
    rng = np.random.default_rng(0)
    words = rng.permutation([f"w{at}" for at in range(20)] + [f"W{at}" for at in range(10)])
    ours, theirs = random_vectors(words.tolist(), dim=4), KeyedVectors(4)
    theirs.add_vectors(ours.vocabulary.words, ours.matrix)
    lines = (" ".join(f"w{at}" for at in rng.choice(22, 4, replace=False)) for _ in range(900))
    Path("random.txt").write_text(": random\n" + "\n".join(lines))
    result = evaluate_analogies(ours, read_questions("random.txt"), restrict=restrict)
    total = theirs.evaluate_word_analogies("random.txt", restrict_vocab=restrict)[1][-1]
    right = [tuple(map(str.upper, result.questions[at][1:5])) for at in result.correct.nonzero()[0]]
    assert right == total["correct"]
    assert len(right) > 10
    assert result.answered.sum() == len(total["correct"]) + len(total["incorrect"])


def test_a_sense_in_a_question_has_its_own_vector_and_its_words_row():
    vectors = random_vectors(40)
    senses = random_vectors(2, seed=1).matrix
    inventory = Inventory(np.array([9, 9], np.int32), senses, None, None, None, None)
    vectors = replace(vectors, senses=inventory)
    asked = [Question("", "w1", "w9#2", f"w{at}", "w3") for at in range(10, 40)]
    predicted = evaluate_analogies(vectors, asked).predicted
    expected = [api.analogy(vectors, q.b, q.a, q.c, 1)[0].word for q in asked]
    assert [vectors.vocabulary[row] for row in predicted] == expected


@pytest.mark.parametrize("method", ["add", "mul"])
def test_predictions_are_those_of_the_analogy_command(method):
    vectors, rng = random_vectors(40), np.random.default_rng(1)
    asked = [Question("", *(f"w{at}" for at in rng.choice(40, 4, False))) for _ in range(120)]
    predicted = evaluate_analogies(vectors, asked, method).predicted
    expected = [api.analogy(vectors, q.b, q.a, q.c, 1, method)[0].word for q in asked]
    assert [vectors.vocabulary[row] for row in predicted] == expected


def test_unknown_questions_are_both_skipped_and_counted_wrong(w2v):
    run = w2v("evaluate-analogy", "questions.txt")
    assert run.rows == [
        ["family", "0.5000", "1", "2", "3", "0.3333"],
        ["gram1", "1.0000", "1", "1", "2", "0.5000"],
        ["semantic", "0.5000", "1", "2", "3", "0.3333"],
        ["syntactic", "1.0000", "1", "1", "2", "0.5000"],
        ["total", "0.6667", "2", "3", "5", "0.4000"],
    ]
    assert "3CosAdd among the first 5 words" in run.err
    scores = w2v("evaluate-analogy", "questions.txt", "questions.txt", "--json").json
    keys = ["accuracy", "semantic", "syntactic", "answered", "total"]
    assert [scores[key] for key in keys] == [2 / 3, 0.5, 1, 6, 10]
    assert [section["name"] for section in scores["sections"]] == ["family", "gram1"]


def test_restrict_limit_and_method_change_the_score(w2v):
    for option in ["--restrict", "--limit"]:
        assert w2v("evaluate-analogy", "questions.txt", option, 4, "--json").json["accuracy"] == 1
    sections = Path(datapath("questions-words.txt")).read_text().split(": ")
    Path("real.txt").write_text(
        "".join(f": {s}" for s in sections if s.startswith(("fam", "gram3", "gram7", "gram8")))
    )
    real = "real.txt", "--vectors", datapath("lee_fasttext.vec"), "--json"
    add, mul = (w2v("evaluate-analogy", *real, "--method", m).json for m in ["add", "mul"])
    assert add["sections"] != mul["sections"]


def test_composed_words_stay_out_of_the_headline(w2v):
    commands = [("evaluate-analogy", "questions.txt"), ("evaluate-similarity", "pairs.txt")]
    plain = [w2v(*command).out for command in commands]
    save(royals_with_subwords())
    assert [w2v(*command).out for command in commands] == plain
    assert all("composed from subwords" in w2v(*command).err for command in commands)
    questions, pairs = (w2v(*command, "--json").json["composed"] for command in commands)
    assert (questions["correct"], questions["answered"], questions["total"]) == (1, 1, 2)
    assert pairs == {"pairs": 1, "spearman": pytest.approx(0.4)}


def test_spearman_is_scipys_with_ties():
    first, second = np.random.default_rng(0).integers(0, 6, (2, 50)).astype(float)
    assert spearman(first, second) == pytest.approx(spearmanr(first, second).statistic)
    assert spearman(first, np.ones(50)) is None


def test_similarity_is_gensims_on_a_published_set(w2v):
    pairs, vectors = datapath("simlex999.txt"), datapath("euclidean_vectors.bin")
    ours = w2v("evaluate-similarity", pairs, "--vectors", vectors, "--json").json
    theirs = KeyedVectors.load_word2vec_format(vectors, binary=True).evaluate_word_pairs(pairs)
    assert ours["spearman"] == pytest.approx(theirs[1].statistic)
    assert 100 * (1 - ours["answered"] / ours["total"]) == pytest.approx(theirs[2])


def test_several_files_are_scored_apart(w2v):
    Path("reversed.txt").write_bytes("king man 1\nking apple 9\né è 2\n".encode("cp850"))
    Path("unknown.txt").write_text("xx yy 1\nyy zz 2\n")
    files = ["pairs.txt", "reversed.txt", "unknown.txt"]
    assert w2v("evaluate-similarity", *files, "--encoding", "cp850").rows == [
        ["pairs.txt", "1.0000", "3", "5"],
        ["reversed.txt", "-1.0000", "2", "3"],
        ["unknown.txt", "", "0", "2"],
        ["mean", "0.0000", "5", "10"],
    ]


def test_compare_takes_a_model_by_its_name_on_the_hub(w2v, monkeypatch):
    monkeypatch.setattr("w2vcli.evaluate.compare.as_vectors", lambda *_: vectors_of(ROYALS))
    rows = w2v("compare", "vectors.w2v", "hf:some/model", "--similarity", "pairs.txt").rows
    assert [row[:2] for row in rows] == [["vectors.w2v", "1.0000"], ["hf:some/model", "1.0000"]]


def test_no_coverage_is_an_error_and_not_a_score(w2v):
    save(random_vectors(5))
    assert w2v("evaluate-analogy", "questions.txt").fails_with("None of the 5 questions")
    assert w2v("evaluate-similarity", "pairs.txt").fails_with("0 of its 5 pairs")


def test_the_library_takes_paths_and_gives_what_the_commands_print(w2v):
    analogies = api.evaluate_analogies("vectors.w2v", "questions.txt")
    pairs = api.evaluate_pairs("vectors.w2v", [Path("pairs.txt")] * 2)
    assert analogies.to_json() == w2v("evaluate-analogy", "questions.txt", "--json").json
    assert pairs.to_json() == w2v("evaluate-similarity", "pairs.txt", "pairs.txt", "--json").json
    assert repr(analogies) == "AnalogyResult(2 right of 3 answered, 5 questions)"
    assert repr(pairs) == "SimilarityResult(spearman 1.0, 6 answered of 10 pairs)"
