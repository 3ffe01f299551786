import mmap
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
        ({"job/cpu.max": "300000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ({"cpu.max": "400000 100000", "job/step/cpu.max": "100000 100000"}, 1),
        ({"other/cpu.max": "100000 100000"}, 6),
        ({"cpu/old/cpu.cfs_quota_us": "200000", "cpu/old/cpu.cfs_period_us": "100000"}, 2),
    ],
)
def test_cores_follow_affinity_and_the_containers_quota(files, cores, monkeypatch):
    monkeypatch.setattr(machine, "CGROUP", Path())
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    monkeypatch.setattr(machine, "OWN_GROUPS", Path("groups"))
    Path("groups").write_text("3:cpuset:/other\n2:cpu,cpuacct:/old\n0::/job/step\n")
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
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


def test_an_array_that_is_paged_out_keeps_its_values():
    with Path("ids").open("w+b") as file:
        file.truncate(40_000)
        mapped = np.frombuffer(mmap.mmap(file.fileno(), 0), np.int32)[:9_000]
    for array in mapped, np.zeros(9_000, np.int32):
        array[:] = np.arange(9_000)
        machine.page_out(array)
        assert (array == np.arange(9_000)).all()
