"""GloVe, LSA, the softmax and batch descent, through the command line."""

import math
import tempfile
from pathlib import Path

import numpy as np
import pytest
from gensim.test.utils import datapath

from w2vcli import api
from w2vcli.arrays import unit_rows
from w2vcli.errors import UsageError
from w2vcli.formats.loading import load_model
from w2vcli.train.counts import counting, glove
from w2vcli.train.word2vec.trainer import Word2VecTrainer

GLOVE = "--model glove --epochs 2"
LSA = "--model lsa"
SOFTMAX = "--loss softmax --epochs 1"
BATCH = "--optimizer batch --epochs 3"


@pytest.fixture
def train(w2v, planted):
    def run(options, corpus=planted / "small.txt"):
        quick = "--dim 24 --threads 1 -o out.w2v"
        done = w2v("train", corpus, *quick.split(), *options.split())
        assert done.code == 0, done.err
        return load_model("out.w2v")

    return run


@pytest.mark.parametrize(
    "options",
    [
        "--model glove",
        LSA,
        "--loss softmax --dim 24 --epochs 3",
        "--model cbow --loss softmax --dim 24 --epochs 3",
        "--model cbow --optimizer batch --dim 24",
    ],
)
def test_planted_analogies_are_found(w2v, planted, options):
    assert w2v("train", planted / "synthetic-corpus.txt", *options.split()).code == 0
    score = w2v("evaluate-analogy", planted / "synthetic-questions.txt", "--json").json
    assert score["accuracy"] > 0.85


@pytest.mark.parametrize("options", ["--model glove", LSA, f"{LSA} --matrix term-document"])
def test_a_small_real_corpus_gives_sense(w2v, options):
    assert w2v("train", datapath("lee_background.cor"), *options.split()).code == 0
    vectors = load_model("vectors.w2v").vectors
    unit = unit_rows(vectors.matrix)
    assert np.linalg.norm(unit.mean(axis=0)) < 0.6
    test, cricket, police = (unit[vectors.find(word)] for word in ("test", "cricket", "police"))
    assert test @ cricket > test @ police + 0.15


OPTIONS = {
    GLOVE: "window 2,context left,x-max 100,sample 0.001,smoothing 0,lr 0.01,epochs 3,seed 2,"
    "combine input,dim 9,no-decay",
    LSA: "window 2,context left,combine concat,weighting raw,dim 9",
    SOFTMAX: "model cbow,window 2,context left,sample 0,lr 0.01,combine sum,seed 2,"
    "optimizer batch --epochs 2",
    BATCH: "model cbow,negative 2,lr 0.1,loss softmax",
}


@pytest.mark.parametrize("model", OPTIONS)
def test_each_option_changes_the_vectors_and_nothing_else_does(train, model):
    usual = train(model).vectors.matrix.copy()
    np.testing.assert_array_equal(train(model).vectors.matrix, usual)
    for option in OPTIONS[model].split(","):
        assert not np.array_equal(train(f"{model} --{option}").vectors.matrix, usual), option


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model glove --negative 5", "glove model does not use --negative"),
        ("--model glove --loss softmax", "does not use --loss"),
        ("--model glove --memory 256", "a size such as"),
        ("--model glove --x-max 0", "--x-max must be"),
        ("--model lsa --epochs 2", "does not use --epochs"),
        ("--model lsa --matrix term-document --window 2", "term-document does not use --window"),
        ("--model cbow --x-max 5", "does not use --x-max"),
        ("--loss softmax --negative 5", "softmax does not use --negative"),
        ("--loss softmax --subwords", "--subwords"),
        ("--optimizer batch --deterministic", "batch does not use --deterministic"),
        ("--optimizer batch --epochs 1", "at least 2"),
        ("--model default --loss softmax", "needs --model"),
    ],
)
def test_options_that_do_not_fit_are_usage_errors(w2v, planted, options, cause):
    assert w2v("train", planted / "small.txt", *options.split()).fails_with(cause, code=2)


@pytest.mark.parametrize(
    ("model", "option", "choices"),
    [
        ("lsa", "matrix", "word-context, term-document"),
        ("lsa", "weighting", "ppmi, raw"),
        ("glove", "context", "symmetric, left"),
        ("default", "combine", "input, sum"),
        ("cbow", "loss", "negative, hierarchical, softmax"),
        ("cbow", "optimizer", "sgd, batch"),
    ],
)
def test_a_wrong_choice_from_python_lists_the_right_ones(model, option, choices):
    with pytest.raises(UsageError, match=f"`{option}` must be one of {choices}"):
        api.train("unread.txt", model=model, **{option: "other"})


@pytest.mark.parametrize("model", [GLOVE, SOFTMAX, BATCH])
def test_a_huge_rate_is_an_error_and_writes_nothing(w2v, planted, model):
    run = w2v("train", planted / "small.txt", *model.split(), "--dim", 24, "--lr", 1e6)
    assert run.fails_with("diverged")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("model", [GLOVE, LSA, SOFTMAX])
def test_no_word_is_reserved(train, model):
    Path("marks.txt").write_text("<unk> a </s> b\nb <unk> </s> c\n" * 20)
    vectors = train(f"{model} --tokenizer whitespace", "marks.txt").vectors
    assert sorted(vectors.vocabulary) == ["</s>", "<unk>", "a", "b", "c"]
    assert vectors.matrix.shape == (5, 24)
    assert vectors.matrix.any(axis=1).all()


