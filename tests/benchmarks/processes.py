"""Timing whole processes, ours and gensim's in turn."""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

W2V = [sys.executable, "-m", "w2vcli"]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def gensim(code, *arguments):
    start = "import sys; from gensim.models import KeyedVectors; "
    return [sys.executable, "-c", start + code, *arguments]


def run(command, stdin=None):
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdin=stdin, stdout=subprocess.PIPE) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(time.perf_counter() - start, peak / 1e6, output)


def alternate(title, ours, theirs, rounds, their_rounds=None):
    """Print and return the median runs. Where gensim is slow it may take fewer rounds."""
    runs = [], []
    for turn in range(rounds):
        runs[0].append(run(ours))
        if turn < (their_rounds or rounds):
            runs[1].append(run(theirs))
    us, them = map(statistics.median_low, runs)
    print(
        f"{title}: w2v {us.seconds:.2f} s, {us.megabytes:.0f} MB; gensim {them.seconds:.2f} s, "
        f"{them.megabytes:.0f} MB; {them.seconds / us.seconds:.1f} times as fast",
        flush=True,
    )
    return us, them
