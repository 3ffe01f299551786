"""Steps that can take seconds show a bar, in a call and at a terminal."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from sample_vectors import ROYALS, save, vectors_of

from w2vcli import api

CALLS = {
    "Writing": lambda **bars: api.export("vectors.w2v", "out.txt", **bars),
    "Writing saved": lambda **bars: api.save(vectors_of(ROYALS), "saved.txt", **bars),
    "Reading": lambda **bars: api.load("foreign.txt", **bars),
    "Embedding": lambda **bars: api.embed("vectors.w2v", ["king"], **bars),
    "Laying out": lambda **bars: api.plot("vectors.w2v", method="tsne", **bars),
    "Resampling": lambda **bars: api.compare("vectors.w2v", analogy="questions.txt", **bars),
}


@pytest.fixture(autouse=True)
def files(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    save(vectors_of(ROYALS))
    Path("foreign.txt").write_text("king 1 2\n")
    Path("questions.txt").write_text(": royals\nman king woman queen\n")


@pytest.mark.parametrize("title", CALLS)
def test_a_call_shows_its_bar_only_on_request(capsys, title):
    CALLS[title]()
    assert title not in capsys.readouterr().err
    CALLS[title](progress=True)
    assert title in capsys.readouterr().err


@pytest.mark.parametrize("is_saved", [True, False])
def test_piped_queries_show_a_bar_only_if_the_answers_go_to_a_file(is_saved):
    screen, terminal = pytest.importorskip("pty").openpty()
    with Path("answers").open("wb") as file:
        streams = {"stdout": file if is_saved else subprocess.PIPE, "stderr": terminal}
        command = [sys.executable, "-m", "w2vcli", "similar"]
        subprocess.run(command, input=b"king\n", check=True, **streams)
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert (b"Answering" in shown) == is_saved
