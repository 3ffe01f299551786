"""Labelled data in the forms that people save it in."""

import csv
import gzip
import io
import json
import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from w2vcli.errors import W2vError
from w2vcli.io.labelled.reading import read_dataset
from w2vcli.io.options import LabelOptions

ROWS = [
    ("a warm, lovely film", "pos"),
    ('a "great" story; superb', "pos"),
    ("I loved it", "pos"),
    ("dull, dull, dull", "neg"),
    ("the worst café scene", "neg"),
    ("I hated it", "neg"),
]


def pairs(examples):
    return [(" ".join(example.text.split()), example.label) for example in examples]


def read(*paths, **options):
    return pairs(read_dataset(paths, LabelOptions(**options)).train)


def examples(content, **options):
    Path("data").write_bytes(content.encode())
    return read_dataset(["data"], LabelOptions(**options)).train


def parse(content, **options):
    return pairs(examples(content, **options))


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def test_every_case_holds_the_clean_files_rows(cases):
    clean = read(cases / "labelled/clean.csv")
    assert clean[2] == ("a superb café scene", "positive") and len(clean) == 12
    for path in (cases / "labelled").iterdir():
        assert read(path) == clean, path.name


@pytest.mark.parametrize(
    "content",
    [
        table(ROWS),
        table([("Review", "export of March"), ("text", "label"), *ROWS]),
        table([("What did you think of it?", "Was it good or bad?"), *ROWS]),
        table([("text", "label"), *ROWS, ("not rated yet", "NA")]),
        table([row[::-1] for row in ROWS], delimiter="|"),
        table([("Bewertung", "Klasse"), *ROWS], delimiter=";"),
        table([("Survey of 2020",), (), ("Review Text", "LABEL", ""), *ROWS]),
        table([("id", "text", "label"), *((n, *row) for n, row in enumerate(ROWS))]),
        table([("text", "label"), *ROWS[:3], ("text", "label"), *ROWS[3:]]),
        table([("text", "label", "label_id"), *((*row, int(row[1] == "pos")) for row in ROWS)]),
        "sep=;\n" + table([("text", "label"), *ROWS], delimiter=";", quoting=csv.QUOTE_ALL),
        "text,label\n" + "".join(f"{text},{label}\n" for text, label in ROWS),
        "".join(f"{text}\t{label}\n" for text, label in ROWS),
        "".join(f"{text} __label__{label}\n" for text, label in ROWS),
        json.dumps([{"sentence": text, "class": label} for text, label in ROWS], indent=1),
    ],
)
def test_layouts(content):
    assert parse(content) == ROWS


def test_stray_quotes_swallow_no_rows():
    content = '"so it starts\t1\nand\x85goes on\t0\nand ends"\t1\nat last\t0\n'
    texts = [example.text for example in examples(content)]
    assert texts == ['"so it starts', "and\x85goes on", 'and ends"', "at last"]


def test_a_quoted_cell_may_look_like_rows():
    rows = [("x ; y", "neg"), ("x ;a\n y", "pos")]
    assert [e[:2] for e in examples(table([("text", "label"), *rows], delimiter=";"))] == rows


def test_a_class_named_like_a_column_is_no_header():
    rows = [("nice one", "review"), ("why so", "question"), ("bad one", "review")] * 2
    assert parse(table(rows)) == rows


def test_doubt_names_the_candidates_and_the_options_settle_it():
    header = ("title", "story", "stars", "shop")
    content = table([header, *((f"about {n}", t, n % 2, k) for n, (t, k) in enumerate(ROWS))])
    with pytest.raises(W2vError, match=r"stars, shop.*`label_column`"):
        parse(content)
    with pytest.raises(W2vError, match=r"one, other.*`text_column`"):
        parse(table([("one", "other", "label"), *((t, t.lower(), k) for t, k in ROWS)]))
    assert parse(content, text_column="Story", label_column="4") == ROWS
    with pytest.raises(W2vError, match=r"no column mood.*title, story, stars, shop"):
        parse(content, label_column="mood")


