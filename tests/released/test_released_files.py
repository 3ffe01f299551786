"""Files that a release wrote open whole in every later one, and answer as they did then.

A folder is named after its release, and is never written again. Its `answers.json` holds what that
release printed for each command with --json. Its checkpoints are runs on `corpus.txt` that were
stopped a third of the way, on processors whose vectors have 16 lanes unless the name says 8.
"""

import json
import pickle
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from w2vcli import api

RELEASE = Path(__file__).with_name("0.1.0")
ANSWERS = json.loads((RELEASE / "answers.json").read_text("utf-8"))


@pytest.fixture(autouse=True)
def released_files():
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)


def assert_holds(found, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("command", ANSWERS)
def test_the_answer_is_the_same(w2v, command):
    upgrade = ["--pooling", "mean"] if command.startswith("embed") else []
    assert_holds(w2v(*shlex.split(command), *upgrade, "--json").json, ANSWERS[command])


@pytest.mark.parametrize("name", ["recipe.w2v", "chinese.w2v", "glove.w2v", "senses.w2v"])
def test_a_model_that_is_saved_again_loses_nothing(name):
    old = api.load(name)
    api.save(old, "again.w2v")
    new = api.load("again.w2v")
    assert (new.settings, new.corpus, new.losses) == (old.settings, old.corpus, old.losses)
    assert new.vectors.tokenizer == old.vectors.tokenizer
    assert list(new.vectors.vocabulary) == list(old.vectors.vocabulary)
    for part in "inputs", "outputs", "ngram_inputs":
        np.testing.assert_array_equal(getattr(new, part), getattr(old, part))
    np.testing.assert_array_equal(new.vectors.matrix, old.vectors.matrix)


def test_a_model_learns_on(w2v):
    assert w2v("train", "corpus.txt", "--init", "recipe.w2v", "-o", "more.w2v").code == 0
    assert w2v("analogy", "king", "man", "woman", "--vectors", "more.w2v").rows[0][0] == "queen"


@pytest.mark.parametrize("checkpoint", sorted(path.name for path in RELEASE.glob("*.checkpoint")))
def test_a_checkpoint_resumes(w2v, checkpoint):
    before = api.load(checkpoint).losses
    run = w2v("train", "corpus.txt", "--resume", checkpoint, "-o", "done.w2v", "--threads", 1)
    assert run.code == 0 and re.search("Resuming at 3[34]%", run.err), run.err
    after = api.load("done.w2v").losses
    assert after[: len(before) - 1] == pytest.approx(before[:-1])
    assert after[-1] < before[-2 if len(before) > 1 else 0]


def test_a_checkpoint_reads_its_corpus_by_the_rules_it_began_with(w2v):
    """To the first rules, this is the same corpus."""
    text = Path("corpus.txt").read_text("utf-8").replace(" ", "😀 #")
    Path("signs.txt").write_text(text, "utf-8")
    run = w2v("train", "signs.txt", "--resume", "recipe-16-lanes.w2v.checkpoint", "-o", "done.w2v")
    assert run.code == 0, run.err
    assert api.load("done.w2v").vectors.tokenize("it's") == ["it", "s"]


def test_a_checkpoint_without_a_recorded_output_replaces_nothing(w2v):
    resume = "train", "corpus.txt", "--resume"
    for name in "wiki.w2v.300", "recipe.w2v", "new.w2v":
        shutil.copy("recipe-16-lanes.w2v.checkpoint", f"{name}.checkpoint")
    assert w2v(*resume, "wiki.w2v.300.checkpoint").fails_with("its output", "-o", code=2)
    assert w2v(*resume, "recipe.w2v.checkpoint").fails_with("recipe.w2v exists")
    assert w2v(*resume, "new.w2v.checkpoint").code == 0 and Path("new.w2v").exists()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickled_step_embeds_as_it_did():
    """The file holds steps fitted on `recipe.w2v` and `senses.w2v`, texts, and their vectors."""
    steps, texts, expected = pickle.loads(Path("embedders.pickle").read_bytes())
    for step, rows in zip(steps, expected, strict=True):
        assert step.vectors_.tokenize("it's") == ["it", "s"]
        np.testing.assert_allclose(step.transform(texts), rows, atol=1e-6)
