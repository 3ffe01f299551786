"""Labelled data as competitions, hubs and spreadsheets hand it out."""

import csv
import gzip
import io
import json
import logging
import re
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from w2vcli.classify.calibration import label_bags
from w2vcli.classify.splitting import split_dataset
from w2vcli.errors import W2vError, W2vWarning
from w2vcli.io.labelled import reading
from w2vcli.io.labelled.reading import load_dataset, read_dataset
from w2vcli.io.options import LabelOptions
from w2vcli.io.texts import open_texts

TEXTS = [f"the soup of day {n} was fine" for n in range(60)]


def read(*paths, **options):
    return read_dataset(paths, LabelOptions(**options))


def examples_of(texts, labels):
    return load_dataset([], texts, labels, LabelOptions()).train


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):  # a short column is repeated
        cells = (list(values) * len(TEXTS) for values in content.values())
        rows = list(zip(*cells, strict=False))[: len(TEXTS)]
        csv.writer(text := io.StringIO()).writerows([content, *rows])
        content = text.getvalue()
    Path(name).write_bytes(content.encode())
    return name


def label_sets(examples):
    return [set(examples.label_sets[code]) for code in examples.codes]


def labelled(*cells):
    return read(write("d.csv", {"text": TEXTS, "label": cells})).train


@pytest.fixture
def forms(cases, caplog):
    caplog.set_level(logging.INFO)
    return cases / "labelled-forms"


@pytest.mark.parametrize(
    "name", ["rows.parquet", "rows.xlsx", "rows.zip", "parallel-files", "unlabelled-test"]
)
def test_every_form_holds_the_clean_files_rows(forms, name):
    clean = read(forms / "clean.csv").train
    assert clean.class_sizes == {"positive": 30, "negative": 30}
    assert sorted(read(forms / name).examples) == sorted(clean)


def test_a_title_goes_with_its_body(forms):
    path = forms / "title-and-body.csv"
    assert next(iter(read(path).train)).text == "lovely food here the soup at the café"
    [first, *_] = read(path, text_column=["body", "title"]).train
    assert first.text == "the soup at the café lovely food here"


def test_two_plausible_label_columns_are_a_question(forms):
    with pytest.raises(W2vError, match=r"Target, Stance.*`label_column`"):
        read(forms / "stance.tsv")
    assert set(read(forms / "stance.tsv", label_column="Stance").class_sizes) == {
        "positive",
        "negative",
    }
    with pytest.raises(W2vError, match="sentiment, emotion"):
        read(write("d.csv", {"text": TEXTS, "sentiment": "ab", "emotion": "xyz"}))
    with pytest.raises(W2vError, match="urgent, spam"):
        read(write("d.csv", {"text": TEXTS, "urgent": "01", "spam": "001"}))


@pytest.mark.parametrize(
    "others",
    [
        {"keyword": ["fire", "flood", "wind"], "target": "01"},
        {"airline_sentiment": "01", "split": ["train", "train", "test"]},
        {"label": "01", "topic": "xyz"},
        {"airline_sentiment": "01", "airline": "xyz"},
        {"mood": "01", "posted": ["2020-01-01", "2020-01-02", "2020-01-03"]},
    ],
)
def test_a_clear_label_column_is_no_question(others):
    assert read(write("d.csv", {"text": TEXTS} | others)).class_sizes == {"0": 30, "1": 30}


def test_a_long_file_sorted_by_label_is_not_read_by_another_column(monkeypatch):
    monkeypatch.setattr(reading, "_SAMPLE_ROWS", 10)
    with pytest.raises(W2vError, match="mood, day"):
        read(write("d.csv", {"text": TEXTS, "mood": "a", "day": "1234567"}))


def test_scores_are_not_classes_but_half_stars_are(forms):
    with pytest.raises(W2vError, match="scores, not classes"):
        split_dataset(read(forms / "bad-scores.csv"), seed=1)
    with pytest.raises(W2vError, match="scores, not classes"):
        split_dataset(read(write("d.csv", {"text": TEXTS, "score": np.arange(60) / 7})), seed=1)
    stars = read(write("d.csv", {"text": TEXTS, "stars": np.arange(1, 11) / 2}))
    assert len(split_dataset(stars, seed=1).labels) == 10


