"""Whatever we write reads back the same."""

import codecs

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from w2vcli import api
from w2vcli.formats.loading import as_vectors
from w2vcli.io.decoding import line_batches
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.vectors import Model, Vectors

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


@st.composite
def any_vectors(draw):
    words = draw(st.lists(any_word, min_size=1, max_size=6, unique=True))
    numbers = st.floats(-(2**49), 2**49, width=32)
    shape = len(words), draw(st.integers(1, 5))
    return Vectors(Vocabulary(words), draw(arrays(np.float32, shape, elements=numbers)))


@pytest.mark.parametrize("kind", ["word2vec-text", "word2vec-binary", "glove", "w2v"])
@given(vectors=any_vectors())
@example(vectors=Vectors(Vocabulary(["5", "6"]), np.array([[3], [4]], np.float32)))
def test_what_we_write_reads_back(kind, vectors):
    api.save(Model(vectors), "out", kind)
    back = as_vectors("out")
    np.testing.assert_array_equal(back.matrix, vectors.matrix)
    for row, (word, read) in enumerate(zip(vectors.vocabulary, back.vocabulary, strict=True)):
        must_be_respelt = not word or set(word) & set(" \t\r\0") or (kind, row) == ("glove", 0)
        assert read == word or (kind != "w2v" and must_be_respelt and "_" in read)


@given(text=st.text("ab\né\x85"), end=st.sampled_from(["\n", "\r\n", "\r"]), size=st.integers(1, 5))
def test_lines_do_not_depend_on_how_the_bytes_arrive(text, end, size):
    assume(text)
    data = text.replace("\n", end).encode()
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
