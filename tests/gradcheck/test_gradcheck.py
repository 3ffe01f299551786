from dataclasses import replace

import numpy as np
import pytest

from w2vcli import api, gradcheck
from w2vcli.gradcheck import LOSSES, TOLERANCE, Problem, errors


def test_every_loss_passes_and_a_gradient_one_percent_too_long_would_not(w2v, monkeypatch):
    def checked_twice(problem):
        losses = []  # the second check replays them
        found = errors(
            replace(problem, loss=lambda p: losses.append(problem.loss(p)) or losses[-1])
        )
        wrong, again = {k: 1.01 * values for k, values in problem.gradient.items()}, iter(losses)
        caught = errors(replace(problem, gradient=wrong, loss=lambda _: next(again)))
        assert min(caught.values()) > TOLERANCE
        return found

    monkeypatch.setattr(gradcheck, "errors", checked_twice)
    report = w2v("gradcheck", "--json").json
    assert report["passed"]
    assert {check["loss"] for check in report["checks"]} == set(LOSSES)


def test_names_choose_the_losses_and_the_seed_the_problem(w2v):
    first, second = (w2v("gradcheck", "cbow", "--seed", seed).rows for seed in (1, 2))
    assert [(row[0], row[1], row[4]) for row in first] == [
        ("cbow", "inputs", "ok"),
        ("cbow", "outputs", "ok"),
    ]
    assert first != second


def test_an_unknown_loss_lists_the_known(w2v):
    assert w2v("gradcheck", "hinge").fails_with("'hinge'", "skipgram", code=2)


def test_a_kernel_that_forgets_one_rows_update_is_caught(w2v, monkeypatch):
    real = gradcheck.skipgram

    def forgetful(inputs, step, words, *rest):
        outputs = step.true.outputs.matrix
        before = outputs[words[0]].copy()
        result = real(inputs, step, words, *rest)
        outputs[words[0]] = before
        return result

    monkeypatch.setattr(gradcheck, "skipgram", forgetful)
    run = w2v("gradcheck", "skipgram")
    assert run.fails_with("wrong for skipgram (outputs):")
    assert [line.split("\t")[-1] for line in run.out.splitlines()] == ["ok", "WRONG"]


@pytest.mark.parametrize("gradient", [0.0, np.nan])
def test_a_problem_that_shows_nothing_fails(gradient):
    problem = Problem({"x": np.ones(2, np.float32)}, lambda point: 1.0, {"x": np.full(2, gradient)})
    assert errors(problem)["x"] > TOLERANCE


def test_the_library_gives_the_commands_report(w2v):
    report = api.gradcheck("glove", seed=2)
    assert report.to_json() == w2v("gradcheck", "glove", "--seed", 2, "--json").json
    assert repr(report).startswith("All 3 gradients")
