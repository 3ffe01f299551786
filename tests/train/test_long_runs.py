"""Checkpoints, going on with new text, and rounds."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from w2vcli.arrays import unit_rows
from w2vcli.errors import W2vError
from w2vcli.formats.container import reading_container, write_container
from w2vcli.formats.loading import load_model
from w2vcli.train.checkpoint import History, read_checkpoint

SHARDED = ["--deterministic", "--epochs", 30, "--dim", 24]


@pytest.fixture
def corpus(planted):
    return planted / "synthetic-corpus.txt"


@pytest.fixture
def interrupted(w2v, corpus, monkeypatch):
    """Train to out.w2v, with a Ctrl-C after some jobs."""

    def run(*options):
        add = History.add

        def add_then_interrupt(history, *outcome):
            add(history, *outcome)
            if history.jobs == history.total_jobs // 3:
                signal.raise_signal(signal.SIGINT)

        with monkeypatch.context() as patch:
            patch.setattr(History, "add", add_then_interrupt)
            return w2v("train", corpus, "-o", "out.w2v", *options)

    return run


@pytest.mark.parametrize(
    "options", ["--threads 1", "--deterministic", "--model huang --threads 1 --dim 8"]
)
def test_a_resumed_run_equals_an_unbroken_one(w2v, corpus, interrupted, options):
    options = ["--epochs", 4, *options.split()]
    assert interrupted(*options).fails_with("--resume out.w2v.checkpoint", code=130)
    assert not Path("out.w2v").exists()
    assert "unfinished" in w2v("similar", "king", "--vectors", "out.w2v.checkpoint").err
    assert "Resuming" in w2v("train", corpus, "--resume", "out.w2v.checkpoint", "--threads", 1).err
    w2v("train", corpus, "-o", "whole.w2v", *options)
    np.testing.assert_array_equal(*(load_model(n).vectors.matrix for n in ("out.w2v", "whole.w2v")))
    assert not Path("out.w2v.checkpoint").exists()


@pytest.mark.skipif(sys.platform == "darwin", reason="psutil cannot list its mapped files")
def test_a_resumed_run_has_unmapped_its_checkpoint_before_it_replaces_it(
    w2v, corpus, interrupted, monkeypatch
):
    interrupted("--epochs", 3)
    mapped, own = [], str(Path("out.w2v.checkpoint").resolve())
    monkeypatch.setattr(
        "w2vcli.train.checkpoint.write_container",
        lambda *_: mapped.append(any(own in m.path for m in psutil.Process().memory_maps())),
    )
    assert w2v("train", corpus, "--resume", "out.w2v", "--checkpoint-every", 0).code == 0
    assert mapped and not any(mapped)


def test_resume_refuses_another_corpus_other_settings_and_a_finished_model(
    w2v, corpus, planted, interrupted
):
    interrupted("--epochs", 3)
    resume = ["--resume", "out.w2v"]
    assert w2v("train", planted / "small.txt", *resume).fails_with("different corpus")
    assert w2v("train", corpus, *resume, "--epochs", 4).fails_with("--epochs", code=2)
    assert w2v("train", corpus, *resume, "--epochs", 3).code == 0
    assert w2v("train", corpus, *resume, "-o", "new.w2v").fails_with("finished model", "--init")


def test_a_new_run_leaves_an_earlier_checkpoint_alone(w2v, corpus, interrupted):
    interrupted("--epochs", 3)
    earlier = Path("out.w2v.checkpoint").read_bytes()
    assert interrupted("--epochs", 4).fails_with("out.w2v.2.checkpoint", code=130)
    assert w2v("train", corpus, "--epochs", 1, "-o", "out.w2v").code == 0
    assert Path("out.w2v.checkpoint").read_bytes() == earlier


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_run_leaves_a_checkpoint_that_opens(corpus, ending):
    options = ["--epochs", "10000", "--checkpoint-every", "0", "-q"]
    with subprocess.Popen([sys.executable, "-m", "w2vcli", "train", corpus, *options]) as process:
        while process.poll() is None and not Path("vectors.w2v.checkpoint").exists():
            time.sleep(0.05)
        process.send_signal(ending)
    assert process.returncode == (130 if ending == signal.SIGTERM else -ending)
    assert read_checkpoint("vectors.w2v").history.jobs > 0


def test_deterministic_files_are_equal_on_any_threads_and_good(w2v, corpus, planted):
    for threads in 1, 2, 4:
        w2v("train", corpus, *SHARDED, "--threads", threads, "-o", threads)
    assert Path("1").read_bytes() == Path("2").read_bytes() == Path("4").read_bytes()
    score = w2v("evaluate-analogy", planted / "synthetic-questions.txt", "--vectors", 1, "--json")
    assert score.json["accuracy"] > 0.9


@pytest.fixture
def new_text(corpus):
    lines = [line for line in corpus.read_text().split("\n") if " queen " in line or " he " in line]
    lines += [line.replace("queen", "empress") for line in lines]
    Path("new.txt").write_text("\n".join(3 * lines))
    return "new.txt"


@pytest.mark.parametrize("base", ["base.w2v", "base.txt"])
def test_init_keeps_old_words_and_learns_new_ones(w2v, corpus, new_text, base):
    w2v("train", corpus, "--epochs", 20, "-o", base)
    assert w2v("train", new_text, "--init", base).code == 0
    old, new = load_model(base).vectors, load_model("vectors.w2v").vectors
    assert list(new.vocabulary) == [*old.vocabulary, "empress"]
    assert w2v("similar", "empress").rows[0][0] == "queen"
    kept = (unit_rows(old.matrix) * unit_rows(new.matrix[:-1])).sum(axis=1)
    assert kept[old.find("paris")] > 0.95
    assert w2v("train", new_text, "--init", base, "-o", base).fails_with("is an input")
    assert w2v("train", new_text, "--init", base, "--dim", 7, "--force").fails_with("--dim", code=2)


def test_init_starts_from_exactly_the_models_matrices(w2v, corpus, new_text):
    w2v("train", corpus, "--epochs", 3, "-o", "base.w2v")
    w2v("train", new_text, "--init", "base.w2v", "--lr", 1e-12)
    old, new = load_model("base.w2v"), load_model("vectors.w2v")
    np.testing.assert_allclose(new.inputs[:-1], old.inputs, atol=1e-5)
    np.testing.assert_allclose(new.outputs[:-1], old.outputs, atol=1e-5)


def test_init_keeps_foreign_words_that_hold_spaces(w2v, cases, new_text):
    base = cases / "vectors/blank-words.txt"
    assert w2v("train", new_text, "--init", base).code == 0
    assert load_model("vectors.w2v").vectors.vocabulary.words[:8] == list(
        load_model(base).vectors.vocabulary
    )


def test_init_trains_the_capitalised_words_of_cased_vectors(w2v):
    Path("cased.txt").write_text("Chad 1 0 0 1\nAfrica 0 1 0 1\n")
    Path("new.txt").write_text("Chad lies in Africa\n" * 50)
    w2v("train", "new.txt", "--init", "cased.txt")
    vectors = load_model("vectors.w2v").vectors
    assert list(vectors.vocabulary) == ["Chad", "Africa", "lies", "in"]
    assert vectors.matrix[0].tolist() != [1, 0, 0, 1]


def test_resume_replaces_the_output_that_its_run_was_to_replace(w2v, corpus, interrupted):
    Path("out.w2v").write_text("earlier")
    interrupted("--epochs", 3)
    assert w2v("train", corpus, "--resume", "out.w2v.checkpoint").code == 0
    assert len(load_model("out.w2v").losses) == 3


def test_a_checkpoint_that_cannot_be_written_does_not_end_the_run(w2v, corpus, monkeypatch):
    def fail(*_):
        raise W2vError("No space left.")

    monkeypatch.setattr("w2vcli.train.checkpoint.write_container", fail)
    run = w2v("train", corpus, "--epochs", 2, "--checkpoint-every", 0)
    assert run.code == 0
    assert "No space left. Training goes on." in run.err


def test_resume_saves_to_the_recorded_output_whatever_its_name(w2v, corpus, interrupted):
    Path("wiki.w2v").write_text("unrelated")
    interrupted("--epochs", 3, "-o", "wiki.w2v.300")
    Path("wiki.w2v.300.checkpoint").rename("wiki.w2v.checkpoint")
    assert w2v("train", corpus, "--resume", "wiki.w2v.checkpoint").code == 0
    assert Path("wiki.w2v").read_text() == "unrelated"
    assert len(load_model("wiki.w2v.300").losses) == 3


def test_resume_spares_a_file_that_was_written_since(w2v, corpus, interrupted):
    interrupted("--epochs", 3)
    Path("out.w2v").write_text("later")
    assert w2v("train", corpus, "--resume", "out.w2v.checkpoint").fails_with("--force")
    assert Path("out.w2v").read_text() == "later"
    assert w2v("train", corpus, "--resume", "out.w2v.checkpoint", "--force").code == 0


def test_resume_accepts_the_loss_and_optimizer_that_the_run_had(w2v, corpus, interrupted):
    usual = ["--loss", "negative", "--optimizer", "sgd"]
    interrupted("--epochs", 3, *usual)
    resume = ["train", corpus, "--resume", "out.w2v"]
    assert w2v(*resume, "--loss", "softmax").fails_with("--loss", code=2)
    assert w2v(*resume, *usual).code == 0


@pytest.mark.parametrize("model", ["default", "glove", "huang"])
def test_a_checkpoint_holds_no_padding(interrupted, model):
    interrupted("--model", model, "--epochs", 3, "--dim", 21)
    assert {m.shape[-1] for m in read_checkpoint("out.w2v").parameters.values()} <= {3, 21, 100}


def test_huangs_weights_resume_from_another_lane_count(w2v, corpus, interrupted):
    options = "--model", "huang", "--epochs", 3, "--dim", 5, "--threads", 1
    interrupted(*options)
    with reading_container("out.w2v.checkpoint") as container:
        for name, array in container.arrays.items():
            if array.ndim == 3:  # laid out as the first release would, with 7 lanes
                container.arrays[name] = np.pad(array, [(0, 0), (0, 2), (0, 5)]).reshape(-1, 105)
        write_container(container, "padded.checkpoint")
    assert w2v("train", corpus, "--resume", "padded.checkpoint", "--threads", 1).code == 0
    w2v("train", corpus, *options, "-o", "whole.w2v")
    assert Path("out.w2v").read_bytes() == Path("whole.w2v").read_bytes()


def test_a_missing_init_file_is_blamed_on_init(w2v, corpus):
    run = w2v("train", corpus, "--init", "absent.w2v")
    assert run.fails_with("absent.w2v", "--init") and "--vectors" not in run.err
    assert "`vectors`" not in run.err


def test_a_run_that_is_cut_into_other_jobs_resumes_at_the_same_share():
    history = History(total_jobs=90, jobs=31)
    history.rescale(60)
    assert (history.jobs, history.total_jobs) == (20, 60)


def test_more_shards_make_another_file_that_is_as_good(w2v, corpus, planted):
    for shards in 4, 12:
        w2v("train", corpus, *SHARDED, "--shards", shards, "--threads", 1, "-o", shards)
    assert (load_model("4").vectors.matrix != load_model("12").vectors.matrix).any()
    score = w2v("evaluate-analogy", planted / "synthetic-questions.txt", "--vectors", 12, "--json")
    assert score.json["accuracy"] > 0.9
    assert w2v("train", corpus, "--shards", 8).fails_with("does not use --shards", code=2)
