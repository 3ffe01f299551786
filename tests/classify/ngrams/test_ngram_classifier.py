"""The default classifier, from the command line and the library."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from w2vcli import api
from w2vcli.classify.ngrams import features, learners
from w2vcli.classify.text import fitting, train
from w2vcli.errors import W2vError

LETTERS = list("abcdefghijklmnopqrstuvwxyz")


def invented(count, rng, letters=LETTERS, length=7):
    return list(map("".join, rng.choice(letters, (count, length)).tolist()))


def topics(classes, rows, seed=0):
    """A text has two of its class's three words, and two that say nothing."""
    rng = np.random.default_rng(seed)
    cues, fillers = np.reshape(invented(3 * classes, rng), (classes, 3)), invented(30, rng)
    labels = np.arange(rows) % classes
    words = ([*rng.choice(cues[n], 2, False), *rng.choice(fillers, 2)] for n in labels)
    texts = [" ".join(rng.permutation(own)) for own in words]
    return {"texts": texts, "labels": [f"c{n}" for n in labels]}


@pytest.fixture
def minibatches(monkeypatch):
    """Train as on many rows."""
    for module in (train, fitting):
        monkeypatch.setattr(module, "FEW_ROWS", 0)


@pytest.fixture(params=["few rows", "many rows"])
def either_way(request):
    if request.param == "many rows":
        request.getfixturevalue("minibatches")


@pytest.fixture
def topic_file(write_csv):
    return write_csv("topics.csv", zip(*topics(6, 300).values(), strict=True))


@pytest.fixture(scope="module")
def tags():
    """Each label that a text has is named in it."""
    rng = np.random.default_rng(1)
    names, fillers = ["apple", "brick", "cloud", "drum"], invented(30, rng)
    labels = [sorted(rng.choice(names, rng.integers(1, 4), False).tolist()) for _ in range(300)]
    return {
        "texts": [" ".join([*own, *rng.choice(fillers, 2)]) for own in labels],
        "labels": labels,
    }


def test_it_needs_no_vectors_and_uses_the_default_ones_if_they_exist(
    w2v, reviews, vectors, either_way
):
    def frozen_trials(*options):
        found = w2v("classify", reviews, "--json", *options).json
        assert found["test_accuracy"] == 1 and found["multi_label"] is False
        return sum(not trial["fine_tuned"] for trial in found["sweep"])

    assert frozen_trials() == 0
    assert w2v("classify", reviews, "--vectors", "vectors.w2v").fails_with("vectors.w2v")
    with pytest.raises(W2vError, match=r"vectors\.w2v"):
        api.train_classifier(reviews, vectors="vectors.w2v")
    Path("vectors.w2v").write_bytes(vectors.read_bytes())
    assert frozen_trials() > 0 == frozen_trials("--no-vectors")
    run = w2v("classify", reviews, "--no-vectors", "--fine-tune", "never")
    assert run.fails_with("--vectors", code=2)


def test_the_vectors_tell_words_that_no_labelled_row_has(planted):
    texts = [f"the {word} film" for word in ("warm", "dull", "lovely", "awful", "good", "bad")]
    data = {"texts": texts * 5, "labels": ["+", "-"] * 15, "test": (texts, ["+", "-"] * 3)}
    data["dev"] = ["best", "worst", "loved", "hated"], ["+", "-"] * 2
    api.train_classifier(**data, vectors=planted, output="m")
    found = api.load_classifier("m").predict(["superb", "great", "poor", "boring"])
    assert found.labels == ["+", "+", "-", "-"] and min(found.confidences) > 0.7


def test_languages_are_told_by_letters_though_no_word_comes_twice(either_way):
    rng = np.random.default_rng(0)
    alphabets = [list("aeiklmst"), list("aeouknrv"), list("аеиклмст"), list("กขคงจนมย")]
    texts = [" ".join(invented(3, rng, alphabets[n % 4])) for n in range(400)]
    report = api.train_classifier(texts=texts, labels=[n % 4 for n in range(400)]).report
    assert report.test_accuracy == 1 and report.unknown_rate == 1


def test_probabilities_are_calibrated_and_the_error_is_reported():
    rng = np.random.default_rng(0)
    sides, noise = rng.integers(2, size=6000), np.reshape(invented(12_000, rng), (-1, 2))
    texts = [f"{['up', 'down'][side]} {a} {b}" for side, (a, b) in zip(sides, noise, strict=True)]
    classifier = api.train_classifier(texts=texts, labels=sides ^ (rng.random(6000) < 0.25))
    fresh = [f"up {a} {b}" for a, b in np.reshape(invented(400, rng), (-1, 2))]
    assert classifier.predict(fresh).probabilities[:, 0].mean() == pytest.approx(0.75, abs=0.05)
    assert 0 < classifier.report.figures["calibration_error"] < 0.07