@pytest.mark.parametrize("name", ["fasttext.txt", "joined.csv", "one-column-each.csv"])
def test_four_spellings_of_several_labels(forms, name):
    lists = (forms / "multi-label/lists.jsonl").read_text().splitlines()
    truth = [set(json.loads(line)["labels"]) for line in lists]
    for path in (name, "lists.jsonl"):
        examples = read(forms / "multi-label" / path).train
        assert label_sets(examples) == truth and len(examples.class_sizes) == 12


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "0|1", "1|2", "0|2"],
        ["0", "0; 1", "1; 2", "0; 2"],
        ["['0']", "['0', '1']", "['1' '2']", '["0","2"]'],
        ["[0]", "[0 1]", "[1, 2]", "[0,2]"],
        ["[1, 0, 0]", "[1, 1, 0]", "[0, 1, 1]", "[1, 0, 1]"],
    ],
)
def test_lists_in_a_cell(cells):
    assert label_sets(labelled(*cells))[:4] == [{"0"}, {"0", "1"}, {"1", "2"}, {"0", "2"}]


@pytest.mark.parametrize(
    "cells",
    [
        ["Arts, Culture", "Sport", "Law, order"],
        ["Sport|Tennis", "Sport|Golf", "Art|Film"],
        ["very good", "good", "bad", "very bad"],
        ["1", "1,5", "2", "2,5"],
    ],
)
def test_a_name_with_a_separator_is_one_class(cells):
    assert list(labelled(*cells).class_sizes) == cells


def test_a_row_may_have_none_of_the_labels():
    path = write("d.csv", {"text": TEXTS, "a": "100", "b": "100", "c": "010", "shop": "xy"})
    with pytest.raises(W2vError, match="with commas"):
        read(path)
    examples = read(path, label_column="a,b,c").train
    assert label_sets(examples)[:3] == [{"a", "b"}, {"c"}, set()]
    bags = label_bags(examples, ["c", "a"])
    assert (bags.starts[:4].tolist(), bags.rows[:2].tolist()) == ([0, 1, 2, 2], [1, 0])
    assert (
        label_sets(examples_of(["a", "b", "c"], [["b", "a"], "c", []])) == label_sets(examples)[:3]
    )


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["NA", "EU", "APAC"], 3),
        (["nan", "eng", "deu"], 3),
        (["NA", "1", "0"], 2),
        (["N/A", "POS", "NEG"], 2),
        (["NaN", "billing", "shipping"], 2),
        (["NA", *["billing", "shipping"] * 20], 2),
    ],
)
def test_a_class_is_told_from_a_missing_value(cells, classes):
    assert len(labelled(*cells).class_sizes) == classes


def test_a_common_na_among_words_is_a_question():
    with pytest.raises(W2vError, match="20 rows have the label NA"):
        labelled("NA", "Europe", "Asia")
    assert [len(read("d.csv", na=na)) for na in ("class", "missing")] == [60, 40]


def test_the_commands_pass_on_what_na_is(w2v, vectors):
    write("d.csv", {"text": [f"good{n} film" for n in range(60)], "label": ["NA", "Asia", "Oz"]})
    assert w2v("sentiment", "d.csv", "--vectors", vectors).fails_with("--na class")
    assert w2v("sentiment", "d.csv", "--vectors", vectors, "--na", "class", "-o", "m").code == 0
    assert "NA" in w2v("confusion-matrix", "m", "d.csv", "--json").json["labels"]
    assert w2v("compare", vectors, "--sentiment", "d.csv", "--na", "missing").code == 0


def test_a_competitions_files_may_each_be_zipped(forms):
    Path("d").mkdir()
    for path in (forms / "unlabelled-test").iterdir():
        with zipfile.ZipFile(f"d/{path.name}.zip", "w") as archive:
            archive.write(path, path.name)
    assert list(map(len, read("d").parts)) == [60, 0, 0]


