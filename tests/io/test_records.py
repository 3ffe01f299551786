"""Any table of texts reads back as the same records, and is written back with its cells."""

import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_forms import FORMS, delimited, workbook

from w2vcli.errors import W2vError
from w2vcli.io import opening
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_tables
from w2vcli.io.roles import text_columns
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.table import Table, batches_of, unguarded
from w2vcli.io.tables.writing import save_table, write_table

HEADER = ["id", "text", "label"]
texts = st.text("ab é好😀,;|\t\"'\\\n\x85{<=", max_size=12) | st.sampled_from(["", "NA", "=1+1"])
texts = texts.filter(lambda text: unguarded([text]) == [text])
tables = st.lists(st.tuples(texts, st.sampled_from(["pos", "neg"])), min_size=1, max_size=8).map(
    lambda rows: [[f"r{at}", *row] for at, row in enumerate(rows)]
)


BINARY_SUFFIXES = {"parquet": ".parquet", "excel": ".xlsx"}


def each_table(data, use, **options):
    Path("data").write_bytes(data)
    return [use(source) for source in open_tables(["data"], ReadOptions(**options), Expected())]


def contents(table):
    rows = (zip(*map(batch.cells, range(table.width)), strict=True) for batch in table.batches)
    return table.header, [list(row) for part in rows for row in part]


def written(data, value="good", as_text=False):
    def write(table):
        def compute(batch):
            return [value] * len(batch), [0.5] * len(batch)

        names, suffix = ["prediction", "probability"], BINARY_SUFFIXES.get(table.format)
        if suffix and not as_text:
            save_table(table, path := Path("written" + suffix), names, compute)
            return path.read_bytes()
        write_table(table, file := io.BytesIO(), names, compute)
        return file.getvalue()

    return each_table(data, write)[0]


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=12)
@given(rows=tables)
def test_a_table_reads_back_and_is_written_back(form, rows):
    data = FORMS[form](HEADER, rows)
    assert each_table(data, contents) == [(HEADER, rows)]
    wider = [*HEADER, "prediction", "probability"], [[*row, "good", "0.5"] for row in rows]
    assert each_table(written(data), contents) == [wider]


@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl", "json", "json-wrapped", "csv.gz"])
@settings(max_examples=25)
@given(rows=tables, block=st.integers(90, 140))
def test_rows_are_the_same_wherever_blocks_end(form, rows, block, monkeypatch):
    monkeypatch.setattr(opening, "SAMPLE_BYTES", block)
    rows = [["r", "a plain text", "pos"]] * 9 + rows
    assert each_table(FORMS[form](HEADER, rows), contents) == [(HEADER, rows)]


def test_rows_know_their_lines():
    data = b'A title\n\ntext,label\n"one\ntwo",x\n\nthree,y\n'
    assert each_table(data, lambda table: list(table.first.lines)) == [[4, 7]]


def test_the_written_table_keeps_the_files_own_spelling():
    data = '\ufeffSurvey\r\nid;text\r\n"007";say "hi"\r\n;\r\n9\r\n'.encode()
    assert written(data).decode() == (
        '\ufeffSurvey\r\nid;text;prediction;probability\r\n"007";say "hi";good;0.5\r\n'
        ";;good;0.5\r\n9;;good;0.5\r\n"
    )
    line = b'{"text":"caf\\u00e9", "n":1.10, "prediction":0'
    assert written(line + b"}\n") == line + b', "prediction_2": "good", "probability": 0.5}\n'


@pytest.mark.parametrize(("value", "cell"), [("=1+1", "'=1+1"), ("@x", "'@x"), ("-1", "-1")])
def test_added_cells_stay_text_in_a_spreadsheet(value, cell):
    rows = [["1", "=the pie was awful", "x"]]
    expected = [*rows[0], cell, "0.5"]
    book = workbook(data=[HEADER, *rows])
    for output in written(delimited(HEADER, rows), value), written(book, value, as_text=True):
        assert list(csv.reader(io.StringIO(output.decode())))[1] == expected
    assert each_table(written(book, value), contents)[0][1] == [[*rows[0], value, "0.5"]]


