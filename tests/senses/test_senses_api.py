from pathlib import Path

import numpy as np
import pytest
from planted_senses import lines
from sample_vectors import random_vectors

from w2vcli import api
from w2vcli.corpus.text import Texts
from w2vcli.io.options import ReadOptions
from w2vcli.senses.text import read_shared_text


def test_texts_train_the_same_senses_as_the_command(planted):
    model = api.train_senses(texts=lines(), vectors=api.load(planted / "base.w2v"), threads=1)
    expected = api.load(planted / "senses.w2v").vectors.senses
    np.testing.assert_array_equal(model.vectors.senses.vectors, expected.vectors)
    assert repr(model.vectors.senses) == "Inventory(5 senses of 2 words)"


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"texts": "one string"},
        {"texts": ["a"], "corpus": "a.txt"},
        {"texts": ["a"], "examples": "no"},
        {"texts": ["a"], "threads": 0},
    ],
)
def test_wrong_arguments_are_refused_before_the_vectors_are_read(arguments):
    with pytest.raises(api.UsageError):
        api.train_senses(vectors="missing.w2v", **arguments)


def test_many_words_are_answered_and_one_that_fails_does_not_stop_the_rest(planted):
    model = planted / "senses.w2v"
    Path("words.txt").write_text("bank\n\nbank#9\n bank#2\n")
    first, failed, last = api.senses_many(model, "words.txt", n=2)
    assert isinstance(failed, api.Unanswered) and failed.number == 3
    assert [first, last] == list(api.senses_many(model, ["bank", "bank#2"], n=2))
    assert last == api.senses(model, "bank#2", n=2)


def test_a_listing_is_the_commands_and_reads_as_a_table(planted, ask):
    corpus = planted / "corpus.txt"
    found = api.senses(planted / "senses.w2v", "bank#2", n=2, corpus=corpus)
    assert found.to_json() == ask("senses", "bank#2", "-n", 2, "--corpus", corpus, "--json").json
    assert repr(found).startswith("bank#2   33%  river") and found.senses[0].example in repr(found)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_no_context_comes_from_across_a_line_end(planted, ask, end):
    text = end.join(["moneya moneyb", "bank", "moneyc moneyd moneye", "bank rivera", "moneya", ""])
    expected = text.replace("bank rivera", "bank#2 rivera")
    assert [t.text for t in api.disambiguate(planted / "senses.w2v", [text, ""])] == [expected, ""]
    Path("text.txt").write_bytes(text.encode())
    assert ask("disambiguate", "text.txt").out == expected.replace(end, "\n")


def test_a_label_in_a_pair_with_contexts_is_scored_as_that_sense(ask):
    rows = [
        f"1\tbank#2\tn\t{word}\tn\tmoneya <b> bank#2 </b>\t<b> {word} </b> the\t{rating}\t1\n"
        for word, rating in [("rivera", 9), ("moneyb", 2), ("skya", 1), ("riverb", 8)]
    ]
    Path("scws.txt").write_text("".join(rows))
    scores = ask("evaluate-similarity", "scws.txt", "--json").json
    assert scores["avg_sim_c"] == scores["max_sim_c"] == scores["spearman"] > 0.5


def test_a_corpus_keeps_the_punctuated_words_of_foreign_vectors():
    vectors = random_vectors(["e-mail", "u.s.", "c++", "the", "e", "mail"])
    text = Texts(["The e-mail, the U.S. c++ (e-mail)", "the mail"])
    corpus = read_shared_text(text, vectors, 2, ReadOptions()).corpus
    counts = dict(zip(corpus.vocabulary, corpus.counts, strict=True))
    assert counts == {"e-mail": 2, "u.s.": 1, "c++": 1, "the": 3, "mail": 1}