def test_several_labels_a_row(w2v, tags, either_way):
    found = api.train_classifier(**tags, output="m").report.to_json()
    assert found["multi_label"] and found["micro_f1"] == found["macro_f1"] == 1
    Path("t").write_text("drum apple\ncloud\n\n")

    def labels(*options):
        return [sorted(filter(None, row[::2])) for row in w2v("predict", "m", "t", *options).rows]

    assert labels()[:2] == [["apple", "drum"], ["cloud"]]
    assert labels("--threshold", 0.8) == [["apple", "drum"], ["cloud"], []]
    assert [len(row) for row in labels("-k", 3)] == [3, 3, 3]
    assert [len(row) for row in labels("-k", 1, "--threshold", 0.8)] == [1, 1, 0]
    assert w2v("predict", "m", "t", "--json").json[1]["labels"] == ["cloud"]
    assert api.confusion_matrix("m", **tags, all_rows=True).accuracy == 1


def test_a_text_gets_no_label_only_if_training_rows_had_none(tags):
    blank = [f"nothing {word}" for word in invented(60, np.random.default_rng(2))]
    more = {"texts": tags["texts"] + blank, "labels": tags["labels"] + [[]] * 60}
    api.train_classifier(**more, output="m")
    assert api.load_classifier("m").predict(["nothing here"])[0].labels == []
    assert api.train_classifier(**tags).predict(["nothing here"])[0].labels


def test_the_four_spellings_of_several_labels_train_alike(w2v, cases):
    paths = sorted((cases / "labelled-forms/multi-label").iterdir())
    first, *rest = (w2v("classify", path, "--json").json for path in paths)
    assert first["multi_label"] and len(first["labels"]) == 12 and len(rest) == 3
    assert [found["micro_f1"] for found in rest] == [first["micro_f1"]] * 3


def test_many_classes_share_columns(monkeypatch, minibatches):
    monkeypatch.setattr(learners, "MOST_COLUMNS", 32)
    monkeypatch.setattr(learners, "NEGATIVES", 20)
    data = topics(60, 1200)
    trained = api.train_classifier(**data, output="m")
    assert trained.report.test_accuracy > 0.95 and trained.ngrams.levels.shape[1] == 32
    saved = api.load_classifier("m").predict(data["texts"][:5])
    assert_allclose(saved.probabilities, trained.predict(data["texts"][:5]).probabilities)


def test_rows_sorted_by_label_are_learned_a_window_at_a_time_by_any_threads(
    monkeypatch, minibatches
):
    monkeypatch.setattr(features, "WINDOW_IDS", 500)
    monkeypatch.setattr(features, "PAGE_ROWS", 4)
    monkeypatch.setattr(fitting, "MOST_DEV_ROWS", 40)
    monkeypatch.setattr(learners, "WORK_FOR_THREADS", 0)
    labels, texts = zip(*sorted(zip(*reversed(topics(5, 400).values()), strict=True)), strict=True)
    for name, threads in ("a", 1), ("b", 16):
        found = api.train_classifier(texts=texts, labels=labels, output=name, threads=threads)
        assert found.report.test_accuracy == 1
    assert Path("a").read_bytes() == Path("b").read_bytes()


def test_the_table_has_a_bound(monkeypatch):
    monkeypatch.setattr(features, "MOST_ROWS", 300)
    trained = api.train_classifier(**topics(6, 300))
    assert len(trained.ngrams.buckets) <= 300 and trained.report.test_accuracy == 1


def test_max_size_bounds_the_file_and_keeps_what_tells(w2v, topic_file, minibatches):
    w2v("classify", topic_file, "-o", "whole")
    found = w2v("classify", topic_file, "-o", "small", "--max-size", "12k", "--json").json
    assert Path("small").stat().st_size <= 12_000 < Path("whole").stat().st_size / 2
    assert found["test_accuracy"] == 1
    assert w2v("classify", topic_file, "-o", "tiny", "--max-size", "6000").code == 0
    assert "no room to remember" in w2v("confusion-matrix", "tiny", topic_file).err
    for options in (["1K"], ["big"], ["0"], ["2M", "--classifier", "deep"]):
        assert w2v("classify", topic_file, "--max-size", *options).fails_with("--max-size", code=2)


def test_the_file_holds_no_word_and_no_vectors(w2v, reviews, vectors):
    w2v("classify", reviews, "--vectors", vectors, "-o", "m")
    assert not any(word in Path("m").read_bytes() for word in (b"story", b"good1", b"superb"))
    assert w2v("similar", "good", "--vectors", "m").fails_with("holds no vectors")


def test_an_answer_depends_on_nothing_but_its_text(monkeypatch):
    data = topics(6, 300)
    classifier = api.train_classifier(**data)
    texts = [*data["texts"][:20], "", "a\nb\r\x00\ud800 \u2028", "x" * 100_000, "y " * 50_000]
    together = classifier.predict(texts).probabilities
    assert np.isfinite(together).all() and classifier.predict([]).labels == []
    monkeypatch.setattr("w2vcli.corpus.encoder.MOST_CACHED_BYTES", 50)
    alone = [classifier.predict([text]).probabilities[0] for text in reversed(texts)]
    assert_allclose(alone[::-1], together, atol=1e-6)


def test_texts_of_invisible_characters_are_refused():
    with pytest.raises(api.W2vError, match="nothing visible"):
        api.train_classifier(texts=["\u200b" * n for n in range(1, 41)], labels=[0, 1] * 20)
