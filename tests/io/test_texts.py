"""Texts to answer one by one."""

import os
import sys
from pathlib import Path
from threading import Timer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_forms import FORMS, workbook

from w2vcli.errors import UsageError, W2vError, W2vWarning
from w2vcli.io.labelled.reading import read_dataset
from w2vcli.io.options import LabelOptions, ReadOptions
from w2vcli.io.texts import corpus_text, open_texts


@pytest.mark.parametrize(
    ("name", "header"),
    [("a.csv", "Feedback\n"), ("a.csv", ""), ("a", "Feedback\n"), ("a", "text\n")],
)
def test_a_csv_file_of_one_column_has_a_text_for_each_row(name, header):
    texts = ["It came late, and\nit was cold", "We liked it a lot", "Not again, thank you"]
    Path(name).write_text(header + "".join(f'"{text}"\n' for text in texts))
    assert list(open_texts(name, ReadOptions()).batches(9)) == [texts]


@pytest.mark.parametrize(
    ("arrived", "texts"),
    [
        ("it came late\n", ["it came late"]),
        ("text\n", ["text"]),
        ("1,it came late\n2,it was so cold\n", ["1,it came late", "2,it was so cold"]),
        ("id,text\n1,it came late\n", ["it came late"]),
    ],
)
def test_a_pipe_that_stays_open_is_judged_on_what_has_arrived(arrived, texts, monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "w") as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        (timer := Timer(30, pipe.close)).start()  # so that a reader that waits fails, not hangs
        print(arrived, end="", file=pipe, flush=True)
        batches = open_texts("-", ReadOptions()).batches(9)
        assert next(batches) == texts
        print("3,and one more", file=pipe, flush=True)
        assert next(batches)[0].endswith("and one more")
        timer.cancel()


def test_the_keys_of_a_dictionary_are_not_taken_for_texts():
    with pytest.raises(UsageError, match="dictionary"):
        list(open_texts({"text": ["a fine film"]}, ReadOptions()).batches(9))


def test_of_a_workbook_the_sheet_of_texts_is_read_below_its_preamble():
    texts = ["my card has not come", "how do I top up", "the rate is wrong"]
    rows = [[at, "Ann", text, at / 2] for at, text in enumerate(texts)]
    data = [["Tickets"], ["Exported by", "Ann Lee"], [], ["No", "Agent", "Asked", "Refund"], *rows]
    notes, sums = [["Notes"], *([text] for text in texts)], [["Agent", "Sum"], ["Ann", 3]]
    Path("book").write_bytes(workbook(notes=notes, data=data, sums=sums))
    found = open_texts("book", ReadOptions())
    assert found.table.header == data[3] and list(found.batches(9)) == [texts]
    Path("book").write_bytes(workbook(january=data, february=data))
    with pytest.raises(W2vError, match="more to read, in book, sheet february"):
        open_texts("book", ReadOptions())


def test_the_user_agents_of_a_log_are_no_texts():
    rows = (f"{n},/p/{n},Mozilla/5.0 (X11; Linux x86_64) Firefox/{n}.0\n" for n in range(9))
    Path("log.csv").write_text("id,page,agent\n" + "".join(rows))
    with pytest.raises(W2vError, match="no text column"):
        open_texts("log.csv", ReadOptions())


def test_an_empty_workbook_is_an_error():
    Path("book").write_bytes(workbook(data=[]))
    with pytest.raises(W2vError, match="book is empty"):
        open_texts("book", ReadOptions())


WORDS = [
    "soup",
    "café",
    "好吃",
    "late,",
    "so;",
    '"fine"',
    "it's",
    "<br />",
    "&amp;",
    "<b>x</b>",
    "\\n",
]
sentences = st.lists(st.sampled_from(WORDS), max_size=5).map(
    lambda w: " ".join(["we had", *w, "tea"])
)
LINES = {
    "fastText": "__label__{label} {text}",
    "a code first": "KIND:{label} {text}",
    "a label last": "{text}@{label}",
    "colons": "7::{text}::{label}",
}


def labelled_file(form, texts):
    rows = [[f"r{n}", f"{text} {n}", "ab"[n % 2]] for n, text in enumerate(texts)]
    if form in FORMS:
        return FORMS[form](["id", "text", "label"], rows)
    return "".join(LINES[form].format(text=t, label=k) + "\n" for _, t, k in rows).encode()


@pytest.mark.parametrize("form", [*FORMS, *LINES])
@settings(max_examples=4)
@given(texts=st.lists(sentences, min_size=6, max_size=9))
def test_whatever_the_form_of_a_table_all_commands_see_the_same_texts(form, texts):
    """`train`; `embed` and `predict`; `search` and `topics`; `classify` and `audit`."""
    Path("clean").write_bytes(labelled_file("jsonl", texts))
    Path("data").write_bytes(labelled_file(form, texts))
    [expected] = open_texts("clean", ReadOptions()).batches(99)
    assert not any(mark in text for text in expected for mark in ("<b", "&amp;", "\\n"))
    assert "".join(corpus_text(["data"], ReadOptions())).strip().split("\n\n") == expected
    for many in False, True:
        assert list(open_texts("data", ReadOptions(), many=many).batches(99)) == [expected]
    assert [row.text for row in read_dataset(["data"], LabelOptions()).train] == expected


