"""Scale, kills, deterministic threads and a local cluster, each beside one plain run.

usage: python tests/benchmarks/long_runs.py CORPUS --scorer SCRIPT [--model cbow] [--jobs ...]

The scorer is run on each result as a word2vec binary. Private memory is read from Linux's /proc.
"""

import argparse
import filecmp
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from processes import W2V, run

KILLS = 20


class Bench:
    def __init__(self, arguments, folder):
        self.corpus, self.scorer, self.folder = arguments.corpus, arguments.scorer, folder
        self.train = [*W2V, "train", "--model", arguments.model]

    def score(self, name):
        binary = self.folder / "scored.bin"
        run([*W2V, "export", "--vectors", self.folder / name, "-o", binary, "-q"])
        return run([sys.executable, self.scorer, binary]).output.strip()

    def timed(self, name, *options):
        result = run([*self.train, self.corpus, "-o", self.folder / name, *options])
        print(f"{name}: {result.seconds:.1f} s, {result.megabytes:.0f} MB", flush=True)

    def same(self, first, *others):
        files = [self.folder / name for name in others]
        return all(filecmp.cmp(self.folder / first, file, shallow=False) for file in files)

    def plain(self):
        self.timed("plain", "--threads", 2, "-q")
        print("plain:", self.score("plain"), flush=True)

    def scale(self):
        """The corpus ten times over, with ten times the least count: the same vocabulary."""
        for times in 1, 10:
            options = ["--epochs", "1", "--min-count", str(5 * times), "--json", "-q"]
            command = [*self.train, *[self.corpus] * times, *options, "-o", self.folder / "scale"]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                peak = 0
                while process.poll() is None:
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
                    time.sleep(0.05)
                summary = json.load(process.stdout)
            print(
                f"{times} times the corpus: {peak / 1e3:.0f} MB private,",
                *(
                    f"{key} {summary[key]:.1f},"
                    for key in ("vocabulary", "seconds", "train_seconds")
                ),
                flush=True,
            )

    def kills(self):
        """The first kill waits for a checkpoint, and every other one for a save to begin."""
        chance, checkpoint, while_saving = random.Random(1), self.folder / "killed.checkpoint", 0
        command = [*self.train, self.corpus, "-o", self.folder / "killed", "--threads", "2"]
        for kill in range(KILLS):
            resume = ["--resume", checkpoint] * checkpoint.exists()
            options = [*resume, "--checkpoint-every", "0.5"]
            with subprocess.Popen(
                [*command, *options], stderr=subprocess.PIPE, text=True
            ) as process:
                if not any(line.startswith("Settings") for line in process.stderr):
                    sys.exit("the run did not start")
                while process.poll() is None and not checkpoint.exists():
                    time.sleep(0.05)
                time.sleep(chance.uniform(0.2, 1.5))
                while kill % 2 and process.poll() is None and not self.partial_files():
                    time.sleep(0.005)
                time.sleep(chance.uniform(0, 0.2))
                process.kill()
            if process.returncode == 0:
                sys.exit("the run ended before its last kill: use a larger corpus")
            while_saving += bool(self.partial_files())
            for file in self.partial_files():
                file.unlink()
        run([*command, "--resume", checkpoint])
        print(f"{KILLS} kills, {while_saving} while saving:", self.score("killed"), flush=True)

    def partial_files(self):
        # The library that writes the file has a temporary name of its own.
        return [*self.folder.glob("*.partial"), *self.folder.glob(".*")]

    def deterministic(self):
        names = [f"deterministic-{threads}" for threads in (2, 1, 4)]
        for name in names:
            self.timed(name, "--deterministic", "--threads", name[-1], "-q")
        print(f"equal files: {self.same(*names)};", self.score(names[0]), flush=True)

    def cluster(self):
        self.timed("cluster", "--cluster", "local:4")
        print("four workers:", self.score("cluster"), flush=True)

    def lost_worker(self):
        """Needs `cluster` before it."""
        command = [
            *self.train,
            self.corpus,
            "-q",
            "--cluster",
            "local:4",
            "-o",
            self.folder / "lost",
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            time.sleep(35)
            max(psutil.Process(process.pid).children(), key=lambda c: c.memory_info().rss).kill()
        print(f"a worker killed, equal files: {self.same('cluster', 'lost')}", flush=True)


def main():
    jobs = ["plain", "scale", "kills", "deterministic", "cluster", "lost_worker"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--scorer", required=True)
    parser.add_argument("--model", default="cbow")
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Path(folder))
        for job in arguments.jobs:
            getattr(bench, job)()


if __name__ == "__main__":
    main()
