"""Huang's model. Its gradients are checked with every other loss's, in tests/gradcheck."""

from pathlib import Path

import numpy as np
import pytest
from planted_senses import TOPICS, lines, topic_of, words_of

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import add_product, zero_matrix
from w2v_kernels.simd.operations import LANES
from w2vcli import gradcheck
from w2vcli.api import similar
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.corpus import document_bounds, inverse_document_frequencies
from w2vcli.corpus.reading import read_corpus
from w2vcli.corpus.text import Texts
from w2vcli.formats.loading import as_vectors


@kernel
def multiply(out, a, b, transposed):
    add_product(out, a, b, transposed)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("vectors", [1, 2, 3])
def test_products_match_numpy(transposed, vectors):
    random = np.random.default_rng(0)
    a, b = random.random((12, 7), np.float32), random.random((7, vectors * LANES), np.float32)
    out = zero_matrix(12, vectors * LANES) + 1
    multiply(out, a.T.copy() if transposed else a, b, transposed)
    np.testing.assert_allclose(out, 1 + a.astype(float) @ b, rtol=1e-5)


@pytest.mark.parametrize("with_global", [False, True])
def test_the_kernels_loss_matches_the_formula(with_global, monkeypatch):
    learn, reported = gradcheck.learn_windows, []
    monkeypatch.setattr(gradcheck, "learn_windows", lambda *given: reported.append(learn(*given)))
    monkeypatch.setattr(gradcheck, "DECAY", 0.0)  # the kernel does not report it
    problem = gradcheck.huang_ranking(with_global, np.random.default_rng(3))
    expected = problem.loss(gradcheck.as_point(problem.parameters))
    assert reported[0] == pytest.approx(expected, rel=1e-4)


@pytest.fixture
def train(w2v):
    def run(texts, *options):
        Path("text.txt").write_text("\n".join(texts))
        small = "--dim", 12, "--window", 3, "--epochs", 3, "--threads", 1
        return w2v(
            "train", "text.txt", "--model", "huang", "-o", "out.w2v", "--json", *small, *options
        )

    return run


def topic_accuracy():
    vectors = as_vectors("out.w2v")
    words = [word for topic in TOPICS for word in words_of(topic)]
    return np.mean([topic_of(similar(vectors, w, n=1)[0].word) == topic_of(w) for w in words])


@pytest.mark.parametrize("options", [["--no-global"], ["--threads", 2]])
def test_words_of_a_topic_come_together(train, options):
    losses = train(lines(), *options).json["loss"]
    assert losses[-1] < 0.7 * losses[0] and topic_accuracy() > 0.9


def test_only_the_global_network_sees_past_the_window(train):
    texts = [line.replace(" ", " and so on ") for line in lines(2000)]
    assert train(texts).code == 0 and topic_accuracy() > 0.8
    assert train(texts, "--no-global").code == 0 and topic_accuracy() < 0.3


def test_a_seed_fixes_the_result_and_every_option_changes_it(train):
    def result(*options):
        assert train(lines(100), *options).code == 0
        return as_vectors("out.w2v").matrix.tobytes()

    options = [], ["--seed", 2], ["--window", 2], ["--negative", 70], ["--sample", 0], ["--lr", 1]
    results = [result(*option) for option in options]
    assert len(set(results)) == len(options) and results[0] == result()


def test_misuse_is_refused(train, w2v):
    assert train(lines(300), "--lr", 1e6).fails_with("diverged") and not Path("out.w2v").exists()
    assert train(lines(9), "--subwords").fails_with("does not use --subwords", code=2)
    assert w2v("train", "text.txt", "--no-global").fails_with("does not use --no-global", code=2)


def test_a_corpus_on_one_line_is_cut_into_spans_and_says_so(train):
    one_line = " ".join(lines(300))
    assert train([one_line]).fails_with("no document boundaries", code=0)
    assert "boundaries" not in train([one_line], "--no-global").err
    assert "boundaries" not in train([" ".join(lines(9, seed)) for seed in range(9)]).err
    corpus = read_corpus(Texts([one_line]), CorpusConfig())
    sizes = np.diff(document_bounds(corpus))
    assert sizes.sum() == len(corpus.ids) and sizes.min() >= 1000 and sizes.max() < 1500


def test_idf_counts_a_document_once():
    corpus = read_corpus(Texts(["a a a a b b", "", "a c", "", "a b"]), CorpusConfig(min_count=1))
    idf = inverse_document_frequencies(corpus, document_bounds(corpus))
    assert idf == pytest.approx(np.log([4 / 3, 4 / 2, 4 / 1]))
