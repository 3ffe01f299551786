"""An output appears whole or not at all."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from sample_vectors import random_vectors, save

from w2vcli.errors import W2vError
from w2vcli.io.atomic import check_output, replacing

resource = pytest.importorskip("resource")

WRITES_AND_WAITS = """
import sys
from w2vcli.io.atomic import replacing
with replacing("out") as scratch:
    scratch.write_text("half")
    scratch.with_name(".tmp-of-a-library").write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("name", ["out.w2v", "out.txt", "out.bin.gz", "out.tsv"])
def test_a_full_disk_leaves_the_earlier_file(name):
    save(random_vectors(3000))
    Path(name).write_text("earlier")
    done = subprocess.run(
        [sys.executable, "-B", "-m", "w2vcli", "export", "-o", name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.startswith("error: Cannot write out.")
    assert "too large" in done.stderr
    assert Path(name).read_text() == "earlier"
    assert {path.name for path in Path().iterdir()} == {name, "vectors.w2v"}


@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_while_saving_leaves_the_earlier_file(kill):
    Path("out").write_text("earlier")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", WRITES_AND_WAITS],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's `&` ignores it
        **pipes,
    ) as writer:
        writer.stdout.readline()
        save(random_vectors(2), "other")
        assert len(list(Path().glob("*.partial"))) == 1  # a save that is under way is left alone
        writer.send_signal(kill)
        writer.wait()
    assert Path("out").read_text() == "earlier"
    assert len(list(Path().glob("*.partial"))) == (kill == signal.SIGKILL)
    save(random_vectors(2), "other")
    assert {path.name for path in Path().iterdir()} == {"out", "other"}


def test_a_link_and_permissions_survive_replacing():
    Path("real").write_text("earlier")
    Path("real").chmod(0o640)
    Path("link").symlink_to("real")
    save(random_vectors(2), "link")
    assert Path("link").is_symlink()
    assert b"w2v" in Path("real").read_bytes()
    assert Path("real").stat().st_mode & 0o777 == 0o640


def test_a_named_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    with replacing("pipe") as scratch:
        scratch.write_text("through")
    assert os.read(reader, 100) == b"through"
    os.close(reader)


def test_an_input_is_recognised_under_another_name():
    Path("input").write_text("precious")
    Path("soft").symlink_to("input")
    Path("hard").hardlink_to("input")
    for name in ["./input", "soft", "hard"]:
        with pytest.raises(W2vError, match="is an input"):
            check_output(name, ["input"])
    with pytest.raises(W2vError, match="is a folder"):
        check_output(".")
