"""Vectors as a mapping, and the one rule by which a word is found."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_vectors import ROYALS, random_vectors, royals_with_subwords, save

from w2vcli import api
from w2vcli.formats.container import write_container
from w2vcli.formats.native import pack_vectors, read_model
from w2vcli.text.tokenizer import Tokenizer
from w2vcli.vectors.inventory import Inventory

PUNCTUATED = ["e-mail", "don't", "u.s.", "c++", "AT&T"]
FOREIGN = random_vectors(
    [*PUNCTUATED, "e", "mail", "don", "t", "can", "s", "c", "mail.", "e-mail."]
)


def test_vectors_behave_as_a_mapping():
    model = api.load(save(royals_with_subwords(), losses=[1.5]))
    vectors = model.vectors
    assert vectors["King"].tolist() == ROYALS["king"]
    assert (len(vectors), list(vectors), list(dict(vectors))) == (5, list(ROYALS), list(ROYALS))
    assert [word in vectors for word in ("KING", "kings", 0)] == [True, False, False]
    assert vectors.get("kings", "none") == "none"
    assert vectors == vectors != pickle.loads(pickle.dumps(vectors))
    assert repr(model) == "Model(Vectors(5 words, 3 dimensions, subwords), final loss 1.5000)"
    with pytest.raises(api.UsageError):
        vectors[0]


def test_an_unknown_word_is_a_key_error_with_a_plain_message():
    with pytest.raises(KeyError) as raised:
        royals_with_subwords()["kings"]
    assert isinstance(raised.value, api.UnknownWordError)
    assert str(raised.value) == "'kings' is not in the vocabulary. Did you mean king?"


def test_a_sense_is_a_key_too():
    senses = random_vectors(2, seed=1).matrix
    inventory = Inventory(np.array([1, 1], np.int32), senses, None, None, None, None)
    vectors = replace(random_vectors(3), senses=inventory)
    np.testing.assert_array_equal([vectors["W1#2"], vectors["w2#1"]], [senses[1], vectors["w2"]])
    assert not any(label in vectors for label in ("w1#0", "w1#3", "w2#2", "w9#1"))


@pytest.mark.parametrize("word", [*PUNCTUATED, "E-Mail", "Don’t", "U.S.", "C++", "at&t"])
def test_a_foreign_word_with_punctuation_finds_its_row_in_running_text(word):
    assert FOREIGN.find(word) < len(PUNCTUATED)
    rows = api.embed(FOREIGN, [word, f"Well, ({word}) then", f"so {word}."], pooling="mean")
    np.testing.assert_array_equal(rows, [FOREIGN[word]] * 3)


def test_punctuation_parts_the_words_that_a_foreign_file_does_not_have_whole():
    words = FOREIGN.tokenize("The e-mail's mail. U.S.-based c# can't")
    assert words == ["The", "e-mail", "s", "mail", "U.S.", "based", "c", "can", "t"]


@pytest.mark.parametrize(
    "tokenizer", [None, Tokenizer("whitespace"), Tokenizer(phrases=(frozenset({"e mail"}),))]
)
@given(pieces=st.lists(st.sampled_from([*PUNCTUATED, *" -.é", "E", "mail", "हिन्दी"])))
def test_tokens_are_the_words_with_their_places(tokenizer, pieces):
    vectors, text = replace(FOREIGN, tokenizer=tokenizer), "".join(pieces)
    tokens = list(vectors.tokens(text))
    assert [token.word for token in tokens] == vectors.tokenize(text)
    for word, start, stop in tokens:
        assert vectors.tokenize(text[start:stop]) == [word]


@pytest.mark.parametrize(("version", "words"), [(1, ["e", "mail"]), (2, ["e-mail"])])
def test_a_stored_classifier_cuts_text_as_it_did_when_it_was_trained(version, words):
    container = pack_vectors(FOREIGN)
    container.record |= {"version": version, "classifier": {}}
    write_container(container, "classifier.w2v")
    assert read_model("classifier.w2v").vectors.tokenize("e-mail") == words
