"""`w2v confusion-matrix`."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics

from w2vcli import api
from w2vcli.classify.text.confusion import ConfusionMatrix
from w2vcli.errors import W2vError, W2vWarning


@pytest.fixture
def mixed(write_csv):
    rows = [("great", "positive"), ("awful", "negative"), ("awful", "positive")]
    return write_csv("mixed.csv", [*rows, ("zzz", "positive"), ("good", "[/b]$x$\u202e")])


@settings(max_examples=25)
@pytest.mark.filterwarnings("ignore:A single label")
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("bcd")), min_size=1))
def test_the_figures_equal_scikit_learns(pairs):
    both = list(zip(*pairs, strict=True))
    found = api.confusion_matrix(pairs=pairs)
    assert found.matrix == metrics.confusion_matrix(*both).tolist()
    assert_allclose(found.row_shares, metrics.confusion_matrix(*both, normalize="true"))
    ours = list(found.per_class.values())
    theirs = metrics.precision_recall_fscore_support(*both, zero_division=0)
    assert_allclose(ours, list(zip(*theirs, strict=True)))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(*both))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(*both, average="macro"))


label_sets = st.lists(st.sampled_from("abc"), unique=True).map(tuple)


@settings(max_examples=25)
@given(st.lists(st.tuples(label_sets, label_sets), min_size=1))
def test_with_several_labels_a_row_every_label_counts(rows):
    rows = [*rows, (("a", "b", "c"), ())]
    found = ConfusionMatrix.of(*zip(*rows, strict=True))
    flags = [[[label in own for label in "abc"] for own in row] for row in rows]
    both = np.swapaxes(flags, 0, 1)
    for average, score in ("micro", found.micro_f1), ("macro", found.macro_f1):
        assert score == pytest.approx(metrics.f1_score(*both, average=average))
    right = [given[0] in truth if given else not truth for truth, given in rows]
    assert found.accuracy == pytest.approx(np.mean(right)) and found.counts.sum() == len(rows)


def test_a_row_that_rightly_gets_no_label_is_right(w2v):
    words = ["calm", "calm", "calm", "rusty", "noisy", "rusty noisy"] * 40
    texts = [f"{word} on day {day}" for day, word in enumerate(words)]
    labels = [[label for label in word.split() if label != "calm"] for word in words]
    model = api.train_classifier(texts=texts, labels=labels, vectors=None)
    found = api.confusion_matrix(
        model, texts=[f"so {word}" for word in words[:6]], labels=labels[:6]
    )
    assert found.labels == ["noisy", "rusty", "(none)"] and found.matrix[2] == [0, 0, 3]
    assert (found.accuracy, found.macro_f1, found.majority_baseline) == (1, 1, 0.5)
    assert not found.mistakes


def test_very_many_labels_get_their_scores_but_no_matrix():
    found = api.confusion_matrix(pairs=[(f"c{n}", f"c{n - n % 2}") for n in range(5002)])
    assert found.accuracy == 0.5 and found.macro_f1 == pytest.approx(1 / 3)
    assert found.to_json()["matrix"] is None and found.most_confused[0].rows == 1
    with pytest.raises(W2vError, match="5,002 labels are too many"):
        _ = found.matrix


def test_pairs_on_standard_input(w2v):
    run = w2v("confusion-matrix", stdin="truth\tprediction\n10\t2\t0.9\r\n\n2\t2\n10\t10.0\n")
    assert run.rows == [["2", "1", "0"], ["10", "1", "1"]]
    assert "Accuracy 66.7% on 3 rows" in run.err and "majority baseline 66.7%" in run.err


def test_a_spreadsheets_quotes_are_no_part_of_a_label():
    Path("pairs").write_text('"truth"\t"prediction"\n"a"\t"b"\nb\tb\n')
    assert api.confusion_matrix(pairs="pairs").matrix == [[0, 1], [0, 1]]


@pytest.mark.parametrize(("content", "message"), [("a\tb\na b\n", "line 2"), ("\n", "is empty")])
def test_bad_pairs(content, message):
    Path("pairs").write_text(content)
    with pytest.raises(W2vError, match=message):
        api.confusion_matrix(pairs="pairs")


def test_training_rows_are_scored_only_on_request(w2v, tested_model, reviews):
    tested_model.save(model := "m")
    assert w2v("confusion-matrix", model, reviews, "--json").json["total"] == 30
    run = w2v("confusion-matrix", model, reviews, "--json", "--all-rows")
    assert run.json["total"] == 300 and "270 of these 300 rows" in run.err


def test_predicting_the_training_rows_warns_even_if_quiet(w2v, model, reviews, mixed):
    warning = "rows, so the classifier will do worse"
    assert warning in w2v("predict", model, reviews, "--quiet").err
    assert warning in w2v("confusion-matrix", model, reviews, "--all-rows", "--quiet").err
    assert w2v("predict", model, mixed, "--quiet").err == ""
    with pytest.warns(W2vWarning, match=warning):
        list(api.predict(model, reviews))


def test_training_rows_are_known_after_sorting_and_adding(
    w2v, tested_model, review_rows, write_csv
):
    tested_model.save(model := "m")
    write_csv("sorted.csv", sorted([*review_rows, ("a new good row", "positive")]))
    assert w2v("confusion-matrix", model, "sorted.csv", "--json").json["total"] == 31


def test_mistakes_shares_and_a_label_that_the_model_lacks(w2v, model, mixed):
    found = w2v("confusion-matrix", model, mixed, "--json").json
    assert found["matrix"] == [[0, 0, 1], [0, 1, 0], [0, 2, 1]] and found["accuracy"] == 0.4
    assert [mistake["text"] for mistake in found["mistakes"]][2:] == ["zzz"]
    found = w2v("confusion-matrix", model, mixed, "--json", "--normalize", "--mistakes", 1).json
    assert found["matrix"][2] == [0, 2 / 3, 1 / 3] and len(found["mistakes"]) == 1


def test_a_terminal_gets_shading_and_labels_as_text(w2v, model, mixed, monkeypatch):
    for module in ("predict", "output"):
        monkeypatch.setattr(f"w2vcli.cli.{module}.on_terminal", lambda: True)
    for name, value in {"FORCE_COLOR": "1", "COLORTERM": "truecolor", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = w2v("confusion-matrix", model, mixed).out
    assert len(set(re.findall(r"48;2;[\d;]+m", out))) == 4  # shares of 0, 1/3, 2/3 and 1
    assert r"[/b]$x$\u202e" in out and "Most confident mistakes" in out and "precision" in out


def test_pictures(w2v, model, mixed):
    assert w2v("confusion-matrix", model, mixed, "-o", "m.png").code == 0
    assert Path("m.png").read_bytes().startswith(b"\x89PNG")
    w2v("confusion-matrix", model, mixed, "-o", "m.svg", "--normalize")
    picture = Path("m.svg").read_text(encoding="utf-8")
    assert ">67%<" in picture and r">[/b]$x$\u202e<" in picture


def test_data_that_does_not_go_with_the_model(w2v, model, write_csv):
    write_csv("d.csv", [("good", 1), ("bad", 0)])
    assert w2v("confusion-matrix", model, "d.csv").fails_with("none of the classifier's")
    assert w2v("confusion-matrix", model).fails_with("MODEL and DATA", code=2)
