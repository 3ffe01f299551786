"""Fixtures for every test: a scratch working folder, and the command line.

word2vec's kernels take seconds to compile for each padded width. So a test trains at the default
`dim`, or at 17 to 24, which is the width of `gradcheck`.
"""

import gc
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.main import get_command
from typer.testing import CliRunner

# Before NumPy loads. Each core has a test process, so further BLAS threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(50_000)  # as the command does: collecting is a sixth of Numba's compile time

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell starts background jobs with SIGINT ignored, which the tests of Ctrl-C would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return [line.split("\t") for line in self.out.split("\n")[:-1]]

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def fails_with(self, *phrases, code=1):
        return self.code == code and all(phrase in self.err for phrase in phrases)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("W2V_VECTORS", raising=False)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # it hides a missing flush


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@cache
def app_and_command(name):
    from w2vcli.cli.main import build_app

    app = build_app(name)
    return app, get_command(app).commands.get(name)


def without_overridden(words):
    """Tests list their usual options and then override some, which the command line refuses."""
    _, command = app_and_command(words[0])
    for option in command.params if command else ():
        if option.param_type_name == "option" and not (option.multiple or option.is_flag):
            places = [at for at, word in enumerate(words) if word.split("=")[0] in option.opts]
            for at in reversed(places[:-1]):
                words = words[:at] + words[at + (1 if "=" in words[at] else 2) :]
    return words


@pytest.fixture(scope="session")
def w2v():
    """Run a command: in this process for speed, or in a real one if it has standard input."""

    def run(*arguments, stdin=None, verbatim=False):
        words = [str(argument) for argument in arguments]
        words = words if verbatim else without_overridden(words)
        if stdin is not None:
            data = stdin.encode() if isinstance(stdin, str) else stdin
            done = subprocess.run(
                [sys.executable, "-m", "w2vcli", *words], input=data, capture_output=True
            )
            return Run(done.returncode, done.stdout.decode(), done.stderr.decode())
        app, _ = app_and_command(words[0])
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        return Run(result.exit_code, result.stdout, result.stderr)

    return run
