"""Queries that arrive on standard input, in real processes."""

import json
import os
import subprocess
import sys

import pytest
from sample_vectors import ROYALS, random_vectors, save, vectors_of

PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)


@pytest.fixture(autouse=True)
def royals():
    save(vectors_of(ROYALS | {"new york": [0, -1, 0], "café": [1, 1, 0]}))


def start(*arguments, **streams):
    return subprocess.Popen([sys.executable, "-m", "w2vcli", *arguments], **PIPES | streams)


def test_bad_lines_are_named_and_the_rest_answered(w2v):
    lines = "king man woman\r\n,,\r\nking qeen man\r\nking man\r\nking,man,woman\n\n"
    run = w2v("analogy", "-n", 1, stdin=lines)
    assert run.out == "king man woman\tqueen\t0.9586\n" * 2
    assert run.fails_with("line 3: 'qeen'", "Did you mean queen", "line 4: Give 3 words")


def test_words_with_spaces_and_other_encodings(w2v):
    run = w2v("similarity", stdin="new york\tcafé\n".encode("utf-16"))
    assert run.rows == [["new york café", "-0.7071"]]
    run = w2v("similar", "-n", 1, "--encoding", "cp850", stdin="café\nnew york\n".encode("cp850"))
    assert [row[:2] for row in run.rows] == [["café", "king"], ["new york", "man"]]


def test_json_is_one_document_and_no_input_is_no_error(w2v):
    documents = json.loads(w2v("similarity", "--json", stdin="king man\nman woman\n").out)
    assert [document["query"] for document in documents] == [["king", "man"], ["man", "woman"]]
    assert w2v("similar", stdin="").rows == []


def test_a_piped_line_is_answered_before_the_next_is_sent():
    with start("similar", "-n", "1") as process:
        for word, nearest in [("king", "café"), ("café", "king")]:
            process.stdin.write(f"{word}\n".encode())
            process.stdin.flush()
            assert process.stdout.readline().decode() == f"{word}\t{nearest}\t1.0000\n"
    assert process.returncode == 0


def test_a_typed_line_is_answered_and_one_ctrl_d_ends():
    keyboard, terminal = pytest.importorskip("pty").openpty()
    with start("similarity", stdin=terminal) as process:
        os.write(keyboard, b"king man\n")
        assert process.stdout.readline() == b"king man\t0.7071\n"
        os.write(keyboard, b"\x04")
        assert process.wait(timeout=60) == 0
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("command", ["similar", "embed"])
@pytest.mark.parametrize("typed", [b"", b"king \xc3\nking\n"], ids=["nothing", "half a letter"])
def test_at_a_terminal_a_command_prompts_and_outlives_a_slip(command, typed):
    keyboard, terminal = pytest.importorskip("pty").openpty()
    with start(command, stdin=terminal) as process:
        os.write(keyboard, typed + b"\x04")
        try:
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    os.close(keyboard)
    os.close(terminal)
    assert b"Ctrl-D ends" in err and b"--encoding" not in err
    assert bool(out) == bool(typed)


@pytest.mark.parametrize("command", ["similar", "senses", "embed", "disambiguate"])
def test_the_vectors_and_the_text_cannot_both_be_piped(w2v, command):
    assert w2v(command, "--vectors", "-").fails_with("Standard input cannot hold", code=2)


def test_a_closed_pipe_ends_it_silently():
    save(random_vectors(50))
    with start("similar") as process:
        process.stdout.close()
        process.stdin.write(b"w1\n" * 1000)
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_query_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "w2vcli", "similar", "King"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "numpy" in imported
    assert not imported & {
        "numba",
        "scipy",
        "sklearn",
        "matplotlib",
        "rich",
        "chardet",
        "rapidfuzz",
        "w2vcli.io.records",
    }
