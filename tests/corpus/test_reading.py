import bz2
import gzip
import lzma
import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from w2vcli.corpus import encoder, phrases, text
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.reading import read_corpus
from w2vcli.corpus.text import Texts
from w2vcli.errors import W2vError
from w2vcli.text.strings import Strings
from w2vcli.text.tokenizer import Tokenizer

PROSE = (
    "The café opened early, and the owner was naïve.\nThe crème brûlée sold well that day.\n" * 9
)


def read(source, **options):
    return read_corpus(source, CorpusConfig(**{"min_count": 1} | options))


def read_bytes(data, **options):
    Path("corpus.txt").write_bytes(data)
    return read(["corpus.txt"], **options)


def lines_of(corpus):
    words = (corpus.vocabulary[row] if row >= 0 else "\n" for row in corpus.ids)
    return [line.strip(" ").split(" ") for line in " ".join(words).split("\n")[:-1]]


def counts_of(corpus):
    return dict(zip(corpus.vocabulary, corpus.counts.tolist(), strict=True))


def test_words_in_any_script(cases):
    counts = counts_of(read([cases / "corpus/scripts.txt"]))
    assert counts == {"café": 3, "quoted": 3, "हिन्दी": 2, "привет": 2, "भाषा": 1}


@given(st.lists(st.text("ab\0é", min_size=1, max_size=12)))
def test_strings_are_numbered_as_a_dict_would(words):
    strings, numbers = Strings(), {}
    for half in words[::2], words[1::2]:
        expected = [numbers.setdefault(word, len(numbers)) for word in half]
        assert strings.add(" ".join(half)).tolist() == expected
    assert strings.lines_from(0).split("\n")[:-1] == list(numbers)


def test_long_strings_with_equal_keys_stay_apart():
    # Thue-Morse words collide under any polynomial hash modulo a power of two.
    first = "".join("ab"[bin(k).count("1") % 2] for k in range(2048))
    second = first.translate(str.maketrans("ab", "ba"))
    assert Strings().add(f"{first} {second} {first}").tolist() == [0, 1, 0]


@pytest.mark.parametrize("kind", ["words", "whitespace"])
@given(texts=st.lists(st.text("aB é,\t\u00a0½", max_size=15)))
def test_the_ids_are_the_tokenizers_words_wherever_blocks_end(kind, texts, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 16)
    monkeypatch.setattr(encoder, "MOST_CHUNKS", 3)
    texts = ["x y", *texts]
    expected = [words for line in texts if (words := Tokenizer(kind).tokenize(line))]
    corpus = read(Texts(texts), tokenizer=kind)
    assert lines_of(corpus) == expected
    assert counts_of(corpus) == Counter(word for line in expected for word in line)


def test_one_line_longer_than_any_block_keeps_every_token():
    corpus = read_bytes(b"alpha beta gamma " * 200_000)
    assert (corpus.tokens, corpus.lines) == (600_000, 1)
    assert counts_of(corpus) == dict.fromkeys(["alpha", "beta", "gamma"], 200_000)


def zstd(data):
    with xopen("packed.zst", "wb", threads=0) as file:
        file.write(data)
    return Path("packed.zst").read_bytes()


@pytest.mark.parametrize(
    "save",
    [
        lambda prose: prose.encode("utf-8-sig"),
        lambda prose: prose.encode("utf-16"),
        lambda prose: prose.encode("cp1252"),
        lambda prose: prose.replace("\n", "\r\n").encode(),
        lambda prose: prose.replace("\n", "\r").encode(),
        lambda prose: gzip.compress(prose.encode(), mtime=0),
        lambda prose: bz2.compress(prose.encode()),
        lambda prose: lzma.compress(prose.encode()),
        lambda prose: zstd(prose.encode()),
    ],
)
def test_any_way_of_saving_gives_the_same_corpus(save):
    assert lines_of(read_bytes(save(PROSE))) == lines_of(read_bytes(PROSE.encode()))


@pytest.mark.parametrize("start", [b"", b'<meta charset="iso-8859-1">', b"+TkVXUw- ~{abcd~}"])
def test_utf8_after_megabytes_of_ascii(start):
    assert "café" in read_bytes(start + b" plain words\n" * 90_000 + "un café".encode()).vocabulary


