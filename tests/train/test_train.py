import math
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from w2vcli.arrays import unit_rows
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.reading import read_corpus
from w2vcli.corpus.text import Texts
from w2vcli.formats.loading import load_model
from w2vcli.train.loop import Job
from w2vcli.train.settings import keep_probabilities
from w2vcli.train.word2vec.ngrams import shared_ngrams
from w2vcli.train.word2vec.settings import CbowSettings
from w2vcli.train.word2vec.trainer import Word2VecTrainer

QUICK = ["--model", "skipgram", "--epochs", 2, "--dim", 24, "--threads", 1]


@pytest.fixture
def train(w2v, planted):
    def run(*options):
        w2v("train", planted / "small.txt", *QUICK, *options, "-o", "out.w2v").rows  # noqa: B018
        return load_model("out.w2v")

    return run


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--model", "skipgram"],
        ["--model", "cbow"],
        ["--model", "skipgram", "--subwords"],
        ["--loss", "hierarchical"],
        ["--model", "cbow", "--loss", "hierarchical"],
    ],
    ids=" ".join,
)
def test_planted_analogies_are_found(w2v, planted, options):
    summary = w2v("train", planted / "synthetic-corpus.txt", *options, "--json").json
    assert (
        summary["loss"][-1]
        < summary["loss"][0]
        < (1 + summary["settings"].get("negative", 5)) * math.log(2)
    )
    assert w2v("analogy", "King", "man", "woman").rows[0][0] == "queen"
    score = w2v("evaluate-analogy", planted / "synthetic-questions.txt", "--json").json
    assert score["accuracy"] > 0.9


@pytest.mark.parametrize("options", [[], ["--model", "cbow"]], ids=" ".join)
def test_a_small_real_corpus_does_not_collapse(w2v, options):
    assert w2v("train", datapath("lee_background.cor"), *options).code == 0
    unit = unit_rows(load_model("vectors.w2v").vectors.matrix)
    assert (unit @ unit.T).mean() < 0.5


@pytest.mark.parametrize(
    "option",
    [
        "--model cbow", "--dim 17", "--window 2", "--context left", "--combine sum", "--subwords",
        "--epochs 3", "--lr 0.01", "--negative 11", "--sample 0", "--seed 2", "--min-count 20",
        "--max-vocab 30", "--tokenizer whitespace", "--keep-case", "--phrases",
        "--loss hierarchical", "--ns-exponent 0", "--ns-exponent -0.5",
    ],
)  # fmt: skip
def test_each_option_changes_the_vectors(train, option):
    assert not np.array_equal(train().vectors.matrix, train(*option.split()).vectors.matrix)


@pytest.mark.parametrize(("sizes", "lengths"), [("3-5", {3, 4, 5}), ("2", {2})])
def test_ngram_sizes_are_kept_by_a_model_that_learns_on(w2v, train, planted, sizes, lengths):
    first = train("--subwords", "--ngram-sizes", sizes)
    w2v("train", planted / "small.txt", "--init", "out.w2v", "--epochs", 1)
    for model in first, load_model("vectors.w2v"):
        assert set(map(len, model.vectors.subwords.ngrams)) == lengths


def test_one_thread_and_a_seed_give_the_same_bytes(train):
    train("--subwords")
    first = Path("out.w2v").read_bytes()
    train("--subwords")
    assert Path("out.w2v").read_bytes() == first


def test_the_file_holds_both_matrices_and_the_record(train):
    model = train("--combine", "concat", "--threads", 3)
    np.testing.assert_array_equal(model.vectors.matrix, np.hstack([model.inputs, model.outputs]))
    assert (model.settings["combine"], len(model.losses)) == ("concat", 2)
    model = train("--combine", "sum")
    np.testing.assert_array_equal(model.vectors.matrix, model.inputs + model.outputs)


@pytest.mark.parametrize(("model", "trained"), [("skipgram", "b"), ("cbow", "a")])
def test_left_context_trains_the_right_words_inputs(w2v, model, trained):
    """In skip-gram b predicts the a on its left; in CBOW the a on its left predicts b."""
    Path("pairs.txt").write_text("a b\n" * 500)
    w2v("train", "pairs.txt", *QUICK, "--model", model, "--context", "left", "--sample", 0)
    vectors = load_model("vectors.w2v").vectors
    lengths = np.linalg.norm(vectors.matrix, axis=1)
    assert vectors.vocabulary[lengths.argmax()] == trained
    assert lengths.max() > 3 * lengths.min()


