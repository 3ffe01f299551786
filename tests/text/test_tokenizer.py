import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vcli.text.tokenizer import FIRST_RULES, Tokenizer
from w2vcli.text.vocabulary import Vocabulary

WALES = "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It doesn't—well, “new_york” 3.5!", "it doesn't well new_york 3 5"),
        ("CAFE\u0301 café", "café café"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("hy\u00adphen ﬁne Ｗｉｄｅ Brand™", "hyphen fine wide brand"),
        ("at\u00a0home\u0085now", "at home now"),
        ("\x1b[1;32mthe\x1b[0m end", "the end"),
        ("<unk> </s>", "unk s"),
        ("It’s what we'd've said, isn´t it?", "it's what we'd've said isn't it"),
        ("The King's 1990s' 'best' hit's, film 's", "the king 's 1990s best hit 's film 's"),
        ("o'clock O'Brien ma'am c'mon 5'10", "o'clock o'brien ma'am c'mon 5 10"),
        ("L'homme qu’il aime aujourd'hui", "l homme qu il aime aujourd'hui"),
        ("dell'arte, Ankara'da, м’ясо", "dell arte ankara da м'ясо"),
        ("İSTANBUL I\u0307stanbul", "istanbul istanbul"),
        ("_very_ __good _Très bien_, ___ snake_case a__b", "very good très bien snake_case a__b"),
        ("_don't_ _king_'s", "don't king 's"),
        ("#Sunny, (@walker_) ＃été @ann's #1 # @", "#sunny @walker_ #été @ann 's 1"),
        ("ann@example.org bank#2 c# #2pac", "ann example org bank 2 c #2pac"),
        ("wow😀😀👍🏽 ❤\ufe0f #yes❤ 1\ufe0f\u20e3 ©", "wow 😀 😀 👍🏽 ❤ #yes ❤ 1\u20e3"),
        ("🇫🇷🇩🇪👩🏽\u200d🚀🏳\ufe0f\u200d🌈", "🇫🇷 🇩🇪 👩🏽\u200d🚀 🏳\u200d🌈"),
        (f"go{WALES}", f"go {WALES}"),
    ],
)
def test_prose_is_cut_into_words(text, words):
    assert Tokenizer().tokenize(text) == words.split(" ")


def test_the_first_rules_stay_as_they_were():
    first = Tokenizer(segment_chinese=True, rules=FIRST_RULES)
    words = first.tokenize("Doesn’t _very_ #sunny 😀 İz 中华人民共和国 ฉันชอบ")
    assert words == ["doesn", "t", "_very_", "sunny", "i\u0307z", "中华人民共和国", "ฉันชอบ"]


@pytest.mark.parametrize(
    ("known", "words"),
    [
        ("don't #sunny 's __init__ don t", "don't #sunny king 's __init__"),
        ("don t s", "don t sunny king s init"),
        ("do n't 's", "do n't sunny king 's init"),
        ("t", "don't sunny king 's init"),
    ],
)
def test_a_word_that_the_model_lacks_loses_its_signs(known, words):
    tokenizer = Tokenizer(vocabulary=Vocabulary(known.split()))
    assert tokenizer.tokenize("Don't #Sunny king's __init__") == words.split()


def test_tokens_cover_what_was_written():
    text = "“İz’s”,ﬁne👍🏽 _so_ \x1b[1mm 私はｶﾞｲﾄﾞ"
    written = [text[start:stop] for _, start, stop in Tokenizer(segment_chinese=True).tokens(text)]
    assert written == ["İz", "’s", "ﬁne", "👍🏽", "so", "m", "私", "は", "ｶﾞｲﾄﾞ"]


@given(st.text() | st.text("a_'#@ İß½ำ图书😀\u0301\u200d\ufe0f"))
def test_tokens_are_the_words_in_order(text):
    tokenizer = Tokenizer(segment_chinese=True)
    tokens = list(tokenizer.tokens(text))
    assert [token.word for token in tokens] == tokenizer.tokenize(text)
    assert [token.start for token in tokens] == sorted(token.start for token in tokens)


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
