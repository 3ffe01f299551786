"""Questions and rated pairs, as they are published and as spreadsheets save them again."""

from pathlib import Path

import pytest
from gensim.test.utils import datapath

from w2vcli.errors import W2vError
from w2vcli.evaluate.pairs import Context, Pair, read_pairs
from w2vcli.evaluate.questions import Question, read_questions

PAIRS = [Pair("cat", "dog", 7.5), Pair("cat", "café", 1), Pair("old", "new", 2.25)]
TABS = "cat\tdog\t7.5\ncat\tcafé\t1\nold\tnew\t2.25\n"
QUESTIONS = [Question("family", "boy", "girl", "son", "daughter"), Question("gram1", *"wxyz")]
SECTIONS = ": family\nboy girl son daughter\n: gram1\nw x y z\n"


def file(data):
    Path("set.txt").write_bytes(data.encode() if isinstance(data, str) else data)
    return "set.txt"


@pytest.mark.parametrize(
    "data",
    [
        TABS,
        TABS.replace("\t", "  ").replace("\n", "\r"),
        TABS.replace("\t", " ", 3),
        TABS.encode("utf-16"),
        "# A comment\n\nWord 1,Word 2,Human (mean)\r\n" + TABS.replace("\t", ","),
        "Rated pairs 2024;;\n;;\nWort 1;Wort 2;Wert\n" + TABS.replace("\t", ";").replace(".", ","),
        "My word list 2024\n" + TABS.replace("\t", " "),
        '"cat","dog","7,5"\n"cat", "café",1\nold,new,2.25,,\n',
        "word1\tword2\tPOS\tSimLex999\tSD\ncat\tdog\tN\t7.5\t1\ncat\tcafé\tN\t1\t2\nold\tnew\tA\t2.25\t3",
        ",word1,word2,raters,score\n0,cat,dog,9,7.5\n1,cat,café,9,1\n2,old,new,8,2.25\n",
        "Word 1,Word 2,Mean,1,2\ncat,dog,7.5,7,8\ncat,café,1,1,1\nold,new,2.25,2,2.5\n",
        "t cat dog 7.5\ns cat café 1\na old new 2.25\n",
        "7.5 cat dog\n1 cat café\n2.25 old new\n",
        "cat-n dog-n 7.5\ncat-n café-n 1\nold-j new-j 2.25\n",
    ],
)
def test_pairs_in_any_layout(data):
    assert read_pairs(file(data)) == PAIRS


def test_a_first_pair_whose_word_is_a_number_is_no_title():
    assert read_pairs(file("1984\tbook\t5\n" + TABS)) == [Pair("1984", "book", 5), *PAIRS]


def test_pairs_in_context_keep_both_contexts_despite_stray_quotes():
    line = '1\tbank\tn\tshore\tn\t" by the <b> bank </b> of it\tthe <b> shores </b> "\t6.5\t6\t7\n'
    contexts = Context('" by the', "bank", "of it"), Context("the", "shores", '"')
    assert read_pairs(file(line)) == [Pair("bank", "shore", 6.5, contexts)]


@pytest.mark.parametrize(
    "data",
    [
        SECTIONS,
        SECTIONS.replace(" ", "\t").replace("\n", "\r\n\r\n"),
        SECTIONS.replace(": ", ":").replace("boy ", "boy\xa0"),
        "My very own questions\n" + SECTIONS,
        "word1,word2,word3,word4\n: family,,,\nboy,girl,son,daughter\n: gram1,,,\nw,x,y,z\n",
    ],
)
def test_questions_in_any_layout(data):
    assert read_questions(file(data)) == QUESTIONS


def test_questions_without_a_section_take_the_files_name():
    assert read_questions(file("New York\tx\ty\tz\n")) == [Question("set", "New York", *"xyz")]


@pytest.mark.parametrize(
    ("read", "data", "cause"),
    [
        (read_pairs, "", "no pairs"),
        (read_pairs, TABS + "sun\tmoon\n", "line 4: expected two words and a rating"),
        (read_pairs, TABS + "sun\tmoon\tnan\n", "line 4"),
        (read_pairs, TABS + "sun\tmoon\t1e999\n", "line 4"),
        (read_pairs, TABS.replace("\t", ",") + "sun,moon,3,5\n", "line 4"),
        (read_pairs, "Word 1\tWord 2\tMean\nsun\tmoon\tn/a\n" + TABS, "line 2"),
        (read_pairs, SECTIONS, "line 1"),
        (read_pairs, "word " * 50_000, "100,000 characters"),
        (read_questions, ": empty\n", "no questions"),
        (read_questions, SECTIONS + "one two three\n", "line 5: expected four words"),
        (read_questions, TABS, "line 1"),
    ],
    ids=lambda value: ascii(getattr(value, "__name__", value))[-24:],
)
def test_faults_name_their_line(read, data, cause):
    with pytest.raises(W2vError, match=cause):
        read(file(data))


def test_published_files_are_read_whole():
    assert len(read_questions(datapath("questions-words.txt"))) == 19_544
    assert len(read_pairs(datapath("wordsim353.tsv"))) == 353
    assert len(read_pairs(datapath("simlex999.txt"))) == 999
