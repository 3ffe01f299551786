import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import synthetic

from w2vcli import api

OPTIONS = {"model": "cbow", "epochs": 20, "dim": 24, "threads": 1}


def test_texts_words_and_files_train_the_same_model_as_the_command(w2v):
    synthetic.write(Path(), lines=8000)
    lines = Path("synthetic-corpus.txt").read_text().splitlines()
    w2v("train", "synthetic-corpus.txt", *(f"--{name}={value}" for name, value in OPTIONS.items()))
    expected = api.load("vectors.w2v").vectors.matrix
    for model in (
        api.train("synthetic-corpus.txt", **OPTIONS),
        api.train(texts=iter(lines), **OPTIONS),
        api.train(texts=[line.split() for line in lines], **OPTIONS | {"dim": np.int64(24)}),
    ):
        np.testing.assert_array_equal(model.vectors.matrix, expected)

    api.save(model, "saved.bin")
    vectors = api.load("saved.bin").vectors
    assert api.analogy(vectors, "king", "man", "woman")[0].word == "queen"
    result = api.evaluate_analogies(vectors, api.read_questions("synthetic-questions.txt"))
    assert result.tally().accuracy > 0.9


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"texts": "one string"},
        {"texts": ["a b", None]},
        {"texts": ["a b"], "dim": 5.0},
        {"texts": ["a b"], "size": 5},
        {"texts": ["a b"], "dim": 0},
    ],
)
def test_wrong_arguments_are_usage_errors(arguments):
    with pytest.raises(api.UsageError):
        api.train(**arguments)


def test_importing_the_api_loads_nothing_heavy():
    script = "import sys, w2vcli.api; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "scipy", "sklearn", "matplotlib", "typer"} & set(loaded)


def test_a_function_does_not_hide_the_package_of_its_name():
    assert callable(api.senses) and "senses" in dir(api) and not hasattr(api, "nonsense")
    assert sys.modules["w2vcli"].senses is sys.modules["w2vcli.senses"]
