"""Noticing that a file has changed while we use it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hoplens.errors import InputError


class Stamp(NamedTuple):
    path: Path
    marks: tuple[int, ...] | None  # None: there is no such file

    @staticmethod
    def of(path: str | os.PathLike[str]) -> Stamp:
        try:
            status = os.stat(path)
        except OSError:
            return Stamp(Path(path).absolute(), None)
        return Stamp(Path(path).absolute(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))

    def check(self) -> None:
        if Stamp.of(self.path) != self:
            raise InputError(f"{self.path.name} changed while it was in use; run again once it is written")

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Check after a block that reads the file. If the block fails, a change is named as the cause."""
        try:
            yield
        except Exception:
            self.check()
            raise
        self.check()


def read_into(path: Path, place: int, buffer: memoryview) -> bool:
    """Fill a buffer with the file's bytes from `place` on. False if the file ends too soon."""
    with path.open("rb") as file:
        file.seek(place)
        return file.readinto(buffer) == buffer.nbytes
