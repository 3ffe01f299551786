"""`w2v ner -o`, and the tagger on raw text."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from w2vcli import api
from w2vcli.classify.ner.tagger import cut_texts, tokens_of
from w2vcli.classify.network import layers


@pytest.fixture(scope="module")
def tagger(conll, planted):
    return api.train_tagger(conll, vectors=planted)


@pytest.fixture(scope="module")
def names(conll):
    tagged = (
        line.split() for line in conll.read_text(encoding="utf-8").splitlines() if "B-" in line
    )
    return {tag[2:]: name for name, tag in tagged}


def test_predict_gives_each_lines_entities_with_their_places(w2v, conll, vectors, names):
    assert w2v("ner", conll, "--vectors", vectors, "-o", "tagger.w2v").code == 0
    person, place = names["PER"], names["LOC"]
    line = f"café  the {person} and it\tthe a {place} this film"
    Path("texts").write_text(f"{line}\n\nthe film and the story\n", encoding="utf-8")
    first, *others = w2v("predict", "tagger.w2v", "texts", "--json").json
    assert others == [{"entities": []}] * 2
    assert first["entities"] == [
        {"start": line.index(name), "end": line.index(name) + len(name), "type": kind, "text": name}
        for kind, name in (("PER", person), ("LOC", place))
    ]
    assert w2v("predict", "tagger.w2v", "texts").rows == [["PER", person, "LOC", place], [""], [""]]
    assert w2v("predict", "tagger.w2v", "texts", "-k", 2).fails_with("Drop -k", code=2)
    assert w2v("confusion-matrix", "tagger.w2v", "texts").fails_with("tagger of entities")


def test_a_saved_tagger_answers_as_the_trained_one(tagger):
    texts = [f"the story name{n} and it" for n in range(400)] + ["", "zzz!"]
    tagger.save("tagger.w2v")
    loaded = api.load_classifier("tagger.w2v")
    assert list(api.predict(loaded, texts)) == list(tagger.predict(texts))
    assert sum(map(len, tagger.predict(texts))) >= 400 and len(loaded.predict([])) == 0
    assert loaded.labels == ["LOC", "PER"] and tagger.report.test.f1 > 0.95


def test_a_tagger_without_a_type_of_entity_is_damaged(w2v, tagger):
    replace(tagger, tags=["O"]).save("tagger.w2v")
    Path("texts").write_text("the story\n", "utf-8")
    assert w2v("predict", "tagger.w2v", "texts").fails_with("tags are not BIO")


def test_a_taggers_small_products_take_one_blas_thread(tagger, monkeypatch):
    blas, activations, seen = ThreadpoolController().select(user_api="blas"), layers.activations, []
    if not blas.info():
        pytest.skip("this BLAS has no control of its threads")

    def watched(*given):
        seen.extend(library["num_threads"] for library in blas.info())
        return activations(*given)

    monkeypatch.setattr(layers, "activations", watched)
    with blas.limit(limits=2):
        tagger.predict(["a film"])
    assert set(seen) == {1}


def test_the_file_holds_no_word_of_the_sentences(w2v, conll, vectors):
    Path("secret").write_text(conll.read_text().replace("story O", "Rumpelstiltskin O"))
    assert w2v("ner", "secret", "--vectors", vectors, "-o", "tagger.w2v").code == 0
    assert b"umpel" not in Path("tagger.w2v").read_bytes()


@pytest.mark.parametrize("name", ["m.ftz", "m.ONNX", "m.bin"])
def test_no_model_is_saved_under_the_name_of_another_format(w2v, tagger, model, name):
    assert w2v("ner", "not read", "-o", name).fails_with("own format", ".w2v", code=2)
    for trained in tagger, api.load_classifier(model):
        with pytest.raises(api.UsageError, match="own format"):
            trained.save(name)
    assert not Path(name).exists()


def test_the_output_may_not_be_an_input(w2v, conll, vectors):
    for output in (conll, vectors):
        assert w2v("ner", conll, "--vectors", vectors, "-o", output).fails_with("would be lost")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ann’s (U.S.) e-mail, 1,200.5...", "Ann 's ( U.S. ) e-mail , 1,200.5 ..."),
        ("Dr. O'Neil didn't go. I don't.", "Dr. O'Neil did n't go . I don't ."),
        ("@bob #tag see http://a.b/c?d=1.", "@bob #tag see http://a.b/c?d=1 ."),
        ("Ann 's 'Rome'\xa0👍🏽 हिन्दी", "Ann 's ' Rome ' 👍🏽 हिन्दी"),
        ("在北京的IBM公司。", "在 北京 的 IBM 公 司 。"),
    ],
)
def test_raw_text_is_cut_as_the_corpus_was(text, words):
    tokens = list(tokens_of(text, {"Dr.", "don't", "北京"}.__contains__))
    assert [token.word for token in tokens] == words.split(" ")
    assert [text[t.start : t.stop].replace("’", "'") for t in tokens] == words.split(" ")


def test_cutting_distinct_chunks_gives_each_text_its_own_tokens():
    random, is_known = np.random.default_rng(0), {"Dr.", "don't", "北京"}.__contains__
    pieces = ["Dr", ".", "don't", "’s", "北京", "www.a.b", "\u0301", "1,2", " ", " ", "\t", "\xa0"]
    texts = ["".join(random.choice(pieces, random.integers(9))) for _ in range(300)]
    words, places = cut_texts(texts, is_known)
    spelt = [words.distinct[row] for row in words.bags.rows]
    expected = [list(tokens_of(text, is_known)) for text in texts]
    assert words.bags.sizes.tolist() == list(map(len, expected))
    assert list(zip(spelt, *places.T, strict=True)) == [t for own in expected for t in own]
