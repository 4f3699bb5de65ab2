"""An input file: opening it, and wording its failures."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from hoplens.errors import InputError, shown
from hoplens.io.limits import WatchedGzip, most_unpacked, too_expanded
from hoplens.io.stamp import Stamp
from hoplens.runtime.lazy import cached_property
from hoplens.runtime.resources import require_memory

START_BYTES = 1 << 16


class Source:
    """A path, '-' for standard input, or bytes that are at hand. Gzip is undone."""

    def __init__(
        self, path: object, data: bytes | None = None, encoding: str = "utf-8", most_bytes: int | None = None
    ) -> None:
        """`most_bytes` lowers the limit on what it may unpack to."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"expected the path of a file; received {shown(path)}")
        self.name, self.path, self._data = os.fspath(path), Path(path), data
        self.stamp: Stamp | None = None
        self._most_bytes = most_bytes
        try:
            "".encode(encoding)
        except LookupError:
            raise InputError(f"`encoding=`: {shown(encoding)} is not known; try cp1252 or utf-16") from None
        self.encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        if data is None and self.name == "-":
            self.name, self._data = "standard input", sys.stdin.buffer.read()
        elif data is None and not (self.path.is_file() or self.path.is_dir()):
            with self.reading():  # a pipe can be read only once
                self._data = self.path.read_bytes()
        if self._data is None:
            self.stamp = Stamp.of(self.path)

    def _raw(self) -> IO[bytes]:
        return self.path.open("rb") if self._data is None else io.BytesIO(self._data)

    @cached_property
    def _zipped(self) -> bool:
        with self._raw() as raw:
            return raw.read(2) == b"\x1f\x8b"

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The content, as a binary stream."""
        with self.unchanged(), self._raw() as raw:
            yield WatchedGzip(raw, lambda: self.unpacked_size) if self._zipped else raw

    def unchanged(self) -> AbstractContextManager[None]:
        """For a block that reads the file or judges what was read: if the file has changed, that is the error."""
        return nullcontext() if self.stamp is None or self.is_folder() else self.stamp.unchanged()

    @cached_property
    def unpacked_size(self) -> int:
        """The size of the content, which must be within the limit."""
        if self.is_plain_file() or not self._zipped:
            return self.size()
        most = min(most_unpacked(self.size()), self._most_bytes or sys.maxsize)
        with self.reading(), self._raw() as raw, gzip.GzipFile(fileobj=raw) as stream:
            size = stream.seek(most + 1)
        if size > most:
            raise too_expanded(self.name, most, "If that is as it should be, unpack it first")
        return size

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The content as text, with every line ending read as a newline."""
        with self.open() as stream, io.TextIOWrapper(stream, self.encoding) as text:
            yield text

    def size(self) -> int:
        if self.is_folder():
            return sum(part.stat().st_size for part in self.path.rglob("*") if part.is_file())
        return self.path.stat().st_size if self._data is None else len(self._data)

    def is_folder(self) -> bool:
        return self._data is None and self.path.is_dir()

    def is_plain_file(self) -> bool:
        """Whether the content lies at `path` just as it is."""
        return self._data is None and (self.is_folder() or not self._zipped)

    def seekable(self) -> str | io.BytesIO:
        """The path if a library can read the content from there, else the content in memory."""
        if self.is_plain_file():
            return str(self.path)
        require_memory(2 * self.unpacked_size, f"unpacking {self.name}")
        with self.open() as stream:
            return io.BytesIO(stream.read())

    @cached_property
    def start(self) -> bytes:
        """The first bytes, by which the format is known."""
        if self.is_folder():
            return b""
        with self.reading(), self.open() as stream:
            return stream.read(START_BYTES + 3).removeprefix(codecs.BOM_UTF8)[:START_BYTES]

    @contextmanager
    def reading(self, reader: str | None = None) -> Iterator[None]:
        """Turn a failure to read into an InputError. Any failure of an outside `reader` is the file's fault."""
        quiet = nullcontext() if reader in (None, "Parquet") else warnings.catch_warnings(action="ignore")
        try:
            with quiet, self.unchanged():
                yield
        except (InputError, MemoryError):
            raise
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not {self.encoding.removesuffix('-sig')} text ({error}); "
                "name its encoding with `encoding=`, such as cp1252 or utf-16"
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name} is truncated or damaged: {error}") from None
        except Exception as error:
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"cannot read {self.name}: {error.strerror}") from None
            if reader is None:
                raise
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{self.name} is not valid {reader}, or is truncated: {cause}") from None
