"""A corpus in any form gives the words of its plain text."""

import gzip
import json
import logging
import textwrap
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from table_forms import FORMS, delimited, json_lines, tarred, workbook, zipped

from w2vcli import api
from w2vcli.corpus.text import text_blocks
from w2vcli.errors import W2vError
from w2vcli.io.options import ReadOptions
from w2vcli.text.tokenizer import Tokenizer

CASES = Path(__file__).parent.parent / "cases/corpus-forms"
GOOD = sorted(path.name for path in CASES.iterdir() if not path.name.startswith("bad-"))
PLACES = ["café", "harbour", "orchard", "library", "station", "bridge"]
TEXTS = [f'The {a} is quiet, and the "{b}" wakes' for a in PLACES for b in PLACES]
HEADER = ["review_id", "posted", "user name", "link", "What you think", "verdict"]
ROWS = [
    [f"R{n}x", f"Mon Apr {n} 22:19 PDT", f"Ann Lee{'s' * n}", f"https://a.org/{n}", text, mood]
    for n, (text, mood) in enumerate(zip(TEXTS, ["not so good", "very good"] * 18, strict=True))
]
PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(20)


def words(text):
    return Counter(Tokenizer().tokenize(text))


def text_of(data, name="data", **options):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return "".join(text_blocks([name], ReadOptions(**options)))


def each(template):
    return "".join(template.format(n=n, text=text) for n, text in enumerate(TEXTS, 1))


@pytest.fixture
def notes(caplog, monkeypatch):
    logger = logging.getLogger("w2vcli")
    monkeypatch.setattr(logger, "propagate", True)
    monkeypatch.setattr(logger, "handlers", [])
    caplog.set_level(logging.INFO, "w2vcli")
    return caplog


def results(w2v, corpus, *options):
    """The words that `train` counts, and what `cooccur` and `train-senses` find."""
    quick = "--min-count", 1, "--dim", 24, "--epochs", 1, "--threads", 1
    assert w2v("train", corpus, *options, *quick, "-o", "v.w2v").code == 0
    vocabulary = api.load("v.w2v").vectors.vocabulary
    fixed = "--senses", 2, "--threads", 1, "--vectors", "v.w2v", "-o", "s.w2v"
    senses = w2v("train-senses", corpus, *options, *fixed, "--json")
    return (
        dict(zip(vocabulary, vocabulary.counts.tolist(), strict=True)),
        w2v("cooccur", corpus, "café", "harbour", *options, "--json").json,
        senses.json | {"seconds": 0},
    )


@cache
def clean_results(w2v):
    return results(w2v, CASES / "clean.txt")


@pytest.mark.parametrize("name", [name for name in GOOD if name != "clean.txt"])
def test_every_case_gives_the_clean_files_result(name, w2v):
    assert results(w2v, CASES / name) == clean_results(w2v)


@pytest.mark.parametrize("name", ["bad-second-stream.xz", "bad-second-stream.bz2"])
def test_a_damaged_case_stops_the_run(name, w2v):
    assert w2v("train", CASES / name).fails_with("damaged") and not list(Path().iterdir())


def test_the_commands_take_the_settings(w2v):
    Path("clean").write_text(each("{text}\n"), encoding="utf-8")
    Path("page").write_text(each("{text}<br>"), encoding="utf-8")
    Path("halves").write_bytes(
        delimited(["b", "a", "c"], [[*t.split(",")[::-1], t] for t in TEXTS])
    )
    clean = results(w2v, "clean")
    assert results(w2v, "halves", "--text-column", "a", "--text-column", "b") == clean
    assert results(w2v, "page", "--format", "html") == clean
    Path("pair").write_bytes(delimited(["a", "b"], [[f"not {t}", t] for t in TEXTS]))
    assert w2v("train", "pair", "-o", "x.w2v").fails_with("a, b", "--text-column")
    assert results(w2v, "pair", "--label-column", "a") == clean


