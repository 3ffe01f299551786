"""Named entities in the layouts of public data sets."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xlsxwriter import Workbook

from w2vcli.classify.splitting import read_tagged
from w2vcli.errors import W2vError
from w2vcli.io.options import TagOptions
from w2vcli.io.tagged import read_sentences

WORDS = [["Ada", "King", "left", "Lima", ","], ['"', "Rain", "in", "Oslo"]]
TAGS = [["B-PER", "I-PER", "O", "B-LOC", "O"], ["O", "O", "O", "B-LOC"]]
NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
NUMBERS = [list(map(NAMES.index, tags)) for tags in TAGS]
SENTENCES = [(WORDS[0], [(0, 2, "PER"), (3, 4, "LOC")]), (WORDS[1], [(3, 4, "LOC")])]


def read(content=None, **options):
    if content is not None:
        Path("data").write_text(content)
    return [(s.words, s.entities) for s in read_sentences([Path("data")], TagOptions(**options))]


def columns(row, before="", tags=TAGS, after="\n"):
    def lines(s):
        cells = enumerate(zip(WORDS[s], tags[s], strict=True), 1)
        quoted = {",": '","', '"': '""""'}
        return (row.format(s=s, n=n, w=w, t=t, q=quoted.get(w, w)) + "\n" for n, (w, t) in cells)

    return "".join(before + "".join(lines(s)) + after for s in range(2))


def lists(tags):
    rows = zip(WORDS, tags, strict=True)
    return "\n".join(
        json.dumps({"tokens": w, "pos_tags": [7] * len(w), "ner_tags": t}) for w, t in rows
    )


def test_every_case_holds_the_clean_files_sentences(cases):
    def found(path):
        split = read_tagged(path, None, None, seed=1)
        return sorted((s.words, s.entities) for part in split for s in part)

    clean = found(cases / "ner/clean.conll")
    assert len(clean) == 36 and sum(len(entities) for _, entities in clean) == 72
    for path in (cases / "ner").iterdir():
        assert found(path) == clean, path.name
    split = read_tagged(cases / "ner/testa-testb", None, None, seed=1)
    assert (split.dev[0].words[0], split.test[0].words[0]) == ("Tess", "Ilan")


LAYOUTS = {
    "CoNLL-2002": columns("{w} N {t}"),
    "CoNLL-2003": "-DOCSTART- -X- -X- O\n\n" + columns("{w} NNP I-NP {t}"),
    "GermEval": columns("{n}\t{w}\t{t}\tO", "#\thttp://example.org\t[2010-01-01]\n"),
    "UNER": columns("{n}\t{w}\t{t}\t-\tann", "# sent_id = 1\n# text = An e-mail\n"),
    "numbered sentences": columns("{s}\t{w}\t{t}", after=""),
    "numbered words": columns("{n}\t{w}\t{t}", after=""),
    "an id for each sentence": "id,token,tag\n" + columns("{s},{q},{t}", after=""),
    "WikiANN": columns("en:{w}\t{t}"),
    "MultiCoNER": columns("{w} _ _ {t}", "# id 1\tdomain=en\n"),
    "MIT movie": columns("{t}\t{w}"),
    "CoNLL-U": columns("{n}\t{w}\t_\tX\t_\t_\t0\troot\t_\tSpaceAfter=No|name={t}"),
    "OntoNotes": columns(
        "bc/show_01  0  {n}  {w}  NN  (NP*)  -  -  -  speaker  {t}  (ARG0*)  -",
        tags=[["(PER*", "*)", "*", "(LOC)", "*"], ["*", "*", "*", "(LOC)"]],
    ),
    "quoted": "Wort\tMarke\n" + columns('"{w}"\t"{t}"').replace('"""', '""""'),
    "BMES": columns("{w} {t}", tags=[["B-PER", "M-PER", "O", "S-LOC", "O"], TAGS[1]]),
    "suffix": columns("{w} {t}", tags=[["PER_B", "PER_I", "O", "LOC_B", "O"], TAGS[1]]),
    "WikiNER": columns("{w}|NN|{t} ", after="$").replace("\n", "").replace(" $", "\n"),
    "Kaggle": "Sentence #,Word,POS,Tag\n" + columns("Sentence: {s},{q},NN,{t}", after=""),
    "Kaggle, with each id once": "Sentence #,Word,Tag\n"
    + re.sub(r"(?m)^(\d)#1|^\d#\d", r"\1", columns("{s}#{n},{q},{t}", after="")),
    "spreadsheet": "word;tag\n" + columns("{q};{t}", after=";\n"),
    "lists": lists(TAGS),
    "pandas": "tokens,tags\n"
    + "".join(
        '"{}","{}"\n'.format(str(w).replace('"', '""'), t) for w, t in zip(WORDS, TAGS, strict=True)
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    assert read(LAYOUTS[layout]) == SENTENCES


def test_a_sheet():
    with Workbook("data") as book:
        sheet = book.add_worksheet()
        for at, line in enumerate(("token tag\n" + columns("{w} {t}")).split("\n")):
            sheet.write_row(at, 0, line.split())
    assert read() == SENTENCES


def test_another_layer_can_be_asked_for():
    assert read(columns("{w} {t} B-X"), tag_column="2") == SENTENCES
    assert read(columns("{w} B-NP {t}"), tag_column="2")[1][1][0] == (0, 1, "NP")
    with pytest.raises(W2vError, match="no column 9"):
        read(tag_column="9")


def test_numbered_tags_get_their_names():
    assert read(lists(NUMBERS))[0][1] == [(0, 2, "1"), (3, 4, "2")]
    with pytest.raises(W2vError, match="no names for them"):
        read(lists([[2, 2, 0, 1, 0], [0, 0, 0, 1]]))
    Path("label.json").write_text(json.dumps({name: at for at, name in enumerate(NAMES)}))
    assert read(lists(NUMBERS)) == SENTENCES


def test_parquet_keeps_the_names_of_its_tags():
    columns = {"tokens": WORDS, "ner_tags": NUMBERS}
    info = {"info": {"features": {"ner_tags": {"feature": {"names": NAMES}}}}}
    pq.write_table(pa.table(columns, metadata={"huggingface": json.dumps(info)}), "data")
    assert read() == SENTENCES


def test_lists_of_two_lengths_are_refused():
    with pytest.raises(W2vError, match="line 2: expected a tag for each of 4 words"):
        read(lists([TAGS[0], ["O"]]))


def test_tags_without_words_are_refused():
    with pytest.raises(W2vError, match="line 1: expected a word"):
        read(columns("{t}\tO"))
