"""Scratch files and locks, such that a later run can tell what a killed one has left behind."""

from __future__ import annotations

import glob
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any


def try_lock(file: IO[Any]) -> bool | None:
    """Lock a file until it is closed. False if another run holds it; None on a file system that has no locks."""
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # some NFS and Lustre mounts
        return None
    return True


def _remove_abandoned(folder: Path, prefix: str) -> None:
    for path in folder.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError), path.open("rb+") as file:
            if try_lock(file):
                path.unlink()


@contextmanager
def scratch_file(target: Path, mode: int = 0o600, sweep: bool = True) -> Iterator[Path]:
    """A new hidden file beside `target`, for the length of a block. `sweep` first removes those of killed runs."""
    folder, prefix = target.resolve().parent, f".{target.name[:100]}."
    if sweep:
        _remove_abandoned(folder, prefix)
    path = folder / f"{prefix}{secrets.token_hex(4)}.partial"
    path.touch(mode, exist_ok=False)
    try:
        with path.open("rb+") as file:
            if not try_lock(file):
                file.close()  # Windows would not rename it
            yield path
    finally:
        path.unlink(missing_ok=True)
