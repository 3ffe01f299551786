"""`api.embed`, on a list and on a file."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sample_vectors import ROYALS, random_vectors, royals_with_subwords, save, vectors_of
from scipy.linalg import fractional_matrix_power

from w2vcli import api
from w2vcli.corpus.encoder import WordCache, WordTable
from w2vcli.text.subwords import Subwords, ngrams_of
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.threads import map_threads
from w2vcli.transformer import TextEmbedder
from w2vcli.vectors import embedding


def test_a_list_a_file_and_a_saved_array_have_the_same_rows():
    path, texts = save(vectors_of(ROYALS)), ["King, queen!", "", "man"]
    Path("texts.txt").write_text("\n".join(texts))
    saved = api.embed(path, "texts.txt", pooling="mean", output="rows.npy")
    assert (saved.rows, saved.dim) == (3, 3)
    embedded = [api.embed(path, given, pooling="mean") for given in (iter(texts), "texts.txt")]
    for rows in *embedded, np.load(saved.path):
        assert rows.tolist() == [[0.5, 1, 0.5], [0, 0, 0], [1, 0, 0]]
    assert api.embed(path, []).shape == (0, 3)


def test_anything_but_texts_is_refused():
    with pytest.raises(api.UsageError, match="`texts`"):
        api.embed(vectors_of(ROYALS), ["king", None])


def test_the_default_is_a_mean_of_half_whitened_vectors_weighted_by_rarity(w2v):
    vectors = random_vectors(50)
    vectors.matrix[:, 0] += 4  # a direction that all words share
    units = vectors.matrix / np.linalg.norm(vectors.matrix.astype(float), axis=1, keepdims=True)
    centred = units - units.sum(axis=0) / (50 + 8)
    white = centred @ fractional_matrix_power(centred.T @ centred + np.eye(8), -0.25)
    white *= np.sqrt(8) / np.linalg.norm(white, axis=1, keepdims=True)
    rows = [0, 7, 7, 41]
    expected = np.average(white[rows], axis=0, weights=np.log(np.add(rows, 2)) ** 1.5)

    texts = ["w0 w7 unknown w7 w41", "unknown"]
    Path("texts.txt").write_text("\n".join(texts))
    printed = w2v("embed", "texts.txt", "--vectors", save(vectors), "--json").json
    for found in printed, api.embed(vectors, texts), TextEmbedder(vectors).fit_transform(texts):
        np.testing.assert_allclose(found, [expected, np.zeros(8)], atol=1e-5)


def test_a_vector_does_not_depend_on_the_other_texts():
    vectors, rng = random_vectors(300, dim=40), np.random.default_rng(0)
    texts = [" ".join(f"w{row}" for row in rng.integers(300, size=9)) for _ in range(50)]
    alone = [api.embed(vectors, [text])[0] for text in texts]
    np.testing.assert_array_equal(api.embed(vectors, texts), alone)


def test_a_vocabulary_of_one_word_keeps_its_direction():
    rows = api.embed(vectors_of({"a": [3, 4]}), ["a"], normalize=True)
    np.testing.assert_allclose(rows, [[0.6, 0.8]], atol=1e-6)


def test_many_batches_get_the_rows_and_counts_of_a_few_texts(monkeypatch):
    vectors, texts = royals_with_subwords(), ["King, kings", "", "zzz woman", "queens\napple"]
    alone, together = (embedding.Embedder(vectors, False, "best") for _ in range(2))
    few = alone.embed(texts)
    monkeypatch.setattr(embedding, "_FEW_TEXTS", 0)
    monkeypatch.setattr(embedding, "_BLOCK", 3)
    np.testing.assert_array_equal(together.embed(texts), few)
    assert alone.coverage == together.coverage == embedding.Coverage(words=6, composed=2, missing=1)
    assert alone.blank == together.blank == 1
    monkeypatch.setattr("w2vcli.queries.texts.BATCH_TEXTS", 2)
    monkeypatch.setattr("w2vcli.corpus.encoder.MOST_CACHED_NUMBERS", 6)  # so it forgets and grows
    api.embed(vectors, texts * 9, output="rows.npy")
    for rows in api.embed(vectors, texts * 9), np.load("rows.npy"):
        np.testing.assert_array_equal(rows, np.tile(few, (9, 1)))


def test_threads_that_share_a_cache_get_their_own_rows_before_and_after_a_fault(monkeypatch):
    monkeypatch.setattr("w2vcli.corpus.encoder.MOST_CACHED_NUMBERS", 50)  # so it often forgets
    cache = WordCache(partial(WordTable, str), lambda lines: [np.array(lines.split(), int)])

    def is_right(seed):
        numbers = np.random.default_rng(seed).integers(200, size=seed % 20).tolist()
        ids, [values] = cache.encode(" ".join(map(str, numbers)) + "\n")
        return values[ids[:-1]].tolist() == numbers

    assert all(map_threads(is_right, range(300), 4))
    with pytest.raises(ValueError, match="seven"):
        cache.encode("7 seven\n")
    assert all(map_threads(is_right, range(300), 4))


def test_a_fault_in_one_of_many_blocks_is_raised(monkeypatch):
    monkeypatch.setattr(embedding, "_FEW_TEXTS", 0)
    monkeypatch.setattr(embedding, "_BLOCK", 2)
    vectors = royals_with_subwords()
    vectors.subwords.matrix[:] = np.nan
    with pytest.raises(api.W2vError, match="'kings' holds NaN"):
        api.embed(vectors, ["man"] * 9 + ["kings"] + ["man"] * 9)


@pytest.mark.parametrize("copies", [1, 50])  # by Python, and by the kernel
def test_unknown_words_have_the_ngrams_that_training_would_give_them(copies):
    words = ["banana", "", "nanana" * 9, "日本語😀", "zzz", "an", "ananas"] * copies
    known = Vocabulary(["ana", "<ba", "anan", "<an>", "語😀>", "nas>", "a><a"])
    sizes, rows = Subwords((3, 4), known, np.eye(7, dtype=np.float32)).rows_of(words)
    expected = [[known.row(n) for n in ngrams_of(w, (3, 4)) if n in known] for w in words]
    assert [own.tolist() for own in np.split(rows, sizes.cumsum()[:-1])] == expected


def test_a_few_texts_load_no_kernel():
    code = f"""
import sys
from w2vcli import api
api.embed({save(royals_with_subwords())!r}, ["kings and queens"] * 50)
assert not {{"numba", "llvmlite", "scipy"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", code], check=True)
