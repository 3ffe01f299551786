"""Rows above and below a header are not data, and web exports are read as sheets."""

import json
from pathlib import Path

import pytest
from table_forms import delimited, workbook

from w2vcli.errors import W2vError
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_tables
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.writing import save_table

HEADER = ["Remarks", "Outcome"]
ROWS = [
    [f"the {dish} was {taste} on that day", taste]
    for dish in ("soup", "pie", "tea", "cake", "fish", "rice", "jam", "stew", "ham", "bun", "egg")
    for taste in ("good", "bad")
]
NAMES = ["StartDate", "Progress", "Q1", "Q2"]
QUESTIONS = ["Start Date", "Progress", "Comment", "How was it, overall?"]
IMPORT_IDS = [json.dumps({"ImportId": name}) for name in NAMES]
ANSWERS = [["2026-01-02", "100", *row] for row in ROWS]


def tables(data, name="data.csv"):
    Path(name).write_bytes(data)
    return (source for source in open_tables([name], ReadOptions(), Expected()))


def read(data, name="data.csv"):
    return [
        [*filter(None, [table.header]), *(row for _, row in table.rows())]
        for table in tables(data, name)
    ]


def as_csv(rows):
    return delimited(rows[0], rows[1:])


def as_sheet(rows):
    return workbook(data=rows)


def as_html(rows):
    lines = ("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    return f"<table>{''.join(lines)}</table>".encode()


@pytest.mark.parametrize("form", [as_csv, as_sheet, as_html])
@pytest.mark.parametrize("header", [HEADER, ["Remarks", "Rating"], ["text", "label"]])
@pytest.mark.parametrize(
    "preamble",
    [
        [["Guest feedback"], ["Exported on", " 2026-01-02"], []],
        [["Report:", "Guest feedback"], ["Category:", "All"], ["Region:", "All"]],
        [["Exported by", "Ann"], ["Category", "All"], ["Rows", "22"]],
    ],
)
def test_a_preamble_above_two_columns(form, header, preamble):
    assert read(form([*preamble, header, *ROWS]), "data.xls") == [[header, *ROWS]]


@pytest.mark.parametrize("at", [0, 5])
@pytest.mark.parametrize("note", [["Exported by", "Ann"], ["As of", "2026-01-02"]])
def test_a_preamble_above_a_table_with_a_rare_class(note, at):
    rows = [HEADER, *ROWS[:at], ["it was neither good nor bad", "so-so"], *ROWS[at:]]
    assert read(as_csv([note, *rows])) == [rows]


@pytest.mark.parametrize(
    "rows",
    [
        [["text", "label"], ["Meh", "so-so"], *ROWS],
        [HEADER, ["it was neither good nor bad", "so-so"], *ROWS],
        [HEADER, ["Meh", "so-so"], *ROWS, ["Ugh", "vile"], *ROWS],
        [HEADER, ["Meh", "so-so"], *ROWS[:6]],
        [["Remarks:", "Outcome:"], ["Meh", "so-so"], *ROWS[:6]],
        [
            ["Fine", "2026-01-02"],
            ["Meh", "unknown"],
            *([r[0], f"2026-01-{n + 3}"] for n, r in enumerate(ROWS)),
        ],
    ],
)
def test_unusual_first_rows_are_no_preamble(rows):
    assert read(as_csv(rows)) == [rows]


@pytest.mark.parametrize("form", [as_csv, as_sheet])
@pytest.mark.parametrize("below", [[QUESTIONS, IMPORT_IDS], [QUESTIONS], [IMPORT_IDS]])
def test_the_further_header_rows_of_qualtrics_are_no_data_but_are_written_back(form, below):
    data = form([NAMES, *below, *ANSWERS])
    assert read(data) == [[NAMES, *ANSWERS]]
    for table in tables(data):
        path = Path("new.xlsx" if form is as_sheet else "new.csv")
        save_table(table, path, ["new"], lambda b: [["x"] * len(b)])
    [again] = tables(path.read_bytes())
    assert again.header == [*NAMES, "new"]
    assert again.subheaders == [[*row, ""] for row in below]
    assert again.first.rows == [[*row, "x"] for row in ANSWERS]


def test_a_qualtrics_export_of_two_columns():
    rows = [row[2:] for row in (NAMES, QUESTIONS, IMPORT_IDS, *ANSWERS)]
    assert read(as_csv(rows)) == [[NAMES[2:], *ROWS]]


def test_qualtrics_exports_that_were_joined():
    assert read(as_csv([NAMES, QUESTIONS, IMPORT_IDS, *ANSWERS] * 2)) == [[NAMES, *ANSWERS * 2]]


def test_the_cells_of_a_web_export_lose_their_markup():
    page = (
        "<style>td {}</style><table><tr><td><table><tr><th colspan=2>May<tr><th>text<th>label"
        "<tr><td>caf&eacute;<br>au <b>l</b>ait<!-- x --><td>&nbsp;1<tr><td>好</table></table>"
    )
    assert read(page.encode(), "data.XLS") == [
        [["text", "label"], ["café au lait", "1"], ["好", ""]]
    ]


def test_each_table_of_a_web_export_is_a_sheet():
    first, second = [HEADER, *ROWS], [NAMES, *ANSWERS]
    assert read(as_html(first) + as_html(second), "data.xls") == [first, second]


@pytest.mark.parametrize(
    "page",
    [
        "<table><tr><td rowspan=2>a<td>b<tr><td>c</table>",
        "<table><tr><td colspan=2>a<td>b<tr><td>c<td>d<td>e</table>",
        "<html><body>Please log in.</body></html>",
        '<?xml version="1.0"?><Workbook><Table><Row><Cell>a</Cell></Row></Table></Workbook>',
        "<!-- nothing -->",
    ],
)
def test_a_web_export_that_cannot_be_read_names_the_remedy(page):
    with pytest.raises(W2vError, match=r"HTML.*save it as \.xlsx or CSV"):
        read(page.encode(), "data.xls")