def test_a_page_gives_its_prose_to_every_command(cases):
    page = cases / "corpus-forms/page.html"
    lines = next(open_texts(page, ReadOptions()).batches(999))
    assert " ".join(lines).split() == "".join(corpus_text([page], ReadOptions())).split()
    assert "<" not in " ".join(lines)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        *((f"parquet-{kind}", 400) for kind in ("parts", "partitions", "metadata")),
        *((name, 400) for name in ("class-names.parquet", "nan.json", "nested-item.json")),
        ("far-styled-cell.xlsx", 40),
        ("header-named-as-class.csv", 90),
        ("titles-colons.dat", 90),
    ],
)
def test_an_export_has_the_same_rows_for_every_command(cases, name, rows):
    path = cases / "exports" / name
    texts = [row.text for row in read_dataset([path], LabelOptions()).train]
    assert len(texts) == rows
    assert [
        text for batch in open_texts(path, ReadOptions()).batches(99) for text in batch
    ] == texts


def test_the_note_shows_the_first_record(caplog):
    caplog.set_level("INFO", "w2vcli")
    Path("data.csv").write_text("id,text,label\n1,,a\n2,it came<br>late,b\n3,so good,a\n")
    open_texts("data.csv", ReadOptions())
    assert 'column text. The first text is "it came late".' in caplog.text
    with pytest.warns(W2vWarning, match="1 of 3 rows have no text, at line 2"):
        read_dataset(["data.csv"], LabelOptions())
    assert 'the label in label. The first text is "it came late", labelled b.' in caplog.text


def test_a_stray_carriage_return_in_a_cell_ends_no_row():
    Path("data.csv").write_bytes(b'text,label\n"one, two",a\nthree\rfour,b\nfive,a\n')
    [texts] = open_texts("data.csv", ReadOptions()).batches(9)
    assert [text.split() for text in texts] == [["one,", "two"], ["three", "four"], ["five"]]


def test_lists_of_words_links_and_counts_beside_the_texts_are_no_part_of_a_corpus():
    files = {
        "imdb.vocab": "".join(f"word{n}\n" for n in range(200)),
        "urls.txt": "".join(f"http://example.org/title/{n}/comments\n" for n in range(200)),
        "bow.feat": "9 0:9 1:1 2:4 7:1\n" * 3,
        "review.txt": "a fine film\n",
        "short.txt": "Wow\n",
        "unspaced.txt": "很好吃\n" * 200,
        "walks.txt": "12,7,33\n5\n" * 200,
    }
    Path("data").mkdir()
    for name, text in files.items():
        Path("data", name).write_text(text, "utf-8")
    words = "".join(corpus_text(["data"], ReadOptions())).split()
    assert set(words) == {"a", "fine", "film", "Wow", "很好吃", "12,7,33", "5"}
    assert "word7" in "".join(corpus_text(["data"], ReadOptions(format="text")))


@pytest.mark.parametrize(("first", "column"), [("{n}", None), ("{half}", None), ("{n}", "doc_id")])
def test_a_later_table_keeps_its_groups_however_it_spells_their_column(first, column):
    for name, header, doc in ("a.csv", "doc_id", "a" + first), ("b.csv", "Doc ID", "b{half}"):
        row = doc + ",this is the text number {n},{label}\n"
        rows = (row.format(n=n, half=n // 2, label="xy"[n // 2 % 2]) for n in range(40))
        Path(name).write_text(f"{header},text,label\n" + "".join(rows))
    data = read_dataset(["a.csv", "b.csv"], LabelOptions(group_column=column))
    [ids] = data.train.groups.values()
    assert len(set(ids[40:])) == 20 and (ids[40::2] == ids[41::2]).all()


def test_lists_of_words_are_passed_over_only_in_a_corpus_and_only_without_documents():
    Path("names").mkdir()
    for kind in "cat", "dog":
        Path("names", kind).write_text("".join(f"{kind}{n}\n" for n in range(200)))
    assert len(read_dataset(["names"], LabelOptions())) == 400
    assert sum(map(len, open_texts("names", ReadOptions(), many=True).batches(999))) == 400
    with pytest.raises(W2vError, match=r"cat \(a list.*format='text'"):
        list(corpus_text(["names"], ReadOptions()))
    Path("names/tokens").write_text("a\nfine\nfilm\n\n" * 50)
    assert "".join(corpus_text(["names"], ReadOptions())).split() == ["a", "fine", "film"] * 50
