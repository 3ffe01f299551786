"""Timing whole processes."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

W2V = [sys.executable, "-m", "w2vcli"]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(command, stdin=None):
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdin=stdin, stdout=subprocess.PIPE) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(time.perf_counter() - start, peak / 1e6, output)
