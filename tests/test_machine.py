import os
from pathlib import Path

import pytest

from w2vcli import machine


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