@pytest.mark.parametrize(
    "test",
    [
        {"text": TEXTS, "keyword": "xy"},
        {"text": TEXTS, "keyword": "xy", "target": [""]},
        {"text": TEXTS, "keyword": "xy", "target": ["-1"]},
        "\n".join(TEXTS),
    ],
)
def test_a_test_part_without_labels_is_drawn(forms, caplog, test):
    write("d/train.csv", {"text": TEXTS, "keyword": "xyz", "target": "01"})
    write("d/test.csv", test)
    assert len(split_dataset(read("d"), seed=1).test) == 6
    assert re.search(r"test(\.csv has| rows have) no labels", caplog.text)
    assert len(read("d").unlabelled) == (0 if isinstance(test, str) else 60)


def test_a_given_test_part_needs_labels(forms):
    with pytest.raises(W2vError, match=r"test\.csv has no column label"):
        read_dataset([forms / "clean.csv"], LabelOptions(), test=forms / "unlabelled-test/test.csv")


@pytest.mark.parametrize(
    ("texts", "labels"),
    [("us.text", "us.labels"), ("seq.in", "label"), ("x_all.txt", "y_all.txt")],
)
def test_parallel_files_keep_their_lines_in_step(texts, labels):
    write(f"d/{texts}", 'one, "two\n\nthree\tfour\n')
    write(f"d/{labels}", "a\nb\nc\n\n")
    assert [e[:2] for e in read("d").train] == [('one, "two', "a"), ("three\tfour", "c")]
    write(f"d/{labels}", "a\nb\n")
    with pytest.raises(W2vError, match="ends after 2 rows"):
        read("d")


def test_dates_are_not_taken_for_the_missing_texts():
    write("d.csv", {"day": [f"2024-03-{n:02}" for n in range(1, 31)], "label": "ab"})
    with pytest.raises(W2vError, match="no text column"):
        read("d.csv")


def test_texts_may_start_with_a_date():
    texts = [f"2024-03-07 10:54:00 {text}" for text in TEXTS]
    write("d.csv", {"host": "xyz", "message": texts, "label": "ab"})
    assert read("d.csv").text_columns == ["message"]


def test_parallel_tables_must_agree_on_their_ids():
    write("d/X.csv", {"id": range(60), "text": TEXTS})
    write("d/y.csv", {"id": range(60), "label": "ab"})
    assert read("d").class_sizes == {"a": 30, "b": 30}
    write("d/y.csv", {"id": range(60, 0, -1), "label": "ab"})
    with pytest.raises(W2vError, match="differ in column id at row 1"):
        read("d")


def test_a_file_of_labels_by_any_name_is_never_a_class():
    write("d/posts.txt", "\n".join(TEXTS))
    write("d/moods.txt", "glad\nsad\n" * 30)
    with pytest.raises(W2vError, match=r"moods\.txt holds labels"):
        read("d")


def test_an_archive_reads_as_its_folder_and_messages_name_it(forms):
    with tarfile.open("d.tgz", "w:gz") as archive:
        archive.add(forms / "parallel-files", "data/v1")
    assert list(map(len, read("d.tgz").parts)) == [48, 0, 12]
    with zipfile.ZipFile("d.zip", "w") as archive:
        archive.writestr("../../outside.csv", "text,label\n")
    with pytest.raises(W2vError, match=r"^d\.zip.outside\.csv has a header but no rows"):
        read("d.zip")
    assert not list(Path.cwd().parent.glob("outside.csv"))


def test_too_long_a_text_is_refused(monkeypatch):
    monkeypatch.setattr(reading, "MAX_TEXT_CHARACTERS", 100)
    write("d/a/1.txt", "word\n" * 50)
    write("d/b/1.txt", "word\n")
    write("d.csv", {"text": ["a b", "word " * 50], "label": "ab"})
    for path, place in (("d", r"1\.txt"), ("d.csv", "line 3")):
        with pytest.raises(W2vError, match=f"{place}: a text of over 100 characters"):
            read(path)
    Path("d.gz").write_bytes(gzip.compress(b"a" * 20_000_000, 1))
    with pytest.raises(W2vError, match=r"has no labels|a line of over"):
        read("d.gz")