def test_a_little_japanese_at_the_start_is_no_reason_to_refuse(monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 100)
    corpus = read(
        Texts(["日本語の文章には単語の間に空白がありません。"] * 9 + ["plain words"] * 500)
    )
    assert counts_of(corpus)["plain"] == 500


@pytest.mark.parametrize("start", [PROSE, "plain words\n" * 200_000])
def test_a_stray_byte_is_named_with_its_line(start):
    with pytest.raises(W2vError, match=f"line {start.count(chr(10)) + 1}: .*`encoding`"):
        read_bytes(start.encode() + b"bad \xff byte")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(PROSE.encode(), mtime=0)[:-20], "cut short"),
        (lzma.compress(PROSE.encode())[:-20], "cut short"),
        (bytes(range(256)) * 9, "not plain text"),
        (b"... !!!\n", "no text"),
    ],
)
def test_bad_input_is_refused(data, message):
    with pytest.raises(W2vError, match=message):
        read_bytes(data)


def test_a_folder_is_read_in_order_without_hidden_files_or_models():
    Path("texts/b").mkdir(parents=True)
    Path("texts/b/up").symlink_to("..")
    files = {
        "b/c.txt": "three four",
        "a.txt": "one two",
        ".hidden": "no no",
        "x.w2v": "no no",
        "x.txt": "1 2\nno 0.5 -1e-05\n",
    }
    for name, content in files.items():
        Path("texts", name).write_text(content)
    assert lines_of(read(["texts"])) == [["one", "two"], ["three", "four"]]


def test_rare_words_leave_and_the_most_frequent_come_first():
    source = Texts(["c b a b a a", "c d"])
    assert lines_of(read(source, min_count=2)) == [["c", "b", "a", "b", "a", "a"], ["c"]]
    assert list(read(source, max_vocab=2).vocabulary) == ["a", "c"]


def test_short_lines_make_documents_by_blank_lines_and_long_ones_by_themselves():
    assert read_bytes(b"a b\nc d\n \ne f\n").document_offsets().tolist() == [0, 6, 9]
    assert read_bytes((b"a b " * 50 + b"\n") * 2).document_offsets().tolist() == [0, 101, 202]


def test_forgetting_rare_words_keeps_the_frequent_ones_exact(monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 500)
    monkeypatch.setattr(encoder, "MOST_WORDS", 100)
    lines = [f"rare{k} common{k % 7} always" for k in range(2000)]
    corpus = read(Texts(lines), min_count=5)
    assert lines_of(corpus) == [line.split()[1:] for line in lines]
    assert corpus.counts.sum() == 4000
    assert len(read(Texts(lines)).vocabulary) < 200


def test_chinese_is_segmented_and_recorded_even_among_english():
    corpus = read(Texts(["plain english words " * 50, "我们喜欢北京。"] * 40))
    assert corpus.tokenizer.segment_chinese
    assert counts_of(corpus)["北京"] == 40


def test_phrases_are_joined_as_the_stored_tokenizer_joins_them(monkeypatch):
    monkeypatch.setattr(phrases, "SPAN", 97)
    monkeypatch.setattr("w2vcli.corpus.corpus.SPAN", 97)
    pick = random.Random(0).choice
    parts = [f"w{k}" for k in range(60)] + ["new york", "new york times", "los angeles"]
    lines = [" ".join(pick(parts) for _ in range(10)) for _ in range(400)]
    corpus = read(Texts(lines), phrases=True)
    joined = {word for word in corpus.vocabulary if "_" in word}
    assert joined == {"new_york", "new_york_times", "los_angeles"}
    assert lines_of(corpus) == [corpus.tokenizer.tokenize(line) for line in lines]
    assert counts_of(corpus) == Counter(word for line in lines_of(corpus) for word in line)
    again = read_corpus(Texts(lines[:50]), CorpusConfig(min_count=1), corpus.tokenizer)
    assert lines_of(again) == lines_of(corpus)[:50]
