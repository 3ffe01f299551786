"""`export --limit --precision`, and `info --words`."""

from pathlib import Path

import numpy as np
import pytest
import synthetic
from sample_vectors import random_vectors, royals_with_subwords, save, vectors_of

from w2vcli import api
from w2vcli.text.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("precision", "share", "error"),
    [("float32", 1, 0), ("float16", 0.53, 2**-11), ("int8", 0.28, 0.5 / 127)],
)
def test_fewer_bits_take_less_space_and_round_each_row_on_its_own_scale(
    w2v, precision, share, error
):
    vectors = random_vectors(300, dim=100)
    vectors.matrix[:4] *= np.array([[0], [1e12], [1e-12], [1e-42]], np.float32)
    save(vectors)
    assert w2v("export", "-o", "small.w2v", "--precision", precision).code == 0
    assert Path("small.w2v").stat().st_size <= share * Path("vectors.w2v").stat().st_size
    small = api.load("small.w2v").vectors.matrix
    assert small.dtype == np.float32
    allowed = 1.001 * error * np.abs(vectors.matrix).max(axis=1, keepdims=True) + 1e-38
    assert (np.abs(small - vectors.matrix) <= allowed).all()


def test_only_a_precision_drops_the_training_matrices(w2v):
    vectors = royals_with_subwords()
    save(vectors, inputs=vectors.matrix + 1, outputs=vectors.matrix, losses=[2.0])
    api.export("vectors.w2v", "whole.w2v")
    api.export("vectors.w2v", "small.w2v", precision="float32")
    assert api.load("whole.w2v").outputs is not None
    assert (api.load("small.w2v").outputs, api.load("small.w2v").losses) == (None, [2.0])


def test_a_limit_keeps_only_the_ngrams_of_its_words(w2v):
    vectors = royals_with_subwords()
    save(vectors, ngram_inputs=2 * vectors.subwords.matrix)
    assert w2v("export", "-o", "small.w2v", "--limit", 2).code == 0
    small = api.load("small.w2v")
    assert list(small.vectors.subwords.ngrams) == ["<kin", "king", "ing>", "<man", "man>"]
    np.testing.assert_array_equal(small.ngram_inputs, 2 * small.vectors.subwords.matrix)
    np.testing.assert_array_equal(small.vectors.compose("kings"), vectors["king"])


def test_other_formats_refuse_fewer_bits(w2v):
    save(random_vectors(3))
    run = w2v("export", "-o", "small.bin", "--precision", "int8")
    assert run.fails_with("Only a .w2v file", "--precision int8", code=2)
    assert not Path("small.bin").exists()


def test_commands_read_an_int8_file(w2v):
    synthetic.write(Path(), lines=600, reviews=60)
    corpus = "synthetic-corpus.txt"
    assert w2v("train", corpus, "-o", "full.w2v", "--dim", 24, "--epochs", 3).code == 0
    api.export("full.w2v", "vectors.w2v", precision="int8", limit=10_000)
    full = api.similarity("full.w2v", "king", "queen")
    assert w2v("similarity", "king", "queen", "--json").json["cosine"] == pytest.approx(
        full, abs=0.01
    )
    for command in (
        ["info"],
        ["similar", "king"],
        ["embed", corpus],
        ["export", "-o", "back.txt"],
        ["evaluate-analogy", "synthetic-questions.txt"],
        ["train", corpus, "--init", "vectors.w2v", "--epochs", 1, "-o", "more.w2v"],
    ):
        run = w2v(*command)
        assert run.code == 0, run.err


def test_info_lists_words_with_their_counts(w2v):
    vocabulary = Vocabulary(["the", "king", "国王"], np.array([9, 4, 2]))
    save(api.Vectors(vocabulary, np.ones((3, 2), np.float32)))
    assert w2v("info", "--words").rows == [["the", "9"], ["king", "4"], ["国王", "2"]]
    assert w2v("info", "--words", "--limit", 2, "--json").json == {"the": 9, "king": 4}


def test_words_without_counts_are_listed_with_an_empty_column(w2v):
    run = w2v("info", "--words", save(vectors_of({"a": [1], "b": [2]})))
    assert run.rows == [["a", ""], ["b", ""]]
    assert "no counts" in run.err
