"""`axis` and its plot."""

from pathlib import Path

import pytest
from sample_vectors import random_vectors, royals_with_subwords, save, vectors_of

from w2vcli import api

WORDS = {
    "he": [-1, 0, 1],
    "she": [1, 0, 1],
    "man": [0, -5, 5],
    "woman": [0, 1, 1],
    "aunt": [3, 4, 0],
    "table": [0, 0, 2],
    "$uncle$": [-1, 0, 0],
}


@pytest.fixture(autouse=True)
def vectors():
    return save(vectors_of(WORDS))


def test_words_are_ranked_by_their_cosine_with_the_mean_direction_of_the_pairs(w2v):
    ranked = [["aunt", "0.9899"], ["table", "0.0000"], ["$uncle$", "-0.7071"]]
    assert w2v("axis", "He:She", "man:woman").rows == ranked
    assert w2v("axis", "he:she", "man:woman", "-n", 1).rows == ranked[::2]
    assert w2v("axis", "he:she", "man:woman", "--limit", 5).rows == ranked[:1]
    assert w2v("axis", "she:he").rows[0] == ["$uncle$", "1.0000"]
    called = api.axis("vectors.w2v", ("he", "she")).to_json()["results"]
    assert w2v("axis", "he:she", "--json").json["results"] == called


@pytest.mark.parametrize(
    "text",
    [
        "table\nAunt\n\nnobody\naunt",
        'Word;count\r\n"table";3\r\naunt;2\r\nnobody;1\r\n',
        "table, aunt, nobody",
        "table\t3\naunt\t2\nnobody\t1\n",
        "My list\n\ncount,word\n3,table\n2,aunt\n1,nobody\n",
    ],
)
def test_only_the_given_words_are_ranked(w2v, text):
    Path("words.txt").write_text(text, "utf-16")
    found = w2v("axis", "he:she", "--words", "words.txt", "--json").json
    assert [result["word"] for result in found["results"]] == ["aunt", "table"]
    assert found["unknown"] == ["nobody"]


def test_a_composed_word_is_flagged():
    found = api.axis(royals_with_subwords(), "man:woman", words=["kings", "queen"])
    assert found.composed == ["kings"]


def test_the_plot_names_the_words_and_both_ends(w2v):
    assert w2v("axis", "he:she", "man:woman", "-o", "axis.svg").code == 0
    picture = Path("axis.svg").read_text("utf-8")
    assert all(text in picture for text in (">$uncle$<", ">aunt<", "← he, man", "she, woman →"))
    with pytest.raises(api.UsageError, match="holds 200 words"):
        api.axis(random_vectors(300), "w0:w1", n=101, output="axis.svg")


def test_bad_input_is_named(w2v):
    assert w2v("axis", "he", "she").fails_with("colon", code=2)
    assert w2v("axis", "he:shee").fails_with("Did you mean she")
    assert w2v("axis", "he:he").fails_with("is zero")
    assert w2v("axis", "he:she", "-o", "axis.doc").fails_with(".png", code=2)
    Path("words.txt").write_text("nobody at all")
    assert w2v("axis", "he:she", "--words", "words.txt").fails_with("Nothing in --words")