@pytest.mark.parametrize("name", ["texts.zip", "table.parquet", "table.xlsx"])
def test_what_is_read_from_its_end_may_be_piped(name, w2v):
    question = "café", "harbour", "--json"
    piped = w2v("cooccur", "-", *question, stdin=(CASES / name).read_bytes())
    assert piped.json == w2v("cooccur", CASES / "clean.txt", *question).json


@pytest.mark.parametrize("form", FORMS)
def test_only_the_text_of_an_export_is_read_and_one_note_says_so(form, notes):
    assert words(text_of(FORMS[form](HEADER, ROWS))) == words(" ".join(TEXTS))
    assert sum("with the text in column What you think" in m for m in notes.messages) == 1


OTHER_FORMS = {
    "headerless tsv": each("{n}\tu{n}\t{text}\n"),
    "headerless csv": delimited(None, ROWS),
    "late tab": each("{n}\t{text}\n")[:-8] + '"\twakes',
    "typed without a header": "".join(
        f"{n % 2},{t}{', ' * (n % 3)}\n" for n, t in enumerate(TEXTS)
    ),
    "spelt line ends": delimited(["id", "text"], [[1, f"\\n{text}"] for text in TEXTS]),
    "joined exports": each('\ufeffid,text\n{n},"{text}"\n').replace(' "', " ").replace('" ', " "),
    "joined quoted exports": "".join(f'\ufeff"text","id"\n{t.replace(",", "")},1\n' for t in TEXTS),
    "one column": delimited(["text"], [[text] for text in TEXTS]),
    "typed": "label,text\n" + each("x,{text}\n"),
    "spark": "id,text\n" + "".join(f"1,{json.dumps(t, ensure_ascii=False)}\n" for t in TEXTS),
    "tags in cells": delimited(["id", "review"], [[1, f"<b>{t}</b><br />&amp;"] for t in TEXTS]),
    "nested": json_lines(
        {"user": {"bio": f"a fan of {n}"}, "post": {"text": t, "re": {"text": "not this one"}}}
        for n, t in enumerate(TEXTS)
    ),
    "answers": json_lines({"context": t, "answers": [{"text": "a b c"}]} for t in TEXTS),
    "chat": json_lines({"messages": [{"role": "user", "content": t}]} for t in TEXTS),
    "columns": json.dumps({"text": dict(enumerate(TEXTS)), "n": dict(enumerate(range(36)))}),
    "lists": json.dumps({"text": TEXTS, "label": ["x"] * 36}),
    "by id": json.dumps({f"k{n}": {"body": text, "n": n} for n, text in enumerate(TEXTS)}),
    "strings": json.dumps(TEXTS),
    "a string a line": "".join(f"{json.dumps(text)}\n" for text in TEXTS),
    "texts by id": json.dumps({f"k{n}": TEXTS[n] if n < 36 else "" for n in range(200)}),
    "arrays side by side": json.dumps(
        {
            "val": [{"text": text} for text in TEXTS[:12]],
            "authors": [{"name": "Ann"}],
            "train": [{"text": text} for text in TEXTS[12:24]],
            "test": [{"text": text} for text in TEXTS[24:]],
        }
    ),
    "rows side by side": json.dumps(
        {"train": [[t, "x"] for t in TEXTS[:30]], "test": [[t, "x"] for t in TEXTS[30:]]}
    ),
    "cells of many lines": delimited(
        None, [["pos", ("\n" * 999).join(TEXTS[at : at + 4])] for at in range(0, 36, 4)]
    ),
    "texts that start late": delimited(
        ["comment", "shop"], [[text, "the one by the sea"] for text in [""] * 600 + TEXTS]
    ),
    "pages in cells": json_lines(
        {"html": f"<!DOCTYPE html><html><script>var a</script><body><p>{text}</p></body></html>"}
        for text in TEXTS
    ),
    "sbv": each("0:00:01.000,0:00:02.500\n{text}\n\n"),
    "tokens": json_lines(text.split() for text in TEXTS),
    "sheets": workbook(
        README=[["this is about the data"]],
        May=[["An export"], [], HEADER, *ROWS[:20]],
        totals=[["mood", "n"], ["good", 3]],
        June=[HEADER, *ROWS[20:]],
    ),
    "vtt": "WEBVTT\nKind: captions\n\nNOTE a\nremark\n\n"
    + each("cue-{n}\n00:0{n}.000 --> 00:09.000 align:start\n<v Ann><i>{text}</i>\n\n"),
    "srt": each("{n}\r\n00:00:01,000 --> 00:00:02,000\r\n{{\\an8}}{text}\r\n"),
    "pages": each(
        "<!-- saved --><!DOCTYPE html><html><head><title>Site</title></head><body><nav><ul><li>Home"
        "</ul></nav><script>if (a<b) x='</p>'</script><div>{text}</div>"
        "<p hidden>no</p><p role=search>no</p><footer>"
        "legal</footer></body></html>\n"
    ).replace("quiet", "q<em>uie</em>t"),
    "conll": "-DOCSTART- O\n\n" + "".join(" O\n".join(t.split()) + " B-X\n\n" for t in TEXTS),
    "archive": zipped(
        {
            "d/a.tar.gz": gzip.compress(
                tarred({"./a": "\n".join(TEXTS[:9]).encode(), "._a": b"x"})
            ),
            "d/b.csv": delimited(HEADER, ROWS[9:]),
            "d/logo.png": PICTURE,
            "d/b_labels.txt": "positive\nnegative\n" * 18,
            "d/LICENSE-MIT": "Permission is granted",
            "d/dataset_info.json": '{"description": "Texts about the town and its places"}',
            "d/README.md": "About this data",
            "d/meta.json": '{"version": 3}',
            "__MACOSX/d/x": "junk",
        }
    ),
}


