"""How a command ends, and what all commands refuse."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from sample_vectors import ROYALS, save, vectors_of

from w2vcli import api
from w2vcli.cli.output import print_rows

INTERRUPTED_IN_A_FINALISER = """
import signal, sys, time
from w2vcli.cli import main

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def command(prog_name):
    Finalised()
    for _ in range(int(sys.argv[1])):
        time.sleep(0.01)
    print("finished")

main.build_app = lambda name: command
main.main()
"""


@pytest.mark.parametrize("steps_left", [0, 3000])
def test_ctrl_c_in_a_finaliser_ends_the_command(steps_left):
    command = [sys.executable, "-c", INTERRUPTED_IN_A_FINALISER, str(steps_left)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")
    assert not (steps_left and done.stdout)


def test_ctrl_c_that_a_library_turns_into_another_error_ends_the_command():
    script = INTERRUPTED_IN_A_FINALISER.replace(
        "    Finalised()\n",
        "    try: signal.raise_signal(signal.SIGINT)\n    finally: raise ImportError\n",
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


def test_an_option_that_takes_one_value_cannot_be_repeated(w2v):
    path = save(vectors_of(ROYALS))
    run = w2v("similar", "king", "--vectors", "other.w2v", f"--vectors={path}", verbatim=True)
    assert run.fails_with("--vectors takes one value", "2 times", code=2)
    assert w2v("similar", "king", "-n1", "--top", 2, verbatim=True).fails_with("--top", code=2)
    assert w2v("similar", "king", "-q", "-q").code == 0
    assert w2v("similar", "king", "--nonsense").fails_with("No such option", code=2)


@pytest.mark.parametrize("columns", [1, 3, 9])
def test_a_table_wraps_between_words_and_never_inside_one(monkeypatch, capsys, columns):
    monkeypatch.setattr("w2vcli.cli.output.on_terminal", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    row = ["capital-common-countries and others " * 3, *[0.12345] * columns]
    print_rows(["Section", *["Precision"] * columns], [row])
    shown = capsys.readouterr().out
    counts = [shown.count(word) for word in ("capital-common-countries", "Precision", "0.1235")]
    assert counts == [3, columns, columns]
    assert columns == 9 or max(map(len, shown.splitlines())) <= 80


def test_ctrl_c_while_a_dataclass_is_made_ends_the_command_with_its_code():
    script = INTERRUPTED_IN_A_FINALISER.replace(
        "    Finalised()\n", "    exec('signal.raise_signal(signal.SIGINT)')\n"
    )
    Path("program.py").write_text(script)
    assert subprocess.run([sys.executable, "-m", "program"]).returncode == 130


def test_columns_move_closer_to_fit_the_terminal(monkeypatch, capsys):
    monkeypatch.setattr("w2vcli.cli.output.on_terminal", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    print_rows(["a" * 11] * 6, [["b" * 11] * 6])
    header, _, row = capsys.readouterr().out.splitlines()
    assert len(header) <= 80 and row.split() == ["b" * 11] * 6


def test_a_command_takes_the_short_flag_for_help(w2v):
    assert "--minus" in w2v("similar", "-h").out


@pytest.mark.parametrize(
    "redirection", ["2>&{}", "2>&-", "2>/dev/full", ">&- 2>&-", ">&{0} 2>&{0}"]
)
def test_a_job_is_saved_though_nobody_reads_what_it_says(redirection):
    Path("v.txt").write_text("cat 1 2\ncat 3 4\ndog 5 6\n")  # the duplicate gets a remark
    reader, writer = os.pipe()
    os.close(reader)
    command = f"'{sys.executable}' -m w2vcli export v.txt -o new.txt {redirection.format(writer)}"
    assert subprocess.run(["bash", "-c", command], pass_fds=[writer]).returncode == 0
    os.close(writer)
    assert Path("new.txt").read_text() == "2 2\ncat 1.0 2.0\ndog 5.0 6.0\n"


def test_a_warning_is_shown_plainly_even_when_quiet(w2v):
    Path("v.txt").write_text("cat 1 2\ncat 3 4\ndog 5 6\n")
    run = w2v("info", "v.txt", "--quiet")
    assert (run.code, run.err.count("\n")) == (0, 1)
    assert run.err.startswith("warning: v.txt, row 2: 'cat' is a duplicate")
    with pytest.warns(api.W2vWarning, match="duplicate"):
        api.load("v.txt")


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_an_interrupt_as_a_bar_starts_leaves_the_cursor_shown():
    program = (
        "import rich.live, w2vcli.cli.main as cli\n"
        "def interrupt(_): raise KeyboardInterrupt\n"
        "rich.live.Live.refresh = interrupt\n"
        "cli.main()"
    )
    Path("v.txt").write_text("cat 1.0 2.0\n")
    screen, terminal = os.openpty()
    command = [sys.executable, "-c", program, "info", "v.txt"]
    ended = subprocess.run(command, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    shown = os.read(screen, 1000)
    os.close(screen), os.close(terminal)
    assert ended.returncode == 130 and shown.rfind(b"[?25h") > shown.rfind(b"[?25l") >= 0
