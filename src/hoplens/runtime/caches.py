"""The sizes of this machine's caches."""

from __future__ import annotations

import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

_LINUX = Path("/sys/devices/system/cpu/cpu0/cache")
_USUAL = 1 << 20, 16 << 20  # where the system does not say
_MOST_SHARED = 64 << 20  # a larger one serves so many cores that a process cannot count on more


class Caches(NamedTuple):
    own: int  # the bytes of L2, which each core has to itself
    shared: int  # of the last level


@cache
def caches() -> Caches:
    sizes = {}
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        for folder in _LINUX.glob("index*"):
            sizes[int((folder / "level").read_text())] = int((folder / "size").read_text().strip().rstrip("K")) << 10
        if sys.platform == "darwin":
            sizes[2] = int(subprocess.check_output(["/usr/sbin/sysctl", "-n", "hw.l2cachesize"]))
    own = sizes.get(2) or _USUAL[0]
    return Caches(own, min(sizes.get(3) or max(own, _USUAL[1]), _MOST_SHARED))
