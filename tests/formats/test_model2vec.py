"""What model2vec writes, we embed alike; and the reverse."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from model2vec import StaticModel
from safetensors.numpy import save_file
from sample_teacher import KINDS, TOPICS, WORDS, random_texts, tokenizer_of, write_teacher
from sample_vectors import random_vectors

from w2vcli import api
from w2vcli.arrays import unit_rows
from w2vcli.text.tokenizer import Tokenizer
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.vectors import Vectors

TEXTS = [
    "Cat, dogs & café!",
    "",
    "☃",
    "cat\fdog  ☃ soup",
    "rain " * 600,
    " " * 40 + "dog",
    "bobcat",
]


def static_model(kind="wordpiece", **options):
    tokenizer, random = tokenizer_of(kind), np.random.default_rng(0)
    size = tokenizer.get_vocab_size()
    if options.pop("quantised", False):
        options |= {"weights": random.random(size, "f4"), "token_mapping": np.arange(size) % 20}
        size = 20
    model = StaticModel(random.standard_normal((size, 8), "f4"), tokenizer, **options)
    model.save_pretrained("static")
    return model


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", [{}, {"normalize": True, "max_length": 4, "quantised": True}])
def test_embed_equals_encode_through_every_form(kind, options):
    expected = static_model(kind, **options).encode(TEXTS)
    api.export("static", "copy.w2v")
    api.export("copy.w2v", "again", "model2vec")
    for source in "static", "copy.w2v", pickle.loads(pickle.dumps(api.load("static"))):
        np.testing.assert_allclose(api.embed(source, TEXTS), expected, atol=1e-5)
    np.testing.assert_allclose(
        StaticModel.from_pretrained("again").encode(TEXTS), expected, atol=1e-5
    )


@pytest.mark.parametrize("kind", [*KINDS, "spaced unigram", "exported"])
@pytest.mark.parametrize("max_length", [None, 5])
def test_many_texts_are_embedded_alike(kind, max_length, monkeypatch):
    monkeypatch.setattr("w2vcli.vectors.embedding._FEW_TEXTS", 0)
    monkeypatch.setattr("w2vcli.vectors.embedding._BLOCK", 100)
    if kind == "exported":
        words = Vocabulary([*WORDS, "don't", "'s"])
        api.save(Vectors(words, random_vectors(20).matrix, Tokenizer()), "static", "model2vec")
        StaticModel.from_pretrained("static", max_length=max_length).save_pretrained("static")
    else:
        static_model(kind, max_length=max_length)
    odd = ["Dogs,", "☃", "cat5", "Don’t", "dog's", "é\vcat", "中国", "a" * 100, "a" * 101, "\t"]
    texts = [*TEXTS, *random_texts(300, WORDS + odd), "cat[CLS]dog ##a"]
    expected = StaticModel.from_pretrained("static").encode(texts)
    np.testing.assert_allclose(api.embed("static", texts), expected, atol=1e-5)


def test_an_added_token_is_found_where_normalising_makes_it_a_plain_word(monkeypatch):
    monkeypatch.setattr("w2vcli.vectors.embedding._FEW_TEXTS", 0)
    (tokenizer := tokenizer_of("wordpiece")).add_tokens(["Purée"])
    model = StaticModel(np.eye(tokenizer.get_vocab_size(), dtype="f4"), tokenizer)
    model.save_pretrained("static")
    np.testing.assert_allclose(api.embed("static", ["puree soup"]), model.encode(["puree soup"]))


def test_the_layout_of_sentence_transformers_and_a_name_on_the_hub(w2v, monkeypatch):
    model, inner = static_model(), Path("other/0_StaticEmbedding")
    inner.mkdir(parents=True)
    save_file({"embedding.weight": model.embedding}, inner / "model.safetensors")
    model.tokenizer.save(str(inner / "tokenizer.json"))
    Path("other/config_sentence_transformers.json").write_text("{}")
    Path("texts.txt").write_text("cat soup\nrain")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: name[5:])
    rows = w2v("embed", "texts.txt", "--vectors", "hf:some/other", "--json").json
    np.testing.assert_allclose(rows, model.encode(["cat soup", "rain"]), atol=1e-5)
    assert w2v("similar", "cat", "--vectors", "some/other").fails_with("no such file")


@pytest.mark.parametrize("kind", KINDS)
def test_a_query_finds_a_whole_word_and_composes_any_other(w2v, kind):
    model = static_model(kind)
    vectors = api.load("static").vectors
    np.testing.assert_allclose(vectors["cat"], model.encode("cat"), atol=1e-6)
    assert vectors.find("cats") is None and vectors.tokenize("cats") == ["cat", "##s"]
    assert [token[1:] for token in vectors.tokens("cats")] == [(0, 3), (3, 4)]
    assert w2v("similarity", "cats", "cat", "--vectors", "static").code == 0
    np.testing.assert_allclose(vectors.compose("cats"), model.encode("cats"), atol=1e-6)


def test_search_topics_and_classify_take_a_static_model(w2v):
    static_model()
    rows = [f"{text},{topic[0]}" for topic in TOPICS for text in random_texts(30, topic)]
    Path("rows.csv").write_text("\n".join(["text,label", *rows]))
    found = w2v("search", "rows.csv", "snow", "--vectors", "static", "-n", 1)
    assert "snow" in found.out
    topics = w2v("topics", "rows.csv", "-k", 3, "--vectors", "static", "--json").json["topics"]
    assert len(topics) == 3
    assert w2v("classify", "rows.csv", "--vectors", "static", "--json").json["test_accuracy"] > 0.8


def test_a_folder_that_is_no_static_model_is_refused(w2v):
    write_teacher()
    assert w2v("info", "teacher").fails_with("no static model", "--teacher")
    static_model()
    assert w2v("train", "static/README.md", "--init", "static").fails_with("pieces", code=2)
    Path("static/config.json").write_text(json.dumps({"max_length": -1}))
    assert w2v("info", "static").fails_with("damaged")


def cosines_after_export(vectors, texts):
    api.export(vectors, "static", "model2vec")
    theirs = unit_rows(StaticModel.from_pretrained("static").encode(texts))
    return np.vecdot(theirs, api.embed(vectors, texts, normalize=True))


@pytest.mark.parametrize(
    ("tokenizer", "words", "text"),
    [
        (Tokenizer(), "the king 's don't é 😀 #tag a_b", "The king’s É: don't😀 unseen #tag a_b."),
        (Tokenizer(keep_case=True), "Bill bill", "Bill, Bill, bill"),
        (Tokenizer(phrases=(frozenset({"new york"}),)), "new york new_york", "New York is new"),
        (Tokenizer(segment_chinese=True), "我们 喜欢 北京", "我们喜欢北京。"),
        (Tokenizer("whitespace", keep_case=True), "a,b A a", "a,b A unseen"),
        (None, "e-mail , the e mail", "The e-mail, the mail"),
    ],
)
def test_an_exported_model_embeds_as_ours_does(tokenizer, words, text):
    rows = random_vectors([*words.split(), "other", "more"])
    assert cosines_after_export(Vectors(rows.vocabulary, rows.matrix, tokenizer), [text]) > 0.9999


def test_a_taught_model_exports_its_pieces_too(w2v):
    write_teacher()
    api.train(texts=random_texts(200, WORDS[1:]), teacher="teacher", epochs=1, output="vectors.w2v")
    assert cosines_after_export("vectors.w2v", ["cat, dog", "soup"]).min() > 0.9999
    again = ["export", "--format", "model2vec", "-o", "static"]
    assert w2v(*again).fails_with("exists", "--force")
    assert w2v(*again, "--force", "--vectors", "static").fails_with("is an input")
    assert w2v(*again, "--force").code == 0
