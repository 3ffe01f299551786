import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted_senses import topic_of
from scipy.special import softmax
from scipy.stats import spearmanr

from w2vcli.arrays import unit_rows
from w2vcli.evaluate.similarity import TEMPERATURE
from w2vcli.formats.container import reading_container, write_container
from w2vcli.formats.loading import as_vectors
from w2vcli.senses.choosing import disambiguate
from w2vcli.text.tokenizer import Tokenizer
from w2vcli.text.vocabulary import Vocabulary


def topics(run):
    return {topic_of(word) for word, _ in run.rows}


def test_senses_shows_share_neighbours_and_a_real_example(ask, planted):
    money, river = ask("senses", "Bank", "-n", 3, "--corpus", planted / "corpus.txt").rows
    assert (money[0], river[0]) == ("bank#1", "bank#2") and float(money[1]) > float(river[1])
    assert [topic_of(word) for word in river[2].split(", ")] == ["river"] * 3
    assert "bank" in river[3] and "river" in river[3]
    assert river[3] in (planted / "corpus.txt").read_text()
    assert [sense["sense"] for sense in ask("senses", "bank#2", "--json").json["senses"]] == [
        "bank#2"
    ]
    assert [row[:2] for row in ask("senses", "moneya").rows] == [["moneya", "1.0000"]]


def test_senses_reads_standard_input_and_goes_on_past_an_unknown_word(ask):
    run = ask("senses", stdin="zzzz\n\nbank\n")
    assert run.fails_with("line 1", "'zzzz'")
    assert [line.split("\t")[:2] for line in run.out.splitlines()] == [
        ["bank", "bank#1"],
        ["bank", "bank#2"],
    ]


def test_a_label_works_wherever_a_word_does(ask):
    assert topics(ask("similar", "bank#1")) == {"money"}
    assert topics(ask("similar", "BANK#2")) == {"river"}
    near, far = (float(ask("similarity", sense, "rivera").out) for sense in ("bank#2", "bank#1"))
    assert near > far + 0.3
    assert ask("similar", "moneya#1").rows == ask("similar", "moneya").rows


def test_a_bare_word_answers_as_before(ask, w2v, planted):
    assert (
        ask("similar", "bank").rows
        == w2v("similar", "bank", "--vectors", planted / "base.w2v").rows
    )


def test_a_sense_that_does_not_exist_is_explained(ask, w2v, planted):
    assert ask("similar", "star#9").fails_with("'star' has 3 senses, star#1 to star#3")
    assert ask("senses", "bank#0").fails_with("has 2 senses")
    assert ask("similar", "moneya#2").fails_with("only one sense")
    for words in ["similar", "bank#1"], ["senses", "bank"], ["similar", "bank", "--context", "x"]:
        assert w2v(*words, "--vectors", planted / "base.w2v").fails_with(
            "no senses", "train-senses"
        )


def test_a_context_chooses_the_sense(ask):
    run = ask("similar", "bank", "--context", "By the Riverc!")
    assert topics(run) == {"river"} and "bank#2" in run.err
    assert ask("similar", "bank", "--context", "riverc", "--json").json["senses"] == ["bank#2"]
    # Where the text holds the word, its near neighbours count most.
    text = "rivera riverb riverc zzz the the the the the the moneya bank"
    assert topics(ask("similar", "bank", "--context", text)) == {"money"}
    assert ask("similar", "bank", "--context", "zzz bank").fails_with("no known word")
    assert ask("similar", "skya", "--context", "rivera").fails_with("one sense", code=0)


def test_disambiguate_keeps_the_text_and_its_lines(ask):
    run = ask("disambiguate", stdin="Rivera,\tBANK's riverb.\r\n\r\nzzz bank\r\nbank: moneya")
    assert run.out == "Rivera,\tBANK#2's riverb.\n\nzzz bank\nbank#1: moneya\n"
    assert run.fails_with("no known context: 1.", code=0)
    Path("labelled.txt").write_text("bank#1 rivera bank\n")
    assert ask("disambiguate", "labelled.txt").out == "bank#1 rivera bank#2\n"
    Path("text.txt").write_text("é Bank rivera\nbank\n")
    assert [line["words"] for line in ask("disambiguate", "text.txt", "--json").json] == [
        [{"word": "bank", "start": 2, "stop": 6, "sense": 2}],
        [{"word": "bank", "start": 0, "stop": 4, "sense": None}],
    ]


@pytest.mark.parametrize(
    ("word", "tokenizer", "line", "expected"),
    [
        ("a_b", Tokenizer(phrases=(frozenset(["a b"]),)), "b A b, rivera", "b A_b#2, rivera"),
        ("银行", Tokenizer(segment_chinese=True), "我去银行取钱。rivera", "我去银行#2取钱。rivera"),
        ("fish", Tokenizer(), "ﬁ\u00adsh… rivera", "ﬁ\u00adsh#2… rivera"),
        ("c++", Tokenizer("whitespace"), "c++ c++, rivera", "c++#2 c++, rivera"),
    ],
)
def test_labels_follow_the_models_tokenizer(planted, word, tokenizer, line, expected):
    vectors = as_vectors(planted / "senses.w2v")
    words = Vocabulary(word if old == "bank" else old for old in vectors.vocabulary)
    (found,) = disambiguate(replace(vectors, vocabulary=words, tokenizer=tokenizer), [line])
    assert found.text == expected