@pytest.mark.parametrize("form", OTHER_FORMS)
def test_other_forms(form):
    assert words(text_of(OTHER_FORMS[form])) == words(" ".join(TEXTS))


def test_a_treebank_without_text_lines_gives_the_words_as_written():
    rows = [("1", "voy"), ("2-3", "al"), ("2", "a"), ("3", "el"), ("3.1", "ir"), ("4", "mar")]
    assert text_of("".join(f"{n}\t{w}" + "\t_" * 8 + "\n" for n, w in rows)).strip() == "voy al mar"


def test_a_csv_file_may_have_a_space_after_each_comma():
    rows = "".join(f'"{text}", good\n' for text in each("{text}\n").replace('"', "").splitlines())
    assert words(text_of("Meinung, Urteil\n" + rows, "data.csv")) == words(" ".join(TEXTS))


def test_rolling_captions_are_read_once():
    cue = "00:01.000 --> 00:02.000\n{}\n\n"
    texts = [" \none<00:01.5><c> two</c>", "one two\n ", "one two\nthree<00:01.5><c> four</c>"]
    assert text_of("WEBVTT\n\n" + "".join(map(cue.format, texts))).split() == (
        ["one", "two", "three", "four"]
    )


@pytest.mark.parametrize(
    "prose",
    [
        each("{text}\n"),
        each("Well, it cost {n},000 pounds\n").replace("Well, ", ""),
        each("Text, he said {n} times\n"),
        each('"Yes," said number {n}\n'),
        each("\t{text}\n"),
        each("{text}\t{text}\n"),
        each("milk\tbread\teggs\n"),
        each("one thing; another thing {n}\n"),
        each("{{{text}}}\n"),
        each("[{n}] {text}\n"),
        each("<s> <unk> {text} </s>\n"),
        each("<ann> {text} if a < b > c\n"),
        "body, and\n" + textwrap.fill(" ".join(TEXTS), 38),
        "Review\n" + each("{text}\n"),
        "我们喜欢北京,也喜欢上海\n" * 9,
        "hello,this is the first line of it\nwell then,and this is the second\n",
        each('"Number {n} has come."\n'),
        "rated 1 2 3 4.5 5\n" + each("{text}\n"),
        "BZh starts a packed file\n",
        '<p align="center"><b>Notes</b></p>\n' + each("{text}\n") + "a <script> tag hides this",
    ],
    ids=lambda prose: ascii(prose[:20]),
)
def test_prose_stays_prose(prose, notes):
    assert text_of(prose).strip() == prose.strip() and not notes.messages


