"""`w2v predict --explain`."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest

from w2vcli import api

RELEASED = Path(__file__).parents[2] / "released"
TEXTS = [
    "The film was good, good and dull!",
    "",
    "zzz",
    "awful plain " * 3,
    "好 warm\xa0okay",
]


@pytest.fixture(scope="module")
def negations():
    """`not` turns the meaning round, so that no word tells anything alone."""
    rows = [
        (f"{start} {'not ' * turned}{word} {end}", "yes" if (word == "fine") != turned else "no")
        for start in ("it is", "that was", "we think", "really", "so")
        for end in ("today", "at last", "again", "here", "for me", "now")
        for word in ("fine", "bad")
        for turned in (False, True)
    ]
    texts, labels = zip(*rows, strict=True)
    return api.train_classifier(texts=texts, labels=labels, vectors=None, ngrams=3)


@pytest.mark.parametrize("name", ["ngrams", "with-vectors", "pruned", "frozen", "tags"])
def test_the_evidence_and_the_bias_add_up_to_the_score(name):
    model = api.load_classifier(RELEASED / f"64b3b37/{name}.w2v")
    scores = model.scores(TEXTS)[0]
    for found, own in zip(api.predict(model, TEXTS, explain=True), scores, strict=True):
        given = np.isin(model.labels, found.labels)
        expected = own[given].sum() - (0 if model.multi_label else own[~given].mean())
        weights, why = [weight for _, weight in found.explanation.evidence], found.explanation
        assert why.score == pytest.approx(expected, abs=1e-4)
        assert why.bias + sum(weights) == pytest.approx(why.score, abs=1e-4)
        assert weights == sorted(weights, reverse=True)
    assert model.predict([""], explain=True)[0].explanation.evidence == []
    assert not model.predict([], explain=True)


def test_they_add_up_with_so_many_classes_that_each_has_a_code():
    texts = [f"w{n} and v{n} {end}" for n in range(260) for end in "abcdefghij"]
    labels = [text.split()[0] for text in texts]
    model = api.train_classifier(texts=texts, labels=labels, vectors=None)
    [found] = api.predict(model, ["so w17 and v17"], explain=True)
    why = found.explanation
    assert model.ngrams.signs.size and "17" in why.evidence[0].text
    assert why.bias + sum(weight for _, weight in why.evidence) == pytest.approx(
        why.score, abs=1e-3
    )


def test_words_that_count_only_together_are_one_phrase(negations):
    [found] = api.predict(negations, ["so not bad today"], explain=True)
    why = found.explanation
    assert found.label == "yes" and why.evidence[0].text == "not bad"
    total = why.bias + sum(weight for _, weight in why.evidence)
    assert 1 / (1 + np.exp(-total)) == pytest.approx(found.probability, abs=1e-4)


def test_chinese_is_explained_in_words():
    rows = [
        (f"{n}号的{food}{word}", word)
        for n in range(20)
        for food in ("米饭", "面条")
        for word in ("难吃", "新鲜")
    ]
    texts, labels = zip(*rows, strict=True)
    model = api.train_classifier(texts=texts, labels=labels, vectors=None)
    [found] = api.predict(model, ["今天，难吃"], explain=True)
    assert found.explanation.because.startswith("难吃")


def test_lines_tables_and_json_give_the_reasons(w2v):
    model = RELEASED / "64b3b37/ngrams.w2v"
    Path("lines").write_text("zzz awful.\n\n")
    assert [row[2] for row in w2v("predict", model, "lines", "--explain").rows] == ["awful", ""]
    assert w2v("predict", model, "lines", "--explain", "--threshold", 1).out == "\n\n"
    first, _ = w2v("predict", model, "lines", "--explain", "--json").json
    assert first["evidence"][0]["text"] == "awful" and first["score"] > first["bias"]
    Path("rows.csv").write_text("id,text\n1,zzz awful.\n2,\n")
    rows = csv.DictReader(io.StringIO(w2v("predict", model, "rows.csv", "--explain").out))
    assert [row["because"] for row in rows] == ["awful", ""]


@pytest.mark.parametrize("name", ["64b3b37/deep", "64b3b37/tagger", "0.1.0/tuned"])
def test_other_kinds_are_refused_before_any_text_is_read(w2v, name):
    run = w2v("predict", RELEASED / f"{name}.w2v", "not read", "--explain")
    assert run.fails_with("--explain needs a linear classifier", code=2)
