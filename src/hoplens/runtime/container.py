"""The limits that Linux's control groups, version 1 or 2, set on this process."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def _groups(controller: str) -> Iterator[tuple[int, Path]]:
    """The version and the folder of this process's group, and of each group above it."""
    lines = _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []
    for _, controllers, place in (line.split(":", 2) for line in lines):
        if not controllers or controller in controllers.split(","):
            for group in (Path(place), *Path(place).parents):
                yield 1 if controllers else 2, _CGROUPS / controllers / str(group).lstrip("/")


def memory_left() -> int:
    """The bytes left under the tightest limit. Cached files count as free."""
    left = sys.maxsize
    for version, folder in _groups("memory"):
        names = ("limit_in_bytes", "usage_in_bytes") if version == 1 else ("max", "current")
        with suppress(OSError, ValueError):  # no such group here, or no limit
            limit, used = (int((folder / f"memory.{name}").read_text()) for name in names)
            counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            # In version 1 only the totals take in the groups below.
            cached = [counts.get(f"total_{kind}", counts.get(kind, 0)) for kind in ("active_file", "inactive_file")]
            left = min(left, limit - used + sum(map(int, cached)))
    return left


@cache
def cpu_quota() -> int:
    """How many CPUs the tightest quota keeps busy."""
    cpus = sys.maxsize
    for version, folder in _groups("cpu"):
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if version == 1 else ("cpu.max",)
        with suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
            if quota > 0:
                cpus = min(cpus, math.ceil(quota / period))
    return cpus
