"""Questions and rated pairs, as they are published and as spreadsheets save them again."""

import json
import shutil
from pathlib import Path

import pytest
from gensim.test.utils import datapath

from w2vcli import api
from w2vcli.errors import W2vError
from w2vcli.io.benchmarks import Context, Pair, Question, read_pairs, read_questions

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


@pytest.mark.parametrize(
    "row",
    [
        "en\t{a}\t{b}\t{rating}",
        "{a}\tnoun\t{b}\tnoun\t{rating}",
        "{id}\t{rating}\t{a}\t{b}",
        "{a}\t{b}\t{rating}\t7\t1{raters}",
    ],
)
def test_kinds_ids_and_further_raters_are_no_part_of_a_pair(row):
    pairs = [Pair(f"sun{'s' * n}", f"moon{'s' * n}", n * 7 % 5 + 0.5) for n in range(6)]
    lines = (
        row.format(a=a, b=b, rating=rating, id=100 + 7 * n, raters="\t5" * min(n, 2))
        for n, (a, b, rating, _) in enumerate(pairs)
    )
    assert read_pairs(file("\n".join(lines))) == pairs


def test_a_first_pair_whose_word_is_a_number_is_no_title():
    assert read_pairs(file("1984\tbook\t5\n" + TABS)) == [Pair("1984", "book", 5), *PAIRS]


def test_pairs_in_context_keep_both_contexts_despite_stray_quotes():
    line = '1\tbank\tn\tshore\tn\t" by the <b> bank </b> of it\tthe <b> shores </b> "\t6.5\t6\t7\n'
    contexts = Context('" by the', "bank", "of it"), Context("the", "shores", '"')
    for times in 1, 4:  # a word that comes again and again is still a word
        assert read_pairs(file(line * times)) == [Pair("bank", "shore", 6.5, contexts)] * times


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
        (read_pairs, ("cat dog" + " 1 2" * 600 + "\n") * 3, "at most 1,000 columns"),
        (read_questions, ": empty\n", "no questions"),
        (read_questions, SECTIONS + "one two three\n", "line 5: expected four words"),
        (read_questions, TABS, "line 1"),
        (read_questions, "boy\tprince\n\tking\nwoman\tqueen\n", "line 2: expected a word and its"),
        (read_pairs, "word1,word2" + ",word2,r" * 3_000 + "\ncat,dog,1\n", "1,000 columns"),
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


@pytest.mark.parametrize("name", ["pairs-score-first.txt", "pairs-a-column-a-rater.csv"])
def test_the_cases_of_pairs(cases, name):
    clean = read_pairs(cases / "benchmarks/pairs-clean.tsv")
    assert read_pairs(cases / "benchmarks" / name) == clean and len(clean) == 5


@pytest.mark.parametrize(
    "data",
    [
        "cat dog 7.5 7 8 8 7\ncat café 1 1 1\nold new 2.25 2 2 2 3\n",  # Rare Words
        "cat dog 7 8 7.5\ncat café 1 1 1\nold new 2 2.5 2.25\n",
        "cat dog 7 8\ncat café 1 1\nold new 2 2.5\n",
        "cat dog 7.5 0.3\ncat café 1 1.2\nold new 2.25 0.9\n",
        "word1,word2,score1,score2\ncat,dog,7,8\ncat,café,,1\nold,new,2,2.5\n",
        "cat\tdog\tV\t7.5\tSYNONYMS\ncat\tcafé\tV\t1\tNONE\nold\tnew\tV\t2.25\tANTONYMS\n",
        "1 7.5 cat dog\n2 1 cat café\n3 2.25 old new\n",
        "".join(json.dumps({"word1": a, "word2": b, "sim": r}) + "\n" for a, b, r, _ in PAIRS),
    ],
)
def test_the_rating_among_other_numbers(data):
    assert read_pairs(file(data)) == PAIRS


@pytest.mark.parametrize("name", ["questions-typed.csv", "questions-as-pairs"])
def test_the_cases_of_questions(cases, name):
    clean = read_questions(cases / "benchmarks/questions-clean.txt")
    assert [q[:5] for q in read_questions(cases / "benchmarks" / name)] == [q[:5] for q in clean]


def test_any_answer_between_slashes_is_right(cases):
    Path("bats/I01").mkdir(parents=True)
    Path("bats/metadata.json").write_text("{}")
    for answers, accuracy in (("zzz/apple/queen", 1), ("zzz/apple", 0)):
        Path("bats/I01/I01 [royal].txt").write_text(f"man\tking\nwoman\t{answers}\n")
        shutil.make_archive("bats", "zip", "bats")
        first = read_questions("bats.zip")[0]
        assert api.evaluate_analogies(cases / "vectors/clean.txt", [first]).accuracy == accuracy
    assert first.is_syntactic


@pytest.mark.parametrize("row", ["JJ_JJR {}\n", "{} JJ_JJR\n", "7,JJ_JJR,{}\n"])
def test_a_section_on_every_line(row):
    asked = ["good better old older", "old older good better"]
    text = "".join(map(row.format, asked))
    found = read_questions(file(text.replace(" ", ",") if "," in row else text))
    assert found == [Question("JJ_JJR", *words.split()) for words in asked]


def test_answers_in_a_file_of_their_own():
    Path("msr.questions").write_text("good better old\nold older good\n")
    Path("msr.answers").write_text("JJ_JJR older\nJJ_JJR better\n")
    assert read_questions("msr.questions")[0] == Question(
        "JJ_JJR", "good", "better", "old", "older"
    )


def test_a_header_gives_the_order_of_a_questions_words():
    content = "target,word3,word2,word1,type,\nz,y,x,w,gram1,0\nz,y,x,w,gram1,1\n"
    assert read_questions(file(content)) == [QUESTIONS[1]] * 2
    with pytest.raises(W2vError, match="columns for four words"):
        read_questions(file("type,word2,word3,target\ngram1,x,y,z\n"))
