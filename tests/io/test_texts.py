"""Texts to answer one by one."""

import os
import sys
from pathlib import Path
from threading import Timer

import pytest
from table_forms import workbook

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.options import ReadOptions
from w2vcli.io.texts import open_texts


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
