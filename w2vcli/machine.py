"""What this process may use of the machine, a container's limits included."""

import math
import os
from pathlib import Path

from w2vcli.errors import W2vError

CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = _limits("cpu.max") or _limits("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return min(cores or 1, math.ceil(quota[0] / quota[1])) if quota else cores or 1


def require_memory(size: float, purpose: str, mend: str) -> None:
    """Refuse at once what would otherwise swap for hours or be killed without a word."""
    if size > (free := _free_memory()):
        raise W2vError(
            f"{purpose} needs {size / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free. "
            + mend
        )


def _free_memory() -> int:
    import psutil

    free: int = psutil.virtual_memory().available
    if limit := _limits("memory.max") or _limits("memory/memory.limit_in_bytes"):
        own = psutil.Process().memory_info()
        held = own.rss - own.shared  # pages of mapped files can be dropped to make room
        free = min(free, max(limit[0] - held, 0))
    return free


def _limits(*files: str) -> list[int]:
    """The numbers in those cgroup files; none if one is missing or says that there is no limit."""
    try:
        numbers = [int(field) for file in files for field in (CGROUP / file).read_text().split()]
    except (OSError, ValueError):
        return []
    return numbers if all(number > 0 for number in numbers) else []
