"""The stored graph, .hop: a CSR and its ids, as they lie in memory.

bytes 0..31   the magic, the version (uint32), then the CRC-32 (uint32), place and size (uint64) of the index
then          the sections: little-endian arrays, each starting on a multiple of 4,096
last          the index, as JSON: the graph's counts and report, and each section's type, place, length,
              and a CRC-32 for each of its blocks of 8 MiB
"""

from __future__ import annotations

import json
import os
import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, TypeAlias, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import from_numpy, from_texts, text_buffers, to_objects
from hoplens.errors import InputError
from hoplens.graph.csr import MOST_NODES, Csr
from hoplens.graph.graph import Graph
from hoplens.graph.ids import Ids, as_ids, is_range
from hoplens.graph.report import Report
from hoplens.io.output import writing
from hoplens.io.stamp import read_into
from hoplens.runtime.buffers import frozen
from hoplens.runtime.lazy import cached_property
from hoplens.runtime.resources import Budget, is_capped, release, require_disk, require_memory
from hoplens.runtime.threads import MOST_IN_FLIGHT, parallel_map, spans, thread_count

MAGIC, VERSION = b"\x89HOPLENS", 1
_HEAD = struct.Struct("<8sIIQQ")
_BLOCK, _PAGE = 1 << 23, 4096
_CHECKED_AT_ONCE = 1 << 27  # a larger store is read at its first use, so that it opens at once
_TYPES = {
    "offsets": "<i8",
    "senders": "<i4",
    "weights": "<f8",
    "own": "<f8",
    "ids": "<i8",
    "id_starts": "<i8",
    "id_text": "u1",
}
IdColumn: TypeAlias = Ids | pa.Array | None  # integers, texts, or None for 0..n-1


class Section(TypedDict):
    """A section's record in the index."""

    type: str
    start: int
    length: int
    checks: list[int]