def test_lists_and_nested_fields_are_columns():
    record = {"tokens": ["a", "b"], "tags": [1, 2], "user": {"name": "x"}, "turns": [{"n": 1}]}

    def values(table):
        return {name: table.first.values(at)[0] for at, name in enumerate(table.names)}

    expected = {"tokens": ["a", "b"], "tags": [1, 2], "user.name": "x", "turns.n": [1]}
    assert each_table(f"{json.dumps(record)}\n".encode() * 2, values) == [expected]


def test_parquet_gives_nested_fields_categories_and_times():
    moment = pa.array([1], pa.timestamp("ns", "Europe/Paris"))
    columns = {
        "user": pa.StructArray.from_arrays([pa.array(["x"]), moment], ["name", "seen"]),
        "turns": [[{"n": 1}, {"n": 2}]],
        "kind": pa.array(["a"]).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), file := io.BytesIO())
    names = ["user.name", "user.seen", "turns.n", "kind"]
    row = ["x", "1970-01-01 00:00:00.000000001Z", "[1, 2]", "a"]
    assert each_table(file.getvalue(), contents) == [(names, [row])]


PIECES = [
    *',;\t"\n\n\r (){}[]:1<>\0',
    "text",
    "a b c",
    '{"text":',
    '[{"a":',
    "<p>",
    "</p>",
    "WEBVTT",
]
PIECES += ["00:01.0 --> 0", " O\n", "<doc id=", "null", "\\", "__label__"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_content_gives_texts_or_a_message(content):
    Path("data").write_bytes(content.encode())
    with suppress(W2vError):
        for source in open_tables(["data"], ReadOptions(), Expected()):
            if not source.prose:
                columns = text_columns(source, ReadOptions())
                assert all(len(b.texts(columns)) == len(b) for b in source.batches)
            else:
                assert "\r" not in "".join(source.prose)


@pytest.mark.parametrize(("kind", "read"), [("auto", 1), ("text", 4)])
def test_a_saved_websites_code_is_passed_over(kind, read):
    Path("site").mkdir()
    for name in "index.html", "app.min.js", "style.css", "robots.txt":
        Path("site", name).write_text("some words here")
    assert len(list(open_tables(["site"], ReadOptions(format=kind), Expected()))) == read


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "utf-8"])
def test_excel_is_told_that_a_table_is_now_utf_8(encoding):
    text = "id;text\n1;Das Café gehört zu den schönsten in München\n"
    output = written(text.encode(encoding)).decode()
    assert "schönsten" in output and output.startswith("\ufeff") == (encoding != "utf-8")


@pytest.mark.parametrize("block", [3000, 1 << 20])
@pytest.mark.parametrize("form", ['{"data": [%s]}', "[%s]"])
def test_a_huge_integer_in_json_is_an_error_and_no_crash(form, block, monkeypatch):
    monkeypatch.setattr(opening, "SAMPLE_BYTES", block)
    records = '{"text": "a plain text", "n": 1}, {"text": "one more", "n": %s}' % ("9" * 4301)
    with pytest.raises(W2vError, match="too long a number"):
        each_table((form % records).encode(), contents)


def test_half_a_character_in_a_key_is_replaced():
    data = b'{"text": "a plain text", "a\\ud800": 1}\n' * 2
    assert each_table(data, lambda table: table.names) == [["text", "a?"]]


def test_looking_ahead_takes_no_rows_from_an_earlier_iterator():
    table = Table("t", "new", ["n"], 1, batches_of([[n] for n in range(9)], size=2))
    batches = iter(table.batches)
    found = next(batches).values(0)
    assert [batch.values(0) for batch in table.peek(3)] == [[2, 3], [4, 5]]
    assert found + [n for batch in batches for n in batch.values(0)] == list(range(9))