def test_incomplete_rows_are_reported(w2v, vectors):
    write({"d.csv": table([("text", "label"), *ROWS, ("no label", ""), ("", "pos")])})
    run = w2v("sentiment", "d.csv", "--vectors", vectors, "--json")
    assert run.json["examples"] == 6
    assert "no label, at line 8" in run.err and "no text, at line 9" in run.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "is empty"),
        ("text,label\n", "no rows"),
        ("review,category,rating\na b,x,1\nc d,x,2\ne f,y,1\n", "category, rating"),
        ("id,label\n1,x\n2,x\n3,y\n", "no text column"),
        ('id,text,label\n1,"a, b",x\n2,c, d,y\n3,e,x\n', "line 3: 4 cells"),
        ('text,label\n"a, b",x\n"c, d, y\n"e, f",x\n', "line 3: a quote"),
        ('{"text": "a", "label": 1}\n{"text": oops}\n', "line 2: not JSON"),
        ("(3 (2 a) (4 gem))\n(3 (2 a) (4 gem)\n", "line 2: malformed tree"),
    ],
)
def test_faults_are_named_with_their_line(content, message):
    with pytest.raises(W2vError, match=message):
        parse(content)


def test_numbers_spelt_two_ways_are_one_label():
    write({"d.csv": "text,label\na b,1\nc d,1.0\ne f,0\ng h,0.0\n"})
    assert [label for _, label in read("d.csv")] == ["1", "1", "0", "0"]


def test_a_file_for_each_class():
    texts = {k: "\n".join(text for text, label in ROWS if label == k) for k in ("pos", "neg")}
    write({f"a/rt-polarity.{k}": text for k, text in texts.items()} | {"a/README": "Read me"})
    write({f"b/{k}_reviews.txt": text for k, text in texts.items()})
    assert read("a/rt-polarity.pos", "a/rt-polarity.neg") == ROWS
    assert sorted(read("a")) == sorted(read("b")) == sorted(ROWS)
    with pytest.raises(W2vError, match="one class only"):
        read("a/rt-polarity.pos")
    write({"b/more.csv": table(ROWS)})
    with pytest.raises(W2vError, match="different data sets"):
        read("b")


def test_a_folder_for_each_class_inside_a_folder_for_each_split():
    for split in ("train", "test"):
        write({f"d/{split}/{k}/{n}.txt": f"{split}\n{text}" for n, (text, k) in enumerate(ROWS)})
    write({"d/train/unsup/0.txt": "no label", "d/train/pos/.DS_Store": "junk"})
    data = read_dataset(["d"], LabelOptions())
    for split in ("train", "test"):
        assert sorted(pairs(getattr(data, split))) == sorted((f"{split} {t}", k) for t, k in ROWS)


def test_tables_named_after_their_classes():
    for k in ("pos", "neg"):
        rows = [(text, "ab"[n % 2]) for n, (text, label) in enumerate(ROWS) if label == k]
        write({f"{k}.csv": table([("text", "source"), *rows])})
    assert read("pos.csv", "neg.csv") == ROWS


def test_splits_by_other_names_are_never_classes():
    write({f"d/{part}/{k}/1.txt": "a b" for part in ("TrainSet", "test1") for k in "xy"})
    assert len(read_dataset(["d"], LabelOptions()).test) == 2
    Path("d/test1").rename("d/later")
    with pytest.raises(W2vError, match="The classes could be"):
        read("d")


def test_compression_and_a_given_encoding():
    Path("d.gz").write_bytes(gzip.compress(table(ROWS).encode("mac-roman")))
    assert read("d.gz", encoding="mac-roman") == ROWS


texts = st.text(st.sampled_from("ab é好,;|\t\"'\n\x85"), max_size=12).map(lambda s: f"x {s} y")
rows = st.lists(st.tuples(texts, st.sampled_from(["pos", "neg", "0"])), min_size=1, max_size=8)


@settings(max_examples=80)
@given(rows, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_what_a_csv_writer_wrote_reads_back(rows, delimiter, quoting):
    # Such a cell cannot be told from whole rows between stray quotes.
    assume(not any(re.search(f"[{delimiter}].*\n", text) for text, _ in rows))
    content = table([("text", "label"), *rows], delimiter=delimiter, quoting=quoting)
    assert [example[:2] for example in examples(content)] == rows


@given(rows)
def test_json_lines_read_back(rows):
    lines = (json.dumps({"label": label, "text": text}, ensure_ascii=False) for text, label in rows)
    assert [e[:2] for e in examples("\n".join(lines))] == rows


PIECES = [*',;\t"\n\n (){}[]:1\0', "text", "label", "a b", "__label__", '{"text":', "(1 (2 "]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_content_gives_whole_examples_or_a_message(content):
    with suppress(W2vError):
        assert all(e.text and e.label for e in examples(content))
