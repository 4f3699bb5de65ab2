"""Limits that keep a small file from taking all the memory. They lie well above real use."""

from __future__ import annotations

import gzip
import zipfile
from collections.abc import Callable, Iterator
from typing import IO

from hoplens.errors import InputError

MOST_LINE_CHARS = 32_000_000
FREE_BYTES, MOST_EXPANSION = 256_000_000, 100  # a compressed file may unpack to this, or to so many times its size
FREE_ARRAY_BYTES = 2_000_000_000  # of a .npz: a dense matrix that is nearly all zeros packs very tightly
FREE_CELLS, CELLS_PER_VALUE = 4_000_000, 10  # a sheet may span this many cells, or so many for each that is filled
_UNSUSPECTED_BYTES = 4_000_000


def most_unpacked(packed: int, free: int = FREE_BYTES) -> int:
    return max(free, MOST_EXPANSION * packed)


def too_expanded(name: str, most: int, remedy: str) -> InputError:
    return InputError(
        f"{name} unpacks to more than {most // 10**6:,} MB, the limit for a compressed file of its size. {remedy}"
    )


class WatchedGzip(gzip.GzipFile):
    """Calls `measure` once the content proves tightly packed, which is long before its reader has taken much."""

    def __init__(self, raw: IO[bytes], measure: Callable[[], int]) -> None:
        super().__init__(fileobj=raw)
        self._raw, self._measure = raw, measure

    def _watched(self, data: bytes) -> bytes:
        if self.tell() > _UNSUSPECTED_BYTES + MOST_EXPANSION // 10 * self._raw.tell():
            self._measure()
        return data

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            self._measure()
            return super().read()
        return self._watched(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._watched(super().read1(size))


def unpacked_zip_size(name: str, archive: zipfile.ZipFile, free: int = FREE_BYTES) -> int:
    """The size that its members declare, which `zipfile` holds them to."""
    members = archive.infolist()
    size, most = sum(m.file_size for m in members), most_unpacked(sum(m.compress_size for m in members), free)
    if size > most:
        raise too_expanded(name, most, "Save its content uncompressed, as CSV or .npy")
    return size


def bounded_line(stream: IO[str], name: str) -> str:
    """The rest of a line."""
    line = stream.readline(MOST_LINE_CHARS + 1)
    if len(line) > MOST_LINE_CHARS:
        raise InputError(f"{name} has a line of more than {MOST_LINE_CHARS:,} characters, which is the limit")
    return line


def bounded_lines(stream: IO[str], name: str) -> Iterator[str]:
    return iter(lambda: bounded_line(stream, name), "")


def check_extent(name: str, sheet: str, rows: int, columns: int, filled: int) -> None:
    if rows * columns > max(FREE_CELLS, CELLS_PER_VALUE * filled):
        raise InputError(
            f"{name}: the sheet {sheet} spans {rows:,} rows and {columns:,} columns, nearly all empty. The limit is "
            f"{FREE_CELLS:,} cells, or {CELLS_PER_VALUE} for each filled one; delete the stray cells far from the table"
        )
