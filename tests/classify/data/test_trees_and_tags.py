"""The parsers of treebank trees and of CoNLL files."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vcli.classify.splitting import read_tagged
from w2vcli.errors import W2vError
from w2vcli.io.labelled.reading import read_dataset
from w2vcli.io.options import LabelOptions, TagOptions
from w2vcli.io.tagged import read_sentences
from w2vcli.text.entities import (
    Entity,
    bio_tags,
    count_matches,
    entities_in,
    entity_scores,
)


def parse_conll(content, name):
    Path(name).write_bytes(content.encode())
    return read_sentences([Path(name)], TagOptions())


def read_tree(line):
    Path("trees").write_text(f"{line}\n(1 (1 a) (1 b))\n", "utf-8")
    return next(iter(read_dataset(["trees"], LabelOptions()).train))


def test_a_tree_becomes_ordinary_text_with_its_phrases():
    tree = read_tree(r"(1 (1 (2 does) (1 n't)) (2 (2 -LRB-) (3 (2 8\/9) (2 -RRB-))))")
    assert (tree.text, tree.label) == ("doesn't ( 8/9)", "1")
    phrases = {(tree.text[start:end].strip(), label) for start, end, label in tree.phrases}
    assert {("doesn't", "1"), ("n't", "1"), ("8/9)", "3")} < phrases and len(phrases) == 8


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("(3 (2 a) (4 gem)", "never close"),
        ("(3 (2 a) (4 gem)))", "goes on after"),
        ("(3 (2 a) (4))", "must hold a label"),
        ("(3 (2 a) (4 (3xfine) (2 film)))", "must hold a label"),
        ("(3 (2 a) gem)", "must hold a label"),
        ("((2 a) (4 gem))", "must hold a label"),
    ],
)
def test_malformed_trees(line, cause):
    with pytest.raises(W2vError, match=f"line 1: malformed tree: .*{cause}"):
        read_tree(line)


def test_a_deep_tree_needs_no_recursion():
    assert len(list(read_tree("(2 (2 a) " * 5000 + "(2 a)" + ")" * 5000).phrases)) == 10_000


labels = st.sampled_from("01234")
trees = st.recursive(
    st.tuples(labels, st.sampled_from(["a", "café", "&amp;", "8\xa01"])),
    lambda inner: st.tuples(labels, st.lists(inner, min_size=1, max_size=3)),
    max_leaves=12,
)


def written(tree):
    """A tree's line, and the text and label of each node with the root last."""
    label, body = tree
    if isinstance(body, str):
        return f"({label} {body})", [(body, label)]
    lines, nodes = zip(*map(written, body), strict=True)
    text = " ".join(below[-1][0] for below in nodes)
    return f"({label} {' '.join(lines)})", [*(n for below in nodes for n in below), (text, label)]


@given(trees)
def test_trees_read_back(tree):
    line, nodes = written(tree)
    text, label, phrases = read_tree(line)
    spaced = read_tree(line.replace("(", "( ").replace(") ", " )\t"))
    assert (text, label, phrases := list(phrases)) == (*spaced[:2], list(spaced.phrases))
    assert [*((text[a:b].strip(" "), own) for a, b, own in phrases), (text, label)] == nodes


@pytest.mark.parametrize(
    "tags",
    [
        "B-PER I-PER O B-LOC B-LOC B-PER",
        "I-PER I-PER O I-LOC B-LOC I-PER",
        "B-PER E-PER O S-LOC S-LOC S-PER",
        "B-PER L-PER O U-LOC U-LOC U-PER",
    ],
)
def test_tag_schemes_agree(tags):
    assert entities_in(tags.split()) == [(0, 2, "PER"), (3, 4, "LOC"), (4, 5, "LOC"), (5, 6, "PER")]


def test_an_entity_counts_only_with_both_bounds_and_its_kind():
    truth = [[Entity(0, 2, "PER"), Entity(3, 4, "LOC")], [Entity(0, 1, "LOC")], [Entity(0, 1, "X")]]
    found = [[Entity(0, 1, "PER"), Entity(3, 4, "LOC")], [Entity(0, 1, "PER")], []]
    assert entity_scores(count_matches(truth, found)) == (1 / 3, 1 / 4, 2 / 7)
    assert entity_scores(count_matches(truth, found, "LOC")) == (1, 1 / 2, 2 / 3)


words = st.sampled_from(["a", "#", "#tag", "O", '"', '""', ",", "é\xa0b"])
tagged = st.lists(st.tuples(words, st.sampled_from(["O", "B-X", "I-X", "I-a-b"])), max_size=6)


@given(st.lists(tagged, max_size=5), st.sampled_from([" ", "\t", " NN I-NP "]))
def test_conll_reads_back(sentences, between):
    sentences = [[("a", "B-X")], *filter(None, sentences)]
    blocks = ("\n".join(word + between + tag for word, tag in rows) for rows in sentences)
    found = parse_conll("-DOCSTART- -X- O\n\n# id = 1\n" + "\n\t\n".join(blocks), "data")
    for sentence, rows in zip(found, sentences, strict=True):
        assert sentence.words == [word for word, _ in rows]
        assert sentence.entities == entities_in([tag for _, tag in rows])
        assert entities_in(bio_tags(sentence.entities, len(rows))) == sentence.entities


@given(st.lists(st.sampled_from([*" \t\n#O\x85", "B-", "I-X", "a", "-DOCSTART-"])).map("".join))
def test_any_content_gives_sentences_or_a_message(content):
    with suppress(W2vError):
        assert all(sentence.words for sentence in parse_conll(content, "data"))


@pytest.mark.parametrize(
    ("content", "message"),
    [("a B-X\nb\n", "line 2: expected a word"), ("a NN\n", "line 1"), ("a O\n", "no entities")],
)
def test_bad_conll(content, message):
    with pytest.raises(W2vError, match=message):
        parse_conll(content, "data")


def test_numbered_words_and_types_in_two_cases():
    [sentence] = parse_conll("1\tAda\tB-PER\n2\tKing\tI-per\n", "data")
    assert (sentence.words, sentence.entities) == (["Ada", "King"], [(0, 2, "PER")])


@pytest.mark.parametrize("rows", ["1\tAda\tB-PER\n2\twrote\tO\n", "Ada B-PER\nwrote O\n"])
@pytest.mark.parametrize(
    "comments", ["# text = Ada wrote an e-mail\n", "# a licence\n" * 300], ids=len
)
def test_comments_change_nothing(comments, rows):
    [sentence] = parse_conll(comments + rows, "data")
    assert (sentence.words, sentence.entities) == (["Ada", "wrote"], [(0, 1, "PER")])


def test_documents_stay_on_one_side_of_the_split():
    Path("d").write_text("".join(f"-DOCSTART- O\n\n{n} I-X\n\n{n} I-X\n\n" for n in range(30)))
    split = read_tagged("d", None, None, seed=1)
    train, dev, test = ({s.words[0] for s in part} for part in split)
    assert (len(train), len(dev), len(test), len(train | dev | test)) == (24, 3, 3, 30)
