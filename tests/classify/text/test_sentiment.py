"""`w2v sentiment`, from the command line."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

from w2vcli.classify.splitting import split_dataset
from w2vcli.classify.text.pooled import EncodedSplit, with_phrases
from w2vcli.io.labelled.reading import read_dataset
from w2vcli.io.options import LabelOptions

both_kinds = pytest.mark.parametrize("kind", ["linear", "deep"])


@pytest.fixture
def sentiment(w2v, vectors):
    return lambda *arguments: w2v(
        "sentiment", "--vectors", vectors, "--json", "--folds", 2, *arguments
    )


@pytest.fixture
def negations(write_csv):
    """Both classes have the same words. Only the pair `not good` or `not bad` tells them apart."""
    rows = [
        (f"name{n} not {one} and {other}", label)
        for n in range(100)
        for one, other, label in (("bad", "good", "positive"), ("good", "bad", "negative"))
    ]
    return write_csv("negations.csv", rows)


@both_kinds
def test_the_vectors_carry_over_to_unseen_words(sentiment, reviews, noise, kind):
    options = reviews, "--classifier", kind, "--fine-tune", "never"
    found = sentiment(*options).json
    assert found["test_accuracy"] == found["macro_f1"] == found["dev_accuracy"] == 1
    assert (found["examples"], found["majority_baseline"], found["fine_tuned"]) == (300, 0.5, False)
    assert sentiment(*options, "--vectors", noise).json["test_accuracy"] < 0.75
    assert not list(Path().iterdir())  # nothing is saved without -o


@both_kinds
def test_auto_fine_tunes_when_pairs_of_words_hold_the_answer(sentiment, negations, kind):
    run = sentiment(negations, "--classifier", kind)
    assert run.json["fine_tuned"] and run.json["test_accuracy"] == 1
    assert "Fine-tuned: it lowers the held-out loss" in run.err
    assert sentiment(negations, "--classifier", kind, "--ngrams", 1).json["test_accuracy"] < 0.75


@both_kinds
def test_auto_stays_frozen_when_training_words_mislead(sentiment, write_csv, kind):
    def rows(numbers, cues):
        sides = ("good", "positive", cues[0]), ("bad", "negative", cues[1])
        return [(f"{word}{n} {cue}", label) for n in numbers for word, label, cue in sides]

    write_csv("train.csv", rows(range(100), ["xx xy xz", "yy yx yz"]))
    write_csv("dev.csv", rows(range(100, 120), ["yy yx yz", "xx xy xz"]))
    options = "train.csv", "--dev", "dev.csv", "--test", "dev.csv", "--classifier", kind
    run = sentiment(*options)
    assert not run.json["fine_tuned"] and "Frozen:" in run.err and run.json["dev_rows"] == 40
    assert sentiment(*options, "--fine-tune", "always").json["fine_tuned"]


@both_kinds
def test_a_seed_gives_the_same_file_and_the_file_the_same_score(w2v, sentiment, write_csv, kind):
    rng = np.random.default_rng(0)
    rows = [(f"good{rng.integers(9)} bad{n % 7} film{n}", "abc"[n % 7 % 3]) for n in range(90)]
    options = write_csv("d.csv", rows[20:]), "--test", write_csv("t.csv", rows[:20])
    options += "--classifier", kind, "--fine-tune", "always"
    first, *_ = [sentiment(*options, "--seed", s, "-o", n).json for n, s in enumerate([1, 1, 2])]
    assert Path("0").read_bytes() == Path("1").read_bytes() != Path("2").read_bytes()
    assert (
        w2v("confusion-matrix", "0", "t.csv", "--json").json["accuracy"] == first["test_accuracy"]
    )


@both_kinds
def test_the_saved_model_is_the_one_that_the_sweep_chose(w2v, sentiment, write_csv, reviews, kind):
    rows = [(f"the good{n} bad{n} film", "positive") for n in range(9)]
    Path("dev.txt").write_text("\n".join(text for text, _ in rows))
    options = "--dev", write_csv("dev.csv", rows), "--classifier", kind, "--fine-tune", "always"
    sweep = sentiment(reviews, *options, "-o", "m").json["sweep"]
    [chosen] = [trial for trial in sweep if trial["chosen"]]
    found = [
        row["probabilities"]["positive"] for row in w2v("predict", "m", "dev.txt", "--json").json
    ]
    assert chosen["dev_loss"] == min(trial["dev_loss"] for trial in sweep)
    assert -np.log(found).mean() == pytest.approx(chosen["dev_loss"], abs=1e-3)


def test_every_labelled_case_trains_with_no_options(sentiment, cases):
    for path in (cases / "labelled").iterdir():
        found = sentiment(path).json
        assert (found["examples"], found["labels"]) == (12, ["negative", "positive"])


def test_trees_keep_their_split_and_binary_drops_the_middle(w2v, sentiment):
    words = ["bad", "bad", "name", "good", "good"]
    Path("sst").mkdir()
    for name, numbers in {"train": range(20), "dev": range(20, 23), "test": range(23, 27)}.items():
        trees = (
            f"({k} (2 a) ({k} {words[k]}{n + 50 * (k % 2)}))" for k, n in product(range(5), numbers)
        )
        Path(f"sst/{name}.txt").write_text("\n".join(trees))
    assert sentiment("sst").json["labels"] == list("01234")
    run = sentiment("sst", "--binary", "--classifier", "deep", "-o", "m")
    assert (run.json["test_rows"], run.json["test_accuracy"], run.json["examples"]) == (16, 1, 135)
    assert "Left out 27 neutral rows" in run.err and "80 labelled phrases" in run.err
    for data in ("sst", "sst/test.txt"):
        assert w2v("confusion-matrix", "m", data).rows == [
            ["negative", "8", "0"],
            ["positive", "0", "8"],
        ]


def test_no_phrase_of_a_held_out_row_is_trained_on(planted):
    Path("trees").write_text("".join(f"({n % 2} (0 a) (1 good{n}))\n" for n in range(40)))
    split = split_dataset(read_dataset(["trees"], LabelOptions()), seed=1)
    task = with_phrases(EncodedSplit(split, planted))
    assert {task.texts[row] for row in task.phrases} == {"a"} | {e.text[2:] for e in split.train}


def test_a_test_label_that_training_lacks_is_an_error(sentiment, reviews, write_csv):
    run = sentiment(reviews, "--test", write_csv("t.csv", [("good", "Positive"), ("a", "mixed")]))
    assert run.json["test_accuracy"] == 0.5 and "count as errors" in run.err


def test_unseen_words_are_composed_and_counted(sentiment, reviews, write_csv):
    rows = [("gooood", "positive"), ("baddish zzz", "negative")]
    run = sentiment(reviews, "--test", write_csv("t.csv", rows), "--fine-tune", "never")
    assert run.json["test_accuracy"] == 1 and run.json["unknown_rate"] == 3 / 1203
    assert "2 composed from subwords, 1 without a vector" in run.err


def test_emoji_are_learned_although_the_tokenizer_drops_them(sentiment, write_csv):
    rows = [(f"name{n} {face}", face) for n in range(50) for face in "😀😢"]
    assert sentiment(write_csv("d.csv", rows)).json["test_accuracy"] == 1


def test_vectors_of_another_language_are_refused(sentiment, write_csv):
    write_csv("d.csv", [(f"очень хорошо {n}", n % 2) for n in range(20)])
    run = sentiment("d.csv", "-o", "m", "--fine-tune", "never")
    assert run.fails_with("cover almost none of the text") and not Path("m").exists()
    assert "Left the vectors out" in sentiment("d.csv").err


def test_named_columns_are_remembered_by_the_model(w2v, sentiment, review_rows, write_csv):
    write_csv("d.csv", [(t, t, k, len(t) % 3) for t, k in review_rows], ("a", "b", "c", "d"))
    assert sentiment("d.csv").fails_with("--label-column")
    assert sentiment("d.csv", "--label-column", "c").fails_with("--text-column")
    assert sentiment("d.csv", "--text-column", "b", "--label-column", "c", "-o", "m").code == 0
    assert w2v("confusion-matrix", "m", "d.csv", "--json").json["accuracy"] == 1


def test_piped_output_and_the_sweep(w2v, reviews, vectors):
    run = w2v("sentiment", reviews, "--vectors", vectors, "--plot", "sweep.svg")
    assert dict(run.rows)["test_accuracy"] == "1.0000" and run.err.count("chosen") == 1
    assert ">fine-tuned<" in Path("sweep.svg").read_text(encoding="utf-8")
    assert w2v("sentiment", reviews, "--vectors", vectors, "--quiet").err == ""


def test_no_input_is_replaced(sentiment, review_rows, write_csv, vectors):
    Path("data").mkdir()
    write_csv("data/all", review_rows)
    for output in ("data/all", vectors):
        assert sentiment("data", "-o", output).fails_with("is an input")
