"""What this process may use of the machine, a container's limits included."""

import math
import mmap
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from w2vcli.errors import W2vError

CGROUP = Path("/sys/fs/cgroup")
OWN_GROUPS = Path("/proc/self/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = _limits("cpu.max") + _limits("cpu.cfs_quota_us", "cpu.cfs_period_us", v1="cpu")
    return min([cores or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def require_memory(size: float, purpose: str, mend: str) -> None:
    """Refuse at once what would otherwise swap for hours or be killed without a word."""
    if size > (free := _free_memory()):
        raise W2vError(
            f"{purpose} needs {size / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free. "
            + mend
        )


def trim_heap() -> None:
    """Give freed memory back. glibc keeps tens of MB that arrays of other sizes cannot reuse."""
    import ctypes

    with suppress(AttributeError, OSError, TypeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)


def page_out(array: Any) -> None:
    """Stop holding an array that is mapped from a file in memory. It can still be read."""
    while hasattr(array, "base"):
        array = array.base
    mapping = getattr(array, "obj", None)
    if isinstance(mapping, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED)


def _free_memory() -> int:
    import psutil

    free: int = psutil.virtual_memory().available
    for (limit,) in _limits("memory.max") + _limits("memory.limit_in_bytes", v1="memory"):
        own = psutil.Process().memory_info()
        held = own.rss - own.shared  # pages of mapped files can be dropped to make room
        free = min(free, max(limit - held, 0))
    return free


def _limits(*files: str, v1: str = "") -> list[list[int]]:
    """The numbers in those files, for this process's cgroup and each above it that sets a limit.

    `v1` names a controller of cgroup version 1. Joblib and loky read only the root group, and so
    miss the quotas of Slurm and systemd.
    """
    groups = OWN_GROUPS.read_text() if OWN_GROUPS.exists() else ""
    own = re.search(rf"^\d+:(?:\w+,)*{v1}(?:,\w+)*:/(.*)", groups, re.MULTILINE)
    group, limits = Path(own[1] if own else ""), []
    for folder in (group, *group.parents):
        with suppress(OSError, ValueError):  # no such file, or `max`
            text = " ".join((CGROUP / v1 / folder / file).read_text() for file in files)
            limits.append([int(field) for field in text.split()])
    return [numbers for numbers in limits if min(numbers, default=0) > 0]
