"""An input file: opening it, and wording its failures."""

from __future__ import annotations

from hoplens.runtime.lazy import cached_property
import codecs
import gzip
import io
import os
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from hoplens.errors import InputError, shown

START_BYTES = 1 << 16


class Source:
    """A path, '-' for standard input, or bytes that are at hand. Gzip is undone."""

    def __init__(
        self, path: Any, data: bytes | None = None, encoding: str = "utf-8", most_bytes: int | None = None
    ) -> None:
        """`most_bytes` limits what `data` may unpack to."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"expected the path of a file; received {shown(path)}")
        self.name, self.path, self._data = os.fspath(path), Path(path), data
        try:
            "".encode(encoding)
        except LookupError:
            raise InputError(f"`encoding=`: {shown(encoding)} is not known; try cp1252 or utf-16") from None
        self.encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        if most_bytes is not None:
            with self.reading(), self.open() as stream:
                if stream.seek(most_bytes) == most_bytes and stream.read(1):
                    raise InputError(f"{self.name} unpacks to more than {most_bytes >> 20:,} MB")
        if data is None and self.name == "-":
            self.name, self._data = "standard input", sys.stdin.buffer.read()
        elif data is None and not (self.path.is_file() or self.path.is_dir()):
            with self.reading():  # a pipe can be read only once
                self._data = self.path.read_bytes()

    def _raw(self) -> IO[bytes]:
        return self.path.open("rb") if self._data is None else io.BytesIO(self._data)

    @cached_property
    def _zipped(self) -> bool:
        with self._raw() as raw:
            return raw.read(2) == b"\x1f\x8b"

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The content, as a binary stream."""
        with self._raw() as raw:
            yield gzip.GzipFile(fileobj=raw) if self._zipped else raw

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The content as text, with every line ending read as a newline."""
        with self.open() as stream, io.TextIOWrapper(stream, self.encoding) as text:
            yield text

    def size(self) -> int:
        return self.path.stat().st_size if self._data is None else len(self._data)

    def is_folder(self) -> bool:
        return self._data is None and self.path.is_dir()

    def is_plain_file(self) -> bool:
        """Whether the content lies at `path` just as it is."""
        return self._data is None and (self.is_folder() or not self._zipped)

    def seekable(self) -> Any:
        """The path if a library can read the content from there, else the content in memory."""
        if self.is_plain_file():
            return str(self.path)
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
        try:
            with warnings.catch_warnings(action="ignore") if reader not in (None, "Parquet") else nullcontext():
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
