"""A table is saved in any format, whole or in part, and a workbook stays as it was."""

import io
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from table_forms import FORMS, workbook, zipped

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_tables
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.table import guarded, unguarded
from w2vcli.io.tables.writing import save_columns, save_rows

HEADER = ["id", "text", "label"]
ROWS = [[f"00{n}", f'the "{n}" café, again', "ab"[n % 2]] for n in range(4)]
SUFFIXES = [".csv", ".tsv", ".jsonl", ".json", ".parquet", ".xlsx"]


def held(source):
    if isinstance(source, bytes):
        Path("data").write_bytes(source)
    sources = open_tables(
        ["data" if isinstance(source, bytes) else source], ReadOptions(), Expected()
    )
    table = next(sources)
    table.batches = list(table.batches)
    return table


def rows_in(path):
    table = held(path)
    return [table.header, *(list(row) for b in table.batches for row in b.cell_rows(table.width))]


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl", "json", "parquet", "feather", "xlsx"])
def test_any_table_is_saved_in_any_format_whole_or_in_part(form, suffix):
    table, path = held(FORMS[form](HEADER, ROWS)), f"out{suffix}"
    save_columns(table, path, {"label": [0, 1, None, 3]})
    added = zip([HEADER, *ROWS], ["label_2", "0", "1", "", "3"], strict=True)
    assert rows_in(path) == [[*row, new] for row, new in added]
    save_columns(table, path, {"score": [0.5, 0.25]}, rows=[3, 1])
    assert rows_in(path) == [[*HEADER, "score"], [*ROWS[3], "0.5"], [*ROWS[1], "0.25"]]
    save_columns(table, path, {}, rows=[2, 0])
    assert rows_in(path) == [HEADER, ROWS[2], ROWS[0]]
    save_columns(table, path, {"score": []}, rows=[])
    assert "json" in suffix or rows_in(path) == [[*HEADER, "score"]]


def test_some_lines_of_prose_and_new_rows_are_saved_with_columns():
    save_columns(held(b"one line\nanother line\n"), "out.csv", {"score": [0.5]}, rows=[1])
    assert Path("out.csv").read_text() == "another line,0.5\n"
    save_rows("new.csv", ["truth"], [["a"]], truth=[[0.5, 1]])
    assert Path("new.csv").read_text() == "truth,truth_2\na,0.5|1\n"


def test_lists_are_joined_except_in_json_and_some_names_are_refused():
    table = held(FORMS["csv"](HEADER, ROWS))
    for name, cell in ("out.csv", "a|b"), ("out.jsonl", '["a", "b"]'):
        save_columns(table, name, {"tags": [["a", "b"]]}, rows=[0])
        assert rows_in(name)[1][-1] == cell
    with pytest.raises(UsageError, match=r"as \.ods"):
        save_columns(table, "out.ods", {})


@given(st.text("'=+-@\t1.a", max_size=5))
def test_a_guarded_cell_is_no_formula_and_reads_back(text):
    assert unguarded([guarded(text)]) == [text]
    assert re.fullmatch(r"|[^-+=@\t].*|[-+]1+(\.1*)?", guarded(text))


def test_cells_that_come_into_csv_from_another_format_are_guarded():
    save_columns(held(FORMS["jsonl"](["=a", "text"], [["-1", "=1+1"]])), "out.csv", {"new": ["+"]})
    assert Path("out.csv").read_text() == "'=a,text,new\n-1,'=1+1,'+\n"


def test_formulas_links_and_number_formats_are_kept(cases):
    table = held(cases / "write-back/cells.xlsx")
    save_columns(table, "out.xlsx", {"new": "abc"})
    row = openpyxl.load_workbook("out.xlsx").active[3]
    assert [cell.value for cell in row[2:]] == [0.25, "=NA()", "=C3*2", "open", "b"]
    save_columns(table, "part.xlsx", {"new": "b"}, rows=[1])
    for cells in row, openpyxl.load_workbook("part.xlsx").active[2]:
        assert (cells[0].value, cells[0].number_format, cells[6].value) == (2134, "00000", "b")
        assert cells[2].number_format == "0%" and cells[5].hyperlink.target.startswith("http")