class StoreWriter:
    """Writes one section after another."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._sections = file, dict[str, Section]()
        file.write(bytes(_HEAD.size))

    def section(self, name: str, chunks: Iterable[NDArray[Any]]) -> None:
        self._file.write(bytes(-self._file.tell() % _PAGE))
        start, size, checks = self._file.tell(), 0, list[int]()
        for chunk in chunks:
            data = np.ascontiguousarray(chunk, _TYPES[name]).view(np.uint8).data
            while len(data):
                part, data = data[: _BLOCK - size % _BLOCK], data[_BLOCK - size % _BLOCK :]
                checks.append(zlib.crc32(part, checks.pop() if size % _BLOCK else 0))
                size += self._file.write(part)
        length = size // np.dtype(_TYPES[name]).itemsize
        self._sections[name] = {"type": _TYPES[name], "start": start, "length": length, "checks": checks}

    def finish(
        self, offsets: NDArray[Any], own: NDArray[Any] | None, ids: IdColumn, directed: bool, report: Report
    ) -> None:
        """Write what is kept for each node, and the index."""
        self.section("offsets", [offsets])
        if own is not None:
            self.section("own", [own])
        if isinstance(ids, np.ndarray) and ids.dtype == object:
            if not all(isinstance(node, str) for node in ids):
                raise InputError("a stored graph's ids must be all integers of 64 bits, or all text")
            ids = from_texts(ids.tolist())
        if isinstance(ids, pa.Array):
            starts, text = text_buffers(ids)
            self.section("id_starts", [starts - starts[0]])
            self.section("id_text", [text[starts[0] : starts[-1]]])
        elif ids is not None and not is_range(ids):
            self.section("ids", [ids])
        facts = {name: value for name, value in asdict(report).items() if name != "layout"}  # a store is no table
        index = json.dumps({"directed": directed, "report": facts, "sections": self._sections}).encode()
        place = self._file.tell()
        self._file.write(index)
        self._file.seek(0)
        self._file.write(_HEAD.pack(MAGIC, VERSION, zlib.crc32(index), place, len(index)))


def write_graph(file: IO[bytes], graph: Graph, with_ids: bool = True) -> None:
    def chunks(entries: NDArray[Any]) -> Iterator[NDArray[Any]]:
        for part in spans(len(entries), _BLOCK // entries.itemsize):
            yield entries[part]
            release(entries)

    writer = StoreWriter(file)
    writer.section("senders", chunks(graph.csr.senders))
    if graph.csr.weights is not None:
        writer.section("weights", chunks(graph.csr.weights))
    ids = None if not with_ids else graph.id_column() if isinstance(graph, StoredGraph) else graph.ids
    writer.finish(graph.csr.offsets, graph.csr.own, ids, graph.directed, graph.report)


class StoredGraph(Graph):
    """A graph from a .hop file. It works on a checked copy of the file's arrays, which no other program can change."""

    path: Path
    fingerprint: bytes  # of the contents
    _sections: dict[str, Section]
    _scratch: Path | None

    def __init__(self, path: Path, scratch: Path | None = None) -> None:
        """With `scratch`, the entries are copied to a nameless file in that folder, so they take almost no memory."""
        vars(self).update(path=path.resolve(), _scratch=scratch)
        file_size, head = path.stat().st_size, bytearray(_HEAD.size)
        self._require(read_into(path, 0, memoryview(head)), "it is truncated")
        magic, version, check, place, size = _HEAD.unpack(head)
        self._require(magic == MAGIC and version > 0, "it does not start as a stored graph does")
        if version > VERSION:
            raise InputError(
                f"{path} has the format version {version}; this hoplens reads up to {VERSION}, so upgrade it"
            )
        self._require(place + size == file_size, f"it is truncated, or too long: it should have {place + size:,} bytes")
        text = bytearray(size)
        self._require(
            read_into(path, place, memoryview(text)) and zlib.crc32(text) == check, "its index fails its checksum"
        )
        try:
            index = json.loads(text)
            facts: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in index["report"].items()}
            report = Report(**facts)
            vars(self).update(
                _sections=index["sections"], fingerprint=json.dumps([index["directed"], index["sections"]]).encode()
            )
            count = self._sections["offsets"]["length"] - 1
            lengths = {
                "weights": self._sections["senders"]["length"],
                "own": count,
                "ids": count,
                "id_starts": count + 1,
            }
            fits = all(
                0 <= lengths.get(name, part["length"]) == part["length"]
                and 0 <= part["start"] <= place - part["length"] * np.dtype(_TYPES[name]).itemsize
                for name, part in self._sections.items()
            )
        except (KeyError, TypeError, ValueError, AttributeError):
            fits = False
        self._require(fits and 0 <= count <= MOST_NODES, "its index does not describe it")
        self._begin(
            count, (lambda: self.ids_at(slice(None))) if self.has_ids else None, bool(index["directed"]), report
        )
        if file_size <= _CHECKED_AT_ONCE and scratch is None and not is_capped():
            _ = self.csr

    def __reduce__(self) -> tuple[object, ...]:
        return reopened, (self.path, self.fingerprint)

    def spilled(self, folder: Path) -> StoredGraph:
        """The same graph with its entries on disk, unless it has them in memory already."""
        return self if "_arrays" in vars(self) else reopened(self.path, self.fingerprint, folder)

    def reporting(self, report: Report) -> StoredGraph:
        """The same graph, with the report of the reading that it has served."""
        if report == self.report:
            return self
        graph = object.__new__(StoredGraph)  # opening the file again would check it again
        vars(graph).update(
            {name: value for name, value in vars(self).items() if name != "_serial"}, _arrays=self._arrays
        )
        graph._begin(self.num_nodes, self._ids, self.directed, report)
        return graph

    def _require(self, holds: object, otherwise: str) -> None:
        if not holds:
            raise InputError(f"{self.path} is damaged: {otherwise}")

    def _room_for(self, name: str) -> NDArray[Any]:
        length, dtype = self._sections[name]["length"], np.dtype(_TYPES[name])
        size, folder = length * dtype.itemsize, self._scratch
        if folder is None and size > _CHECKED_AT_ONCE and size > Budget.now().room // 2:
            folder = Path(tempfile.gettempdir())
        if folder is None or name not in ("senders", "weights") or size <= _BLOCK:
            require_memory(size, f"reading {self.path.name}")
            return np.empty(length, dtype)
        require_disk(folder, size, f"a copy of {self.path.name}")
        with writing(folder), tempfile.TemporaryFile(dir=folder) as file:
            if hasattr(os, "posix_fallocate"):  # a full disk must not be found out through the map
                os.posix_fallocate(file.fileno(), 0, size)
            return np.asarray(np.memmap(file, dtype, "w+", shape=length))

    def _read_block(self, name: str, number: int, values: NDArray[Any]) -> None:
        section = self._sections[name]
        try:
            is_whole = read_into(self.path, section["start"] + number * _BLOCK, values.view(np.uint8).data)
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        is_intact = is_whole and [zlib.crc32(values.data)] == section["checks"][number : number + 1]
        self._require(is_intact, f"its {name} fail their checksum, unless it has changed since it was opened")
        # Kernels check no bounds, so a file with right checksums and wrong contents must not pass either.
        if name == "senders":
            self._require(values.view(np.uint32).max() < self.num_nodes, "an edge names a node that it does not have")
        elif name in ("weights", "own"):
            self._require(0 < values.min() <= values.max() < np.inf, "a weight is not a positive number")
        release(values)

    @cached_property
    def _arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {}
        for name in self._sections:
            array = self._room_for(name)
            blocks = [(name, i, array[part]) for i, part in enumerate(spans(len(array), _BLOCK // array.itemsize))]
            parallel_map(lambda block: self._read_block(*block), blocks, min(thread_count(), MOST_IN_FLIGHT))
            arrays[name] = frozen(array)
        for name, cut in ("offsets", "senders"), ("id_starts", "id_text"):
            if (starts := arrays.get(name)) is not None:
                ends_fit = cut in arrays and (starts[0], starts[-1]) == (0, len(arrays[cut]))
                self._require(ends_fit and (starts[1:] >= starts[:-1]).all(), f"its {name} are out of order")
        return arrays

    @cached_property
    def csr(self) -> Csr:
        arrays = self._arrays
        return Csr(arrays["offsets"], arrays["senders"], arrays.get("weights"), arrays.get("own"))

    @property
    def num_edges(self) -> int:
        return self._sections["senders"]["length"] // (1 if self.directed else 2)

    @property
    def weighted(self) -> bool:
        return "weights" in self._sections or "own" in self._sections

    @property
    def has_ids(self) -> bool:
        return "ids" in self._sections or "id_starts" in self._sections

    def id_column(self) -> IdColumn:
        """The ids as they are stored."""
        if self._ids is None:
            return None
        if "ids" in self._sections:
            return self._arrays["ids"]
        buffers = map(pa.py_buffer, (self._arrays["id_starts"], self._arrays["id_text"]))
        return pa.LargeStringArray.from_buffers(self.num_nodes, *buffers)

    def ids_at(self, rows: Any) -> Ids:
        column = self.id_column()
        if isinstance(column, pa.Array):
            return to_objects(column[rows] if isinstance(rows, slice) else column.take(from_numpy(rows)))
        return super().ids_at(rows) if column is None else column[rows]

    def positions(self, ids: Any) -> NDArray[np.int32]:
        """Scans the stored texts, so as not to hold them all in a dict."""
        if "id_starts" not in self._sections:
            return super().positions(ids)
        column: pa.Array = self.id_column()
        wanted = as_ids(ids).tolist()
        found = pc.indices_nonzero(pc.is_in(column, value_set=from_texts([w for w in wanted if isinstance(w, str)])))
        rows = dict(zip(column.take(found).to_pylist(), found.to_pylist(), strict=True))
        return np.array([rows.get(node, -1) for node in wanted], np.int32)


def reopened(path: Path, fingerprint: bytes, scratch: Path | None = None) -> StoredGraph:
    """A store that was open before, here or in another process."""
    try:
        graph = StoredGraph(path, scratch)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if graph.fingerprint != fingerprint:
        raise InputError(f"{path} has changed since it was opened")
    return graph
