import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vcli.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It doesn't—well, “new_york” 3.5!", "it doesn t well new_york 3 5"),
        ("CAFE\u0301 café", "café café"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("hy\u00adphen ﬁne Ｗｉｄｅ Brand™", "hyphen fine wide brand"),
        ("at\u00a0home\u0085now", "at home now"),
        ("\x1b[1;32mthe\x1b[0m end", "the end"),
        ("<unk> </s>", "unk s"),
    ],
)
def test_prose_is_cut_into_words(text, words):
    assert Tokenizer().tokenize(text) == words.split(" ")


def test_whitespace_takes_text_as_it_is():
    assert Tokenizer("whitespace").tokenize("A,b\tat\u00a0home </s>") == [
        "A,b",
        "at\u00a0home",
        "</s>",
    ]


def test_case_can_be_kept():
    assert Tokenizer(keep_case=True).tokenize("King, Été") == ["King", "Été"]


def test_chinese_is_segmented_on_request():
    assert Tokenizer(segment_chinese=True).tokenize("我们喜欢北京。OK") == [
        "我们",
        "喜欢",
        "北京",
        "ok",
    ]


def test_phrases_are_joined_round_by_round_and_survive_storage():
    rounds = frozenset({"new york", "york times"}), frozenset({"new_york times"})
    tokenizer = Tokenizer(phrases=rounds)
    assert tokenizer.tokenize("The New York Times, York Times") == [
        "the",
        "new_york_times",
        "york_times",
    ]


@given(st.text())
def test_line_ends_survive_separation(text):
    assert Tokenizer().separate(text).count("\n") == text.count("\n")
