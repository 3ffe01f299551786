import os
import sys
from pathlib import Path

import numpy as np
import pytest

from w2vcli import machine
from w2vcli.errors import W2vError


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 6),
        ({"cpu.max": "max 100000"}, 6),
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 6),
    ],
)
def test_cores_follow_affinity_and_the_containers_quota(files, cores, monkeypatch):
    monkeypatch.setattr(machine, "CGROUP", Path())
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    Path("cpu").mkdir()
    for name, content in files.items():
        Path(name).write_text(content)
    assert machine.usable_cores() == cores


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has cgroups")
def test_what_is_already_held_counts_against_the_containers_memory(monkeypatch):
    monkeypatch.setattr(machine, "CGROUP", Path())
    held = np.ones(50_000_000, np.uint8)
    Path("memory.max").write_text(str(held.nbytes + 1000))
    with pytest.raises(W2vError, match=r"More needs .* but 0\.0 GB is free\. Mend\."):
        machine.require_memory(2000, "More", "Mend.")
    Path("memory.max").write_text("max")
    machine.require_memory(2000, "More", "Mend.")