@given(st.lists(st.sampled_from([" Bank ", "bank", " rivera ", "İ", "½"]) | st.text(max_size=3)))
def test_labelling_sees_the_tokenizers_words_and_only_adds_labels(planted, pieces):
    vectors, line = as_vectors(planted / "senses.w2v"), "".join(pieces).replace("#", "")
    (found,) = disambiguate(vectors, [line])
    assert len(found.uses) == vectors.tokenize(line).count("bank")
    assert found.text.replace("#1", "").replace("#2", "") == line


def test_export_adds_a_row_for_each_sense_and_a_native_copy_keeps_them(ask, w2v):
    for name in "copy.txt", "copy.w2v":
        assert ask("export", "-o", name).code == 0
        pair = "similarity", "bank#2", "rivera"
        assert w2v(*pair, "--vectors", name).out == ask(*pair).out
    assert w2v("similar", "bank#3", "--vectors", "copy.txt").fails_with("senses of 'bank'")
    assert w2v("info", "copy.w2v", "--json").json["senses"]["senses"] >= 5


def test_a_limit_drops_the_senses_of_the_words_that_it_drops(ask, planted):
    limit = 1 + min(map(as_vectors(planted / "base.w2v").find, ["bank", "star"]))
    assert ask("export", "-o", "few.txt", "--limit", limit).code == 0
    assert ask("export", "-o", "few.w2v", "--limit", limit).code == 0
    words = as_vectors("few.txt").vocabulary
    assert ("bank#1" in words) != ("star#1" in words)
    assert len(words) == limit + len(as_vectors("few.w2v").senses.owners)


def test_a_damaged_sense_part_is_named(planted, w2v):
    with reading_container(planted / "senses.w2v") as container:
        container.arrays["senses.centres"] = container.arrays["senses.centres"][1:]
        write_container(container, "damaged.w2v")
    assert w2v("senses", "bank", "--vectors", "damaged.w2v").fails_with("damaged", "senses.centres")


def test_a_map_of_a_word_shows_its_senses(ask):
    assert ask("plot", "bank", "-n", 3, "-o", "map.svg").code == 0
    assert all(
        f">{text}" in Path("map.svg").read_text() for text in ("bank#1<", "bank#2<", "river")
    )


def test_measures_in_context_match_their_formulas(ask, w2v, planted):
    vectors, random = as_vectors(planted / "senses.w2v"), np.random.default_rng(0)
    senses, rows, expected = vectors.senses, [], []

    def in_context(word, neighbour):
        own, near = senses.of(vectors.find(word)), np.array([vectors.find(neighbour)])
        if own.start == own.stop:
            return unit_rows(vectors.matrix[[vectors.find(word)]]), np.ones(1)
        context = unit_rows(senses.space.project(vectors.matrix, near))[0].astype(float)
        return unit_rows(senses.vectors[own]), softmax(senses.centres[own] @ context / TEMPERATURE)

    for number, letter in enumerate("abcdefghijklmno"):
        first, second = random.choice(["bank", "star"]), random.choice(["money", "river", "sky"])
        topic, second = random.choice(["money", "river", "sky", "film"]), second + letter
        rating = 10 * (topic == topic_of(second)) + random.random()
        texts = f"{topic}{letter} <b> {first} </b> .", f"<b> {second} </b> the"
        rows.append("\t".join([str(number), first, "n", second, "n", *texts, str(rating), "1"]))
        (a, p), (b, q) = in_context(first, topic + letter), in_context(second, "the")
        cosines = a @ b.T
        expected.append([rating, cosines.mean(), p @ cosines @ q, cosines[p.argmax(), q.argmax()]])
    Path("scws.txt").write_text("\n".join(rows))
    scores, names = (
        ask("evaluate-similarity", "scws.txt", "--json").json,
        ["avg_sim", "avg_sim_c", "max_sim_c"],
    )
    assert [scores[name] for name in names] == pytest.approx(spearmanr(expected)[0][0, 1:])
    assert scores["avg_sim_c"] > scores["spearman"]
    assert len(ask("evaluate-similarity", "scws.txt").rows[0]) == 7
    base = w2v("evaluate-similarity", "scws.txt", "--vectors", planted / "base.w2v", "--json").json
    assert {base[name] for name in names} == {scores["spearman"]}


def test_sense_queries_and_topics_import_nothing_heavy():
    modules = "w2vcli.cli.senses, w2vcli.cli.query, w2vcli.search.topics"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "numpy" in loaded.split() and not {"numba", "scipy", "sklearn"} & set(loaded.split())