def test_doubt_stops_the_run_and_the_settings_settle_it():
    data = delimited(["liked", "id", "missed"], [[t, 1, f"not {t}"] for t in TEXTS])
    with pytest.raises(W2vError, match=r"liked, missed.*`text_column`"):
        text_of(data)
    assert text_of(data, text_column=["3", "Liked"]).startswith(f"not {TEXTS[0]} {TEXTS[0]}\n")
    assert text_of(data, label_column="liked").startswith(f"not {TEXTS[0]}\n")
    assert text_of(data, format="text").startswith("liked,id,missed\n")
    assert text_of("see <i>it</i>", format="html").split() == ["see", "it"]


def test_a_title_goes_with_its_text_but_a_products_name_does_not():
    header = ["product_title", "review_title", "review_body", "label_text"]
    rows = [
        ["A lamp for desks", f"good for {n} days", t, "a good one"] for n, t in enumerate(TEXTS)
    ]
    assert text_of(delimited(header, rows)).startswith(f"good for 0 days {TEXTS[0]}\n")


def test_what_is_passed_over_is_named(notes):
    list(text_blocks([CASES / "folder"], ReadOptions()))
    assert "scan.pdf (a PDF file" in notes.text and "exported.txt" in notes.text


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ('<mediawiki xmlns="x">\n<page>', {}, "MediaWiki dump.*WikiExtractor"),
        ('<?xml version="1.0"?><rows><row/></rows>', {}, "XML.*format='html'"),
        ("id,score\n1,2\n3,4\n", {}, "no text column.*id, score"),
        ("id,text\n1,a b\n", {"text_column": "body"}, "no column body"),
        ("plain words\n", {"text_column": "body"}, "not a table"),
        ('[{"text": "a b"}, {"text": "c', {}, "record 2: not JSON"),
        (lambda: '[{"text": ' + "[" * 4000 + "]" * 4000 + "}]", {}, "nested too deeply"),
        ("id,opinion\n", {}, "without rows"),
        ("id,text\n1,a b\n", {"format": "parquet"}, "neither Parquet nor Arrow"),
        ('{"a": 1} is what it prints\nso', {}, "not JSON.*format='text'"),
        ("{'reviewText': 'a fine lamp'}\n", {}, "Python's spelling"),
        ('window.YTD.tweets.part0 = [{"a": 1}]', {}, "JavaScript"),
        ('```json\n[{"text": "a b"}]\n```', {}, "JSON below another line"),
        ("% Reviews\n\n@RELATION reviews\n", {}, "ARFF"),
        ("{1}{25}Come in|and sit down\n", {}, "SRT"),
        (b"\x93NUMPY\1\0v\0{'descr': '<f4'}" + b" " * 200, {}, "binary data"),
        ("a 0.1 0.2 0.3 0.4 0.5\n", {}, "word vectors"),
        (zipped({"a.png": PICTURE, "b.pdf": "%PDF-1"}), {}, "no text.*a.png.*b.pdf"),
        (FORMS["parquet"](HEADER, ROWS)[:-9], {}, "damaged or cut short"),
        (workbook(a=[["x"], *[[]] * 9999, [""] * 16_000 + ["y"]]), {}, "100,000,000 cells"),
        (lambda: "a" * 2_000_000, {}, "word of over 1,000,000"),
        (lambda: "id,text\n1," + "a " * 9_000_000, {}, "over 16,000,000"),
        (lambda: '[{"text": "' + "a " * 9_000_000, {}, "over 16,000,000"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(data, options, message):
    with pytest.raises(W2vError, match=message):
        text_of(data() if callable(data) else data, **options)
