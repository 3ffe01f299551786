"""The vectors of fastText's `.bin` files."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath
from sample_fasttext import WORDS, Sample

from w2vcli import api

UNSEEN = ["cats", "e-mail", "Zürich", "東京都", "q", "aaaaaaaa"]


@pytest.fixture
def sample():
    sample = Sample("ns", lengths=(1, 4), labels=0)
    sample.write()
    return sample


@pytest.mark.parametrize("lengths", [(1, 4), (3, 6), (5, 5), (0, 0)])
def test_a_vector_is_the_mean_of_the_words_row_and_its_ngrams(lengths):
    sample = Sample("ns", lengths=lengths, labels=0)
    vectors = api.load(sample.write()).vectors
    assert list(vectors) == WORDS and vectors.vocabulary.counts[-1] == 256
    for word in WORDS:
        np.testing.assert_allclose(vectors[word], sample.vector(word), atol=1e-6)
    for word in UNSEEN:
        if sample.rows_of(word):
            np.testing.assert_allclose(vectors.compose(word), sample.vector(word), atol=1e-6)
        else:
            assert vectors.compose(word) is None


@pytest.mark.parametrize("name", ["lee_fasttext_new.bin", "crime-and-punishment.bin"])
def test_real_files_give_gensims_vectors(name):
    ours, theirs = api.load(datapath(name)).vectors, load_facebook_vectors(datapath(name))
    assert list(ours) == theirs.index_to_key
    rows = [row for row, word in enumerate(ours) if word != "</s>"]  # gensim gives it n-grams
    np.testing.assert_allclose(ours.matrix[rows], theirs.vectors[rows], atol=1e-5)
    np.testing.assert_allclose(ours.compose("преступленья"), theirs["преступленья"], atol=1e-5)


def test_the_matrix_behaves_as_an_array(sample, monkeypatch):
    monkeypatch.setattr("w2vcli.formats.fasttext._BLOCK_ROWS", 3)
    expected = np.array([sample.vector(word) for word in WORDS])
    uses = [
        lambda m: m[[[7, 2], [2, -1]]],
        lambda m: m[1:9:2],
        lambda m: m[:0],
        lambda m: m[2, 3],
        lambda m: m @ np.ones(7),
        lambda m: m.T * 2,
        lambda m: np.linalg.norm(m, axis=1),
        lambda m: pickle.loads(pickle.dumps(m)),
    ]
    for use in uses:
        np.testing.assert_allclose(
            use(api.load("model.bin").vectors.matrix), use(expected), atol=1e-5
        )


@pytest.mark.parametrize(
    "command",
    [
        "similar cats",
        "similar cat --limit 5",
        "similarity cat 東京都",
        "analogy cat dog the",
        "embed texts",
        "info",
    ],
)
def test_commands_answer_as_from_the_export_which_keeps_the_subwords(
    w2v, sample, monkeypatch, command
):
    monkeypatch.setattr("w2vcli.formats.fasttext._BLOCK_ROWS", 3)
    Path("texts").write_text("the cats\ndog\n")
    api.export("model.bin", "model.w2v")
    direct, exported = (w2v(*command.split(), "--vectors", f"model.{e}") for e in ("bin", "w2v"))
    assert direct.rows and direct.rows == exported.rows


def test_training_can_start_from_it(sample):
    model = api.train(texts=["the cat sat on the dog"] * 50, init="model.bin", threads=1)
    assert list(model.vectors)[: len(WORDS)] == WORDS
    np.testing.assert_allclose(model.vectors["北京"], sample.vector("北京"), atol=1e-5)


def test_a_query_imports_no_numba(sample):
    script = (
        "import sys; from w2vcli import api; api.similar('model.bin', 'cats'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "scipy", "sklearn"} & set(loaded)


def test_words_that_are_not_utf8_are_spelt_out_or_decoded(sample):
    Path("stray.bin").write_bytes(sample.data.replace(b"dog\0", b"d\xf6g\0"))
    assert api.load("stray.bin").vectors.vocabulary[3] == "d\\xf6g"
    assert api.load("stray.bin", encoding="latin-1").vectors.vocabulary[3] == "dög"


def test_a_damaged_bucket_never_reaches_an_embedding(sample):
    bucket = min(set(sample.rows_of("Zürich")).difference(*map(sample.rows_of, WORDS)))
    row = sample.inputs[bucket].astype("<f4").tobytes()
    Path("model.bin").write_bytes(sample.data.replace(row, b"\xff" * len(row)))
    with pytest.raises(api.W2vError, match="'Zürich' holds NaN"):
        api.embed("model.bin", ["Zürich"])


def test_a_quantised_file_is_pointed_to_predict(w2v):
    assert w2v("similar", "cat", "--vectors", Sample(quantised=True).write()).fails_with("predict")


@pytest.mark.parametrize("pruned", [False, True])
def test_a_classifier_with_ngrams_and_no_words_is_not_damaged(w2v, pruned):
    sample = Sample(lengths=(1, 3), quantised=pruned, pruned=pruned, words=[])
    text = "the quick brown fox jumps over a lazy dog in Zürich"
    [found] = api.load_classifier(sample.write()).predict([text], k=1)
    assert found.probability == pytest.approx(sample.probabilities(text).max(), abs=1e-4)
    assert pruned or w2v("similar", "cat", "--vectors", "model.bin").fails_with("but no words")