def test_texts_come_back_whole_from_the_disk(monkeypatch):
    monkeypatch.setattr("w2vcli.io.labelled.examples.IN_MEMORY_BYTES", 50)
    monkeypatch.setattr("w2vcli.io.labelled.examples.BATCH_BYTES", 100)
    texts = [f"{text}\n好\0{n}" for n, text in enumerate(TEXTS)]
    examples, order = (
        examples_of([*texts, "last"], [*range(60), "z"]),
        np.random.default_rng(0).permutation(60),
    )
    assert len(list(examples.text_batches())) > 10
    both = examples.take(order) + examples.take([60])
    assert [e[:2] for e in both] == [*((texts[at], str(at)) for at in order), ("last", "z")]


def test_a_stray_cell_among_flags_is_named():
    with pytest.raises(W2vError, match="line 61: column c holds x"):
        read(write("d.csv", {"text": TEXTS, "a": "100", "b": "010", "c": "0" * 58 + "1x"}))


@pytest.mark.parametrize(
    ("line", "labels"),
    [("{1} {0}", ["0", "1"]), ("{1} {0}", ["LOC:city", "NUM:date"]), ("{0}@{1}", ["up", "down"])],
)
def test_a_label_at_one_end_of_each_line(line, labels):
    rows = list(zip(TEXTS, labels * 30, strict=True))
    path = write("d.txt", "\n".join(line.format(*row) for row in rows))
    assert [example[:2] for example in read(path).train] == rows


def test_texts_spilt_into_unnamed_columns_are_no_rivals():
    spilt = ["and then it went on", *[""] * 19]
    table = {"v1": ["ham", "spam"], "v2": TEXTS, "": spilt}
    assert [example.text for example in read(write("d.csv", table)).train] == TEXTS


def test_files_named_as_verdicts_are_the_classes_whatever_else_repeats():
    for name in ("Fake", "True"):
        write(f"news/{name}.csv", {"text": TEXTS, "subject": [f"{name} a", f"{name} b"]})
    assert read("news").class_sizes == {"Fake": 60, "True": 60}


def test_a_hubs_description_does_not_hide_the_split_beside_it():
    write("set/dataset_infos.json", '{"default": {"description": "Soups of the day"}}')
    for part in ("train", "test"):
        write(f"set/data/{part}-00000-of-00001.csv", {"text": TEXTS, "label": "01"})
    assert list(map(len, read("set").parts)) == [60, 0, 60]


def test_no_array_of_a_json_file_is_lost(caplog):
    caplog.set_level(logging.INFO)
    rows = [{"text": text, "label": n % 2} for n, text in enumerate(TEXTS)]
    data = read(write("d.json", json.dumps({"train": rows[:50], "test": rows[50:]})))
    assert len(data) == 60 and "records under train, test" in caplog.text


def test_labels_in_lists_within_lists_are_labels():
    rows = [{"text": t, "result": [{"choices": ["ab"[n % 2]]}]} for n, t in enumerate(TEXTS)]
    assert read(write("d.json", json.dumps(rows))).class_sizes == {"a": 30, "b": 30}


@pytest.mark.parametrize("name", ["{}/1.txt", "{}_issue.txt"])
def test_a_class_may_be_about_licences(name):
    for label in ("license", "billing"):
        write("set/" + name.format(label), "my card has not come")
    write("set/LICENSE", "Permission is granted")
    assert read("set").class_sizes == {"license": 1, "billing": 1}


@pytest.mark.filterwarnings("ignore::w2vcli.errors.W2vWarning")
def test_rows_keep_their_numbers_groups_and_cells():
    columns = {"doc": ["x", "x", "", "y"], "text": TEXTS, "label": ["a", "", "b"], "n": range(60)}
    data = read_dataset([write("d.csv", columns)], LabelOptions(), whole_rows=True)
    assert (len(data.train), len(data.unlabelled), data.text_columns) == (40, 20, ["text"])
    assert data.train.numbers[:3].tolist() == [1, 3, 4] and data.unlabelled.numbers[0] == 2
    assert data.train.groups["doc"][:4].tolist() == list(map(hash, ["x", "", "y", "x"]))
    names, rows = data.train.take([2, 0]).whole_rows()
    assert names == ["row", *columns]
    assert rows == [[4, "y", TEXTS[3], "a", "3"], [1, "x", TEXTS[0], "a", "0"]]
    assert list(read("d.csv", group_column="n").train.groups) == ["n"]
    assert not read("d.csv", group_column="none").train.groups


