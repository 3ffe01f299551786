"""How a command ends, and what all commands refuse."""

import subprocess
import sys

import pytest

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
