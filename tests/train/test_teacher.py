"""`train --teacher`, with a tiny teacher."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from sample_teacher import KINDS, TOPICS, WORDS, random_texts, write_teacher
from scipy.sparse import csr_array

from w2vcli import api
from w2vcli.arrays import unit_rows
from w2vcli.text.subwords import WordPieces
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.train import distillation
from w2vcli.train.teacher import Teacher

SEEN = [word for word in WORDS if word != "goat"]
QUICK = {"teacher": "teacher", "epochs": 2, "threads": 1}


@pytest.fixture
def corpus():
    Path("corpus.txt").write_text("\n".join(random_texts(400, SEEN)))
    return "corpus.txt"


def cosines(rows):
    units = unit_rows(rows - rows.mean(axis=0))
    return units @ units.T


@pytest.mark.parametrize("kind", KINDS)
def test_the_file_has_the_teachers_knowledge_and_needs_it_no_more(w2v, corpus, kind, monkeypatch):
    states = write_teacher(kind=kind)
    settings = w2v("train", corpus, "--teacher", "teacher", "--epochs", 2, "--json").json[
        "settings"
    ]
    assert settings["teacher"] == "teacher" and len(settings["teacher_revision"]) == 16
    shutil.rmtree("teacher")
    for library in "onnxruntime", "tokenizers", "huggingface_hub":
        monkeypatch.setitem(sys.modules, library, None)

    for word, topic in ("soup", TOPICS[1]), ("goat", TOPICS[0]):  # the corpus has no goat
        assert {row[0] for row in w2v("similar", word, "-n", 4).rows} <= set(topic)
    texts = random_texts(50, seed=1)
    taught = unit_rows(np.array([states(text).mean(axis=0) for text in texts]))
    ours = api.embed("vectors.w2v", texts, normalize=True)
    assert np.corrcoef(cosines(ours).ravel(), cosines(taught).ravel())[0, 1] > 0.9
    assert w2v("info", "--json").json["subwords"]["pieces"] > len(WORDS)


def test_a_large_corpus_keeps_its_own_jargon_and_is_sampled(monkeypatch):
    monkeypatch.setattr(distillation, "_HALF_TRUST_TOKENS", 100)
    monkeypatch.setattr(distillation, "MOST_WORDS", 600)
    asked, cut = [], Teacher.cut
    monkeypatch.setattr(Teacher, "cut", lambda self, texts: asked.append(texts) or cut(self, texts))
    write_teacher()
    jargon = [[*topic, sign] for topic, sign in zip(TOPICS, "😀😺😎", strict=True)]
    texts = [text for words in jargon for text in random_texts(500, words)]
    vectors = api.train(texts=texts, teacher="teacher", threads=1).vectors
    assert 400 < sum(len(text.split()) for text in asked[-1]) <= 600
    assert {word for word, _ in api.similar(vectors, "😺", n=4)} <= set(TOPICS[1])
    sign, soup, rain = api.embed(vectors, ["😺", "soup", "rain"], normalize=True)
    assert sign @ soup > sign @ rain + 0.2


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode_cls_token": False, "pooling_mode_max_tokens": True}, lambda s: s.max(0)),
        ({"pooling_mode": "lasttoken"}, lambda s: s[-1]),
        ({"pooling_mode_weightedmean_tokens": True}, lambda s: np.arange(1, len(s) + 1) @ s),
        ({}, lambda s: s.mean(0)),
    ],
)
def test_a_teacher_has_its_own_pooling_and_length_limit(settings, pool):
    states = write_teacher(pooling=settings, bert={"max_seq_length": 5})
    teacher = Teacher("teacher", threads=2)
    rows = teacher.embed(teacher.cut(["cat soup rain dog wind", "snow"]), "")
    expected = unit_rows(np.array([pool(states(text)) for text in ("cat soup rain", "snow")]))
    np.testing.assert_allclose(rows, expected, atol=1e-5)


@pytest.mark.parametrize("mode", ["mean", "lasttoken"])
def test_only_a_mean_over_a_word_goes_without_the_closing_mark(mode):
    write_teacher(pooling={"pooling_mode": mode})
    teacher = Teacher("teacher", threads=1)
    word, text = (teacher.embed(teacher.cut(["snow"]), "", flag)[0] for flag in (True, False))
    assert np.array_equal(word, text) == (mode != "mean") and word @ text > 0.9


def test_the_teacher_reads_every_passage_with_a_rare_word_and_few_of_the_others(monkeypatch):
    monkeypatch.setattr(distillation, "_ENOUGH_USES", 5)
    asked, cut = [], Teacher.cut
    monkeypatch.setattr(Teacher, "cut", lambda self, texts: asked.append(texts) or cut(self, texts))
    write_teacher()
    rare = ["goat soup", "rain goat"]
    api.train(texts=[*random_texts(400, SEEN), *rare], **QUICK)
    assert set(rare) < set(asked[-1]) and len(asked[-1]) < 100


def test_dim_limit_and_precision_apply_to_both_rows_of_a_word(corpus):
    write_teacher()
    model = api.train(corpus, dim=136, **QUICK)
    assert model.vectors.dim == model.settings["dim"] == 136
    api.export(model, "small.w2v", limit=10, precision="int8")
    texts = model.vectors.vocabulary.words[:12]  # the last two are then composed
    small, whole = (api.embed(v, texts, normalize=True) for v in ("small.w2v", model))
    np.testing.assert_allclose(small, whole, atol=0.02)
    assert not np.allclose(
        whole, api.embed(model, texts, pooling="mean", normalize=True), atol=0.02
    )


def test_a_resumed_run_still_has_its_teacher(corpus, monkeypatch):
    write_teacher()
    whole = api.train(corpus, **QUICK)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(distillation, "distil", lambda *_: 1 / 0)
        api.train(corpus, output="out.w2v", checkpoint_every=0, **QUICK)
    resumed = api.train(corpus, resume="out.w2v.checkpoint", threads=1)
    assert resumed.settings == whole.settings
    np.testing.assert_array_equal(resumed.vectors.matrix, whole.vectors.matrix)


def test_a_name_is_fetched_from_the_hub_with_one_form_of_its_weights(corpus, monkeypatch):
    write_teacher("snapshots/0123abc")
    asked = []

    def download(name, allow_patterns):
        asked.append((name, *allow_patterns))
        return "snapshots/0123abc"

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    settings = api.train(corpus, **QUICK | {"teacher": "some/model"}).settings
    assert (settings["teacher"], settings["teacher_revision"]) == ("some/model", "0123abc")
    assert asked[-1] == ("some/model", "*.json", "onnx/model.onnx*")


def test_a_teacher_that_cannot_be_had_gets_one_clear_error(w2v, corpus, monkeypatch):
    def fails_with(teacher, *phrases):
        return w2v("train", corpus, "--teacher", teacher).fails_with(*phrases)

    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    assert fails_with("some/model", "network", "no route")
    assert fails_with("./missing", "neither a folder")
    write_teacher()
    Path("teacher/onnx/model.onnx").write_text("no graph")
    assert fails_with("teacher", "cannot embed a text")
    Path("teacher/tokenizer.json").write_text("{")
    assert fails_with("teacher", "damaged")
    Path("teacher/onnx/model.onnx").unlink()
    assert fails_with("teacher", "no ONNX weights")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert fails_with("teacher", 'pip install ".[teacher]"')
    assert not Path("vectors.w2v").exists()


@pytest.mark.parametrize("kind", KINDS)
def test_a_teacher_must_know_the_script(kind):
    write_teacher(kind=kind)
    with pytest.raises(api.W2vError, match="does not know the corpus's script"):
        api.train(texts=random_texts(50, ["кошка", "собака", "лошадь", "cat"]), **QUICK)


@pytest.mark.parametrize("option", [{"items": True}, {"init": "corpus.txt"}])
def test_a_teacher_goes_with_neither_items_nor_init(corpus, option):
    with pytest.raises(api.UsageError, match=f"`teacher`.*`{next(iter(option))}`"):
        api.train(corpus, **QUICK | option)


def test_a_word_is_cut_at_its_longest_piece():
    names = Vocabulary(["im", "imp", "##oli", "##te", "polite", "##ly", "cafe", "中", "国"])
    pieces = WordPieces(names, np.eye(len(names), dtype=np.float32))
    sizes, rows = pieces.rows_of(["impolitely", "Café", "中国", "?", "im" * 30])
    assert sizes.tolist() == [3, 1, 2, 0, 0]
    assert [names[row] for row in rows] == ["im", "polite", "##ly", "cafe", "中", "国"]
    np.testing.assert_allclose(pieces.weights(sizes, rows), [1 / 3, 1, 1 / 3, 1, 1, 1])


def test_conjugate_gradients_reach_the_exact_solution():
    random = np.random.default_rng(0)
    inputs, targets = random.poisson(0.3, (40, 9)), random.normal(size=(40, 3))
    weights = random.uniform(1, 4, (40, 1)).astype("f4")
    exact = np.linalg.solve(
        inputs.T @ (weights * inputs) + np.eye(9), inputs.T @ (weights * targets)
    )
    found = distillation.ridge(csr_array(inputs.astype("f4")), targets.astype("f4"), weights, 10, 2)
    np.testing.assert_allclose(found, exact, atol=1e-3)
