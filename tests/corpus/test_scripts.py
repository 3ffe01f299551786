"""The words that a corpus gives, in any script, and that a model finds again."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vcli import api
from w2vcli.corpus import text
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.reading import read_corpus
from w2vcli.corpus.text import Texts
from w2vcli.text.tokenizer import FIRST_RULES, Tokenizer

EVERY_WORD = CorpusConfig(min_count=1)
PIECES = [*"aZİéΣ1'’#@_-.,  \t", "n't", "'s", "l'", "図書館", "読みます", "我们", "ทำงาน", "हिन्दी"]
PIECES += ["😀", "🏽", "🇫", "\u200d", "\ufe0f", "\u0301", "\u3000"]


def counts_of(corpus):
    return dict(zip(corpus.vocabulary, corpus.counts.tolist(), strict=True))


def train(*paths, **options):
    return api.train(*paths, min_count=1, dim=24, epochs=1, threads=1, **options)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("turkish", {"istanbul": 3}),
        ("contractions", {"doesn't": 2, "t": None}),
        ("social", {"😀": 2, "👍🏽": 1, "#sunny": 2, "@walker": 1}),
        ("spaced-japanese", {"図書館": 2, "読み": 1, "まし": 2}),
        ("japanese", {"図書館": 2}),
        ("thai", {"ชอบ": 2}),
    ],
)
def test_the_words_of_each_case(cases, name, expected):
    counts = counts_of(read_corpus([cases / f"tokens/{name}.txt"], EVERY_WORD))
    assert {word: counts.get(word) for word in expected} == expected


def test_underscores_around_a_word_are_italics(cases):
    italic, clean = (
        counts_of(read_corpus([cases / f"corpus-forms/{name}.txt"], EVERY_WORD))
        for name in ("underscored-italics", "clean")
    )
    assert italic == clean


@pytest.mark.parametrize("word", ["#Sunny", "@walker", "👍🏽"])
def test_a_tag_or_emoji_is_asked_for_as_typed(w2v, cases, word):
    train(cases / "tokens/social.txt", output="social.w2v")
    run = w2v("similar", word, "--vectors", "social.w2v")
    assert run.rows and "Reading" not in run.err and "composed" not in run.err


def test_a_model_of_segmented_text_cuts_running_text_into_its_own_words(cases):
    train(cases / "tokens/spaced-japanese.txt", output="spaced.w2v")
    vectors = api.load("spaced.w2v").vectors
    assert vectors.tokenize("私は新聞を読みました") == [
        "私",
        "は",
        "新聞",
        "を",
        "読み",
        "まし",
        "た",
    ]
    assert "食べました" in train(texts=["私 は 食べました よ ね"] * 3, init="spaced.w2v").vectors


def test_a_corpus_may_come_segmented_in_parts(monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 200)
    raw, spaced = "我们喜欢北京的图书馆", "中华人民共和国 的 首都 是 北京"
    counts = counts_of(read_corpus(Texts([raw] * 100 + [spaced] * 100 + [raw] * 99), EVERY_WORD))
    assert counts["北京"] == 299 and counts["中华人民共和国"] > 80


def test_a_compound_that_the_segmenter_cuts_is_composed_of_its_parts():
    vectors = train(texts=["中华人民共和国很大"] * 9).vectors
    parts = [vectors[word] for word in ("中华", "人民", "共和国")]
    np.testing.assert_allclose(vectors.compose("中华人民共和国"), np.mean(parts, axis=0))
    assert vectors.compose("中华 人民") is None


def test_a_model_of_the_first_rules_learns_on_by_them(cases):
    new = train(cases / "tokens/turkish.txt")
    old = replace(new, vectors=replace(new.vectors, tokenizer=Tokenizer(rules=FIRST_RULES)))
    train(cases / "tokens/contractions.txt", init=old, output="more.w2v")
    vectors = api.load("more.w2v").vectors
    assert "doesn" in vectors and vectors.tokenize("won't 😀") == ["won", "t"]
    for clause in (
        "ภาษาไทยเขียนติดกันโดยไม่มีช่องว่างระหว่างคำ",
        "日本語の文章には単語の間に空白がありません。",
    ):
        with pytest.raises(api.W2vError, match="Train a new model"):
            train(texts=[clause] * 9, init=old)


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), max_size=8))
def test_the_encoder_and_the_stored_tokenizer_agree_on_mixed_scripts(texts):
    texts = ["x y", *texts]
    corpus = read_corpus(Texts(texts), EVERY_WORD)
    expected = [word for line in texts for word in corpus.tokenizer.tokenize(line)]
    assert [corpus.vocabulary[row] for row in corpus.ids if row >= 0] == expected
    assert counts_of(corpus) == Counter(expected)
    finished = replace(corpus.tokenizer, vocabulary=corpus.vocabulary)
    for line in texts:
        by_chunk = [word for chunk in line.split(" ") for word in finished.tokenize(chunk)]
        assert by_chunk == finished.tokenize(line)