def test_rows_name_their_files_if_there_are_several():
    for name in "d/neg/1.txt", "d/pos/1.txt", "d/pos/2.txt":
        write(name, "a text")
    rows = read_dataset(["d"], LabelOptions(), whole_rows=True).train.take([2])
    assert rows.whole_rows() == (["file", "row", "text"], [[str(Path("d/pos/2.txt")), 1, "a text"]])
    paths = [write(name, {"text": TEXTS, "label": "ab"}) for name in ("one.csv", "two.csv")]
    rows = read(*paths).train.take([59, 61])
    assert (rows.files, rows.numbers.tolist()) == (paths, [60, 2])
    assert set(read(paths[0]).train.files) == {""}


def test_a_few_labels_do_not_lose_to_a_full_column():
    moods = ["glad", "sad"] * 12 + [""] * 36
    with pytest.raises(W2vError, match="mood, shop"):
        read(write("d.csv", {"text": TEXTS, "mood": moods, "shop": "xy"}))


def test_likely_columns_are_read_only_where_the_table_has_them():
    write("d.csv", {"text": ["other words here"], "story": TEXTS, "label": "ab", "mood": "xyz"})
    for text, label, expected in ("story", "mood", (TEXTS[0], "x")), ("gone", "lost", None):
        likely = LabelOptions(text_column=text, label_column=label)
        found = next(iter(read_dataset(["d.csv"], LabelOptions(), likely=likely).train))
        assert found[:2] == (expected or ("other words here", "a"))


def test_a_warning_names_the_archive_and_not_its_temporary_folder():
    with zipfile.ZipFile("d.zip", "w") as archive:
        archive.write(write("rows.csv", {"text": TEXTS, "label": ["a", "b", ""]}))
    with pytest.warns(W2vWarning, match=r"^d\.zip.rows\.csv: 20 of 60 rows have no label"):
        read("d.zip")


def test_a_delta_table_is_refused_as_it_keeps_old_rows():
    write("d/rows/_delta_log/0.json", "{}")
    write("d/other/1.txt", "a text")
    with pytest.raises(W2vError, match="Delta table"):
        read("d")


def test_files_of_coded_lines_are_joined_and_are_no_classes():
    for name in "train_5500.label", "TREC_10.label":
        write(f"d/{name}", "LOC:city Where is it ?\nNUM:date When was it ?\n" * 3)
    assert read("d").class_sizes == {"LOC:city": 6, "NUM:date": 6}


@pytest.mark.parametrize("header", ["", "Class Index,Title,Description\n"])
def test_a_headline_in_capitals_goes_with_its_text_in_every_command(header):
    rows = "".join(f'{n % 2},"Soup Day {n}","{text}"\n' for n, text in enumerate(TEXTS))
    expected = [f"Soup Day {n} {text}" for n, text in enumerate(TEXTS)]
    assert [example.text for example in read(write("d.csv", header + rows)).train] == expected
    assert list(open_texts("d.csv", LabelOptions()).batches(99)) == [expected]


@pytest.mark.parametrize(("name", "column"), [("mail.mbox", "subject"), ("whatsapp.txt", "author")])
def test_a_sender_or_a_subject_is_the_label_only_if_asked(cases, name, column):
    with pytest.raises(W2vError, match=f"{column}.*`label_column`"):
        read(cases / "exports" / name)
    assert len(read(cases / "exports" / name, label_column=column).class_sizes) > 1


def test_every_message_in_a_class_folder_has_its_subject():
    write("d/space/1", "From: ann\nSubject: Orbits\n\n> only a quotation\n")
    write("d/cars/1", "From: bo\nSubject: what oil is the best\n\nAny will do\n")
    assert [e.text for e in read("d").train] == ["what oil is the best Any will do", "Orbits"]
