"""Files that a release wrote open whole in every later one, and answer as they did then.

A folder is named after its release, and is never written again. Its `answers.json` holds what that
release printed for each command with --json. Its checkpoints are runs on `corpus.txt` that were
stopped a third of the way. In 0.1.0 their rows were padded for the processor, whose vectors had 16
lanes unless the name says 8. A pickle holds fitted steps, texts, and each step's answers.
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

RELEASED = Path(__file__).parent
FIRST, SECOND = "0.1.0", "64b3b37"
ANSWERS = {
    (release, command): answer
    for release in (FIRST, SECOND)
    for command, answer in json.loads((RELEASED / release / "answers.json").read_bytes()).items()
}
MODELS = ["recipe.w2v", "chinese.w2v", "glove.w2v", "senses.w2v"]
CLASSIFIERS = [
    (release, command.split()[1]) for release, command in ANSWERS if command.startswith("predict")
]
CHECKPOINTS = [(path.parent.name, path.name) for path in sorted(RELEASED.glob("*/*.checkpoint"))]

each_release = pytest.mark.parametrize("release", [FIRST, SECOND])
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture
def release():
    return FIRST


@pytest.fixture(autouse=True)
def released_files(release, scratch_folder):
    shutil.copytree(RELEASED / release, ".", dirs_exist_ok=True)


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


@pytest.mark.parametrize(("release", "command"), ANSWERS)
def test_the_answer_is_the_same(w2v, release, command):
    upgrade = ["--pooling", "mean"] if release == FIRST and command.startswith("embed") else []
    assert_holds(w2v(*shlex.split(command), *upgrade, "--json").json, ANSWERS[release, command])


@pytest.mark.parametrize(("name", "probability"), [("frozen", 0.9020), ("deep", 0.9978)])
def test_the_first_rules_do_not_take_a_turkish_capital_for_an_i(name, probability):
    [found] = api.predict(f"{name}.w2v", ["İSTANBUL warm İt İS"])
    assert found.probability == pytest.approx(probability, abs=1e-4)


@each_release
@pytest.mark.parametrize("name", MODELS)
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


@pytest.mark.parametrize(("release", "name"), CLASSIFIERS)
def test_a_classifier_or_tagger_that_is_saved_again_answers_the_same(w2v, release, name):
    api.load_classifier(name).save("again.w2v")
    found = w2v("predict", "again.w2v", "texts.txt", "--json").json
    assert_holds(found, ANSWERS[release, f"predict {name} texts.txt"])


@pytest.mark.parametrize(
    ("release", "query", "nearest"),
    [
        (FIRST, "analogy king man woman", {"queen"}),
        (SECOND, "similar crown", {"throne", "king", "queen"}),
    ],
)
def test_a_model_learns_on(w2v, query, nearest):
    assert w2v("train", "corpus.txt", "--init", "recipe.w2v", "-o", "more.w2v").code == 0
    old, new = (api.load(name).vectors for name in ("recipe.w2v", "more.w2v"))
    assert list(new.vocabulary)[: len(old)] == list(old.vocabulary)
    assert w2v(*query.split(), "--vectors", "more.w2v").rows[0][0] in nearest


@pytest.mark.parametrize(("release", "checkpoint"), CHECKPOINTS)
def test_a_checkpoint_resumes(w2v, checkpoint):
    before = api.load(checkpoint).losses
    run = w2v("train", "corpus.txt", "--resume", checkpoint, "-o", "done.w2v", "--threads", 1)
    assert run.code == 0 and re.search("Resuming at 3[234]%", run.err), run.err  # whole jobs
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


@pytest.mark.parametrize(("release", "words"), [(FIRST, ["it", "s"]), (SECOND, ["it's"])])
def test_a_pickled_step_embeds_as_it_did(words):
    steps, texts, expected = pickle.loads(Path("embedders.pickle").read_bytes())
    for step, rows in zip(steps, expected, strict=True):
        assert step.vectors_.tokenize("it's") == words
        np.testing.assert_allclose(step.transform(texts), rows, atol=1e-6)


@pytest.mark.parametrize("release", [SECOND])
def test_a_pickled_step_classifies_as_it_did():
    """The default kind and the deep one."""
    steps, texts, expected = pickle.loads(Path("classifiers.pickle").read_bytes())
    for step, rows in zip(steps, expected, strict=True):
        np.testing.assert_allclose(step.predict_proba(texts), rows, atol=1e-5)
        step.classifier_.save("again.w2v")
        again = api.load_classifier("again.w2v").predict(texts)
        assert again.labels == step.predict(texts).tolist()
