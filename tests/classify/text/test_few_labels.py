"""Cross-validation, its interval, groups, balance, rows without a label, and `audit`."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from w2vcli import api
from w2vcli.classify.splitting import split_dataset
from w2vcli.classify.text import fitting, train
from w2vcli.errors import W2vWarning
from w2vcli.io.labelled.reading import read_dataset
from w2vcli.io.options import LabelOptions

pytestmark = pytest.mark.filterwarnings("ignore:This is no more accurate")
WORDS = np.array(
    ["".join(w) for w in np.random.default_rng(0).choice(list("abcdefghik"), (900, 6))]
)


def noisy(rows, seed=0, shares=(0.5, 0.5), cues=0.3):
    """That share of a text's words are among its class's twenty."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(shares), rows, p=shares)
    own = 20 * labels[:, None] + rng.integers(20, size=(rows, 5))
    ids = np.where(rng.random(own.shape) < cues, own, rng.integers(120, size=own.shape))
    return {"texts": list(map(" ".join, WORDS[ids])), "labels": labels.tolist()}


def documents(count, seed=0):
    """Passages of documents that have words of their own, and a label that means nothing."""
    rng = np.random.default_rng(seed)
    return [
        (f"d{n}", " ".join(rng.choice(WORDS[8 * n : 8 * n + 8], 5)), label)
        for n, label in enumerate(rng.permutation(["yes", "no"] * (count // 2)))
        for _ in range(6)
    ]


def test_few_rows_are_all_scored_and_all_trained_on():
    classifier, fresh = api.train_classifier(**noisy(200)), noisy(2000, seed=1)
    found = classifier.report.to_json()
    assert [found[name] for name in ("folds", "test_rows", "train_rows")] == [10, 200, 200]
    assert len(classifier.origin.trained) == 200
    low, high = found["interval"]
    accuracy = api.confusion_matrix(classifier, **fresh).accuracy
    assert 0.7 < low < accuracy < high < low + 0.15


def test_the_training_file_is_scored_by_its_folds(w2v, write_csv):
    """The model itself knows these rows by heart."""
    data = write_csv("d.csv", zip(*noisy(200, cues=0.15).values(), strict=True))
    fair = w2v("classify", data, "-o", "m", "--json").json["test_accuracy"]
    run = w2v("confusion-matrix", "m", data, "--json")
    assert run.json["accuracy"] == fair and run.json["total"] == 200 and "warning" not in run.err
    sure = w2v("confusion-matrix", "m", data, "--json", "--threshold", 0.65).json
    assert 0 < sure["coverage"] < 1 and fair < sure["accuracy"] < 1
    run = w2v("confusion-matrix", "m", data, "--json", "--all-rows")
    assert run.json["accuracy"] > fair + 0.1 and "warning: 200 of these 200" in run.err


def test_the_class_that_has_more_long_texts_does_not_win_every_common_word():
    def mixed(rows, seed):
        rng, labels, texts = np.random.default_rng(seed), [0, 1] * (rows // 2), []
        for label, size in zip(labels, rng.choice([8, 8, 8, 300], rows), strict=True):
            is_cue, cues = rng.random(size) < 0.15, 20 * label + rng.integers(20, size=size)
            texts.append(" ".join(WORDS[np.where(is_cue, cues, rng.integers(40, 900, size=size))]))
        return {"texts": texts, "labels": labels}

    classifier = api.train_classifier(**mixed(40, seed=2))
    assert api.confusion_matrix(classifier, **mixed(200, seed=99)).accuracy > 0.78


def test_labels_that_mean_nothing_score_no_better_than_chance():
    scores = [api.train_classifier(**noisy(100, seed, cues=0)).report for seed in range(6)]
    assert np.mean([report.test_accuracy for report in scores]) < 0.55


def test_a_test_part_gets_wilsons_interval_and_no_folds():
    report = api.train_classifier(**noisy(100), test=tuple(noisy(300, seed=1).values())).report
    expected = binomtest(round(300 * report.test_accuracy), 300).proportion_ci(method="wilson")
    assert report.folds == 0 and report.test.interval == pytest.approx(expected, abs=1e-4)


def test_folds_can_be_asked_of_many_rows_and_threads_change_nothing(w2v, write_csv, monkeypatch):
    for module in (train, fitting):
        monkeypatch.setattr(module, "FEW_ROWS", 100)
    data = write_csv("d.csv", zip(*noisy(200).values(), strict=True))
    plain = w2v("classify", data, "--json").json
    one, many = (
        w2v("classify", data, "--json", "--folds", 2, "--threads", n, "-o", n).json for n in (1, 16)
    )
    assert (plain["folds"], plain["test_rows"], one["folds"], one["test_rows"]) == (0, 20, 2, 200)
    assert one["test_accuracy"] == many["test_accuracy"] > 0.7
    assert Path("1").read_bytes() == Path("16").read_bytes()


def test_an_id_that_settles_the_label_keeps_its_rows_together(w2v, write_csv):
    data = write_csv("d.csv", documents(60), ("report", "text", "label"))
    run, leaking = (
        w2v("classify", data, "--json"),
        w2v("classify", data, "--json", "--group-column", "none"),
    )
    assert "same report stay in one part (60 groups)" in run.err
    assert run.json["test_accuracy"] < 0.65 and leaking.json["test_accuracy"] > 0.95
    assert np.ptp(run.json["interval"]) > 0.18  # as for 60 rows, and not for 360


@pytest.mark.parametrize("names", ["abcdef", ["yes", "no"]])
def test_ids_are_found_across_files_and_in_files_of_one_class(w2v, write_csv, names):
    rows = documents(30)
    for at, name in enumerate(names):
        own = [row[:2] for row in rows if row[2] == name] or rows[at::6]
        write_csv(f"{name}.csv", own, ("report", "text", "label")[: len(own[0])])
    assert "(30 groups)" in w2v("classify", *(f"{name}.csv" for name in names)).err


def test_the_numbers_of_each_files_rows_do_not_displace_an_id(w2v, write_csv):
    rows = sorted(documents(60), key=lambda row: row[2])
    for at in range(10):
        own = [*rows[18 * at :][:18], *rows[180 + 18 * at :][:18]]
        numbered = [(n, *row) for n, row in enumerate(own)]
        write_csv(f"batch{at}.csv", numbered, ("row", "report", "text", "label"))
    assert "same report stay" in w2v("classify", *Path().glob("batch*.csv")).err


@pytest.mark.parametrize(("default", "others"), [("yes", [""]), (0, range(1, 100))])
def test_a_default_value_keeps_no_class_out_of_the_test_part(write_csv, default, others):
    pairs = enumerate(zip(*noisy(400).values(), strict=True))
    rows = [(default if y else others[n % len(others)], x, y) for n, (x, y) in pairs]
    data = read_dataset([write_csv("d.csv", rows, ("refund", "text", "label"))], LabelOptions())
    assert min(split_dataset(data, seed=1).test.class_sizes[label] for label in "01") > 10


def test_a_document_under_two_ids_stays_together(w2v, write_csv):
    rows = [(prefix + name, *rest) for prefix in "ab" for name, *rest in documents(60)]
    run = w2v("classify", write_csv("d.csv", rows, ("report", "text", "label")), "--json")
    assert run.json["test_accuracy"] < 0.65 and "near-copy" not in run.err


def test_a_text_that_all_documents_have_does_not_join_them_all(w2v, write_csv):
    rows = documents(60) + [(name, "kind regards", label) for name, _, label in documents(60)[::6]]
    run = w2v("classify", write_csv("d.csv", rows, ("report", "text", "label")), "--json")
    assert run.json["folds"] == 5 and "near-copy in another group" in run.err


def test_another_column_groups_rows_only_if_it_is_named(w2v, write_csv):
    rows = [(f"u{n % 30}", *row) for n, row in enumerate(zip(*noisy(150).values(), strict=True))]
    data = write_csv("d.csv", rows, ("user", "text", "label"))
    assert "stay in one part" not in w2v("classify", data).err
    assert "(30 groups)" in w2v("classify", data, "--group-column", "user").err
    write_csv("d.csv", [(user[-1] < "5", *rest) for user, *rest in rows], ("user", "text", "label"))
    assert w2v("classify", data, "--group-column", "user").fails_with("too few groups")


def test_texts_that_differ_in_a_number_stay_together():
    templates = documents(60)[::6]
    texts = [
        f"Ticket #{6 * at + n}: {text}"
        for at, (_, text, _) in enumerate(templates)
        for n in range(6)
    ]
    labels = np.repeat([label for *_, label in templates], 6)
    assert api.train_classifier(texts=texts, labels=labels).report.test_accuracy < 0.7


def test_classes_of_one_template_are_split_with_a_warning():
    texts = [f"{verb} {n}" for n in range(20) for verb in ("pay", "refund")]
    with pytest.warns(W2vWarning, match="only one or two texts"):
        assert api.train_classifier(texts=texts, labels=[0, 1] * 20).report.test_accuracy == 1


def test_balance_finds_a_small_class_and_is_advised(w2v, write_csv):
    data = write_csv("d.csv", zip(*noisy(3000, 0, (0.93, 0.07), 0.15).values(), strict=True))
    fresh = noisy(3000, 1, (0.93, 0.07), 0.15)
    assert "--balance would add" in w2v("classify", data, "-o", "plain").err
    assert "--balance" not in w2v("classify", data, "-o", "even", "--balance").err
    plain, even = (api.confusion_matrix(name, **fresh) for name in ("plain", "even"))
    assert even.per_class["1"].recall > plain.per_class["1"].recall + 0.15
    assert even.macro_f1 > plain.macro_f1 + 0.02


def test_rows_without_a_label_teach_words_that_no_labelled_row_has(monkeypatch):
    monkeypatch.setitem(train.OWN_VECTORS, "dim", 24)  # whose kernels other tests compile
    rng, sides = np.random.default_rng(0), np.arange(660) % 2
    ids = 30 * sides[:, None] + rng.integers(30, size=(660, 8))
    ids[:60] = ids[:60] % 15 + 30 * sides[:60, None]
    texts = [*(" ".join(WORDS[row[:2]]) for row in ids[:60]), *map(" ".join, WORDS[ids[60:]])]
    unseen = [*WORDS[15:30], *WORDS[45:60]]

    def accuracy(rows):
        labels = [*sides[:60], *[None] * (rows - 60)]
        found = api.train_classifier(texts=texts[:rows], labels=labels, threads=1).predict(unseen)
        return np.mean(np.equal(found.labels, ["0"] * 15 + ["1"] * 15))

    with pytest.warns(W2vWarning):
        assert accuracy(60) < 0.8 < 0.9 < accuracy(660)


def test_pruning_leaves_the_probabilities_calibrated():
    data, fresh = noisy(3000, shares=[0.25] * 4, cues=0.5), noisy(2000, 1, [0.25] * 4, 0.5)
    classifier = api.train_classifier(**data, max_size="5K")
    found = classifier.predict(fresh["texts"])
    accuracy = np.mean(np.array(found.labels, int) == fresh["labels"])
    assert np.mean(found.confidences) == pytest.approx(accuracy, abs=0.06)


def test_audit_finds_changed_labels_and_keeps_their_rows(w2v, write_csv):
    texts, labels = noisy(240, shares=[1 / 3] * 3, cues=1).values()
    changed = [17, 100, 203]
    given = [(label + (row in changed)) % 3 for row, label in enumerate(labels, 1)]
    given[4] = ""  # a row that is left out still has a number
    data = write_csv(
        "d.csv", zip(range(1001, 1241), texts, given, strict=True), ("id", "text", "label")
    )
    rows = w2v("audit", data).rows
    assert sorted(row[:3] + row[4:] for row in rows) == sorted(
        [str(row), str(given[row - 1]), str(labels[row - 1]), texts[row - 1]] for row in changed
    )
    assert w2v("audit", data, "-n", 20, "-o", "out.csv").out == ""
    header, *saved = csv.reader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert header == ["row", "id", "text", "label", "suggested", "probability"] and len(saved) == 20
    assert all(int(row[1]) == 1000 + int(row[0]) for row in saved)
    assert [row[0] for row in saved[:3]] == [row[0] for row in rows]
    assert sorted(saved, key=lambda row: float(row[5])) == saved
    assert w2v("audit", data, "-o", data).fails_with("is an input")


def test_audit_seldom_doubts_right_labels_among_many_classes():
    assert api.audit(**noisy(300, shares=[1 / 30] * 30, cues=0.6)).probably_wrong < 10


def test_audit_names_the_file_among_several(w2v, write_csv):
    texts, labels = noisy(120, cues=1).values()
    labels[66] = 1 - labels[66]
    rows = list(zip(texts, labels, strict=True))
    files = write_csv("a.csv", rows[:60]), write_csv("b.csv", rows[60:])
    assert w2v("audit", *files, "-n", 1).rows[0][0] == "b.csv:7"
    [worst] = w2v("audit", *files, "-n", 1, "-o", "out.csv", "--json").json["rows"]
    assert (worst["file"], worst["row"]) == ("b.csv", 7) and "b.csv,7," in Path(
        "out.csv"
    ).read_text()


def test_audit_finds_a_missing_one_of_several_labels():
    rng = np.random.default_rng(0)
    labels = [sorted(rng.choice(WORDS[:4], 2, False).tolist()) for _ in range(150)]
    texts = [" ".join([*own, rng.choice(WORDS[4:])]) for own in labels]
    whole, labels[9] = labels[9], labels[9][:1]
    [worst] = api.audit(texts=texts, labels=labels, n=1).rows
    assert (worst.row, sorted(worst.suggested.split("|"))) == (10, whole)


def test_audit_refuses_options_that_it_would_ignore():
    with pytest.raises(api.UsageError, match="no setting `binary`"):
        api.audit(**noisy(20), binary=True)
