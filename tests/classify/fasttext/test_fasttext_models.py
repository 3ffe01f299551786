"""Predicting with fastText's files, against a naive oracle and, if it is there, the program."""

import gzip
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sample_fasttext import WORDS, Sample

from w2vcli import api
from w2vcli.classify import predictions

PIECES = [*WORDS[1:], "cats", "Zürich", "東京都", "__label__é1", "__label__new", "x" * 40]
RANDOM = np.random.default_rng(1)
TEXTS = ["", " ", "unknown", "a\0cat\tdog\vthe"]
TEXTS += [" ".join(RANDOM.choice(PIECES, size)) for size in RANDOM.integers(1, 7, 60)]
NGRAMS = {"word_ngrams": 3, "lengths": (1, 4)}
SMALLEST = NGRAMS | {"quantised": True, "norms": True, "quantised_outputs": True, "pruned": True}
SHAPES = pytest.mark.parametrize("shape", [{}, NGRAMS, {"quantised": True} | NGRAMS, SMALLEST])
LOSSES = pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])


@LOSSES
@SHAPES
def test_probabilities_and_ranks_are_the_oracles(loss, shape):
    sample = Sample(loss, **shape)
    found = api.load_classifier(sample.write()).predict(TEXTS, k=3, threshold=0.1)
    expected = np.array([sample.probabilities(text) for text in TEXTS])
    assert found.classes == sample.labels
    np.testing.assert_allclose(found.probabilities, expected, atol=1e-4)
    for row, truth in zip(found, expected, strict=True):
        best = sorted(truth[truth >= 0.1], reverse=True)[:3]
        assert row.probabilities == pytest.approx(best, abs=1e-4)
        assert [truth[sample.labels.index(name)] for name in row.labels] == pytest.approx(best)


@pytest.mark.skipif(not shutil.which("fasttext"), reason="needs the fasttext program")
@LOSSES
@pytest.mark.parametrize(("k", "threshold"), [(1, 0), (4, 0), (40, 0.2)])
def test_labels_come_in_the_programs_order_even_if_they_tie(w2v, loss, k, threshold):
    path = Sample(loss, labels=30, **SMALLEST).write()
    Path("texts").write_text("\n".join([*TEXTS, ""]), encoding="utf-8")
    command = ["fasttext", "predict-prob", path, "texts", str(k), str(threshold)]
    theirs = subprocess.check_output(command, encoding="utf-8").splitlines()
    ours = w2v("predict", path, "texts", "-k", k, "--threshold", threshold, "--encoding", "utf-8")
    for row, line in zip(ours.rows, map(str.split, theirs), strict=True):
        assert row[::2] == (line[::2] or [""])
        assert list(map(float, row[1::2])) == pytest.approx(list(map(float, line[1::2])), abs=1e-4)


def test_the_command_gives_a_row_for_each_line(w2v):
    sample = Sample(**NGRAMS)
    Path("texts").write_text("the cat\n\ndog </s> naïve", encoding="utf-8")
    expected = [sample.probabilities(text) for text in ("the cat", "", "dog </s> naïve")]
    rows = w2v("predict", sample.write(), "texts").rows
    assert [label for label, _ in rows] == [sample.labels[p.argmax()] for p in expected]
    assert [float(p) for _, p in rows] == pytest.approx([p.max() for p in expected], abs=1e-4)
    rows = w2v("predict", "model.bin", "texts", "-k", 9, "--threshold", 0.05).rows
    assert [len(row) for row in rows] == [2 * (p >= 0.05).sum() for p in expected]
    assert w2v("predict", "model.bin", "texts", "--threshold", 1).out == "\n" * 3
    first = w2v("predict", "model.bin", "texts", "--json").json[0]
    assert list(first["probabilities"].values()) == pytest.approx(expected[0], abs=1e-4)


def test_a_text_with_no_row_has_no_label():
    found = api.load_classifier(Sample(words=WORDS[1:]).write()).predict(["zzz", "cat\ndog"])
    assert found[0].labels == [] and found.labels[0] == "" and found[1].probability > 0


@pytest.mark.parametrize("loss", ["softmax", "ova"])
def test_threads_and_forgetting_words_change_nothing(monkeypatch, loss):
    path = Sample(loss, **NGRAMS).write()
    expected = api.load_classifier(path).predict(TEXTS).probabilities
    monkeypatch.setattr(predictions, "BATCH_CHARACTERS", 30)
    monkeypatch.setattr("w2vcli.corpus.encoder.MOST_CACHED_NUMBERS", 100)
    model = api.load_classifier(path)
    np.testing.assert_array_equal(model.predict(TEXTS).probabilities, expected)
    assert len(model.predict([])) == 0


def test_a_confusion_matrix_matches_labels_without_their_prefix(w2v, write_csv):
    sample, texts = Sample(**NGRAMS), list(dict.fromkeys(TEXTS[4:]))
    write_csv("rows.csv", [(text, f"é{sample.probabilities(text).argmax()}") for text in texts])
    found = w2v("confusion-matrix", sample.write(), "rows.csv", "--json").json
    assert found["accuracy"] == 1


def test_other_files_of_fasttext_are_named(w2v):
    Path("texts").write_text("cat\n")
    assert w2v("predict", Sample(labels=0).write(), "texts").fails_with("but no classifier")
    Path("model.gz").write_bytes(gzip.compress(Sample().data))
    assert w2v("predict", "model.gz", "texts").fails_with("decompressed")


@pytest.mark.parametrize("shape", [NGRAMS, SMALLEST])
def test_a_cut_file_is_one_error(shape):
    data = Sample(**shape).data
    for size in [*range(4, 500, 7), *range(500, len(data), 197), len(data) - 1]:
        Path("cut").write_bytes(data[:size])
        with pytest.raises(api.W2vError, match="damaged or cut"):
            api.load_classifier("cut")


def test_batches_that_threads_answer_stay_in_order(monkeypatch):
    monkeypatch.setattr("w2vcli.classify.text.predict.BATCH_TEXTS", 3)
    model = api.load_classifier(Sample(**NGRAMS).write())
    assert list(api.predict(model, TEXTS, k=2)) == list(model.predict(TEXTS, k=2))
