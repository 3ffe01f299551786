"""`w2v topics`, on rows with planted topics."""

import csv
from pathlib import Path

import numpy as np
import pytest
from sample_vectors import save, vectors_of

from w2vcli import api
from w2vcli.search import topics

PLANTED = {
    "food": ["soup", "bread", "spoon", "salt", "onion"],
    "cars": ["engine", "wheel", "brake", "fuel", "tyre"],
    "music": ["song", "drum", "piano", "choir", "tune"],
}
KINDS = ["food"] * 90 + ["cars"] * 60 + ["music"] * 30
_rng = np.random.default_rng(0)
TEXTS = [
    "the {} and {} of {}".format(*_rng.choice(PLANTED[kind], 3, replace=False))
    + " because we didn't" * (kind == "cars")
    for kind in KINDS
]
VECTORS = vectors_of(
    {word: np.eye(3)[at] for at, words in enumerate(PLANTED.values()) for word in words}
)


@pytest.fixture(autouse=True)
def files():
    save(VECTORS, "given.w2v")
    rows = [
        f"00{at},{kind},{text}" for at, (kind, text) in enumerate(zip(KINDS, TEXTS, strict=True))
    ]
    Path("rows.csv").write_text("\n".join(["id,kind,text", *rows, "0180,,", ""]))


def test_planted_topics_are_found_without_vectors_and_saved_with_the_rows(w2v):
    run = w2v("topics", "rows.csv", "-k", 3, "-o", "out.csv", "--json")
    for topic, kind in zip(run.json["topics"], PLANTED, strict=True):
        assert topic["size"] == KINDS.count(kind)
        assert set(topic["words"]) == set(PLANTED[kind])  # and so no stop word
        assert KINDS[TEXTS.index(topic["example"])] == kind
    with Path("out.csv").open() as file:
        saved = list(csv.DictReader(file))
    assert [row["topic"] for row in saved] == ["1"] * 90 + ["2"] * 60 + ["3"] * 30 + [""]
    assert saved[7]["id"] == "007"
    assert "1 of 181 rows have no known word" in run.err and "Settings" not in run.err


def test_the_seed_settles_the_topics_and_the_size_their_number():
    words = np.random.default_rng(0).choice(list(VECTORS), (180, 3))  # no one answer is right
    first, again, other = (api.topics(list(map(" ".join, words)), seed=seed) for seed in (1, 1, 2))
    assert first.topics == again.topics != other.topics
    assert len(first.topics) == 6


def test_the_classes_of_a_column_are_described_and_drawn(w2v):
    rows = w2v(
        "topics", "-", "--by", "kind", "--plot", "t.svg", stdin=Path("rows.csv").read_text()
    ).rows
    assert [row[:2] for row in rows] == [["food", "90"], ["cars", "60"], ["music", "30"]]
    assert set(rows[1][2].split(", ")) == set(PLANTED["cars"])
    assert f"cars: {rows[1][2][:12]}" in Path("t.svg").read_text()


@pytest.mark.parametrize("options", [{"k": 3, "vectors": VECTORS}, {"by": "kind"}])
def test_a_file_beyond_the_sample_has_all_its_rows_counted(monkeypatch, options):
    monkeypatch.setattr(topics, "SAMPLE_CHARACTERS", 2500)
    found = api.topics("rows.csv", **options)
    assert found.labels.tolist() == [0] * 90 + [1] * 60 + [2] * 30 + [-1]


def test_given_vectors_are_used(w2v):
    Path("rows.txt").write_text("soup\nsong\nbread\ndrum\nsalt\nunheard\n")
    given = "topics", "rows.txt", "-k", 2, "--vectors", "given.w2v", "-o", "-"
    assert w2v(*given).out.split()[1:] == [
        "soup,1",
        "song,2",
        "bread,1",
        "drum,2",
        "salt,1",
        "unheard,",
    ]
    assert "no known word" not in w2v(*given, "--no-vectors").err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("soup\n?!\n", [], "fewer than two"),
        ("soup\nSoup!\nsong\n", ["-k", 3, "--vectors", "given.w2v"], "too few for 3 topics"),
        ("Suppe\nLied\n", ["--vectors", "given.w2v"], "cover almost none"),
        ("soup\nsong\n", ["--by", "kind"], "not those of one table"),
        ("soup\nsong\n", ["-o", "rows.txt"], "would be lost"),
    ],
)
def test_what_has_no_topics_is_refused(w2v, text, options, message):
    Path("rows.txt").write_text(text)
    assert w2v("topics", "rows.txt", *options).fails_with(message)


def test_forms_of_a_word_are_one_term_and_codes_are_not():
    texts = ["charged", "charges", "e10023", "e10024"]
    assert api.topics(texts, 3).labels.tolist()[:2] == [0, 0]


def test_a_blob_is_no_telling_word():
    found = api.topics([f"soup bread {'x' * 3000}", "engine wheel"] * 5, k=2)
    assert sorted(sorted(t.words) for t in found.topics) == [["bread", "soup"], ["engine", "wheel"]]


@pytest.mark.parametrize(("rows", "first"), [(4, "getriebe"), (400, "öl")])
def test_a_short_word_needs_more_rows_to_be_telling(rows, first):
    cars = ["autos,öl getriebe"] * (rows * 3 // 4) + ["autos,öl"] * (rows // 4)
    lines = ["kind,text", *cars, *["essen,kartoffeln zwiebeln"] * rows]
    Path("rows.csv").write_text("\n".join(lines), "utf-8")
    assert api.topics("rows.csv", by="kind").topics[0].words[0] == first
