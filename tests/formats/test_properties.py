"""Whatever we write reads back the same, and no bytes crash a reader."""

import codecs
import contextlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sample_vectors import royals_with_subwords, save

from w2vcli import api
from w2vcli.errors import W2vError
from w2vcli.evaluate.pairs import read_pairs
from w2vcli.evaluate.questions import read_questions
from w2vcli.formats.loading import load_model, load_vectors
from w2vcli.io.lines import line_batches
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.vectors import Model, Vectors

CASES = Path(__file__).parents[1] / "cases" / "vectors"
AWKWARD = [
    "5",
    "3.5",
    "nan",
    "#",
    '"',
    "\x85",
    "\xa0",
    "\u2028",
    "\ufeffa",
    "\x0c",
    "<html>",
    "BZh",
]
any_word = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_characters="\n"))
edits = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 6),
        st.binary(max_size=4)
        | st.sampled_from([b" ", b"\t", b"\n", b"\r", b'"', b",", b":", b"9"]),
    ),
    min_size=1,
    max_size=4,
)


@st.composite
def any_vectors(draw):
    words = draw(st.lists(any_word, min_size=1, max_size=6, unique=True))
    numbers = st.floats(-(2**49), 2**49, width=32)
    shape = len(words), draw(st.integers(1, 5))
    return Vectors(Vocabulary(words), draw(arrays(np.float32, shape, elements=numbers)))


def damage(data, changes):
    for place, length, new in changes:
        at = int(place * len(data))
        data = data[:at] + new + data[at + length :]
    Path("damaged").write_bytes(data)
    return "damaged"


@pytest.mark.parametrize("kind", ["word2vec-text", "word2vec-binary", "glove", "w2v"])
@settings(max_examples=100)
@given(vectors=any_vectors())
@example(vectors=Vectors(Vocabulary(["5", "6"]), np.array([[3], [4]], np.float32)))
def test_what_we_write_reads_back(kind, vectors):
    api.save(Model(vectors), "out", kind)
    back = load_vectors("out")
    np.testing.assert_array_equal(back.matrix, vectors.matrix)
    for row, (word, read) in enumerate(zip(vectors.vocabulary, back.vocabulary, strict=True)):
        must_be_respelt = not word or set(word) & set(" \t\r\0") or (kind, row) == ("glove", 0)
        assert read == word or (kind != "w2v" and must_be_respelt and "_" in read)


@pytest.mark.parametrize("name", ["clean.txt", "tabs.txt", "newline.bin", "gzipped.bin.gz"])
@settings(max_examples=100)
@given(changes=edits)
def test_damaged_foreign_files_load_soundly_or_are_refused(name, changes):
    with contextlib.suppress(W2vError):
        vectors = load_vectors(damage((CASES / name).read_bytes(), changes))
        assert len(set(vectors.vocabulary)) == len(vectors.matrix) > 0
        assert np.isfinite(vectors.matrix).all()


@settings(max_examples=200)
@given(place=st.floats(0, 0.999), byte=st.binary(min_size=1, max_size=1))
def test_a_changed_byte_in_a_native_file_gives_numbers_or_is_refused(place, byte):
    whole = Path(save(royals_with_subwords(), losses=[1.5])).read_bytes()
    with contextlib.suppress(W2vError):
        vectors = load_model(damage(whole, [(place, 1, byte)]), scan=False).vectors
        assert np.isfinite([match.score for match in api.similar(vectors, "Kings")]).all()


@pytest.mark.parametrize(
    ("read", "data"),
    [
        (read_questions, b": one\na b c d\ne f g h\n: gram\ni j k l\n"),
        (read_pairs, b'Word 1,Word 2,Mean\ncat,dog,1.5\n"a b",car,2\n'),
        (read_pairs, b"1\tab\tn\tcd\tn\tx <b> ab </b> y\t<b> cd </b> z\t1.5\t2\n" * 2),
    ],
)
@settings(max_examples=100)
@given(changes=edits)
def test_damaged_benchmarks_are_read_or_refused(read, data, changes):
    with contextlib.suppress(W2vError):
        items = read(damage(data, changes), "utf-8")
        assert items
        assert all(item[0] and item[1] for item in items)


@given(text=st.text("ab\r\né\x85"), size=st.integers(1, 5))
def test_lines_do_not_depend_on_how_the_bytes_arrive(text, size):
    assume(text)
    data = text.encode()
    blocks = (data[at : at + size] for at in range(0, len(data), size))
    batches = line_batches(codecs.iterdecode(blocks, "utf-8"), "")
    lines = [line for batch in batches for line in batch]
    assert lines == [line.decode() for line in data.splitlines()]


@given(words=st.lists(any_word, min_size=1, max_size=8, unique=True), other=st.text())
def test_stored_words_are_found_as_listed_ones_are(words, other):
    listed = Vocabulary(words)
    stored = Vocabulary.from_bytes(listed.to_bytes())
    for word in [*words, *(word.upper() for word in words), other, "\n".join(words[:2])]:
        assert stored.row(word) == listed.row(word)
        assert stored.folded_row(word) == listed.folded_row(word)
    assert [stored[row] for row in range(len(stored))] == list(stored) == words