@pytest.mark.parametrize(
    "options",
    ["--window 20", "--window 10 --negative 15", "--window 50 --negative 20",
     "--model cbow --window 20", "--loss hierarchical --window 20"],
)  # fmt: skip
def test_the_default_rate_survives_long_runs_of_one_word(train, planted, options):
    text = (planted / "small.txt").read_text()
    Path("runs.txt").write_text("".join(f"{word} " * 2000 + "\n" for word in text.split()[:9]))
    model = train("runs.txt", "--sample", 0, *options.split())
    assert model.losses[1] < 4
    assert np.abs(model.vectors.matrix).max() < 10


@pytest.mark.parametrize(
    ("words", "negative", "options"),
    [(20, 15, "--model cbow --window 20"), (35, 5, "--model cbow --window 50"),
     (100, 5, "--model cbow --window 100"), (35, 5, "--model skipgram --window 100"),
     (300, 5, "--model cbow --subwords --ngram-sizes 2-4"),
     (300, 5, "--model skipgram --subwords --ngram-sizes 2-4 --window 50")],
)  # fmt: skip
def test_the_default_rate_survives_inputs_that_share_few_rows(w2v, words, negative, options):
    Path("few.txt").write_text(
        " ".join(f"w{k}" for k in np.random.default_rng(0).choice(words, 10**5))
    )
    options = [*options.split(), "--negative", negative, "--epochs", 2]
    losses = w2v("train", "few.txt", *options, "--json").json["loss"]
    assert losses[-1] < 0.7 * (1 + negative) * math.log(2)


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_the_default_rate_survives_a_vocabulary_of_three(w2v, model):
    Path("three.txt").write_text(" ".join(np.random.default_rng(0).choice(list("abc"), 100_000)))
    losses = w2v("train", "three.txt", *QUICK, "--model", model, "--json").json["loss"]
    assert losses[-1] == pytest.approx(math.log(6) + 5 * math.log(6 / 5), rel=0.05)  # the least


def test_a_hierarchical_model_keeps_no_outputs_and_learns_on_from_its_vectors(w2v, train, planted):
    assert train("--loss", "hierarchical", "--subwords").outputs is None
    again = "train", planted / "small.txt", "--init", "out.w2v", *QUICK
    assert w2v(*again, "--loss", "hierarchical").fails_with("negative sampling", code=2)
    assert w2v(*again).code == 0


def test_an_untrained_model_has_the_loss_of_chance(train):
    assert train("--lr", 1e-9, "--negative", 6).losses == pytest.approx([7 * math.log(2)] * 2, 1e-4)


def test_an_unseen_word_is_composed_near_its_kin(w2v):
    w2v("train", datapath("lee_background.cor"), "--epochs", 20)
    answer = w2v("similar", "palestinain", "-n", 3)
    assert "palestinian" in [row[0] for row in answer.rows]
    assert "composed" in answer.err


def test_every_token_is_a_centre_once_an_epoch(monkeypatch):
    corpus = read_corpus(Texts([" ".join(map(str, range(150_001)))]), CorpusConfig(min_count=1))
    settings = CbowSettings(sample=0, dim=8, threads=1)
    trainer, orders = Word2VecTrainer(corpus, settings, shared_ngrams(corpus.vocabulary, (), 1)), []
    monkeypatch.setattr(
        trainer, "_learn", lambda job, windows, *_: orders[-1].extend(windows.words)
    )
    for epoch in range(2):
        orders.append([])
        for chunk in range(trainer.chunks):
            trainer.learn(Job(epoch, chunk, 0, chunk))
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(150_001))
    assert orders[0] != orders[1]


def test_subsampling_follows_the_word2vec_tool():
    keep = keep_probabilities(np.array([9_000, 999, 1]), 1e-3)
    assert keep == pytest.approx([(1 / 900) ** 0.5 + 1 / 900, (1 / 99.9) ** 0.5 + 1 / 99.9, 1])


