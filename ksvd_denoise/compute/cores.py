"""How many threads a run should use."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores that this process may really use: its affinity mask, within a container's CPU quota."""
    cores = os.process_cpu_count() or 1
    return min(cores, cpu_quota(_CGROUP) or cores)


@cache
def cpu_quota(cgroup: Path) -> int | None:
    """The quota in whole cores, from version 2 or version 1 of Linux's control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no such file, or "max"
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in names).split())
            if quota > 0:
                return math.ceil(quota / period)
    return None