@pytest.mark.parametrize("text", ["a b\n" * 50, "a b c d e f", "a a a b\n" * 5000], ids=len)
@pytest.mark.parametrize("options", ["", "--window 1 --smoothing 0"])
def test_glove_does_not_take_a_tiny_corpus_for_divergence(train, text, options):
    Path("tiny.txt").write_text(text)
    losses = train(f"--model glove --min-count 1 {options}", "tiny.txt").losses
    assert losses[-1] < losses[0]


def test_a_tight_budget_spills_and_gives_the_same_model(w2v, planted, train, monkeypatch):
    Path("spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", "spill")
    monkeypatch.setattr(counting, "STRIP", 2000)
    options = f"{GLOVE} --dim 24 --threads 1 --memory 40K".split()
    assert "on disk" in w2v("train", planted / "small.txt", *options).err
    np.testing.assert_array_equal(load_model("vectors.w2v").inputs, train(GLOVE).inputs)
    assert not list(Path("spill").iterdir())


@pytest.mark.parametrize(
    ("model", "trainer"), [(GLOVE, glove.GloveTrainer), (BATCH, Word2VecTrainer)]
)
def test_a_resumed_run_ends_where_an_unbroken_one_does(
    w2v, planted, train, monkeypatch, model, trainer
):
    real = trainer.learn

    def failing(self, job):
        return real(self, job) if job.epoch == 0 else (math.nan, 1)

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "learn", failing)
        options = f"{model} --dim 24 --threads 1 --checkpoint-every 0 -o out.w2v".split()
        assert w2v("train", planted / "small.txt", *options).code == 1
    resumed = train("--resume out.w2v.checkpoint").vectors.matrix.copy()
    np.testing.assert_array_equal(resumed, train(model).vectors.matrix)


def test_the_softmax_starts_at_chance_and_alone_means_skipgram(train):
    model = train(f"{SOFTMAX} --lr 1e-9")
    assert model.losses == pytest.approx([math.log(len(model.vectors.vocabulary))], 1e-4)
    assert model.settings["model"] == "skipgram"


def test_naming_the_usual_loss_and_optimizer_changes_nothing(train):
    usual = train("--epochs 1").vectors.matrix.copy()
    named = train("--epochs 1 --loss negative --optimizer sgd")
    np.testing.assert_array_equal(named.vectors.matrix, usual)


def test_batch_descent_updates_only_between_epochs(train):
    batch, sgd = train(BATCH).losses, train("--model skipgram --epochs 3").losses
    assert batch[0] == pytest.approx(6 * math.log(2), 1e-4)
    assert batch[2] < batch[0]
    assert sgd[2] < batch[2]


@pytest.mark.parametrize(
    ("options", "mend"),
    [("--loss softmax", "--max-vocab"), ("--optimizer batch --epochs 50000", "--optimizer sgd")],
)
def test_an_absurd_job_is_refused_with_its_estimate(w2v, options, mend):
    Path("wide.txt").write_text(" ".join(f"w{k % 100_000}" for k in range(400_000)))
    assert w2v("train", "wide.txt", *options.split()).fails_with("would take about", "hours", mend)


def dense_counts(lines, vocabulary, matrix):
    rows = [[vocabulary.row(word) for word in line] for line in lines]
    if matrix == "term-document":
        return np.array([np.bincount(row, minlength=len(vocabulary)) for row in rows], float).T
    counts = np.zeros((len(vocabulary), len(vocabulary)))
    for row in rows:
        for distance in range(1, 6):
            np.add.at(counts, (row[distance:], row[:-distance]), (6 - distance) / 5)
    return counts + counts.T


def dense_ppmi(x):
    chances = x.sum(0) ** 0.75 / (x.sum(0) ** 0.75).sum()
    return np.log(np.maximum(x / x.sum(1, keepdims=True) / chances, 1))


WEIGHTS = {
    "raw": lambda x: x,
    "sqrt": np.sqrt,
    "log": np.log1p,
    "ppmi": dense_ppmi,
    "tfidf": lambda x: np.log1p(x) * np.log((1 + x.shape[1]) / (x > 0).sum(1, keepdims=True)),
}


@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize("matrix", ["word-context", "term-document"])
@pytest.mark.parametrize("dim", [6, 30])
def test_lsa_matches_a_dense_svd(train, monkeypatch, matrix, weighting, dim):
    monkeypatch.setattr(counting, "STRIP", 400)
    random = np.random.default_rng(0)
    lines = [[f"w{k}" for k in (random.zipf(1.3, 70) + n % 5 * 9) % 50] for n in range(40)]
    Path("text.txt").write_text("\n".join(map(" ".join, lines)))
    options = f"{LSA} --matrix {matrix} --weighting {weighting} --dim {dim} --min-count 1"
    vectors = train(f"{options} --threads 2", "text.txt").vectors
    left, values, _ = np.linalg.svd(
        WEIGHTS[weighting](dense_counts(lines, vectors.vocabulary, matrix))
    )
    expected = left[:, :dim] * values[:dim] @ left[:, :dim].T
    np.testing.assert_allclose(vectors.matrix @ vectors.matrix.T, expected, atol=1e-3 * values[0])


def test_short_lines_are_documents_where_nothing_else_marks_any(train):
    vectors = train(f"{LSA} --matrix term-document --dim 20").vectors
    king, queen, cat = (
        unit_rows(vectors.matrix[vectors.find(w)]) for w in ("king", "queen", "cat")
    )
    assert king @ queen > king @ cat + 0.2


def test_one_document_is_refused_for_the_term_document_matrix(w2v):
    Path("one.txt").write_text("a b c " * 100)
    run = w2v("train", "one.txt", "--model", "lsa", "--matrix", "term-document")
    assert run.fails_with("one document", "--matrix word-context")