def test_standard_input_and_a_named_encoding(w2v):
    text = "привет мир\n".encode("koi8-r") * 9
    run = w2v("train", "-", *QUICK, "--encoding", "koi8-r", "--sample", 0, "-q", stdin=text)
    assert (run.rows[:2], run.err) == ([["tokens", "18"], ["vocabulary", "2"]], "")
    assert list(load_model("vectors.w2v").vectors.vocabulary) == ["привет", "мир"]


def test_the_suffix_chooses_a_foreign_format(w2v, planted):
    w2v("train", planted / "small.txt", *QUICK, "-o", "out.bin")
    assert KeyedVectors.load_word2vec_format("out.bin", binary=True)["king"].shape == (24,)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("{cases}/corpus/bad-empty.txt", 1, "no text"),
        ("{cases}/corpus/bad-one-word-lines.txt", 1, "No line holds two words"),
        ("missing.txt", 1, "missing.txt"),
        ("{small} --min-count 100000", 1, "--min-count"),
        ("{small} --lr 50", 1, "--lr"),
        ("{small} --lr 1e12 --model skipgram --dim 24", 1, "--lr"),
        ("{small} --sample 1e-30", 1, "--sample"),
        ("{small} -o nowhere/out.w2v", 1, "folder does not exist"),
        ("{small} earlier.w2v", 1, "is an input"),
        ("{small} --dim 0", 2, "--dim"),
        ("{small} --ngram-sizes 6-3", 2, "--ngram-sizes"),
        ("{small} --ngram-sizes 0-3", 2, "--ngram-sizes"),
        ("{small} --ngram-sizes 3-6 --model cbow", 2, "--no-subwords"),
        ("{small} --ns-exponent 0 --loss softmax", 2, "--ns-exponent"),
        ("{small} --loss hierarchical --combine sum", 2, "--combine input"),
        ("{small} --loss hierarchical --model default", 2, "--model skipgram"),
        ("{small} --lr nan", 2, "--lr"),
        ("{small} --encoding klingon", 2, "--encoding"),
    ],
)
def test_a_failed_run_names_its_cause_and_loses_nothing(
    w2v, cases, planted, arguments, code, message
):
    Path("earlier.w2v").write_text("earlier")
    words = [word.format(cases=cases, small=planted / "small.txt") for word in arguments.split()]
    assert w2v("train", "-o", "earlier.w2v", *words).fails_with(message, code=code)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [
        ("earlier.w2v", "earlier")
    ]


def test_a_model_too_large_for_memory_is_refused(w2v, planted, monkeypatch):
    monkeypatch.setattr("w2vcli.machine.CGROUP", Path())
    Path("memory.max").write_text("1000000\n")
    assert w2v("train", planted / "small.txt", "--dim", 9000).fails_with("memory", "--dim")


def test_the_default_name_is_replaced_only_by_force(w2v, planted):
    Path("vectors.w2v").write_text("earlier")
    assert w2v("train", planted / "small.txt", *QUICK).fails_with("--force")
    assert w2v("train", planted / "small.txt", *QUICK, "--force").code == 0
    assert load_model("vectors.w2v").vectors.dim == 24


def test_ctrl_c_stops_a_run_that_would_take_hours(planted):
    corpus = planted / "synthetic-corpus.txt"
    command = [sys.executable, "-m", "w2vcli", "train", corpus, "--epochs", "100000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("Settings") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not Path("vectors.w2v").exists()


def test_a_plain_run_imports_no_engine_of_shards(planted):
    script = f"""
import sys
from w2vcli import api
api.train({str(planted / "small.txt")!r}, epochs=1, dim=24)
print([name for name in sys.modules if name.startswith(("w2vcli.train.engines", "dask"))])
"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"[]"


def test_help_leads_with_the_usual_options_and_gives_defaults(w2v):
    text = " ".join(w2v("train", "--help").out.replace("│", " ").split())
    assert text.index("--teacher") < text.index("--text-column") < text.index("--negative")
    assert "Farthest context word. Default: 8." in text and "Default: 768M." in text