def test_a_table_keeps_its_place_and_its_sheets_name(cases):
    path = cases / "write-back/offset.xlsx"
    save_columns(held(path), "out.xlsx", {"new": range(40)})
    sheet = openpyxl.load_workbook("out.xlsx", read_only=True).active
    assert sheet.title == openpyxl.load_workbook(path).active.title
    assert [sheet[at].value for at in ("C3", "F3", "F4", "F43")] == ["text", "new", 0, 39]
    assert sheet.max_column == 6


def test_results_of_formulas_shapes_and_other_sheets_are_kept():
    with xlsxwriter.Workbook("in.xlsx") as book:
        book.add_worksheet("hidden").hide()
        (sheet := book.add_worksheet("a & b")).activate()
        sheet.write_row(0, 0, ["text", "label"])
        sheet.write_formula(1, 0, '="a fine "&"day"', None, "a fine day")
        sheet.write_formula(1, 1, "=NA()", None, "#N/A")
        for column in 2, 5:
            sheet.write_blank(1, column, None, book.add_format({"bold": True}))
        sheet.insert_textbox("H1", "a remark")
    save_columns(held("in.xlsx"), "out.xlsx", {"new": ["x"]})
    old, new = parts_of("in.xlsx"), parts_of("out.xlsx")
    assert [name for name in old if old[name] != new[name]] == ["xl/worksheets/sheet2.xml"]
    row = openpyxl.load_workbook("out.xlsx", data_only=True)["a & b"][2]
    assert [cell.value for cell in row[:3]] == ["a fine day", "#N/A", "x"]
    assert re.findall(rb'r="(\w)2"', new["xl/worksheets/sheet2.xml"]) == [b"A", b"B", b"C", b"F"]


def test_a_far_empty_cell_with_a_style_is_no_data(cases):
    save_columns(held(cases / "exports/far-styled-cell.xlsx"), "out.xlsx", {"new": range(40)})
    header, *rows = rows_in("out.xlsx")
    assert (header[3:], len(rows), rows[-1][3]) == (["new"], 40, "39")


def test_cells_that_give_no_place_get_their_columns():
    parts = parts_of(io.BytesIO(workbook(data=[HEADER, *ROWS])))
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = re.sub(rb' r="\w+"', b"", parts[sheet])
    save_columns(held(zipped(parts)), "out.xlsx", {"new": "abcd"})
    assert rows_in("out.xlsx")[::4] == [[*HEADER, "new"], [*ROWS[3], "d"]]


@pytest.mark.parametrize("text", ["<r>a & b</r>", "=1+1", "#N/A", " a\x1b\r\n", "_x0041_", "007"])
def test_text_stays_text_in_a_workbook(text):
    save_rows("new.xlsx", ["id", "text"], [["a", text]])
    save_columns(held("new.xlsx"), "out.xlsx", {"label": [text]})
    assert rows_in("out.xlsx")[1] == ["a", text, text]


def test_a_row_that_does_not_fit_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    with pytest.raises(W2vError, match="Row 3 does not fit"):
        save_rows("out.xlsx", ["text"], [["short"], ["long " * 7000]])
    assert not list(Path().iterdir())


FILLS_THE_DISK = """
import os, resource, sys
from w2vcli.errors import W2vError
from w2vcli.io.tables.writing import save_rows
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
for rows in 1, 2000:
    try:
        save_rows("out.xlsx", ["text"], [["some words"]] * rows)
    except W2vError as error:
        print(error, os.listdir())
"""


def test_a_full_disk_gives_one_error_and_leaves_nothing_behind(monkeypatch):
    pytest.importorskip("resource")
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    done = subprocess.run([sys.executable, "-Bc", FILLS_THE_DISK], capture_output=True, text=True)
    assert re.fullmatch(r"(Cannot write out.xlsx: .* \[]\n){2}", done.stdout) and not done.stderr


def test_a_table_that_is_too_wide_for_a_sheet_goes_into_json():
    header, rows = ["n"] * 20_000, [[1] * 20_000]
    with pytest.raises(W2vError, match="16,384 columns"):
        save_rows("wide.xlsx", header, rows)
    save_rows("wide.jsonl", header, rows)
    assert list(json.loads(Path("wide.jsonl").read_text()))[-1] == "n_20000"
