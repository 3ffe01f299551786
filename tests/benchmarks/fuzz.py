"""Feed parsers mutated files for some CPU seconds each, and list the faults, each place once.

NUMBA_BOUNDSCHECK=1 python tests/benchmarks/fuzz.py FOLDER SECONDS [PARSER...]

FOLDER keeps a file for each fault. After a crash, its `mutant` files hold the last inputs.
"""

import faulthandler
import logging
import os
import random
import resource
import shutil
import signal
import sys
import time
import traceback
from pathlib import Path

MEMORY_BYTES, SECONDS_AN_INPUT = 4 << 30, 20  # an input may make a kernel compile


class Hang(KeyboardInterrupt):
    """The readers would report any other exception inside a library as a damaged file."""


def on_timer(*_):
    raise Hang(f"over {SECONDS_AN_INPUT} CPU seconds")


def fuzz(name, seconds):
    from fuzzing import PARSERS, is_answered, mutant

    make, use = PARSERS[name]
    valid, places, answered = list(make()), set(), 0
    turn = first = random.randrange(10**9)  # so that each run tries other inputs
    for path in valid:  # compiles the kernels; a resumed checkpoint is used up
        if not is_answered(use, shutil.copy(path, f"mutant{Path(path).suffix}")):
            print(f"  {path} is refused as it is")
    start = time.process_time()
    while time.process_time() - start < seconds:
        signal.setitimer(signal.ITIMER_PROF, SECONDS_AN_INPUT)
        try:
            answered += is_answered(use, mutant(valid, turn))
        except (Exception, Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            if (place := f"{Path(own.filename).name}:{own.lineno}") not in places:
                places.add(place)
                path = mutant(valid, turn)
                kept = shutil.move(path, path.replace("mutant", f"{name}-{turn}"))
                print(f"  {kept}, {place}: {error!r:.150}", flush=True)
        turn += 1
    signal.setitimer(signal.ITIMER_PROF, 0)
    took, tried = time.process_time() - start, turn - first
    print(f"{name}: {tried:,} inputs, {answered:,} answered, {len(places)} faults, {took:.0f} s")
    return len(places)


def main(folder, seconds, *names):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from fuzzing import PARSERS

    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, on_timer)
    faulthandler.enable()
    logging.disable()
    Path(folder).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    return sum(fuzz(name, float(seconds)) for name in names or PARSERS) > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
