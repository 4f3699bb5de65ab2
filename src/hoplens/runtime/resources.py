"""Memory and disk: how much there is, how much is wanted, and giving mapped pages back."""

from __future__ import annotations

import mmap
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from hoplens.errors import InputError, shown
from hoplens.runtime import container
from hoplens.runtime.threads import most_threads

_LIBRARIES = 260_000_000  # what Python takes with NumPy, Arrow and Numba loaded and at work
_SLACK = 60_000_000
_ROOM_PER_THREAD = 64_000_000

Size = str | float  # bytes, or text such as "4GB"
_cap: ContextVar[int | None] = ContextVar("cap", default=None)


def parse_size(size: Size) -> int:
    """Bytes, from a number or from text such as '4GB' (4,000,000,000) or '512MiB'."""
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d\d?)?) ?(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"memory must be a size such as 4GB or 512MiB; received {shown(size)}")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))


def size_text(size: float) -> str:
    """Rounded up, so that it can be given back as a cap."""
    return f"{-(-size // 1e7) / 100:g}GB" if size >= 1e9 else f"{-(-size // 1e6):g}MB"


def _resident() -> int:
    return psutil.Process().memory_info().rss


def available_memory() -> int:
    """The bytes that this process can still take, within a container's limit too."""
    return min(psutil.virtual_memory().available, container.memory_left())


class Budget(NamedTuple):
    """A cap on a process's resident memory, and the part of it that is taken before the work starts."""

    cap: int
    taken: int
    given: bool  # by the user

    @staticmethod
    def now() -> Budget:
        """Under the cap in force, or else within what is available."""
        resident, given = _resident(), _cap.get()
        cap = resident + int(0.85 * available_memory()) if given is None else given
        return Budget(cap, max(resident, _LIBRARIES) + _SLACK, given is not None)

    @property
    def room(self) -> int:
        return self.cap - self.taken

    def require(self, size: float, what: str) -> None:
        if size > self.room:
            have = f"the cap is {size_text(self.cap)}" if self.given else f"only {size_text(self.cap)} are available"
            raise InputError(f"{what} needs at least {size_text(1.02 * (self.taken + size))} of memory, but {have}")


def threads_within(budget: Budget) -> int:
    return max(budget.room // _ROOM_PER_THREAD, 1)


@contextmanager
def capped(memory: Size | None) -> Iterator[None]:
    """Hold all the work of a block to a cap on the process's memory. A tight cap leaves fewer threads."""
    if memory is None:
        yield
        return
    cap = _cap.set(parse_size(memory))
    threads = most_threads.set(threads_within(Budget.now()))
    try:
        yield
    finally:
        most_threads.reset(threads)
        _cap.reset(cap)


def is_capped() -> bool:
    return _cap.get() is not None


def require_memory(size: float, what: str) -> None:
    """Call before taking `size` bytes. It refuses what would pass the cap, or what the system has not got."""
    if size > _LIBRARIES or is_capped():
        Budget.now().require(size, what)


def require_disk(folder: Path, size: float, what: str) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(f"{what} needs {size_text(size)} of disk in {folder}, but only {size_text(free)} are free")


def mapping_of(array: Any) -> Any:
    """The np.memmap that holds an array's file, or None. One with changes of its own does not count."""
    while array is not None and not isinstance(getattr(array, "base", None), mmap.mmap):
        array = getattr(array, "base", None)
    return array if getattr(array, "mode", "c") != "c" else None


def release(array: object) -> None:
    """Drop a mapped file's pages from this process. They stay in the system's cache, so they return quickly."""
    if (mapped := mapping_of(array)) is not None and hasattr(mmap, "MADV_DONTNEED"):
        mapped.base.madvise(mmap.MADV_DONTNEED)
